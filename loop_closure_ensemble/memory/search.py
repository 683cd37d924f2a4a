"""Finds the places where a photo was taken."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bytes, Floats, Integers
from ..belief.calibration import logistic
from ..belief.likelihood import contrasts
from ..errors import InputError
from ..features.extractor import is_tiny
from ..frame import Frame
from ..geometry.verification import verify
from ..settings import Settings
from .long_term import Gists
from .routes import SAME_SCENE, Routes
from .sensory import Observation, Senses
from .store import Store
from .summary import Listing, list_places
from .working import SETTLED, Held

SHORTLIST = 2000  # in a larger map, only so many places with the nearest gists are indexed
CHECKED = 20  # of the places that the index ranks first, by geometry
CHANCE = 3  # inliers that some distant place would have, in a map too small to have one
FOUND = 0.9  # the probability from which a photo is taken to show a place
# A logistic function of `Evidence.terms`; `python -m benchmarks map_search` prints a fresh fit beside it.
WEIGHTS = np.array([-8.7, 4.3, 1.7, -2.1])


@dataclass(frozen=True)
class Evidence:
    """That a photo shows a place. `contrast` is how far its words stand out from the median place's, which has 1.

    `rival` is the most inliers of any distant place: floors and ceilings that recur fit many places a little.
    """

    inliers: int
    contrast: float
    rival: int

    def terms(self) -> Floats:
        return np.array([1, *np.log([1 + self.inliers, self.contrast, 1 + self.rival])])

    @property
    def log_odds(self) -> float:
        return float(WEIGHTS @ self.terms())


@dataclass(frozen=True)
class Match:
    """A place, and the probability that the photo shows it. Several neighbouring places may each be near 1."""

    place: Listing
    probability: float
    evidence: Evidence
    thumbnail: Bytes


class Search:
    """Searches the places that a map holds when this is made. Of `settings`, the map's own prevail where they must."""

    def __init__(self, store: Store, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        elsewhere = settings.features.model != Settings().features.model  # the same model, in another folder
        own = {"shared": store.shared, "model": settings.features.model if elsewhere else store.model}
        self._settings = settings.model_copy(update={"features": settings.features.model_copy(update=own)})
        self._store, self._senses = store, Senses(self._settings, store.vocabulary)
        with store.database.reading():
            self._listings = {listing.place: listing for listing in list_places(store)}
            self._places = np.array(list(self._listings), np.int64)
            self._gists = Gists(self._places, store.gists()) if len(self._places) > SHORTLIST else None
            self._whole = None if self._gists else self._indexed(self._places.tolist())
            self._routes = Routes(store.edges())
            self._layouts = self._layouts_of_sessions()

    def find(self, photo: Bytes, count: int = 5, views: int | None = None) -> list[Match]:
        """The `count` likeliest places for a grey photo, best first. Below `FOUND`, a match is merely the least bad.

        The photo is one camera's, unless it has the shape of the map's joined frames or `views` says otherwise.
        """
        seen = self.describe(photo, views)
        places, contrast = self.rank(seen)
        checked = places[: max(count, CHECKED)].tolist()
        inliers = {place: verify(seen.features, self._store.place(place).features).inliers for place in checked}
        found = []
        for place, stands_out in zip(checked, contrast.tolist(), strict=False):
            distant = inliers.keys() - self._routes.around(place, SAME_SCENE)
            found.append((place, Evidence(inliers[place], stands_out, max([CHANCE, *(inliers[p] for p in distant)]))))
        found.sort(key=lambda pair: -pair[1].log_odds)
        return [
            Match(self._listings[place], logistic(why.log_odds), why, self._store.thumbnail(place))
            for place, why in found[:count]
        ]

    def describe(self, photo: Bytes, views: int | None = None) -> Observation:
        shape = photo.shape[1] / max(photo.shape[0], 1)
        views = views or next((views for views, joined in self._layouts if abs(shape / joined - 1) < 0.05), 1)
        image = Frame(photo, 0).bounded(self._settings.camera.model_copy(update={"views": views})).image
        if is_tiny(image, views):
            raise InputError(f"the photo is {photo.shape[1]}x{photo.shape[0]}: too small or too narrow to search by")
        if seen := self._senses.describe(image, views):
            return seen
        raise InputError("the photo has too little detail to search by")

    def rank(self, seen: Observation) -> tuple[Integers, Floats]:
        """Places in order of their words' likeness to a photo's, and how far each stands out."""
        if not len(self._places):
            return self._places, np.empty(0)
        held = self._indexed(self._gists.nearest(seen.gist, SHORTLIST)) if self._gists else self._whole
        assert held
        contrast = contrasts(held.similarities(seen.words)).mean(axis=0)
        order = np.argsort(-contrast)
        return held.table["id"][order], contrast[order]

    def _indexed(self, places: list[int]) -> Held:
        held = Held(self._store.vocabulary, self._settings.words.signatures)
        for place in sorted(places):
            held.add(place, 0, 0, False, self._store.bags(place), 0, SETTLED)
        return held

    def _layouts_of_sessions(self) -> list[tuple[int, float]]:
        """The views, and width over height, of the sessions that joined several cameras."""
        return self._store.database.rows(
            "SELECT DISTINCT cameras, 1.0 * width / height FROM appearances "
            "WHERE keyframe IN (SELECT min(id) FROM keyframes GROUP BY session) AND cameras > 1"
        )
