"""The arguments that the `ir-lm lm` commands share."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag
from ir_lm.errors import ParameterError, notices

if TYPE_CHECKING:
    from ir_lm.language.model import LanguageModel

ModelArgument = Annotated[
    str, Parameter(help="A saved model, an ARPA file, a grammar's rules or bracketed trees.")
]
TextArgument = Annotated[
    str,
    Parameter(
        help="A file, - for standard input, or the words themselves in quotes.",
        allow_leading_hyphen=True,
    ),
]
VariableOption = Annotated[
    bool,
    Parameter(
        name="--variable-length",
        help="Use contexts of any length that the training text has, above the n-gram model.",
    ),
]
NoStartOption = Annotated[
    Flag, Parameter(name="--no-start", help="Give each text's first word no context.")
]
NoEndOption = Annotated[
    Flag, Parameter(name="--no-end", help="Leave out the end of each text's last sentence.")
]
Count = Annotated[int, Parameter(name="-n", help="How many to print.")]


def open_model(path: str, variable_length: bool = False) -> "LanguageModel":
    """The model in a file; with `variable_length`, one that uses contexts of any length."""
    from ir_lm.language.loader import load_model
    from ir_lm.language.ngram.model import NgramModel
    from ir_lm.language.ngram.variable import VariableLengthModel

    model = load_model(path)
    if not variable_length:
        return model
    if not isinstance(model, NgramModel):
        raise ParameterError("--variable-length needs a model made by `ir-lm lm train`")
    return VariableLengthModel.over(model)


def lines_of(
    text: str, encoding: str, scorer: "LanguageModel | None" = None, *, lone_word: bool = False
) -> Iterator[str]:
    """The lines of a file; or of the argument itself, if it neither is nor looks like one.

    For a `scorer`, the file may be a collection, and then gives its documents. One word names a
    file, unless the command has a use for a `lone_word`.
    """
    from ir_lm.formats.io.sources import read_lines
    from ir_lm.language.text.inputs import looks_like_file_name
    from ir_lm.language.text.sources import texts_to_score

    words = text.split()
    is_one_word = len(words) == 1 and not lone_word and text.isascii()
    seems_a_name = text == "-" or looks_like_file_name(text) or is_one_word
    # Unlike Path.exists, this takes text that is too long to be a name.
    if os.path.exists(text) or seems_a_name:  # noqa: PTH110
        if scorer:
            return texts_to_score(text, encoding, pretokenized=scorer.pretokenized)
        return (line for _, line in read_lines(text, encoding))
    may_be_a_name = len(words) == 1 or (len(words) > 1 and looks_like_file_name(words[-1]))
    if may_be_a_name:
        notices.info("there is no such file, so the argument is taken as the text itself")
    return iter(text.split("\n"))
