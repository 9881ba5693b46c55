"""Telling the topics, judgements and notes that go with a corpus from documents of like names.

A file that is named like one of those is a *companion*. Its name alone does not settle the matter,
so it is left out only beside some `Evidence`. The more ordinary the name, the more that takes:

    queries.jsonl, qrels.txt           any other documents
    README.md, questions.txt           a file of many documents, or judgements
    insurance-claims.csv, dev.jsonl    a file that is called the corpus
    questions.md, topics/owls.txt      these are pages, whatever lies beside them
"""

import re
from enum import Flag, auto

from ir_lm.formats.documents import registry
from ir_lm.formats.io.collection_names import SPLITS, role_of, words_of
from ir_lm.formats.io.sources import suffix_of, without_compression


class Evidence(Flag):
    """What a folder or archive is seen to hold."""

    NONE = 0
    DOCUMENTS = auto()
    """Any file that is to be read."""
    COLLECTION = auto()
    """A file of many documents."""
    CORPUS = auto()
    """A file that is named like a corpus, and is no page."""
    JUDGEMENTS = auto()


_OF_A_CORPUS = Evidence.DOCUMENTS | Evidence.COLLECTION | Evidence.CORPUS
_BESIDE_ANYTHING = Evidence.DOCUMENTS | Evidence.JUDGEMENTS
_IN_A_TEST_COLLECTION = Evidence.COLLECTION | Evidence.JUDGEMENTS

_JUDGEMENTS = re.compile(r"qrel|\.rel\Z", re.IGNORECASE)
# Names that no page has, such as `cran.qry`, `topics.401-450.txt` and `test_queries.txt`.
_NO_PAGE = re.compile(
    r"""qrel | \.(?:rel|qry|topics)(?:\.xml)?\Z
      | (?:^|/)(?:topics\.[^/]*[.\d] | (?:(?:dev|test|train)[._-])?queries(?:\.[^/]*)?(?<!\.py)\Z)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TERMS_OF_ART = re.compile(r"qrel|quer(?:y|ies)|topics", re.IGNORECASE)
_IN_QUERIES_FOLDER = re.compile(r"(?:^|/)queries/", re.IGNORECASE)
_WORD_FOR_TOPICS = re.compile(
    rf"(?:{'|'.join(sorted(SPLITS))})(?:set|data)?|requests|prompts|searches|qa|golden"
)
"""Topics may be called so. Among other words, as in `pull_requests.jsonl`, these say nothing."""
_OTHER_SCRIPTS = re.compile(r"[^\x00-\x7f]+")
# The words of a name that says nothing of its subject, such as `test-00000-of-00001`.
_EMPTY_WORDS = SPLITS | {"of", "q", "topic", "set", "gold", "sample", "v"}


def left_out_beside(label: str) -> Evidence:
    """Say beside what a file is left out. Any one of those is enough, and a document has none."""
    is_collection = is_named_as_collection(label)
    role = role_of(label)
    if role == "notes":
        return Evidence.NONE if is_collection else _IN_A_TEST_COLLECTION
    if role is None:
        return Evidence.CORPUS if is_collection and _may_be_topics(label) else Evidence.NONE
    if role == "corpus" or is_named_as_page(label):
        return Evidence.NONE

    is_named_for_role = role_of(label.rpartition("/")[2]) is not None
    # Whether the name says nothing but the role, as `dev-questions.tsv` and `topics/7.txt` do.
    is_bare = len(_telling_words(label)) <= is_named_for_role
    if is_collection:
        return _BESIDE_ANYTHING if is_bare or _TERMS_OF_ART.search(label) else Evidence.CORPUS
    if _NO_PAGE.search(without_compression(label)):
        return _BESIDE_ANYTHING
    if is_bare or _IN_QUERIES_FOLDER.search(label):
        return _IN_A_TEST_COLLECTION
    return Evidence.COLLECTION if is_named_for_role else Evidence.NONE


def is_likely_documents(left_out_when: Evidence) -> bool:
    """Whether a file that is left out beside this evidence counts as documents meanwhile."""
    return left_out_when in (Evidence.NONE, Evidence.CORPUS)


def is_surely_companion(label: str) -> bool:
    """Whether a file is left out beside any documents at all."""
    return Evidence.DOCUMENTS in left_out_beside(label)


def evidence_of(label: str, left_out_when: Evidence) -> Evidence:
    """Say what a file's name shows of its folder, given what `left_out_beside` says of it."""
    if is_likely_documents(left_out_when):
        return _OF_A_CORPUS if is_corpus(label) else Evidence.DOCUMENTS
    return Evidence.JUDGEMENTS if _JUDGEMENTS.search(label) else Evidence.NONE


def is_corpus(label: str) -> bool:
    """Whether a file is named as a corpus is, such as `corpus.jsonl` or `corpus/dev.parquet`."""
    if not is_named_as_collection(label) or role_of(label) != "corpus":
        return False
    # Any project has a folder `docs`, and a `docs/costs.csv` in it is no corpus.
    return role_of(label.rpartition("/")[2]) == "corpus" or not _telling_words(label)


def is_named_as_page(label: str) -> bool:
    """Whether the suffix settles that a file is one document. That of plain text does not."""
    format = registry.format_with_suffix(suffix_of(label))
    return format is not None and format.one_document


def is_named_as_collection(label: str) -> bool:
    """Whether the suffix is that of a format for many documents."""
    format = registry.format_with_suffix(suffix_of(label))
    return format is not None and not format.one_document


def _telling_words(label: str) -> list[str]:
    """The words of a file's name up to its first dot, but for those that any file may have."""
    name = label.rpartition("/")[2].partition(".")[0]
    words = [word for word in words_of(name) if word not in _EMPTY_WORDS]
    return words + _OTHER_SCRIPTS.findall(name)


def _may_be_topics(label: str) -> bool:
    """Whether the name is like `dev_small.jsonl`, `testset.csv` or MTEB's `data/test-0.parquet`."""
    words = words_of(label.rpartition("/")[2])
    others = [word for word in _telling_words(label) if word not in ("small", "data")]
    has_only_such = all(map(_WORD_FOR_TOPICS.fullmatch, others))
    return has_only_such and any(map(_WORD_FOR_TOPICS.fullmatch, words))
