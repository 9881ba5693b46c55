"""Pretrained models. Their libraries are the extra `neural`, and are imported only to load one.

loading     finding a model's files, and refusing a model that would run code of its own
encoders    turning texts into vectors, with a pretrained model or with a user's object
rerankers   scoring texts for a query, with a cross-encoder or a language model
"""
