import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm.errors import InputError
from ir_lm.strings import Interner, Lookup, Strings

# Few letters, so that strings share the prefixes that slots hold.
words = st.lists(st.text("aé猫", max_size=14) | st.text("ab", min_size=7, max_size=20))


@given(words, st.randoms())
def test_packed_strings_come_back(strings, random):
    packed = Strings.of(strings)
    chosen = [random.randrange(len(strings)) for _ in strings]
    assert packed.tolist() == strings
    assert packed.take(np.array(chosen)).tolist() == [strings[number] for number in chosen]


@given(words, words)
def test_lookup_agrees_with_a_dict(known, wanted):
    numbers = {string: number for number, string in enumerate(dict.fromkeys(known))}
    found = Lookup.of(Strings.of(list(numbers))).find(Strings.of(wanted + known))
    assert found.tolist() == [numbers.get(string, -1) for string in wanted + known]


def test_interner_agrees_with_a_dict_as_it_grows():
    random = np.random.default_rng(0)
    interner, numbers = Interner(), {}
    for _ in range(5):
        strings = ["x" * (n % 23) + str(n) for n in random.integers(0, 9000, 4000)]
        strings += ["", "y" * 100_000]
        expected = [numbers.setdefault(string, len(numbers)) for string in strings]
        assert interner.add(Strings.of(strings)).tolist() == expected
    assert interner.strings().tolist() == list(numbers)


def test_text_is_taken_up_to_what_starts_can_reach_and_no_further(monkeypatch):
    monkeypatch.setattr("ir_lm.strings.packed.MAX_BYTES", 10_000)
    interner = Interner(expected=5000)
    for letter in "abc":
        interner.add(Strings.of([letter * 3000]))
    for overflow in (
        lambda: interner.add(Strings.of(["d" * 3000])),
        lambda: interner.strings().take(np.array([0, 1, 2, 0])),
        lambda: Strings.joined([interner.strings()] * 2),
        lambda: Strings.of(["e" * 10_000]),
    ):
        with pytest.raises(InputError, match="over 4 GB"):
            overflow()
    assert interner.strings().tolist() == [letter * 3000 for letter in "abc"]


def test_nul_is_refused():
    with pytest.raises(InputError, match="NUL"):
        Strings.of(["a\0b"])
