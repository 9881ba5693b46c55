"""The one spelling of a ranking, as in `jm:lambda=0.3+rm3:terms=10`.

`syntax` cuts the text into parts, `names` finds the class or preset that each part names,
`settings` finds and replaces parameters, and `parser` puts these together.
"""

from ir_lm.ranking.spelling.names import also_import_from
from ir_lm.ranking.spelling.parser import (
    DEFAULT_MODEL,
    RankingLike,
    as_pipeline,
    as_ranking,
    parse_ranking,
    written_parameters,
)
from ir_lm.ranking.spelling.settings import (
    Ranking,
    declared_parameters,
    full_name,
    with_parameters,
    with_settings,
)

__all__ = [
    "DEFAULT_MODEL",
    "Ranking",
    "RankingLike",
    "also_import_from",
    "as_pipeline",
    "as_ranking",
    "declared_parameters",
    "full_name",
    "parse_ranking",
    "with_parameters",
    "with_settings",
    "written_parameters",
]
