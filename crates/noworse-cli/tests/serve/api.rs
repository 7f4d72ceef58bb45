//! Models over HTTP.

use std::fs;

use serde_json::{Value, json};

use crate::harness::*;

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_model_learns_and_keeps_the_rules_for_ids() {
    let service = Service::with_model("", squared());
    service.teach(100..600);
    let first = service.predict(row(7)).ok();
    assert_eq!((&first["id"], &first["recorded"]), (&json!(7), &json!(true)));
    assert!(first["prediction"].as_f64().unwrap() > 10.5, "{first}");
    let spelled = json!({"features": {"shop": "s1", "x": 0.0}, "baseline": "10", "id": "7"});
    let again = service.predict(spelled).ok();
    assert_eq!((&again["id"], &again["prediction"]), (&json!("7"), &first["prediction"]));
    service.predict(json!({"id": 7, "baseline": 11})).refused(409, "id");
    assert_eq!(service.learn(json!({"id": "7", "y": 12})).ok()["outcome"], "settled");
    assert_eq!(service.learn(json!({"id": 7, "y": 12})).ok()["outcome"], "repeat");
    assert_eq!(service.learn(json!({"id": 7, "y": 13})).ok()["outcome"], "revised");
    service.learn(json!({"id": 8, "y": 13})).refused(404, "id");
    assert_eq!(service.predict(row(7)).ok(), first);
    let summary = service.summary();
    assert_eq!([&summary["rows"], &summary["labelled"], &summary["violations"]], [501, 501, 0]);
    assert!(summary["ratio"].as_f64().unwrap() < 0.7, "{summary}");
}

#[test]
fn a_whole_number_is_one_name_however_it_is_spelled() {
    let mut service = Service::with_model("", squared());
    service.predict(json!({"id": "7.0", "key": "1.0", "segment": "2.0", "baseline": 10})).ok();
    service.predict(json!({"id": 8, "key": 1, "segment": 2, "baseline": 10})).ok();
    service.restart();
    assert_eq!(service.learn(json!({"id": 7, "key": 1, "y": 12})).ok()["outcome"], "settled");
    let label = json!({"id": "8.0", "key": "1.0 ", "y": 12});
    assert_eq!(service.learn(label).ok()["outcome"], "settled");
    service.restart();
    let summary = service.summary();
    assert_eq!([&summary["labelled"], &summary["keys"], &summary["segments"]], [2, 1, 1]);
}

#[test]
fn a_bad_row_names_its_field_and_spoils_no_other() {
    let service = Service::with_model("", json!({"loss": "logistic", "numeric": "x"}));
    let bad = [
        (json!({"baseline": 0.5}), "id"),
        (json!({"id": [1], "baseline": 0.5}), "id"),
        (json!({"id": 1.5, "baseline": 0.5}), "id"),
        (json!({"id": "x".repeat(2000), "baseline": 0.5}), "id"),
        (json!({"id": 1, "baseline": null}), "baseline"),
        (json!({"id": 1, "baseline": 2}), "baseline"),
        (json!({"id": 1, "baseline": "high"}), "baseline"),
        (json!({"id": 1, "basline": 0.5}), "basline"),
        (json!({"id": 1, "baseline": 0.5, "weight": -3}), "weight"),
        (json!({"id": 1, "baseline": 0.5, "weight": null}), "weight"),
        (json!({"id": 1, "baseline": 0.5, "features": 3}), "features"),
        (json!({"id": 1, "baseline": 0.5, "features": {"x": "12kg"}}), "features.x"),
        (json!({"id": 1, "baseline": 0.5, "time": "soon"}), "time"),
        (json!({"id": 1, "baseline": 0.5, "challengers": {"a": 1}}), "challengers"),
    ];
    let before = service.summary();
    bad.iter().for_each(|(row, field)| _ = service.predict(row.clone()).refused(400, field));
    assert_eq!(service.summary(), before);
    let good = json!({"id": 1, "baseline": 0.5, "features": {"x": "2.5"}});
    let rows =
        service.predict(bad.iter().map(|(row, _)| row.clone()).chain([good]).collect::<Value>());
    let fields: Value = bad.iter().map(|(_, field)| json!(field)).chain([Value::Null]).collect();
    assert_eq!(column(&rows.ok(), "field"), fields);
    let labels = json!([{"id": 2, "y": 1}, {"id": 1}, {"id": 1, "y": 7}, {"id": 1, "y": "yes"},
        {"id": 1, "y": true}, {"id": 1, "y": -1}]);
    let outcomes = service.learn(labels).ok();
    let codes = json!(["unknown_id", "invalid", "invalid", null, null, null]);
    assert_eq!(column(&outcomes, "code"), codes);
    assert_eq!([&outcomes[3]["outcome"], &outcomes[4]["outcome"]], ["settled", "repeat"]);
    assert_eq!(service.predict(json!([])).ok(), json!([]));
    let python = r#"{"id": 9, "baseline": 0.5, "features": {"x": NaN}}"#;
    service.send("POST /v1/models/m/predict", &[JSON], python).ok();
    service.predict(json!({"id": 9, "baseline": 0.5})).ok();
}

