"""Running several systems on a collection, and tuning them."""
