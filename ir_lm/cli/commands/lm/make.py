"""The `ir-lm lm` commands that make a model."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import OUTPUT, Flag, JsonOption, expanded
from ir_lm.cli.options.documents import ReadingOptions
from ir_lm.cli.options.language import Count, ModelArgument, VariableOption
from ir_lm.cli.options.ranking import ParameterOptions
from ir_lm.cli.output import print_json, print_table
from ir_lm.errors import ParameterError, notices


def train(
    *text: Annotated[str, Parameter(required=True)],
    output: Annotated[str, OUTPUT],
    order: int = 5,
    smoothing: str = "kneser-ney",
    pretokenized: bool = False,
    wrapped: bool = False,
    language: str = "en",
    alpha: float | None = None,
    lambda_: Annotated[float | None, Parameter(name="--lambda")] = None,
    vocabulary: Path | None = None,
    min_count: int = 1,
    minimal: Flag = False,
    variable_length: VariableOption = False,
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Train an n-gram model, with the suffix index that phrases and word order need.

    Parameters
    ----------
    text
        Text files, - for standard input, collections of documents, or an index's folder.
    output
        The model's file. A name that ends in .arpa gives an ARPA file instead.
    order
        The length of the longest n-grams.
    smoothing
        kneser-ney, witten-bell, jm, additive or ml.
    pretokenized
        One sentence a line, split on white space only. The model remembers it.
    wrapped
        The files wrap their paragraphs, so a single line break does not end a sentence.
    language
        The text's language. Turkish has its own case folding.
    alpha
        What additive smoothing adds to each count (1).
    lambda_
        The weight of the shorter context in jm smoothing (0.7).
    vocabulary
        A file of the model's words, one a line. Any other word is `<unk>`.
    min_count
        In place of a vocabulary, how often a word must occur so as not to be `<unk>`.
    minimal
        Leave out the training text and the word classes, which only phrases, word order and
        --variable-length need.
    """
    from ir_lm.language.model_file import check_destination, is_arpa_destination
    from ir_lm.language.ngram.model import NgramModel
    from ir_lm.language.ngram.variable import VariableLengthModel
    from ir_lm.language.text.sources import read_texts

    check_destination(output)
    is_minimal = minimal or is_arpa_destination(output)
    if variable_length and is_minimal:
        raise ParameterError(
            "--variable-length needs the training text, which --minimal and an ARPA file leave out"
        )
    if wrapped and pretokenized:
        raise ParameterError("give either --wrapped or --pretokenized, not both")
    texts = read_texts(
        expanded(text),
        reading.documents,
        plain=_is_plain(reading),
        encoding=reading.text_encoding,
        pretokenized=pretokenized,
        wrapped=wrapped,
    )
    model_class = VariableLengthModel if variable_length else NgramModel
    model = model_class.train(
        texts,
        order,
        smoothing,
        pretokenized=pretokenized,
        language=language,
        alpha=alpha,
        lambda_=lambda_,
        vocabulary=vocabulary,
        min_count=min_count,
        minimal=is_minimal,
    )
    model.save(output)
    facts = model.describe()
    if is_minimal:
        size = f"{sum(model.ngram_counts):,} n-grams of {facts['vocabulary']:,} words"
    else:
        size = "{sentences:,} sentences, {words:,} words, {vocabulary:,} distinct".format(**facts)
    notices.info("wrote %s: %s", output, size)


def _is_plain(reading: ReadingOptions) -> bool | None:
    """Whether the flags say that the files are plain text or collections; None if they do not."""
    if reading.format:
        return reading.format in ("text", "lines")
    # Every other flag but --encoding makes sense only for a collection.
    if reading != ReadingOptions(encoding=reading.encoding):
        return False
    return None


def unigram(
    index: str,
    /,
    *ids: str,
    model: str | None = None,
    parameters: ParameterOptions = ParameterOptions(),
    distinctive: bool = False,
    n: Count = 20,
    output: Annotated[str | None, OUTPUT] = None,
    as_json: JsonOption = False,
) -> None:
    """List the likeliest terms of a document, of several, or of the collection.

    Parameters
    ----------
    index
        The index's folder.
    ids
        The documents, taken as one. Without any, the whole collection.
    model
        The smoothing, such as dirichlet or jm:lambda=0.3; `ir-lm models` lists them. By default
        auto, or ml for the whole collection.
    distinctive
        List the terms that set the documents apart from the collection instead.
    output
        Also save the model, for the other `ir-lm lm` commands.
    """
    from ir_lm.index import Index

    if distinctive and not ids:
        raise ParameterError("--distinctive needs the ids of some documents")
    default_model = "auto" if ids else "ml"
    smoothing = parameters.ranking(model or default_model)
    opened = Index.open(index)
    made = opened.document_model(ids, smoothing) if ids else opened.collection_model(smoothing)
    rows = made.distinctive(n) if distinctive else made.top(n)
    if output:
        made.save(output)
    if as_json:
        print_json(dict(rows))
    else:
        header = ["term", "divergence" if distinctive else "probability"]
        print_table(header, [(term, f"{value:.6f}") for term, value in rows])


def convert(model: ModelArgument, /, *, output: Annotated[str, OUTPUT]) -> None:
    """Write a model as an ARPA file, or an ARPA file or grammar as a model that opens at once.

    Parameters
    ----------
    output
        The new file. It is ARPA text if its name ends in .arpa or .arpa.gz, or is -.
    """
    from ir_lm.formats.io.output import check_output
    from ir_lm.language.loader import load_model
    from ir_lm.language.model_file import check_destination

    check_output(output, [model])
    check_destination(output)
    load_model(model).save(output)
