"""Pretrained models that read a query together with each of some texts, and score each text."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError
from ir_lm.neural.loading import ONLY_DATA, ONLY_SAFETENSORS, device, library, loading, model_folder

TEXT_PLACE = "{text}"
"""Where a prompt has the document's text."""

_MODELS_KEPT = 2
"""Enough for one reranker after another. Each may take gigabytes."""

_TOKENS_AT_ONCE = 1024
"""More keeps a GPU busier, and costs memory and padding."""

_loading_lock = threading.Lock()


class TextScorer(ABC):
    """A loaded model. Threads take turns at it: a tokeniser has state, and PyTorch own threads."""

    @abstractmethod
    def __init__(self, name: str) -> None:
        self._name = name
        self._turn = threading.Lock()


Scorer = TypeVar("Scorer", bound=TextScorer)


def loaded(kind: type[Scorer], name: str) -> Scorer:
    """The model of this name or folder, which all rankings and threads share."""
    with _loading_lock:
        return cast(Scorer, _load(kind, name))


@lru_cache(_MODELS_KEPT)
def _load(kind: type[TextScorer], name: str) -> TextScorer:
    with loading(name):
        return kind(name)


class PairClassifier(TextScorer):
    """A cross-encoder, as Sentence Transformers runs it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        folder = model_folder(name)
        architecture = _architecture(folder)
        # The library would give any other model an untrained last layer, and so random scores.
        if not architecture.endswith("ForSequenceClassification"):
            raise InputError(
                f"{name} is no cross-encoder, but a {architecture}; name one such as"
                " cross-encoder/ms-marco-MiniLM-L6-v2"
            )
        self._model = library("sentence_transformers").CrossEncoder(
            str(folder), device=device(), model_kwargs=dict(ONLY_SAFETENSORS), **ONLY_DATA
        )
        if self._model.num_labels != 1:
            raise InputError(
                f"{name} chooses among {self._model.num_labels} labels, where a reranker must give"
                " one score"
            )

    def scores(self, query: str, texts: Sequence[str]) -> Float64Array:
        """What the model predicts for the query with each text."""
        pairs = [(query, text) for text in texts]
        with self._turn:
            # Small batches of like length waste little on padding.
            scores = self._model.predict(pairs, batch_size=8, show_progress_bar=False)
        return np.asarray(scores, np.float64)


class QueryGenerator(TextScorer):
    """A language model, which tells how likely it would be to write a query after each text."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._torch = library("torch")
        transformers = library("transformers")
        kinds = library("transformers.models.auto.modeling_auto")
        folder = model_folder(name)
        architecture = _architecture(folder)
        with_encoders = kinds.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES.values()
        self._has_encoder = architecture in with_encoders
        if self._has_encoder:
            loader = transformers.AutoModelForSeq2SeqLM
        elif architecture in kinds.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values():
            loader = transformers.AutoModelForCausalLM
        else:
            raise InputError(
                f"{name} is no language model that writes text, but a {architecture}; name one"
                " such as google/flan-t5-base"
            )
        # Most processors are slow at the half precision in which many models are saved.
        dtype = "float32" if device() == "cpu" else "auto"
        model = loader.from_pretrained(folder, dtype=dtype, **ONLY_DATA, **ONLY_SAFETENSORS)
        self._model = model.to(device())
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **ONLY_DATA)

    def scores(self, query: str, texts: Sequence[str], prompt: str, tokens: int) -> Float64Array:
        """The natural log of the query's probability after the prompt, with each text in it.

        The model reads at most so many `tokens` at once. A text loses its end to fit.
        """
        tokens = min(tokens, getattr(self._model.config, "max_position_embeddings", tokens))
        with self._turn, self._torch.inference_mode():
            if self._has_encoder:
                target = self._tokens(query)
                room = tokens
            else:
                # The query goes on from the prompt, as any next word does, and shares its room.
                target = self._tokens(f" {query}", add_special_tokens=False)
                room = tokens - len(target)
            if len(target) > tokens or len(self._tokens(prompt)) >= room:
                raise InputError(
                    f"{self._name} reads {tokens:,} tokens at once, which is too few for a query of"
                    f" {len(target):,}, the prompt and a text; shorten the query"
                )
            contexts = [self._context(prompt, text, room) for text in texts]
            scores = np.empty(len(texts))
            for rows in _batches([len(context) + len(target) for context in contexts]):
                scores[rows] = self._log_probabilities(target, [contexts[row] for row in rows])
        return scores

    def _tokens(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        encoded = self._tokenizer(text, add_special_tokens=add_special_tokens, verbose=False)
        return list(encoded["input_ids"])

    def _context(self, prompt: str, text: str, room: int) -> list[int]:
        """The tokens of the prompt with a text in it. What follows the text is never cut."""
        before, _, after = prompt.partition(TEXT_PLACE)
        context = self._tokens(before + text + after)
        if len(context) > room:
            ending = len(self._tokens(after))
            del context[room - ending : len(context) - ending]
        return context

    def _log_probabilities(self, target: list[int], contexts: list[list[int]]) -> list[float]:
        """For each context, the sum of the logs of the probabilities of the target's tokens."""
        targets = self._torch.tensor([target] * len(contexts), device=self._model.device)
        if self._has_encoder:
            ids, mask = self._padded(contexts, "right")
            output = self._model(ids, attention_mask=mask, labels=targets, use_cache=False)
        else:
            # With the padding on the left, the target's tokens are the last of every row.
            ids, mask = self._padded([context + target[:-1] for context in contexts], "left")
            output = self._model(
                ids,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0),
                logits_to_keep=len(target),
                use_cache=False,
            )
        logs = output.logits[:, -len(target) :].float().log_softmax(-1)
        return list(logs.gather(2, targets[:, :, None]).sum((1, 2)).tolist())

    def _padded(self, rows: list[list[int]], side: str) -> tuple[Any, Any]:
        """The rows as one tensor, and the mask that hides their padding from the model."""
        pad = self._torch.nn.utils.rnn.pad_sequence
        tensors = [self._torch.tensor(row, device=self._model.device) for row in rows]
        ones = list(map(self._torch.ones_like, tensors))
        ids = pad(tensors, batch_first=True, padding_side=side)
        return ids, pad(ones, batch_first=True, padding_side=side)


def _architecture(folder: Path) -> str:
    """The name of the class that a model's weights were saved from."""
    config = library("transformers").AutoConfig.from_pretrained(folder, **ONLY_DATA)
    return str(config.architectures[0]) if config.architectures else "model of no stated kind"


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The numbers of some rows, in batches of like length, the longest first."""
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while waiting:
        size = max(_TOKENS_AT_ONCE // lengths[waiting[0]], 1)
        yield waiting[:size]
        del waiting[:size]
