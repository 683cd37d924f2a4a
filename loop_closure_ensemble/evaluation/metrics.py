"""Precision and recall of a run's hypotheses against labelled revisits.

A hypothesis is right if its frame has a label within `tolerance` frames of its match. Labels end abruptly where
views still overlap, so one that is only that near to a label of a frame within `tolerance` is neither right nor
wrong. Any other is wrong. Recall is over the frames that have a label.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..detection import Detection

NO_MATCH = -1


@dataclass(frozen=True)
class Hypotheses:
    """A run's best hypothesis for each frame, as columns. `matches` holds `NO_MATCH` where there is none.

    `foreign` marks matches in another session, whose frame numbers this run's labels say nothing of.
    """

    frames: Integers
    matches: Integers
    scores: Floats
    accepted: Mask
    foreign: Mask

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, int, float, bool, bool]] | Floats) -> "Hypotheses":
        """From rows of frame, match, score, accepted and foreign."""
        table = rows if isinstance(rows, np.ndarray) else np.array(list(rows), np.float64)
        frames, matches, scores, accepted, foreign = table.reshape(-1, 5).T
        return cls(frames.astype(np.int64), matches.astype(np.int64), scores, accepted > 0, foreign > 0)

    @classmethod
    def from_detections(cls, detections: Iterable[Detection]) -> "Hypotheses":
        return cls.from_rows(map(row_of, detections))


def row_of(detection: Detection) -> tuple[int, int, float, bool, bool]:
    """A detection as a row of `Hypotheses`."""
    if (best := detection.hypothesis) is None:
        return detection.frame, NO_MATCH, 0.0, False, False
    return detection.frame, best.frame, best.score, detection.closure is not None, best.session != detection.session


@dataclass(frozen=True)
class Metrics:
    """A run's figures. Shares are from 0 to 1; all but `recall_at_full_precision` concern accepted closures.

    `accuracy` is the share of frames that neither miss a labelled loop nor close a wrong one.
    `foreign` counts the closures into other sessions, which are not judged.
    """

    frames: int
    loops: int
    right: int
    wrong: int
    unjudged: int
    foreign: int
    precision: float
    recall: float
    accuracy: float
    recall_at_full_precision: float


def judge(hypotheses: Hypotheses, labels: Integers, tolerance: int = 0) -> tuple[Mask, Mask]:
    """Which hypotheses are right, and which wrong, by labels (n, 2) of frame and match."""
    frames, matches = hypotheses.frames, hypotheses.matches
    # Each pair as one number, so that a frame's labels near a match are one range of a sorted array.
    width = max(labels[:, 1].max(initial=0), matches.max(initial=0)) + 1
    keys = np.sort(labels[:, 0] * width + labels[:, 1])
    low, high = (frames * width + np.clip(matches + reach, 0, width - 1) for reach in (-tolerance, tolerance))

    def labelled(rows: Mask, step: int) -> Mask:
        return np.searchsorted(keys, low[rows] + step * width) < np.searchsorted(keys, high[rows] + step * width + 1)

    wrong = (matches != NO_MATCH) & ~hypotheses.foreign
    right = wrong.copy()
    right[wrong] = labelled(wrong, 0)
    wrong &= ~right
    steps = min(tolerance, int(max(labels[:, 0].max(initial=0), frames.max(initial=0))))
    for step in range(-steps, steps + 1):
        wrong[wrong.copy()] = ~labelled(wrong, step)
    return right, wrong


def measure(hypotheses: Hypotheses, labels: Integers, tolerance: int = 0) -> Metrics:
    """The figures of a run, by labels (n, 2) of frame and match."""
    right, wrong = judge(hypotheses, labels, tolerance)
    accepted, loops = hypotheses.accepted, np.unique(labels[:, 0])
    found, false = int((right & accepted).sum()), int((wrong & accepted).sum())
    foreign = int((accepted & hypotheses.foreign).sum())
    mistaken = (wrong & accepted) | (np.isin(hypotheses.frames, loops) & ~(right & accepted))
    best_wrong = hypotheses.scores[wrong].max(initial=-np.inf)
    return Metrics(
        frames=len(accepted),
        loops=len(loops),
        right=found,
        wrong=false,
        unjudged=int(accepted.sum()) - found - false - foreign,
        foreign=foreign,
        precision=found / (found + false) if found + false else 1.0,
        recall=found / max(len(loops), 1),
        accuracy=1 - int(mistaken.sum()) / max(len(accepted), 1),
        recall_at_full_precision=int((hypotheses.scores[right] > best_wrong).sum()) / max(len(loops), 1),
    )


def precision_recall(hypotheses: Hypotheses, labels: Integers, tolerance: int = 0) -> tuple[Floats, Floats]:
    """Precision and recall as the threshold on the score falls through each distinct value."""
    right, wrong = judge(hypotheses, labels, tolerance)
    judged = np.flatnonzero(right | wrong)
    order = judged[np.argsort(-hypotheses.scores[judged], kind="stable")]
    ends = np.flatnonzero(np.diff(hypotheses.scores[order], append=-np.inf))  # a threshold cannot split a tie
    found = np.cumsum(right[order])[ends]
    return found / (ends + 1), found / max(len(np.unique(labels[:, 0])), 1)


@dataclass(frozen=True)
class Reliability:
    """For each tenth of probability that has any hypotheses: their mean probability, the share right, and their count.

    `brier` is the mean squared difference between a probability and its outcome.
    """

    given: Floats
    observed: Floats
    counts: Integers
    brier: float


def reliability(probabilities: Floats, right: Mask) -> Reliability:
    """How honest the probabilities (n,) of judged hypotheses were."""
    _, bins, counts = np.unique(np.minimum(probabilities * 10, 9).astype(int), return_inverse=True, return_counts=True)
    brier = float(((probabilities - right) ** 2).sum()) / max(len(right), 1)
    return Reliability(np.bincount(bins, probabilities) / counts, np.bincount(bins, right) / counts, counts, brier)
