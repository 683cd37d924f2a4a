"""The map file itself: making, checking, locking and committing it. docs/map.md describes the format."""

import fcntl
import logging
import os
import shutil
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlite_utils

from ..errors import MapError

APPLICATION_ID = b"LCEm"
FORMAT_VERSION = 1
PAGE = 4096
SYNC_SECONDS = 0.4  # with the time a sync takes, a power cut loses less than a second
BUSY_SECONDS = 10.0
WAL_PAGES = 4000  # the log is emptied in the foreground only if it grows this long
LEAST_FREE = 1 << 18  # bytes of disk without which writing does not begin

Row = tuple[Any, ...]

logger = logging.getLogger(__name__)
_open: "weakref.WeakSet[Database]" = weakref.WeakSet()


class Database:
    """One open map. Any number of programs may read it while one writes.

    A commit survives a kill at once and a power cut within a second; a `durable` one survives both at once.
    """

    def __init__(self, path: Path) -> None:
        """Open an existing map for reading, which changes nothing in it."""
        self.path, self._file = path, path.resolve()
        self.writable = False
        self._writing = ExitStack()
        self._dirty = threading.Event()
        self._failure: str | None = None
        with _named(path):
            if not path.is_file():
                raise MapError(f"{path} is a folder, not a map" if path.is_dir() else f"there is no map {path}")
            self._identity = path.stat()
            # Closing any descriptor of a file drops the locks that SQLite holds on it in this process.
            known = any(os.path.samestat(other._identity, self._identity) for other in _open)
            self._db = self._connect_to_read(logged=not known and _inspect(path))
        try:
            [(version,)] = self.rows("PRAGMA user_version")
            _check_version(path, version)
        except BaseException:
            self._db.close()
            raise
        _open.add(self)

    @classmethod
    def create(cls, path: Path, fill: Callable[[sqlite_utils.Database], None]) -> None:
        """Make a map, unless one appears meanwhile. It is whole from the moment it has its name."""
        with _named(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with _locked(path), closing(sqlite_utils.Database(memory=True, execute_plugins=False)) as db:
                db.execute(f"PRAGMA page_size = {PAGE}")
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
                db.execute(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID, 'big')}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                fill(db)
                db.conn.commit()
                if not path.exists():
                    _copy(db.conn, path.resolve())

    def allow_writing(self) -> None:
        """Become the map's one writer."""
        with _named(self.path), ExitStack() as stack:
            for what, name in ((self._file, "it"), (self._file.parent, "its folder")):
                if what.exists() and not os.access(what, os.W_OK):
                    raise MapError(f"{self.path} cannot be written, as {name} is read-only; it can still localise")
            if shutil.disk_usage(self._file.parent).free < LEAST_FREE:
                raise MapError(f"{self.path} cannot be written: the disk is full")
            self._check_in_place()
            stack.enter_context(_locked(self.path))
            self._replace(self._connect("mode=rw"))
            stack.callback(self._go_back_to_reading)
            # The change of mode rewrites one page. Were it journalled, a kill would leave a map no reader could open.
            if self.rows("PRAGMA journal_mode") != [("wal",)]:
                self._db.execute("PRAGMA journal_mode = OFF")
            if self.rows("PRAGMA journal_mode = WAL") != [("wal",)]:
                raise MapError(f"{self.path} is on a file system that cannot keep SQLite's write-ahead log")
            stack.callback(self._fold_log)
            self._db.execute(f"PRAGMA wal_autocheckpoint = {WAL_PAGES}")
            self._db.execute("SELECT count(*) FROM sqlite_master").fetchall()  # opens the log, and holds it open
            stop, own = threading.Event(), stack.enter_context(closing(self._connect("mode=rw")))
            syncer = threading.Thread(target=self._keep_synced, args=(own, stop), name="map-sync", daemon=True)
            syncer.start()
            stack.callback(syncer.join)
            stack.callback(stop.set)
            self._writing, self.writable, self._failure = stack.pop_all(), True, None

    def stop_writing(self) -> None:
        """Leave the map as one plain file, and go on reading it."""
        self.writable = False
        self._writing.close()

    def close(self) -> None:
        try:
            self.stop_writing()
        finally:
            self._db.close()
            _open.discard(self)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        with _named(self.path):
            return list(self._db.execute(sql, values).fetchall())

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All that is read inside it is of one moment, whatever another program writes meanwhile."""
        if self.writable or self._db.conn.in_transaction:
            yield
            return
        self.rows("BEGIN")
        try:
            yield
        finally:
            self._db.conn.rollback()

    @contextmanager
    def transaction(self, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """All of the changes made inside it are stored, or none."""
        if not self.writable:
            raise MapError(f"{self.path} is open for localisation, which never changes a map")
        if self._failure:
            raise MapError(self._failure)
        connection = self._db.conn
        with _named(self.path):
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection
        self._dirty.set()

    def shrink(self) -> None:
        """Give the disk back the room that deleted rows took."""
        with _named(self.path):
            self._db.executescript("PRAGMA incremental_vacuum")

    def back_up(self, path: Path) -> None:
        """Copy the map as it is now to a new file."""
        with _named(path):
            if os.path.lexists(path):
                raise MapError(f"{path} already exists, and a backup replaces nothing")
            path.parent.mkdir(parents=True, exist_ok=True)
            _copy(self._db.conn, path)

    def _connect(self, options: str) -> sqlite_utils.Database:
        address = f"{self._file.as_uri()}?{options}"
        connection = sqlite3.connect(
            address, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        return sqlite_utils.Database(connection, recursive_triggers=False, execute_plugins=False)

    def _connect_to_read(self, logged: bool) -> sqlite_utils.Database:
        """To read a `logged` map SQLite needs its log and an index of that, which it may be unable to make."""
        missing = [suffix for suffix in ("wal", "shm") if not _beside(self._file, suffix).exists()]
        if not (logged and missing and not os.access(self._file.parent, os.W_OK)):
            return self._connect("mode=ro")
        if "wal" in missing:
            return self._connect("mode=ro&immutable=1")
        db = self._connect("mode=ro&vfs=unix-none")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the index in memory
        return db

    def _replace(self, db: sqlite_utils.Database) -> None:
        self._db.close()
        self._db = db

    def _go_back_to_reading(self) -> None:
        with suppress(sqlite3.Error):  # the file has been deleted; the connection that is open still reads it
            self._replace(self._connect("mode=ro"))

    def _check_in_place(self) -> None:
        if not (self._file.exists() and os.path.samestat(self._file.stat(), self._identity)):
            raise MapError(f"{self.path} was moved, replaced or deleted while it was open")

    def _fold_log(self) -> None:
        # Refused while another program reads the map, or the disk is full. The log then stays, and nothing is lost.
        with suppress(sqlite3.OperationalError, OSError):
            self._db.execute("PRAGMA busy_timeout = 0")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            _sync(_beside(self._file, "wal"))  # if a power cut brings the deleted log back, it is empty
            self._db.execute("PRAGMA journal_mode = OFF")

    def _keep_synced(self, db: sqlite_utils.Database, stop: threading.Event) -> None:
        """Move commits from the log into the file and onto the disk, so that no frame waits for that."""
        while not stop.wait(SYNC_SECONDS):
            if self._dirty.is_set():
                self._dirty.clear()
                try:
                    with _named(self.path):
                        self._check_in_place()
                        _sync(_beside(self._file, "wal"))  # a checkpoint that a reader holds up would skip this
                        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                except MapError as error:
                    self._failure = str(error)
                    return


def _inspect(path: Path) -> bool:
    """Check a file before SQLite touches it, and say whether it is in write-ahead mode."""
    log = _beside(path, "wal")
    had_log = _size(log) > 0
    with path.open("rb") as file:
        header = file.read(100)
    if not (header.startswith(b"SQLite format 3\0") and header[68:72] == APPLICATION_ID):
        raise MapError(f"{path} is {'' if header else 'empty, '}not a loop_closure_ensemble map")
    _check_version(path, int.from_bytes(header[60:64], "big"))
    logged = header[18] == 2
    if had_log and not logged and _size(log):  # SQLite would play it into this map
        raise MapError(f"{log} is the log of another map that {path.name} has replaced: move it away")
    if not logged and _size(path) % PAGE:
        raise MapError(f"{path} is damaged or cut short")
    return logged


def _check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise MapError(f"{path} has map format {version}, and this release reads up to {FORMAT_VERSION}: upgrade it")


@contextmanager
def _named(path: Path) -> Iterator[None]:
    """Turn the failures of a file into errors that name it."""
    try:
        yield
    except OSError as error:
        raise MapError(f"{path}: {error.strerror}") from None
    except sqlite3.DatabaseError as error:
        causes = {
            "not a database": "is damaged or cut short",
            "malformed": "is damaged or cut short",
            "no such": f"is damaged: {error}",
            "disk is full": "cannot be written: the disk is full",
            "I/O error": "cannot be read or written: the disk is full or failing, or a limit on file size is reached",
            "locked": "is locked by another program",
        }
        cause = next((cause for words, cause in causes.items() if words in str(error)), None)
        raise MapError(f"{path} {cause}" if cause else f"{path}: {error}") from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Be the only writer. The system releases the lock if the process dies."""
    lock = _beside(path, "lock")
    descriptor = os.open(lock, os.O_RDONLY | os.O_CREAT, 0o666)  # another user may have left it
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(descriptor), lock.stat()):
                raise BlockingIOError
        except (BlockingIOError, FileNotFoundError):
            raise MapError(f"{path} is being written by another program") from None
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()
    finally:
        os.close(descriptor)


def _copy(source: sqlite3.Connection, path: Path) -> None:
    """Write a database under another name, then rename it."""
    partial, log = _beside(path, "partial"), _beside(path, "wal")
    partial.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(partial)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)
        with partial.open("r+b") as file:
            file.seek(18)
            file.write(b"\1\1")  # the copy has no write-ahead log, even if its source has
            file.flush()
            os.fsync(file.fileno())
        if _size(log):
            logger.warning("%s was left by a map that has gone; it is now %s", log, log.replace(f"{log}-old"))
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync(path.parent)


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}-{suffix}")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
