"""The base of every model and stage: a named set of parameters."""

import copy
import time
from abc import ABCMeta
from typing import Any, ClassVar, Self

from ir_lm.errors import ParameterError
from ir_lm.parameters.declarations import (
    Declaration,
    constructor_arguments,
    constructor_signature,
    declarations,
    has_dataclass_init,
)
from ir_lm.parameters.ranges import checked
from ir_lm.parameters.values import write_value

IMPORTED_AT = time.time_ns()
"""Every subclass is defined after this, so a file that is older holds the code that is running."""

# Where an instance whose `__init__` was written by hand notes how to make another like it.
_ARGUMENTS = "_arguments_given"
_CHANGED_FIELDS = "_fields_changed"
_SET_LATER = "_attributes_set_later"


class _NameOfClass(str):
    """The `name` of a class that sets none: its own name in lower case."""

    def __get__(self, instance: object, owner: type) -> str:
        return owner.__name__.lower()


class _NotingArguments(ABCMeta):
    """Notes the arguments of a hand-written `__init__`, which may keep them under any name."""

    def __call__(cls, /, *positional: object, **named: object) -> Any:
        instance = super().__call__(*positional, **named)
        if not has_dataclass_init(cls):
            call = constructor_signature(cls).bind(*positional, **named)
            vars(instance)[_ARGUMENTS] = call.arguments
            instance.__post_init__()
        return instance


class Parameters(metaclass=_NotingArguments):
    """A named set of parameters that refuses bad values as it is made.

    A subclass is a dataclass, or has an `__init__` whose arguments are its parameters.
    """

    name: ClassVar[str] = _NameOfClass()
    """What tables call it, and the prefix of a stage's parameters, as in `rm3.terms`."""
    optional: ClassVar[tuple[str, ...]] = ()
    """The numbers that may be None, to be estimated or done without, whatever their default."""

    def __setattr__(self, name: str, value: object) -> None:
        """Note what is set after a hand-written `__init__`, which `changed` would run again."""
        notes = vars(self)
        if _ARGUMENTS in notes and not name.startswith("_"):
            if name in constructor_arguments(type(self)):
                notes[_ARGUMENTS] = self._arguments | {name: value}
            elif any(declared.attribute == name for declared in declarations(type(self))):
                notes[_CHANGED_FIELDS] = notes.get(_CHANGED_FIELDS, {}) | {name: value}
            else:
                notes[_SET_LATER] = (*self._set_later, name)
        super().__setattr__(name, value)

    def __post_init__(self) -> None:
        for declared in declarations(type(self)):
            self._check(declared)

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of each parameter, by the name that it has in a ranking's spelling."""
        return {declared.name: self._value(declared) for declared in declarations(type(self))}

    def changed(self, **values: object) -> Self:
        """Make a copy with other values for some parameters, checked as new ones are.

        Parameters
        ----------
        **values
            The new values, by their names in Python, such as `lambda_`.

        Returns
        -------
        Self
            The copy. If an argument of a hand-written `__init__` changes, that runs again.

        Examples
        --------
        >>> from ir_lm import Dirichlet
        >>> print(Dirichlet(background="df").changed(mu=500))
        dirichlet(mu=500, background=df)
        """
        arguments = constructor_arguments(type(self))
        fields = {name: value for name, value in values.items() if name not in arguments}
        # An `__init__` may work out other attributes from an argument, so it must run again.
        changed = copy.copy(self) if len(fields) == len(values) else self._made_again(values)
        if arguments:
            fields = vars(self).get(_CHANGED_FIELDS, {}) | fields
            vars(changed)[_CHANGED_FIELDS] = fields
        for name, value in fields.items():
            object.__setattr__(changed, name, value)
        changed.__post_init__()
        return changed

    def __str__(self) -> str:
        settings = []
        for declared in declarations(type(self)):
            value = self._value(declared)
            is_unset = value is None or value is False
            if declared.required or not (is_unset and value is declared.default):
                settings.append(f"{declared.name}={write_value(value)}")
        # What no spelling can give is still shown, so that the text is not taken for this object.
        settings += [f"{name}=<given in Python>" for name in self._unspellable()]
        name = printed_name(type(self))
        return f"{name}({', '.join(settings)})" if settings else name

    @property
    def _arguments(self) -> dict[str, object]:
        return dict(vars(self).get(_ARGUMENTS, {}))

    @property
    def _set_later(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(vars(self).get(_SET_LATER, ())))

    def _unspellable(self) -> list[str]:
        """What makes this instance what it is, and yet is none of its parameters."""
        declared = {declaration.attribute for declaration in declarations(type(self))}
        names = list(self._set_later)
        for name, value in self._arguments.items():
            # An argument that is not declared is the `*args` or the `**kwargs`.
            if name not in declared:
                names += value if isinstance(value, dict) else [name]
        return [name for name in names if name not in declared]

    def _value(self, declared: Declaration) -> object:
        """An argument counts as it was given, as an attribute of its name may be worked from it."""
        name = declared.attribute
        if name in constructor_arguments(type(self)):
            return self._arguments.get(name, declared.default)
        return getattr(self, name)

    def _check(self, declared: Declaration) -> None:
        value = getattr(self, declared.attribute, declared.default)
        if declared.choices and value not in declared.choices:
            raise ParameterError.unknown(declared.name, value, declared.choices)
        if isinstance(declared.default, bool) and value not in (True, False):
            raise ParameterError(f"{declared.name} must be true or false, not {value!r}")
        may_be_none = declared.default is None or declared.attribute in self.optional
        is_left_out = value is None and may_be_none
        if declared.range and not is_left_out:
            value = checked(declared.name, value, *declared.range, whole=declared.whole)
            object.__setattr__(self, declared.attribute, value)

    def _made_again(self, values: dict[str, object]) -> Self:
        """A new instance, from the arguments that made this one and these in their place."""
        if self._set_later:
            raise ParameterError(
                f"{self._set_later[0]} was set on this {type(self).__name__} after it was made, and"
                " would be lost in a copy with other parameters; give it through `__init__`"
            )
        arguments = constructor_arguments(type(self))
        replaced = {name: value for name, value in values.items() if name in arguments}
        call = constructor_signature(type(self)).bind_partial()
        call.arguments.update(self._arguments | replaced)
        return type(self)(*call.args, **call.kwargs)


def printed_name(kind: type[Parameters]) -> str:
    """What `str` calls the class, which is what a ranking's spelling finds it by.

    A user's class in a module goes by its path, as in `my_models.Pivoted`.
    """
    if kind.__module__.startswith("ir_lm."):
        return kind.name
    if kind.__module__ != "__main__" and "<locals>" not in kind.__qualname__:
        return f"{kind.__module__}.{kind.__qualname__}"
    # An inherited name would spell the class that it came from.
    return kind.name if "name" in vars(kind) else kind.__name__.lower()
