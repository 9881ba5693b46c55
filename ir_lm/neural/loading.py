"""Loading a pretrained model as data: settings, a vocabulary and weights in safetensors.

Every model is loaded in the same two steps. `model_folder` finds its files and checks them, and the
model's library then reads that folder, with no leave to fetch or run anything:

    folder = model_folder(name)
    with loading(name):
        model = AutoModel.from_pretrained(folder, **ONLY_DATA, **ONLY_SAFETENSORS).to(device())
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ir_lm.errors import InputError, IrLmError, require

ONLY_DATA = MappingProxyType({"trust_remote_code": False, "local_files_only": True})
"""Keywords for whatever loads a model, a tokeniser or a configuration from a checked folder."""

ONLY_SAFETENSORS = MappingProxyType({"use_safetensors": True})
"""Keywords for whatever loads weights. Other formats are pickles, which can hold code."""

_DATA_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.codes", "*.jinja"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]


def library(module: str) -> Any:
    """Import one of the libraries of the extra `neural`, or say how to install it."""
    return require(module, "neural")


def device() -> str:
    """The GPU, such as "cuda" or "mps", if PyTorch can use one, and otherwise "cpu"."""
    accelerator = library("torch").accelerator.current_accelerator(check_available=True)
    return "cpu" if accelerator is None else str(accelerator.type)


def model_folder(name: str | os.PathLike[str], *, download: bool = True) -> Path:
    """The checked folder of a model that is named by its path, or by its name on Hugging Face.

    Only a name that the user gave may be downloaded. Any other must be in the cache already.
    """
    library("transformers")  # Without it, a download would be in vain.
    with loading(name):
        folder = Path(name) if Path(name).is_dir() else _from_hub(os.fspath(name), download)
        _refuse_code(folder, name)
        _refuse_pickles(folder, name)
    return folder


@contextmanager
def loading(name: object) -> Iterator[None]:
    """Turn a library's failure to load a model into one message, and draw none of its bars."""
    bars = library("transformers.utils.logging")
    had_bars = bars.is_progress_bar_enabled()
    bars.disable_progress_bar()
    weights_log = logging.getLogger("transformers.modeling_utils")
    false_alarm = _FalseAlarm()
    weights_log.addFilter(false_alarm)
    try:
        yield
    except IrLmError:
        raise
    except Exception as error:  # The libraries share no type of error.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"cannot load the model {name}: {cause}") from error
    finally:
        weights_log.removeFilter(false_alarm)
        if had_bars:
            bars.enable_progress_bar()


class _FalseAlarm(logging.Filter):
    """Transformers overrides Flan-T5's `tie_word_embeddings=False`, and then asks for it.

    It loads the right weights all the same. Setting it again would also untie the embeddings of the
    encoder and the decoder, which the weights' file may hold only once.
    """

    def filter(self, record: logging.LogRecord) -> bool:
        return "we will NOT tie them" not in record.getMessage()


def _from_hub(name: str, download: bool) -> Path:
    hub = library("huggingface_hub")
    try:
        folder = hub.snapshot_download(
            name,
            allow_patterns=_DATA_FILES,
            ignore_patterns=_OTHER_RUNTIMES,
            local_files_only=not download,
        )
    except hub.errors.HFValidationError:
        raise InputError(f"there is no folder {name} to load a model from") from None
    except hub.errors.RepositoryNotFoundError:
        raise InputError(f"{name} is no folder, and no public model on Hugging Face") from None
    except hub.errors.LocalEntryNotFoundError:
        reason = ", and Hugging Face cannot be reached" if download else ""
        raise InputError(f"the model {name} is not on this machine{reason}") from None
    return Path(folder)


def _refuse_code(folder: Path, name: object) -> None:
    """Without its own code such a model would not load or, worse, would load as another kind."""
    has_code = any(_names_code(_settings(path)) for path in folder.rglob("*config.json"))
    for path in folder.glob("modules.json"):
        classes = [module["type"] for module in _settings(path)]
        has_code |= not all(each.startswith("sentence_transformers.") for each in classes)
    if has_code:
        raise InputError(f"the model {name} needs code of its own, which ir-lm never runs")


def _names_code(settings: dict[str, Any]) -> bool:
    """Whether the settings of a network, a tokeniser or a layer name a class of the model's own."""
    # A name without a dot, such as "gelu", is one of the library's.
    package, dot, _ = str(settings.get("activation_function")).partition(".")
    return bool(settings.get("auto_map") or (dot and package != "torch"))


def _refuse_pickles(folder: Path, name: object) -> None:
    """Each module has a folder, in which it would fall back on a pickle if it found no other."""
    with_weights = {path.parent for path in folder.rglob("model*.safetensors")}
    with_pickles = {path.parent for path in folder.rglob("pytorch_model*.bin")}
    if not with_weights or with_pickles - with_weights:
        raise InputError(
            f"the model {name} lacks weights in the safetensors format, and ir-lm loads no others,"
            " since a pickle can hold code"
        )


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes())
