"""Language models and word order, beside KenLM.

python -m benchmarks.language train TEXT --kenlm BIN     # BIN holds lmplz and build_binary
python -m benchmarks.language train TEXT --against CHECKOUT
python -m benchmarks.language arpa TEXT
python -m benchmarks.language score TRAIN TEST
python -m benchmarks.language order TRAIN TEST
python -m benchmarks.language searches TRAIN TEST
python -m benchmarks.language figures TRAIN TEST

TEXT, TRAIN and TEST hold a sentence a line.
"""

import filecmp
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from cyclopts import App

from benchmarks.processes import PROJECT, run_to_end
from ir_lm import NgramModel, Orderer, load_model
from ir_lm.language.ordering import figures as kay
from ir_lm.language.ordering import orderer
from ir_lm.language.ordering.comparison import bleu, compare_models

app = App(help=__doc__)
IR_LM = str(Path(sys.executable).with_name("ir-lm"))
TRAIN_IN_PYTHON = """
import pathlib, sys, ir_lm
ir_lm.NgramModel.train(pathlib.Path(sys.argv[1]), pretokenized=True).save(sys.argv[2])
"""


def lines(path: Path) -> list[str]:
    return [" ".join(words) for words in map(str.split, path.read_text().splitlines()) if words]


def timed(work: Callable[[], Any], rounds: int = 1) -> tuple[Any, float]:
    """The result, and the seconds of the fastest round."""
    best = math.inf
    for _ in range(rounds):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return result, best


@contextmanager
def both_models(text: Path) -> Iterator[tuple[NgramModel, Any, Path]]:
    """Our 5-gram model, the same in KenLM, and a scratch folder."""
    import kenlm

    model = NgramModel.train(lines(text), pretokenized=True)
    with tempfile.TemporaryDirectory() as folder:
        model.save(arpa := f"{folder}/model.arpa")
        yield model, kenlm.Model(arpa), Path(folder)


def whole_process(command: list[str], folder: Path) -> tuple[float, int]:
    """Its seconds and its peak resident bytes, libraries and mapped files included, on Linux."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {command}")
    return time.perf_counter() - start, 1024 * usage.ru_maxrss


@app.command
def train(
    text: Path, *, kenlm: Path | None = None, against: Path | None = None, python: bool = True
) -> None:
    """Whole processes, from text to a saved 5-gram model; then each model scores the text.

    Run it on a short text first, so that the kernels of both checkouts are compiled.
    """
    with text.open("rb") as file:
        words = sum(len(line.split()) for line in file)
    with tempfile.TemporaryDirectory() as name:
        source = str(text.resolve())
        ours, other, arpa, binary = (f"{name}/{it}" for it in ("lm", "other", "arpa", "binary"))

        def report(label: str, command: list[str], output: str, folder: Path = PROJECT) -> None:
            seconds, peak = whole_process(command, folder)
            size = f"{Path(output).stat().st_size / 1e6:.0f} MB on disk"
            memory = f"{peak / 1e6:.0f} MB of memory, {peak / words:.0f} bytes a word"
            print(f"{label}: {seconds:.1f} s, {size}, {memory}", flush=True)

        command = [sys.executable, "-m", "ir_lm", "lm", "train", source, "--pretokenized", "-o"]
        report("ir-lm", [*command, ours], ours)
        if python:
            report("from Python", [sys.executable, "-c", TRAIN_IN_PYTHON, source, ours], ours)
        if against:
            report(str(against), [*command, other], other, against)
            print("the files are the same:", filecmp.cmp(ours, other, shallow=False))
        if kenlm:
            import kenlm as module

            estimate = ["-o", "5", "-S", "4G", "-T", name, "--text", source, "--arpa", arpa]
            report("lmplz", [str(kenlm.resolve() / "lmplz"), *estimate], arpa)
            report("build_binary", [str(kenlm.resolve() / "build_binary"), arpa, binary], binary)
            compare_scoring(load_model(ours), module.Model(binary), lines(text)[::20])


@app.command
def arpa(text: Path) -> None:
    """Seconds for each million n-grams, to write a 5-gram model's ARPA file and to read it."""
    import kenlm

    model = NgramModel.train(text, pretokenized=True, minimal=True)
    millions = sum(model.ngram_counts) / 1e6
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.arpa"
        steps = {"writing": model.save, "reading": load_model, "KenLM reading": kenlm.Model}
        for label, step in steps.items():
            _, seconds = timed(partial(step, path), rounds=2)
            print(f"{label}: {seconds / millions:.2f} s")


@app.command
def score(training: Path, test: Path) -> None:
    """Perplexity, agreement with KenLM on our ARPA file, and words scored a second."""
    with both_models(training) as (model, theirs, _):
        print(f"perplexity {model.perplexity(lines(test)):.3f}")
        compare_scoring(model, theirs, lines(test))


