"""Feeds damaged topics, judgements, runs and measure names to their parsers. Not part of CI.

python -m tests.fuzz.fuzz_evaluation_inputs topics|qrels|runs|measures SECONDS [SEED]
"""

import logging
import random
import sys
import tempfile
import time
from pathlib import Path

from ir_lm import IrLmError, evaluate, read_qrels, read_run, read_topics
from tests.formats import test_qrels, test_runs, test_topics

MEASURES = ["P(rel=2,judged_only=True)@5", "ndcg_cut.5,10", "IPrec@0.3 SetF(beta=2)", "official"]
MEASURES += ["Rprec_mult_0.20", "relative_P@5 G", "rbp(p=0.5)", "nDCG(dcg='exp-log2')@3 infAP"]
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|:#<>&{}[]().-@=0179\x1c\x85\xff"),
    *(text.encode() for text in ("\ufeff", "²", "٣", "\u00a0", "\u2028", "−", "\\ud800")),
    *b"nan inf 1e999 null true <top> </top> <num> .I .W Q0 qid id text docno score".split(),
    b"9" * 5000,
    b"[" * 3000,
    b'{"a":' * 3000,
]
JUDGED = {"1": {"007": 2, "b": 0}, "2": {"b": 1}}
TARGETS = {
    "topics": (test_topics.FORMS.values(), read_topics),
    "qrels": (test_qrels.FORMS.values(), lambda path: evaluate({"1": ["007"]}, read_qrels(path))),
    "runs": (test_runs.FORMS.values(), lambda path: evaluate(read_run(path), JUDGED)),
    "measures": (
        MEASURES,
        lambda path: evaluate({"1": ["b", "007"]}, JUDGED, path.read_text(errors="replace")),
    ),
}


def damaged(samples, chance):
    data = bytearray(chance.choice(samples))
    for _ in range(chance.choice((1, 1, 2, 4, 12))):
        start = chance.randrange(len(data) + 1)
        other = chance.choice(samples)
        borrowed = other[chance.randrange(len(other)) :][: chance.randrange(40)]
        end = start + chance.choice((0, 0, 1, 3, 30))
        data[start:end] = chance.choice((b"", borrowed, *chance.choices(PIECES, k=3)))
    return bytes(data)


def main(target, seconds, seed="0"):
    logging.disable()
    texts, parse = TARGETS[target]
    samples = [text.encode() for text in texts]
    chance = random.Random(seed)
    end = time.monotonic() + float(seconds)
    read = 0
    refused = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        while time.monotonic() < end:
            data = damaged(samples, chance)
            path.write_bytes(data)
            started = time.monotonic()
            try:
                parse(path)
                read += 1
            except IrLmError:
                refused += 1
            except Exception as error:
                error.add_note(f"input: {data!r:.600}")
                raise
            assert time.monotonic() - started < 2, f"slow input: {data!r:.600}"
    print(f"{target}: {read:,} read, {refused:,} refused")


if __name__ == "__main__":
    main(*sys.argv[1:])
