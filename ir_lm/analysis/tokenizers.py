"""Telling one tokenizer from another, without storing any of its code.

A name is not enough: every lambda has the same one, as do two instances of a class. So an index
also records a digest of the tokens that its tokenizer gives for a few fixed texts.
"""

from collections.abc import Callable, Iterable

from xxhash import xxh3_64_hexdigest

from ir_lm.errors import ParameterError

Tokenizer = Callable[[str], Iterable[str]]

WHITESPACE = "str.split"
"""The name of the one tokenizer that never needs to be passed again."""

VARYING = "varying"
"""Stands for the digest of a tokenizer whose tokens vary from call to call."""

# Part of the index format: stored digests depend on every character. There are several texts so
# that a tokenizer that fails on one is still known by the others.
_PROBES = (
    "the quick brown foxes were running and jumping over a lazy dog",
    "It's Dr. O'Neil's well-known U.S. e-mail: Ann_Lee@example.org, isn't it? I am NOT sure!",
    "C++ x86 3.14 1,000 2020-01-31 $5 50% #tag a/b a|b a;b a=b a\\b <b>camelCase</b> &amp;",
    '  (one) [two] {three} "four"\tfive\nsix\r\n\nseven  ~eight* ^nine `ten` ',
    "to be or of in is that for with as by studies generously pneumonoultramicroscopicsilicosis",
    "Café cafe\u0301 Straße İstanbul \ufb01ne l\u2019été\u00a0niños Häuser und les chevaux",
    "Книги λόγος الكتاب किताबें 北京大学的学生 東京タワーへ行く 한국어를 ภาษาไทย \U0001f600",
)


def name_of(tokenizer: Tokenizer) -> str:
    """The name of a function, or of an instance's class."""
    return getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)


def restored(name: str) -> Tokenizer | None:
    """The tokenizer that a name spells out, if it does.

    An installed package may make the tokenizers that are named `its-prefix:settings`.
    """
    if name == WHITESPACE:
        return str.split
    if ":" not in name:
        return None
    from importlib.metadata import entry_points

    makers = entry_points(group="ir_lm.tokenizers", name=name.partition(":")[0])
    return next((maker.load()(name) for maker in makers), None)


def digest_of(tokenizer: Tokenizer) -> str:
    """A digest of what the tokenizer does, or VARYING."""
    digest = _probe(tokenizer)
    return digest if digest == _probe(tokenizer) else VARYING


def require_same(tokenizer: Tokenizer, name: str | None, digest: str | None) -> None:
    """Refuse a tokenizer other than the one that was recorded."""
    probed = digest not in (None, VARYING)
    # With a digest to go by, it does not matter inside which function a tokenizer was written.
    moved = probed and _local_name(name_of(tokenizer)) == _local_name(name or "")
    if name_of(tokenizer) != name and not moved:
        built_with = f"the tokenizer {name!r}" if name else "the built-in analyser"
        raise ParameterError(
            f"this index was built with {built_with}, not with {name_of(tokenizer)!r}"
        )
    if probed and _probe(tokenizer) != digest:
        raise another_tokenizer(name, "a test text")


def another_tokenizer(name: str | None, text: str) -> ParameterError:
    """The error for a tokenizer that has the right name, but gave other tokens for this text."""
    return ParameterError(
        f"this index was built with another tokenizer named {name!r}: the one given makes other"
        f" tokens of {text}. Pass the one that built the index, or build the index again"
    )


def _local_name(name: str) -> str:
    return name.rpartition("<locals>.")[2]


def _probe(tokenizer: Tokenizer) -> str:
    results = [_tokens_or_failure(tokenizer, text) for text in _PROBES]
    return xxh3_64_hexdigest("\1".join(results).encode(errors="surrogatepass"))


def _tokens_or_failure(tokenizer: Tokenizer, text: str) -> str:
    try:
        # Sorted, since tokens that pass through a set come in another order in each process.
        return "\0".join(sorted(tokenizer(text)))
    except Exception:
        # A tokenizer need only take its own kind of text, such as JSON or DNA.
        return "\2"
