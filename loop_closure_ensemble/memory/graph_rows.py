"""Closures and links as rows of the map."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from ..graph import Closure, Link
from .database import Row
from .packing import pack_matrix, unpack_matrices

# Each takes a session and a stamp, and selects what came after that moment, in order of time.
CLOSURES_AFTER = """
SELECT session, stamp, keyframe, probability, drift, odometry_x, odometry_y, odometry_heading, x, y, heading, covariance
FROM measurements CROSS JOIN closures USING (session, stamp) WHERE (measurements.session, measurements.stamp) > (?, ?)
ORDER BY measurements.session, measurements.stamp
"""
LINKS_AFTER = "SELECT * FROM links WHERE (session, start) > (?, ?) ORDER BY session, start"
BEGINNING = 0, -1


def to_closures(rows: list[Row]) -> tuple[Closure, ...]:
    if not rows:
        return ()
    sessions, stamps, keyframes, probabilities, drifts, *numbers, blobs = zip(*rows, strict=True)
    odometry, poses = np.array(numbers, np.float64).reshape(2, 3, -1).transpose(0, 2, 1).copy()
    return tuple(
        map(Closure, sessions, stamps, odometry, keyframes, probabilities, poses, unpack_matrices(blobs, 3), drifts)
    )


def to_links(rows: list[Row]) -> tuple[Link, ...]:
    if not rows:
        return ()
    sessions, starts, ends, *pose, blobs = zip(*rows, strict=True)
    return tuple(map(Link, sessions, starts, ends, np.array(pose, np.float64).T.copy(), unpack_matrices(blobs, 3)))


def insert_closure(db: sqlite3.Connection, frame: int, closure: Closure) -> None:
    identity = int(closure.session), int(closure.stamp)
    db.execute(
        "INSERT INTO closures VALUES (?, ?, ?, ?, ?)",
        (*identity, int(frame), int(closure.keyframe), float(closure.probability)),
    )
    numbers = *closure.odometry.tolist(), float(closure.drift), *closure.pose.tolist()
    db.execute(
        "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*identity, *numbers, pack_matrix(closure.covariance)),
    )


def insert_links(db: sqlite3.Connection, links: Iterable[Link]) -> None:
    """Those of a session that has stored nothing join nothing, and are left out."""
    db.executemany(
        "REPLACE INTO links SELECT id, ?, ?, ?, ?, ?, ? FROM sessions WHERE id = ?",
        [
            (int(link.start), int(link.end), *link.pose.tolist(), pack_matrix(link.covariance), int(link.session))
            for link in links
        ],
    )


def forget_closures(db: sqlite3.Connection, closures: Iterable[tuple[int, int]]) -> None:
    """Delete the closures with these sessions and stamps, and the junctions that rest on them."""
    gone = {(int(session), int(stamp)) for session, stamp in closures}
    if not gone:
        return
    junctions = db.execute("SELECT * FROM neighbours WHERE stamp IS NOT NULL").fetchall()
    db.executemany("DELETE FROM neighbours WHERE first = ? AND second = ?", [j[:2] for j in junctions if j[2:] in gone])
    # Their places may keep the measurements of other visits instead.
    db.executemany(
        "DELETE FROM visits WHERE keyframe = (SELECT keyframe FROM closures WHERE session = ? AND stamp = ?)", gone
    )
    for table in ("measurements", "closures"):
        db.executemany(f"DELETE FROM {table} WHERE session = ? AND stamp = ?", gone)
