"""What a file's path says of its part in a test collection.

A test collection has a corpus, topics and judgements, and often runs and notes as well. These are
the names that BEIR, MTEB, Hugging Face, MS MARCO, LoTTE, SMART and TREC give them:

    corpus.jsonl, corpus/test-00000.parquet, collection.tsv            corpus
    queries.dev.tsv, queries/test.jsonl, topic.tsv, questions.tsv      topics
    qrels/test.tsv, cranqrel, CISI.REL                                 judgements
    top1000.dev, triples.train.small.tsv, qas.search.jsonl             by-product
    README.md, readmefr.z, dtds/fr94dtd                                notes
"""

import re
from typing import Literal

from ir_lm.formats.io.sources import without_compression

Role = Literal["corpus", "topics", "judgements", "by-product", "notes"]
"""A by-product is made from the others, as runs, answers and training examples are."""

SPLITS = frozenset({"train", "dev", "test", "val", "valid", "validation", "eval"})
"""The usual names of the parts into which topics and judgements are divided."""

# Where a name has words of several roles, the earliest here counts: `doc_queries` are topics.
_WORDS: dict[Role, re.Pattern[str]] = {
    "judgements": re.compile(r"[a-z]*qrels?|rels?|judge?ments|relevance"),
    "by-product": re.compile(r"runs?|[a-z]*triples|qas|candidates|negatives|ranked|instructions?"),
    "topics": re.compile(r"[a-z]*queries|query|qry|(?:dev|test|train)?topics|questions|claims"),
    "corpus": re.compile(r"corpus|collection|docs|documents|passages"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TOP_RESULTS = re.compile(r"(?<![a-z])top10{2,3}(?![0-9])", re.IGNORECASE)
# Among other words, as in `topic_model.jsonl`, the singular says nothing.
_ONE_TOPIC = re.compile(r"(?:topic|question)(?:[._-](?:dev|test|train))?\.", re.IGNORECASE)
# Most paths have none of those words, and one search shows that at a fraction of the cost.
_ANY_WORD = re.compile(
    "|".join(pattern.pattern.replace("[a-z]*", "") for pattern in _WORDS.values())
    + "|top10|topic|question"
)
_NOTES = re.compile(
    r"""(?:^|/)(?:
        (?:read_?me|licen[cs]e|copying|(?:md5|sha\d+)sums?)(?:[.-][^/]*)?
      | read(?:me[a-z]{2}|[a-z]{0,2}ch?g)(?:\.txt)?    # TREC's readmefr and readchg.txt
      | [^/]*(?:dtd|\.readme)
      | (?:dtds|aux)/.*
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)


def role_of(path: str) -> Role | None:
    """Tell a file's role from its path inside a collection's folder, with `/` between the parts.

    The file's own name counts first, and then its folders' from the nearest outwards. The role is
    only what the name suggests: `questions.md` may well be a page.

    >>> role_of("queries/test.jsonl"), role_of("queries/corpus.jsonl"), role_of("birds.jsonl")
    ('topics', 'corpus', None)
    """
    path = without_compression(path)
    if _NOTES.search(path):
        return "notes"
    if not _ANY_WORD.search(path.lower()):
        return None
    *folders, name = path.split("/")
    if _TOP_RESULTS.search(name):
        return "by-product"
    if role := _role_among(words_of(name)):
        return role
    if _ONE_TOPIC.match(name):
        return "topics"
    for folder in reversed(folders):
        words = words_of(folder)
        # A folder such as `natural-questions` is named for the whole collection.
        if len(words) > 1:
            words = [word for word in words if word not in ("questions", "claims", "relevance")]
        if role := _role_among(words[-1:]):
            return role
    return None


def words_of(name: str) -> list[str]:
    """Split a name into its words, in lower case and without digits.

    >>> words_of("msmarco-test2019-Queries.tsv"), words_of("testQueries")
    (['msmarco', 'test', 'queries', 'tsv'], ['test', 'queries'])
    """
    return [word.lower() for word in _WORD.findall(name)]


def _role_among(words: list[str]) -> Role | None:
    for role, pattern in _WORDS.items():
        if any(map(pattern.fullmatch, words)):
            return role
    return None
