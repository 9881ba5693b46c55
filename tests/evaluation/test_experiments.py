import hashlib
import json

import ir_measures
import pytest
from scipy import stats

from ir_lm import Dirichlet, Index, JelinekMercer, evaluate, experiment, write_run
from ir_lm.errors import ParameterError


def run_experiment(bundled, *arguments, **options):
    return experiment(bundled.index, bundled.topics, bundled.qrels, *arguments, **options)


def average_precision(bundled, model, **options):
    run = bundled.index.search_many(bundled.topics, model, **options)
    ranked = {q: {d: -rank for rank, d in enumerate(hits.ids)} for q, hits in run.items()}
    values = {m.query_id: m.value for m in ir_measures.AP.iter_calc(bundled.qrels, ranked)}
    return [values[query] for query in bundled.qrels]


def mean_precision(bundled, model, **options):
    values = average_precision(bundled, model, **options)
    return pytest.approx(sum(values) / len(values))


def test_every_kind_of_system_gives_the_same_figure(bundled, tmp_path):
    model = JelinekMercer(0.2)
    run = bundled.index.search_many(bundled.topics, model)
    write_run(tmp_path / "kept.run", run)

    class Outside:
        name = "outside"

        def search_many(self, queries, *, k):
            return {query: run[query].ids[:k] for query in queries}

    systems = [model, "jm:lambda=0.2", tmp_path / "kept.run", run, Outside()]
    means = run_experiment(bundled, systems, "AP").means
    assert list(means) == ["jm", "jm:lambda=0.2", "kept.run", "system 4", "outside"]
    assert list(means.values()) == [{"AP": mean_precision(bundled, model)}] * 5


def test_models_of_one_kind_are_told_apart(bundled):
    names = run_experiment(bundled, [Dirichlet(10), Dirichlet(20), "jm"]).means
    assert list(names) == [str(Dirichlet(10)), str(Dirichlet(20)), "jm"]


def test_outside_runs_are_held_to_the_same_depth_and_exclusion(caplog):
    qrels, run = {"a": ["c"], "b": ["c"]}, {"a": ["a", "b", "c", "d"], "b": ["a", "d", "c"]}
    result = experiment(None, None, qrels, {"x": run}, "RR", k=2, exclude_own_id=True)
    assert result.results["x"].values("RR") == [0.5, 0]
    assert "x is cut to its first 2 results" in caplog.text


def test_statistics_agree_with_scipy(bundled):
    result = run_experiment(bundled, ["jm", "additive", "dirichlet:mu=5000"], "AP", baseline="jm")
    base = average_precision(bundled, "jm")
    others = [average_precision(bundled, model) for model in ("additive", Dirichlet(5000))]
    raw = [stats.ttest_rel(values, base).pvalue for values in others]
    corrected = [min(1, 2 * p if p == min(raw) else max(p, 2 * min(raw))) for p in raw]
    first, *rest = result.statistics()
    assert (first["low"], first["high"]) == pytest.approx(
        tuple(stats.ttest_1samp(base, 0).confidence_interval())
    )
    assert [record["p_t"] for record in rest] == pytest.approx(corrected)
    wins = [sum(a > b + 1e-12 for a, b in zip(values, base, strict=True)) for values in others]
    assert [record["wins"] for record in rest] == wins
    assert {r["wins"] + r["ties"] + r["losses"] for r in rest} == {len(base)}


@pytest.mark.parametrize("test", ["t", "randomization"])
def test_only_significant_differences_are_marked(test):
    qrels = {str(query): ["r"] for query in range(12)}

    def at(rank):
        return {query: [*"abcde"[: rank(int(query)) - 1], "r"] for query in qrels}

    systems = {
        "base": at(lambda query: 2 + query % 2),
        "better": at(lambda query: 1),
        "worse": at(lambda query: 5),
        "mixed": at(lambda query: 3 - query % 2),
    }
    cells = [row[1] for row in experiment(None, None, qrels, systems, "RR", test=test).table().rows]
    assert [cell.mark for cell in cells] == ["", "+", "-", ""]
    assert [cell.is_best for cell in cells] == [False, True, False, False]


def test_a_notice_names_an_option_as_the_caller_writes_it(cli, tmp_path, caplog):
    qrels = tmp_path / "qrels"
    qrels.write_text("1 0 a 1\n")
    write_run(tmp_path / "run", {"1": ["a", "b"]})
    experiment(None, None, qrels, tmp_path / "run", k=1)
    assert "; k= sets that" in caplog.text
    outcome = cli("experiment", "--qrels", qrels, "--run", tmp_path / "run", "-k", 1)
    assert "; -k sets that" in outcome.err


def test_frames_in_and_out(bundled):
    pandas = pytest.importorskip("pandas")
    topics = pandas.DataFrame(bundled.topics.items(), columns=["qid", "query"])
    result = experiment(bundled.index, topics, bundled.qrels, ["jm", "bm25"], k=20)
    assert list(result.to_pandas().columns) == ["AP", "nDCG@10", "RR", "P@10", "R@20"]
    assert result.to_pandas().loc["bm25", "AP"] == mean_precision(bundled, "bm25", k=20)
    assert list(result.to_pandas(per_query=True).loc["jm", "AP"]) == pytest.approx(
        average_precision(bundled, "jm", k=20)
    )
    assert "<th>bm25</th>" in result._repr_html_()


