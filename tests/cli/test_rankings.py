"""Every command takes a ranking in one spelling, and the listings come from the registries."""

import json
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from ir_lm import Dirichlet, Index, __version__
from ir_lm.formats.documents.registry import format_names
from ir_lm.parameters import number
from ir_lm.ranking.stages import PRESETS, RERANKERS, STAGES
from ir_lm.smoothing import MODELS

DATA = Path(__file__).parents[2] / "data"
OWN_MODULE = """
from dataclasses import dataclass
from ir_lm import Dirichlet

@dataclass(frozen=True)
class Mine(Dirichlet):
    pass
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return Index.build(DATA / "corpus.jsonl", tmp_path_factory.mktemp("rankings")).path


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """A user's module, in the folder that the command is run from."""
    (tmp_path / "own_models.py").write_text(OWN_MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    sys.modules.pop("own_models", None)


@pytest.fixture
def results_of(cli, index, tmp_path):
    """What a command finds with a ranking, without the ranking's name."""
    topics = DATA / "queries.tsv"
    qrels = DATA / "qrels.txt"
    run = tmp_path / "first.run"
    cli("run", index, topics, "-k", 5, "-o", run)
    commands = {
        "search": ["search", index, "ocean tides", "--json"],
        "run": ["run", index, topics, "-k", 5, "-o", "-"],
        "rerank": ["rerank", index, topics, run, "-o", "-"],
        "experiment": ["experiment", "--index", index, "--topics", topics, "--qrels", qrels],
        "tune": ["tune", index, topics, qrels, "--background", "cf,df", "--table", "csv"],
        "unigram": ["lm", "unigram", index, "gulf-stream"],
    }

    def results(command, *ranking):
        outcome = cli(*commands[command], "--model", *ranking)
        assert outcome.status == 0, outcome.err
        return re.findall(r"-?\d+\.\d{4,}", outcome.out)

    return results


@pytest.mark.parametrize("command", ["search", "run", "rerank"])
def test_a_spelt_ranking_is_the_one_that_flags_give(results_of, command):
    spelt = results_of(command, "jm:lambda=0.3+rm3:terms=4")
    assert spelt == results_of(command, "jm+rm3", "--lambda", 0.3, "--set", "rm3.terms=4")
    assert spelt != results_of(command, "jm+rm3")


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize("command", ["search", "run", "rerank", "experiment", "tune", "unigram"])
def test_a_class_in_the_current_folder_is_a_model(results_of, command):
    own = results_of(command, "own_models.Mine:mu=3")
    assert own == results_of(command, "dirichlet:mu=3")
    assert own != results_of(command, "dirichlet:mu=3000")


def test_a_class_that_is_not_there_gets_one_message(cli, index):
    outcome = cli("search", index, "tides", "--model", "no_such_module.Mine")
    assert outcome.status == 1
    assert outcome.err.startswith("error: cannot import no_such_module.Mine")


def test_models_lists_whatever_is_registered(cli, monkeypatch):
    @dataclass(frozen=True)
    class Added(Dirichlet):
        """A model that no command has heard of."""

        name = "added"
        mu: float = number(12)

    monkeypatch.setitem(MODELS, "added", Added)
    listed = json.loads(cli("models", "--json").out)
    assert [choice["name"] for choice in listed] == [*MODELS, *STAGES, *PRESETS, *RERANKERS]
    assert re.search(r"added +A model that no command has heard of.\s+mu=12, ", cli("models").out)


def test_the_defaults_in_the_help_are_the_models_own(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    shown = cli("search", "--help").out
    stated = {"dirichlet": "mu", "jm": "lambda", "absolute": "delta", "additive": "alpha"}
    for model, name in [*stated.items(), ("two-stage", "lambda"), ("bm25", "k1"), ("bm25", "b")]:
        default = MODELS[model]().parameters[name]
        assert re.search(rf"--{name} .*{model}[^(]*\({default:g}\)", shown)


def test_formats_lists_whatever_is_registered(cli):
    names = re.findall(r"^  (\w+(?:, \w+)*)", cli("formats").out, re.MULTILINE)
    assert ", ".join(names).split(", ") == format_names()


def test_the_version_is_the_packages(cli):
    assert cli("--version").out.strip() == __version__


@pytest.mark.skipif(sys.platform == "win32", reason="reads the commands as a POSIX shell would")
def test_the_commands_that_the_demo_suggests_work(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suggested = re.findall(r"^  ir-lm (.*)", cli("demo").out, re.MULTILINE)
    assert [cli(*shlex.split(command)).status for command in suggested] == [0, 0, 0]
