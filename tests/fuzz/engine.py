"""Feeds odd text to the analyser, odd queries to the query language, and damaged files to the
index. Only our own errors may come out. Not part of CI.

python -m tests.fuzz.engine analyser|queries|files SECONDS [SEED]
"""

import logging
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import suppress
from functools import cache

from ir_lm import Index, IrLmError
from ir_lm.analysis.languages import LANGUAGES
from ir_lm.errors import QuerySyntaxError, StorageError
from ir_lm.storage.files.folder import LOCK_NAMES
from tests.storage.damage import READINGS, small_index

BLOCKS = [(0, 0x80), (0x80, 0x700), (0x900, 0x1200), (0x1780, 0x1800), (0x2000, 0x3400)]
BLOCKS += [(0xAC00, 0xD800), (0xF900, 0x10000), (0x1D400, 0x1FB00), (0x10000, 0x110000)]
TEXT_PIECES = [*" '’\0İIßﷺ㌀北ก้ำ\u0301\u200d\u00ad\uffff\U0010ffff", "the ", "'s", "x" * 2047]
WORDS = ["red", "apple", "pear", "the", "yak", "red-apple", "北京", "?", '"red apple"', '"the"']
WORDS += ["apple.title", "text:pear", 'title:"the red pear"', "title:the", '""']
OPERATORS = ["combine", "weight", "wsum", "1", "od3", "od", "uw2", "uw", "syn", "band"]
OPERATORS += ["filreq", "filrej", "uw" + "9" * 18]
WEIGHTS = ["1", "0", "0.5", "1e308", "5e-324", "1e-200"]
QUERY_PIECES = [*'()"“”„#+-.:\\ \n\0\ud800٣²', "title:", ".text", "#1(", "nan", "#uw" + "9" * 5000]
RANKERS = ["auto", "dirichlet", "jm", "absolute", "additive", "bm25", "best", "bigram", "mixture"]
RANKERS += ["fields", "prior", "rm3+sdm", "bm25+sdm+rm3", "ml"]

shared_index = cache(small_index)


def odd_text(chance):
    first, stop = chance.choice(BLOCKS)
    return "".join(
        chance.choice(TEXT_PIECES) if chance.random() < 0.3 else chr(chance.randrange(first, stop))
        for _ in range(chance.choice((0, 1, 3, 10, 40, 900)))
    )


def analyser(chance):
    texts = {f"d{number}": odd_text(chance) + odd_text(chance) for number in range(10)}
    index = Index.build(texts, language=chance.choice([*LANGUAGES, *["en", "tr"] * 9]), threads=1)
    for id, text in texts.items():
        counts = {row.term: row.count for row in index.explain(text, id)}
        assert counts == Counter(index.analyze(text)), ascii(text)
        shown, highlights = index.rerank(text, [id])[0].snippet
        assert all(0 <= start < end <= len(shown) for start, end in highlights), ascii(text)
        yield "read"


def odd_query(chance, depth):
    if not depth or chance.random() < 0.3:
        return chance.choice(WORDS)
    name = chance.choice(OPERATORS)
    size = 2 if name.startswith("fil") else chance.randint(1, 3)
    children = [odd_query(chance, depth - 1) for _ in range(size)]
    if name in ("weight", "wsum"):
        children = [f"{chance.choice(WEIGHTS)} {child}" for child in children]
    return f"#{name}({' '.join(children)}){chance.choice(['', '', '', '', '', '.text'])}"


def queries(chance):
    parts = (odd_query(chance, chance.randint(0, 3)) for _ in range(chance.randint(1, 3)))
    query = " ".join(chance.choice(["", "", "", "+", "-"]) + part for part in parts)
    for _ in range(chance.choice((0, 0, 1, 3))):
        at = chance.randrange(len(query) + 1)
        query = query[:at] + chance.choice(QUERY_PIECES) + query[at + chance.choice((0, 1, 4)) :]
    index, ranker = shared_index(), chance.choice(RANKERS)
    try:
        hits = index.search(query, ranker, 2, operators=True)
        assert hits == index.search(query, ranker, 2, operators=True, exhaustive=True)
        for hit in hits:
            assert abs(sum(row.contribution for row in hit.explain()) - hit.score) < 1e-6
        hits._repr_html_()
        yield "read"
    except QuerySyntaxError as error:
        assert 0 <= error.position <= len(query), ascii(query)
        yield "refused"
    except IrLmError:
        yield "refused"
    except Exception as error:
        error.add_note(f"{ranker}: {query!a:.600}")
        raise


def files(chance):
    """Each byte of each file on disk in turn: altered, or the start of a cut or a run of zeros."""
    with tempfile.TemporaryDirectory() as folder:
        index = small_index(folder)
        expected, paths = [read(index) for read in READINGS], list(index.path.iterdir())
        for path in (each for each in paths if each.name not in LOCK_NAMES):
            data = path.read_bytes()
            for at, byte in enumerate(data):
                altered = data[:at] + bytes([byte ^ chance.randrange(1, 256)]) + data[at + 1 :]
                for version in {altered, data[:at], data[:at].ljust(len(data), b"\0")} - {data}:
                    path.write_bytes(version)
                    check_damaged(folder, expected)
                    yield "refused"
            path.write_bytes(data)


def check_damaged(folder, expected):
    with suppress(StorageError):
        index = Index.open(folder)
        for read, answer in zip(READINGS, expected, strict=True):
            with suppress(StorageError):
                assert read(index) == answer
        index.verify()
        raise AssertionError("verify passed a damaged index")


def main(target, seconds, seed="0"):
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    attempt = {"analyser": analyser, "queries": queries, "files": files}[target]
    chance, end, outcomes = random.Random(seed), time.monotonic() + float(seconds), Counter()
    while time.monotonic() < end:
        outcomes.update(attempt(chance))
    print(f"{target}: {outcomes['read']:,} read, {outcomes['refused']:,} refused")


if __name__ == "__main__":
    main(*sys.argv[1:])
