"""From Python 3.12, threads that fill one cached property each make their own value."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ir_lm import Index, read_topics

DATA = Path(__file__).parents[2] / "data"


def test_threads_racing_to_a_first_search_all_get_the_right_results(tmp_path):
    topics = read_topics(DATA / "queries.tsv")
    expected = Index.build(DATA / "corpus.jsonl", tmp_path).search_many(topics, threads=1)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            for _ in range(100):
                found = pool.map(Index.open(tmp_path).search, topics.values())
                assert [list(hits) for hits in found] == [it[:10] for it in expected.values()]
    finally:
        sys.setswitchinterval(interval)