#[test]
fn a_put_never_replaces_silently() {
    let service = Service::with_model("", squared());
    service.teach(0..10);
    let again = service.call("PUT /v1/models/m", squared());
    assert_eq!((again.status, &again.json()["rows"]), (200, &json!(10)));
    service.call("PUT /v1/models/m", json!({"loss": "absolute"})).refused(409, "name");
    let file = service.get("/v1/models/m/file").body;
    service.send("PUT /v1/models/m", &[FILE], &file).refused(409, "name");
    assert_eq!(service.call("PUT /v1/models/m?replace=true", squared()).ok()["rows"], 0);
    assert_eq!(service.send("PUT /v1/models/copy", &[FILE], &file).ok()["labelled"], 10);
    service.send("PUT /v1/models/cut", &[FILE], &file[..file.len() - 1]).refused(400, "body");
    for (options, field) in [
        (json!({}), "loss"),
        (json!({"loss": "squared", "alpha": -1}), "alpha"),
        (json!({"loss": "squared", "labels": "labels.csv"}), "labels"),
        (json!({"loss": "squared", "alhpa": 0.1}), "alhpa"),
        (json!({"loss": "squared", "alpha": "much"}), "alpha"),
        (json!({"loss": "squared", "delay": "soon"}), "delay"),
        (json!({"loss": "squared", "ignore": [1]}), "ignore"),
        (json!([1]), "body"),
    ] {
        service.call("PUT /v1/models/other", options).refused(400, field);
    }
    service.send("DELETE /v1/models/m", &[], "").ok();
    let mut service = service;
    service.restart();
    assert_eq!(service.get("/v1/models").ok(), json!({"models": ["copy"]}));
    assert_eq!(fs::read_dir(service.store().join("snapshots")).unwrap().count(), 1);
}

