"""Results as users hold them."""
