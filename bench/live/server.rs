//! The server as a process on one core, and what it costs.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

/// Is killed when dropped.
pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    process: Child,
    _folder: TempDir,
}

impl Server {
    pub(crate) fn start(core: &str, web_root: Option<&Path>) -> Result<Self> {
        let folder = TempDir::new()?;
        let mut process = Command::new("taskset")
            .args(["-c", core, env!("CARGO_BIN_EXE_tickseal")])
            .args("serve --http-port 0 --turn-port 0 --data-dir data --no-rate-limits".split(' '))
            .args(web_root.iter().flat_map(|folder| [Path::new("--web-root"), folder]))
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let banner = BufReader::new(process.stdout.take().context("no output")?);
        let address = (banner.lines().map_while(Result::ok))
            .find_map(|line| line.split_once("http://")?.1.trim_end_matches('/').parse().ok());
        Ok(Self { address: address.context("the server did not start")?, process, _folder: folder })
    }

    pub(crate) fn cpu(&self) -> Result<Duration> {
        cpu(self.process.id())
    }

    pub(crate) fn memory(&self) -> Result<u64> {
        memory(self.process.id())
    }

    pub(crate) fn get(&self, path: &str) -> Result<String> {
        let mut stream = TcpStream::connect(self.address)?;
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n")?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        Ok(response.split_once("\r\n\r\n").context("no body")?.1.to_owned())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// A process's time on a core, in user space and in the kernel, with threads that have ended.
pub(crate) fn cpu(process: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    // proc_pid_stat(5): utime and stime are fields 14 and 15, in hundredths of a second.
    let fields = stat.rsplit_once(')').context("no name")?.1.split_whitespace().skip(11).take(2);
    Ok(Duration::from_millis(10 * fields.map(str::parse::<u64>).sum::<Result<u64, _>>()?))
}

/// A process's resident memory, in bytes.
pub(crate) fn memory(process: u32) -> Result<u64> {
    let totals = fs::read_to_string(format!("/proc/{process}/smaps_rollup"))?;
    let kib = totals.lines().find_map(|line| line.strip_prefix("Rss:")?.split_whitespace().next());
    Ok(1024 * kib.context("no Rss")?.parse::<u64>()?)
}
