import base64
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from ir_lm import Dirichlet, Index, ParameterError, evaluate, experiment

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

MARKUP = '_<script>alert("$\\x$")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_report_is_self_contained_and_users_text_stays_text(tmp_path):
    index = Index.build({"found": "tide", "<img src=x>": f"moon {MARKUP}", "c": "salt"})
    topics = {"<i>1": "tide <iframe>", "2": "salt"}
    qrels = {"<i>1": ["<img src=x>", "absent"], "2": ["c"]}
    experiment(index, topics, qrels, {MARKUP: "jm", "b": "bm25"}).write_report(tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert not page.tags & {"script", "iframe", "i", "link"}
    assert len(page.links) >= 5
    for link in page.links:
        image = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"))
        assert ElementTree.fromstring(image).tag.endswith("svg")
    for text in ("<i>1 tide <iframe>", f"<img src=x> moon {MARKUP}", "first 10: 2 of 2"):
        assert text in page.text


def test_report_of_one_outside_run_on_one_query(tmp_path):
    experiment(None, None, {"1": ["a"]}, {"run": {"1": ["a"]}}).write_report(tmp_path / "r.html")
    assert "has every relevant document" in Page(tmp_path / "r.html").text


def test_plots_draw_the_figures_of_the_runs(bundled):
    result = experiment(bundled.index, bundled.topics, bundled.qrels, ["dirichlet", "bm25"])

    def figure(measure, model="dirichlet"):
        run = bundled.index.search_many(bundled.topics, model)
        return evaluate(run, bundled.qrels, measure)[measure]

    def points(kind, panel=0, line=0):
        return dict(result.plot(kind).axes[panel].lines[line].get_xydata().tolist())

    assert points("precision-recall", line=1)[0.5] == figure("IPrec@0.5", "bm25")
    assert points("depth")[5] == figure("P@5")
    assert points("depth", panel=1)[20] == figure("R@20")
    assert points("sensitivity")[50] == figure("AP", Dirichlet(50))
    bars = [patch.get_data().values for patch in result.plot("differences").axes[0].patches]
    assert sum(bars).mean() == pytest.approx(figure("AP", "bm25") - figure("AP"))


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_image_formats(cli, bundled, tmp_path, kind, start):
    assert cli("tune", *bundled.paths, "--mu", "5,50", "--plot", tmp_path / f"a.{kind}").status == 0
    assert (tmp_path / f"a.{kind}").read_bytes().startswith(start)


def test_plots_and_report_go_into_a_new_output_folder(cli, bundled, tmp_path):
    out = tmp_path / "out"
    flags = ["--model", "jm", "--no-sensitivity", "--plots", "svg", "--report", out / "r.html"]
    assert cli("experiment", *bundled.flags, "--output", out, *flags).status == 0
    assert {path.stem for path in out.glob("*.svg")} == {"precision-recall", "depth"}
    assert len(Page(out / "r.html").links) == 3


def test_a_missing_extra_is_named_before_any_work(cli, bundled, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = cli("experiment", *bundled.flags, "--report", tmp_path / "r.html")
    assert (outcome.status, outcome.out) == (1, "")
    assert 'pip install ".[plot]"' in outcome.err


@pytest.fixture(scope="module")
def partial_report(tmp_path_factory):
    """The text of a report on twelve equally bad topics, a good one, and one that has no query."""
    index = Index.build({"wrong": "tides rise", "missed": "moon, moon and salt", "far": "sand"})
    topics = {f"q{number}": "the rising tides of zzyzx" for number in range(12)}
    topics["fair"] = "moon sand"
    qrels = {query: ["missed"] for query in ["lost", *topics]} | {"fair": ["missed", "wrong"]}
    topics["q0"] = "the rising tides of zzyzx moon"
    qrels["q0"] = ["far"]
    path = tmp_path_factory.mktemp("report") / "r.html"
    experiment(index, topics, qrels, "jm").write_report(path, sensitivity=False)
    return " ".join(Page(path).text.split())


def test_report_says_which_words_a_document_has_and_lacks(partial_report):
    assert "far sand has none of the query's words lacks rise, tides, moon, zzyzx" in partial_report
    assert "salt has moon ×2 lacks rise, tides, zzyzx grade" in partial_report


def test_report_names_ties_and_topics_that_were_not_run(partial_report):
    assert "12 queries tie at 0.0000" in partial_report
    assert "q9, q10, q11." in partial_report
    assert "Only 13 of the topics were run" in partial_report
    assert "that it was not run on: lost." in partial_report
    assert "lost AP" not in partial_report


def test_report_repeats_the_notices_of_the_terminal(cli, bundled, tmp_path):
    (tmp_path / "few.tsv").write_text("1\tmercury poisoning\n")
    flags = ["--topics", tmp_path / "few.tsv", "--qrels", bundled.paths[2], "--model", "jm"]
    outputs = ["--no-sensitivity", "--report", tmp_path / "r.html"]
    finished = cli("experiment", "--index", bundled.paths[0], *flags, *outputs)
    first_notice = finished.err.splitlines()[0]
    assert "19" in first_notice
    assert first_notice.partition(": ")[2] in Page(tmp_path / "r.html").text


def test_the_plot_of_differences_names_the_greatest_changes():
    qrels = {f"q{number}": ["a"] for number in range(40)}
    old = {query: ["x", "a"] for query in qrels}
    new = old | {"q7": ["a"], "q30": ["x", "y", "a"], "q31": ["x"]}
    (axes,) = experiment(None, None, qrels, {"old": old, "new": new}).plot("differences").axes
    texts = [text.get_text() for text in axes.texts]
    assert texts == ["Greatest gains:\nq7", "Greatest losses:\nq31, q30"]


def test_plots_draw_on_the_users_axes(bundled):
    from matplotlib.figure import Figure

    result = experiment(bundled.index, bundled.topics, bundled.qrels, ["dirichlet", "bm25"])
    figure = Figure()
    first, *others = figure.subplots(1, 3)
    first.plot([0, 1], [1, 0], label="mine")
    assert result.plot(ax=first) is result.plot("depth", ax=others) is figure
    assert [text.get_text() for text in first.get_legend().texts] == ["mine", "dirichlet", "bm25"]
    assert [len(axes.lines) for axes in figure.axes] == [3, 2, 2]
    with pytest.raises(ParameterError, match="2 Axes, one for each panel"):
        result.plot("depth", ax=first)


def test_report_says_how_cranfields_files_were_mended(real_data, tmp_path):
    files = [real_data / "raw/cranfield" / name for name in ("cran.qry", "cranqrel")]
    experiment(None, *files, {"run": {"1": ["184"]}}, "AP").write_report(tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert "queries 1 to 225 by position" in text
    assert "as grades 4 to 1" in text
