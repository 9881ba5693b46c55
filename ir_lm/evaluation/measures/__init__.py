"""How good one run is.

`formulas` computes each measure for one query, `names` finds the formula for a name such as
`nDCG@10`, and `parameters` reads what the name has in brackets. `judging` looks up a run's
documents in the judgements, and `evaluation` averages. `agreement` matches queries to their
judgements, and counts what is on one side only.
"""
