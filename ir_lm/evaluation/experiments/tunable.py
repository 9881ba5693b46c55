"""A ranking with parameters that are left to be tuned, as in `dirichlet:mu=tune`.

`tune` alone stands for the parameter's usual values. Others go in brackets, as in
`mu=tune(100,500)` or `mu=tune(10..5000:20)`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ir_lm.errors import ParameterError
from ir_lm.evaluation.experiments.grids import Grid, checked_grid
from ir_lm.ranking.spelling import Ranking, as_pipeline, parse_ranking, written_parameters
from ir_lm.ranking.spelling.names import find_class
from ir_lm.ranking.spelling.settings import find_name, parameters_of
from ir_lm.ranking.spelling.syntax import WrittenPart, split_ranking
from ir_lm.ranking.stages import PRESETS
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.smoothing import Auto, TwoStage

_TUNE = re.compile(r"tune(?:\((?P<values>.*)\))?", re.IGNORECASE | re.DOTALL)
_SEVERAL = re.compile(r",|\.\.")


@dataclass(frozen=True)
class Tunable:
    """A ranking, and the values to try for some of its parameters."""

    ranking: Ranking
    grid: Mapping[str, object] = field(default_factory=dict)
    """Each parameter's values, as `tune` takes them."""
    fixed: tuple[str, ...] = ()
    """The parameters that the spelling gave a value."""

    @classmethod
    def parse(cls, text: str, *, trusted: bool) -> "Tunable":
        """Read a ranking's spelling, in which any number of values may be `tune`."""
        grid: dict[str, str | None] = {}
        parts = split_ranking(text)
        rest = []
        for part in parts:
            kept = []
            for key, value in part.settings.items():
                match = _TUNE.fullmatch(value)
                if match is None:
                    kept.append(f"{key}={value}")
                elif match["values"] is not None and not _SEVERAL.search(match["values"]):
                    raise ParameterError(f"give {key} several values to try, as in tune(1,2,3)")
                else:
                    grid[_name_in(part, key, part is parts[0], trusted)] = match["values"]
            rest.append(f"{part.name}:{','.join(kept)}")
        spelling = "+".join(rest) if grid else text
        ranking = parse_ranking(spelling, trusted=trusted)
        return cls(ranking, grid, written_parameters(spelling, trusted=trusted))

    def check(self) -> Grid:
        """The values to try. Any that is wrong is refused before there is an index to try it on."""
        pipeline = as_pipeline(self.ranking)
        # On any index, `auto` becomes a two-stage model.
        if isinstance(pipeline.model, Auto):
            pipeline = Pipeline(TwoStage(), pipeline.stages)
        return checked_grid(pipeline, self.grid)


def _name_in(part: WrittenPart, key: str, is_first: bool, trusted: bool) -> str:
    """The full name of the part's own parameter. Any other key is left for the whole ranking."""
    if part.name.lower() in PRESETS:
        return key
    kind = find_class(part.name, is_first=is_first, trusted=trusted)
    return find_name(key, parameters_of(kind)) or key
