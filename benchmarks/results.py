"""The suite's figures: kept by row in the work folder, and printed as one table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from benchmarks.tables import markdown


def two_digits(figure: float) -> str:
    """The figure to the digits that repeat from run to run, as in 23,000 or 0.50."""
    rounded = float(f"{figure:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


@dataclass(frozen=True)
class Line:
    workload: str
    unit: str
    """A rate ends in "/s"; of anything else, less is better."""
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    earlier: tuple[str, ...] = ()
    """The peers whose figures are not from the same run as ours."""

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def fastest(self) -> str | None:
        return (max if self.is_rate else min)(self.peers, key=self.peers.__getitem__, default=None)

    def cells(self) -> list[str]:
        own, name = [self.workload, self._spelt(self.ours)], self.fastest
        if name is None:
            return [*own, "–", "–", "–"]
        best = self.peers[name]
        ratio = self.ours / best if self.is_rate else best / self.ours
        label = name + " †" * (name in self.earlier)
        return [*own, self._spelt(best), label, two_digits(ratio)]

    def _spelt(self, figure: float) -> str:
        return f"{two_digits(figure)} {self.unit}"


@dataclass(frozen=True)
class Results:
    folder: Path

    def load(self, row: str) -> list[Line]:
        path = self.folder / f"{row}.json"
        return msgspec.json.decode(path.read_bytes(), type=list[Line]) if path.exists() else []

    def save(self, row: str, lines: Iterable[Line], left_out: Iterable[str] = ()) -> None:
        """The peers that were left out of this run keep their earlier figures."""
        before = {line.workload: line.peers for line in self.load(row)}
        left_out, merged = set(left_out), []
        for line in lines:
            kept = {it: old for it, old in before.get(line.workload, {}).items() if it in left_out}
            merged.append(replace(line, peers=kept | line.peers, earlier=tuple(kept)))
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{row}.json").write_bytes(msgspec.json.encode(merged))

    def table(self, rows: Iterable[str]) -> str:
        cells = [line.cells() for row in rows for line in self.load(row)]
        table = markdown(["Workload", "ir-lm", "Fastest peer", "Which", "Ratio"], cells)
        return table + "\n\n† From an earlier run." * ("†" in table)
