"""Forecasts of many series, judged by what a user can recompute."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import noworse

ROLES = {"series": "item", "time": "day", "issue_time": "made", "baseline": "plan"}
FLAGS = [word for name, column in ROLES.items() for word in (f"--{name.replace('_', '-')}", column)]
DAY, START = pd.Timedelta(days=1), pd.Timestamp("2025-01-01")


def panel(series=12, days=60, horizons=3):
    """Series of very different sizes, whose plans miss a promotion and are 20% too low."""
    random = np.random.default_rng(3)
    size = 10.0 ** random.uniform(0, 4, series)
    promotion = random.random((series, days + horizons)) < 0.3
    y = size[:, None] * (1.2 + 0.5 * promotion + 0.1 * random.normal(size=promotion.shape))
    made, item, ahead = (each.ravel() for each in np.indices((days, series, horizons)))
    day = made + ahead + 1
    return pd.DataFrame(
        {
            "item": [f"s{each}" for each in item],
            "made": START + made * DAY,
            "day": START + day * DAY,
            "plan": size[item].round(2),
            "promotion": promotion[item, day].astype(int),
            "y": y[item, day].round(2),
        }
    )


def replay(rows, **options):
    return noworse.replay(rows, "y", **{**ROLES, "loss": "squared", **options})


def actuals(rows):
    return rows[["item", "day", "y"]].drop_duplicates(["item", "day"])


def tolerances(rows, days):
    age = (rows.made - rows.groupby("item").made.transform("min")) / DAY
    return 1 / (2 + 98 * np.minimum(age / days, 1))


@pytest.mark.parametrize("warm_up", [None, 40])
def test_each_series_keeps_its_own_promise_and_the_summary_is_the_users_sum(warm_up):
    result = replay(panel(), warm_up=warm_up and f"{warm_up}d")
    rows = result.to_frame().sort_values(["day", "made"])
    loss, theirs = (rows.prediction - rows.y) ** 2, (rows.plan - rows.y) ** 2
    alpha = tolerances(rows, warm_up) if warm_up else 0.01
    assert ((1 + alpha) * theirs - loss).groupby(rows.item).cumsum().min() >= 0
    summary = result.summary
    assert summary["loss"] == pytest.approx(loss.sum())
    assert summary["tolerance"] == pytest.approx((alpha * theirs).sum() / theirs.sum())
    assert (summary["series"], summary["labelled"], summary["violations"]) == (12, len(rows), 0)
    assert summary["ratio"] < (0.7 if warm_up else 0.95)


def test_a_new_series_gains_from_the_others_at_once():
    rows = panel(series=30)
    rows = rows[(rows.item != "s0") | (rows.made >= START + 50 * DAY)]
    served = replay(rows, allowance=1e15).to_frame()
    new = served[(served.item == "s0") & (served.made < START + 53 * DAY)]
    assert ((new.prediction - new.y) ** 2).sum() < 0.5 * ((new.plan - new.y) ** 2).sum()


def test_any_order_gives_the_sorted_result_in_the_inputs_order(command, tmp_path):
    # More rows than a replay holds back, so that it finds them out of order part-way through.
    rows = panel(series=400, days=60)
    expected = replay(rows).to_frame().prediction
    late = pd.concat([rows[10:], rows[:10]])
    for mixed in (rows.sample(frac=1, random_state=0), rows.sort_values("item"), late):
        assert replay(mixed).to_frame().prediction.equals(expected[mixed.index])
    late.to_parquet(tmp_path / "late.parquet")
    command("replay", "late.parquet", "--target", "y", *FLAGS, "--predictions", "p.parquet")
    assert pd.read_parquet(tmp_path / "p.parquet").prediction.tolist() == [*expected[late.index]]


@pytest.mark.parametrize("timing", [{}, {"delay": "2d"}, {"label_time": "known"}])
def test_actuals_that_were_not_yet_known_change_no_prediction(timing):
    rows, now = panel(), START + 30 * DAY
    # These forecasts are made on the day itself, which is therefore not known yet.
    rows.loc[rows.day == rows.made + 3 * DAY, ["day", "y"]] = np.nan
    rows["day"] = rows.day.fillna(rows.made)
    rows["y"] = rows.groupby(["item", "day"]).y.transform("max")
    lag = 2 * DAY if timing else 0 * DAY
    rows = rows.assign(known=rows.day + lag) if "label_time" in timing else rows
    is_unknown = (rows.day + lag > now) | (rows.day >= now)
    changed = rows.assign(y=rows.y.mask(is_unknown, 3 * rows.y))
    before, after = (replay(each, alpha=0.3, **timing).predictions for each in (rows, changed))
    issued = (rows.made <= now).to_numpy()
    assert (before[issued] == after[issued]).all() and (before != after).any()


def test_one_actual_settles_every_forecast_of_its_time(command, tmp_path):
    rows = panel()
    full = replay(rows)
    once = replay(rows.assign(y=rows.y.mask(rows.duplicated(["item", "day"]))))
    assert (once.predictions == full.predictions).all()
    assert once.metrics("horizon").equals(full.metrics("horizon"))
    rows.drop(columns="y").to_csv(tmp_path / "plans.csv", index=False)
    actuals(rows).to_csv(tmp_path / "y.csv", index=False)
    joined = command("replay", "plans.csv", "--labels", "y.csv", "--target", "y", *FLAGS)
    assert joined["loss"] == once.summary["loss"] == full.summary["loss"]


def live_days(rows, first):
    """Each day's new actuals, and its forecasts."""
    for now in pd.date_range(first, rows.day.max()):
        yield actuals(rows[rows.day == now]), rows[rows.made == now].drop(columns="y")


