"""Long-term storage: places, closures and the graph as rows of the map."""

import logging
import sqlite3
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Bytes, Floats, Integers, Records
from ..errors import InputError, MapError
from ..features.features import KEYPOINT, Features
from ..graph import Closure, Correction, Graph, Keyframe
from ..settings import Settings
from ..words import vocabulary
from ..words.codebook import CENTRES, Bag, Bits
from . import graph_rows, packing, thinning
from .database import Database, Row
from .routes import Edge
from .schema import create_tables
from .sensory import Observation

LONGEST_NAME = 200
RECENT = 16  # places kept unpacked: one frame after another is checked against the same few

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Place:
    """A keyframe with what a closure is measured against: its features, their rays (n, 2), and the camera's mount."""

    keyframe: Keyframe
    features: Features
    rays: Floats
    mount: Floats


class Store:
    """A map's contents. It opens for reading; `allow_writing` allows the rest. Use it as a context manager."""

    def __init__(self, path: Path | str, write: bool = False) -> None:
        self.path = Path(path)
        self.database = Database(self.path)
        self._recent: dict[int, Place] = {}
        self._unstored: tuple[int, Closure] | None = None
        self._backlog: int | None = None
        try:
            with self._unpacking("its vocabulary"):
                [(codebooks,)] = self.database.rows("SELECT codebooks FROM vocabulary")
                [(shared, self.model)] = self.database.rows("SELECT shared_keypoints, model FROM map")
                self.vocabulary, self.shared = vocabulary.from_bytes(codebooks, path), bool(shared)
            if write:
                self.database.allow_writing()
            self._seen = self._state()
        except BaseException:
            self.close()
            raise

    @classmethod
    def for_detector(cls, path: Path, settings: Settings) -> "Store":
        """Open a map as these settings ask. In mapping mode it is made if there is none."""
        if settings.mode == "mapping" and not path.exists():
            codebooks = vocabulary.load(settings.vocabulary, settings.descriptors)
            Database.create(path, lambda db: create_tables(db, codebooks, settings))
        store = cls(path)
        try:
            if set(store.vocabulary) != set(settings.descriptors):
                raise MapError(f"{path} was made with descriptors={','.join(store.vocabulary)}: set the same")
            if store.shared != settings.features.shared:
                raise MapError(f"{path} was made with features.shared={str(store.shared).lower()}: set the same")
            if "dino" in store.vocabulary and store.model != settings.features.model:  # a folder may hold the same one
                logger.warning("%s was made with features.model=%s; no other model will match it", path, store.model)
            if settings.mode == "mapping":
                store.database.allow_writing()
        except BaseException:
            store.close()
            raise
        return store

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def allow_writing(self) -> None:
        """Become the map's writer, provided that it still is as it was when this program last knew it."""
        if not self.database.writable:
            self.database.allow_writing()
            if self._state() != self._seen:
                self.database.stop_writing()
                raise MapError(f"{self.path} was changed by another program: open it again to add to it")

    def stop_writing(self) -> None:
        if self.database.writable:
            self._seen = self._state()
            self.database.stop_writing()

    def next_session(self) -> int:
        return self._next("sessions")

    def next_place(self) -> int:
        return self._next("keyframes")

    def catalogue(self) -> Integers:
        """Every place's id, frame number and weight (n, 3), in order of id."""
        rows = self.database.rows("SELECT id, frame, weight FROM keyframes ORDER BY id")
        return np.array(rows, np.int64).reshape(-1, 3)

    def gists(self) -> Bits:
        """Every place's compact code (n, CENTRES), in order of id."""
        rows = self.database.rows("SELECT gist FROM gists ORDER BY keyframe")
        with self._unpacking("a place's gist"):
            return np.frombuffer(b"".join([gist for (gist,) in rows]), "<u8").reshape(len(rows), CENTRES)

    def edges(self) -> list[Edge]:
        return list(map(Edge._make, self.database.rows("SELECT * FROM neighbours")))

    def labels(self) -> dict[int, str]:
        """The name of each place that has one."""
        return dict(self.database.rows("SELECT keyframe, name FROM labels ORDER BY keyframe"))

    def bags(self, keyframe: int) -> dict[str, Bag]:
        words, signatures = self._one("words, signatures", "bags", keyframe)
        with self._unpacking(f"place {keyframe}"):
            bags = packing.unpack_bags(words, signatures, len(self.vocabulary))
        return dict(zip(self.vocabulary, bags, strict=True))

    def place(self, keyframe: int) -> Place:
        place = self._recent.pop(keyframe) if keyframe in self._recent else self._read_place(int(keyframe))
        self._recent[keyframe] = place
        if len(self._recent) > RECENT:
            del self._recent[next(iter(self._recent))]
        return place

    def landmarks(self, keyframe: int) -> Records:
        with self._unpacking(f"place {keyframe}"):
            return packing.unpack_landmarks(*self._one("landmarks", "appearances", keyframe))

    def thumbnail(self, keyframe: int) -> Bytes:
        with self._unpacking(f"place {keyframe}"):
            return packing.unpack_thumbnail(*self._one("thumbnail", "appearances", keyframe))

    def graph(self) -> Graph:
        """Every keyframe, with the links and closures that hold them in place."""
        rows, columns = self.database.rows, "odometry_x, odometry_y, odometry_heading, x, y, heading, drift"
        with self.database.reading(), self._unpacking("its graph"):
            ids = np.array(rows("SELECT id, session, stamp, metric FROM keyframes ORDER BY id"), np.int64)
            numbers = np.array(rows(f"SELECT {columns} FROM keyframes ORDER BY id"), np.float64).reshape(-1, 7)
            links = graph_rows.to_links(rows(graph_rows.LINKS_AFTER, graph_rows.BEGINNING))
            closures = graph_rows.to_closures(rows(graph_rows.CLOSURES_AFTER, graph_rows.BEGINNING))
        keyframes, sessions, stamps, metric = ids.reshape(-1, 4).T
        return Graph(
            keyframes, sessions, stamps, numbers[:, :3], metric, numbers[:, 3:6], links, closures, numbers[:, 6]
        )

    def write(
        self,
        frame: int,
        place: tuple[Place, Observation] | None,
        closure: Closure | None,
        edges: Iterable[Edge],
        weights: Mapping[int, int],
    ) -> None:
        """Store all that one frame gave, together. A closure is on the disk before this returns.

        While the map is only being read, the last closure is held back. It is what will tie new places to the map.
        """
        closed = [(frame, closure)] if closure else []
        if not self.database.writable:
            self._unstored = closed[0] if closed else self._unstored
            return
        with self.database.transaction(durable=closure is not None) as db:
            for number, each in ([self._unstored] if self._unstored else []) + closed:
                _begin_session(db, each.session)
                graph_rows.insert_closure(db, number, each)
            if place:
                _insert_place(db, *place, self.vocabulary)
            db.executemany("INSERT OR IGNORE INTO neighbours VALUES (?, ?, ?, ?)", edges)
            db.executemany("UPDATE keyframes SET weight = ? WHERE id = ?", [item[::-1] for item in weights.items()])
            self._backlog = thinning.backlog(db) if self._backlog is None else self._backlog + len(closed)
            if self._backlog >= thinning.BATCH:
                thinning.thin(db)
                self._backlog = 0
        self._unstored = None

    def apply(self, correction: Correction) -> None:
        """Store corrected poses and links, and forget the closures that were retracted. A reader stores nothing."""
        retracted = [(closure.session, closure.stamp) for closure in correction.retracted]
        if self._unstored and (self._unstored[1].session, self._unstored[1].stamp) in retracted:
            self._unstored = None
        if self.database.writable:
            with self.database.transaction() as db:
                store_correction(db, correction)

    def label(self, places: Iterable[int], name: str | None) -> None:
        """Give these places a name, in place of any that they had; or, with None, take their names away."""
        name = None if name is None else tidy_name(name)
        with self.database.transaction(durable=True) as db:
            for place in places:
                self._one("id", "gists", place)
                db.execute("DELETE FROM labels WHERE keyframe = ?", (int(place),))
                if name is not None:
                    db.execute("INSERT INTO labels VALUES (?, ?)", (int(place), name))

    def _next(self, table: str) -> int:
        """An id that the table has never had, even in a row that has since been removed."""
        [(number,)] = self.database.rows(
            "SELECT coalesce(max(seq) + 1, 0) FROM sqlite_sequence WHERE name = ?", [table]
        )
        return int(number)

    def _state(self) -> list[Row]:
        """Something that differs once places or closures have been added or removed."""
        counts = "(SELECT count(*) FROM keyframes), (SELECT count(*) FROM closures)"
        return self.database.rows(f"SELECT *, {counts} FROM sqlite_sequence ORDER BY name")

    def _read_place(self, keyframe: int) -> Place:
        session, frame, stamp, x, y, heading, metric, drift, width, height, cameras, unit, *blobs = self._one(
            "session, frame, stamp, odometry_x, odometry_y, odometry_heading, metric, drift, width, height, cameras, "
            "ray_unit, mount, keypoints, rays, landmarks, codes",
            "appearances",
            keyframe,
        )
        mount, keypoints, rays, landmarks, codes = blobs
        with self._unpacking(f"place {keyframe}"):
            keypoints, landmarks = packing.inflate(keypoints, KEYPOINT), packing.unpack_landmarks(landmarks)
            codes = np.frombuffer(bytearray(codes), "<u8").reshape(-1, len(keypoints))
            return Place(
                Keyframe(keyframe, session, frame, stamp, np.array([x, y, heading]), bool(metric), landmarks, drift),
                Features(keypoints, codes, width, height, cameras),
                packing.unpack_rays(unit, rays),
                packing.unpack_matrices([mount], 4)[0],
            )

    def _one(self, columns: str, table: str, keyframe: int) -> Row:
        sql = f"SELECT {columns} FROM keyframes JOIN {table} ON keyframe = id WHERE id = ?"
        if 0 <= keyframe < 1 << 63 and (rows := self.database.rows(sql, (int(keyframe),))):
            return rows[0]
        removed = 0 <= keyframe < self.next_place()
        raise MapError(f"{self.path} has no place {keyframe}{': it has been removed' if removed else ''}")

    @contextmanager
    def _unpacking(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, zlib.error, InputError):
            raise MapError(f"{self.path} is damaged: {what} cannot be read") from None


