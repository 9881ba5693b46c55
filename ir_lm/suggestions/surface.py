"""Words as people write them, for finding a typed phrase in stored text."""

from collections.abc import Iterator, Sequence

import regex

from ir_lm.analysis import Analyzer
from ir_lm.analysis.words import fold_turkish, normalize
from ir_lm.language.text.sentences import UNSPACED

LETTER = rf"[\w--[_{UNSPACED}]]"
WORD = rf"(?:[{UNSPACED}]\p{{M}}*|{LETTER}++(?:['’]{LETTER}++)*+)"
JOINER = r"(?:[\p{Zs}\t]++\n?[\p{Zs}\t]*+|\n[\p{Zs}\t]*+|[-‐‑])"
"""What may stand between two words of one phrase."""

word_pattern = regex.compile(WORD, regex.V1)
keyword_pattern = regex.compile(r"\w++(?:['’]\w++)*+")
joiner_pattern = regex.compile(f"{JOINER}?", regex.V1)
phrase_pattern = regex.compile(f"{WORD}(?:{JOINER}?{WORD})*", regex.V1)
_inside_word = regex.compile(f"(?<={LETTER}'?){LETTER}", regex.V1)
_word_gap = regex.compile(f"{JOINER}?+(?!{_inside_word.pattern})", regex.V1)
cut_into_ngrams = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]", regex.V1)


def folded(text: str, analyzer: Analyzer) -> str:
    text = (fold_turkish(text) if analyzer.language == "tr" else text).lower()
    return text if text.isascii() else normalize("NFKC", text).replace("’", "'")


def find_phrase(text: str, words: Sequence[str]) -> Iterator[int]:
    """Where each occurrence of the words ends. The last of them may be unfinished."""
    start = -1
    while (start := text.find(words[0], start + 1)) >= 0:
        if _inside_word.match(text, start):
            continue
        end = start + len(words[0])
        for word in words[1:]:
            gap = _word_gap.match(text, end)
            if not gap or not text.startswith(word, gap.end()):
                break
            end = gap.end() + len(word)
        else:
            yield end


def on_one_line(text: str) -> str:
    return " ".join(text.split())
