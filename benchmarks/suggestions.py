"""How quick and how good suggestions are, for texts that are cut off at a random letter.

    python benchmarks/suggestions.py INDEX QUESTIONS      # a question on each line

The texts are the questions, and then phrases of five words from the index's own documents. A
suggestion is *right* if it goes on as the text does, for at least one whole word. The script uses
only the public interface, so with `PYTHONPATH` it measures another checkout on its own index.
"""

import random
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from cyclopts import App

from ir_lm import Index

PHRASE_WORDS = 5

app = App(help=__doc__)


def phrases_of(index: Index, chance: random.Random) -> Iterator[str]:
    ids = sorted(index.ids())
    while True:
        text = " ".join(map(str, index.document(chance.choice(ids)).fields.values()))
        # The first and the last word between two marks may be only parts of words.
        words = chance.choice(re.split(r"[^a-z ]+", text.lower())).split()[1:-1]
        if len(words) >= PHRASE_WORDS:
            start = chance.randrange(len(words) - PHRASE_WORDS + 1)
            yield " ".join(words[start : start + PHRASE_WORDS])


def report(name: str, index: Index, texts: list[str], chance: random.Random) -> None:
    times = []
    reciprocal_ranks = []
    for text in texts:
        typed = text[: chance.randrange(1, len(text))]
        start = time.process_time()
        suggestions = index.suggest(typed)
        times.append(1000 * (time.process_time() - start))
        are_right = [
            f"{text} ".startswith(f"{each} ") or each.startswith(f"{text} ") for each in suggestions
        ]
        reciprocal_ranks.append(1 / (are_right.index(True) + 1) if any(are_right) else 0)
    median, high = np.percentile(times, [50, 95])
    print(
        f"{name}: mean {np.mean(times):.1f} ms, median {median:.1f}, 95% {high:.1f};"
        f" a right one among ten for {np.count_nonzero(reciprocal_ranks) / len(texts):.1%},"
        f" mean reciprocal rank {np.mean(reciprocal_ranks):.3f}"
    )


@app.default
def main(index: Path, questions: Path, *, count: int = 1000) -> None:
    """Print the processor time of a suggestion, and how often one is right."""
    opened = Index.open(index)
    chance = random.Random(1)
    lines = chance.sample(questions.read_text(encoding="utf-8").splitlines(), count + 10)
    asked = [" ".join(re.findall(r"[\w']+", line.lower())) for line in lines]
    for text in asked[count:]:
        opened.suggest(text[:-2])
    phrases = phrases_of(opened, chance)
    report("questions", opened, asked[:count], chance)
    report("phrases", opened, [next(phrases) for _ in range(count)], chance)


if __name__ == "__main__":
    app()
