"""How answers are smoothed, and the search that chose it."""

from dataclasses import dataclass

from lect.core.arrays import Floats, Ints

_NEGLIGIBLE_LOSS = 2e-5


@dataclass(frozen=True)
class Smoothing:
    k: int
    sigma_km: float
    alpha: float


@dataclass(frozen=True)
class SmoothingSearch:
    """The leave-one-out log loss of an answer, for each k, sigma and alpha."""

    ks: Ints
    sigmas: Floats
    alphas: Floats
    losses: Floats
    baseline: float
    """The log loss of the overall shares."""
    respondents: int
    narrowed: bool = False
    """Whether the sigma is one step below the best, because that places people better."""

    @property
    def position(self) -> tuple[int, int, int]:
        """Where the chosen setting is."""
        k, sigma, alpha = _least(self.losses)
        if self.narrowed and sigma:
            k, _, alpha = _least(self.losses[:, sigma - 1 : sigma])
            sigma -= 1
        return k, sigma, alpha

    @property
    def best(self) -> Smoothing:
        k, sigma, alpha = self.position
        return Smoothing(int(self.ks[k]), float(self.sigmas[sigma]), float(self.alphas[alpha]))

    @property
    def loss(self) -> float:
        return float(self.losses[self.position])


def _least(losses: Floats) -> tuple[int, int, int]:
    """A larger k that gains next to nothing only costs time."""
    by_k = losses.min(axis=(1, 2))
    k = int((by_k <= by_k.min() + _NEGLIGIBLE_LOSS).argmax())
    sigma, alpha = divmod(int(losses[k].argmin()), int(losses.shape[2]))
    return k, sigma, alpha
