"""Compiling a kernel with its parts as one program, in far less time than Numba would take.

Numba optimises each function and turns it into machine code, and does both again inside each
caller, at every level. Here a *part* stops at LLVM's raw code, and the kernel that Python calls is
optimised once, with all its parts. Numba's own functions, such as `max` and `np.empty`, become
parts too. Code that others compile with Numba is left as it is.

This file, `dispatcher.py` and `cache.py` hold what we use of Numba's private interface.
"""

import copy
import operator
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core import target_extension as targets
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher, cpu_target

_TARGET = "ir_lm"

_UNUSED_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "nopython_rewrites",
}
"""They serve `with`, inner functions and arithmetic on whole arrays, where kernels have loops."""


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM's code of one function, with that of the functions that it calls."""

    counts_references = True

    def _optimize_functions(self, module: Any) -> None:
        """Cancel the counting of references early, as it would keep loops from using vectors."""
        module.data_layout = self._codegen._data_layout
        if not self.counts_references or module.name == "wrapper":
            return
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _PartLibrary(_KernelLibrary):
    """Code that is only ever linked into other code."""

    def finalize(self) -> None:
        for variable in self._final_module.global_variables:
            if variable.linkage == Linkage.common:
                # It is the place of the part's Python globals, which LLVM may now drop as unused.
                # Otherwise loading a kernel would import the module of each of Numba's parts.
                variable.linkage = Linkage.linkonce_odr
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        module = super()._get_module_for_linking().clone()
        for callee in reversed(_callees_first(self, {})):
            module.link_in(JITCodeLibrary._get_module_for_linking(callee), preserve=True)
        return module


def _callees_first(part: _PartLibrary, found: dict[Any, None]) -> dict[Any, None]:
    """Add the libraries that a part needs, each before all that call it.

    The linker takes a function only if a caller is there already, so it needs the reverse order.
    """
    for callee in part._linking_libraries:
        if callee not in found:
            if isinstance(callee, _PartLibrary):
                _callees_first(callee, found)
            found[callee] = None
    return found


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba's steps from Python to machine code, without those that would repeat others."""

    library_class = _KernelLibrary

    def compile_extra(self, function: Callable[..., object]) -> Any:
        """Compile one function, for the types in `self.state`."""
        state = self.state
        state.typingctx = _typing_context()
        state.targetctx = state.targetctx.subtarget(target=_Target, typing_context=state.typingctx)
        state.library = self.library_class(state.targetctx.codegen(), function.__qualname__)
        state.library.counts_references = state.flags.nrt and not function.__module__.startswith(
            "numba."
        )
        state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        """Numba's passes, but for those that find nothing to do in a kernel."""
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [it for it in pipeline.passes if it[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]


class _PartCompiler(KernelCompiler):
    library_class = _PartLibrary

    def compile_extra(self, function: Callable[..., object]) -> Any:
        # Numba files a compiled function under its entry point. A part has none but its library.
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=lambda it, *_: it)
        return super().compile_extra(function)


class Part(CPUDispatcher):  # type: ignore[misc]
    """A function that kernels can call, and Python cannot."""

    def __init__(self, function: Callable[..., object], **options: object) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, options.pop("locals", {}), options, _PartCompiler)

    def add_overload(self, compiled: Any) -> None:
        """Keep newly compiled code for other functions to call."""
        self.overloads[tuple(compiled.signature.args)] = compiled


class GeneralPart(Part):
    """A part that is compiled for its arguments' types, and not again for each constant."""

    def get_call_template(self, arguments: Iterable[object], keywords: object) -> Any:
        """Compile for a call, and describe it."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class _Operator(types.Function):  # type: ignore[misc]
    """An operator that remembers its result's type, for numbers and for an array's elements.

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
        is_indexing = self.typing_key in (operator.getitem, operator.setitem)
        operands = arguments[is_indexing and isinstance(arguments[0], types.Array) :]
        if all(isinstance(operand, types.Number | types.Boolean) for operand in operands):
            self._known[arguments] = signature
        return signature


@cache
def _typing_context() -> Any:
    """A copy of Numba's knowledge of types, in which each operator is an `_Operator`."""
    plain = cpu_target.typing_context
    operators = {id(vars(operator)[name]) for name in operator.__all__}

    @cache
    def operator_type(function: object) -> _Operator:
        return _Operator(plain.resolve_value_type(function).templates)

    def value_type(value: object) -> Any:
        return operator_type(value) if id(value) in operators else plain.resolve_value_type(value)

    context = copy.copy(plain)
    context.resolve_value_type = value_type
    return context


class _Target(targets.CPU):  # type: ignore[misc]
    """The processor under another name, for which Numba compiles its own functions as parts."""


targets.target_registry[_TARGET] = _Target
targets.dispatcher_registry[_Target] = CPUDispatcher
targets.jit_registry[_Target] = lambda **options: partial(Part, **options)
