"""The files of an experiment: topics, relevance judgements and runs.

`topics`, `qrels` and `runs` each read one of the three, and `folders` finds them in a collection's
folder. `columns` gives them any table in one shape. `agreement` checks them against each other.
"""