def test_going_live_in_a_replay_agrees_with_real_jobs(command, tmp_path):
    rows, start = panel(days=36), START + 30 * DAY
    expected = replay(rows, warm_up="20d", go_live=start)
    assert expected.summary["taught_rows"] == (rows.made < start).sum()
    history = rows[rows.made < start]
    history.assign(y=history.y.mask(history.day >= start)).to_csv(tmp_path / "h.csv", index=False)
    command("replay", "h.csv", "--target", "y", *FLAGS, "--warm-up", "20d", "--model", "m")
    served = []
    for day, (labels, forecasts) in enumerate(live_days(rows, start)):
        labels.sample(frac=1, random_state=day).to_csv(tmp_path / "y.csv", index=False)
        summary = command("learn", "y.csv", "--model", "m", "--predictions", f"{day}.csv")
        forecasts[::-1].to_csv(tmp_path / "f.csv", index=False)
        answers = command("predict", "f.csv", "--model", "m")["predictions"]
        served += [answer["prediction"] for answer in answers[::-1]]
    assert served == expected.predictions[rows.made >= start].tolist()
    assert summary["loss"] == pytest.approx(expected.summary["loss"])
    files = [f"{each}.csv" for each in range(day + 1)]
    audit = command("audit", *files, "--loss", "squared", "--warm-up", "20d")
    assert (audit["labelled"], audit["missing"]) == (len(served), 0)
    assert audit["tolerance"] == pytest.approx(summary["tolerance"])


@pytest.mark.parametrize("timing", [{"delay": 5}, {"delay": "5h", "time": "time"}])
def test_a_stream_goes_live_as_its_model_would(sales, timing):
    rows = sales.drop(columns="id").assign(time=pd.date_range(START, periods=3000, freq="h"))
    options = {"loss": "squared", "warm_up": 500, "baseline": "plan", "time": "time", **timing}
    expected = noworse.replay(rows, "y", go_live=2000, **options)
    wait = 5 if "time" in timing else 6
    history = rows[:2000].assign(y=rows.y.mask(rows.index > 2000 - wait), id=range(2000))
    model, served = noworse.replay(history, "y", id="id", **options).model, []
    for id, row in rows[2000:].iterrows():
        model.learn(id - wait, rows.y[id - wait])
        served.append(model.predict(row.drop("y"), id=id))
    assert served == pytest.approx(expected.predictions[2000:].tolist(), rel=1e-9)
    assert np.isnan(expected.predictions[:2000]).all() and expected.summary["rows"] == 1000


def test_python_and_the_service_serve_what_the_replay_showed(service):
    rows = panel(series=5, days=25)
    expected = replay(rows, warm_up="20d")
    call, model = service(), noworse.Model("squared", warm_up="20d")
    call("PUT", "/v1/models/m", {"loss": "squared", "warm_up": "20d"})
    by_python, by_http = [], []
    for labels, forecasts in live_days(rows, START):
        model.learn_many(y=labels.y, series=labels.item, time=labels.day)
        sent = [{"series": r.item, "time": str(r.day), "y": r.y} for r in labels.itertuples()]
        call("POST", "/v1/models/m/learn", sent)
        by_python += model.predict_many(forecasts, **ROLES).tolist()
        asked = [
            {"series": r.item, "time": str(r.day), "issue_time": str(r.made), "baseline": r.plan}
            | {"features": {"promotion": r.promotion}}
            for r in forecasts.itertuples()
        ]
        by_http += [each["prediction"] for each in call("POST", "/v1/models/m/predict", asked)]
        model = pickle.loads(pickle.dumps(model))
    assert by_python == by_http == expected.predictions.tolist()
    for summary in (model.summary, call("GET", "/v1/models/m")):
        assert summary["loss"] == pytest.approx(expected.summary["loss"])
    call.kill()
    assert service()("GET", "/v1/models/m")["loss"] == pytest.approx(expected.summary["loss"])


