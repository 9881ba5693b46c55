"""Turning texts into vectors, with a Sentence Transformers model or with a user's own object."""

import copy
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Protocol, TypeGuard, cast

import numpy as np

from ir_lm.errors import InputError, ParameterError
from ir_lm.jit.workers import Workers, thread_count
from ir_lm.messages import shown
from ir_lm.neural.loading import ONLY_DATA, ONLY_SAFETENSORS, device, library, loading, model_folder
from ir_lm.options import option

Role = Literal["query", "document"]

_GPU_BATCH = 64
_TEXTS_AT_ONCE = 256
_TEXTS_FOR_PROCESSOR = 8
_PROMPT_NAMES = {"query": ["query"], "document": ["document", "passage", "corpus"]}
"""The names under which models' configurations keep their prompts."""


class EncodesTexts(Protocol):
    """A user's own encoder."""

    def encode(self, texts: list[str], /) -> Any:
        """A vector for each text, as the rows of an array or a list of lists."""


EncoderChoice = str | os.PathLike[str] | EncodesTexts
"""A model's name on Hugging Face, a model's folder, or an object."""


class Encoder:
    """A model or an object, with the prompt that goes before each query and each document.

    A prompt that is None is the model's own. Only a name that the user gave may `download`.
    """

    def __init__(
        self,
        choice: EncoderChoice,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        *,
        download: bool = True,
    ) -> None:
        self.is_named = is_name(choice)
        """Whether `name` is enough to load it again."""
        self.name = name_of(choice)
        self._model = cast(Any, _load(self.name, download) if self.is_named else choice)
        self.is_pretrained = any(
            kind.__module__.startswith("sentence_transformers.")
            for kind in type(self._model).__mro__
        )
        """Whether it is a Sentence Transformers model, named or not."""
        self.prompts: dict[Role, str] = {
            "query": self._prompt("query", query_prompt),
            "document": self._prompt("document", document_prompt),
        }
        self._is_on_processor = self.is_pretrained and self._model.device.type == "cpu"
        for_processors = _TEXTS_FOR_PROCESSOR * thread_count()
        self.texts_at_once = for_processors if self._is_on_processor else _TEXTS_AT_ONCE
        """How many texts to give to `encode`: enough for speed, and few enough to show progress."""
        # A model's tokeniser fails if two threads use it at once.
        self._lock = threading.Lock()
        self._twins = [self._model]
        """The model, and a copy that shares its weights for each further thread."""

    def encode(self, texts: Sequence[str], role: Role, threads: int | None = None) -> Any:
        """A row for each text, whose values have not been checked."""
        with self._lock:
            if self._is_on_processor:
                return self._encode_side_by_side(list(texts), role, threads)
            result = self._encode(self._model, list(texts), role)
        if hasattr(result, "cpu"):  # A tensor, which may be on a GPU.
            result = result.detach().cpu().double().numpy()
        rows = np.asarray(result) if hasattr(result, "__array__") else result
        is_listed = isinstance(rows, list | tuple) or (isinstance(rows, np.ndarray) and rows.ndim)
        if not is_listed or len(rows) != len(texts):
            raise InputError(
                "the encoder must give a vector for each text, as a list or an array, but for"
                f" {len(texts):,} it gave {shown(result)}"
            )
        return rows

    def _encode_side_by_side(self, texts: list[str], role: Role, threads: int | None) -> list[Any]:
        """Give each thread whole texts. Dividing one among threads would change its last bits."""
        # ONNX and OpenVINO have threads of their own, and their models cannot be copied.
        count = min(thread_count(threads), len(texts)) if self._model.backend == "torch" else 1
        self._twins += [_twin_of(self._model) for _ in range(len(self._twins), count)]
        rows: list[Any] = [None] * len(texts)

        def encode_share(number: int) -> None:
            rows[number::count] = self._encode(self._twins[number], texts[number::count], role)

        with _one_thread_a_call(), Workers(max(count, 1)) as workers:
            list(workers.map(encode_share, range(count)))
        return rows

    def _encode(self, model: Any, texts: list[str], role: Role) -> Any:
        encode = getattr(model, f"encode_{role}", model.encode)
        prompt = self.prompts[role]
        if not self.is_pretrained:
            return encode([prompt + text for text in texts])
        # Padding a text to the longest of its batch changes the last bits of its vector. A
        # processor is as fast with one text at a time, so only a GPU is given batches.
        size = 1 if self._is_on_processor else _GPU_BATCH
        return encode(texts, prompt=prompt, batch_size=size, show_progress_bar=False)

    def _prompt(self, role: Role, given: str | None) -> str:
        if given is not None or not self.is_pretrained:
            return given or ""
        names = [*_PROMPT_NAMES[role], self._model.default_prompt_name]
        return next(filter(None, map(self._model.prompts.get, names)), "")


def is_name(choice: object) -> TypeGuard[str | os.PathLike[str]]:
    """Whether this names a model or its folder, and is no object that encodes."""
    return isinstance(choice, str | os.PathLike)


def name_of(choice: EncoderChoice) -> str:
    """A folder's whole path, a model's whole name, or the name of an object's class."""
    if not is_name(choice):
        if isinstance(choice, type | bytes) or not callable(getattr(choice, "encode", None)):
            raise ParameterError(
                f"{option('encoder')} takes a model's name or folder, or an object with the method"
                f" encode(texts), not {shown(choice)}"
            )
        return type(choice).__qualname__
    name = os.fspath(choice)
    if not name:
        raise ParameterError(f"{option('encoder')} needs a model's name or folder")
    path = Path(name).expanduser()
    if not isinstance(choice, str) or path.is_dir():
        return str(path.absolute())
    # Sentence Transformers' own models are known by their short names.
    return name if "/" in name else f"sentence-transformers/{name}"


def _twin_of(model: Any) -> Any:
    """A copy of a model that has its own tokeniser, and the very same weights."""
    shared = {id(tensor): tensor for tensor in [*model.parameters(), *model.buffers()]}
    return copy.deepcopy(model, shared)


@contextmanager
def _one_thread_a_call() -> Iterator[None]:
    torch = library("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _load(name: str, download: bool) -> Any:
    folder = model_folder(name, download=download)
    model_class = library("sentence_transformers").SentenceTransformer
    with loading(name):
        return model_class(
            str(folder), device=device(), model_kwargs=dict(ONLY_SAFETENSORS), **ONLY_DATA
        )
