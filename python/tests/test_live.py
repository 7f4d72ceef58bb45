"""Windows, retrained baselines, changed terms, explanations and shadow mode."""

import pickle
import urllib.request

import numpy as np
import pandas as pd
import pytest

import noworse

START, MINUTE, DAY = pd.Timestamp("2025-01-01"), pd.Timedelta(minutes=1), pd.Timedelta(days=1)


def clicks(rows=20_000, bias=0.0):
    """An impression a minute. Clicks come within minutes, and no click is never reported."""
    random = np.random.default_rng(1)
    x = random.normal(size=rows)
    time = pd.date_range(START, periods=rows, freq="min")
    clicked = random.random(rows) < 1 / (1 + np.exp(2 - x))
    return pd.DataFrame(
        {"time": time, "x": x, "p": 1 / (1 + np.exp(2 - x + bias))}
        | {"y": np.where(clicked, 1.0, np.nan), "known": (time + 5 * MINUTE).where(clicked)}
    )


def log_loss(p, y):
    return -np.where(y == 1, np.log(p), np.log(1 - p)).sum()


@pytest.mark.parametrize("window", [{"label_window": "1d"}, {"expire_after": "1d"}])
def test_early_positives_teach_no_bias_and_only_closed_windows_count(window):
    rows, roles = clicks(), {"time": "time", "label_time": "known", "loss": "logistic"}
    result = noworse.replay(rows, "y", "p", expire_label=0, **roles, **window)
    summary, end = result.summary, max(rows.known.max(), rows.time.max() - pd.Timedelta("1us"))
    closed = (rows.time + DAY <= end).to_numpy()
    assert summary["ratio"] < 1.003 and summary["unguarded_loss"] < 1.01 * summary["baseline_loss"]
    assert (summary["labelled"], summary["provisional"]) == (closed.sum(), rows.y[~closed].count())
    assert summary["loss"] == pytest.approx(log_loss(result.predictions[closed], rows.y[closed]))
    assert not summary["overdue"]


@pytest.mark.parametrize(
    "window", [{"label_window": "1h"}, {"expire_after": "1h"}, {"expire_after": 60}]
)
def test_the_outlook_counts_the_rows_that_got_no_click(window):
    rows, options = clicks(bias=1.0), {"loss": "logistic", "expire_label": 0, **window}
    options |= {"time": "time", "label_time": "known"}
    outlook = noworse.replay(rows, "y", "p", **options).summary["going_live"]
    live = noworse.replay(rows, "y", "p", go_live=10_000, **options).summary
    assert outlook["ratio"] == pytest.approx(live["ratio"], abs=0.005)


def test_the_last_label_in_a_window_counts_and_later_ones_are_late():
    model = noworse.Model("absolute", label_window="1d")
    for id in "abc":
        model.predict({}, 10.0, id, time=START)
    assert [model.learn("a", y) for y in (11, 12, 12, 11)] == [True, True, False, True]
    assert (model.summary["labelled"], model.summary["provisional"]) == (0, 1)
    model = pickle.loads(pickle.dumps(model))
    model.expire(START + 2 * DAY)
    assert not model.learn("a", 11) and not model.learn("a", 12)
    for id in "ab":
        with pytest.raises(noworse.ExpiredError):
            model.learn(id, 20)
    assert model.learn("c", 15, label_time=START + MINUTE)
    summary = model.summary
    assert (summary["baseline_loss"], summary["late_labels"], summary["pending"]) == (6, 3, 0)


def test_daily_jobs_with_a_window_agree_with_the_replay_and_the_audit(command, tmp_path):
    rows = clicks(5 * 1440, bias=1.0).assign(id=lambda rows: rows.index)
    rows["day"] = rows.time.dt.floor("D")
    roles = ["--baseline", "p", "--id", "id", "--issue-time", "day", "--ignore", "time"]
    terms = ["--loss", "logistic", "--alpha", "0.1", "--label-window", "12h", "--expire-label", "0"]
    served = []
    for day, today in rows.groupby("day"):
        today.drop(columns=["y", "known"]).to_csv(tmp_path / "in.csv", index=False)
        answers = command("predict", "in.csv", "--model", "m", *roles, *terms)["predictions"]
        served += [each["prediction"] for each in answers]
        today[["id", "y"]].dropna().to_csv(tmp_path / "y.csv", index=False)
        written = ["--target", "y", "--predictions", f"{day:%d}.csv"]
        summary = command("learn", "y.csv", "--model", "m", *written)
    closed = slice(4 * 1440)
    assert summary["loss"] == pytest.approx(log_loss(np.array(served[closed]), rows.y[closed]))
    audit = command("audit", *(f"0{day}.csv" for day in range(1, 6)), *terms)
    assert audit["loss"] == pytest.approx(summary["loss"]) and summary["ratio"] < 0.97
    options = {"issue_time": "day", "label_window": "12h", "expire_label": 0, "alpha": 0.1}
    history = rows.drop(columns=["time", "known", "id"])
    replayed = noworse.replay(history, "y", "p", loss="logistic", delay="1h", **options)
    assert replayed.predictions.tolist() == served


