"""Running several systems on a collection, and tuning them.

A `testbed` holds the collection and searches it. `running` gets the run of any kind of the
`systems` from it, and `experiment` compares those runs.

`cross_validation` tunes a `tunable` ranking on some `folds`, by `sweeps` over the settings of one
of the `grids`. `fitted` knows the tuned ranking when it comes back as a system.
"""
