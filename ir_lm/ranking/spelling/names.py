"""Finding the class that a name stands for: one of ours, or a user's own."""

import inspect
import pkgutil
import sys
from pathlib import Path

from ir_lm.errors import ParameterError
from ir_lm.parameters import printed_name
from ir_lm.ranking.stages import PRESETS, RERANKERS, STAGES
from ir_lm.ranking.stages.pipeline import Step
from ir_lm.smoothing import MODELS, Model

PartClass = type[Model] | type[Step]

_further_folders: list[str] = []


def also_import_from(folder: Path) -> None:
    """Look for users' classes in this folder too, after the installed packages.

    The folder joins `sys.path` only once a ranking names such a class, so that no other command
    can import a file from it by accident.
    """
    _further_folders[:] = [str(folder)]


def is_built_in(name: str) -> bool:
    """Whether it names one of our models, stages or presets, in any case."""
    name = name.lower()
    return name in MODELS or name in STAGES or name in PRESETS


def find_class(name: str, *, is_first: bool, trusted: bool) -> PartClass:
    """The model or stage of this name. Only the first part of a ranking may be a model."""
    found: PartClass | None = MODELS.get(name.lower()) or STAGES.get(name.lower())
    if name.lower() in RERANKERS:
        if not trusted:
            raise ParameterError(
                f"{name} loads a model, so only the command line or a program may ask for it"
            )
        found = RERANKERS[name.lower()]
    if found is None and trusted:
        found = _import_class(name) if _is_class_path(name) else _defined_in_main(name)
    if found is not None and (is_first or issubclass(found, Step)):
        return found
    if found is not None:
        raise ParameterError(f"unknown stage {name!r}; it is a model, which must come first")
    steps = [*STAGES, *PRESETS, *(RERANKERS if trusted else ())]
    if is_first:
        raise ParameterError.unknown("model", name, [*MODELS, *steps])
    raise ParameterError.unknown("stage", name, steps)


def _is_class_path(name: str) -> bool:
    return "." in name and all(word.isidentifier() for word in name.split("."))


def _import_class(path: str) -> PartClass:
    if path.endswith(".py"):
        raise ParameterError(f"name the class and not its file, as in {path[:-3]}.MyClass")
    sys.path.extend(folder for folder in _further_folders if folder not in sys.path)
    try:
        found = pkgutil.resolve_name(path)
    except Exception as error:
        # Importing runs the user's code, which may fail in any way.
        raise ParameterError(f"cannot import {path}: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Model | Step)):
        raise ParameterError(
            f"{path} is neither a model nor a stage; name a subclass of ir_lm.Smoothing or"
            " ir_lm.Stage"
        )
    if inspect.isabstract(found):
        missing = ", ".join(sorted(found.__abstractmethods__))
        raise ParameterError(f"{path} is not complete; it must define {missing}")
    return found


def _defined_in_main(name: str) -> PartClass | None:
    """The class in the running script or notebook that prints under this name."""
    classes = {
        value
        for value in vars(sys.modules["__main__"]).values()
        if isinstance(value, type) and issubclass(value, Model | Step)
    }
    found = [kind for kind in classes if printed_name(kind).lower() == name.lower()]
    if len(found) > 1:
        paths = " or ".join(sorted(f"__main__.{kind.__name__}" for kind in found))
        raise ParameterError(f"several classes are called {name}; write {paths}")
    return found[0] if found else None