def test_actuals_may_be_repeated_revised_or_match_nothing():
    model, times = noworse.Model("absolute"), pd.date_range(START, periods=1200)
    for made in times[:2]:
        model.predict({}, 10.0, series="a", time=times[2], issue_time=made)
    with pytest.raises(noworse.ChangedInputsError, match="a at 2025-01-03"):
        model.predict({}, 11.0, series="a", time=times[2], issue_time=times[0])
    said = model.learn_many(y=[13, 13, 14, 13, 9], series=[*"aaaab"], time=[times[2]] * 5)
    assert (said.settled, said.repeated, said.revised, said.unmatched) == (1, 2, 1, 1)
    summary = model.summary
    assert (summary["labelled"], summary["baseline_loss"], summary["refused_labels"]) == (2, 8, 0)
    assert summary["metrics"]["total"]["bias"] == -4


def test_a_revision_too_old_to_book_is_refused_and_counted():
    names, model = [f"s{each}" for each in range(30_000)], noworse.Model("absolute")
    rows = {"series": names, "b": np.ones(len(names))}
    model.predict_many(rows, "b", series="series", time=[START] * len(names))
    for day in pd.date_range(START, periods=20):
        model.predict({}, 1.0, series="s0", time=day)
        model.learn(y=2.0, series="s0", time=day)
    assert not model.learn(y=2.0, series="s0", time=START)
    with pytest.raises(noworse.ExpiredError):
        model.learn(y=3.0, series="s0", time=START)
    with pytest.raises(noworse.InputError, match="forgotten"):
        model.predict({}, 1.0, series="s0", time=START)
    assert (model.summary["labelled"], model.summary["refused_labels"]) == (20, 1)


def test_days_without_sales_can_be_implied():
    rows = panel(days=20, horizons=1)
    rows.loc[::5, "y"] = np.nan
    summary = replay(rows, label_window="2d", expire_label=0).summary
    closed = rows[rows.day + 2 * DAY <= rows.day.max()]
    assert summary["provisional"] == rows.drop(closed.index).y.count()
    assert summary["baseline_loss"] == pytest.approx(
        ((closed.plan - closed.y.fillna(0)) ** 2).sum()
    )


def test_a_cross_validation_table_needs_no_roles():
    rows = panel()
    usual = rows.rename(columns={"item": "unique_id", "day": "ds", "made": "cutoff"})
    result = noworse.replay(usual, "y", "plan")
    assert (result.predictions == replay(rows).predictions).all()
    assert any("unique_id" in note and "cutoff" in note for note in result.notes)
    timing = {"time": "ds", "issue_time": "cutoff", "delay": 0}
    assert noworse.replay(usual, "y", "plan", key="unique_id", **timing).summary["series"] == 0


def test_each_key_has_a_panel_of_its_own_also_on_spark(spark):
    import noworse.spark

    rows = panel(days=30).assign(shop=lambda rows: rows.item.str[-1].astype(int) % 2)
    served = replay(rows, key="shop", alpha=0.2).to_frame()
    for _, own in served.groupby("shop"):
        alone = replay(rows.loc[own.index].drop(columns="shop"), alpha=0.2)
        assert own.prediction.tolist() == alone.predictions.tolist()
    # Spark would read times without a zone in that of its session.
    rows = rows.assign(made=rows.made.dt.tz_localize("UTC"), day=rows.day.dt.tz_localize("UTC"))
    frame = spark.createDataFrame(pa.Table.from_pandas(rows))
    options = {**ROLES, "target": "y", "key": "shop", "alpha": 0.2, "loss": "squared"}
    spread = noworse.spark.replay(frame, **options).predictions.toArrow().to_pandas()
    assert sorted(spread.prediction) == sorted(served.prediction)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_and_metrics_come_in_the_inputs_library(library):
    rows = panel()
    data = library(rows)
    result = replay(data)
    frame, table = result.to_frame(), result.metrics(["promotion", "horizon"])
    assert type(frame) is type(table) is type(data)
    assert np.array_equal(np.asarray(frame["prediction"]), result.predictions)
    chosen = ((rows.promotion == 0) & (rows.day - rows.made == DAY)).to_numpy()
    errors = (result.predictions - rows.y)[chosen]
    first = {name: np.asarray(table[name])[0] for name in ("horizon", "wape", "rmse", "bias")}
    wape, rmse = errors.abs().sum() / rows.y[chosen].sum(), np.sqrt((errors**2).mean())
    expected = {"horizon": "1d", "wape": wape, "rmse": rmse, "bias": errors.mean()}
    assert first == pytest.approx(expected)
    for by in ("series", "horizon"):
        own = sorted((each[by], each["mae"]) for each in result.summary["metrics"][f"by_{by}"])
        assert np.asarray(result.metrics(by)["mae"]) == pytest.approx([mae for _, mae in own])


