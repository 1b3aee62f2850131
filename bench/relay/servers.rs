//! The two servers as processes, and what they cost.

use std::fs;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tickseal_relay_testkit::methods::METHOD_BINDING;
use tickseal_relay_testkit::{Request, SECRET, TIMEOUT};

/// Is killed when dropped.
pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    process: Child,
    _folder: TempDir,
}

impl Server {
    /// With one relay thread and all that it need not do turned off.
    pub(crate) fn coturn() -> io::Result<Self> {
        let flags = "-n -L 127.0.0.1 -E 127.0.0.1 -m 1 -r bench --no-tcp --no-tls --no-dtls \
            --no-cli --no-rfc5780 --allow-loopback-peers --use-auth-secret \
            --log-file stdout --pidfile pid --userdb users";
        Self::start(Path::new("turnserver"), flags, "--static-auth-secret", "--listening-port")
    }

    /// With every quota and rate limit at its default.
    pub(crate) fn tickseal(binary: &Path) -> io::Result<Self> {
        let flags = "serve --http-port 0 --data-dir data --allow-peer 127.0.0.1/32";
        Self::start(binary, flags, "--turn-secret", "--turn-port")
    }

    fn start(program: &Path, flags: &str, secret_flag: &str, port_flag: &str) -> io::Result<Self> {
        let address = UdpSocket::bind("127.0.0.1:0")?.local_addr()?;
        let folder = TempDir::new()?;
        let process = Command::new("taskset")
            .args(["-c", "0"])
            .arg(program)
            .args(flags.split_whitespace())
            .args([format!("{secret_flag}={SECRET}"), format!("{port_flag}={}", address.port())])
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let server = Self { address, process, _folder: folder };
        let probe = UdpSocket::bind("127.0.0.1:0")?;
        probe.set_read_timeout(Some(Duration::from_millis(100)))?;
        let deadline = Instant::now() + TIMEOUT;
        while Instant::now() < deadline {
            probe.send_to(Request::new(METHOD_BINDING).bytes(), address)?;
            if probe.recv(&mut [0; 512]).is_ok() {
                // What a server does last in starting must not count as allocations' memory.
                std::thread::sleep(Duration::from_millis(300));
                return Ok(server);
            }
        }
        Err(io::Error::new(ErrorKind::TimedOut, format!("{} never answered", program.display())))
    }

    /// Time on a core, in user space and in the kernel, of all its threads.
    pub(crate) fn cpu(&self) -> io::Result<Duration> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.id()))?;
        let nanos = threads.filter_map(|thread| {
            number(&fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?)
        });
        Ok(Duration::from_nanos(nanos.sum()))
    }

    /// Resident memory in bytes.
    pub(crate) fn memory(&self) -> io::Result<u64> {
        let totals = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.process.id()))?;
        let kib = totals.lines().find_map(|line| number(line.strip_prefix("Rss:")?));
        Ok(1024 * kib.ok_or(ErrorKind::InvalidData)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn number(text: &str) -> Option<u64> {
    text.split_whitespace().next()?.parse().ok()
}
