"""The flags that say how topics are read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import EncodingOption, is_dataset, load_dataset

_TOPICS = Group("Topics")

TopicIdsOption = Annotated[
    Literal["auto", "given", "position"],
    Parameter(
        help="Keep the ids as given, or number the topics from 1 by position. With auto, only"
        " Cranfield's are numbered by position, as its judgements are."
    ),
]


@Parameter(name="*", group=_TOPICS)
@dataclass(frozen=True, kw_only=True)
class TopicOptions:
    """Which text and which id each topic gives."""

    topic_field: str | None = None
    """The part of a topic to search for: title, description, narrative, or several, as in
    title+description. By default the title, or the only text there is."""

    topic_ids: TopicIdsOption = "auto"

    def read(self, source: str | Path, encoding: str) -> dict[str, str]:
        """Each query's text by its id, from a file or a data set."""
        from ir_lm.formats.judgements.topics import read_topics

        if is_dataset(source):
            return load_dataset(source).topics(self.topic_field, ids=self.topic_ids)
        return read_topics(source, self.topic_field, ids=self.topic_ids, encoding=encoding)


TopicEncodingOption = Annotated[EncodingOption, Parameter(group=_TOPICS)]
"""`--encoding`, for a command that reads no documents and so has it nowhere else."""
