"""Language models: how likely a text is, and in which order its words belong.

Each part imports only from those listed after it.

| Part | What it holds |
|---|---|
| `loader`, `ordering/` | `load_model`; the searches that put a bag of words in order |
| `ngram/`, `unigram/`, `grammar/` | The kinds of model. Each saves and restores its own arrays |
| `suffix/` | The suffix array, from which n-grams and longer phrases are counted |
| `model` | What every kind of model can do |
| `model_file`, `selection` | The file that a model is saved in; choosing words by weight |
| `text/` | From files and strings to sentences of word numbers |
"""
