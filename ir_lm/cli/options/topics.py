"""The flags that say how topics are read."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import EncodingOption
from ir_lm.inputs.topics import TopicInput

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
class TopicOptions(TopicInput):
    """The flags for topics."""

    topic_ids: TopicIdsOption = "auto"


TopicEncodingOption = Annotated[EncodingOption, Parameter(group=_TOPICS)]
"""`--encoding`, for a command that reads no documents and so has it nowhere else."""
