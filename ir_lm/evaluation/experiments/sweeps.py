"""Running one ranking with many settings of its parameters, on one index."""

from collections.abc import Iterator, Mapping, Sequence

from ir_lm import progress
from ir_lm.evaluation.experiments.grids import Grid, Setting, settings_of, usual_grid
from ir_lm.evaluation.experiments.testbed import Testbed
from ir_lm.evaluation.measures.names import Measure
from ir_lm.evaluation.reports.plots import Curve
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.spelling import Ranking, as_pipeline, with_parameters
from ir_lm.ranking.spelling.settings import parameters_of


def sweep(
    testbed: Testbed, ranking: Ranking, settings: Sequence[Setting], measure: Measure
) -> Iterator[tuple[Run, list[float]]]:
    """For each setting, its run and the measure's value on each judged query."""
    with progress.task(f"Trying {ranking.name}", len(settings)) as advance:
        for setting in settings:
            run = testbed.search(with_parameters(ranking, setting))
            yield run, testbed.evaluate(run, [measure], ranking.name).values(measure)
            advance(1)


def sensitivity_curves(
    testbed: Testbed, rankings: Mapping[str, Ranking], measure: Measure, vary_stages: bool
) -> list[Curve]:
    """How each ranking fares as one parameter at a time moves away from the value in use."""
    curves = []
    for name, ranking in rankings.items():
        grid = usual_grid(ranking) if vary_stages else _quick_grid(ranking)
        for parameter, usual_values in grid.items():
            chosen = ranking.parameters[parameter]
            values = list(usual_values)
            if chosen is not None and chosen not in values:
                values.append(chosen)
            values.sort()
            trials = sweep(testbed, ranking, settings_of({parameter: values}), measure)
            figures = dict(zip(values, (measure.summarize(row) for _, row in trials), strict=True))
            curves.append(Curve(name, parameter, measure.name, figures, chosen))
    return curves


def _quick_grid(ranking: Ranking) -> Grid:
    """The parameters that are varied unasked, with their usual values.

    Each value costs a run, and a run with stages costs ten or more of a lone model's. So there
    only a user's own classes are varied, which are what the experiment is about.
    """
    pipeline = as_pipeline(ranking)
    varied: set[str] = set()
    for part in pipeline.parts:
        if not pipeline.stages or not type(part).__module__.startswith("ir_lm."):
            varied.update(parameters_of(type(part)))
    return {name: values for name, values in usual_grid(ranking).items() if name in varied}
