"""Drawing and writing down the results of an experiment.

Nothing here searches or knows of an index. An experiment hands over its `Contents`, which
`report` writes as one HTML file, and `folder` as runs, tables and plots. `rank_by_rank` sets out
the working of one query.
"""
