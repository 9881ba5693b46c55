"""Short cuts through Numba's two slowest steps in Python: finding types and writing LLVM's code.

Most of a kernel is arithmetic, elements of arrays and calls of its parts. For those, these classes
give what Numba would, in fewer steps. Everything else goes Numba's own way.
"""

import copy
import operator
from functools import cache
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel import DataModelManager, default_manager, models
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering

_SCALAR = types.Number | types.Boolean


class _Operator(types.Function):  # type: ignore[misc]
    """An operator or built-in function that remembers its result's type, for numbers and arrays.

    For each `a + b`, and several times over, Numba would try every meaning that `+` has.
    """

    def __init__(self, templates: Any) -> None:
        super().__init__(templates)
        self._known: dict[tuple[object, ...], Any] = {}

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        arguments = tuple(arguments)
        if arguments in self._known:
            return self._known[arguments]
        signature = super().get_call_type(context, arguments, keywords)
        operands = arguments
        takes_array = self.typing_key in (operator.getitem, operator.setitem, len)
        if takes_array and isinstance(arguments[0], types.Array):
            operands = arguments[1:]
        if all(isinstance(operand, _SCALAR) for operand in operands):
            self._known[arguments] = signature
        return signature


@cache
def typing_context() -> Any:
    """A copy of Numba's knowledge of types, in which each operator is an `_Operator`."""
    plain = cpu_target.typing_context
    operators = {id(vars(operator)[name]) for name in operator.__all__}
    operators |= set(map(id, (min, max, abs, bool, len, range)))

    @cache
    def operator_type(function: object) -> _Operator:
        return _Operator(plain.resolve_value_type(function).templates)

    def value_type(value: object) -> Any:
        return operator_type(value) if id(value) in operators else plain.resolve_value_type(value)

    context = copy.copy(plain)
    context.resolve_value_type = value_type
    return context


class _WholeTuple(models.TupleModel):  # type: ignore[misc]
    """A named tuple that is passed as one value, and not as seven for each of its arrays."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@cache
def context_settings() -> dict[str, object]:
    """What to replace in Numba's context for writing code."""
    own_models = DataModelManager({types.NamedTuple: _WholeTuple, _Operator: models.OpaqueModel})
    return {
        "typing_context": typing_context(),
        "data_model_manager": own_models.chain(default_manager),
        # For each answer, llvmlite writes and parses a module.
        "get_abi_sizeof": cache(cpu_target.target_context.get_abi_sizeof),
    }


class _DirectLower(Lower):  # type: ignore[misc]
    """Writes the code of one function."""

    def lower_inst(self, instruction: Any) -> None:
        if not isinstance(instruction, ir.Assign) or self.context.enable_debuginfo:
            super().lower_inst(instruction)
            return
        # Numba would first spell the instruction out, for a trace that it does not print.
        name = instruction.target.name
        self.storevar(self.lower_assign(self.typeof(name), instruction), name)

    def lower_binop(self, result_type: Any, expression: Any, function: Any) -> Any:
        if function in (operator.pow, operator.ipow):
            # Only a power has special code for a constant, which Numba seeks for every operator.
            return super().lower_binop(result_type, expression, function)
        signature = self.fndesc.calltypes[expression]
        operands = map(self._value_as, (expression.lhs, expression.rhs), signature.args)
        kind = self.context.typing_context.resolve_value_type(function)
        meaning = kind.get_call_type(self.context.typing_context, signature.args, {})
        result = self.context.get_function(kind, meaning)(self.builder, tuple(operands))
        return self.context.cast(self.builder, result, signature.return_type, result_type)

    def lower_getitem(
        self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if not self._is_one_element(signature):
            return super().lower_getitem(result_type, expression, array, index, signature)
        element = self.builder.load(self._address(array, index, signature))
        return self.context.cast(self.builder, element, signature.return_type, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if not self._is_one_element(signature) or signature.args[2] != signature.args[0].dtype:
            return super().lower_setitem(array, index, value, signature)
        element = self._value_as(value, signature.args[2])
        return self.builder.store(element, self._address(array, index, signature))

    def delvar(self, name: str) -> None:
        # Where no references are counted, nothing has to happen at the end of a variable's life.
        if self.context.enable_nrt:
            super().delvar(name)

    def _is_one_element(self, signature: Any) -> bool:
        """Whether the indexing is that of a plain array of numbers by one integer, unchecked."""
        array, index = signature.args[:2]
        return (
            isinstance(array, types.Array)
            and (array.ndim, array.layout, array.aligned) == (1, "C", True)
            and isinstance(array.dtype, types.Integer | types.Float)
            and index in (types.intp, types.uintp)
            and not self.context.enable_boundscheck
        )

    def _address(self, array: Any, index: Any, signature: Any) -> Any:
        builder = self.builder
        array_type, index_type = signature.args[:2]
        model = self.context.data_model_manager[array_type]
        fields = self._value_as(array, array_type)
        place = self._value_as(index, index_type)
        if index_type.signed:
            length = builder.extract_value(model.get(builder, fields, "shape"), 0)
            is_from_end = builder.icmp_signed("<", place, place.type(0))
            place = builder.select(is_from_end, builder.add(place, length), place)
        return builder.gep(model.get(builder, fields, "data"), [place])

    def _value_as(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)


@register_pass(mutates_CFG=True, analysis_only=False)
class DirectLowering(NativeLowering):  # type: ignore[misc]
    """The pass that writes LLVM's code, with the short cuts."""

    _name = "ir_lm_lowering"
    lowering_class = _DirectLower
