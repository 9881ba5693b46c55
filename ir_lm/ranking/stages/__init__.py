"""The stages that improve on plain query likelihood, and the presets made of them."""

from ir_lm.ranking.pipeline import Stage
from ir_lm.ranking.stages.feedback import RM3, MixtureFeedback

STAGES: dict[str, type[Stage]] = {stage.name: stage for stage in (RM3, MixtureFeedback)}
PRESETS: dict[str, tuple[Stage, ...]] = {"best": (RM3(),)}
