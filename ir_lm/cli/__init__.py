"""Parses arguments, calls the library and prints."""