def test_a_series_is_drawn(tmp_path):
    result = replay(panel().replace({"item": {"s1": "<b>"}}))
    page = result.plot("<b>", horizon="2d").report(tmp_path / "one.html").read_text()
    assert "<svg" in page and "Forecasts 2d ahead" in page and "<b>" not in page
    with pytest.raises(noworse.InputError, match="not among"):
        result.plot("nothing")


def test_the_outlook_is_what_going_live_then_gives():
    rows = panel(days=62, horizons=1)
    outlook = replay(rows).summary["going_live"]
    assert (outlook["period"], outlook["starts"]) == ("30d", 1)
    start, warm = rows.made.max() - 29 * DAY, outlook["remedies"][0]
    assert outlook["ratio"] == pytest.approx(replay(rows, go_live=start).summary["ratio"])
    assert (warm["option"], warm["value"]) == ("warm_up", "100d")
    live = replay(rows, go_live=start, warm_up="100d").summary
    assert (warm["ratio"], warm["tolerance"]) == pytest.approx((live["ratio"], live["tolerance"]))


def test_an_audit_holds_a_warm_up_to_its_stated_length(command, tmp_path):
    rows = panel().sort_values("item")
    rows["y"] = rows.y.mask(rows.day > START + 2 * DAY, rows.plan * 0.7)
    summary = replay(rows, warm_up="40d", predictions=tmp_path / "p.csv").summary
    audit = ["audit", "p.csv", "--loss", "squared"]
    assert command(*audit, "--warm-up", "40d")["loss"] == pytest.approx(summary["loss"])
    assert command(*audit, statuses=(1,))["violations"] > 0
    line = [sys.executable, "-m", "noworse", *audit, "--warm-up", "20d"]
    refused = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 2 and "wider tolerance" in refused.stderr


def test_monthly_rows_have_no_hours_or_weekdays():
    months = pd.date_range("1990-01-01", periods=400, freq="MS")
    rows = {"month": months, "plan": np.full(400, 50.0), "y": 50.0 + 9 * (months.month == 12)}
    result = noworse.replay(rows, "y", "plan", time="month", delay=0, loss="squared")
    names = [each["feature"] for each in result.summary["corrections"]]
    assert "(month 12)" in names and not any("hour" in n or "day" in n for n in names)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": None}, "time must be given with series"),
        ({"segment": "promotion"}, "segment must be left out"),
        ({"delay": 3}, "delay must be 0 or a duration"),
        ({"baseline": None}, "baseline must be given"),
        ({"go_live": "2030-01-01"}, "go_live must be no later"),
        ({"warm_up": 10, "alpha": 0}, "alpha must be above 0"),
    ],
)
def test_options_that_do_not_go_with_series_are_named(options, words):
    with pytest.raises(noworse.OptionError, match=words):
        replay(panel(days=3), **options)


def test_a_sent_actual_lets_no_held_one_through_early():
    rows = panel(days=30)
    first, rest = rows[rows.made < START + 20 * DAY], rows[rows.made >= START + 20 * DAY]
    model = replay(first, alpha=0.3).model
    assert model.learn(y=1.0, series="s0", time=START + 22 * DAY)
    soon = (rest.made <= START + 21 * DAY) & (rest.item != "s0")
    changed = first.assign(y=first.y.mask(first.day > START + 21 * DAY, 0.0))
    other = replay(changed, alpha=0.3).model
    other.learn(y=1.0, series="s0", time=START + 22 * DAY)
    served = [replay(rest[soon], model=each).predictions.tolist() for each in (model, other)]
    assert served[0] == served[1]


def test_a_stated_expiry_reaches_every_series_and_ignores_one_wrong_year():
    model = noworse.Model("absolute", expire_after="3d", expire_label=0)
    for series in "ab":
        model.predict({}, 1.0, series=series, time=START)
    model.predict({}, 1.0, series="a", time=START + 365 * DAY)
    assert model.summary["expired"] == 0
    model.predict({}, 1.0, series="a", time=START + 5 * DAY)
    assert (model.summary["expired"], model.summary["baseline_loss"]) == (2, 2)
    model.expire(START + 9 * DAY)
    assert model.summary["expired"] == 3


def test_an_actual_that_was_too_late_for_one_forecast_can_be_sent_again():
    model, day = noworse.Model("absolute", expire_after="3d", expire_label=0), START + 5 * DAY
    for made in (START, START + 4 * DAY):
        model.predict({}, 1.0, series="a", time=day, issue_time=made)
    assert [model.learn(y=7.0, series="a", time=day) for _ in range(2)] == [True, False]
