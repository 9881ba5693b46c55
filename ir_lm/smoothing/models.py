"""The smoothing methods. c is a word's count, n a document's length, u its distinct words."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import choice, number
from ir_lm.smoothing.base import DocumentSizes, FactoredModel, Model, Smoothing
from ir_lm.smoothing.estimates import leave_one_out_mu, polya_mass
from ir_lm.storage.statistics import Statistics

_MU_GRID = (10, 25, 50, 100, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)
_SHARE_GRID = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Dirichlet(Smoothing):
    """(c + μp) / (n + μ), the MAP estimate (MacKay and Peto, 1995). `mu=None` estimates μ."""

    name = "dirichlet"
    optional = ("mu",)
    mu: float = number(1000, grid=_MU_GRID)
    background: str = choice("cf", "df")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        return self if self.mu else self.changed(mu=leave_one_out_mu(statistics, self.background))

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return self.mu / (sizes.length + self.mu)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        return 1 / self.mu


@dataclass(frozen=True)
class JelinekMercer(Smoothing):
    """(1 − λ) c/n + λp. λ is the weight of the collection, as in Zhai and Lafferty (2001)."""

    name = "jm"
    lambda_: float = number(0.7, high=1, grid=_SHARE_GRID)
    background: str = choice("cf", "df")

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        return self.lambda_

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return (1 - self.lambda_) / (self.lambda_ * sizes.length)


@dataclass(frozen=True)
class TwoStage(Smoothing):
    """(1 − λ)(c + μp) / (n + μ) + λp (Zhai and Lafferty, 2002). μ is estimated unless given."""

    name = "two-stage"
    optional = ("mu",)
    mu: float = number(None, grid=_MU_GRID)
    lambda_: float = number(0.6, low=0, high=1, grid=_SHARE_GRID)
    background: str = choice("cf", "df")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        return self if self.mu else self.changed(mu=leave_one_out_mu(statistics, self.background))

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return (self.lambda_ * sizes.length + self.mu) / (sizes.length + self.mu)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return (1 - self.lambda_) / (self.lambda_ * sizes.length + self.mu)


@dataclass(frozen=True)
class AbsoluteDiscount(Smoothing):
    """max(c − δ, 0) / n + (δu / n) p (Ney, Essen and Kneser, 1994)."""

    name = "absolute"
    delta: float = number(0.7, high=1, grid=_SHARE_GRID)
    background: str = choice("cf", "df")

    @property
    def discount(self) -> float:
        return self.delta

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return np.divide(self.delta * sizes.distinct, sizes.length)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return 1 / (self.delta * sizes.distinct)


@dataclass(frozen=True)
class Additive(Smoothing):
    """(c + α) / (n + α|V|). α = 1 is Laplace's rule."""

    name = "additive"
    alpha: float = number(1, grid=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1))

    def background_probability(self, df: Array, cf: Array, statistics: Statistics) -> Array:
        return np.ones(np.shape(df)) / statistics.vocabulary

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return 1 / (sizes.length * self.boost(sizes, statistics) + 1)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        return 1 / (self.alpha * max(statistics.vocabulary, 1))


@dataclass(frozen=True)
class Spud(Smoothing):
    """(u c/n + μp) / (u + μ), the smoothed Pólya urn (Cummins, Paik and Lv, 2015).

    Unless given, μ is ω / (1 − ω) times the collection's estimated mass, with their ω = 0.8.
    """

    name = "spud"
    optional = ("mu",)
    background_odds: ClassVar[float] = 4.0
    mu: float = number(None, grid=_MU_GRID)
    background: str = choice("df", "cf")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        return self if self.mu else self.changed(mu=self.background_odds * polya_mass(statistics))

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return self.mu / (sizes.distinct + self.mu)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Array:
        return np.divide(sizes.distinct, sizes.length) / self.mu


@dataclass(frozen=True)
class MaximumLikelihood(Smoothing):
    """c / n. One missing word gives −∞, so it scores given documents but cannot search."""

    name = "ml"

    def probability(
        self, counts: Array, sizes: DocumentSizes, background: Array, statistics: Statistics
    ) -> Array:
        return np.where(sizes.length > 0, counts / sizes.nonempty().length, background)

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        return 0.0

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        raise ParameterError(
            "maximum likelihood scores given documents (score, explain, rerank) but cannot search, "
            "because one missing word gives minus infinity; choose a smoothed model"
        )


@dataclass(frozen=True)
class Auto(Model):
    """Two-stage smoothing whose μ is estimated from the collection, with no judgements."""

    name = "auto"
    background: str = choice("df", "cf")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        return TwoStage(background=self.background).resolve(statistics)
