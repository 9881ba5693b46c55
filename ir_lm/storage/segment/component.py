"""The interface between a segment and the parts that it is made of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Component:
    """One kind of data that a segment may hold."""

    name: str
