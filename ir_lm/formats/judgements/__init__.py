"""The files of an experiment: topics, relevance judgements and runs.

`topics`, `qrels` and `runs` each read one of the three, and `folders` finds them in a collection's
folder. `inputs` opens whatever is given as tables. `pairs` finds the columns of judgements and
runs.
"""