#[test]
fn a_replayed_model_goes_live_from_zero_and_answers_as_the_command_does() {
    let service = Service::start("");
    let home = service.home.path();
    let run = |line: &str| {
        let output = noworse(home, line).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let features = |i: u64| json!({"user": {"age": i % 7}, "shop": format!("s{}", i % 3)});
    let line = |i| format!("{}\n", json!({"y": 12 + i % 7, "b": 10, "features": features(i)}));
    fs::write(home.join("past.jsonl"), (0..400).map(line).collect::<String>()).unwrap();
    run("replay past.jsonl --target y --baseline b --loss squared --label-range 0:40 \
         --allowance 1000 --delay 5 --model m.model");
    let summary =
        service.send("PUT /v1/models/m", &[FILE], fs::read(home.join("m.model")).unwrap());
    let summary = summary.ok();
    assert_eq!([&summary["rows"], &summary["budget"]], [&json!(0), &json!(1000.0)]);
    service.predict(json!({"id": 1, "features": features(5)})).refused(400, "baseline");
    let served = service.predict(json!({"id": 1, "baseline": 10, "features": features(5)})).ok();
    let today = json!({"id": 1, "b": 10, "features": features(5)});
    fs::write(home.join("today.jsonl"), format!("{today}\n")).unwrap();
    run("predict today.jsonl --model m.model --id id --predictions today.csv");
    let mut table = csv::Reader::from_path(home.join("today.csv")).unwrap();
    let at = table.headers().unwrap().iter().position(|name| name == "prediction").unwrap();
    let by_command: f64 = table.records().next().unwrap().unwrap()[at].parse().unwrap();
    assert!(by_command > 12.0 && served["prediction"] == by_command, "{served} {by_command}");
    fs::write(home.join("live.model"), service.get("/v1/models/m/file").body).unwrap();
    let inspected: Value = serde_json::from_str(&run("inspect live.model --json")).unwrap();
    assert_eq!(inspected["pending"], 1);
}

#[test]
fn only_what_was_served_is_booked() {
    let mut service = Service::with_model("", squared());
    service.teach(100..600);
    let gain = |summary: Value| {
        summary["baseline_loss"].as_f64().unwrap() - summary["loss"].as_f64().unwrap()
    };
    let before = gain(service.summary());
    assert_ne!(service.predict(row(6)).ok()["prediction"], 10.0);
    service.learn(json!({"id": 6, "y": 18, "served": 3})).refused(400, "served");
    service.learn(json!({"id": 6, "y": 18, "served": 10})).ok();
    service.call("PUT /v1/models/m/shadow", json!({"shadow": true})).ok();
    service.restart();
    assert_eq!(service.predict(row(13)).ok()["prediction"], 10.0);
    service.learn(label(13)).ok();
    assert!((gain(service.summary()) - before).abs() < 1e-9);
    service.call("PUT /v1/models/m/shadow", json!({"shadow": "no"})).refused(400, "shadow");
    service.call("PUT /v1/models/m/shadow", json!({"shadow": false})).ok();
    let summary = service.summary();
    let previewed = service.call("POST /v1/models/m/preview", row(20)).ok();
    assert_eq!((service.summary(), &previewed["recorded"]), (summary, &json!(false)));
    assert_ne!(previewed["prediction"], 10.0);
    assert_eq!(service.predict(row(20)).ok()["prediction"], previewed["prediction"]);
}

#[test]
fn a_client_that_timed_out_sends_the_baseline_as_it_gave_it() {
    for (options, baseline, y) in [
        (json!({"loss": "logistic", "baseline_logit": true}), json!(-3.3), json!(1)),
        (json!({"loss": "softmax", "classes": ["a", "b"]}), json!([0.333, 0.6666]), json!("a")),
    ] {
        let mut service = Service::with_model("", options);
        service.predict(json!({"id": 1, "baseline": baseline})).ok();
        service.learn(json!({"id": 1, "y": y, "served": baseline})).ok();
        service.restart();
        let summary = service.summary();
        assert!(summary["labelled"] == 1 && summary["loss"] == summary["baseline_loss"]);
    }
}

#[test]
fn classes_keys_segments_weights_and_challengers_survive_a_kill() {
    let options = json!({"loss": "softmax", "classes": ["ash", "elm"], "challengers": ["new"],
        "segment": "site", "key": "shop"});
    let mut service = Service::with_model("", options);
    let rows = json!([
        {"id": 1, "key": "a", "segment": "x", "weight": 2, "baseline": [0.75, 0.25],
            "challengers": [[0.5, 0.5]], "time": "2024-01-31 08:00"},
        {"id": 1, "baseline": {"elm": 0.5, "ash": 0.5}, "challengers": {"new": null},
            "features": {"shop": "b", "site": "y"}},
    ]);
    let answers = service.predict(rows.clone()).ok();
    assert_eq!(column(&answers, "baseline"), json!([[0.75, 0.25], [0.5, 0.5]]));
    service.learn(json!({"id": 1, "y": "elm"})).refused(400, "key");
    service.learn(json!({"id": 1, "key": "a", "y": "oak"})).refused(400, "y");
    service.learn(json!({"id": 1, "key": "a", "y": "elm"})).ok();
    let summary = service.summary();
    assert_eq!([&summary["keys"], &summary["segments"], &summary["pending"]], [2, 2, 1]);
    assert!((summary["baseline_loss"].as_f64().unwrap() - 2.0 * 4f64.ln()).abs() < 1e-12);
    service.restart();
    assert_eq!(service.predict(rows).ok(), answers);
    let restored = service.summary();
    for name in ["groups", "challengers", "budget", "reserved", "faulty_proposals"] {
        assert_eq!(restored[name], summary[name], "{name}");
    }
}

#[test]
fn predictions_expire_by_the_clock_without_traffic() {
    let mut service = Service::with_model("", json!({"loss": "logistic", "expire_after": "1s"}));
    let options = json!({"loss": "logistic", "expire_after": 2, "expire_label": 0});
    service.call("PUT /v1/models/counted", options).ok();
    let rows: Value = (0..5).map(|id| json!({"id": id, "baseline": 0.5})).collect();
    service.call("POST /v1/models/counted/predict", rows).ok();
    service.predict(json!({"id": 1, "baseline": 0.5})).ok();
    wait_until("it expires", || service.summary()["expired"] == 1);
    assert_eq!(service.learn(json!({"id": 1, "y": 1})).ok()["outcome"], "late");
    service.call("POST /v1/models/counted/learn", json!({"id": 1, "y": 1})).refused(410, "id");
    service.restart();
    let (timed, counted) = (service.summary(), service.get("/v1/models/counted").ok());
    assert_eq!([&timed["expired"], &timed["late_labels"], &timed["pending"]], [1, 1, 0]);
    assert_eq!([&counted["expired"], &counted["labelled"], &counted["pending"]], [3, 3, 2]);
}

#[test]
fn metrics_follow_the_summary() {
    let service = Service::with_model("", squared());
    service.teach(0..30);
    service.predict(row(99)).ok();
    let metrics = service.get("/metrics").text();
    let value = |name: &str| -> f64 {
        let line = metrics.lines().find_map(|line| line.strip_prefix(name));
        line.unwrap_or_else(|| panic!("no {name} in {metrics}")).trim().parse().unwrap()
    };
    assert_eq!(value(r#"noworse_predictions_total{model="m"}"#), 31.0);
    assert_eq!(value(r#"noworse_pending{model="m"}"#), 1.0);
    assert_eq!(service.summary()["budget"], value(r#"noworse_budget{model="m"}"#));
    assert_eq!(
        value(r#"noworse_requests_total{route="/v1/models/{name}/learn",status="200"}"#),
        2.0
    );
    assert_eq!(value("noworse_healthy"), 1.0);
}

#[test]
fn every_documented_operation_is_served() {
    let service = Service::with_model("", squared());
    let document = service.get("/openapi.json").ok();
    let summary = service.summary();
    let required = &document["components"]["schemas"]["ModelSummary"]["required"];
    for name in required.as_array().unwrap() {
        assert!(summary.get(name.as_str().unwrap()).is_some(), "{name}");
    }
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in ["get", "put", "post", "delete"] {
            let line = format!("{} {}", method.to_uppercase(), path.replace("{name}", "none"));
            let reply = service.call(&line, json!({}));
            assert_eq!(reply.status == 405, item.get(method).is_none(), "{line}");
            assert!(reply.status < 500 && !reply.text().contains("no such path"), "{line}");
        }
    }
    service.get("/v2").refused(404, "");
}

#[test]
fn a_label_among_the_features_is_not_learned_from() {
    let options = json!({"loss": "squared", "baseline": "f", "target": "y", "numeric": "a,b"});
    let service = Service::with_model("", options);
    let with = |features| json!({"id": 1, "baseline": 10, "features": features});
    let first = service.predict(with(json!({"a": "2", "b": "3", "y": 12, "f": 10}))).ok();
    // A repeat is answered only if its features are the same.
    assert_eq!(service.predict(with(json!({"a": 2, "b": 3}))).ok(), first);
    service.predict(with(json!({"a": 2, "b": 4}))).refused(409, "id");
}
