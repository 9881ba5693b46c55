"""All the documents that match a query, where a plain search stops at the best few.

`match_set.py` finds them, and `counts.py` counts them by value. `ranks.py` puts a key's values in
order, and `order.py` picks the first matches in that order.
"""
