"""From files and Python objects to batches of valid documents."""
