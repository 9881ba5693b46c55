import json
import logging
import os
import shutil
import sys
from pathlib import Path

import pytest

from ir_lm import Dirichlet, Index, Study, evaluate, experiment, fuse, read_run, study
from ir_lm.errors import IrLmError, ParameterError
from ir_lm.evaluation.experiments.testbed import Testbed
from ir_lm.studies.fingerprints import grid_facts

DATA = Path(__file__).parents[2] / "data"
COLLECTIONS = """
[collections.whole]
docs = "corpus.jsonl"
topics = "queries.tsv"
qrels = "qrels.txt"

[collections.titles]
docs = "corp*.jsonl"
topics = "queries.tsv"
qrels = "qrels.txt"
text-field = "title"
"""
TINY = """
[collections.sea]
docs = "docs.tsv"
topics = "topics.tsv"
qrels = "judged.txt"
"""


@pytest.fixture
def write(tmp_path):
    """Writes a study file beside the project's collection and a tiny one."""
    for name in ("corpus.jsonl", "queries.tsv", "qrels.txt"):
        shutil.copy(DATA / name, tmp_path)
    (tmp_path / "docs.tsv").write_text("a\ttide\nb\ttide tide tide salt\nc\tsand sand moon\n")
    (tmp_path / "topics.tsv").write_text("1\ttide\n2\ttides\n3\tunheard\n")
    (tmp_path / "judged.txt").write_text("1 0 a 1\n2 0 a 1\n3 0 c 1\n")
    (tmp_path / "stop.txt").write_text("moon\n")

    def write(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return tmp_path / "study.toml"

    return write


@pytest.fixture
def work(monkeypatch):
    """Lists each build and each search as it is done."""
    done = []
    build, search = Index.build, Testbed.search_quietly

    def noted_build(*arguments, **keywords):
        done.append("build")
        return build(*arguments, **keywords)

    def noted_search(testbed, ranking):
        done.append(ranking.name)
        return search(testbed, ranking)

    monkeypatch.setattr(Index, "build", noted_build)
    monkeypatch.setattr(Testbed, "search_quietly", noted_search)
    return done


def edit(path, old, new):
    """Change a file and put its time back, as programs that copy or unpack do."""
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_study_equals_its_experiments_and_so_does_its_repeat(cli, write, work, bundled):
    systems = ["bm25", "dirichlet:mu=tune(30,300)", "jm+rm3"]
    path = write(f'systems = {systems}\nmeasures = ["map", "nDCG@10"]\n{COLLECTIONS}')
    indexes = {"whole": bundled.index, "titles": Index.build(bundled.corpus, text_fields="title")}
    expected = Study(
        {
            name: experiment(index, bundled.topics, bundled.qrels, systems, "AP nDCG@10")
            for name, index in indexes.items()
        }
    )
    assert json.loads(cli("experiment", "--study", path, "--json").out) == expected.means
    work.clear()
    again = study(path)
    assert not work
    assert str(again) == str(expected)
    for name, each in expected.experiments.items():
        assert again.experiments[name].descriptions == each.descriptions
        of_indexing, *of_searching = again.experiments[name].notices
        assert "only stored" in of_indexing
        assert of_searching == each.notices
    whole, titles = (means["bm25"]["AP"] for means in expected.means.values())
    assert again.overall["bm25"]["map"] == pytest.approx((whole + titles) / 2)


@pytest.mark.parametrize(
    ("file", "old", "new", "redone"),
    [
        ("study.toml", '"bm25"', '"bm25", "jm"', ["jm"]),
        ("study.toml", "k = 9", "k = 9\nmeasures = 'AP RR'\nthreads = 1\ntest = 'wilcoxon'", []),
        ("study.toml", "k = 9", "k = 1", ["bm25", *["dirichlet"] * 3]),
        ("study.toml", "k = 9", "k = 9\nmeasures = 'RR'", ["dirichlet"] * 3),
        ("study.toml", "k = 9", "k = 9\nfolds = 2", ["dirichlet"] * 3),
        ("study.toml", "k = 9", "k = 9\nstemmer = 'none'", ["build", "bm25", *["dirichlet"] * 3]),
        ("judged.txt", "2 0 a", "2 0 b", ["dirichlet"] * 3),
        ("topics.tsv", "tides", "salts", ["bm25", *["dirichlet"] * 3]),
        ("docs.tsv", "a\ttide", "a\tsalt", ["build", "bm25", *["dirichlet"] * 3]),
        ("stop.txt", "moon", "salt", ["build", "bm25", *["dirichlet"] * 3]),
    ],
)
def test_only_what_a_change_touches_is_done_again(write, work, file, old, new, redone):
    path = write(
        f'systems = ["bm25", "dirichlet:mu=tune(1,99)"]\nk = 9\n{TINY}stopwords = "stop.txt"'
    )
    study(path)
    edit(path.with_name(file), old, new)
    work.clear()
    means = study(path).means
    assert work == redone
    assert means == study(path, cache=path.with_name("fresh")).means


def test_another_version_or_overwrite_reuses_nothing(write, work, monkeypatch):
    path = write(f'systems = "bm25"\n{TINY}')
    study(path)
    study(path, overwrite=True)
    monkeypatch.setattr("ir_lm.studies.fingerprints._version", lambda: "99")
    study(path)
    assert work == ["build", "bm25"] * 3


def test_a_class_is_run_again_when_its_code_or_what_it_imports_changes(write, work, monkeypatch):
    path = write(f'systems = "study_model.Mine"\nmeasures = "RR"\n{TINY}')
    model, helper = path.with_name("study_model.py"), path.with_name("study_helper.py")
    helper.write_text("MU = 1e-3")
    model.write_text(
        "from ir_lm import Dirichlet\n"
        "class Mine(Dirichlet):\n"
        "    def resolve(self, statistics):\n"
        "        import study_helper\n"
        "        return Dirichlet(study_helper.MU * 1)\n"
    )
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def in_new_process():
        work.clear()
        figure = study(path).means["sea"]["study_model.Mine"]["RR"]
        del sys.modules["study_model"], sys.modules["study_helper"]
        return round(figure * 3), "dirichlet" in work

    # While a file is newer than the process, the code in memory may not be the file's.
    assert [in_new_process(), in_new_process()] == [(2, True), (2, True)]
    for file in (model, helper):
        os.utime(file, (0, 0))
    assert [in_new_process(), in_new_process()] == [(2, True), (2, False)]
    edit(helper, "1e-3", "1e+4")
    assert in_new_process() == (1, True)
    edit(model, "* 1", "/ 1e7")
    assert in_new_process() == (2, True)


def test_an_interrupted_or_damaged_study_goes_on(write, work, monkeypatch):
    path = write(f'systems = ["bm25", "jm", "tfidf"]\n{TINY}')
    search = Testbed.search

    def interrupted(testbed, ranking):
        if ranking.name == "jm":
            raise KeyboardInterrupt
        return search(testbed, ranking)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Testbed, "search", interrupted)
        study(path)
    means = study(path).means
    assert work == ["build", "bm25", "jm", "tfidf"]
    for pattern in ("results/*", "indexes/*/*.json"):
        files = list(path.with_suffix(".cache").glob(pattern))
        assert files
        for file in files:
            file.write_bytes(file.read_bytes()[:-1])
        assert study(path).means == means


