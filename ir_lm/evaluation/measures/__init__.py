"""How good one run is."""