def retrained_stream(wait=48):
    random = np.random.default_rng(2)
    x, turn = random.normal(size=120 * wait), np.arange(120 * wait)
    rows = {"x": x, "y": x + random.normal(size=len(x)), "plan": x - 1.0 * (turn < 100 * wait)}
    return pd.DataFrame(rows), (turn - 100 * wait) / wait, {"delay": wait}


def retrained_panel():
    random = np.random.default_rng(2)
    made, item, ahead = (each.ravel() for each in np.indices((100, 60, 7)))
    size, noise = np.exp(random.normal(3, 1, 60))[item], random.normal(size=(60, 110))
    rows = {"item": item, "made": START + made * DAY, "day": START + (made + ahead + 1) * DAY}
    rows |= {
        "y": size * (1 + 0.2 * noise[item, made + ahead]),
        "plan": size * (1 - 0.2 * (made < 80)),
    }
    return pd.DataFrame(rows), made - 80, {"series": "item", "time": "day", "issue_time": "made"}


@pytest.mark.parametrize("retrained", [retrained_stream, retrained_panel])
def test_old_corrections_do_not_outlive_their_baseline(retrained):
    rows, waits, roles = retrained()

    def ratio(chosen, **more):
        result = noworse.replay(rows, "y", "plan", loss="squared", alpha=0.1, **roles, **more)
        squares = [((each - rows.y)[chosen] ** 2).sum() for each in (result.predictions, rows.plan)]
        return squares[0] / squares[1]

    assert ratio((waits >= 0) & (waits < 1)) > 1.3
    assert all(ratio((waits >= 2) & (waits < end)) < 1.05 for end in (3, 7, 20))
    version = np.where(waits < 0, "old", "new")
    assert ratio(waits < 0, baseline_version=version) == ratio(waits < 0) < 0.8
    for end in (1, 3, 20):
        assert ratio((waits >= 0) & (waits < end), baseline_version=version) < 1.02


def test_versions_that_are_served_side_by_side_keep_their_own_corrections():
    random, model = np.random.default_rng(0), noworse.Model("squared", alpha=0.3)
    versions, served = random.choice(["low", "high"], 2000), []
    for id, version in enumerate(versions):
        served.append(
            model.predict({}, 7 if version == "low" else 13, id, baseline_version=version)
        )
        if id >= 5:
            model.learn(id - 5, 10 + 0.1 * random.normal())
    assert served[-50:] == pytest.approx([10] * 50, abs=0.3)


def trained(rounds=600, **options):
    random, model = np.random.default_rng(0), noworse.Model("squared", **options)
    for id in range(rounds):
        row = {"wind": random.normal(), "noise": random.normal(), "site": "ab"[id % 2]}
        model.predict(row, 10.0, id, time=START + id * MINUTE)
        model.learn(id, 10 + 2 * row["wind"] + (row["site"] == "a") + 0.1 * random.normal())
    return model


def test_the_summary_says_first_what_has_gone_wrong_lately():
    model = trained(alpha=0.5)
    assert str(model).startswith("The promise held") and not model.summary["unknown_features"]
    squares = []
    for id in range(600, 825):
        p = model.predict(
            {"wind": 2.0, "gust": 1, "noise": None}, 10.0, id, time=START + id * MINUTE
        )
        if id < 815:
            model.learn(id, 10 + 0.1 * (-1) ** id)
            squares.append((p - 10 - 0.1 * (-1) ** id) ** 2)
    summary = model.summary
    assert summary["recent"]["loss"] == pytest.approx(
        sum(squares[-summary["recent"]["labelled"] :])
    )
    assert summary["ratio"] < 1 and str(model).startswith("Recently WORSE")
    assert (summary["rows_since_label"], summary["seconds_since_label"]) == (10, 600)
    assert summary["unknown_features"] == {"gust": 225}
    assert summary["missing_features"] == {"noise": 225, "site": 225}


def test_an_explanation_adds_up_and_names_the_features():
    model, row = trained(), {"wind": 2.0, "noise": 1.0, "site": "a"}
    before, new = model.to_bytes(), model.explain(row, 10.0, time=START + DAY)
    assert model.to_bytes() == before
    served = model.predict(row, 10.0, "now", time=START + DAY)
    for each in (new, model.explain("now"), model.explain(row, 10.0, "now", time=START + DAY)):
        parts = {part["feature"]: part["value"] for part in each["contributions"]}
        assert sum(parts.values()) + each["remainder"] == pytest.approx(each["proposal"] - 10)
        assert parts["wind"] == pytest.approx(4, abs=0.4) and "site = a" in parts
        assert (
            served
            == each["prediction"]
            == pytest.approx(10 + each["share"] * (each["proposal"] - 10))
        )
    with pytest.raises(noworse.UnknownIdError):
        model.explain("never")


