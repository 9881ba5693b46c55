"""The flags that choose a page of results, and what is counted beside it."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag, Repeated
from ir_lm.cli.output import print_lines

if TYPE_CHECKING:
    from ir_lm.ranking.results.hits import Hits
    from ir_lm.storage.reader.snapshot import Snapshot


@Parameter(name="*", group="Pages")
@dataclass(frozen=True, kw_only=True)
class PageOptions:
    """Which of the results are shown, in which order, and with which counts."""

    offset: int = 0
    """Pass over so many results first."""

    sort: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = ()
    """Sort by this key, as in year, or -year for the greatest first. Repeat it to settle ties."""

    total: Flag = False
    """Count all the documents that match. JSON is then an object, with the results under hits."""

    facet: Repeated = ()
    """Count them by their values under this key too. Repeat it for more keys."""

    facet_values: int = 20
    """How many values of each key to show, the commonest first."""

    @property
    def is_counting(self) -> bool:
        """Whether anything is to be counted."""
        return self.total or bool(self.facet)

    def check(self, snapshot: "Snapshot") -> None:
        """Refuse a key that no document has."""
        from ir_lm.parameters import checked
        from ir_lm.ranking.matches.ranks import sort_keys
        from ir_lm.ranking.query.queries import MAX_K
        from ir_lm.storage.reader.keys import require_known

        checked("--facet-values", self.facet_values, 1, MAX_K, whole=True)
        for key in (*self.facet, *(key.key for key in sort_keys(self.sort, snapshot))):
            require_known(snapshot, key)

    def counts(self, hits: "Hits") -> dict[str, Any]:
        """The total and the facets, as the server gives them."""
        facets = {}
        for key in self.facet:
            commonest = islice(hits.facet(key).items(), self.facet_values)
            facets[key] = [{"value": value, "count": count} for value, count in commonest]
        return {"total": hits.total, "facets": facets}

    def print_counts(self, hits: "Hits") -> None:
        """Print the total, and under each key its commonest values with their counts."""
        from ir_lm.storage.segment.metadata import spelling

        lines = [f"matching documents: {hits.total:,}"]
        for key in self.facet:
            counts = hits.facet(key)
            shown = list(islice(counts.items(), self.facet_values))
            lines.append(f"by {key}:")
            lines += [f"{count:>9,}  {spelling(value)}" for value, count in shown]
            if len(shown) < len(counts):
                lines.append(f"{'':>9}  … of {len(counts):,} values")
        print_lines(lines)