def compare_scoring(model: Any, theirs: Any, texts: list[str]) -> None:
    ours, seconds = timed(lambda: model.logprobs(texts), rounds=5)
    _, their_seconds = timed(lambda: list(map(theirs.score, texts)), rounds=5)
    exact = [sum(each[0] for each in theirs.full_scores(text)) for text in texts]
    millions = sum(len(text.split()) for text in texts) / 1e6
    print(f"largest difference in log10 {np.abs(ours / math.log(10) - exact).max():.1e}")
    print(f"million words/s: ir-lm {millions / seconds:.1f}, KenLM {millions / their_seconds:.1f}")


def kenlm_beam(model: Any, width: int, bag: str) -> str:
    """The baseline: a beam in Python, with a unigram estimate for the words left."""
    from kenlm import State

    counts, start, empty = Counter(sorted(bag.split())), State(), State()
    model.BeginSentenceWrite(start)
    model.NullContextWrite(empty)
    distinct = list(counts)
    alone = [model.BaseScore(empty, word, State()) for word in counts]
    steps: dict[Any, list[tuple[float, Any]]] = {}
    beam = [(0.0, (), tuple(counts.values()), start)]
    for _ in range(counts.total()):
        for state in {each[3] for each in beam} - steps.keys():
            targets = [State() for _ in counts]
            gains = map(model.BaseScore, [state] * len(counts), counts, targets)
            steps[state] = list(zip(map(float.__sub__, gains, alone), targets, strict=True))
        candidates = [
            (total + step[0], row, at, step[1])
            for row, (total, _, left, state) in enumerate(beam)
            for at, step in enumerate(steps[state])
            if left[at]
        ]
        merged: dict[Any, Any] = {}
        for total, row, at, state in sorted(candidates, key=itemgetter(0), reverse=True):
            _, words, left, _ = beam[row]
            rest = (*left[:at], left[at] - 1, *left[at + 1 :])
            merged.setdefault((rest, state), (total, (*words, distinct[at]), rest, state))
            if len(merged) == width:
                break
        beam = list(merged.values())
    return " ".join(max(beam, key=lambda it: it[0] + model.BaseScore(it[3], "</s>", State()))[1])


@app.command
def order(training: Path, test: Path, *, baseline: int = 512) -> None:
    """Restore every 4th sentence by each method, by the command, and by a beam over KenLM."""
    sentences = lines(test)[::4]
    with both_models(training) as (model, theirs, folder):
        for result in compare_models({"": model}, sentences):
            print(result)
        model.save(saved := f"{folder}/model.lm")
        shuffled = [random.sample(words, len(words)) for words in map(str.split, sentences)]
        (folder / "bags").write_text("\n".join(map(" ".join, shuffled)))
        command = [IR_LM, "lm", "order", saved, f"{folder}/bags"]
        print(f"command: {len(sentences) / run_to_end(command, folder / 'log').seconds:.0f}/s")
        start = time.process_time()
        texts = [kenlm_beam(theirs, baseline, each) for each in sentences]
        seconds = time.process_time() - start
        exact = sum(map(str.__eq__, texts, sentences))
        print(
            f"KenLM: BLEU {bleu(texts, sentences):.2f}, {exact} exact, {len(texts) / seconds:.1f}/s"
        )


@app.command
def searches(training: Path, test: Path, *, bags: int = 20) -> None:
    """The mean hypotheses of each exact search, on the first test sentences of each length."""
    model = NgramModel.train(lines(training), pretokenized=True)
    for method in ("ngram", "kay"):
        for length in (5, 6, 7, 8):
            chosen = [each for each in lines(test) if len(each.split()) == length][:bags]
            for search in ("best-first", "astar"):
                work = Orderer(model, method, search=search).order_many(chosen, threads=1)
                found, seconds = timed(partial(list, work))
                made = np.mean([each.hypotheses for each in found])
                print(method, length, search, f"{made:,.0f}", f"{seconds / len(chosen):.3f} s")


@app.command
def figures(training: Path, test: Path) -> None:
    """BLEU on every 4th sentence, for several ways to add up Kay's figures of merit."""
    model = NgramModel.train(lines(training), pretokenized=True)
    candidates: dict[str, kay.Figure] = {
        "merit": lambda merit, length: merit,
        "joins": lambda merit, length: length - 1.0,
        "joins * merit": lambda merit, length: (length - 1) * merit,
        "joins^2 * merit": kay.squared_joins_times_merit,
        "joins^3 * merit": lambda merit, length: (length - 1) ** 3 * merit,
    }
    for name, figure in candidates.items():
        orderer.METHODS[name] = partial(_kay_with, figure)
    for result in compare_models({"": model}, lines(test), list(candidates), every=4):
        print(f"{result.method}: BLEU {result.bleu:.1f}, {result.exact} exact")


def _kay_with(figure: kay.Figure, model: NgramModel, words: Any, counts: Any) -> list[Any]:
    return [kay.kay_automaton(model.corpus, words, counts, figure)]


if __name__ == "__main__":
    app()
