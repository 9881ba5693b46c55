"""Ready-made vectors of queries: a NumPy file with a row for each, or JSON records with ids."""

import io

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.keys import find_key
from ir_lm.formats.io.records import is_json
from ir_lm.formats.io.sources import PathLike, TextSource, open_bytes, source_name
from ir_lm.formats.judgements.inputs import QUERY_COLUMNS, json_tables

_ID_KEYS = (*QUERY_COLUMNS, "id", "_id")
_VECTOR_KEYS = ("vector", "embedding")


def read_query_vectors(path: PathLike) -> Float64Array | dict[str, ArrayLike]:
    """The rows of a `.npy` file, or else each record's vector by its id. None is checked yet."""
    name = source_name(path)
    with open_bytes(path) as stream:
        data = stream.read()
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_rows(data, name)
    source = TextSource(name, io.BytesIO(data))
    if not is_json(source.head):
        raise InputError(
            f"{name} holds no query vectors; give a .npy file with a row for each query, or JSON"
            ' lines such as {"id": "q1", "vector": [0.1, 0.2]}'
        )
    vectors: dict[str, ArrayLike] = {}
    for table in json_tables(source):
        id_key = find_key(table.columns, _ID_KEYS)
        if id_key is None:
            raise table.origin.error(0, 'has no "id" to say which query it belongs to')
        rows = zip(table.ids(id_key), table.columns[_vector_key(table)], strict=True)
        for row, (query, vector) in enumerate(rows):
            if query in vectors:
                raise table.origin.error(row, f"gives the query {query!r} a second vector")
            vectors[query] = vector
    return vectors


def only_vector(path: PathLike) -> ArrayLike:
    """The vector of a file that must hold just one."""
    found = read_query_vectors(path)
    vectors = list(found.values() if isinstance(found, dict) else found)
    if len(vectors) != 1:
        raise InputError(f"{source_name(path)} has {len(vectors):,} vectors; a query needs one")
    return vectors[0]


def _read_rows(data: bytes, name: str) -> Float64Array:
    try:
        rows: Float64Array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{name} cannot be read as an array of numbers: {error}") from None
    return np.atleast_2d(rows)


def _vector_key(table: InputTable) -> str:
    """A usual name for a vector, or else the only key that holds a list."""
    named = find_key(table.columns, _VECTOR_KEYS)
    lists = [key for key, values in table.columns.items() if isinstance(values[0], list)]
    if not named and len(lists) != 1:
        raise table.origin.error(0, 'needs one list of numbers, or else the key "vector"')
    return str(named or lists[0])
