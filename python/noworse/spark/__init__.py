"""noworse on Spark: one model for each key, on whichever executor holds that key.

Each key keeps its own promise. Budgets add up, so the promise also holds in total. The package
must be installed on the executors too: `pip install "noworse[spark]"`.

    result = noworse.spark.replay(history, key="shop", order_by="day", target="y", baseline="plan")
    events = noworse.spark.stream(requests, labels, id="day", model=result.model())
"""

from ._replay import Result, replay
from ._stream import load_model, stream

__all__ = ["Result", "load_model", "replay", "stream"]
