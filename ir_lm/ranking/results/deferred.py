"""Fields of a dataclass that are worked out only when they are first read.

They are fields and not properties, so that `asdict`, `==` and the server's schema all have them.

>>> from dataclasses import dataclass
>>> @dataclass(frozen=True)
... class Sum:
...     total: int | None = deferred()
>>> Sum(later(lambda: 1 + 2))
Sum(total=3)
"""

from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar, cast

_Value = TypeVar("_Value")


class _Later:
    def __init__(self, work: Callable[[], object]) -> None:
        self.work = work

    def __reduce__(self) -> tuple[Any, ...]:
        # A function may be impossible to pickle, so its value is stored.
        return copy, (self.work(),)


class _Field:
    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"_{name}"

    def __set__(self, instance: object, value: object) -> None:
        vars(instance)[self._key] = value

    def __get__(self, instance: object, owner: type) -> object:
        # This is how a dataclass asks for the field's default.
        if instance is None:
            return None
        value = vars(instance)[self._key]
        if isinstance(value, _Later):
            value = value.work()
            self.__set__(instance, value)
        return value


def deferred() -> Any:
    """Declare a field that also takes its value from `later`. Its default is None."""
    return _Field()


def later(work: Callable[[], _Value]) -> _Value:
    """What the function will return, as the value of a `deferred` field."""
    return cast(_Value, _Later(work))
