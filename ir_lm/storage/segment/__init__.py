"""What one segment holds, and how each part of it is written and read.

Start with `component.py`, which says what a part must provide, and `registry.py`, which lists the
parts. `segment.py` puts their readers together.
"""
