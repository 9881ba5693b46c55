"""Declaring a parameter once: its default, its allowed range and the values worth tuning over.

A class's parameters are its dataclass fields, and the arguments of an `__init__` written by hand.
"""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from ir_lm.errors import ParameterError
from ir_lm.parameters.ranges import LARGEST, SMALLEST
from ir_lm.parameters.values import read_value

_CLASSES_REMEMBERED = 256

_Found = TypeVar("_Found")


def number(
    default: float | None,
    *,
    low: float = SMALLEST,
    high: float = LARGEST,
    grid: Sequence[float] = (),
    whole: bool = False,
    kw_only: bool = False,
) -> Any:
    """Declare a numeric parameter of a model or stage that is a dataclass.

    Parameters
    ----------
    default
        The value when none is given. None leaves the parameter for `resolve` to estimate.
    low, high
        The least and the greatest value allowed. By default it is any number above 0.
    grid
        The values that `tune` tries unless it is given others.
    whole
        Whether only whole numbers are allowed.
    kw_only
        Whether it must be given by keyword.

    Returns
    -------
    dataclasses.Field
        The field, whose value is checked whenever an instance is made.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from ir_lm import Dirichlet
    >>> @dataclass(frozen=True)
    ... class Light(Dirichlet):
    ...     mu: float = number(50, high=100, grid=(10, 50, 100))
    >>> Light().mu
    50.0
    """
    rules = {"range": (low, high), "grid": grid, "whole": whole}
    return field(default=default, kw_only=kw_only, metadata=rules)


def choice(*options: str) -> Any:
    """Declare a parameter that takes one of a few names.

    Parameters
    ----------
    *options
        The names allowed. The first is the default.

    Returns
    -------
    dataclasses.Field
        The field, which must be given by keyword.
    """
    return field(default=options[0], kw_only=True, metadata={"choices": options})


@dataclass(frozen=True)
class Declaration:
    """What is known of one parameter."""

    attribute: str
    """Its name in Python, such as `lambda_`."""
    default: object
    required: bool
    """Whether it has no default."""
    is_text: bool
    """Whether it holds names or ids, so that `007` is no number."""
    range: tuple[float, float] | None = None
    whole: bool = False
    grid: Sequence[float] = ()
    choices: Sequence[str] = ()

    @property
    def name(self) -> str:
        """Its name in a ranking's spelling, such as `lambda`."""
        return self.attribute.rstrip("_")

    def read(self, text: str) -> object:
        """The value that the text gives this parameter."""
        if text.lower() in self.choices and text not in self.choices:
            return text.lower()
        value = read_value(text, is_text=self.is_text)
        # A parameter with a range has a fuller message of its own.
        if isinstance(value, str) and type(self.default) in (int, float) and not self.range:
            raise ParameterError(f"{self.name} must be a number, not {value!r}")
        return value


def _once_for_each_class(find: Callable[[type], _Found]) -> Callable[[type], _Found]:
    """Remember what is found, since a model may be made afresh for every search."""
    return lru_cache(_CLASSES_REMEMBERED)(find)


@_once_for_each_class
def declarations(kind: type) -> tuple[Declaration, ...]:
    """The parameters of a class of model or stage, in the order in which they print."""
    if any(isinstance(value, dataclasses.Field) for value in vars(kind).values()):
        raise ParameterError(
            f"{kind.__name__} declares a parameter, so it needs @dataclass(frozen=True) above it"
        )
    found = {}
    if dataclasses.is_dataclass(kind):
        for declared in dataclasses.fields(kind):
            if declared.init:
                found[declared.name] = _of_field(declared)
    for name, argument in constructor_arguments(kind).items():
        required = argument.default is argument.empty
        default = None if required else argument.default
        if name in found:
            found[name] = dataclasses.replace(found[name], default=default, required=required)
        else:
            is_text = _holds_text(default, argument.annotation)
            whole = argument.annotation in (int, "int")
            found[name] = Declaration(name, default, required, is_text, whole=whole)
    return tuple(found.values())


@_once_for_each_class
def constructor_arguments(kind: type) -> Mapping[str, inspect.Parameter]:
    """The named arguments of the class's `__init__`, if that was written by hand."""
    if has_dataclass_init(kind):
        return {}
    arguments = constructor_signature(kind).parameters.values()
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {argument.name: argument for argument in arguments if argument.kind in named}


@_once_for_each_class
def constructor_signature(kind: type) -> inspect.Signature:
    """The signature of the class's `__init__`, without `self`."""
    signature = inspect.signature(inspect.getattr_static(kind, "__init__"))
    _self, *arguments = signature.parameters.values()
    return signature.replace(parameters=arguments)


@_once_for_each_class
def has_dataclass_init(kind: type) -> bool:
    """Whether the class's `__init__` is a dataclass's, and so takes all its fields."""
    author = next(base for base in kind.__mro__ if "__init__" in vars(base))
    return "__dataclass_fields__" in vars(author)


def _of_field(declared: dataclasses.Field[object]) -> Declaration:
    default = None if declared.default is MISSING else declared.default
    return Declaration(
        attribute=declared.name,
        default=default,
        required=declared.default is MISSING and declared.default_factory is MISSING,
        is_text=_holds_text(default, declared.type),
        range=declared.metadata.get("range"),
        whole=declared.metadata.get("whole", declared.type in (int, "int")),
        grid=declared.metadata.get("grid", ()),
        choices=declared.metadata.get("choices", ()),
    )


def _holds_text(default: object, annotation: object) -> bool:
    if default is None:
        return re.search(r"\bstr\b", str(annotation)) is not None
    return isinstance(default, str)
