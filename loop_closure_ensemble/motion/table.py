"""A record array that grows."""

from typing import Any

import numpy as np

from ..arrays import Mask, Records


class Table:
    """`rows` is a view that may be written to; take it afresh after each `append`."""

    def __init__(self, rows: Records) -> None:
        self.rows = self._store = rows

    def __len__(self) -> int:
        return len(self.rows)

    def append(self, *row: Any) -> int:
        """Add one row, given field by field, and return its index."""
        index = len(self.rows)
        if index == len(self._store):
            self._store = np.concatenate([self._store, np.zeros(index // 2 + 16, self._store.dtype)])
        self._store[index] = row
        self.rows = self._store[: index + 1]
        return index

    def keep(self, kept: Mask) -> None:
        """Drop the other rows."""
        rows = self.rows[kept]
        self.rows = self._store[: len(rows)]
        self.rows[:] = rows
