"""Taking each topic's id and texts from tables, or from records that map ids to queries."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from ir_lm.errors import InputError
from ir_lm.formats.io.columns import InputTable, counts_from
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.io.nested import as_list, flattened
from ir_lm.formats.io.records import Records, holds_records, only_array
from ir_lm.formats.io.tables import MAX_COLUMNS
from ir_lm.formats.judgements.inputs import QUERY_COLUMNS
from ir_lm.formats.judgements.topics.fields import (
    ASKING,
    ID_COLUMNS,
    ID_OF_ANSWER,
    RawTopic,
    TopicPicks,
)
from ir_lm.messages import shown
from ir_lm.options import option
from ir_lm.records import Origin

_ARRAY_NAMES = ("queries", "topics", "questions")
_OTHER_ID = re.compile(r"[a-z]([ _-]id|Id|[ _-]?ID)\Z")


def table_topics(tables: Iterable[InputTable], picks: TopicPicks) -> Iterator[RawTopic]:
    """Make a topic of each row or record, or of each that lies inside a lone record."""
    for _, alike in groupby(tables, key=lambda table: list(table.columns)):
        stretch = list(alike)
        for table in stretch:
            is_lone = table.are_records and len(stretch) == table.size == 1
            if is_lone and _holds_topics(table, picks):
                yield from _topics_inside(table, picks)
            else:
                yield from _topics(table, picks)


def _topics(table: InputTable, picks: TopicPicks) -> Iterator[RawTopic]:
    table = table.with_nested([picks.id_field])
    id_name = table.find(ID_COLUMNS, option("id_field"), picks.id_field)
    if id_name is None and not picks.by_position:
        problem = f"the topics have no id, unless {option('ids', 'position')} numbers them"
        raise table.refusal(problem, option("id_field"))
    if picks.id_field is None and not picks.by_position and _may_number_rows(table, id_name):
        raise table.refusal("it is not clear which column is the id", option("id_field"))
    others = {name: values for name, values in table.columns.items() if name != id_name}
    ids = [""] * table.size if id_name is None else table.ids(id_name)
    are_texts = all(set(map(type, values)) == {str} for values in others.values())
    for row, identifier in enumerate(ids):
        fields = {name: values[row] for name, values in others.items()}
        texts = fields if are_texts else _texts(fields, picks)
        yield RawTopic(table.origin.line(row), identifier, texts)


def _other_ids(table: InputTable) -> list[object]:
    """The columns that have names such as `request_id`."""
    return [name for name in table.columns if _OTHER_ID.search(str(name))]


def _may_number_rows(table: InputTable, id_name: object) -> bool:
    """Beside `request_id`, say, the numbers in a plain `id` may be only those of the rows."""
    if id_name == "_id" or folded(id_name) != "id":
        return False
    if all(ID_OF_ANSWER.search(folded(name)) for name in _other_ids(table)):
        return False
    has_letters = any(map(str.isalpha, "".join(map(str, table.columns[id_name]))))
    return not has_letters


def _holds_topics(table: InputTable, picks: TopicPicks) -> bool:
    """Whether a lone record holds the topics, and is not one itself."""
    names = list(table.columns)
    if len(names) > MAX_COLUMNS:  # These are ids, and too many to look through for usual names.
        return True
    if _other_ids(table):  # It is a topic whose id has an unusual name.
        return False
    arrays = [table.columns[name][0] for name in find_keys(names, _ARRAY_NAMES)]
    has_names = picks.names_id(names) or picks.names_text(names)
    return any(map(holds_records, arrays)) or not has_names


def _topics_inside(table: InputTable, picks: TopicPicks) -> Iterator[RawTopic]:
    """The topics of `{"topics": [...]}`, `{"7": "text"}` or `{"7": {"title": "text"}}`."""
    whole = {key: value for key, (value,) in table.columns.items()}
    place = table.origin.describe(0)
    line = table.origin.line(0)
    records = only_array(whole, table.origin.source)
    # pandas may key records that have ids by the numbers of their rows.
    values = list(whole.values())
    is_numbered = counts_from(0, list(whole)) and holds_records(values)
    if is_numbered and find_keys(values[0], [*QUERY_COLUMNS, "_id", "id", str(picks.id_field)]):
        records = values
    if records:
        for inner in Records(records, Origin(place)).tables():
            yield from _topics(inner, picks)
        return
    for key, value in whole.items():
        if isinstance(value, list):
            raise InputError.at(place, None, f"expected a query under {shown(key)}, not a list")
        fields = _texts(value, picks) if isinstance(value, dict) else {"text": _text(value)}
        yield RawTopic(line, as_id(key, place), fields)


def _texts(record: dict[str, object], picks: TopicPicks) -> dict[str, str]:
    """The values as text, with dotted names for those inside objects."""
    if not picks.field and any(isinstance(value, str) and value for value in record.values()):
        # Beside a plain text, a list or an object is taken for tags, answers or the like.
        record = {
            name: value
            for name, value in record.items()
            if isinstance(value, str | int | float) or folded(name) in ASKING
        }
    return {name: _text(value) for name, value in flattened(record).items()}


def _text(value: object) -> str:
    """A list of strings is joined. A value that is missing, or is of another kind, is empty."""
    # NaN is how a table's empty cell is often written.
    is_number = type(value) is int or (isinstance(value, float) and not math.isnan(value))
    if is_number or isinstance(value, str):
        return str(value)
    return " ".join(item for item in as_list(value) or () if isinstance(item, str))
