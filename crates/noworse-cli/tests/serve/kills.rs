//! Kills the service at random moments under load, and checks it against its clients' records.
//!
//! `NOWORSE_KILLS=200 cargo test -p noworse-cli --test serve kills -- --nocapture` runs it long.

use std::collections::VecDeque;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::harness::*;

const ALPHA: f64 = 0.05;
const BASELINE: f64 = 10.0;

/// A client stops after this many calls even if nothing stops it.
const MOST_CALLS: usize = 2000;

pub fn options() -> Value {
    json!({"loss": "squared", "alpha": ALPHA, "label_range": "0:20", "table_bits": 10})
}

struct Round {
    request: Value,
    prediction: f64,
    y: f64,
    is_acknowledged: bool,
}

/// A client with a segment of its own, so that the order of its labels is that of its promise.
pub struct Client {
    name: String,
    rng: ChaCha8Rng,
    rounds: Vec<Round>,
    /// Rounds whose labels have not been acknowledged.
    waiting: VecDeque<usize>,
    /// Requests that got no recorded answer.
    unanswered: Vec<Value>,
    /// How many of the rounds have been asked again since they were answered.
    rechecked: usize,
    loss: f64,
    baseline_loss: f64,
    least_slack: f64,
}

impl Client {
    pub fn several(seed: u64) -> Vec<Self> {
        let client = |number: u64| Self {
            name: format!("c{number}"),
            rng: ChaCha8Rng::seed_from_u64(10 * seed + number),
            rounds: Vec::new(),
            waiting: VecDeque::new(),
            unanswered: Vec::new(),
            rechecked: 0,
            loss: 0.0,
            baseline_loss: 0.0,
            least_slack: 1.0,
        };
        (0..4).map(client).collect()
    }

    pub fn work_until_refused(&mut self, port: u16) {
        for _ in 0..MOST_CALLS {
            let waits = self.waiting.len() > self.rng.random_range(0..40);
            if if waits { self.learn(port) } else { self.predict(port) }.is_none() {
                return;
            }
        }
    }

    /// Sends one row by itself, and more as a list. Gives `None` if the service is gone or failing.
    fn post(port: u16, verb: &str, rows: &[Value]) -> Option<Vec<Value>> {
        let body = if let [row] = rows { row.to_string() } else { json!(rows).to_string() };
        let line = format!("POST /v1/models/m/{verb}");
        let reply =
            exchange(port, &line, &[JSON], body.as_bytes()).ok().filter(|r| r.status != 503)?;
        Some(match reply.ok() {
            Value::Array(rows) => rows,
            row => vec![row],
        })
    }

    fn size(&mut self) -> usize {
        if self.rng.random_bool(0.5) { 1 } else { self.rng.random_range(2..20) }
    }

    fn predict(&mut self, port: u16) -> Option<()> {
        if self.unanswered.is_empty() {
            for offset in 0..self.size() {
                let (id, x) = (self.rounds.len() + offset, self.rng.random_range(-1.0..1.0));
                self.unanswered.push(json!({"id": format!("{}-{id}", self.name),
                    "segment": self.name, "baseline": BASELINE, "features": {"x": x}}));
            }
        }
        let answers = Self::post(port, "predict", &self.unanswered)?;
        if answers.iter().any(|answer| answer["recorded"] == false) {
            assert!(answers.iter().all(|answer| answer["prediction"] == BASELINE), "{answers:?}");
            return None;
        }
        for (request, answer) in self.unanswered.drain(..).zip(answers) {
            let prediction = answer["prediction"].as_f64().unwrap();
            // The first labels follow x. After that, each is the one that hurts the most whenever
            // there is slack to take, so the budget stays nearly spent.
            let slack = (1.0 + ALPHA) * self.baseline_loss - self.loss;
            let y = match slack > 200.0 && self.rounds.len() > 100 {
                true if prediction > BASELINE => 0.0,
                true => 20.0,
                false => BASELINE + 8.0 * request["features"]["x"].as_f64().unwrap(),
            };
            self.waiting.push_back(self.rounds.len());
            self.rounds.push(Round { request, prediction, y, is_acknowledged: false });
        }
        Some(())
    }

