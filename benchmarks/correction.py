"""Spelling correction on judged questions with one typing slip in each, beside three others.

    python -m benchmarks.correction DATA/clean/xquad-en/corpus.jsonl DATA/clean/xquad-en/queries.tsv

The documents may also be an index, which spares building one. Each question gets one slip, in a
random word of three letters or more that the collection has. A question is *restored* if the
corrector gives it back letter for letter, apart from capitals. The peers get the same words and
counts as ir-lm, and mend each word that the collection lacks.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from ir_lm import Index, read_topics
from ir_lm.evaluation.tables import Table
from ir_lm.storage.reader.words import live_counts
from ir_lm.storage.segment.spellings import SPELLINGS

QUESTIONS = 1000
SHORTEST_SLIPPED = 3
WORD = re.compile(r"(?<![\w'’])(?<!\w[-.])[^\W\d_]+(?![\w'’]|[-.]\w)")
LETTERS = re.compile(r"[^\W\d_]{2,}")
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")

Corrector = Callable[[str], str]


def word_counts(index: Index) -> Counter[str]:
    """The collection's words that are all letters."""
    counts = Counter[str]()
    for segment in index.snapshot.segments:
        words = segment.reader(SPELLINGS).words.tolist()
        counts.update(dict(zip(words, live_counts(segment).tolist(), strict=True)))
    return Counter({word: count for word, count in counts.items() if count and word.isalpha()})


def alphabet_of(counts: Counter[str]) -> str:
    """The letters that make up more than a ten-thousandth of the collection."""
    letters = Counter[str]()
    for word, count in counts.most_common(20_000):
        for letter in word:
            letters[letter] += count
    least = letters.total() / 10_000
    return "".join(sorted(letter for letter, count in letters.items() if count > least))


def keys_beside(letter: str) -> str:
    """The keys to the left and right of a letter's, and those above and below it."""
    for row, keys in enumerate(KEYBOARD):
        if letter in keys:
            column = keys.index(letter)
            rows = KEYBOARD[max(row - 1, 0) : row + 2]
            return "".join(near[max(column - 1, 0) : column + 2] for near in rows)
    return ""


def slip(word: str, alphabet: str, on_keyboard: bool, chance: random.Random) -> str:
    """The word with a letter left out, added or replaced, or with two letters swapped."""
    while True:
        place = chance.randrange(len(word))
        before, letter, after = word[:place], word[place], word[place + 1 :]
        key = chance.choice((on_keyboard and keys_beside(letter)) or alphabet)
        added = chance.choice([key + letter, letter + key])
        changes = [after, added + after, key + after, after[:1] + letter + after[1:]]
        slipped = before + chance.choice(changes)
        if slipped != word:
            return slipped


def with_slips(
    questions: list[str], counts: Counter[str], on_keyboard: bool, seed: int
) -> list[tuple[str, str]]:
    """`QUESTIONS` pairs of a question and the same with a slip. A few questions are used again."""
    chance = random.Random(seed)
    alphabet = alphabet_of(counts)
    usable = []
    for question in questions:
        words = [word for word in WORD.finditer(question) if counts[word[0]]]
        words = [word for word in words if len(word[0]) >= SHORTEST_SLIPPED]
        if words:
            usable.append((question, words))
    chance.shuffle(usable)
    pairs = []
    for number in range(QUESTIONS):
        question, words = usable[number % len(usable)]
        word = chance.choice(words)
        slipped = slip(word[0], alphabet, on_keyboard, chance)
        pairs.append((question, question[: word.start()] + slipped + question[word.end() :]))
    return pairs


def one_edit(word: str, alphabet: str) -> Iterator[str]:
    """Every string that is one edit from the word."""
    for place in range(len(word) + 1):
        before, after = word[:place], word[place:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in alphabet:
            yield before + letter + after
            yield before + letter + after[1:]


def commonest_at_one_edit(counts: Counter[str]) -> Corrector:
    """The baseline of Norvig's essay, held to one edit."""
    alphabet = alphabet_of(counts)

    def correct(word: str) -> str:
        known = [edit for edit in one_edit(word, alphabet) if edit in counts]
        return max(known, key=counts.__getitem__, default=word)

    return correct


def whoosh(counts: Counter[str]) -> Corrector:
    """Whoosh's corrector on an index of its own. One edit is tried first, which helps it."""
    from whoosh import fields
    from whoosh.filedb.filestore import RamStorage

    index = RamStorage().create_index(fields.Schema(text=fields.KEYWORD()))
    with index.writer() as writer:
        writer.add_document(text=" ".join(counts.elements()))
    corrector = index.searcher().corrector("text")

    def correct(word: str) -> str:
        found = corrector.suggest(word, maxdist=1) or corrector.suggest(word, maxdist=2)
        return str(found[0]) if found else word

    return correct


def symspell(counts: Counter[str]) -> Corrector:
    """SymSpell's closest and then commonest word, within two edits."""
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell()
    for word, count in counts.items():
        speller.create_dictionary_entry(word, count)
    return lambda word: speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term


PEERS = {"one-edit": commonest_at_one_edit, "whoosh": whoosh, "symspell": symspell}


def word_by_word(correct: Corrector, is_known: Callable[[str], bool], question: str) -> str:
    """The question with each unknown word mended."""
    return WORD.sub(lambda word: word[0] if is_known(word[0]) else correct(word[0]), question)


def milliseconds(index: Index, questions: list[str]) -> float:
    """The mean processor time of `hits.correction`, without that of the search."""
    results = [index.search(question) for question in questions]
    start = time.process_time()
    offers = [hits.correction for hits in results]
    return 1000 * (time.process_time() - start) / len(offers)


def main() -> None:
    """Print how many questions each corrector restores, and how many right ones it changes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--language")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.documents.is_dir():
        index = Index.open(arguments.documents)
    else:
        index = Index.build(arguments.documents, language=arguments.language)
    questions = [text.lower() for text in read_topics(arguments.questions).values()]
    first_call = milliseconds(index, questions[:1])

    counts = word_counts(index)
    function_words = index.searcher.analyzer.function_words
    correctors: dict[str, Corrector] = {"ir-lm": lambda text: index.search(text).correction or text}
    for name in arguments.peers:
        is_known = (counts.keys() | function_words).__contains__
        correctors[name] = partial(word_by_word, cache(PEERS[name](counts)), is_known)

    slipped = [with_slips(questions, counts, near, arguments.seed) for near in (False, True)]
    known = [text for text in questions if all(map(counts.__contains__, LETTERS.findall(text)))]
    # The peers change every unknown word, also a right one. These questions have none of those.
    slipped.append(with_slips(known, counts, False, arguments.seed))
    rows = []
    for name, correct in correctors.items():
        restored = [sum(correct(typed) == meant for meant, typed in pairs) for pairs in slipped]
        changed = sum(correct(text) != text for text in known)
        rows.append([name, *restored, f"{changed} of {len(known)}"])
    header = ["", "Any letter", "Near keys", "Known words only", "Right questions changed"]
    print(Table(header, rows).to_markdown())
    with_slip = milliseconds(index, [typed for _, typed in slipped[0]])
    without = milliseconds(index, [meant for meant, _ in slipped[0]])
    print(
        f"ms a query: {with_slip:.2f} with a slip, {without:.2f} without, {first_call:.0f} at first"
    )


if __name__ == "__main__":
    main()
