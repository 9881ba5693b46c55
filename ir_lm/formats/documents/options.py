"""How documents are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from ir_lm.errors import ParameterError
from ir_lm.formats.io.sources import check_encoding
from ir_lm.options import option

_LISTS_OF_NAMES = ("text_fields", "metadata_fields", "columns", "include", "exclude")


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_documents`, which describes each of them."""

    format: str | None = None
    encoding: str = "utf-8"
    id_field: str | None = None
    text_fields: Sequence[str] = ()
    metadata_fields: Sequence[str] | None = None
    columns: Sequence[str] = ()
    numbered: bool = False
    skip_broken: bool = False
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    keep_suffixes: bool = False
    vector_field: str | None = None

    def __post_init__(self) -> None:
        if self.numbered and self.id_field:
            raise ParameterError(
                f"give either {option('numbered', True)} or {option('id_field')}, not both"
            )
        if not isinstance(self.vector_field, str | None) or self.vector_field == "":
            raise ParameterError(f"{option('vector_field')} takes the name of a key or column")
        check_encoding(self.encoding)
        # The columns of a DataFrame may be called by numbers.
        if self.id_field is not None:
            object.__setattr__(self, "id_field", str(self.id_field))
        for attribute in _LISTS_OF_NAMES:
            names = getattr(self, attribute)
            if names is not None:
                # A string is one name, not a list of letters.
                as_tuple = tuple(map(str, [names] if isinstance(names, str | int) else names))
                object.__setattr__(self, attribute, as_tuple)
