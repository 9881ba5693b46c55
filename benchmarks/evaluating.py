"""Time `ir-lm evaluate` beside its peers: `python -m benchmarks.evaluating QRELS RUN`."""

import argparse
import subprocess
import sys
from subprocess import DEVNULL

from benchmarks.engines.ir_lm import COMMAND
from benchmarks.measure import best_seconds
from benchmarks.tables import markdown

MEASURES = ["AP", "nDCG@10", "RR", "P@10", "R@100", "R@1000"]
PYTREC_EVAL = """
import sys, pytrec_eval
qrels, run = pytrec_eval.parse_qrel(open(sys.argv[1])), pytrec_eval.parse_run(open(sys.argv[2]))
measures = {"map", "ndcg_cut.10", "recip_rank", "P.10", "recall.100,1000"}
pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate(run)
"""


def commands(*files: str) -> dict[str, list[str]]:
    """Each tool's command for a qrels file and a run file."""
    return {
        "ir-lm": [COMMAND, "evaluate", *files, "-m", ",".join(MEASURES)],
        "pytrec_eval": [sys.executable, "-c", PYTREC_EVAL, *files],
        "ir_measures": [sys.executable, "-m", "ir_measures", *files, *MEASURES],
    }


def seconds(command: list[str], rounds: int) -> float:
    return best_seconds(lambda: subprocess.run(command, check=True, stdout=DEVNULL), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qrels")
    parser.add_argument("run")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    tools = commands(arguments.qrels, arguments.run)
    best = {name: seconds(command, arguments.rounds) for name, command in tools.items()}
    rows = [[name, f"{took:.2f}", f"{took / best['ir-lm']:.1f}"] for name, took in best.items()]
    print(markdown(["Evaluating", "Seconds", "× ir-lm's time"], rows))


if __name__ == "__main__":
    main()
