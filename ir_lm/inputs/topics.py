"""The options that say how topics are read."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal, Self

from ir_lm.errors import ParameterError
from ir_lm.inputs.sources import is_dataset, load_dataset, own_options
from ir_lm.options import option


@dataclass(frozen=True, kw_only=True)
class TopicInput:
    """Which text and which id each topic gives."""

    topic_field: str | None = None
    """The part of a topic to search for: title, description, narrative, or several, as in
    title+description. Any column may be named. By default the title, or the only text there is."""

    topic_ids: Literal["auto", "given", "position"] = "auto"

    topic_id_field: str | None = None
    """The column, key or tag that holds a topic's id. Without a header, columns are 1, 2, ..."""

    topic_split: str | None = None
    """Which topics of a folder to use, if it has several files; test by default."""

    topic_encoding: str | None = None
    """The encoding of the topics, if it is not that of --encoding."""

    def for_split(self, source: str, split: str | None) -> Self:
        """A copy that takes a folder's topics from the judgements' split, unless it has its own."""
        is_open = self.topic_split is None and Path(source).is_dir()
        return replace(self, topic_split=split) if is_open else self

    def files(self, source: str | Path) -> list[str | PathLike[str]]:
        """The files that are read."""
        from ir_lm.formats.judgements.folders import files_of

        with own_options("topic", "split"):
            return [] if is_dataset(source) else files_of("topics", source, self.topic_split)

    def read(self, source: str | Path, encoding: str) -> dict[str, str]:
        """Each query's text by its id, from a file or a data set."""
        from ir_lm.formats.judgements.topics import read_topics

        if is_dataset(source):
            if self.topic_id_field or self.topic_split:
                raise ParameterError(
                    f"{option('topic_id_field')} and {option('topic_split')} are not for {source}"
                )
            return load_dataset(source).topics(self.topic_field, ids=self.topic_ids)
        with own_options("topic", "id_field", "split", "encoding"):
            return read_topics(
                source,
                self.topic_field,
                ids=self.topic_ids,
                id_field=self.topic_id_field,
                split=self.topic_split,
                encoding=self.topic_encoding or encoding,
            )
