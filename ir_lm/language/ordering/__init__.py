"""Putting a bag of words in order.

A *method* says what an order is worth, by turning the model and the bag into one or more automata
(`automaton`, built by `trie_automaton` and `figures`). A *search* finds the best path through them
(`beam` or `chart`). `orderer` joins the two, so that every search serves every model.
"""
