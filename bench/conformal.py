"""Conformal methods that make quantiles from a point forecast, as peers for `quantiles.py`.

Each runs for every series and horizon by itself, sees only the errors that were known at the issue
time, and gives one array of quantiles for each of its settings. None keeps a promise.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from mapie.regression import TimeSeriesRegressor
from numba import njit
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from sklearn.dummy import DummyRegressor

Numbers = NDArray[np.float64]
LEVELS = np.array([0.1, 0.5, 0.9])


def pinball(quantiles: Numbers, y: Any) -> float:
    shortfall = np.asarray(y)[:, None] - quantiles
    return float(np.maximum(LEVELS * shortfall, (LEVELS - 1) * shortfall).sum())


def by_cell(frame: pd.DataFrame, method: Callable[[Numbers, Any], Numbers]) -> Numbers:
    """`method` gets a cell's errors, and for each row how many of them were known by then."""
    issued, time, known = (
        pd.to_datetime(frame[name], format="ISO8601").to_numpy()
        for name in ("issued", "time", "known")
    )
    horizon = frame.get("horizon", pd.Series(time - issued))
    errors, offsets = (frame.y - frame.baseline).to_numpy(), np.zeros((len(frame), len(LEVELS)))
    for places in frame.groupby([frame.series, horizon]).indices.values():
        rows = np.asarray(places)[np.argsort(issued[places], kind="stable")]
        count = np.searchsorted(np.maximum.accumulate(known[rows]), issued[rows], "right")
        offsets[rows] = method(errors[rows], np.minimum(count, np.arange(len(rows))))
    quantiles = np.sort(frame.baseline.to_numpy()[:, None] + offsets)
    return np.maximum(quantiles, 0) if frame.y.min() >= 0 else quantiles


@njit  # type: ignore[untyped-decorator, unused-ignore]
def adaptive_offsets(errors: Numbers, known: Any, window: int, step: float) -> Numbers:
    """Gibbs and Candès (2021), for each level. A step of 0 gives split conformal prediction."""
    offsets, levels, seen = np.zeros((len(errors), len(LEVELS))), LEVELS.copy(), 0
    for row in range(len(errors)):
        for earlier in range(seen, known[row]):
            levels += step * (LEVELS - (errors[earlier] <= offsets[earlier]))
        seen = known[row]
        if seen:
            scores = np.sort(errors[max(0, seen - window) : seen])
            ranks = np.arange(1, len(scores) + 1)
            offsets[row] = np.interp(levels * (len(scores) + 1), ranks, scores)
    return offsets


def multi_level_offsets(errors: Numbers, known: Any, step: float) -> Numbers:
    """MultiQT (Ding, Gibbs and Tibshirani 2025): hidden offsets take steps by the coverage of their
    projection onto sorted vectors. The step is relative to the size of recent errors."""
    offsets, hidden, seen = np.zeros((len(errors), len(LEVELS))), np.zeros(len(LEVELS)), 0
    sizes = pd.Series(np.abs(errors)).rolling(50, min_periods=1).quantile(0.9).to_numpy()
    for row, count in enumerate(known):
        for earlier in range(seen, count):
            hidden += step * sizes[earlier] * (LEVELS - (errors[earlier] <= offsets[earlier]))
        seen, is_sorted = count, hidden[0] <= hidden[1] <= hidden[2]
        offsets[row] = hidden if is_sorted else isotonic_regression(hidden).x
    return offsets


def mapie_offsets(errors: Numbers, known: Any, step: float) -> Numbers:
    """MAPIE's 80% interval from the last 100 errors, adapted by its ACI if `step` is above 0."""
    zero = DummyRegressor(strategy="constant", constant=0.0).fit([[0]], [0])
    model = TimeSeriesRegressor(zero, method="aci", cv="prefit")
    offsets, seen, level = np.zeros((len(errors), len(LEVELS))), 0, 0.8
    for row, count in enumerate(known):
        if count < 20:
            continue
        if count > seen > 0 and step:
            fresh = errors[seen:count]
            model.adapt_conformal_inference(fresh[:, None], fresh, step, level)
        recent, seen = errors[max(0, count - 100) : count], count
        adapted = getattr(model, "current_alpha", {})
        model.fit(recent[:, None], recent).current_alpha = adapted
        ends = model.predict([[0]], confidence_level=level, allow_infinite_bounds=True)[1][0, :, 0]
        offsets[row, ::2] = ends.clip(recent.min(), recent.max())
    return offsets


def split_conformal(frame: pd.DataFrame) -> Iterator[Numbers]:
    for window in (30, 100, 500):
        yield by_cell(frame, partial(adaptive_offsets, window=window, step=0.0))


def adaptive_conformal(frame: pd.DataFrame) -> Iterator[Numbers]:
    for step in (0.005, 0.02, 0.05):
        yield by_cell(frame, partial(adaptive_offsets, window=100, step=step))


def multi_qt(frame: pd.DataFrame) -> Iterator[Numbers]:
    for step in (0.03, 0.1, 0.3):
        yield by_cell(frame, partial(multi_level_offsets, step=step))


def mapie(frame: pd.DataFrame) -> Iterator[Numbers]:
    for step in (0.0, 0.02):
        yield by_cell(frame, partial(mapie_offsets, step=step))


PEERS = {"Split conformal": split_conformal, "ACI": adaptive_conformal, "MultiQT": multi_qt}
