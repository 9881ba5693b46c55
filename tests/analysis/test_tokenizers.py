"""An index knows its own tokenizer from another of the same name."""

import itertools
import json
import re
from functools import partial

import pytest

from ir_lm import Index
from ir_lm.analysis import tokenizers
from ir_lm.errors import ParameterError

TEXT = "Red,green blue"


def closure(separator):
    return lambda text: text.split(separator)


class Cutter:
    def __init__(self, separator):
        self.separator = separator

    def __call__(self, text):
        return text.split(self.separator)

    def cut(self, text):
        return self(text)


MAKERS = {
    "lambda": lambda it: {",": lambda text: text.split(","), " ": lambda text: text.split(" ")}[it],
    "closure": closure,
    "partial": lambda separator: partial(re.split, separator),
    "instance": Cutter,
    "method": lambda separator: Cutter(separator).cut,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize(("minimal", "recorded"), [(True, True), (False, True), (False, False)])
def test_only_an_equal_tokenizer_is_accepted(tmp_path, monkeypatch, make, minimal, recorded):
    with monkeypatch.context() as patch:
        if not recorded:  # As version 0.1.0 built it.
            patch.setattr(tokenizers, "digest_of", lambda tokenizer: None)
        Index.build({"a": TEXT}, tmp_path, tokenizer=make(","), minimal=minimal)
    Index.open(tmp_path, tokenizer=make(",")).add({"b": "Red"})
    assert Index.open(tmp_path, tokenizer=make(",")).search("green blue").ids == ["a"]
    with pytest.raises(ParameterError, match="another tokenizer named"):
        Index.open(tmp_path, tokenizer=make(" "))


def test_a_lambda_may_be_written_again_in_another_function(tmp_path):
    Index.build({"a": TEXT}, tmp_path, tokenizer=closure(","))
    index = Index.open(tmp_path, tokenizer=lambda text: text.split(","))
    assert index.search("Red").ids == ["a"]


def test_one_that_cannot_take_the_test_texts_is_known_by_the_documents(tmp_path):
    def reader(key):
        return lambda text: json.loads(text)[key]

    Index.build({"a": '{"words": ["ran"], "lemmas": ["run"]}'}, tmp_path, tokenizer=reader("words"))
    assert Index.open(tmp_path, tokenizer=reader("words")).search('{"words": ["ran"]}').ids == ["a"]
    with pytest.raises(ParameterError, match="own documents"):
        Index.open(tmp_path, tokenizer=reader("lemmas"))


def test_one_whose_tokens_vary_is_accepted(tmp_path):
    calls = itertools.count()

    def varying(text):
        return [*text.split(), str(next(calls))]

    Index.build({"a": TEXT}, tmp_path, tokenizer=varying)
    assert Index.open(tmp_path, tokenizer=varying).search("blue").ids == ["a"]


def test_a_table_of_tokens_need_not_hold_the_documents_again(tmp_path):
    Index.build({"a": TEXT}, tmp_path, tokenizer={TEXT: ["red"]}.__getitem__)
    assert Index.open(tmp_path, tokenizer={"Red?": ["red"]}.__getitem__).search("Red?").ids == ["a"]


def test_digests_stay_as_indexes_have_stored_them():
    assert tokenizers.digest_of(list) == "64ea76fcf072b041"
    assert tokenizers.digest_of(lambda text: text[::-1]) == tokenizers.digest_of(list)
