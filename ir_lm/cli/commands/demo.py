"""A first look, on the small collection that ships with the package."""

from importlib.resources import files

from ir_lm.cli.commands.search import print_hits
from ir_lm.cli.output import print_table

_MEASURES = ["P@5", "P@10", "R@10", "R@100", "AP", "nDCG@10"]


def demo() -> None:
    """Index the bundled collection, search it, and measure precision and recall."""
    from ir_lm import Auto, Dirichlet, Index, JelinekMercer, evaluate, read_qrels, read_topics

    data = files("ir_lm_demo")
    index = Index.build(str(data / "corpus.jsonl"))
    topics, qrels = read_topics(str(data / "queries.tsv")), read_qrels(str(data / "qrels.txt"))
    query = next(iter(topics.values()))
    print(f"Indexed {len(index)} documents. The best for {query!r}, by log P(query | document):\n")
    print_hits(index.search(query, k=3))

    rankers = {
        "Dirichlet (mu = 1000)": Dirichlet(mu=1000),
        "Jelinek-Mercer (lambda = 0.7)": JelinekMercer(lambda_=0.7),
        "auto, the default": Auto(),
    }
    print(f"\nPrecision and recall over {len(topics)} topics, with model-labelled judgements:\n")
    rows = [
        [label, *evaluate(index.search_many(topics, ranker), qrels, _MEASURES).values()]
        for label, ranker in rankers.items()
    ]
    print_table(["model", *_MEASURES], rows)
    print("\nFor your own files: ir-lm index FILE... --index DIR, then ir-lm search DIR QUERY")
