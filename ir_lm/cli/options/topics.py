"""The options of every command that reads topics or judgements."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from ir_lm.cli.options.datasets import is_dataset, load_dataset
from ir_lm.errors import ParameterError

_TOPICS = Group("Topics")
_JUDGEMENTS = Group("Judgements")

TopicIdsOption = Annotated[
    Literal["auto", "given", "position"],
    Parameter(
        help="Keep the ids as given, or number the topics from 1 by position. With auto, only"
        " Cranfield's are numbered by position, as its judgements are."
    ),
]
EncodingOption = Annotated[str, Parameter(help="The encoding of the files, such as latin-1.")]


@Parameter(name="*", group=_TOPICS)
@dataclass(frozen=True, kw_only=True)
class TopicChoices:
    """For a command that has --encoding among its other options."""

    topic_field: Annotated[
        str | None,
        Parameter(
            help="The part of a topic to search for: title, description, narrative, or several,"
            " as in title+description. By default the title, or the only text there is."
        ),
    ] = None
    topic_ids: TopicIdsOption = "auto"

    def read(self, path: Path | str, encoding: str = "utf-8") -> dict[str, str]:
        from ir_lm.formats.judgements.topics import read_topics

        if is_dataset(path):
            return load_dataset(path).topics(self.topic_field, ids=self.topic_ids)
        return read_topics(path, self.topic_field, ids=self.topic_ids, encoding=encoding)


@Parameter(name="*", group=_TOPICS)
@dataclass(frozen=True, kw_only=True)
class TopicOptions(TopicChoices):
    encoding: EncodingOption = "utf-8"

    def read(self, path: Path | str, encoding: str | None = None) -> dict[str, str]:
        return super().read(path, encoding or self.encoding)


@Parameter(name="*", group=_JUDGEMENTS)
@dataclass(frozen=True, kw_only=True)
class JudgementOptions:
    relevance_level: Annotated[
        int, Parameter(alias="-l", help="The lowest grade that counts as relevant.")
    ] = 1
    split: Annotated[
        str | None, Parameter(help="Which judgements of a BEIR folder to use; test by default.")
    ] = None
    grades: Annotated[
        Literal["auto", "given", "cranfield"],
        Parameter(
            help="Keep the grades as given, or read them as Cranfield's codes, where 1 is the best."
            " With auto, only Cranfield's own file is read so."
        ),
    ] = "auto"

    def read(self, path: Path | str, encoding: str = "utf-8") -> dict[str, dict[str, int]]:
        from ir_lm.formats.judgements.qrels import read_qrels

        if is_dataset(path):
            if self.split or self.grades == "cranfield":
                raise ParameterError(f"--split and --grades are for files, not for {path}")
            return load_dataset(path).qrels()
        return read_qrels(path, split=self.split, grades=self.grades, encoding=encoding)