def test_a_topic_without_hits_counts_as_zero_and_is_mentioned_once(caplog):
    index = Index.build({"a": "tide", "b": "salt"})
    result = experiment(index, {1: "tide", 2: "the"}, {1: ["a"], 2: ["b"]}, measures="AP")
    assert result.means["auto"] == {"AP": 0.5}
    assert caplog.text.count("find no document count as 0: 1 (2)") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"systems": "jm:mu=5"}, "no parameter mu"),
        ({"systems": "jm:0.5"}, "one value"),
        ({"systems": []}, "at least one"),
        ({"baseline": "x"}, "unknown baseline"),
        ({"test": "sign"}, "unknown test"),
        ({"alpha": 5}, "significance level"),
        ({"depth": 5}, "unknown option 'depth'"),
        ({"k": 0}, "k must be"),
    ],
)
def test_bad_settings_are_refused(bundled, options, cause):
    with pytest.raises(ParameterError, match=cause):
        run_experiment(bundled, **options)


def test_flags_go_to_the_models_that_have_them(cli, bundled):
    models = ["--model", "dirichlet", "--model", "jm", "--model", "dirichlet:mu=9"]
    outcome = cli("experiment", *bundled.flags, *models, "--mu", 50, "--lambda", 0.1, "--json")
    assert {name: row["AP"] for name, row in json.loads(outcome.out).items()} == {
        "dirichlet": mean_precision(bundled, Dirichlet(50)),
        "jm": mean_precision(bundled, JelinekMercer(0.1)),
        "dirichlet:mu=9": mean_precision(bundled, Dirichlet(9)),
    }
    refused = cli("experiment", *bundled.flags, "--model", "jm", "--mu", 50)
    assert (refused.status, refused.out) == (1, "")
    assert "--mu applies to none of the models" in refused.err


def test_the_output_folder_repeats_the_experiment(cli, bundled, tmp_path):
    flags = ["--docs", bundled.corpus, *bundled.flags[2:], "--output", tmp_path / "out"]
    assert cli("experiment", *flags, "--model", "auto", "jm:lambda=0.3").status == 0
    record = json.loads((tmp_path / "out/record.json").read_text())
    checksum = hashlib.sha256(bundled.corpus.read_bytes()).hexdigest()
    assert record["sha256"][f"documents: {bundled.corpus}"] == checksum
    assert record["systems"]["auto"] == str(bundled.index.resolve("auto"))
    runs = sorted((tmp_path / "out/runs").iterdir())
    figures = list(record["results"].values())
    assert [evaluate(run, bundled.qrels, record["settings"]["measures"]) for run in runs] == figures
    again = cli("experiment", "--qrels", bundled.paths[2], "--run", *runs, "--json")
    assert list(json.loads(again.out).values()) == figures
    assert cli("experiment", *flags).status == 0


def test_no_file_of_the_users_is_replaced(cli, bundled, tmp_path):
    qrels = tmp_path / "results.csv"
    qrels.write_bytes(before := bundled.paths[2].read_bytes())
    for flags in (["--output", tmp_path], ["--report", qrels]):
        assert cli("experiment", *bundled.flags[:4], "--qrels", qrels, *flags).status == 1
    assert qrels.read_bytes() == before


def test_a_beir_folder_is_enough(cli, tmp_path):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "corpus.jsonl").write_text('{"_id":"a","text":"tide"}\n{"_id":"b","text":"salt"}\n')
    (tmp_path / "queries.jsonl").write_text('{"_id":"1","text":"tide"}\n{"_id":"2","text":"salt"}')
    for split, row in (("test", "1\ta"), ("dev", "2\ta")):
        (tmp_path / f"qrels/{split}.tsv").write_text(f"query-id\tcorpus-id\tscore\n{row}\t1\n")
    command = ["experiment", "--docs", tmp_path, "--model", "jm", "-m", "AP", "--json"]
    assert json.loads(cli(*command).out) == {"jm": {"AP": 1}}
    assert json.loads(cli(*command, "--split", "dev").out) == {"jm": {"AP": 0}}


@pytest.mark.parametrize(
    "files",
    [
        "cranfield/cran.all.1400 cranfield/cran.qry cranfield/cranqrel",
        "cranfield-trec/cran.all.1400.xml cranfield-trec/cran.qry.xml"
        " cranfield-trec/cranqrel.trec.txt",
    ],
)
def test_raw_cranfield_gives_right_figures_by_every_route(cli, real_data, tmp_path, files):
    docs, topics, qrels = (real_data / "raw" / name for name in files.split())
    index, run = tmp_path / "index", tmp_path / "run"
    flags = ["--docs", docs, "--topics", topics, "--qrels", qrels, "--index", index]
    figure = json.loads(cli("experiment", *flags, "--model", "auto", "--json").out)["auto"]["AP"]
    assert figure > 0.3  # With the file's own query numbers it is below 0.02.
    for numbering, judgements in (("given", qrels), ("auto", qrels), ("auto", None)):
        cli("run", index, topics, "--output", run, "--topic-ids", numbering)
        judgements = judgements or real_data / "clean/cranfield/qrels.txt"
        assert json.loads(cli("evaluate", judgements, run, "--json").out)["AP"] == figure