def test_the_command_explains_and_inspects(command, tmp_path):
    rows, _, roles = retrained_panel()
    rows = rows.assign(offer=rows.day.dt.day % 3, shop=rows.item % 2).query("item < 8")
    rows["y"] *= 1 + 0.5 * rows.offer
    is_last = rows.made == rows.made.max()
    result = noworse.replay(rows[~is_last], "y", "plan", key="shop", model=tmp_path / "m", **roles)
    own = result.to_frame().query("item == 3")
    one = command("inspect", "m", "--key", "1", "--series", "3")
    assert one["loss"] == pytest.approx(((own.prediction - own.y) ** 2).sum())
    assert command("inspect", "m", "--key", "1")["series"] == 4
    rows[is_last].drop(columns="y").to_csv(tmp_path / "in.csv", index=False)
    for row in command("predict", "in.csv", "--model", "m", "--explain")["predictions"]:
        parts = {part["feature"]: part["value"] for part in row["explain"]["contributions"]}
        total = sum(parts.values()) + row["explain"]["remainder"]
        assert "offer" in parts and total == pytest.approx(row["proposal"] - row["baseline"])


def test_shadow_mode_reports_what_the_same_model_would_have_served():
    real, shadow = (
        trained(warm_up=100),
        pickle.loads(pickle.dumps(trained(warm_up=100, shadow=True))),
    )
    assert shadow.summary["ratio"] == 1
    assert shadow.summary["would_serve"]["loss"] == real.summary["loss"]
    rows, _, roles = retrained_panel()
    real, shadow = (
        noworse.replay(rows[:9000], "y", "plan", shadow=on, **roles) for on in (False, True)
    )
    assert shadow.summary["would_serve"]["loss"] == pytest.approx(real.summary["loss"])
    assert (shadow.predictions == shadow.baselines).all() and real.summary["ratio"] < 1


def test_the_service_keeps_shadow_mode_terms_versions_and_names_through_a_crash(service):
    call, path = service(), "/v1/models/m"
    call("PUT", path, {"loss": "squared", "shadow": True})
    call("PUT", f"{path}?replace=true", {"loss": "absolute"})
    assert call("PATCH", path, {"alpha": 0.3, "label_range": "0:"})["shadow"]
    for id in range(300):
        row = {"id": id, "baseline": 10, "baseline_version": (id // 50 > 0 and "b") or "a"}
        call("POST", f"{path}/predict", row | {"features": {"heat": id % 7}})
        call("POST", f"{path}/learn", {"id": id, "y": 7 + id % 7})
        if id == 200:
            call("PATCH", path, {"alpha": 0.2, "label_range": None})
    row = {"id": "x", "features": {"heat": 6}, "baseline": 10, "explain": True}
    first, summary = call("POST", f"{path}/predict", row), call("GET", path)
    assert first["prediction"] == 10 and first["would_serve"] == pytest.approx(13, abs=0.5)
    call.kill()
    call = service()
    after = call("GET", path)
    assert after["corrections"] == summary["corrections"] and after["alpha"] == 0.2
    assert after["would_serve"] == summary["would_serve"]
    assert call("POST", f"{path}/predict", row) == first
    assert first["explain"]["contributions"][0]["feature"] == "heat"
    assert [
        urllib.request.urlopen(f"{call.url}/{each}").status for each in ("livez", "readyz")
    ] == [200, 200]


def test_an_audit_follows_the_terms_as_they_change(command, tmp_path):
    changes = [["--alpha", "0.01"], ["--alpha", "0.4", "--allowance", "9"], ["--alpha", "0"]]
    allowed, files = 9.0, []
    for day, change in enumerate([*changes, *changes]):
        rows = pd.DataFrame({"id": range(100 * day, 100 * day + 100), "plan": 10.0})
        rows.to_csv(tmp_path / "in.csv", index=False)
        roles = ["--id", "id", "--baseline", "plan", "--loss", "absolute"]
        alpha = command("predict", "in.csv", "--model", "m", *roles)["alpha"]
        command("set", "m", *change)
        rows.assign(y=10.0 + 3 * (-1) ** day).to_csv(tmp_path / "y.csv", index=False)
        files.append(f"{day}.csv")
        summary = command(
            "learn", "y.csv", "--model", "m", "--target", "y", "--predictions", files[-1]
        )
        allowed += (1 + alpha) * 300
    audit = command("audit", *files, "--loss", "absolute")
    assert audit["loss"] == pytest.approx(summary["loss"])
    assert audit["budget"] == pytest.approx(summary["budget"]) == allowed - summary["loss"]
    with pytest.raises(noworse.OptionError, match="loss must be left as it is"):
        noworse.Model("squared").set(loss="absolute")
