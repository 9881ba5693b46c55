"""Why a document scored as it did: rows that add up to its score."""

import html
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.display import html_table, printable, text_table
from ir_lm.ranking.results.deferred import deferred, later
from ir_lm.ranking.results.working import Factor, Worksheet, likelihood_of, likelihood_working_of
from ir_lm.ranking.scorer.blends import WORDS
from ir_lm.ranking.scorer.document_models import DocumentModel
from ir_lm.ranking.scorer.function import ScoringFunction, Vote
from ir_lm.ranking.scorer.retrieval import filtered_scores
from ir_lm.ranking.scorer.selection import admitted
from ir_lm.ranking.stages.floor import FlooredModel
from ir_lm.ranking.stages.rescorer import Reordering
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.smoothing import Smoothing

_COLUMNS = ("term", "kind", "weight", "count", "c/|d|", "p(w|C)", "p(w|d)", "contribution")

_PART_OF_LABEL = re.compile(r"[^ ()]+")


@dataclass(frozen=True)
class Row:
    """One part of a score. A figure that means nothing for it is None."""

    term: str
    """The word or pattern, or a description of what a step did."""
    kind: str
    """One of "word", "expansion", a kind of clause, or the kind of step that changed the score."""
    contribution: float
    """What it adds to the score."""
    weight: float | None = None
    """Its weight in the query."""
    count: float | None = None
    """How often the document has it. That is a whole number, except under `#wsyn`."""
    background: float | None = None
    """Its probability in the collection, p(w|C)."""
    probability: float | None = None
    """Its smoothed probability in the document, p(w|d)."""
    stem: str | None = None
    """For a word, the term that the index holds for it."""
    share: str | None = None
    """Its share of the document, c/|d|, as a fraction such as `1/7`."""
    df: int | None = None
    """How many documents have it."""
    cf: float | None = None
    """How often the collection has it."""
    working: str | None = deferred()
    """The sum that gives its probability, or else its contribution. An expansion has none."""
    fraction: str | None = deferred()
    """Its probability in lowest terms, if that is exact and short enough to read."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """The working of one document's score. It iterates over its rows.

    It prints as a table, and below that as the model's formula with the numbers filled in.

    Examples
    --------
    >>> from ir_lm import Dirichlet, Index
    >>> index = Index.build({"a": "moon tide", "b": "tide falls"})
    >>> index.explain("moon", "a", Dirichlet(mu=2))
    term   kind  weight  count  c/|d|  p(w|C)  p(w|d)  contribution
    moon   word       1      1    1/2    0.25   0.375       -0.9808
    total                                                   -0.9808
    p(w|d) = (c + mu * cf/|C|) / (|d| + mu)
    where mu = 2, |C| = 4, |d| = 2
      moon: (1 + 2 * 1/4) / (2 + 2) = 3/8
    P(q|d) = 3/8 = 0.375
    """

    id: str
    """The document's id."""
    score: float
    """Its score, which the rows' contributions add up to."""
    length: int
    """How many terms it has."""
    model: str
    """The model, with its parameters."""
    rows: list[Row]
    """The parts of the score."""
    unknown_terms: tuple[str, ...]
    """What was left out of the query, because it is nowhere in the collection."""
    notes: tuple[str, ...] = ()
    """A sentence for each step that took the score off the scale of log P(q|d)."""
    left_out: tuple[str, ...] = ()
    """The words that were left out of the query, for any reason, as they were typed."""
    formula: str | None = deferred()
    """The model's formula for one word, in symbols. Each row's `working` fills it in."""
    quantities: dict[str, float] = deferred()  # noqa: RUF009
    """The values of the symbols that are the same for every word, such as `|C|`."""
    likelihood: str | None = deferred()
    """P(q|d) under a language model, without any prior, feature or rescorer.

    It is text, such as `2.5e-412`, since a float may be unable to hold it. `Decimal` reads it.
    """
    likelihood_working: str | None = deferred()
    """The product that gives it, with each factor and the result as a fraction where it can be."""
    votes: list[Vote] = field(default_factory=list)
    """Under a ranking by vectors, what the words and what the encoder gave.

    Each has a `name`, its own `score`, its `vote` and the `working` between the two. The votes
    add up to the score, before any rescorer.
    """

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __repr__(self) -> str:
        lines = map(printable, [*self._working, *self._remarks])
        return "\n".join([text_table(_COLUMNS, self._cells()), *lines])

    def _repr_html_(self) -> str:
        caption = "; ".join([f"{self.id} under {self.model}", *self._remarks])
        working = html.escape("\n".join(map(printable, self._working)))
        return f"{html_table(_COLUMNS, self._cells(), caption)}<pre>{working}</pre>"

    def to_dict(self) -> dict[str, object]:
        """Convert it for JSON.

        Returns
        -------
        dict
            Its attributes by name, with a dict for each row.
        """
        return asdict(self)

    @property
    def _working(self) -> list[str]:
        lines = []
        if self.formula:
            values = (f"{name} = {value:.15g}" for name, value in self.quantities.items())
            lines += [self.formula, f"where {', '.join(values)}"]
        lines += [f"  {row.term}: {row.working}" for row in self.rows if row.working]
        if self.likelihood_working:
            lines.append(self.likelihood_working)
        return lines

    @property
    def _remarks(self) -> list[str]:
        remarks = []
        if self.votes:
            given = (f"the {vote.name} gave {vote.vote:.4f}" for vote in self.votes)
            remarks.append(" and ".join(given))
        if self.left_out:
            remarks.append(f"left out of the query: {', '.join(self.left_out)}")
        return [*remarks, *self.notes]

    def _cells(self) -> list[list[object]]:
        cells: list[list[object]] = []
        for row in self.rows:
            counts = "" if row.count is None else f"{row.count:.15g}", row.share or ""
            probabilities = _brief(row.background), _brief(row.probability)
            cells.append(
                [row.term, row.kind, _brief(row.weight), *counts, *probabilities, row.contribution]
            )
        cells.append(["total", *[""] * (len(_COLUMNS) - 2), self.score])
        return cells


