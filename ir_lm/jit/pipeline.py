"""Compiling a kernel with its parts as one program, in far less time than Numba would take.

Numba optimises each function and turns it into machine code, and does both again inside each
caller, at every level. Here a *part* stops at LLVM's raw code, and the kernel that Python calls is
optimised once, with all its parts. Numba's own functions, such as `max` and `np.empty`, become
parts too. Code that others compile with Numba is left as it is.

This file, `lowering.py`, `dispatcher.py` and `cache.py` use Numba's private interface.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from llvmlite.binding import Linkage, parse_assembly
from numba import types
from numba.core import target_extension as targets
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering

from ir_lm.jit.lowering import DirectLowering, context_settings, typing_context

REVISION = 3
"""Part of each kernel's fingerprint. Raise it with any change here or in `lowering.py`."""

_TARGET = "ir_lm"

_UNUSED_PASSES = {
    "ir_processing",
    "with_lifting",
    "inline_closure_likes",
    "nopython_rewrites",
}
"""They serve `with`, inner functions and arithmetic on whole arrays, where kernels have loops."""

_REFERENCE_PASSES = {"ir_legalization"}
"""It marks the end of each variable's life, which matters only where references are counted."""


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM's code of one function, with that of the functions that it calls."""

    counts_references = True

    def _optimize_functions(self, module: Any) -> None:
        """Cancel the counting of references early, as it would keep loops from using vectors."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.is_declaration:
                continue
            if module.name == "wrapper":
                # It only unpacks Python's arguments, which optimising would not make quicker.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            elif self.counts_references:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def finalize(self) -> None:
        self._own_variables = {it.name for it in self._final_module.global_variables}
        super().finalize()

    def _optimize_final_module(self) -> None:
        for variable in self._final_module.global_variables:
            if variable.linkage == Linkage.common and variable.name not in self._own_variables:
                # It stands for the Python module of a part, which loading the kernel would import.
                # LLVM may now drop it as unused.
                variable.linkage = Linkage.linkonce_odr
        # Numba's first round inlines the parts to cancel their counts, and ours count nothing.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """Empty functions under the kernel's names, which Numba saves beside its machine code.

        No code is ever linked with a kernel's, and parsing all of it would slow each loading.
        """
        names = ir.Module()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                empty = ir.Function(names, ir.FunctionType(ir.VoidType(), ()), function.name)
                ir.IRBuilder(empty.append_basic_block()).ret_void()
        return parse_assembly(str(names))


class _PartLibrary(_KernelLibrary):
    """Code that is only ever linked into other code."""

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                # LLVM may then drop it from a kernel that has folded it in.
                function.linkage = Linkage.linkonce_odr
        self._shared_module = self._final_module
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        module = self._shared_module.clone()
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


class _UntimedPasses(PassManager):  # type: ignore[misc]
    """Runs each pass without describing and timing it for Numba's profiler."""

    def _runPass(self, index: int, step: Any, state: Any) -> None:
        step.analysis = self._analysis
        step.run_initialization(state)
        step.run_pass(state)
        step.run_finalizer(state)


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba's steps from Python to machine code, without those that would repeat others."""

    library_class = _KernelLibrary

    def compile_extra(self, function: Callable[..., object]) -> Any:
        """Compile one function, for the types in `self.state`."""
        state = self.state
        state.typingctx = typing_context()
        state.targetctx = state.targetctx.subtarget(target=_Target, **context_settings())
        state.library = self.library_class(state.targetctx.codegen(), function.__qualname__)
        # Numba's own functions have no loops that counting would slow.
        state.library.counts_references = state.flags.nrt and not function.__module__.startswith(
            "numba."
        )
        state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        """Numba's passes, but for those that find nothing to do in a kernel."""
        (plain,) = super().define_pipelines()
        unused = _UNUSED_PASSES if self.state.flags.nrt else _UNUSED_PASSES | _REFERENCE_PASSES
        pipeline = _UntimedPasses(plain.pipeline_name)
        pipeline.passes = [
            (DirectLowering if step is NativeLowering else step, description)
            for step, description in plain.passes
            if step.name() not in unused
        ]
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


class _Target(targets.CPU):  # type: ignore[misc]
    """The processor under another name, for which Numba compiles its own functions as parts."""


targets.target_registry[_TARGET] = _Target
targets.dispatcher_registry[_Target] = CPUDispatcher
targets.jit_registry[_Target] = lambda **options: partial(Part, **options)
