"""What each reranker adds to a first ranking, and the processor time that it takes.

    python -m benchmarks.reranking DATA [--collections NAME...] [--rerankers SPELLING...]

DATA is as for `benchmarks.quality`. It needs the extra `neural`, and downloads the models.
"""

import argparse
import time
from pathlib import Path

import torch
from scipy.stats import ttest_rel

from benchmarks.quality import Collection
from ir_lm import evaluate, evaluate_queries, fuse

RERANKERS = (
    "cross-encoder:model=cross-encoder/ms-marco-MiniLM-L6-v2",
    "neural-ql:model=google/flan-t5-small",
)
MEASURES = ["AP", "nDCG@10"]


def figures(collection: Collection, run: dict, baseline: dict) -> str:
    """MAP, nDCG@10, and the p-value of a paired t-test of nDCG@10 against the baseline."""
    cells = [f"{mean:.3f}" for mean in evaluate(run, collection.qrels, MEASURES).values()]
    if run is baseline:
        return " | ".join([*cells, ""])
    samples = [
        evaluate_queries(each, collection.qrels, ["nDCG@10"]).values("nDCG@10")
        for each in (run, baseline)
    ]
    return " | ".join([*cells, f"{ttest_rel(*samples).pvalue:.3f}"])


def measure(name: str, arguments: argparse.Namespace) -> None:
    collection = Collection(arguments.data, name)
    index, topics = collection.index, collection.topics
    first = index.search_many(topics, arguments.first, threads=1)
    print(f"| {name} | {arguments.first} | {figures(collection, first, first)} | |", flush=True)
    for reranker in arguments.rerankers:
        ranking = f"{arguments.first}+{reranker},depth={arguments.depth}"
        index.search(next(iter(topics.values())), f"{reranker},depth=1")  # Loads the model.
        start = time.process_time()
        run = index.search_many(topics, ranking, threads=1)
        seconds = (time.process_time() - start) / len(topics)
        fused = fuse([first, run], k=1000)
        print(f"| {name} | {reranker} | {figures(collection, run, first)} | {seconds:.2f} |")
        print(
            f"| {name} | fused with the first | {figures(collection, fused, first)} | |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--collections", nargs="+", default=["cacm", "vaswani"])
    parser.add_argument("--rerankers", nargs="+", default=RERANKERS)
    parser.add_argument("--first", default="auto", help="the ranking whose results are reranked")
    parser.add_argument("--depth", type=int, default=20)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print(
        "| Collection | Ranking | MAP | nDCG@10 | p | Seconds a query |\n|---|---|---|---|---|---|"
    )
    for name in arguments.collections:
        measure(name, arguments)


if __name__ == "__main__":
    main()
