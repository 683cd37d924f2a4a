"""Keeps the stored graph in proportion to the ground covered, however often that ground is driven.

A revisit closes a loop in every frame. Each closure stays on record, but once it is old its measurement is
kept only if the graph needs it, and the links between those that are kept are merged.
"""

import sqlite3
from bisect import bisect_left
from collections import Counter
from itertools import groupby

import numpy as np

from .. import planar
from ..graph import Closure, Link
from ..motion.drift import equivalent
from ..motion.network import SPACING
from ..motion.surplus import MARGIN, QUOTA, with_margin
from .graph_rows import CLOSURES_AFTER, LINKS_AFTER, insert_links, to_closures, to_links

BATCH = 1000  # closures that gather before they are thinned

Visit = list[Closure]


def backlog(db: sqlite3.Connection) -> int:
    """How many measurements have not been thinned."""
    [(count,)] = db.execute("SELECT count(*) FROM measurements WHERE (session, stamp) > (?, ?)", _mark(db))
    return int(count)


def thin(db: sqlite3.Connection) -> None:
    """Thin the backlog. The last few visits stay in it, since what the robot does next decides if they are needed."""
    mark = _mark(db)
    closures = to_closures(db.execute(CLOSURES_AFTER, mark).fetchall())
    links = to_links(db.execute(LINKS_AFTER, mark).fetchall())
    for session, group in groupby(closures, lambda closure: closure.session):
        since = mark[1] if session == mark[0] else -1
        stored = [s for (s,) in db.execute("SELECT stamp FROM keyframes WHERE session = ? ORDER BY id", (session,))]
        visits = _visits(db, list(group), stored)
        ended = session != closures[-1].session
        settled = len(visits) if ended else max(len(visits) - MARGIN - 1, 0)
        needed = _needed(db, visits, stored, since)
        kept = {c.stamp: c for n, visit in enumerate(visits) if n >= settled or needed[n] for c in _essence(visit)}
        spare = [(session, closure.stamp) for visit in visits for closure in visit if closure.stamp not in kept]
        db.executemany("DELETE FROM measurements WHERE session = ? AND stamp = ?", spare)
        db.executemany(
            "INSERT INTO visits VALUES (?, 1) ON CONFLICT (keyframe) DO UPDATE SET kept = kept + 1",
            [(visit[0].keyframe,) for visit, need in zip(visits[:settled], needed, strict=False) if need],
        )
        if settled:
            until = visits[-1][-1].stamp if ended else visits[settled][0].stamp - 1
            done = [link for link in links if link.session == session and link.start <= until]
            _merge(db, done, {*kept, *stored})
            db.execute("UPDATE map SET thinned_session = ?, thinned_stamp = ?", (session, until))


def _mark(db: sqlite3.Connection) -> tuple[int, int]:
    [(session, stamp)] = db.execute("SELECT thinned_session, thinned_stamp FROM map")
    return session, stamp


def _visits(db: sqlite3.Connection, closures: list[Closure], stored: list[int]) -> list[Visit]:
    """A session's closures, grouped as the pose estimator counts them: as one, if they are close and to one session."""
    makers = {
        place: db.execute("SELECT session FROM keyframes WHERE id = ?", (place,)).fetchone()[0]
        for place in {closure.keyframe for closure in closures}
    }
    visits: dict[tuple[float, int, int], Visit] = {}
    for closure in closures:
        key = closure.drift // SPACING, bisect_left(stored, closure.stamp), makers[closure.keyframe]
        visits.setdefault(key, []).append(closure)
    return list(visits.values())


def _needed(db: sqlite3.Connection, visits: list[Visit], stored: list[int], since: int) -> list[bool]:
    """Visits to a place that has had few, or the first to a session, or next to a new place, and those round them."""
    session = visits[0][0].session
    joined = {
        other
        for (other,) in db.execute(
            "SELECT DISTINCT keyframes.session FROM measurements AS m CROSS JOIN closures USING (session, stamp) "
            "JOIN keyframes ON id = keyframe WHERE m.session = ? AND m.stamp <= ?",
            (session, since),
        )
    }
    needed, counted = np.zeros(len(visits), bool), Counter[int]()
    for number, visit in enumerate(visits):
        place = visit[0].keyframe
        [(maker, kept)] = db.execute(
            "SELECT session, coalesce(kept, 0) FROM keyframes LEFT JOIN visits ON keyframe = id WHERE id = ?", (place,)
        )
        needed[number] = kept + counted[place] < QUOTA or maker not in joined
        counted[place] += 1
        joined.add(maker)
    after = np.searchsorted([visit[0].stamp for visit in visits], [stamp for stamp in stored if stamp > since])
    needed[after.clip(max=len(visits) - 1)] = True
    return list(with_margin(needed))


def _essence(visit: Visit) -> tuple[Closure, Closure]:
    """The first closure, at which links end, and the surest, which is the one that counts."""
    return visit[0], visit[int(equivalent(np.array([closure.covariance for closure in visit])).argmin())]


def _merge(db: sqlite3.Connection, links: list[Link], stops: set[int]) -> None:
    """Make one link of each unbroken run that passes none of the stamps in `stops`."""
    if not links:
        return
    first = links[0]
    before = "SELECT * FROM links WHERE session = ? AND start < ? ORDER BY start DESC LIMIT 1"
    links = [*to_links(db.execute(before, (first.session, first.start)).fetchall()), *links]
    merged = links[:1]
    for link in links[1:]:
        last = merged[-1]
        if last.end == link.start and link.start not in stops:
            motion = planar.compose_uncertain(last.pose, last.covariance, link.pose, link.covariance)
            merged[-1] = Link(link.session, last.start, link.end, *motion)
        else:
            merged.append(link)
    db.execute("DELETE FROM links WHERE session = ? AND start BETWEEN ? AND ?", (first.session, *_span(links)))
    insert_links(db, merged)


def _span(links: list[Link]) -> tuple[int, int]:
    return links[0].start, links[-1].start
