"""Pairs labels with predictions for libraries whose calls have no ids.

A label belongs to the oldest pending prediction of the same row. A row that was never predicted
is history: it teaches the model, but earns no budget.
"""

import warnings
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any

# The most rows whose predictions wait for a label, as in a model's default expiry.
_MOST_ROWS = 1_000_000
# After this many calls in which predictions were waiting and no label matched, the user is told.
_PATIENCE = 100


class UnmatchedLabelsWarning(UserWarning):
    """Labels keep coming with other features than were predicted, so no budget is earned."""


class Pairing:
    def __init__(self) -> None:
        self._waiting: OrderedDict[Hashable, list[int]] = OrderedDict()
        self._issued = self._misses = 0
        self._latest: tuple[Sequence[Hashable], Any] | None = None

    def repeated(self, rows: Sequence[Hashable]) -> Any:
        """The latest answer, if it was for these rows and nothing has been learned since."""
        return self._latest[1] if self._latest and self._latest[0] == rows else None

    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def new_ids(self, count: int) -> range:
        self._issued += count
        return range(self._issued - count, self._issued)

    def served(self, rows: Sequence[Hashable], ids: range, answer: Any) -> None:
        for row, id in zip(rows, ids, strict=True):
            self._waiting.setdefault(row, []).append(id)
        while len(self._waiting) > _MOST_ROWS:
            self._waiting.popitem(last=False)
        self._latest = (rows, answer)

    def take(self, rows: Sequence[Hashable]) -> list[int | None]:
        """Each labelled row's id, or `None` if it has no pending prediction."""
        ids = [self._take(row) for row in rows]
        if any(id is not None for id in ids):
            self._misses = 0
        elif self._latest:
            self._misses += 1
            if self._misses == _PATIENCE:
                message = (
                    "no label has come with the features that were predicted, so the model stays "
                    "at its baseline; pass the same rows to both calls, with no scaler in front"
                )
                warnings.warn(message, UnmatchedLabelsWarning, stacklevel=3)
        self._latest = None
        return ids

    def _take(self, row: Hashable) -> int | None:
        ids = self._waiting.get(row)
        if ids and len(ids) == 1:
            del self._waiting[row]
        return ids.pop(0) if ids else None

    def give_back(self, row: Hashable, id: int) -> None:
        """Undoes `take` for a label that was refused."""
        self._waiting.setdefault(row, []).insert(0, id)
