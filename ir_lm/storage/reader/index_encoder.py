"""Finding the encoder that an index was built with, and refusing any other.

An encoder is known by what it does, since names prove nothing: a folder may have been moved or
overwritten, and two objects of one class may differ. So it must give some vectors again. Those are
a probe's that the manifest records or, for a user's object, those of a few stored documents.
"""

import secrets
import threading
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from ir_lm.arrays import Float64Array, Int16Array
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.neural.encoders import Encoder, EncoderChoice, is_name, name_of
from ir_lm.options import option
from ir_lm.records import Text, as_string
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.manifest import EncoderRecord
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.vectors import LENGTH, as_vector, in_fixed_point

_PROBE = "The quick brown fox jumps over the lazy dog, and 12 tides follow the moon."
_DOCUMENTS_SAMPLED = 3
_MOST_DISTANCE = 0.05 * LENGTH
"""This is a cosine of 0.999. Another device moves a vector far less, and another model far more."""


def text_to_encode(fields: Mapping[str, Text]) -> str:
    """A document's fields, a line each, in an order that no history changes."""
    return "\n".join(as_string(fields[name]) for name in in_column_order(fields) if fields[name])


class IndexEncoder:
    """The encoder of an open index. It is loaded and checked when it is first needed, and kept.

    `given` is what the user named, if anything. Without it, the recorded model is loaded from this
    machine alone, so that someone else's index cannot start a download.
    """

    def __init__(self, given: EncoderChoice | None = None) -> None:
        # A folder's path is made whole, since another process may work in another folder.
        self._given = name_of(given) if is_name(given) else given
        self._encoder: Encoder | None = None
        self._stamp: str | None = None
        """That of the last record which `_encoder` is known to match."""
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._given,)

    def new_record(self, options: BuildOptions) -> EncoderRecord:
        """Load the given encoder for a new index, and describe it for the manifest."""
        assert self._given is not None
        encoder = Encoder(self._given, options.query_prompt, options.document_prompt)
        if encoder.is_pretrained:
            message = "encoding with %s; before queries: %r; before documents: %r"
            notices.info(message, encoder.name, *encoder.prompts.values())
        # A user's object may know only the user's texts, so it is probed only if none is stored.
        needs_probe = encoder.is_pretrained or options.minimal
        self._encoder = encoder
        self._stamp = secrets.token_hex(8)
        return EncoderRecord(
            name=encoder.name,
            is_named=encoder.is_named,
            query_prompt=encoder.prompts["query"],
            document_prompt=encoder.prompts["document"],
            probe=_encoded(encoder, [_PROBE])[0].tolist() if needs_probe else [],
            stamp=self._stamp,
        )

    def renewed(self, record: EncoderRecord) -> EncoderRecord:
        """The record with this encoder's name and a new stamp, for an index without documents."""
        name = self.of(record).name
        self._stamp = secrets.token_hex(8)
        return msgspec.structs.replace(record, name=name, stamp=self._stamp)

    def of(self, record: EncoderRecord, snapshot: Snapshot | None = None) -> Encoder:
        """The recorded encoder. Without a snapshot, it is checked against the probe alone."""
        with self._lock:
            if self._encoder is None or self._stamp != record.stamp:
                encoder = self._load(record)
                _require_same(encoder, record, snapshot)
                self._encoder = encoder
                self._stamp = record.stamp
            return self._encoder

    def of_index(self, snapshot: Snapshot) -> Encoder:
        """The encoder of a snapshot, which must have one."""
        if snapshot.manifest.encoder is None:
            raise ParameterError(f"the index was built without {option('encoder')}, so takes none")
        return self.of(snapshot.manifest.encoder, snapshot)

    def query_vector(self, snapshot: Snapshot, text: str) -> Float64Array:
        """Encode one query. It is zeros if the encoder finds no meaning in it.

        Queries are never encoded together, so that none has a bearing on another's results.
        """
        (row,) = self.of_index(snapshot).encode([text], "query")
        what = "the encoder's vector for the query"
        return as_vector(row, what, snapshot.vectors.dimensions, may_be_zeros=True)

    def _load(self, record: EncoderRecord) -> Encoder:
        prompts = (record.query_prompt, record.document_prompt)
        if self._given is not None:
            return Encoder(self._given, *prompts)
        if not record.is_named:
            raise ParameterError(
                f"the index was built with an object of the class {record.name} for its encoder;"
                " give that again, as in Index.open(path, encoder=...)"
            )
        try:
            return Encoder(record.name, *prompts, download=False)
        except InputError as error:
            raise InputError(
                f"the index needs its encoder, but {error}; to download it, or to say where it is,"
                f" name it with {option('encoder')}"
            ) from error


def zeros_for_nans(row: object) -> object:
    """Zeros for a row of NaNs, which is what comes of scaling zeros to length 1."""
    try:
        values = np.asarray(row, np.float64)
    except (TypeError, ValueError, OverflowError):
        return row
    return np.zeros(values.shape) if np.isnan(values).all() else row


def _require_same(encoder: Encoder, record: EncoderRecord, snapshot: Snapshot | None) -> None:
    if record.probe:
        texts = [_PROBE]
        expected = np.array([record.probe], np.int16)
    elif snapshot and snapshot.segments:
        live = snapshot.live_addresses()
        # Documents are in order of length, so the last are sure to have words if any has.
        addresses = live[:: -max(len(live) // _DOCUMENTS_SAMPLED, 1)][:_DOCUMENTS_SAMPLED]
        texts = [text_to_encode(snapshot.document(each).fields) for each in addresses.tolist()]
        expected = snapshot.vectors.gather(addresses)
    else:
        return
    found = _encoded(encoder, texts).astype(np.float64)
    if found.shape != expected.shape or _distance(found, expected) > _MOST_DISTANCE:
        raise ParameterError(
            f"the index was built with another encoder ({record.name}), whose vectors this one does"
            " not give; use that one as it was then, or build the index again"
        )


def _distance(first: Float64Array, second: Int16Array) -> float:
    return float(np.linalg.norm(first - second, axis=1).max())


def _encoded(encoder: Encoder, texts: Sequence[str]) -> Int16Array:
    rows = map(zeros_for_nans, encoder.encode(texts, "document"))
    vectors = [as_vector(row, "the encoder's vector", may_be_zeros=True) for row in rows]
    return in_fixed_point(vectors)
