"""What p(w|d) is."""
