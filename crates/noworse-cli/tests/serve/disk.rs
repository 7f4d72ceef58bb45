//! Stops, compaction, damage and a full disk.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::*;

fn snapshots(service: &Service) -> Vec<PathBuf> {
    let entries = fs::read_dir(service.store().join("snapshots")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).unwrap().len()
}

#[test]
fn a_killed_service_and_a_stopped_one_go_on_as_an_unbroken_one() {
    let [unbroken, mut killed, mut stopped] =
        ["", "--compact-after 1", ""].map(|flags| Service::with_model(flags, squared()));
    for service in [&unbroken, &killed, &stopped] {
        service.predict(row(5000)).ok();
        service.teach(0..1500);
    }
    wait_until("the log is folded", || !snapshots(&killed)[0].ends_with("1.model"));
    stopped.terminate();
    let [snapshot] = &snapshots(&stopped)[..] else { panic!("one model has one snapshot") };
    let saved = noworse_io::ModelFile::load(snapshot).unwrap().model.summary();
    assert_eq!((saved.labelled, saved.pending), (1500, 1));
    assert!(length(&stopped.store().join("store.db")) < 200_000);
    killed.restart();
    stopped.restart();
    let ledgers = [unbroken, killed, stopped].map(|service| {
        service.learn(label(5000)).ok();
        service.teach(1500..1600);
        let summary = service.summary();
        json!([summary["loss"], summary["budget"], summary["mixer_weights"]])
    });
    assert_eq!([&ledgers[1], &ledgers[2]], [&ledgers[0]; 2]);
}

/// The last commit is cut or overwritten as if the power had gone before its sync.
#[test]
fn a_torn_last_write_loses_only_itself() {
    let tears: [fn(&mut Vec<u8>, usize); 4] = [
        |log, _| log.truncate(log.len() - 1),
        |log, start| log.truncate(start + 7),
        |log, start| log[start + 5000..start + 9000].fill(0xa5),
        |log, start| log[start + 100..].fill(0),
    ];
    let mut service = Service::with_model("", squared());
    for (tear, round) in tears.into_iter().zip(0..) {
        service.teach(100 * round..100 * round + 100);
        let (wal, before) = (service.store().join("store.db-wal"), service.summary());
        let start = fs::read(&wal).unwrap();
        let rows: Value = (9000..9500).map(row).collect();
        service.predict(rows).ok();
        service.kill();
        let mut log = fs::read(&wal).unwrap();
        assert!(log.starts_with(&start) && log.len() > start.len() + 9000);
        tear(&mut log, start.len());
        fs::write(&wal, log).unwrap();
        service.restart();
        let after = service.summary();
        for name in ["rows", "labelled", "pending", "loss", "budget"] {
            assert_eq!(after[name], before[name], "{name} after tear {round}");
        }
        service.terminate();
        service.restart();
    }
}

#[test]
fn a_damaged_model_is_reported_and_the_others_serve() {
    let mut service = Service::with_model("", squared());
    service.call("PUT /v1/models/other", squared()).ok();
    service.kill();
    fs::write(&snapshots(&service)[1], "noworse\0").unwrap();
    service.restart();
    service.predict(row(1)).ok();
    assert!(service.get("/v1/models/other").refused(503, "").contains("damaged"));
    let health = service.get("/healthz");
    assert!(health.status == 503 && health.text().contains("model other"), "{}", health.text());
    service.call("PUT /v1/models/other", squared()).refused(409, "name");
    service.call("PUT /v1/models/other?replace=true", squared()).ok();
    service.get("/healthz").ok();
}

#[test]
fn a_newer_or_missing_database_is_refused_and_nothing_is_removed() {
    let mut service = Service::with_model("", squared());
    service.terminate();
    let database = service.store().join("store.db");
    let refusal = || {
        let output = noworse(service.home.path(), "serve --dir store --port 0").output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    // SQLite keeps the user's version in bytes 60 to 63.
    let mut bytes = fs::read(&database).unwrap();
    bytes[63] += 1;
    fs::write(&database, bytes).unwrap();
    assert!(refusal().contains("upgrade noworse"));
    fs::remove_file(database).unwrap();
    assert!(refusal().contains("store.db is missing"));
    assert_eq!(snapshots(&service).len(), 1);
}

#[cfg(target_os = "linux")]
mod full {
    use rustix::process::{Resource, Rlimit, prlimit};

    use super::*;

    /// No file of the service may grow past `bytes`.
    fn limit_files(service: &Service, bytes: Option<u64>) {
        prlimit(Some(service.pid()), Resource::Fsize, Rlimit { current: bytes, maximum: None })
            .unwrap();
    }

    #[test]
    fn a_full_disk_gives_baselines_and_acknowledges_no_label() {
        let mut service = Service::with_model("", squared());
        service.call("PUT /v1/tuners/t", crate::tuners::options()).ok();
        service.teach(100..600);
        let first = service.predict(json!([row(5), row(6)])).ok();
        let before = service.summary();
        limit_files(&service, Some(4096));
        service.learn(label(5)).refused(503, "");
        service.learn(label(5)).refused(503, "");
        let answers = service.predict(json!([row(5), row(13), {"id": 14}])).ok();
        assert_eq!(answers[0], first[0]);
        assert_eq!(
            answers[1],
            json!({"id": 13, "prediction": 10.0, "baseline": 10.0, "recorded": false})
        );
        assert_eq!(answers[2]["field"], "baseline");
        let trial = service.send("POST /v1/tuners/t/ask", &[], "").ok();
        assert_eq!((&trial["params"], &trial["recorded"]), (&json!({"x": 0.0}), &json!(false)));
        service.call("PUT /v1/models/new", squared()).refused(503, "");
        let health = service.get("/healthz");
        assert_eq!((health.status, &health.json()["recording"]), (503, &json!(false)));
        let during = service.summary();
        for name in ["rows", "labelled", "loss", "budget", "reserved"] {
            assert_eq!(during[name], before[name], "{name}");
        }
        limit_files(&service, None);
        wait_until("the disk works", || service.get("/healthz").status == 200);
        assert_eq!(service.learn(label(5)).ok()["outcome"], "settled");
        service.learn(label(13)).refused(404, "id");
        service.restart();
        let after = service.summary();
        assert_eq!([&after["rows"], &after["labelled"]], [502, 501]);
        assert_eq!(service.get("/v1/tuners/t").ok()["pending"], Value::Null);
    }

    #[test]
    fn clients_at_work_while_the_disk_fills_lose_nothing() {
        use crate::kills::{Client, check, options};
        let mut service = Service::with_model("--compact-after 1", options());
        let mut clients = Client::several(7);
        for _ in 0..3 {
            let port = service.port;
            std::thread::scope(|scope| {
                let room = length(&service.store().join("store.db-wal")) + 1_000_000;
                limit_files(&service, Some(room));
                for client in &mut clients {
                    scope.spawn(move || client.work_until_refused(port));
                }
            });
            assert_eq!(service.get("/healthz").status, 503);
            limit_files(&service, None);
            wait_until("the disk works", || service.get("/healthz").json()["recording"] != false);
        }
        service.restart();
        check(&service, &mut clients);
    }
}
