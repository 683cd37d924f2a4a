"""What the report keeps of a run: a few numbers a frame, and the pictures of a few closures."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Bytes, Floats
from ..detection import Hypothesis, Posterior
from ..resizing import shrunk
from .metrics import Hypotheses, row_of

if TYPE_CHECKING:
    from ..pipeline import Step

FAINTEST = 0.02  # a smaller probability would not show in a plot; it also bounds the places kept of a frame
SPREAD = 8  # closures shown from all along the run: at most this many, and at least half
WEAKEST = 4  # closures shown for having the lowest scores
APART = 20  # frames between those, so that one bad stretch does not hide another
VIEW_SIDE = 480  # pixels


@dataclass(frozen=True)
class View:
    """A closure's frame beside the keyframe that it matched."""

    frame: int
    hypothesis: Hypothesis
    now: Bytes
    then: Bytes


class Beliefs:
    """One filter's posteriors over time."""

    def __init__(self) -> None:
        self._best, self._likely = array("d"), array("d")

    def add(self, frame: int, posterior: Posterior) -> None:
        probabilities = posterior.probabilities
        if len(probabilities):
            best = probabilities.argmax()
            self._best.extend((frame, posterior.frames[best], probabilities[best], False, False))
            for row in np.flatnonzero(probabilities >= FAINTEST):
                self._likely.extend((frame, posterior.frames[row], posterior.places[row], probabilities[row]))

    def hypotheses(self) -> Hypotheses:
        """Each frame's likeliest place, scored by its posterior."""
        return Hypotheses.from_rows(np.reshape(self._best, (-1, 5)))

    def likely(self) -> Floats:
        """Rows (n, 4) of a frame, then a place's frame, keyframe id and probability."""
        return np.reshape(self._likely, (-1, 4))


class History:
    """Takes a run's steps as they come. `thumbnail` gives a keyframe's picture by its id."""

    def __init__(self, thumbnail: Callable[[int], Bytes]) -> None:
        self.session, self.keyframes, self.metric = 0, 0, False
        self.reasons: Counter[str] = Counter()
        self.beliefs: defaultdict[str, Beliefs] = defaultdict(Beliefs)
        self.stamps, self.ms, self.probabilities = array("q"), array("d"), array("d")
        self._rows, self._thumbnail = array("d"), thumbnail
        self._spread: list[View] = []
        self._weakest: list[View] = []
        self._closures, self._stride = 0, 1

    def add(self, step: "Step", reason: str) -> None:
        detection, best = step.detection, step.detection.hypothesis
        self.session = detection.session
        self.keyframes += detection.keyframe is not None
        self.metric |= detection.tracks.metric
        self.reasons[reason] += 1
        self.stamps.append(detection.stamp)
        self.ms.append(detection.ms)
        self.probabilities.append(best.probability if best else 0.0)
        self._rows.extend(row_of(detection))
        for name, posterior in detection.posteriors.items():
            self.beliefs[name].add(detection.frame, posterior)
        if best and detection.closure:
            self._keep_view(detection.frame, best, step.frame.image)

    def hypotheses(self) -> Hypotheses:
        """Each frame's hypothesis after verification, as in detections.csv."""
        return Hypotheses.from_rows(np.reshape(self._rows, (-1, 5)))

    def views(self) -> list[View]:
        """Closures from all along the run, and the weakest, in order of frame."""
        by_frame = {view.frame: view for view in self._spread + self._weakest}
        return [by_frame[frame] for frame in sorted(by_frame)]

    def _keep_view(self, frame: int, best: Hypothesis, image: Bytes) -> None:
        due = self._closures % self._stride == 0
        others = [view for view in self._weakest if frame - view.frame >= APART]
        rivals = [view for view in self._weakest if frame - view.frame < APART] or others[WEAKEST - 1 :]
        weak = all(best.score < rival.hypothesis.score for rival in rivals)
        self._closures += 1
        if not (due or weak):
            return
        view = View(frame, best, shrunk(image, VIEW_SIDE / max(image.shape)), self._thumbnail(best.keyframe))
        if weak:
            self._weakest = sorted([*others, view], key=lambda view: view.hypothesis.score)[:WEAKEST]
        if due:
            self._spread.append(view)
            if len(self._spread) > SPREAD:
                self._spread, self._stride = self._spread[::2], 2 * self._stride
