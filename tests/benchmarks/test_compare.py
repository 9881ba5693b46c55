"""The adapters must do the work that they are timed for."""

import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

pytest.importorskip("psutil", reason="needs the bench extra")

from benchmarks import measure, tables
from benchmarks.processes import PROJECT, EngineError, Timing, run_to_end
from benchmarks.workload import Batch, Range, Workload, write_queries

DOCUMENTS = [
    {"id": "a", "title": "Tides", "text": "the moon pulls water", "year": 1900},
    {"id": "b", "text": "water pulls moons", "year": 2000},
    {"id": "c", "text": "the bread rises"},
]


@pytest.fixture
def files(tmp_path):
    corpus, queries = tmp_path / "corpus.jsonl", tmp_path / "queries.tsv"
    corpus.write_text("".join(f"{json.dumps(document)}\n" for document in DOCUMENTS))
    queries.write_text("1\tthe moon\n2\ttide\n")
    return str(corpus), str(queries)


def found(name, workload, queries):
    engine = measure.set_up(name, workload, Path(workload.corpus).parent)
    if reason := engine.missing_software():
        pytest.skip(reason)
    engine.folder.mkdir()
    measure.build(engine)
    batch = Batch(len(queries), k=10, threads=1, algorithm=engine.algorithms(1)[0])
    return [sorted(ids) for ids in engine.open()(queries, batch)]


@pytest.mark.parametrize("name", ["ir-lm", "tantivy", "whoosh"])
def test_an_engine_stems_stops_and_reads_titles(name, files):
    assert found(name, Workload(*files), ["the moon", "tide"]) == [["a", "b"], ["a"]]


def test_single_queries_find_what_a_batch_does(files):
    workload = Workload(*files, interface="single")
    assert found("ir-lm", workload, ["the moon", "tide"]) == [["a", "b"], ["a"]]


@pytest.mark.parametrize("name", ["ir-lm", "tantivy"])
def test_a_phrase_keeps_its_order(name, files):
    workload = Workload(*files, full=True, phrases=True)
    assert found(name, workload, ["moon pulls"]) == [["a"]]


@pytest.mark.parametrize("name", ["ir-lm", "tantivy"])
def test_a_filter_drops_documents_outside_its_range_or_without_the_key(name, files):
    workload = Workload(*files, full=True, filter=Range("year", 0, 1950))
    assert found(name, workload, ["water bread"]) == [["a"]]


def test_ratios_are_to_the_fastest_peer_that_had_the_whole_corpus(files, tmp_path):
    speeds = {"ir-lm": 40, "pisa": 10, "tantivy": 5, "whoosh": 80}
    engines = {
        measure.set_up(name, Workload(*files), tmp_path): speed for name, speed in speeds.items()
    }
    assert list(tables.ratios(engines).values()) == ["4.00", "1.00", "0.50", "–"]


def test_no_engine_is_timed_on_a_query_that_it_has_seen(files, tmp_path, monkeypatch):
    seen, reopenings, timed = set(), [], []

    class Recorder:
        def reopen(self):
            seen.clear()
            reopenings.append(len(timed))

        def time(self, batch):
            asked = set(range(batch.first, batch.first + batch.queries))
            if batch.first:
                assert seen, "it was not warmed up"
                assert not asked & seen and max(asked) < 20
                timed.append(batch)
            seen.update(asked)
            return Timing(seconds=[9, 1, 5, 3][len(timed) % 4], hits=0)

    monkeypatch.setattr(measure, "start_searcher", lambda *_: nullcontext(Recorder()))
    queries = write_queries([f"word{number}" for number in range(20)], tmp_path)
    engine = measure.set_up("ir-lm", Workload(files[0], queries), tmp_path)
    engine.folder.mkdir()
    shallow, _ = measure.time_searching([engine], [Batch(4, 10, 1), Batch(4, 1000, 1)], rounds=3)
    assert (len(timed), reopenings) == (6, [4])
    assert shallow[engine].timing.seconds == 3


def test_a_failed_process_is_an_error_not_a_fast_time(tmp_path):
    with pytest.raises(EngineError, match="out of room"):
        run_to_end([sys.executable, "-c", "exit('out of room')"], tmp_path / "log.txt")


def test_the_command_reuses_an_index_and_says_what_it_skips(files, tmp_path, monkeypatch):
    pytest.importorskip("tantivy")
    monkeypatch.delenv("LUCENE_CLASSPATH", raising=False)
    options = ["--engines", "tantivy", "lucene", "--only", "search", "--work", tmp_path, "-k", "5"]
    command = [sys.executable, "-m", "benchmarks.compare", *files, *options]
    first, second = (
        subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert "indexed" in first.stderr and "indexed" not in second.stderr
    assert "Skipped lucene: LUCENE_CLASSPATH is not set." in second.stderr
    assert "| 1.00 | bm25 | default | 1.0 |" in second.stdout
