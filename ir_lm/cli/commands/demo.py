"""`ir-lm demo`: a first look, on the small collection that ships with the package."""

from importlib.resources import files
from pathlib import Path

from ir_lm.cli.output import print_hits, print_table
from ir_lm.cli.spelling import as_typed

_MEASURES = ["P@5", "P@10", "R@10", "R@100", "AP", "nDCG@10"]


def demo() -> None:
    """Index the bundled collection, search it, and measure precision and recall."""
    from ir_lm import Auto, Dirichlet, Index, JelinekMercer, evaluate, read_qrels, read_topics

    data = Path(str(files("ir_lm_demo") / "corpus.jsonl")).parent
    index = Index.build(data / "corpus.jsonl")
    topics = read_topics(data / "queries.tsv")
    qrels = read_qrels(data / "qrels.txt")
    query = next(iter(topics.values()))
    print(f"Indexed {len(index)} documents. The best for {query!r}, by log P(query | document):\n")
    print_hits(index.search(query, k=3))

    models = {
        "Dirichlet (mu = 1000)": Dirichlet(mu=1000),
        "Jelinek-Mercer (lambda = 0.7)": JelinekMercer(lambda_=0.7),
        "auto, the default": Auto(),
    }
    print(f"\nPrecision and recall over {len(topics)} topics, with model-labelled judgements:\n")
    rows = []
    for label, model in models.items():
        means = evaluate(index.search_many(topics, model), qrels, _MEASURES)
        rows.append([label, *means.values()])
    print_table(["model", *_MEASURES], rows)
    _print_next_steps(data)


def _print_next_steps(data: Path) -> None:
    """Print commands that can be pasted as they are, in the folder that the user is in."""
    if data.is_relative_to(Path.cwd()):
        data = data.relative_to(Path.cwd())
    corpus = str(data / "corpus.jsonl")
    judged = ["--topics", str(data / "queries.tsv"), "--qrels", str(data / "qrels.txt")]
    steps = {
        "Keep this index in a folder": ["index", corpus, "--index", "demo-index"],
        "Search it, and see each word's part in the score": (
            ["search", "demo-index", "ocean tides", "-k", "3", "--explain"]
        ),
        "Compare several models": ["experiment", "--index", "demo-index", *judged],
    }
    print("\nWhat to try next:")
    for purpose, arguments in steps.items():
        print(f"\n  # {purpose}.\n  ir-lm {as_typed(arguments)}")
    print("\nFor your own files: ir-lm index FILE... --index DIR, then ir-lm search DIR QUERY")
    print("`ir-lm models` lists the ways to rank, and `ir-lm --help` every command.")
