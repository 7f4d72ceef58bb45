"""Several quantiles at once, through every interface."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import noworse

LEVELS = np.array([0.1, 0.5, 0.9])
COLUMNS = {0.1: "lo", 0.5: "mid", 0.9: "hi"}
SERIES = {"series": "item", "time": "day", "issue_time": "made"}
DAY = pd.Timedelta(days=1)


def forecasts(series=6, days=150, horizons=2):
    """Intervals that are too low and a third as wide as they should be."""
    random = np.random.default_rng(5)
    size = 10.0 ** random.uniform(1, 4, series)
    y = size[:, None] * (1.1 + 0.1 * random.normal(size=(series, days + horizons)))
    made, item, ahead = (each.ravel() for each in np.indices((days, series, horizons)))
    rows = {"item": item.astype(str), "made": pd.Timestamp("2025-01-01") + made * DAY}
    rows |= {"day": rows["made"] + (ahead + 1) * DAY, "y": y[item, made + ahead + 1]}
    rows |= {"lo": 0.96 * size[item], "mid": size[item], "hi": 1.04 * size[item]}
    return pd.DataFrame(rows).round({name: 2 for name in ("y", *COLUMNS.values())})


def stream(rows=1500):
    return forecasts(1, rows, 1)[["y", *COLUMNS.values()]]


def pinball(quantiles, y):
    shortfall = np.asarray(y)[:, None] - np.asarray(quantiles)
    return np.maximum(LEVELS * shortfall, (LEVELS - 1) * shortfall).sum()


@pytest.mark.parametrize(("rows", "roles"), [(forecasts(), SERIES), (stream(), {"delay": 3})])
def test_quantiles_become_calibrated_and_the_summary_is_the_users_sum(rows, roles):
    result = noworse.replay(rows, "y", quantiles=COLUMNS, **roles)
    served, summary, y = result.predictions, result.summary, rows.y.to_numpy()
    assert (np.diff(served) >= 0).all() and summary["ratio"] < 0.6 and not summary["violations"]
    assert summary["loss"] == pytest.approx(pinball(served, y))
    assert summary["baseline_loss"] == pytest.approx(pinball(rows[["lo", "mid", "hi"]], y))
    under = y[:, None] <= served
    assert under[len(y) // 2 :].mean(0) == pytest.approx(LEVELS, abs=0.05)
    coverage, table = summary["coverage"], result.metrics()
    assert [each["coverage"] for each in coverage["levels"]] == pytest.approx(under.mean(0))
    (interval,) = coverage["intervals"]
    assert interval["baseline_width"] == pytest.approx((rows.hi - rows.lo).mean())
    assert interval["coverage"] == pytest.approx(((served[:, 0] <= y) & under[:, 2]).mean())
    assert interval["coverage"] == pytest.approx(table["coverage_0.1_0.9"][0])
    assert interval["width"] == pytest.approx(table["width_0.1_0.9"][0])


def test_coverage_is_given_by_horizon_and_drawn(tmp_path):
    result = noworse.replay(forecasts(), "y", quantiles=COLUMNS, **SERIES)
    horizons = result.summary["metrics"]["by_horizon"]
    medians = [each["coverage"]["levels"][1]["coverage"] for each in horizons]
    assert medians == pytest.approx(result.metrics("horizon")["coverage_0.5"].tolist())
    assert (
        "Shaded: the quantiles 10% to 90%"
        in result.plot("0").report(tmp_path / "a.html").read_text()
    )
    page = result.report(tmp_path / "b.html", what_if=False).read_text()
    assert "The latest forecasts of 0" in page and "Calibration" in page
    assert result.to_frame()["prediction_0.9"].tolist() == result.predictions[:, 2].tolist()


def test_every_spelling_of_the_levels_gives_the_same_and_crossed_baselines_are_counted():
    rows = stream(300)
    expected = noworse.replay(rows, "y", quantiles=COLUMNS)
    matrix = rows[["lo", "mid", "hi"]].to_numpy(copy=True)
    matrix[:7] = matrix[:7, ::-1]
    for data, given, crossed in [
        (rows, {"quantiles": " .9=hi, 0.10=lo,0.5=mid"}, 0),
        (rows, {"quantiles": LEVELS, "baseline": ["lo", "mid", "hi"]}, 0),
        (rows[["y"]], {"quantiles": {level: rows[name] for level, name in COLUMNS.items()}}, 0),
        (rows[["y"]], {"quantiles": LEVELS, "baseline": matrix}, 7),
    ]:
        result = noworse.replay(data, "y", **given)
        assert (result.predictions == expected.predictions).all()
        assert result.summary["crossed_baselines"] == crossed


@pytest.mark.parametrize("levels", [[0.9], [0.1, 0.5, 0.9]])
def test_a_point_forecast_gets_the_quantiles_of_its_known_errors(levels):
    rows = stream(400)[["y", "mid"]]
    result = noworse.replay(rows, "y", "mid", quantiles=levels, delay=5)
    errors = (rows.y - rows.mid).to_numpy()
    assert (result.baselines[:6] == rows.mid[0]).all()
    for row in (20, 105, 399):
        known = errors[: row - 5][-100:]
        expected = rows.mid[row] + np.quantile(known, levels, method="weibull")
        assert result.baselines[row] == pytest.approx(expected)


def test_sparse_counts_keep_their_zeros():
    rows = forecasts(series=40).assign(lo=0.0, mid=0.0, hi=1.0)
    rows["y"] = np.random.default_rng(0).poisson(0.3, len(rows))
    rows["y"] = rows.groupby(["item", "day"]).y.transform("first")
    summary = noworse.replay(rows, "y", quantiles=COLUMNS, **SERIES).summary
    assert summary["coverage"]["miss"] == 0 and summary["ratio"] < 1.005


@pytest.mark.parametrize("from_point", [False, True])
def test_live_jobs_python_and_the_service_serve_what_the_replay_showed(
    from_point, command, service, tmp_path
):
    rows = forecasts(series=2, days=12).drop(columns=["lo", "hi"] if from_point else [])
    given = {"quantiles": "0.1,0.5,0.9", "baseline": "mid"}
    given = given if from_point else {"quantiles": "0.1=lo,0.5=mid,0.9=hi"}
    options = {**given, **SERIES, "alpha": 0.2, "target": "y"}
    expected = noworse.replay(rows, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    model, call = noworse.Model(**options), service()
    call("PUT", "/v1/models/m", options)
    by_python, by_http, by_command, settled = [], [], [], []
    for now, today in rows.drop(columns="y").groupby("made"):
        actuals = rows[rows.day == now][["item", "day", "y"]].drop_duplicates()
        if len(actuals):
            model.learn_many(y=actuals.y, series=actuals.item, time=actuals.day)
            sent = [{"series": r.item, "time": str(r.day), "y": r.y} for r in actuals.itertuples()]
            call("POST", "/v1/models/m/learn", sent)
            actuals.to_csv(tmp_path / "y.csv", index=False)
            settled.append(f"{len(settled)}.csv")
            command("learn", "y.csv", "--model", "m", "--predictions", settled[-1])
        model = pickle.loads(pickle.dumps(model))
        by_python += model.predict_many(today).tolist()
        asked = [
            {"series": r.item, "time": str(r.day), "issue_time": str(r.made)}
            | {"baseline": r.mid if from_point else {"0.1": r.lo, "0.5": r.mid, "0.9": r.hi}}
            for r in today.itertuples()
        ]
        by_http += [each["prediction"] for each in call("POST", "/v1/models/m/predict", asked)]
        today.to_csv(tmp_path / "f.csv", index=False)
        answers = command("predict", "f.csv", "--model", "m", *flags)["predictions"]
        by_command += [[each[f"prediction_{level}"] for level in LEVELS] for each in answers]
    assert by_python == by_http == by_command == expected.predictions.tolist()
    assert (expected.predictions != expected.baselines).any()
    audit = command("audit", *settled, "--loss", "quantile", "--alpha", "0.2")
    call.kill()
    for summary in (audit, service()("GET", "/v1/models/m")):
        assert summary["loss"] == pytest.approx(model.summary["loss"])


def test_one_row_at_a_time_gives_the_replay_and_a_revision_changes_the_coverage():
    rows = stream(200)
    expected, model = noworse.replay(rows, "y", quantiles=COLUMNS), noworse.Model(quantiles=LEVELS)
    for id, row in rows.iterrows():
        served = model.predict({}, {level: row[name] for level, name in COLUMNS.items()}, id)
        assert served.tolist() == expected.predictions[id].tolist()
        model.learn(id, row.y)
    for id in rows.index:
        model.learn(id, 0.0)
    assert [each["coverage"] for each in model.summary["coverage"]["levels"]] == [1, 1, 1]


def test_spark_gives_the_same_quantiles(spark):
    import noworse.spark

    rows = stream(300).assign(shop=lambda rows: rows.index % 2, turn=lambda rows: rows.index)
    options = {"target": "y", "quantiles": COLUMNS, "key": "shop", "ignore": "turn"}
    frame = spark.createDataFrame(pa.Table.from_pandas(rows))
    served = noworse.spark.replay(frame, order_by="turn", **options).predictions.orderBy("turn")
    expected = noworse.replay(rows, **options).predictions
    assert served.toArrow()["prediction"].to_pylist() == expected.tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quantiles": [10, 50, 90], "baseline": "mid"}, "between 0 and 1"),
        ({"quantiles": [0.5, 0.5], "baseline": "mid"}, "different levels"),
        ({"quantiles": "0.1=lo,0.9"}, "each with its column"),
        ({"quantiles": np.linspace(0.001, 0.999, 100), "baseline": "mid"}, "99"),
        ({"quantiles": COLUMNS, "loss": "squared"}, "loss must be quantile"),
    ],
)
def test_levels_that_cannot_be_used_are_named(options, words):
    with pytest.raises(noworse.NoworseError, match=words):
        noworse.replay(stream(5), "y", **options)
