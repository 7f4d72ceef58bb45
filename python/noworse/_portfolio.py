"""Portfolios with a wealth floor."""

import os
import pathlib
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _values
from ._columns import column, is_a
from ._report import Reported, check_outputs
from ._tables import Layout, Rows
from ._values import Numbers, Path
from .errors import InputError

if TYPE_CHECKING:
    from ._core import _Report

_READING = ("time", "ignore", "decimal", "date_order")
# An unnamed index of smaller numbers counts rows, and one of larger ones may be dates: 20240131.
_FIRST_DATE = 10_000_000


class Portfolio:
    """All that a backtest needs to go on with later prices. The command opens the same file."""

    def __init__(self, state: _core.Portfolio) -> None:
        self._state = state

    @property
    def next_weights(self) -> dict[str, float]:
        """The share of the wealth to hold in each asset during the next period."""
        return dict(self._state.next_weights())

    def save(self, path: Path) -> None:
        """Replaces `path` atomically."""
        self._state.save(path)

    @classmethod
    def load(cls, path: Path) -> "Portfolio":
        """Opens a saved portfolio."""
        return cls(_core.Portfolio.load(path))


@dataclass(eq=False, repr=False)
class Backtest(Reported):
    """What `portfolio` found. It prints as the command's summary, and draws itself."""

    summary: dict[str, Any]
    """The figures, with the keys of `noworse portfolio --json`."""
    ledger: dict[str, NDArray[Any]]
    """The columns of the command's ledger, one row a period, ready for a data frame."""
    weights: Numbers
    """Each period's share of the wealth in each asset, after its trades."""
    model: Portfolio
    """The portfolio after the last period."""
    notes: list[str]
    """What you should know about how the table was read."""
    _drawn: "_Report"
    _backtest: _core.Backtest | None

    @property
    def wealth(self) -> Numbers:
        """The wealth at the end of each period."""
        return self.ledger["wealth"]

    @property
    def index_wealth(self) -> Numbers:
        """The index's wealth at the end of each period."""
        return self.ledger["index_wealth"]

    @property
    def next_weights(self) -> dict[str, float]:
        """The share of the wealth to hold in each asset during the next period."""
        return self.model.next_weights

    def report(self, path: Path) -> pathlib.Path:
        """Writes the report, which also has the same run at other fees."""
        if self._backtest:
            self._drawn, self._backtest = self._backtest.run(True, None, False)["report"], None
        return super().report(path)

    def _report(self) -> "_Report":
        return self._drawn

    def __str__(self) -> str:
        return "\n".join([*self.notes, super().__str__()])

    def __repr__(self) -> str:
        return str(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_backtest": None}


def portfolio(
    prices: Any,
    *,
    weights: Any = None,
    model: Portfolio | Path | None = None,
    ledger: Path | None = None,
    report: Path | None = None,
    **options: Any,
) -> Backtest:
    """Runs a strategy whose wealth stays above `floor` times an index's, after fees.

    `prices` has a column an asset and a row a day: a frame, an array or a file. The days are a
    pandas index or a column of dates. `weights` are your own target weights to guard: a table, or a
    dict or Series for one row. `model` is an earlier run's to go on from, or the path of a file to
    continue and save. `ledger` and `report` are files to write. The other options are those of
    `noworse portfolio`, with underscores: `strategy`, `floor`, `fee`, `index` and so on.

    >>> import noworse
    >>> prices = {"A": [10.0, 11.0, 12.0, 11.0], "B": [20.0, 19.0, 21.0, 22.0]}
    >>> result = noworse.portfolio(prices, strategy="olmar", floor=0.8, fee=0.001)
    >>> bool((result.wealth >= 0.8 * result.index_wealth).all()), list(result.next_weights)
    (True, ['A', 'B'])
    """
    saved, file = (model, None) if isinstance(model, Portfolio) else (None, model)
    check_outputs([prices, weights], model=file, ledger=ledger, report=report)
    with closing(_core.Lock(file)) if file else nullcontext():
        if file and os.path.exists(file):
            saved = Portfolio.load(file)
        backtest = _read(prices, weights, saved, options)
        if not (backtest.periods() or model):
            raise InputError("a backtest needs two rows of prices or more")
        result = _run(backtest, ledger, will_be_saved=model is not None)
        if file and not saved:
            result.notes.insert(0, f"Starting a new run in {file}.")
        if report is not None:
            result.report(report)
        # The model comes last: if anything before it fails, running again redoes the whole job.
        if file:
            result.model.save(file)
    return result


def _read(
    prices: Any, weights: Any, saved: Portfolio | None, options: dict[str, Any]
) -> _core.Backtest:
    if isinstance(options.get("index"), Mapping):
        options["index"] = ",".join(f"{name}={share}" for name, share in options["index"].items())
    if isinstance(options.get("ignore"), str):
        options["ignore"] = [options["ignore"]]
    given = _values.options(options)
    reading = {name: given.pop(name) for name in _READING if name in given}
    if is_a(weights, "pandas", "Series"):
        weights = weights.to_dict()
    if isinstance(weights, Mapping) and all(np.ndim(share) == 0 for share in weights.values()):
        weights = {name: [share] for name, share in weights.items()}
    targets = None if weights is None else _table(weights)
    return _core.Backtest(_table(prices), targets, reading, given, saved._state if saved else None)


def _run(backtest: _core.Backtest, file: Path | None, will_be_saved: bool) -> Backtest:
    outcome = backtest.run(False, file, will_be_saved)
    names, days = outcome["columns"], outcome["days"]
    day = names.pop(1) if names[1] != "wealth" else None
    numbers = outcome["ledger"].reshape(-1, len(names))
    ledger: dict[str, NDArray[Any]] = {names[0]: numbers[:, 0].astype(np.int64)}
    if day:
        ledger[day] = np.array(days, "datetime64[s]" if day == "date" else np.float64)
    ledger.update(zip(names[1:], numbers.T[1:], strict=True))
    state = Portfolio(outcome["portfolio"])
    held = numbers[:, -len(state.next_weights) :]
    notes, drawn = outcome["notes"], outcome["report"]
    return Backtest(outcome["summary"], ledger, held, state, notes, drawn, backtest)


def _table(data: Any) -> Rows | Path:
    if isinstance(data, str | os.PathLike):
        return data
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = {str(index): values for index, values in enumerate(data.T)}
    rows = Layout(data, {}).rows
    if is_a(data, "pandas", "DataFrame") and (
        data.index.name or not np.issubdtype(np.asarray(data.index).dtype, np.integer)
    ):
        is_numbered = data.index.dtype.kind in "iuf"
        name = "period" if is_numbered else str(data.index.name or "date")
        if name not in data.columns:
            rows.columns.insert(0, column(name, data.index))
    elif is_a(data, "pandas", "DataFrame") and data.index.min() >= _FIRST_DATE:
        rows.columns.insert(0, column("Unnamed: 0", data.index))
    if rows.matrix:
        raise InputError("prices must be a frame, a two-dimensional array or a file")
    return rows
