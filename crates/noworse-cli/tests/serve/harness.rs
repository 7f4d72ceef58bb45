//! A server in a folder of its own, and a small client for it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

pub const JSON: (&str, &str) = ("Content-Type", "application/json");
pub const FILE: (&str, &str) = ("Content-Type", "application/octet-stream");

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(matches!(self.status, 200 | 201), "{}: {}", self.status, self.text());
        self.json()
    }

    /// Checks a refusal's status and the field that it names, and gives its message.
    #[track_caller]
    pub fn refused(&self, status: u16, field: &str) -> String {
        let body = self.json();
        assert_eq!((self.status, body["field"].as_str().unwrap_or("")), (status, field), "{body}");
        body["error"].as_str().unwrap().to_owned()
    }
}

/// One request on a new connection. `headers` may replace the host and the length.
pub fn exchange(port: u16, line: &str, headers: &[(&str, &str)], body: &[u8]) -> io::Result<Reply> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let (host, length) = (format!("127.0.0.1:{port}"), body.len().to_string());
    let usual = [("Host", host.as_str()), ("Content-Length", &length)];
    let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name));
    let lines: String =
        usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(&[format!("{line} HTTP/1.1\r\n{lines}\r\n").as_bytes(), body].concat())?;
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    if !head.ends_with("\r\n\r\n") {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap().parse().unwrap()];
    reader.read_exact(&mut body)?;
    Ok(Reply { status: head[9..12].parse().unwrap(), head, body })
}

pub fn noworse(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_noworse"));
    command.args(line.split_whitespace()).current_dir(folder).env_remove("NOWORSE_TOKEN");
    command
}

pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub struct Service {
    pub port: u16,
    child: Child,
    flags: String,
    pub home: TempDir,
}

impl Service {
    pub fn start(flags: &str) -> Self {
        let home = TempDir::new().unwrap();
        let (child, port) = launch(home.path(), flags);
        Self { port, child, flags: flags.to_owned(), home }
    }

    /// A service with the model `m`.
    pub fn with_model(flags: &str, options: Value) -> Self {
        let service = Self::start(flags);
        assert_eq!(service.call("PUT /v1/models/m", options).status, 201);
        service
    }

    pub fn store(&self) -> PathBuf {
        self.home.path().join("store")
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// What it has written to standard error, over all its runs.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn terminate(&mut self) {
        kill_process(self.pid(), Signal::TERM).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.log());
    }

    /// Kills it, unless it has ended, and starts it on the same folder.
    pub fn restart(&mut self) {
        self.kill();
        (self.child, self.port) = launch(self.home.path(), &self.flags);
    }

    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        exchange(self.port, line, headers, body.as_ref()).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "")
    }

    pub fn call(&self, line: &str, body: Value) -> Reply {
        self.send(line, &[JSON], body.to_string())
    }

    pub fn predict(&self, body: impl Into<Value>) -> Reply {
        self.call("POST /v1/models/m/predict", body.into())
    }

    pub fn learn(&self, body: impl Into<Value>) -> Reply {
        self.call("POST /v1/models/m/learn", body.into())
    }

    pub fn summary(&self) -> Value {
        self.get("/v1/models/m").ok()
    }

    /// Teaches `m`, under squared loss, that its baseline misses the feature `x`.
    pub fn teach(&self, ids: std::ops::Range<u64>) {
        for ids in ids.collect::<Vec<_>>().chunks(25) {
            self.predict(ids.iter().map(|&id| row(id)).collect::<Vec<_>>()).ok();
            self.learn(ids.iter().map(|&id| label(id)).collect::<Vec<_>>()).ok();
        }
    }
}

pub fn row(id: u64) -> Value {
    json!({"id": id, "baseline": 10.0, "features": {"x": id % 7, "shop": format!("s{}", id % 3)}})
}

pub fn label(id: u64) -> Value {
    json!({"id": id, "y": 12 + id % 7})
}

pub fn squared() -> Value {
    json!({"loss": "squared", "alpha": 0.1, "label_range": "0:40"})
}

fn launch(home: &Path, flags: &str) -> (Child, u16) {
    let log = std::fs::File::options().create(true).append(true).open(home.join("log")).unwrap();
    let mut command = noworse(home, &format!("serve --dir store --port 0 --json {flags}"));
    let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let started: Value = serde_json::from_str(&line).unwrap_or_else(|_| {
        panic!("{:?}: {:?}", child.wait(), std::fs::read_to_string(home.join("log")))
    });
    (child, started["port"].as_u64().unwrap() as u16)
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}
