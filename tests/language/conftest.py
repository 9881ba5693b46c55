import pytest

from ir_lm import NgramModel
from tests.language.corpora import STORY, generated


@pytest.fixture(scope="session")
def story():
    return NgramModel.train(STORY, order=3, pretokenized=True)


@pytest.fixture(scope="session")
def skewed():
    return NgramModel.train(generated(1, 1500), order=4, pretokenized=True)


@pytest.fixture(scope="session")
def treebank(real_data):
    """A 5-gram model of the Penn Treebank, and its test sentences."""
    train, test = ((real_data / f"lm/ptb.{part}.txt").read_text() for part in ("train", "test"))
    return NgramModel.train(train, pretokenized=True), [s.strip() for s in test.splitlines()]


@pytest.fixture(scope="session")
def kenlm():
    return pytest.importorskip("kenlm", reason="KenLM's Python module is not installed")
