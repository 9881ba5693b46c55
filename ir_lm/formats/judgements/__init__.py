"""The files of an experiment: topics, relevance judgements and runs.

`topics`, `qrels` and `runs` each read one of the three. `columns` and `pairs` read the tables and
the JSON that any of them can come in. `agreement` checks the files against each other.
"""
