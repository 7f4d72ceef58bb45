//! Who may use the service, and how much they may send.

use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::*;

fn refusal(folder: &std::path::Path, line: &str) -> String {
    let output = noworse(folder, line).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn another_address_needs_a_token() {
    // The folder is a file, so the service could not start even if the check were gone.
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("taken"), "").unwrap();
    assert!(refusal(home.path(), "serve --dir taken --host 0.0.0.0").contains("needs a token"));
    assert!(refusal(home.path(), "serve --dir taken --token-file taken").contains("not empty"));
}

#[test]
fn a_second_process_on_the_folder_is_refused() {
    let service = Service::with_model("", squared());
    assert!(refusal(service.home.path(), "serve --dir store --port 0").contains("in use"));
    service.predict(row(1)).ok();
}

#[test]
fn a_token_guards_all_but_health() {
    let service = Service::start("--token s3cret");
    assert_eq!(service.get("/healthz").ok()["status"], "ok");
    for path in ["/", "/metrics", "/openapi.json", "/v1/models", "/nowhere"] {
        let reply = service.get(path);
        reply.refused(401, "Authorization");
        assert!(reply.head.contains("www-authenticate: Basic"));
    }
    // The Basic logins are me:s3cret and s3cret:
    for (login, status) in [
        ("Bearer s3cret", 200),
        ("Basic bWU6czNjcmV0", 200),
        ("Bearer s3cre", 401),
        ("Bearer ", 401),
        ("Basic czNjcmV0Og==", 401),
    ] {
        let headers = [("Authorization", login), ("Host", "models.example")];
        assert_eq!(service.send("GET /v1/models", &headers, "").status, status, "{login}");
    }
}

#[test]
fn a_web_page_can_neither_read_nor_change_models() {
    let service = Service::with_model("", squared());
    let (predict, body) = ("POST /v1/models/m/predict", row(1).to_string());
    for host in ["pages.example", "localhost.pages.example:80", "127.0.0.1.pages.example"] {
        service.send("GET /v1/models/m", &[("Host", host)], "").refused(403, "Host");
    }
    for host in ["localhost:1", "LOCALHOST", "[::1]:1"] {
        let reply = service.send("GET /v1/models/m", &[("Host", host)], "");
        assert!(reply.status == 200 && !reply.head.contains("access-control"));
    }
    for origin in ["https://pages.example", "null", "http://127.0.0.1:1"] {
        service.send(predict, &[JSON, ("Origin", origin)], &body).refused(403, "Origin");
    }
    for kind in ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"]
    {
        service.send(predict, &[("Content-Type", kind)], &body).refused(415, "Content-Type");
    }
    service.send(predict, &[], &body).refused(415, "Content-Type");
    assert_eq!(service.summary()["rows"], 0);
    service.send(predict, &[("Content-Type", "Application/JSON; charset=utf-8")], &body).ok();
}

#[test]
fn names_are_checked_and_never_become_paths() {
    let service = Service::start("");
    for name in ["..", "..%2Fout", "%2Fout", "a%00", ".hidden", "%FF", "%3Cb%3E", &"n".repeat(101)]
    {
        service.call(&format!("PUT /v1/models/{name}"), squared()).refused(400, "name");
    }
    for name in ["store.db", "Lock", "lock"] {
        assert_eq!(service.call(&format!("PUT /v1/models/{name}"), squared()).status, 201);
    }
    assert_eq!(std::fs::read_dir(service.home.path()).unwrap().count(), 2);
}

#[test]
fn limits_are_kept_and_refusals_change_nothing() {
    let flags = "--max-body 100000 --max-batch 5 --max-models 1 --max-keys 2 --max-pending 3";
    let service = Service::with_model(flags, squared());
    let predict = "POST /v1/models/m/predict";
    service.send(predict, &[JSON], " ".repeat(8 << 20)).refused(413, "body");
    service.send(predict, &[JSON, ("Content-Length", "99999999999")], "").refused(413, "body");
    let chunks = format!("c350\r\n{}\r\n", " ".repeat(50_000)).repeat(3) + "0\r\n\r\n";
    service.send(predict, &[JSON, ("Transfer-Encoding", "chunked")], chunks).refused(413, "body");
    service.predict((0..6).map(row).collect::<Value>()).refused(413, "body");
    let deep = "[".repeat(20_000) + &"]".repeat(20_000);
    for (field, named) in [("features", "body"), ("baseline", "baseline")] {
        let body = format!(r#"{{"id": 1, "{field}": {deep}}}"#);
        service.send(predict, &[JSON], body).refused(400, named);
    }
    for broken in [b"".as_slice(), b"{", b"[{\"id\": 1}, 5]", b"{} {}", b"\xff", b"7"] {
        service.send(predict, &[JSON], broken).refused(400, "body");
    }
    service.call("PUT /v1/models/second", squared()).refused(429, "");
    assert_eq!(service.summary()["rows"], 0);
    let keyed = |key| json!({"id": 1, "key": key, "baseline": 10});
    service.predict(keyed("a")).ok();
    let answers = service.predict((0..3).map(row).collect::<Value>()).ok();
    assert!(answers[1]["recorded"] == true && answers[2]["code"] == "limit", "{answers}");
    assert_eq!(service.predict(row(1)).ok(), answers[1]);
    service.learn(label(1)).ok();
    service.predict(keyed("b")).refused(429, "key");
    service.predict(row(2)).ok();
}

#[test]
fn feature_values_stay_out_of_the_log_and_the_metrics() {
    let mut service = Service::with_model("", json!({"loss": "squared", "numeric": "x"}));
    service.predict(json!({"id": 1, "features": {"name": "confidential"}})).ok();
    service.predict(json!({"id": 2, "features": {"x": "confidential"}})).refused(400, "features.x");
    let metrics = service.get("/metrics").text();
    service.terminate();
    assert!(!(metrics + &service.log()).contains("confidential"));
}

#[test]
fn segments_are_limited_also_after_a_restart() {
    let mut service = Service::with_model("--max-segments 2", squared());
    let of = |id, key, segment| json!({"id": id, "key": key, "segment": segment, "baseline": 10});
    let mut refused = of(1, "k", "unused");
    refused["weight"] = json!(-1);
    service.predict(refused).refused(400, "weight");
    service.predict(of(1, "k", "a")).ok();
    service.predict(of(1, "l", "a")).ok();
    for id in [2, 4] {
        service.predict(of(id, "k", "b")).refused(429, "segment");
        service.predict(of(id, "k", "a")).ok();
        service.predict(of(id + 1, "k", "")).ok();
        service.restart();
    }
}

#[test]
fn a_connection_that_sends_no_headers_gives_up_its_place() {
    let service = Service::start("--max-connections 1 --max-idle 1");
    for sent in ["", "GET /healthz HTTP/1.1\r\nHost: loc"] {
        let start = Instant::now();
        let mut idle = TcpStream::connect((Ipv4Addr::LOCALHOST, service.port)).unwrap();
        idle.write_all(sent.as_bytes()).unwrap();
        service.get("/healthz").ok();
        assert!(start.elapsed() >= Duration::from_secs(1), "it had to wait for the only place");
    }
}