def tidy_name(name: str) -> str:
    """A place's name in one spelling, however it was typed."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"a place's name must be 1 to {LONGEST_NAME} printable characters")
    return name


def store_correction(db: sqlite3.Connection, correction: Correction) -> None:
    poses = zip(*correction.poses.T.tolist(), correction.keyframes.tolist(), strict=True)
    db.executemany("UPDATE keyframes SET x = ?, y = ?, heading = ? WHERE id = ?", poses)
    graph_rows.insert_links(db, correction.links)
    graph_rows.forget_closures(db, [(closure.session, closure.stamp) for closure in correction.retracted])


def _insert_place(db: sqlite3.Connection, place: Place, observation: Observation, members: Iterable[str]) -> None:
    keyframe, features = place.keyframe, place.features
    _begin_session(db, keyframe.session)
    identity = keyframe.id, keyframe.session, keyframe.frame, keyframe.stamp
    _insert(db, "keyframes", *identity, *keyframe.odometry, keyframe.metric, keyframe.drift, None, None, None, 0)
    _insert(db, "gists", keyframe.id, observation.gist.astype("<u8").tobytes())
    _insert(db, "bags", keyframe.id, *packing.pack_bags([observation.words[member].bag for member in members]))
    unit, rays = packing.pack_rays(place.rays)
    blobs = (
        packing.pack_matrix(place.mount),
        packing.deflate(features.keypoints),
        rays,
        packing.pack_landmarks(keyframe.landmarks),
        features.codes.astype("<u8").tobytes(),
        packing.pack_thumbnail(observation.image),
    )
    _insert(db, "appearances", keyframe.id, features.width, features.height, features.cameras, unit, *blobs)


def _begin_session(db: sqlite3.Connection, session: int) -> None:
    """A session gets its row with the first thing it stores, so one that stores nothing leaves no trace."""
    db.execute("INSERT OR IGNORE INTO sessions VALUES (?, strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))", (int(session),))


def _insert(db: sqlite3.Connection, table: str, *values: object) -> None:
    row = [value.item() if isinstance(value, np.generic) else value for value in values]
    db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
