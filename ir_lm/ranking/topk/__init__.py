"""The one kernel that finds the k best documents, for every model.

It is MaxScore (Turtle and Flood, 1995), applied to one block of documents at a time. A score is
the sum of a *gain* for each query term that the document has, a baseline and a prior. The
*threshold* is a score that k documents are known to reach, so nothing below it is a result.

Here k is 1, a block has four documents, and baselines and priors are 0. The table shows the gains.

    block            0                1                 2
    document     0  1  2  3       4  5  6  7       8  9 10 11
    tide         2  .  1  2       1  2  .  1       2  1  .  2
    moon         .  .  5  .       .  3  .  .       .  4  3  6

    upper bound of tide  2                2                 2
    upper bound of moon  5                3                 6

The upper bounds come from each term's largest count in each block, which the index stores.

- Block 0 has no threshold yet, so all its matches are scored. Document 2 sets the threshold to 6.
- In block 1 the bounds add up to 5. It is skipped, and none of its postings is read.
- In block 2 they add up to 8. But `tide` alone gives at most 2, so a result must have `moon`, which
  is therefore *essential*. Its postings give the *candidates*: those with a gain of at least 6 − 2,
  which are 9 and 11. Then `tide` is *probed* for these two alone. Document 9 ends at 5 and is
  dropped, and document 11 wins with 8. Document 8 is never looked at.

Only what is strictly below the threshold is dropped, and sums are integers. So the results equal
those of scoring every document, to the last bit and with the same ties.

| Module | What it holds |
|---|---|
| `inputs` | A query, a model's factors and a filter, as the kernel takes them |
| `traversal` | The entry point, with the loops over queries and segments |
| `segment_search` | The loop over blocks, which is the example above. Read it first. |
| `upper_bounds` | Each term's upper bound in each block, and a first threshold for a small k |
| `block` | Gathering and probing the candidates of one block |
| `exact_gains` | Scoring those that are left, where tables gave only upper bounds |
| `gains` | The gain of a count, in fixed point |
| `collector` | The best documents so far, and the threshold |
| `result_order`, `result_ids` | Sorting the results, and fetching their ids |

Two habits run through these files. An index is often wrapped in `unsigned`, which spares Numba's
test for a negative one. And a list is filtered by writing every element at `kept` and then adding
the condition to `kept`, because an `if` on such data would be mispredicted half the time.
"""
