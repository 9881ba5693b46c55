"""Markdown tables in which each speed stands beside its ratio to the fastest peer."""

from collections.abc import Mapping, Sequence

from benchmarks.engines import OURS
from benchmarks.engines.base import Engine
from benchmarks.measure import Indexing, Searching

MEGABYTE = 1e6
RATIO = "× fastest peer"


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def ratios(speeds: Mapping[Engine, float]) -> dict[Engine, str]:
    """Above 1 is faster. An engine that had only part of the corpus is not compared."""
    whole = {engine: speed for engine, speed in speeds.items() if not engine.document_cap}
    fastest = max((speed for engine, speed in whole.items() if engine.name != OURS), default=0)
    return {
        engine: f"{speed / fastest:.2f}" if fastest and engine in whole else "–"
        for engine, speed in speeds.items()
    }


def label(engine: Engine) -> str:
    cap = f" (at most {engine.document_cap:,} documents)" if engine.document_cap else ""
    return f"{engine.name} {engine.version()}{cap}"


def indexing_table(results: Mapping[Engine, Indexing]) -> str:
    ratio = ratios({engine: 1 / result.cost.seconds for engine, result in results.items()})
    rows = [
        [
            label(engine),
            f"{result.cost.seconds:.1f}",
            ratio[engine],
            f"{result.size / MEGABYTE:,.1f}",
            f"{result.cost.peak_private_bytes / MEGABYTE:,.0f}",
        ]
        for engine, result in results.items()
    ]
    return markdown(["Indexing", "Seconds", RATIO, "Size, MB", "Peak private memory, MB"], rows)


def searching_table(results: Mapping[Engine, Searching]) -> str:
    ratio = ratios({engine: result.queries_per_second for engine, result in results.items()})
    rows = [
        [
            label(engine),
            f"{result.queries_per_second:,.0f}",
            ratio[engine],
            engine.model,
            result.batch.algorithm,
            f"{result.timing.hits / result.batch.queries:,.1f}",
        ]
        for engine, result in results.items()
    ]
    batch = next(iter(results.values())).batch
    title = f"Search, k = {batch.k}, {batch.threads} thread{'s' * (batch.threads > 1)}"
    return markdown([title, "Queries/s", RATIO, "Model", "Algorithm", "Hits a query"], rows)
