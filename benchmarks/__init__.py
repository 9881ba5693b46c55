"""Timings and quality measurements of ir-lm beside other engines."""
