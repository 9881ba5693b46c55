"""A ranking has one spelling, and what it prints reads back as an equal ranking."""

import os
import random
import subprocess
import sys

import pytest

from ir_lm import (
    RM3,
    Auto,
    Bigram,
    Dirichlet,
    Fields,
    Index,
    JelinekMercer,
    ParameterError,
    Pipeline,
    Prior,
    TwoStage,
    experiment,
    tune,
)
from ir_lm.evaluation.experiments.systems import named_systems, parse_models
from ir_lm.parameters import declarations
from ir_lm.ranking.spelling import (
    as_pipeline,
    as_ranking,
    parse_ranking,
    with_parameters,
    with_settings,
    written_parameters,
)
from ir_lm.ranking.stages import PRESETS, STAGES
from ir_lm.smoothing import MODELS
from tests.samples import WITHOUT_VECTORS

DOCUMENTS = {
    "a": "oak oak elm",
    "b": "ash fir oak yew yew yew fir ash",
    "c": "fir",
    "d": "elm elm ash oak oak oak oak",
}
TOPICS = {"1": "oak elm", "2": "fir ash", "3": "oak yew"}
QRELS = {"1": {"a": 1}, "2": {"c": 1}, "3": {"d": 1}}
AWKWARD = ["007", "1e3", "auto", "True", "a+b", "a,b=c", "it's", 'a"b', "(", "a >> b", " a", "é\\"]


@pytest.fixture(scope="module")
def index():
    return Index.build(DOCUMENTS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jm:lambda=0.3+rm3:terms=10", JelinekMercer(0.3) >> RM3(terms=10)),
        (" JM : Lambda = 0.3 + RM3 ", JelinekMercer(0.3) >> RM3()),
        ("jm+rm3:lambda_=0.3,terms=10,", JelinekMercer(0.3) >> RM3(terms=10)),
        ("jm+rm3:rm3.query-weight=0.2", JelinekMercer() >> RM3(query_weight=0.2)),
        ("rm3:background=cf", Auto(background="cf") >> RM3()),
        ("dirichlet:mu=1e+06+rm3", Dirichlet(1e6) >> RM3()),
        ("dirichlet:mu=AUTO,background=DF", Dirichlet(None, background="df")),
        ("two-stage:mu=500,lambda=0.3", TwoStage(500, 0.3)),
        ("rm3:terms=5+rm3:terms=9", RM3(terms=5) >> RM3(terms=9)),
        ("dirichlet:mu=9+bigram:mu=7", Dirichlet(9) >> Bigram(7)),
        ("dirichlet+bigram:mu=7", Dirichlet() >> Bigram(7)),
        ("dirichlet+bigram:bigram.mu=7", Dirichlet() >> Bigram(7)),
        ("fields:weights=title:0.3,text:0.7+rm3", Fields("title:0.3,text:0.7") >> RM3()),
        ("rm3:relevant=007", Auto() >> RM3(relevant=["007"])),
        ("rm3:relevant=['a','b'],exclude=true", Auto() >> RM3(relevant=["a", "b"], exclude=True)),
        ("best:rm3.terms=10", with_parameters(as_pipeline("best"), {"terms": 10})),
        ("best+prior:terms=10", with_settings(as_pipeline("best+prior"), ["rm3.terms=10"])),
    ],
)
def test_a_spelling_gives_its_ranking(text, expected):
    assert parse_ranking(text) == expected


def random_value(rng, declared):
    if declared.choices:
        return rng.choice(declared.choices)
    if declared.range:
        low, high = declared.range
        if declared.whole:
            return rng.randint(low, high)
        return rng.choice([low, high, rng.random(), 10.0 ** rng.randint(-20, 20), None])
    if isinstance(declared.default, bool):
        return rng.random() < 0.5
    weights = {name: rng.random() for name in rng.sample(AWKWARD, 3)}
    return rng.choice(
        {
            "relevant": [None, rng.choices(AWKWARD, k=rng.randint(1, 40))],
            "weights": [weights, "title:1e+06,*:2", "title:1, text:2"],
            "by": [weights, *AWKWARD],
        }[declared.name]
    )


def random_part(rng, part):
    for declared in declarations(type(part)):
        try:
            part = part.changed(**{declared.attribute: random_value(rng, declared)})
        except ParameterError:
            continue
    return part


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", [*STAGES, *PRESETS])
def test_what_a_ranking_prints_reads_back_equal(model, name):
    rng = random.Random(model + name)
    assert parse_ranking(str(parse_ranking(f"{model}+{name}"))) == parse_ranking(f"{model}+{name}")
    for _ in range(10):
        names = [model, *rng.choices(WITHOUT_VECTORS, k=rng.randint(0, 2)), name]
        first, *stages = (random_part(rng, part) for part in as_pipeline("+".join(names)).parts)
        for ranking in (first, stages[0], Pipeline(first, tuple(stages))):
            assert parse_ranking(str(ranking)) == as_ranking(ranking), str(ranking)