def test_runs_fusions_times_and_marks(cli, write, bundled):
    path = write(
        'measures = "AP"\n'
        "[systems]\n"
        'QL = { model = "dirichlet:mu=316", fitted = true }\n'
        'theirs = "{collection}.run"\n'
        'both = { fuse = ["theirs", "QL", "jm"], method = "sum", weights = [2, 1, 1] }\n'
        f"{COLLECTIONS}mean = false\n"
    )
    search = lambda model: bundled.index.search_many(bundled.topics, model)  # noqa: E731
    for name in ("whole", "titles"):
        search("bm25").write(path.with_name(f"{name}.run"))
    result = study(path, time=True)
    fused = fuse([search("bm25"), search(Dirichlet(316)), search("jm")], "sum", weights=[2, 1, 1])
    assert result.means["whole"]["both"] == evaluate(fused, bundled.qrels, "AP")
    table = result.table()
    assert [row[0] for row in table.rows] == ["QL†", "theirs", "both†"]
    assert list(table.header[2:]) == ["whole", "titles", "whole ms/query", "titles ms/query"]
    assert list(result.milliseconds["whole"]) == ["QL"]

    search("tfidf").write(path.with_name("whole.run"))
    fused = fuse([search("tfidf"), search(Dirichlet(316)), search("jm")], "sum", weights=[2, 1, 1])
    assert study(path).means["whole"]["both"] == evaluate(fused, bundled.qrels, "AP")


