"""Judges the promise from outside: each interface's summary against the user's own record of what
was served and what was sent."""

import numpy as np
import pandas as pd
import pytest

import noworse
import noworse.river
import noworse.sklearn

ALPHA = 0.2
TERMS = {"loss": "absolute", "alpha": ALPHA}
CADENCES = ["h", "D", "MS", "QS"]


class Python:
    def __init__(self, request):
        self.model = noworse.Model(**TERMS)

    def step(self, labels, rows):
        self.model.learn_many(labels.id, labels.y)
        return [self.model.predict({"x": r.x}, r.b, r.id, time=r.t) for r in rows.itertuples()]

    def summary(self):
        return self.model.summary


class Command:
    def __init__(self, request):
        self.run, self.folder = map(request.getfixturevalue, ["command", "tmp_path"])

    def step(self, labels, rows):
        labels[["id", "y"]].to_csv(self.folder / "labels.csv", index=False)
        rows.to_csv(self.folder / "rows.csv", index=False)
        if len(labels):
            self.run("learn", "labels.csv", "--model", "m", "--target", "y", statuses=(0, 1))
        flags = f"--id id --time t --baseline b --loss absolute --alpha {ALPHA}".split()
        issued = self.run("predict", "rows.csv", "--model", "m", *flags, statuses=(0, 1))
        return [row["prediction"] for row in issued["predictions"]]

    def summary(self):
        return self.run("inspect", "m", statuses=(0, 1))


class Http:
    def __init__(self, request):
        self.call = request.getfixturevalue("service")()
        self.call("PUT", "/v1/models/m", TERMS)

    def step(self, labels, rows):
        self.call("POST", "/v1/models/m/learn", labels[["id", "y"]].to_dict("records"))
        rows = [
            {"id": r.id, "baseline": r.b, "time": str(r.t), "features": {"x": r.x}}
            for r in rows.itertuples()
        ]
        return [row["prediction"] for row in self.call("POST", "/v1/models/m/predict", rows)]

    def summary(self):
        return self.call("GET", "/v1/models/m")


class River:
    def __init__(self, request):
        self.model = noworse.river.Regressor("b", **TERMS, options={"time": "t"}, id="id")

    def step(self, labels, rows):
        for row in labels.to_dict("records"):
            self.model.learn_one(row, row.pop("y"))
        return [self.model.predict_one(row) for row in rows.to_dict("records")]

    def summary(self):
        return self.model.summary


class ScikitLearn:
    def __init__(self, request):
        self.model = noworse.sklearn.Regressor("b", **TERMS, options={"time": "t"}, id="id")

    def step(self, labels, rows):
        if not hasattr(self.model, "model_"):
            self.model.partial_fit(rows[:1].assign(id="history"), [10.0])
        if len(labels):
            self.model.partial_fit(labels.drop(columns="y"), labels.y)
        return self.model.predict(rows).tolist()

    def summary(self):
        return self.model.summary_


class Spark:
    def __init__(self, request):
        import noworse.spark

        self.spark, self.folder = map(request.getfixturevalue, ["spark", "tmp_path"])
        self.steps, sources = 0, []
        for name, schema in [("rows", "t timestamp, x double, b double"), ("labels", "y double")]:
            (self.folder / name).mkdir()
            reader = self.spark.readStream.schema(f"k string, id string, {schema}")
            sources.append(reader.parquet(str(self.folder / name)))
        roles = {"key": "k", "id": "id", "time": "t", "target": "y", "baseline": "b"}
        events = noworse.spark.stream(*sources, **TERMS, **roles).writeStream
        events = events.option("checkpointLocation", str(self.folder / "state"))
        self.query = events.start(str(self.folder / "events"), format="parquet")
        request.addfinalizer(self.query.stop)

    def step(self, labels, rows):
        self.steps += 1
        rows = rows.assign(t=rows.t.dt.tz_localize("UTC").dt.as_unit("us"))
        for name, frame in [("labels", labels[["id", "y"]]), ("rows", rows)]:
            if len(frame):
                frame.assign(k="all").to_parquet(self.folder / "draft", index=False)
                (self.folder / "draft").rename(self.folder / name / f"{self.steps}.parquet")
        self.query.processAllAvailable()
        events = pd.read_parquet(self.folder / "events")
        return events[events.event == "prediction"].set_index("id").prediction[rows.id].tolist()

    def summary(self):
        return noworse.spark.load_model(self.spark, self.folder / "state").summary


