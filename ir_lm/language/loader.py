"""Opening a model of any kind, from any of the files that can hold one."""

from collections.abc import Callable
from pathlib import Path

from ir_lm.errors import InputError
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike, read_head, read_text, suffix_of
from ir_lm.formats.language.arpa import looks_like_arpa
from ir_lm.formats.language.grammars import looks_like_grammar
from ir_lm.language.grammar.model import Grammar
from ir_lm.language.model import LanguageModel
from ir_lm.language.model_file import open_model_file
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ngram.variable import VariableLengthModel
from ir_lm.language.unigram.model import UnigramModel
from ir_lm.storage.files.arrayfile import MAGIC, ArrayFile

_RESTORERS: dict[str, Callable[[ArrayFile], LanguageModel]] = {
    model.kind: model.restore for model in (NgramModel, VariableLengthModel, UnigramModel, Grammar)
}


def load_model(path: PathLike) -> LanguageModel:
    """Open a language model.

    Parameters
    ----------
    path
        A model that `save` wrote, an ARPA file, a grammar's rules, or bracketed trees from which
        to estimate a grammar. The start of the file shows which it is.

    Returns
    -------
    LanguageModel
        An `NgramModel`, a `VariableLengthModel`, a `UnigramModel` or a `Grammar`.

    Examples
    --------
    >>> from ir_lm import NgramModel, load_model
    >>> NgramModel.train(["the cat sat"], order=2, smoothing="jm").save("cat.lm")
    >>> load_model("cat.lm")
    NgramModel(order=2, smoothing='jm')
    """
    _check_is_file(path)
    head = read_head(path)
    # No text holds a NUL, so such a file is reported as a damaged model.
    if head.startswith(MAGIC) or b"\0" in head:
        file = open_model_file(path)
        restore = _RESTORERS[file.settings["model"]]
        return restore(file)
    if looks_like_arpa(head) or suffix_of(str(path)) == "arpa":
        return NgramModel.from_arpa(path)
    if looks_like_grammar(head):
        return Grammar.from_text(read_text(path), str(path))
    raise InputError(f"{path} is not a model, an ARPA file or a grammar; train a model on it first")


def _check_is_file(path: PathLike) -> None:
    """Refuse a folder or a pipe. A path that does not exist is left to the reader to report."""
    if Path(path).is_file():
        return
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a model; train a model on it first")
    if Path(path).exists() or path == STANDARD_INPUT:
        raise InputError(f"{path} is a pipe or device; a model must be in a file")
