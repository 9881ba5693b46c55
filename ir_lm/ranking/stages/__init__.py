"""The stages that improve on plain query likelihood, and the presets made of them."""

from ir_lm.ranking.stages.feedback import RM3, MixtureFeedback
from ir_lm.ranking.stages.fields import Fields
from ir_lm.ranking.stages.neighbours import Neighbours
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.stages.priors import Prior
from ir_lm.ranking.stages.word_order import Bigram, DependenceWherePossible, SequentialDependence

__all__ = [
    "PRESETS",
    "RM3",
    "STAGES",
    "Bigram",
    "Fields",
    "MixtureFeedback",
    "Neighbours",
    "Prior",
    "SequentialDependence",
]

STAGES: dict[str, type[Stage]] = {
    stage.name: stage
    for stage in (RM3, MixtureFeedback, SequentialDependence, Bigram, Neighbours, Fields, Prior)
}
PRESETS: dict[str, tuple[Stage, ...]] = {"best": (DependenceWherePossible(), Neighbours(), RM3())}