def schedule(cadence, is_revised, steps=14):
    """Each step's labels and rows. The rows repeat, and the baseline's error turns round.

    Labels take one to three steps, and some come twice or never. A revision takes back the gain.
    """
    random, mail = np.random.default_rng(3), [[] for _ in range(steps + 9)]
    for step, time in enumerate(pd.date_range("2020", periods=steps, freq=cadence)):
        ids = [f"{step}-{row}" for row in range(12)]
        rows = pd.DataFrame({"id": ids, "t": time, "x": [0.0, 1.0] * 6, "b": 10.0})
        for row in rows.to_dict("records"):
            y = 13.0 + row["x"] if step < 10 else 7.0
            came, fate = step + random.integers(1, 4), random.random()
            if fate > 0.1:
                mail[came].append({**row, "y": y})
            if fate > 0.8:
                mail[came + 2].append({**row, "y": y})
            if is_revised and fate > 0.1:
                mail[max(came + 1, 11)].append({**row, "y": 9.5})
        labels = pd.DataFrame(mail[step], columns=[*rows.columns, "y"])
        yield labels.sample(frac=1, random_state=step), rows


def judge(interface, cadence, is_revised):
    served, history, is_broken = {}, {}, False
    for labels, rows in schedule(cadence, is_revised):
        for id, y in zip(labels.id, labels.y, strict=True):
            if y not in history.setdefault(id, []):
                history[id].append(y)
        served |= zip(rows.id, interface.step(labels, rows), strict=True)
        loss = sum(abs(served[id] - ys[-1]) for id, ys in history.items())
        baseline_loss = sum(abs(10 - ys[-1]) for ys in history.values())
        is_broken |= loss > (1 + ALPHA) * baseline_loss
    summary = interface.summary()
    assert (summary["labelled"], summary["rows"]) == (len(history), len(served))
    assert [summary["loss"], summary["baseline_loss"]] == pytest.approx([loss, baseline_loss])
    assert summary["revised_labels"] == sum(len(ys) - 1 for ys in history.values())
    assert max(served.values()) > 11, "staying at the baseline proves nothing"
    assert (is_broken, summary["violations"] > 0) == (is_revised, is_revised)
    assert summary["violation_causes"]["revised_labels"] == summary["violations"]


@pytest.mark.parametrize("is_revised", [False, True], ids=["final", "revised"])
@pytest.mark.parametrize("cadence", CADENCES)
@pytest.mark.parametrize("interface", [Python, Command, Http, River, ScikitLearn])
def test_the_summary_is_the_users_own_record(interface, cadence, is_revised, request):
    judge(interface(request), cadence, is_revised)


@pytest.mark.parametrize(("cadence", "is_revised"), [("h", True), ("QS", False)])
def test_the_summary_is_the_users_own_record_on_spark(cadence, is_revised, request):
    judge(Spark(request), cadence, is_revised)


def river_and_scikit_learn():
    river = noworse.river.Regressor("b")
    scikit = noworse.sklearn.Regressor(0).partial_fit([[10.0, 0.0]], [10.0])
    return [
        (
            lambda x: river.predict_one({"b": 10.0, "x": x}),
            lambda x, y: river.learn_one({"b": 10.0, "x": x}, y),
            river.model,
        ),
        (
            lambda x: scikit.predict([[10.0, x]])[0],
            lambda x, y: scikit.partial_fit([[10.0, x]], [y]),
            scikit.model_,
        ),
    ]


@pytest.mark.parametrize("adapter", [0, 1], ids=["River", "scikit-learn"])
def test_each_answer_to_one_row_is_reserved_and_booked(adapter, keeps_promise):
    predict, learn, model = river_and_scikit_learn()[adapter]
    served = []
    for _ in range(300):
        served.append(predict(0.0))
        learn(0.0, 12.0)
    served += [predict(0.0) for _ in range(1000)]
    for _ in range(1000):
        learn(0.0, 9.0)
    y = np.repeat([12.0, 9.0], [300, 1000])
    assert keeps_promise((served - y) ** 2, (10 - y) ** 2) and served[299] > 11
    assert model.summary["loss"] == pytest.approx(((served - y) ** 2).sum())


@pytest.mark.parametrize("adapter", [0, 1], ids=["River", "scikit-learn"])
def test_equal_rows_keep_the_promise_when_some_labels_never_come(adapter, keeps_promise):
    predict, learn, model = river_and_scikit_learn()[adapter]
    served, y = [], 10 + 3.0 * np.resize(np.repeat([1, -1], 12), 1500)
    y[:400] = 13.0
    for step, label in enumerate(y):
        served.append(predict(0.0))
        # Twelve are lost, so the oldest pending prediction is always half a wave behind.
        if not 400 <= step < 412:
            learn(0.0, label)
    served, y = (np.delete(values, range(400, 412)) for values in (served, y))
    assert keeps_promise((served - y) ** 2, (10 - y) ** 2) and served.max() > 12
    assert model.summary["ambiguous_labels"] > 0
