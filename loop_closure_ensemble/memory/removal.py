"""Takes closures or a session out of a map, and smooths what is left."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import planar
from ..errors import MapError
from .graph_rows import forget_closures
from .placement import Placement
from .store import Store, store_correction

PLACE_TABLES = ("gists", "bags", "appearances", "visits", "labels")


@dataclass(frozen=True)
class Removal:
    """What went, and what came of it. `retracted` closures went too, because the rest of the graph contradicts them.

    `moved` is the farthest that a place moved. `adrift` counts the places that are not joined to the map's frame.
    """

    places: int
    closures: int
    retracted: int
    moved: float
    adrift: int


def remove(store: Store, sessions: Iterable[int] = (), closures: Iterable[tuple[int, int, int]] = ()) -> Removal:
    """Remove whole sessions, and the closures made from a first to a last frame of a session. It is all or nothing."""
    with store.database.transaction(durable=True) as db:
        before, sessions = _counts(db), set(sessions)
        forget_closures(db, find(store, sessions, closures))
        for session in sessions:
            _delete_places(db, session)
        _delete_empty_sessions(db)
        places, removed = (was - now for was, now in zip(before, _counts(db), strict=True))
        removal = Removal(places, removed, *_smooth(store, db))
    store.database.shrink()
    return removal


def find(store: Store, sessions: Iterable[int], closures: Iterable[tuple[int, int, int]]) -> list[tuple[int, int]]:
    """The session and stamp of each closure that `remove` would take. It is an error to name what is not there."""
    found = [_closures_in(store, *span) for span in closures] + [_closures_of(store, session) for session in sessions]
    return [closure for group in found for closure in group]


def _closures_in(store: Store, session: int, first: int, last: int) -> Sequence[tuple[int, int]]:
    sql = "SELECT session, stamp FROM closures WHERE session = ? AND frame BETWEEN ? AND ?"
    if found := store.database.rows(sql, (session, first, last)):
        return found
    frames = f"frame {first}" if first == last else f"frames {first}-{last}"
    raise MapError(f"{store.path} has no closure in {frames} of session {session}")


def _closures_of(store: Store, session: int) -> Sequence[tuple[int, int]]:
    """Those that a session made, and those that other sessions made with its places."""
    if not store.database.rows("SELECT 1 FROM sessions WHERE id = ?", (session,)):
        raise MapError(f"{store.path} has no session {session}")
    its = "SELECT id FROM keyframes WHERE session = ?"
    return store.database.rows(
        f"SELECT session, stamp FROM closures WHERE session = ? OR keyframe IN ({its})", (session, session)
    )


def _delete_places(db: sqlite3.Connection, session: int) -> None:
    its = "(SELECT id FROM keyframes WHERE session = ?)"
    db.execute(f"DELETE FROM neighbours WHERE first IN {its} OR second IN {its}", (session, session))
    for table in PLACE_TABLES:
        db.execute(f"DELETE FROM {table} WHERE keyframe IN {its}", (session,))
    db.execute("DELETE FROM keyframes WHERE session = ?", (session,))


def _delete_empty_sessions(db: sqlite3.Connection) -> None:
    db.execute(
        "DELETE FROM sessions WHERE id NOT IN (SELECT session FROM keyframes UNION SELECT session FROM closures)"
    )
    db.execute("DELETE FROM links WHERE session NOT IN (SELECT id FROM sessions)")


def _smooth(store: Store, db: sqlite3.Connection) -> tuple[int, float, int]:
    """Smooth from odometry, not from poses that a false closure has bent. Each part's first place stays where it is."""
    graph = store.graph()
    if not len(graph.keyframes):
        return 0, 0.0, 0
    placement = Placement(replace(graph, poses=np.full_like(graph.poses, np.nan)))
    _, firsts, parts = np.unique(placement.parts, return_index=True, return_inverse=True)
    first, poses = firsts[parts], placement.poses
    origins = np.where(np.isnan(graph.poses[first]), poses[first], graph.poses[first])
    poses = planar.compose(origins, planar.between(poses[first], poses))
    assert placement.correction
    store_correction(db, replace(placement.correction, keyframes=graph.keyframes, poses=poses))
    moved = np.nan_to_num(np.linalg.norm((poses - graph.poses)[:, :2], axis=1)).max()
    return len(placement.correction.retracted), float(moved), int((~placement.in_map).sum())


def _counts(db: sqlite3.Connection) -> tuple[int, int]:
    [(places, closures)] = db.execute("SELECT (SELECT count(*) FROM keyframes), (SELECT count(*) FROM closures)")
    return places, closures