def test_the_record_of_a_fusion_has_the_folds_and_values_of_its_parts(write):
    path = write(f'systems = [{{ name = "both", fuse = ["bm25", "jm:lambda=tune"] }}]\n{TINY}')
    record = study(path).experiments["sea"].record
    assert "bm25(k1=1.2, b=0.75)" in record["systems"]["both"]
    assert "by fold, lambda = " in record["systems"]["both"]
    assert "folds as used" in record["sha256"]


def test_a_file_among_the_values_to_tune_counts_by_its_content(tmp_path):
    grid = {"own.words": [str(tmp_path / "words.txt"), "none"]}
    (tmp_path / "words.txt").write_text("tide")
    before = grid_facts(grid)
    edit(tmp_path / "words.txt", "tide", "moon")
    assert grid_facts(grid) != before


@pytest.mark.parametrize("level", [logging.WARNING, logging.ERROR])
def test_notices_that_a_program_hides_are_kept_for_the_report(cli, write, caplog, level):
    path = write(f'systems = "bm25"\n{COLLECTIONS}')
    with caplog.at_level(level, "ir_lm"):
        caplog.handler.setLevel(logging.NOTSET)
        kept = study(path).experiments["titles"].notices
        assert logging.getLogger("ir_lm").level == level
    assert all(record.levelno >= level for record in caplog.records)
    assert any("only stored" in notice for notice in kept)
    shown = cli("experiment", "--study", path).err
    assert all(notice in shown for notice in kept)


def test_a_collection_without_judgements_is_only_timed(write):
    unjudged = '[collections.large]\ndocs = "docs.tsv"\ntopics = "topics.tsv"\ntime = true'
    figures = study(write(f'systems = ["jm", {{ fuse = ["jm", "bm25"] }}]\n{TINY}{unjudged}'))
    assert {name: list(row) for name, row in figures.to_dict()["large"].items()} == {
        "jm": ["ms/query"],
        "rrf(jm, bm25)": ["ms/query"],
    }


def test_passages_are_judged_by_their_documents(write):
    result = study(write(f'systems = "jm"\nmeasures = "RR"\n{TINY}passages = 2')).experiments["sea"]
    assert sorted(result.runs["jm"]["1"].ids) == ["a", "b"]
    assert result.testbed.document_text("b") == "tide tide tide salt"
    assert result.contents().query_words("1", "a") == {"tide": 1}


