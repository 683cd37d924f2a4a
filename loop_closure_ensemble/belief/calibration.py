"""The probability that a hypothesis is right, from all of the evidence for it."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

# Logistic regression on City Centre and Gardens Point by night; `python -m benchmarks calibration` fits it again.
WEIGHTS = np.array([-3.1, 0.27, 0.52, -0.36, 0.85, 2.7])
USUAL_ZOOM = 0.2  # between neighbouring places, or two ordinary lenses


@dataclass(frozen=True)
class Evidence:
    """For one hypothesis: the mean-rule posterior, the geometric fit, and what the steps before it say.

    `history` is a running mean of log(1 + inliers) along its route. `trust` is 1 just after a closure on that route,
    and fades. Both are 0 for a hypothesis out of the blue.
    """

    posterior: float
    inliers: int
    zoom: float
    history: float
    trust: float

    def terms(self) -> Floats:
        posterior = min(max(self.posterior, 1e-4), 1 - 1e-3)
        odds, excess = math.log(posterior / (1 - posterior)), max(abs(self.zoom) - USUAL_ZOOM, 0)
        return np.array([1, odds, math.sqrt(self.inliers), excess, self.history, self.trust])

    @property
    def log_odds(self) -> float:
        return float(WEIGHTS @ self.terms())

    @property
    def probability(self) -> float:
        return logistic(self.log_odds)


def logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
