"""How good a run is, and whether one system is better than another.

Each part stands on those below it:

    experiments/  runs several systems on a collection, or one system with many settings
    reports/      draws and writes down the results that it is handed
    statistics/   tests whether systems differ by more than chance
    measures/     scores one run against the judgements
    tables.py     prints figures as text, Markdown, CSV, LaTeX or HTML

Only experiments/ uses an index, so evaluating a run file loads no Numba.
"""