def _brief(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def explain(
    function: ScoringFunction, address: int, reorderings: Sequence[Reordering] = ()
) -> Explanation:
    """The working of a document's score under a function, and then under any rescorers."""
    scorer = function.scorer
    document = np.array([address])
    votes = function.blend.votes_for(address) if function.blend else []
    has_words = not votes or votes[0].name == WORDS
    sheet = Worksheet(function, document)
    rows = [
        *_word_rows(function, document, sheet),
        *_clause_rows(function, document, sheet),
        *_document_model_rows(function, function.document_model, document),
    ]
    likelihood = likelihood_working = None
    if isinstance(scorer.model, Smoothing) and not votes:
        of_model = tuple(rows)
        likelihood = later(lambda: likelihood_of(row.contribution for row in of_model))
        likelihood_working = later(lambda: likelihood_working_of(list(map(_factor, of_model))))
    first = sheet.first if has_words else None
    rows += _prior_and_feature_rows(function, document)
    rows = [*(rows if has_words else []), *map(_vote_row, votes)]
    if not len(document[admitted(document, function.document_filter, function.skipped)]):
        rows.append(Row("ruled out", "filter", -math.inf))

    score = float(filtered_scores(function, document)[0])
    for reordering in reorderings:
        new_score = float(reordering.applied_to(document, np.array([score]))[0])
        # Minus infinity may stay as it is, and the difference would then not be a number.
        change = 0.0 if new_score == score else new_score - score
        kind = "rescored" if address in reordering.rescored.addresses else "below depth"
        rows.append(Row(reordering.name, kind, change))
        score = new_score

    off_scale = ["the parts of a joined form sharing its weight"] if function.joined else []
    off_scale += [row.kind for row in rows if row.kind == FlooredModel.kind]
    off_scale += [feature.name for feature in function.features]
    off_scale += [function.blend.name] if function.blend else []
    off_scale += [reordering.name for reordering in reorderings]
    return Explanation(
        id=scorer.snapshot.id_of(address),
        score=score,
        length=sheet.length,
        model=str(scorer.model),
        rows=rows,
        unknown_terms=tuple(map(Term, function.unknown)),
        notes=tuple(f"with {name}, scores leave the scale of log P(q|d)" for name in off_scale),
        left_out=function.left_out.words,
        formula=later(first.formula) if first else None,
        quantities=later(first.quantities) if first else {},
        likelihood=likelihood,
        likelihood_working=likelihood_working,
        votes=votes,
    )


def _factor(row: Row) -> Factor:
    return Factor(row.contribution, row.weight, row.fraction)


def _vote_row(vote: Vote) -> Row:
    """What the encoder gave, or else what turns the sum of the words' rows into their vote."""
    working = f"{vote.working} = {vote.vote:.4f}"
    if vote.name == WORDS:
        return Row("words", "rescaling", vote.vote - vote.score, working=working)
    return Row(f"cosine {vote.score:.4f}", vote.name, vote.vote, working=working)


def _word_rows(function: ScoringFunction, document: Int64Array, sheet: Worksheet) -> Iterator[Row]:
    """A row for each word, under the model alone. `document` holds one address."""
    words = function.words
    counts = words.counts(document)
    backgrounds: Sequence[float | None] = [None] * len(counts)
    probabilities = backgrounds
    if isinstance(function.scorer.model, Smoothing):
        smoothed = words.probabilities(None, document)[:, 0]
        backgrounds = words.background().tolist()
        probabilities = smoothed.tolist()
        with np.errstate(divide="ignore"):
            values = np.log(smoothed)
    else:
        values = _gains(function, counts, document)

    added = function.expansion.keys() - {*function.asked, *function.joined}
    weights = function.bag.as_dict()
    for row, word in enumerate(function.index.spell(list(weights))):
        weight = weights[word.stem]
        yield Row(
            term=word,
            stem=word.stem,
            kind="expansion" if word.stem in added else "word",
            contribution=weight * float(values[row]),
            weight=weight,
            count=int(counts[row, 0]),
            background=backgrounds[row],
            probability=probabilities[row],
            **sheet.word(row, int(counts[row, 0]), is_typed=word.stem not in added),
        )


def _gains(function: ScoringFunction, counts: Int64Array, document: Int64Array) -> Float64Array:
    """What each word would add with a weight of 1, under a model such as BM25."""
    boosts = function.scorer.document_factors(document).boost
    factors = function.factors
    gains = np.empty(len(counts))
    for row in range(len(counts)):
        word = slice(row, row + 1)
        gains[word] = function.scorer.gains(
            counts[word], boosts, factors.weight[word], factors.term_boost[word]
        )
    return gains / UNIT


def _clause_rows(
    function: ScoringFunction, document: Int64Array, sheet: Worksheet
) -> Iterator[Row]:
    if not function.clauses:
        return
    spelt = function.index.spell([*function.terms, *function.joined])
    words: dict[str, str] = {word.stem: word for word in spelt}
    for clause in function.clauses:
        if not clause.weight:
            continue
        belief = clause.belief
        value = float(belief.gains_at(document)[0])
        count = background = probability = None
        if belief.counts is not None:
            count = belief.counts(document)[0].item()
        if clause.is_correction:
            value += belief.constant
        elif isinstance(function.scorer.model, Smoothing):
            value += belief.constant + float(function.scorer.document_factors(document).baseline[0])
            background = math.exp(belief.constant)
            probability = math.exp(value)
        yield Row(
            term=_in_words(clause.label, words),
            kind=clause.kind,
            contribution=clause.weight * value,
            weight=clause.weight,
            count=count,
            background=background,
            probability=probability,
            **sheet.clause(clause, count),
        )


def _in_words(label: str, words: Mapping[str, str]) -> str:
    """A clause's label, such as `#od1(young peopl.title)`, with a word in place of each term."""

    def spelt(part: re.Match[str]) -> str:
        if part[0] in words:
            return words[part[0]]
        term, dot, field = part[0].rpartition(".")
        return words.get(term, term) + dot + field

    return _PART_OF_LABEL.sub(spelt, label)


def _document_model_rows(
    function: ScoringFunction, model: DocumentModel | None, document: Int64Array
) -> Iterator[Row]:
    """What each document model adds to the one that it builds on, innermost first."""
    if model is None:
        return
    yield from _document_model_rows(function, model.inner, document)
    words = function.words
    ratios = words.probabilities(model, document) / words.probabilities(model.inner, document)
    contribution = float(function.bag.weights @ np.log(ratios[:, 0]))
    yield Row(model.describe(int(document[0])), model.kind, contribution)


def _prior_and_feature_rows(function: ScoringFunction, document: Int64Array) -> Iterator[Row]:
    if function.document_filter.priors:
        own = float(function.document_filter.priors_of(document)[0] / UNIT)
        yield Row("P(d)", "prior", own + function.document_filter.shared_prior)
    for feature in function.features:
        value = feature.values(function.scorer.snapshot, document)[0]
        yield Row(feature.name, "feature", float(value))