    fn label(round: &Round) -> Value {
        json!({"id": round.request["id"], "y": round.y})
    }

    fn learn(&mut self, port: u16) -> Option<()> {
        let count = self.size().min(self.waiting.len());
        let due = self.waiting.iter().take(count).map(|&at| Self::label(&self.rounds[at]));
        for outcome in Self::post(port, "learn", &due.collect::<Vec<_>>())? {
            assert_ne!(outcome["outcome"], "rejected", "{outcome}");
            let round = &mut self.rounds[self.waiting.pop_front().unwrap()];
            round.is_acknowledged = true;
            self.loss += (round.prediction - round.y).powi(2);
            self.baseline_loss += (BASELINE - round.y).powi(2);
            let allowed = (1.0 + ALPHA) * self.baseline_loss;
            assert!(self.loss <= allowed, "{} broke the promise at {outcome}", self.name);
            self.least_slack = self.least_slack.min(1.0 - self.loss / allowed);
        }
        Some(())
    }

    /// Checks that the service still knows all that it has acknowledged from round `first` on.
    fn recheck(&mut self, port: u16, first: usize) {
        for rounds in self.rounds[first..].chunks(1000) {
            let requests: Vec<Value> = rounds.iter().map(|round| round.request.clone()).collect();
            for (round, answer) in
                rounds.iter().zip(Self::post(port, "predict", &requests).unwrap())
            {
                assert_eq!(answer["prediction"], round.prediction, "{}", round.request);
            }
            let labels = rounds.iter().filter(|round| round.is_acknowledged).map(Self::label);
            for outcome in Self::post(port, "learn", &labels.collect::<Vec<_>>()).unwrap() {
                assert_eq!(outcome["outcome"], "repeat", "{outcome}");
            }
        }
        self.rechecked = self.waiting.front().copied().unwrap_or(self.rounds.len());
    }
}

/// Finishes the clients' open rounds, and compares the service's ledger with theirs.
pub fn check(service: &Service, clients: &mut [Client]) {
    for client in clients.iter_mut() {
        client.recheck(service.port, 0);
        client.predict(service.port).unwrap();
        while !client.waiting.is_empty() {
            client.learn(service.port).unwrap();
        }
    }
    let summary = service.summary();
    let rounds: usize = clients.iter().map(|client| client.rounds.len()).sum();
    assert_eq!(
        [&summary["rows"], &summary["labelled"], &summary["violations"]],
        [rounds, rounds, 0]
    );
    for client in clients {
        let groups = summary["groups"].as_array().unwrap();
        let group = groups.iter().find(|group| group["segment"] == client.name).unwrap();
        assert_eq!([&group["loss"], &group["baseline_loss"]], [client.loss, client.baseline_loss]);
    }
}

#[test]
fn nothing_acknowledged_is_lost_and_the_promise_holds() {
    let kills = std::env::var("NOWORSE_KILLS").map_or(10, |kills| kills.parse().unwrap());
    let mut service = Service::with_model("--compact-after 1", options());
    let (mut clients, mut rng) = (Client::several(1), ChaCha8Rng::seed_from_u64(2));
    for _ in 0..kills {
        let port = service.port;
        let rows = |service: &Service| service.summary()["rows"].as_u64().unwrap();
        let least = rows(&service) + 50;
        std::thread::scope(|scope| {
            for client in &mut clients {
                scope.spawn(move || client.work_until_refused(port));
            }
            wait_until("the clients are at work", || rows(&service) >= least);
            std::thread::sleep(Duration::from_micros(rng.random_range(0..100_000)));
            service.kill();
        });
        service.restart();
        clients.iter_mut().for_each(|client| client.recheck(service.port, client.rechecked));
    }
    check(&service, &mut clients);
    let rounds = clients.iter().flat_map(|client| &client.rounds);
    let moved = rounds.clone().filter(|round| round.prediction != BASELINE).count();
    let slack = clients.iter().map(|client| client.least_slack).fold(1.0, f64::min);
    let rounds = rounds.count();
    println!("{kills} kills, {rounds} rounds, {moved} off the baseline, least slack {slack:.1e}");
    assert!(moved > rounds / 2, "the test needs predictions that risk budget");
    assert_eq!(service.log(), "");
}
