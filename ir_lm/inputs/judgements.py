"""The options that say how judgements and runs are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ir_lm.errors import ParameterError
from ir_lm.inputs.sources import is_dataset, load_dataset, own_options, picked_columns
from ir_lm.options import option

if TYPE_CHECKING:
    from ir_lm.formats.judgements.ranked_lists import RankedList


@dataclass(frozen=True, kw_only=True)
class JudgementInput:
    """How relevance judgements are read."""

    relevance_level: float = 1
    """The lowest grade that counts as relevant."""

    split: str | None = None
    """Which judgements of a folder to use; test by default."""

    grades: Literal["auto", "given", "cranfield"] = "auto"
    """Keep the grades as given, or read them as Cranfield's codes, where 1 is the best. With auto,
    only Cranfield's own file is read so."""

    qrels_columns: tuple[str, ...] = ()
    """Which column of the judgements is the query, the document or the grade, by name or number,
    as in document=sku,grade=3. With grade=none, every row is relevant."""

    qrels_encoding: str | None = None
    """The encoding of the judgements, if it is not that of --encoding."""

    def read(self, source: str, encoding: str) -> dict[str, dict[str, float]]:
        """For each query, the grade of each judged document, from a file or a data set."""
        from ir_lm.formats.judgements.qrels import read_qrels

        if is_dataset(source):
            if self.split or self.grades == "cranfield" or self.qrels_columns:
                raise ParameterError(
                    f"{option('split')} and {option('grades')} are for files, as is"
                    f" {option('qrels_columns')}, not for {source}"
                )
            return load_dataset(source).qrels()
        with own_options("qrels", "columns", "encoding"):
            return read_qrels(
                source,
                split=self.split,
                grades=self.grades,
                columns=picked_columns("qrels_columns", self.qrels_columns),
                encoding=self.qrels_encoding or encoding,
            )


@dataclass(frozen=True, kw_only=True)
class RunInput:
    """How run files are read."""

    run_columns: tuple[str, ...] = ()
    """Which column of a run is the query, the document, and the score or the rank, by name or
    number, as in query=1,document=2,score=3."""

    run_encoding: tuple[str, ...] = ()
    """The encoding of the runs. Give it once for all, or once for each in their order."""

    def read(
        self, paths: Sequence[str | Path], encoding: str = "utf-8"
    ) -> Iterator[dict[str, "RankedList"]]:
        """Each run in its turn, so that only one need be held."""
        from ir_lm.formats.judgements.runs import read_run

        encodings = self.run_encoding or (encoding,)
        if len(encodings) not in (1, len(paths)):
            raise ParameterError(
                f"give {option('run_encoding')} once for all runs, or once for each"
            )
        columns = picked_columns("run_columns", self.run_columns)

        def read_one(path: str | Path, own_encoding: str) -> dict[str, "RankedList"]:
            with own_options("run", "columns", "encoding"):
                return read_run(path, columns=columns, encoding=own_encoding)

        return map(read_one, paths, cycle(encodings))
