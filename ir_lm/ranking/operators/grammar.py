"""The syntax of structured queries: from text to items, whose words are not yet analysed.

`+title:"high water" #uw8(moon tide).text` is two items. The first has a sign, a prefix and a
phrase. The second has an operator, which holds two more items, and a suffix. An item may end in a
context, as `moon.(title)` does.
"""

import re
from functools import cache
from itertools import chain
from typing import NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from ir_lm.errors import QuerySyntaxError
from ir_lm.ranking.operators.brackets import CLOSE, OPEN, mark_synonyms

OPERATORS = (
    "#combine, #weight, #wsum, #or, #max, #odN, #N, #uwN, #syn, #wsyn, #band, #filreq, #filrej,"
    " #term"
)
BARE_BRACKET = "a ( needs an operator before it, such as #combine"

_PHRASE = re.compile(r'["“„][^"“”]*["”“]')

# A sign or a prefix counts only straight before what it applies to, and a suffix only straight
# after a closing mark. Anywhere else, their characters are part of a word. A run of plain words is
# one token, which is quicker to split afterwards than to parse word by word.
_GRAMMAR = rf"""
start: (item | words)*
words: WORDS
item: [SIGN] [PREFIX] (WORD | PHRASE | operator) [SUFFIX] [CONTEXT]
operator: OPERATOR (item | words)* ")" | SYNONYMS (item | words)* "{CLOSE}"

SIGN.3: /[+-](?=[\w"“„#{OPEN}]|[{{<'‘@$.]\w)/
PREFIX.2: /[^\W\d]\w{{0,63}}:(?=[\w"“„#{OPEN}]|[{{<]\w)/
SUFFIX.2: /(?<=[)"”“{CLOSE}])\.\w+([.,]\w+)*/
CONTEXT.2: /(?<=\S)\.?\(\w+(,\w+)*\)/
OPERATOR: /#\w*(\[[^\s\[\]]*\])?\s*\(/
SYNONYMS: "{OPEN}"
PHRASE: /{_PHRASE.pattern}/
WORDS.1: /\w{{1,64}}( \w{{1,64}})+(?![^\s)])/
WORD: /[^\s()"“”„#{OPEN}{CLOSE}][^\s()"“”„{OPEN}{CLOSE}]*/
%ignore /\s+/
"""

# What is wrong when the grammar stops at a character, or at the end of the text.
_COMPLAINTS = {
    "": "a closing ) is missing",
    "(": BARE_BRACKET,
    ")": "this ) closes nothing",
    "}": "a closing ) is missing before this bracket",
    ">": "a closing ) is missing before this bracket",
    "#": f"an operator is followed by (; the operators are {OPERATORS}",
}


class Operation(NamedTuple):
    """An operator and the items that it holds."""

    opening: Token
    items: list["Item"]

    @property
    def name(self) -> str:
        """The operator's name without its marks, such as `uw8`."""
        return (
            "syn" if self.opening == OPEN else self.opening[1:-1].partition("[")[0].strip().lower()
        )

    @property
    def context(self) -> Token | None:
        """The field in square brackets after its name, as in `#combine[title]`."""
        _, bracket, rest = self.opening.partition("[")
        return self.opening.update(value=rest.partition("]")[0]) if bracket else None


class Item(NamedTuple):
    """A word, a phrase or an operation, with any sign and any field before or after it."""

    sign: Token | None
    prefix: Token | None
    body: Token | Operation
    suffix: Token | None
    context: Token | None

    @property
    def has_marks(self) -> bool:
        """Whether anything stands before or after its body."""
        return any((self.sign, self.prefix, self.suffix, self.context))

    @property
    def body_token(self) -> Token:
        """Where its body starts."""
        return self.body.opening if isinstance(self.body, Operation) else self.body

    @property
    def first_token(self) -> Token:
        """Where it starts, after its sign."""
        return self.prefix or self.body_token


@v_args(inline=True)
class _ItemMaker(Transformer[Token, list[Item]]):
    """Lark calls the method of each rule as it reads that, so deep nesting needs no recursion."""

    def start(self, *parts: list[Item]) -> list[Item]:
        return list(chain(*parts))

    def words(self, run: Token) -> list[Item]:
        items = []
        position = run.start_pos or 0
        for word in run.split(" "):
            items.append(Item(None, None, Token("WORD", word, position), None, None))
            position += len(word) + 1
        return items

    def item(
        self,
        sign: Token | None,
        prefix: Token | None,
        body: Token | Operation,
        suffix: Token | None,
        context: Token | None,
    ) -> list[Item]:
        return [Item(sign, prefix, body, suffix, context)]

    def operator(self, opening: Token, *parts: list[Item]) -> Operation:
        return Operation(opening, list(chain(*parts)))


@cache
def _lark() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_ItemMaker())


def without_phrases(text: str) -> str:
    """The text with spaces between its quotation marks, where nothing is syntax."""
    # No phrase ends after the last closing mark, and looking for one from each „ is quadratic.
    end = max(map(text.rfind, '"”“')) + 1
    blanked = _PHRASE.sub(lambda phrase: '"' + " " * (len(phrase[0]) - 2) + '"', text[:end])
    return blanked + text[end:]


def read_items(text: str, unquoted: str) -> list[Item]:
    """The items of a query. `unquoted` is the text without its phrases."""
    try:
        items: object = _lark().parse(mark_synonyms(text, unquoted))
    except UnexpectedInput as error:
        is_at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text) if is_at_end else error.pos_in_stream or 0
    else:
        assert isinstance(items, list), "the transformer makes a list"
        return items
    # Raised out here, since Lark's error as its context could not be sent from a worker.
    character = text[position : position + 1]
    problem = _COMPLAINTS.get(character, "this quotation mark is never closed")
    raise QuerySyntaxError(text, position, problem)
