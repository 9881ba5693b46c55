"""Saving and loading models. A saved one is a single checksummed file that is memory-mapped."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.stemmer import StoredTerms
from ir_lm.arrays import Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.documents.detection import read_head, suffix_of
from ir_lm.formats.io.output import STANDARD_OUTPUT, check_output, check_same_kind, replacing
from ir_lm.formats.io.sources import PathLike, read_text
from ir_lm.formats.language.arpa import looks_like_arpa
from ir_lm.formats.language.grammars import Rule, Symbol, looks_like_grammar
from ir_lm.language.grammar.model import Grammar
from ir_lm.language.model import LanguageModel
from ir_lm.language.ngram.arpa import from_arpa, to_arpa
from ir_lm.language.ngram.classes import ClassModel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ngram.trie import Trie
from ir_lm.language.ngram.variable import VariableLengthModel
from ir_lm.language.suffix.index import SuffixIndex
from ir_lm.language.suffix.search import Suffixes
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.vocabulary import Vocabulary
from ir_lm.language.unigram.background import CountedBackground, Lexicon
from ir_lm.language.unigram.model import UnigramModel
from ir_lm.smoothing import MODELS
from ir_lm.storage.files.arrayfile import MAGIC, ArrayFile, encode_arrays
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Lookup

FORMAT_VERSION = 1
_KIND = "language model"

_Contents = tuple[dict[str, Array], dict[str, Any]]


def load_model(path: PathLike) -> LanguageModel:
    """A saved model, an ARPA file, a grammar's rules, or bracketed trees to estimate one from."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a model; make one with `ir-lm lm train`")
    head = _head(path)
    if head.startswith(MAGIC) or b"\0" in head:
        file = ArrayFile.open(Path(path), _KIND, FORMAT_VERSION)
        file.verify()
        return _READERS[file.settings["model"]](file)
    if looks_like_arpa(head) or suffix_of(str(path)) == "arpa":
        return from_arpa(path)
    if looks_like_grammar(head):
        return Grammar.from_text(read_text(path), str(path))
    raise InputError(
        f"{path} is not a model, an ARPA file or a grammar; make a model with `ir-lm lm train`"
    )


def check_destination(path: PathLike) -> None:
    """Refuse a path that cannot be written, or whose file is anything but an earlier model."""
    check_output(path)
    check_same_kind(path, looks_like_arpa if _wants_arpa(path) else _is_saved_model)


def _is_saved_model(head: bytes) -> bool:
    return head.startswith(MAGIC) and _KIND.encode() in head


def save_model(model: LanguageModel, path: PathLike) -> None:
    check_destination(path)
    pieces: Iterable[bytes | memoryview]
    if not _wants_arpa(path):
        pieces = encode_arrays(_KIND, FORMAT_VERSION, *_contents(model))
    elif type(model) is NgramModel:
        pieces = map(str.encode, to_arpa(model))
    else:
        raise ParameterError("an ARPA file can hold only an n-gram model of fixed order")
    with replacing(path) as stream:
        stream.writelines(pieces)


def _wants_arpa(path: PathLike) -> bool:
    return suffix_of(str(path)) == "arpa" or path == STANDARD_OUTPUT


def _head(path: PathLike) -> bytes:
    if not Path(path).is_file() and (Path(path).exists() or path == STANDARD_OUTPUT):
        raise InputError(f"{path} is a pipe or device; a model must be in a file")
    return read_head(path)


def _contents(model: LanguageModel) -> _Contents:
    if isinstance(model, NgramModel):
        return _ngram_contents(model)
    if isinstance(model, UnigramModel):
        return _unigram_contents(model)
    assert isinstance(model, Grammar)
    return {}, {"model": "grammar", "rules": model.rules}


def _named(prefix: str, arrays: Any) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays._asdict().items()}


def _gathered(file: Mapping[str, Array], prefix: str, kind: Any) -> Any:
    return kind(*(file[f"{prefix}.{name}"] for name in kind._fields))


def _ngram_contents(model: NgramModel) -> _Contents:
    arrays = model.vocabulary.lookup.arrays("words") | _named("trie", model.trie)
    if model.indexed:
        arrays |= _named("suffixes", model.indexed.suffixes)
    for number, (class_of, trie, _) in enumerate(model.classes):
        arrays |= {f"classes{number}": class_of} | _named(f"classes{number}", trie)
    return arrays, {
        "model": model.kind,
        "smoothing": model.smoothing,
        "splitter": asdict(model.vocabulary.splitter),
        "class_weights": [each.weight for each in model.classes],
    }


def _read_ngram(file: ArrayFile) -> NgramModel:
    settings, corpus = file.settings, None
    vocabulary = Vocabulary(Lookup.stored(file, "words"), Splitter(**settings["splitter"]))
    if "suffixes.tokens" in file:
        corpus = SuffixIndex(vocabulary, _gathered(file, "suffixes", Suffixes))
    classes = [
        ClassModel(file[f"classes{number}"], _gathered(file, f"classes{number}", Trie), weight)
        for number, weight in enumerate(settings["class_weights"])
    ]
    trie = _gathered(file, "trie", Trie)
    return NgramModel(vocabulary, trie, settings["smoothing"], corpus, classes)


def _unigram_contents(model: UnigramModel) -> _Contents:
    terms, df, cf = model.background.lexicon()
    statistics = asdict(model.background.statistics)
    return Lookup.of(terms).arrays("terms") | {"df": df, "cf": cf}, {
        "model": "unigram",
        "counts": dict(model.counts),
        "smoothing": model.smoothing.name,
        "parameters": asdict(model.smoothing),
        "analyzer": model.analyzer.settings(),
        # The smoothing's parameters are fixed by now, so the histograms are no longer needed.
        "statistics": {k: v for k, v in statistics.items() if not isinstance(v, np.ndarray)},
        "open_vocabulary": model.open_vocabulary,
    }


def _read_unigram(file: ArrayFile) -> UnigramModel:
    settings = file.settings
    lexicon = Lexicon(Lookup.stored(file, "terms").strings, file["df"], file["cf"])
    return UnigramModel(
        settings["counts"],
        MODELS[settings["smoothing"]](**settings["parameters"]),
        Analyzer.from_settings(settings["analyzer"], None, StoredTerms(lambda: [lexicon.terms])),
        CountedBackground(lexicon, Statistics(**settings["statistics"])),
        open_vocabulary=settings["open_vocabulary"],
    )


def _read_grammar(file: ArrayFile) -> Grammar:
    return Grammar(
        Rule(left, tuple(Symbol(*symbol) for symbol in right), probability)
        for left, right, probability in file.settings["rules"]
    )


_READERS: dict[str, Callable[[ArrayFile], LanguageModel]] = {
    "ngram": _read_ngram,
    "variable-length": lambda file: VariableLengthModel.over(_read_ngram(file)),
    "unigram": _read_unigram,
    "grammar": _read_grammar,
}