def test_a_printed_preset_searches_a_minimal_index():
    minimal = Index.build(DOCUMENTS, minimal=True)
    for ranking in (as_pipeline("best"), minimal.resolve("best")):
        assert minimal.search("oak elm", str(ranking)) == minimal.search("oak elm", "best")


def test_what_tune_prints_is_the_ranking_that_it_chose(index):
    tuning = tune(index, TOPICS, QRELS, "two-stage+rm3:terms=3", {"lambda": [0.1, 1 / 3]}, folds=2)
    assert parse_ranking(tuning.summary()[-1].partition("use ")[2]) == tuning.best


def test_a_value_too_large_to_print_is_refused_rather_than_misread():
    printed = str(Prior({str(number): 1.0 for number in range(1000)}))
    assert printed == "prior(by=<1000 values>, weight=1)"
    with pytest.raises(ParameterError, match="only in Python"):
        parse_ranking(printed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "unknown model ''"),
        ("jm+", "unknown stage ''"),
        ("rm3+jm", "must come first"),
        ("jm:0.3", "one value"),
        ("jm:lambda=0.1,0.2", "one value"),
        ("jm:lambda=0.1,lambda=0.2", "one value"),
        ("jm:lambda=0.1,lambda_=0.2", "one value"),
        ("jm:lambda=0.1+rm3:lambda=0.2", "set twice"),
        ("jm:terms=3+rm3", "jm has no parameter terms"),
        ("jm(lambda=0.1", "brackets"),
        ("jm(lambda=0.1)x", "cannot read"),
        ("jm:lambda=2", "at most 1"),
        ("rm3:relevant=(a,b)", "as in Python"),
        ("rm3+mixture+sdm:terms=3", "several stages"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ParameterError, match=message):
        parse_ranking(text)


def test_a_name_is_parsed_once():
    assert parse_ranking("jm+rm3:terms=4") is parse_ranking("jm+rm3:terms=4", trusted=True)


def test_a_shared_value_goes_where_none_is_written():
    assert written_parameters("jm+rm3:lambda=0.3,terms=3") == ("rm3.terms", "lambda")
    models = parse_models(["jm", "jm:lambda=0.2+rm3", "bm25"], {"lambda": 0.4})
    assert [model.parameters.get("lambda") for model in models.values()] == [0.4, 0.2, None]


