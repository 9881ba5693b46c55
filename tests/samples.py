"""Seeded collections and lists of models that the engine's tests share."""

import random
from contextlib import contextmanager
from itertools import accumulate
from unittest import mock

from hypothesis import strategies as st

from ir_lm import (
    BM25,
    AbsoluteDiscount,
    Additive,
    Auto,
    Dirichlet,
    Index,
    JelinekMercer,
    Spud,
    TwoStage,
)
from ir_lm.ranking.spelling import as_pipeline
from ir_lm.ranking.stages import PRESETS, STAGES
from ir_lm.storage.segment.postings import inversion

WITHOUT_VECTORS = [name for name in [*STAGES, *PRESETS] if not as_pipeline(name).needs_vectors]
"""The stages and presets that can search an index of words alone."""

LANGUAGE_MODELS = [
    Additive(0.1),
    *(
        model
        for background in ("cf", "df")
        for model in (
            Auto(background=background),
            Dirichlet(300, background=background),
            JelinekMercer(0.4, background=background),
            TwoStage(50, 0.3, background=background),
            AbsoluteDiscount(0.7, background=background),
            Spud(background=background),
        )
    ),
]
MODELS = [*LANGUAGE_MODELS, BM25()]
EXTREME_MODELS = [
    *(kind(value) for kind in (Dirichlet, Additive, Spud, BM25) for value in (1e-100, 1e100)),
    *(kind(value) for kind in (JelinekMercer, AbsoluteDiscount) for value in (1e-100, 1 - 1e-9, 1)),
    TwoStage(1e-100, 0),
    TwoStage(1e-100, 1e-100),
    TwoStage(5, 1),
    BM25(1.2, 0),
    BM25(1.2, 1),
]

_sizes = st.sampled_from([1e-100, 1e-9, 1e12, 1e100]) | st.floats(1e-3, 1e5)
_shares = st.sampled_from([1e-100, 1e-9, 1 - 1e-12, 1]) | st.floats(1e-3, 1)
_backgrounds = st.sampled_from(["cf", "df"])
any_model = st.one_of(
    st.builds(Auto, background=_backgrounds),
    st.builds(Dirichlet, _sizes, background=_backgrounds),
    st.builds(JelinekMercer, _shares, background=_backgrounds),
    st.builds(TwoStage, _sizes, _shares | st.just(0), background=_backgrounds),
    st.builds(AbsoluteDiscount, _shares, background=_backgrounds),
    st.builds(Additive, _sizes),
    st.builds(Spud, _sizes, background=_backgrounds),
    st.builds(BM25, _sizes, st.floats(0, 1)),
)


def zipf_words(generator, vocabulary, count):
    weights = list(accumulate(1 / rank for rank in range(1, vocabulary + 1)))
    return [
        f"w{rank}" for rank in generator.choices(range(vocabulary), cum_weights=weights, k=count)
    ]


def zipf_documents(seed, count, vocabulary=300, lengths=(0, 1, 3, 3, 8, 8, 8, 20, 21, 22, 60)):
    """Tokens by id. Words come in bursts, and the ids share prefixes of several lengths."""
    generator = random.Random(seed)
    words = iter(zipf_words(generator, vocabulary, count * max(lengths)))
    documents = {}
    for number in range(count):
        tokens = []
        for _ in range(generator.choice(lengths)):
            burst = tokens and generator.random() < 0.2
            tokens.append(generator.choice(tokens) if burst else next(words))
        prefix = generator.choice(["", "d", "1234567", "a-long-common-prefix/é/"])
        documents[f"{prefix}{number}"] = tokens
    return documents


def zipf_queries(seed, count, vocabulary=300):
    generator = random.Random(seed)
    queries = []
    for _ in range(count):
        size = generator.choice([1, 2, 3, 4, 6, 12])
        rare = [f"w{generator.randrange(vocabulary + 10)}" for _ in range(size // 2)]
        queries.append(zipf_words(generator, vocabulary, size - len(rare)) + rare)
    return queries


@contextmanager
def windows_of(offset_bits):
    """Gives small data the blocks, and so the room for counts, that large data would have."""
    with mock.patch.object(inversion, "_offset_bits", return_value=offset_bits):
        yield


def records(documents, metadata=None):
    return [
        {"id": id, "text": " ".join(tokens), **(metadata[id] if metadata else {})}
        for id, tokens in documents.items()
    ]


def build(documents, parts=1, metadata=None, **options):
    """An index of exactly these tokens, in that many segments."""
    rows = records(documents, metadata)
    index = Index.build(rows[::parts], stopwords="none", stemmer="none", **options)
    for part in range(1, min(parts, len(rows))):
        index.add(rows[part::parts])
    return index
