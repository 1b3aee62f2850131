//! The server as a process on one core with 512 MB, and its HTTP routes.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tickseal_relay_testkit::SECRET;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// The data limit bounds all that the process can write to, heap and stacks, used or not. In a
/// session of its own, its threads' priorities count among themselves, as in a service.
const CONFINEMENT: &str = "-c 0 prlimit --data=512000000 setsid setpriv --pdeathsig=KILL";
/// All clients come from one address, so they would soon be at its quotas.
const FLAGS: &str = "serve --http-port 0 --turn-port 0 --data-dir data --no-rate-limits \
                     --log-level warn";
const TOKEN: &str = "the-token-of-the-soak";

/// Is killed when dropped.
pub(crate) struct Server {
    pub(crate) http: SocketAddr,
    pub(crate) turn: SocketAddr,
    process: Child,
    _folder: TempDir,
}

/// The series of `/metrics`.
pub(crate) struct Metrics(HashMap<String, f64>);

impl Server {
    pub(crate) fn start() -> Result<Self> {
        // Not in /tmp, which may be memory.
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        let mut process = Command::new("taskset")
            .args(CONFINEMENT.split_whitespace())
            .arg(env!("CARGO_BIN_EXE_tickseal"))
            .args(FLAGS.split_whitespace())
            .args(["--turn-secret", SECRET, "--operator-token", TOKEN])
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()?;
        let banner = BufReader::new(process.stdout.take().context("no output")?);
        let mut lines = banner.lines().map_while(Result::ok);
        let mut address_after = |scheme| {
            let address =
                |line: String| line.split_once(scheme)?.1.trim_end_matches('/').parse().ok();
            lines.find_map(address).context("the server did not start")
        };
        let (http, turn) = (address_after("http://")?, address_after("turn:")?);
        Ok(Self { http, turn, process, _folder: folder })
    }

    /// Asks as the operator, and gives the body of a successful answer.
    pub(crate) async fn request(&self, method_and_path: &str, body: &str) -> Result<String> {
        let mut stream = TcpStream::connect(self.http).await?;
        let request = format!(
            "{method_and_path} HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).await?;
        let mut response = String::new();
        stream.read_to_string(&mut response).await?;
        let (head, body) = response.split_once("\r\n\r\n").context("no answer")?;
        ensure!(head.starts_with("HTTP/1.0 2"), "{method_and_path}: {body}");
        Ok(body.to_owned())
    }

    pub(crate) async fn metrics(&self) -> Result<Metrics> {
        let text = self.request("GET /metrics", "").await?;
        let series = text.lines().filter_map(|line| line.split_once(' '));
        let series = series.filter_map(|(name, value)| Some((name.into(), value.parse().ok()?)));
        Ok(Metrics(series.collect()))
    }

    /// The most that was ever resident, in bytes.
    pub(crate) fn peak_memory(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kib = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(1024.0 * kib.context("no VmHWM")?.parse::<f64>()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Metrics {
    pub(crate) fn get(&self, series: &str) -> Result<f64> {
        self.0.get(series).copied().with_context(|| format!("/metrics has no {series}"))
    }

    pub(crate) fn queue(&self) -> Result<f64> {
        self.get("tickseal_verification_queue")
    }
}