OWN_CLASSES = """
from dataclasses import dataclass

from ir_lm import Dirichlet, Smoothing, Stage
from ir_lm.parameters import number


class Formula(Smoothing):
    def unseen_share(self, sizes, statistics):
        return self.mu / (sizes.length + self.mu)

    def boost(self, sizes, statistics):
        return 1 / self.mu


@dataclass(frozen=True)
class Declared(Formula):
    name = "own"
    mu: float = number(1000, grid=(1, 50))


@dataclass(frozen=True)
class Frozen(Formula):
    mu: float = 1000


@dataclass
class Unfrozen(Formula):
    mu: float = 1000


class Plain(Formula):
    def __init__(self, mu=1000):
        self.half = mu / 2

    mu = property(lambda self: 2 * self.half)


class Required(Formula):
    def __init__(self, mu):
        self.mu = mu


class Inheriting(Dirichlet):
    def __init__(self, note="none"):
        super().__init__()
        self.note = note


class Also(Stage):
    def __init__(self, word="elm", weight=1.0):
        self.added = {word: weight}

    def apply(self, function):
        return function.with_weights(self.added | function.weights)
"""
KINDS = ["Declared", "Frozen", "Unfrozen", "Plain", "Required", "Inheriting"]


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text(OWN_CLASSES)
    (tmp_path / "broken_parts.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("own_parts", None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_users_model_works_by_its_path(index, own, kind):
    text = f"own_parts.{kind}:mu=7"
    expected = index.search("oak elm", Dirichlet(7))
    assert index.search("oak elm", text) == expected
    assert index.search("oak elm", str(index.resolve(text))) == expected
    runs = experiment(index, TOPICS, QRELS, [text + "+rm3", "dirichlet:mu=7+rm3"]).runs
    assert runs[text + "+rm3"] == runs["dirichlet:mu=7+rm3"]

    grid = {"mu": [0.01, 5, 900]}
    theirs = tune(index, TOPICS, QRELS, text, grid, folds=2)
    ours = tune(index, TOPICS, QRELS, "dirichlet", grid, folds=2)
    assert theirs.fitted == ours.fitted
    assert len(set(ours.fitted)) > 1
    assert index.search("oak", str(theirs.best)) == index.search("oak", ours.best)


def test_a_users_stage_is_named_printed_and_changed(index, own):
    ranking = parse_ranking("jm+own_parts.Also:word=yew", trusted=True)
    changed = with_parameters(ranking, {"also.weight": 3})
    assert str(changed.stages[0]) == "own_parts.Also(word=yew, weight=3)"
    assert (ranking.stages[0].added, changed.stages[0].added) == ({"yew": 1}, {"yew": 3})
    assert index.search("elm", str(changed)) == index.search("elm yew yew yew", "jm")


def test_changing_an_argument_keeps_the_fields_that_were_changed_before(own):
    model = parse_ranking("own_parts.Inheriting:mu=3", trusted=True).changed(note="new")
    assert (model.mu, model.note) == (3, "new")


def test_an_attribute_that_is_set_later_is_the_parameter(own):
    model = parse_ranking("own_parts.Required:mu=3", trusted=True)
    before = model.changed()
    model.mu = 8
    assert (str(before), str(model)) == ("own_parts.Required(mu=3)", "own_parts.Required(mu=8)")


def test_changing_an_argument_keeps_those_that_have_no_name():
    class Wrapping(TwoStage):
        def __init__(self, note, *values, **named):
            super().__init__(*values, **named)
            self.note = note

    model = Wrapping("old", 40, lambda_=0.2).changed(note="new")
    assert (model.note, model.mu, model.lambda_) == ("new", 40, 0.2)


@pytest.mark.parametrize("text", ["own_parts.Plain", "jm+own_parts.Also", "own_parts.Plain(mu=3)"])
def test_untrusted_text_imports_nothing(own, text):
    for read in (parse_ranking, as_pipeline, as_ranking, written_parameters):
        with pytest.raises(ParameterError, match="unknown"):
            read(text)
    assert "own_parts" not in sys.modules
    parse_ranking(text, trusted=True)
    with pytest.raises(ParameterError, match="unknown"):
        parse_ranking(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("no_such_parts.Model", "No module named 'no_such_parts'"),
        ("own_parts.Missing", "no attribute 'Missing'"),
        ("broken_parts.Model", "ZeroDivisionError"),
        ("own_parts.number", "neither a model nor a stage"),
        ("own_parts.Stage", "must define apply"),
        ("own_parts.Required", "Required:mu=VALUE"),
        ("own_parts.Plain:k=1", r"no parameter k \(it has mu\)"),
        ("own_parts.Plain:mu=much", "mu must be a number"),
        ("own_parts.Plain:mu=auto", "cannot make own_parts.Plain"),
    ],
)
def test_a_class_that_cannot_be_used_is_refused(own, text, message):
    with pytest.raises(ParameterError, match=message):
        parse_ranking(text, trusted=True)


def test_a_run_file_is_not_taken_for_a_class(own, monkeypatch):
    monkeypatch.chdir(own)
    (own / "own_parts.run").touch()
    assert named_systems("own_parts.run")["own_parts.run"].name == "own_parts.run"
    assert "own_parts" not in sys.modules


def test_an_experiment_keeps_models_that_print_alike(own):
    models = [parse_ranking("own_parts.Frozen", trusted=True) for _ in range(2)]
    assert len(named_systems(models)) == 2


def python(folder, *arguments):
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_shell_finds_a_module_in_the_current_folder(own):
    Index.build(DOCUMENTS, own / "index")
    # Were the folder searched first, this would take the library's place.
    (own / "colorsys.py").write_text("raise SystemExit('shadowed')")
    (own / "own_parts.py").write_text("import colorsys\n" + OWN_CLASSES)
    search = ["-m", "ir_lm", "search", "index", "oak", "--json", "--model"]
    assert python(own, *search, "own_parts.Plain:mu=7") == python(own, *search, "dirichlet:mu=7")


def test_a_scripts_class_reads_back_by_its_name(own):
    script = OWN_CLASSES + (
        "from ir_lm.ranking.spelling import parse_ranking\n"
        "for model in (Declared(3), Plain(4), Inheriting()):\n"
        "    print(model, type(parse_ranking(str(model), trusted=True)) is type(model))\n"
    )
    assert python(own, "-c", script).splitlines() == [
        "own(mu=3) True",
        "plain(mu=4) True",
        "inheriting(mu=1000, background=cf, note=none) True",
    ]
