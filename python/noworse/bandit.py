"""Learners that see only the loss of the point that they play.

Their regret grows with the comparator's norm, and is constant against the origin. Losses must be
free of noise, and the origin's loss must be known. For noisy losses, use `noworse.Tuner`.

>>> from noworse import bandit
>>> player = bandit.LinearBandit(bandit.Domain.space(2), lipschitz=1.0, horizon=1000, seed=1)
>>> for _ in range(10):
...     point = player.ask()
...     player.tell(point @ [0.6, -0.8])
>>> player.clipped
0
"""

from collections.abc import Callable

from . import _core
from ._domain import Domain
from ._values import Numbers
from .errors import OptionError

__all__ = ["Bandit", "ConvexBandit", "Domain", "LinearBandit"]


class Bandit:
    """Ask for a point, try it, and tell its loss. The same seed gives the same points."""

    domain: Domain
    _bandit: _core.Bandit

    def ask(self) -> Numbers:
        """The point to try. Until its loss is told, asking again gives the same point."""
        return self._bandit.ask()

    def tell(self, loss: float, origin_loss: float = 0.0) -> None:
        """Ends a round, given the loss of the point asked for and that of the origin."""
        self._bandit.tell(loss, origin_loss)

    def play(self, loss: Callable[[Numbers], float], origin_loss: float = 0.0) -> float:
        """Asks, tries the point on `loss`, tells, and gives the loss."""
        value = float(loss(self.ask()))
        self.tell(value, origin_loss)
        return value

    @property
    def clipped(self) -> int:
        """How many losses contradicted `lipschitz`. If any did, the regret bound is void."""
        return self._bandit.clipped()

    def regret_bound(self, size: float) -> float:
        """A bound on the expected regret at the horizon against any point of this size.

        In all of space the size is the norm. In a bounded domain it is the least factor by which
        the domain can be scaled and still hold the point.
        """
        return self._bandit.regret_bound(size)


class LinearBandit(Bandit):
    """For linear losses. Without `adaptive` it learns the direction alone, for comparison."""

    def __init__(
        self,
        domain: Domain,
        lipschitz: float,
        horizon: int,
        *,
        seed: int = 0,
        adaptive: bool = True,
    ) -> None:
        self.domain = domain
        self._bandit = _core.Bandit.linear(domain._domain, lipschitz, horizon, seed, adaptive)


class ConvexBandit(Bandit):
    """For convex losses, in all of space or in a bounded domain with room around the origin.

    In all of space, `smoothness` gives a better bound for losses that have it. Without `adaptive`
    it is the algorithm of Flaxman, Kalai and McMahan (2005), for comparison.
    """

    def __init__(
        self,
        domain: Domain,
        lipschitz: float,
        horizon: int,
        *,
        seed: int = 0,
        smoothness: float | None = None,
        adaptive: bool = True,
    ) -> None:
        self.domain = domain
        if smoothness is None:
            self._bandit = _core.Bandit.convex(domain._domain, lipschitz, horizon, seed, adaptive)
        elif adaptive and domain._domain.is_space():
            dimension = domain.dimension
            self._bandit = _core.Bandit.smooth(dimension, lipschitz, smoothness, horizon, seed)
        else:
            raise OptionError("smoothness is for the adaptive bandit in all of space")