def test_report_and_folder(cli, write, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("jinja2")
    path = write('systems = "jm"\nmeasures = "RR"\n' + TINY.replace(".sea", '."../<b>sea"'))
    out = tmp_path / "out"
    printed = cli("experiment", "--study", path, "--output", out, "--report", out / "r.html")
    assert printed.status == 0, printed.err
    page = (out / "r.html").read_text("utf-8")
    assert "<b>sea" not in page
    assert "topics that find no document count as 0" in page
    figures = json.loads((out / "record.json").read_text())["results"]["../<b>sea"]["jm"]
    assert evaluate(read_run(out / "b_sea/runs/jm.run"), tmp_path / "judged.txt", "RR") == figures
    assert (out / "results.csv").read_text() == cli(
        "experiment", "--study", path, "--table", "csv"
    ).out


def test_a_study_in_its_documents_folder_does_not_index_what_it_wrote(write, work, tmp_path):
    for name in ("corpus.jsonl", "queries.tsv", "qrels.txt", "stop.txt"):
        (tmp_path / name).unlink()
    path = write('systems = "jm"' + TINY.replace("docs.tsv", "."))
    study(path).save(tmp_path / "out")
    assert sorted(study(path).experiments["sea"].testbed.index.ids()) == ["a", "b", "c"]
    assert work == ["build", "jm"]


def test_a_file_as_windows_saves_it(write):
    text = f'# Étude\nSystems = "bm25"\nmeasures = "RR, AP"\n{TINY}'.replace("\n", "\r\n")
    assert list(study(write(text, "utf-8-sig")).means["sea"]["bm25"]) == ["RR", "AP"]
    with pytest.raises(IrLmError, match="save it as UTF-8"):
        study(write(text, "utf-16"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'sistems = ["jm"]{TINY}', "unknown key 'sistems'; did you mean systems"),
        (f'{TINY}queries = "x"', "collection sea: unknown key 'queries'; did you mean topics"),
        (f'{TINY}systems = ["jm"]', "move it above"),
        (f'{TINY}k = "ten"', "k cannot be 'ten'"),
        (f'{TINY}grades = "mine"', "choose from auto, given"),
        (f'{TINY}index = "old"', "drop `index` or `docs`"),
        (f"{TINY}[collections.trec.dl]", 'NAME with dots needs "quotes"'),
        (f'{TINY}[collections.b]\ndocs = "docs.tsv"', "collection b: name the `qrels` file"),
        (TINY + TINY.replace("sea", "b").replace("docs.tsv", "gone"), "no file or folder"),
        (f"systems = [“jm”]{TINY}", "line 1.*curly"),
        (f"systems = [jm]{TINY}", 'text needs "quotes"'),
        (TINY.replace("docs.tsv", r"C:\data"), "write paths with /"),
        (TINY.replace("topics.tsv", r"sea\topics.tsv"), "write paths with /"),
        (f'systems = ["jm", "jm"]{TINY}', "two systems are called 'jm'"),
        (f'systems = ["jn"]{TINY}', "system jn: unknown model"),
        (f'systems = [{{ fuse = ["jm"] }}]{TINY}', "at least two runs"),
        (f'systems = ["judged.txt"]{COLLECTIONS}', "a run belongs to one collection"),
        (f'baseline = "spud"{TINY}', "unknown baseline"),
        ('systems = ["jm"]', "a study needs collections"),
        (TINY.replace('"judged.txt"', '""'), "a path is empty"),
        (TINY.replace("docs = ", "docs =\N{NO-BREAK SPACE}"), "no-break"),
    ],
)
def test_a_mistake_is_named_before_any_work(write, work, text, cause):
    with pytest.raises(IrLmError, match=cause):
        study(write(text))
    assert not work


def test_flags_beside_a_study(cli, write):
    path = write(f'systems = ["jm", "bm25"]\ntest = "wilcoxon"\n{TINY}')
    assert "paired t-test" in cli("experiment", "--study", path, "--test", "t").out
    assert "-k does not go" in cli("experiment", "--study", path, "--k=1000").err
    assert "--language does not go" in cli("experiment", "--study", path, "--language", "en").err
    assert "--stemmer does not go" in cli("experiment", "--study", path, "--stemmer", "none").err
    with pytest.raises(ParameterError, match="holds something else"):
        study(path, cache=path.parent)
    refusal = cli("experiment", "--study", path, "--cache", path / "under-a-file").err
    assert "name another folder with --cache" in refusal
