import os
import sys

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import SparkSession

import noworse
import noworse.spark


@pytest.fixture(scope="module")
def spark():
    """A local cluster with two executors."""
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Europe/Berlin",
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with session.getOrCreate() as spark:
        yield spark


@pytest.fixture
def hourly(sales):
    """The ids are too long for a float, and the times cross a change of the clocks."""
    times = pd.date_range("2024-10-26", periods=len(sales), freq="h", tz="UTC", unit="us")
    return sales.assign(id=sales.id + 2**60, t=times)


ROLES = {"target": "y", "baseline": "plan", "key": "shop", "id": "id", "time": "t"}
FLAGS = [part for role, name in ROLES.items() for part in (f"--{role}", name)]


def test_a_replay_has_the_commands_bits_and_models(spark, hourly, command, tmp_path):
    hourly.to_parquet(tmp_path / "all.parquet")
    printed = command("replay", "all.parquet", *FLAGS, "--delay", 2, "--predictions", "p.parquet")
    expected = pd.read_parquet(tmp_path / "p.parquet").prediction.tolist()
    hourly[:1000].to_parquet(tmp_path / "first.parquet")
    command("replay", "first.parquet", *FLAGS, "--delay", 2, "--model", "first.model")
    hourly[1000:2000].sample(frac=1, random_state=1).to_parquet(tmp_path / "second.parquet")
    hourly[2000:].to_parquet(tmp_path / "third.parquet")

    whole = noworse.spark.replay(spark.read.parquet(f"{tmp_path}/all.parquet"), **ROLES, delay=2)
    assert whole.predictions.toArrow().sort_by("id")["prediction"].to_pylist() == expected
    assert whole.summary == pytest.approx({name: printed[name] for name in whole.summary})

    second = spark.read.parquet(f"{tmp_path}/second.parquet")
    noworse.spark.replay(second, model=tmp_path / "first.model").model().save(tmp_path / "m")
    command("replay", "third.parquet", "--model", "m", "--predictions", "p.parquet")
    assert pd.read_parquet(tmp_path / "p.parquet").prediction.tolist() == expected[2000:]


def test_a_restarted_stream_counts_each_label_once(spark, hourly, keeps_promise, tmp_path):
    days = [hourly[start : start + 300] for start in range(0, 1200, 300)]
    days[3].loc[1000, "plan"] = np.nan
    changed = days[0][:1].assign(y=-5.0)
    # Labels come late, early, twice and changed; requests come twice, and one is bad.
    batches = [
        (days[0], days[1][:5]),
        (days[1], days[0]),
        (pd.concat([days[1][:7], days[2]]), pd.concat([days[0][:50], days[1][5:]])),
        (days[3], pd.concat([days[1], days[2], days[3][:20]])),
        (days[3][:0], changed),
    ]

    def run_until_idle():
        sources = [
            spark.readStream.schema(spark.read.parquet(path).schema).parquet(path)
            for path in (f"{tmp_path}/requests", f"{tmp_path}/labels")
        ]
        events = noworse.spark.stream(*sources, loss="squared", **ROLES).writeStream
        events = events.option("checkpointLocation", f"{tmp_path}/state").trigger(availableNow=True)
        events.start(f"{tmp_path}/events", format="parquet").awaitTermination()

    twin = noworse.Model("squared", **ROLES)
    for number, (requests, labels) in enumerate(batches):
        requests, labels = requests.drop(columns="y"), labels[["shop", "id", "y"]]
        for name, rows in (("requests", requests), ("labels", labels)):
            (tmp_path / name).mkdir(exist_ok=True)
            rows.to_parquet(tmp_path / name / f"{number}.parquet", index=False)
        run_until_idle()
        if number == 2:
            # As after a crash between writing the output and recording that, it runs again.
            for path in (tmp_path / "state" / "commits").glob("*2*"):
                path.unlink()
            run_until_idle()
        twin.learn_many(labels.id, labels.y, key=labels.shop)
        twin.predict_many(requests, skip_bad_rows=True)
        after = batches[0][1] if number == 1 else labels
        twin.learn_many(after.id, after.y, key=after.shop)

    events = spark.read.parquet(f"{tmp_path}/events").toArrow().to_pandas()
    assert events.groupby(["event", "status"]).size().to_dict() == {
        ("prediction", "new"): 1199,
        ("prediction", "repeat"): 7,
        ("prediction", "refused"): 1,
        ("label", "new"): 920,
        ("label", "repeat"): 350,
        ("label", "waiting"): 5,
        ("label", "refused"): 1,
    }
    new = events[events.status == "new"]
    served = new[new.event == "prediction"].set_index("id").prediction
    settled = new[new.event == "label"].sort_values("arrival")
    assert sorted(settled.id) == hourly.id[:920].tolist()
    assert settled.prediction.tolist() == served[settled.id].tolist()
    for _, rows in settled.groupby("shop"):
        assert rows.arrival.tolist() == list(range(1, len(rows) + 1))
        assert keeps_promise((rows.prediction - rows.y) ** 2, (rows.baseline - rows.y) ** 2)

    model = noworse.spark.load_model(spark, tmp_path / "state")
    summary = model.summary
    assert (summary["labelled"], summary["pending"], summary["violations"]) == (920, 279, 0)
    assert summary["loss"] == pytest.approx(((settled.prediction - settled.y) ** 2).sum())
    assert summary["ratio"] < 1 and summary["groups"] == twin.summary["groups"]
    requests = hourly[:1200].drop(index=1000, columns="y")
    assert twin.predict_many(requests).tolist() == served[requests.id].tolist()
