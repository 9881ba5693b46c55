"""Measure field weights: on finding a package by its name, and on judged collections."""

import random
from email.parser import HeaderParser
from pathlib import Path

from cyclopts import run

from ir_lm import Fields, Index, evaluate, read_qrels, read_topics

WELL_KNOWN = """
    apache2 bash blender chromium cmake curl docker.io emacs ffmpeg firefox-esr gcc gdb gimp git
    grep gzip htop imagemagick inkscape jq less make nano nginx nodejs openssh-server perl php
    postgresql python3 r-base redis rsync ruby screen sed sqlite3 sudo systemd tar tmux vim vlc
    wget zsh
"""
WEIGHTS = ("title:0.3,text:0.7", "title:2,text:1", "title:5,text:1", "title:10,text:1")
RANKINGS = {
    "no stage": None,
    "`fields`": Fields(),
    **{f"`{weights}`": Fields(weights) for weights in WEIGHTS},
}
JUDGED = ("scifact", "nfcorpus")


def main(data: Path, packages: Path, /, *, sample: int = 1000) -> None:
    """Print how often an exact name comes first, and MAP, with and without field weights.

    Parameters
    ----------
    data
        The folder with the collections, under `raw/` and `clean/`.
    packages
        What `apt-cache dumpavail` prints.
    sample
        How many names to draw at random.
    """
    index = Index.build(read_packages(packages))
    names = {
        "well-known": [name for name in WELL_KNOWN.split() if name in index],
        "random": random.Random(0).sample(sorted(index.ids()), sample),
    }
    print(f"{len(index):,} packages\n")
    print("| |", " | ".join(RANKINGS), "|")
    print("|---|" + "---:|" * len(RANKINGS))
    for kind, chosen in names.items():
        shares = [f"{share_first(index, chosen, ranking):.1%}" for ranking in RANKINGS.values()]
        print(f"| First, of {len(chosen):,} {kind} names |", " | ".join(shares), "|")
    for name in JUDGED:
        index = Index.build(data / "raw" / name / "corpus.jsonl")
        topics = read_topics(data / "clean" / name / "queries.tsv")
        qrels = read_qrels(data / "clean" / name / "qrels.txt")
        runs = (index.search_many(topics, ranking) for ranking in RANKINGS.values())
        means = [f"{evaluate(found, qrels, ['AP'])['AP']:.4f}" for found in runs]
        print(f"| MAP on {name} |", " | ".join(means), "|")


def read_packages(path: Path) -> list[dict[str, str]]:
    """Each package once, with its name as the title and its description as the text."""
    stanzas = map(HeaderParser().parsestr, path.read_text("utf-8").strip().split("\n\n"))
    descriptions = {stanza["Package"]: stanza["Description"] for stanza in stanzas}
    return [{"id": name, "title": name, "text": text} for name, text in descriptions.items()]


def share_first(index: Index, names: list[str], ranking: Fields | None) -> float:
    return sum(index.search(name, ranking, k=1).ids == [name] for name in names) / len(names)


if __name__ == "__main__":
    run(main)
