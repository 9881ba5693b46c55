"""The names that `ir_lm.ranking.spelling` replaces, until their callers have moved."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from typing import Any

from ir_lm.parameters import read_value as parse_value
from ir_lm.ranking import spelling
from ir_lm.ranking.spelling import DEFAULT_MODEL, Ranking, RankingLike, as_pipeline, full_name
from ir_lm.ranking.spelling.syntax import split_setting

__all__ = ["DEFAULT_MODEL", "Ranking", "RankingLike", "as_pipeline", "full_name", "parse_value"]


def named(name: str, /, **parameters: Any) -> Ranking:
    return with_parameters(name, parameters)


def with_parameters(ranker: RankingLike, parameters: Mapping[str, Any]) -> Ranking:
    return spelling.with_parameters(as_pipeline(ranker), parameters)


def declared_parameters(ranker: RankingLike) -> dict[str, Field[Any]]:
    parts: Any = as_pipeline(ranker).parts
    return {
        f"{part.name}." * (at > 0) + field.name.rstrip("_"): field
        for at, part in enumerate(parts)
        for field in fields(part)
    }


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    return {name: parse_value(text) for name, text in map(split_setting, settings)}
