"""The stages that improve on plain query likelihood, and the presets made of them.

A new one is a file in this folder, imported here and named in `STAGES`.
"""

from ir_lm.ranking.stages.feedback import RM3 as RM3
from ir_lm.ranking.stages.feedback import MixtureFeedback as MixtureFeedback
from ir_lm.ranking.stages.fields import Fields as Fields
from ir_lm.ranking.stages.floor import Floor as Floor
from ir_lm.ranking.stages.hybrid import Dense as Dense
from ir_lm.ranking.stages.hybrid import Hybrid as Hybrid
from ir_lm.ranking.stages.meaning import Meaning as Meaning
from ir_lm.ranking.stages.neighbours import Neighbours as Neighbours
from ir_lm.ranking.stages.pipeline import Step
from ir_lm.ranking.stages.priors import Prior as Prior
from ir_lm.ranking.stages.rerank import CrossEncoder, NeuralQueryLikelihood
from ir_lm.ranking.stages.standard_rm3 import StandardRM3 as StandardRM3
from ir_lm.ranking.stages.word_order import Bigram as Bigram
from ir_lm.ranking.stages.word_order import SequentialDependence as SequentialDependence

STAGES: dict[str, type[Step]] = {
    step.name: step
    for step in (
        RM3,
        StandardRM3,
        MixtureFeedback,
        SequentialDependence,
        Bigram,
        Neighbours,
        Fields,
        Prior,
        Floor,
        Meaning,
        Dense,
        Hybrid,
    )
}
"""The built-in steps of both kinds, by the names that they have in a ranking's spelling."""

RERANKERS: dict[str, type[Step]] = {
    step.name: step for step in (CrossEncoder, NeuralQueryLikelihood)
}
"""The steps that load a model by its name. Only a trusted spelling may have them."""

PRESETS: dict[str, tuple[Step, ...]] = {
    # A preset must work on any index, so it can do without positions.
    "best": (SequentialDependence(dispensable=True), Neighbours(), RM3()),
    "semantic": (SequentialDependence(dispensable=True), Meaning()),
}
