"""Which of a topic's words a document has, for a report to say why the document was missed."""

from ir_lm.evaluation.experiments.testbed import Testbed


def query_words(testbed: Testbed, query: str, document: str) -> dict[str, float]:
    """The document's count of each word or pattern that the topic is searched for.

    It is empty where that cannot be known, for want of the index, the topic or the document.
    """
    index = testbed.index
    if index is None or query not in testbed.topics or document not in index:
        return {}
    # Any model alone gives the same counts, and adds no words of its own.
    operators = bool(testbed.options["operators"])
    explanation = index.explain(
        testbed.topics[query],
        document,
        "dirichlet",
        operators=operators,
        by_document=testbed.options["by_document"],
    )
    counts = {str(row.term): row.count for row in explanation if row.count is not None}
    unknown = set(explanation.unknown_terms)
    for word in explanation.left_out:
        if unknown.intersection(index.analyze(word)):
            counts[word] = 0
    return counts
