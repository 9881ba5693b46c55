"""Getting the run of any kind of system on a testbed, and the time that it takes a query."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

from ir_lm.evaluation.experiments.cross_validation import cross_validate, tuned_start
from ir_lm.evaluation.experiments.fitted import is_fitted
from ir_lm.evaluation.experiments.folds import Folds, split_topics
from ir_lm.evaluation.experiments.grids import Setting
from ir_lm.evaluation.experiments.systems import OWN_SYSTEMS, Fused
from ir_lm.evaluation.experiments.testbed import OutsideSystem, Testbed
from ir_lm.evaluation.experiments.tunable import Tunable
from ir_lm.evaluation.measures.names import Measure
from ir_lm.formats.judgements.ranked_lists import RankedIds
from ir_lm.parameters import write_value
from ir_lm.ranking.spelling import Ranking, with_parameters

_MOST_TIMED_TOPICS = 300
_TIMED_ROUNDS = 2
"""The quickest counts, so that loading kernels and reading the index from disk do not."""


def is_cross_validated(system: object) -> bool:
    """Whether the system, or any that it fuses, is tuned fold by fold."""
    if isinstance(system, Fused):
        return any(map(is_cross_validated, system.parts.values()))
    return isinstance(system, Tunable)


class SystemRun(NamedTuple):
    """What one system found."""

    run: Mapping[str, RankedIds]
    fold_settings: tuple[Setting, ...] = ()
    """If it was cross-validated, the setting that each fold was searched with."""
    best_setting: Setting | None = None
    """And the setting that was best on all the topics."""


@dataclass
class Runner:
    """Runs systems on one testbed, each of them once."""

    testbed: Testbed
    measure: Measure
    """What cross-validated systems maximise."""
    folds: Folds
    seed: int
    _done: dict[int, SystemRun] = field(default_factory=dict, init=False)

    @cached_property
    def fold_topics(self) -> list[list[str]]:
        """The members of each fold, which all cross-validated systems share."""
        return split_topics(self.testbed.qrels, self.folds, self.seed)

    def result(self, system: object, name: str) -> SystemRun:
        """What the system finds. Messages call it `name`."""
        if id(system) not in self._done:
            self._done[id(system)] = self.run(system, name)
        return self._done[id(system)]

    def run(self, system: object, name: str) -> SystemRun:
        """Do the work of `result`."""
        if isinstance(system, OWN_SYSTEMS):
            return SystemRun(self.testbed.search(system))
        if isinstance(system, Tunable):
            tuning = cross_validate(self.testbed, system, self.measure, self.fold_topics)
            settings = tuple(fold.setting for fold in tuning.folds)
            return SystemRun(tuning.run, settings, tuning.best_setting)
        if isinstance(system, Fused):
            runs = [self.result(part, label).run for label, part in system.parts.items()]
            return SystemRun(system.of(runs, self.testbed.options["k"]))
        return SystemRun(self.testbed.outside_run(system, name))

    def description(self, system: Any, name: str) -> str:
        """The system in full, for the record."""
        if isinstance(system, OWN_SYSTEMS):
            return str(self.model(system, name))
        if isinstance(system, Fused):
            parts = [f"{it} [{self.description(part, it)}]" for it, part in system.parts.items()]
            options = [f"{option}={value}" for option, value in system.options.items()]
            return ", ".join([f"fusion of {' and '.join(parts)}", *options])
        if not isinstance(system, Tunable):
            return "outside run"
        settings = self.result(system, name).fold_settings
        chosen = [
            f"{parameter} = {', '.join(write_value(setting[parameter]) for setting in settings)}"
            for parameter in settings[0]
        ]
        start = tuned_start(self.testbed, system.ranking)
        return f"{start}, cross-validated for {self.measure.name}; by fold, {'; '.join(chosen)}"

    def model(self, ranking: Any, name: str) -> Ranking:
        """One of our rankings, with its parameters as they are on this index."""
        known = getattr(self.result(ranking, name).run, "model", None)
        return cast(Ranking, known or self.testbed.index_for(ranking).resolve(ranking))

    def is_fitted(self, system: object) -> bool:
        """Whether the system's parameters were chosen on the topics that are to score it."""
        if isinstance(system, Fused):
            return any(map(self.is_fitted, system.parts.values()))
        if isinstance(system, Tunable):
            system = system.ranking
        return isinstance(system, OWN_SYSTEMS) and is_fitted(system, self.testbed.topics.values())

    def times(self, systems: Mapping[str, object]) -> dict[str, float]:
        """The milliseconds that a query takes, for each system that can be timed."""
        times = {name: self._milliseconds(system, name) for name, system in systems.items()}
        return {name: value for name, value in times.items() if value is not None}

    def _milliseconds(self, system: object, name: str) -> float | None:
        if isinstance(system, Fused):
            times = self.times(system.parts)
            return sum(times.values()) if len(times) == len(system.parts) else None
        if isinstance(system, Tunable) and self.testbed.qrels:
            start = tuned_start(self.testbed, system.ranking)
            system = with_parameters(start, self.result(system, name).best_setting or {})
        return self.time(system) if isinstance(system, (*OWN_SYSTEMS, OutsideSystem)) else None

    def time(self, system: Any) -> float:
        """The milliseconds for one query on one thread, as the mean of a batch."""
        sample = self.testbed.sampled(_MOST_TIMED_TOPICS)
        sample = replace(sample, options=sample.options | {"threads": 1})
        rounds = []
        for _ in range(_TIMED_ROUNDS):
            start = time.perf_counter()
            if isinstance(system, OWN_SYSTEMS):
                # Our hits make their ids only when asked, and another engine's come with them.
                for hits in sample.search_quietly(system).values():
                    _ = hits.ids
            else:
                system.search_many(sample.topics, k=sample.options["k"])
            rounds.append(time.perf_counter() - start)
        return 1000 * min(rounds) / len(sample.topics)
