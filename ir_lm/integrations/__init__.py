"""Bridges to other tools. Each needs its own extra."""
