"""Loads, or on first use compiles, the detector's kernels, so that no frame waits for that."""

import numpy as np

from .belief.ensemble import Ensemble
from .geometry.verification import verify
from .heap import keep_freed_memory
from .memory.long_term import Gists
from .memory.sensory import Senses
from .memory.working import Candidates
from .motion import projection
from .motion.image_motion import image_step
from .words.index import Index, overlap


def warm_up(senses: Senses) -> None:
    keep_freed_memory()
    seen = senses.describe(np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8), 1)
    if seen is None:
        return
    index, one = Index(signatures=True), np.zeros(1, np.int64)
    index.add(0, seen.bag)
    similarities = index.similarities(seen.bag, 1)[None]
    index.remove(0)
    overlap(seen.bag, seen.bag)
    Gists(one, seen.gist[None]).nearest(seen.gist, 1)
    Ensemble(["any"]).update(Candidates(one, one, similarities, one > 0, np.empty((0, 2), np.int64), 1), 1)
    verify(seen.features, seen.features)
    views = seen.features.views
    bearings = projection.bearings(seen.features.fractions.astype(np.float32), views, np.eye(4)[None])
    image_step(bearings, bearings, views)
