//! Pairs of players who reach each other only through the relay, on a thread of their own.

use std::io::{self, ErrorKind, IoSliceMut, Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use parking_lot::Mutex;
use tickseal_relay_testkit::attributes::ATTR_LIFETIME;
use tickseal_relay_testkit::methods::METHOD_REFRESH;
use tickseal_relay_testkit::{Link, Request, Stream, TurnClient, channel_data};

use crate::VISIT;

const PAIRS: u32 = 250;
/// In one of this many pairs, one player is on TCP.
const TCP_SHARE: u32 = 5;
/// Each player sends 30 packets a second.
const ROUND: Duration = Duration::from_micros(33_333);
const PAYLOAD: usize = 100;
const FRAME: usize = 4 + PAYLOAD;
const CHANNEL: u16 = 0x4000;

/// The traffic since it was last taken.
#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) sent: usize,
    pub(crate) received: usize,
    /// Of packets that arrived over UDP, which the kernel notes the time of.
    latencies: Vec<Duration>,
}

/// The traffic stops when this is dropped.
pub(crate) struct Relayed {
    traffic: Arc<Mutex<Traffic>>,
    thread: JoinHandle<()>,
}

struct Pair {
    first: TurnClient<UdpSocket>,
    second: Partner,
}

enum Partner {
    Udp(TurnClient<UdpSocket>),
    /// With the bytes of a frame that has come in part.
    Tcp(TurnClient<Stream<TcpStream>>, usize),
}

impl Relayed {
    pub(crate) fn start(server: SocketAddr) -> Self {
        let traffic = Arc::new(Mutex::new(Traffic::default()));
        let shared = traffic.clone();
        let thread = thread::spawn(move || {
            if let Err(error) = play(server, &shared) {
                eprintln!("the relayed players gave up: {error:#}");
            }
        });
        Self { traffic, thread }
    }

    pub(crate) fn take(&self) -> Result<Traffic> {
        ensure!(!self.thread.is_finished(), "the relay's traffic has stopped");
        Ok(std::mem::take(&mut self.traffic.lock()))
    }
}

/// Visits the pairs in turn: takes what has come for each, and sends its next packets.
fn play(server: SocketAddr, shared: &Arc<Mutex<Traffic>>) -> Result<()> {
    let mut pairs =
        (0..PAIRS).map(|index| Pair::join(server, index)).collect::<Result<Vec<_>>>()?;
    let (mut due, mut change_due, mut changes) = (Instant::now(), Instant::now(), 0);
    while Arc::strong_count(shared) > 1 {
        for (index, pair) in (0..).zip(&mut pairs) {
            // After a stall it goes on from now, and the report shows how much was offered.
            due = (due + ROUND / PAIRS).max(Instant::now() - ROUND);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            pair.receive(&mut shared.lock())?;
            if index == changes % PAIRS && due >= change_due {
                (changes, change_due) = (changes + 1, change_due + VISIT / PAIRS);
                std::mem::replace(pair, Pair::join(server, index)?).leave();
            }
            shared.lock().sent += pair.send()?;
        }
    }
    Ok(())
}

impl Pair {
    fn join(server: SocketAddr, index: u32) -> Result<Self> {
        let user = format!("player{index}");
        let mut first = TurnClient::udp(server, &user);
        let second = if index.is_multiple_of(TCP_SHARE) {
            let mut second = TurnClient::tcp(server, &user);
            first.pair_with(&mut second, CHANNEL);
            second.link.0.set_nonblocking(true)?;
            Partner::Tcp(second, 0)
        } else {
            let mut second = TurnClient::udp(server, &user);
            first.pair_with(&mut second, CHANNEL);
            setsockopt(&second.link, sockopt::ReceiveTimestampns, &true)?;
            Partner::Udp(second)
        };
        setsockopt(&first.link, sockopt::ReceiveTimestampns, &true)?;
        Ok(Self { first, second })
    }

    fn send(&mut self) -> Result<usize> {
        self.first.link.send(&packet())?;
        match &mut self.second {
            Partner::Udp(client) => _ = client.link.send(&packet())?,
            Partner::Tcp(client, _) => client.link.0.write_all(&packet())?,
        }
        Ok(2)
    }

    fn receive(&mut self, traffic: &mut Traffic) -> Result<()> {
        traffic.receive_datagrams(&self.first.link)?;
        match &mut self.second {
            Partner::Udp(client) => traffic.receive_datagrams(&client.link),
            Partner::Tcp(client, partial) => match client.link.0.read(&mut [0; 32 * FRAME]) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
                read => {
                    let bytes = *partial + read?;
                    traffic.received += bytes / FRAME;
                    *partial = bytes % FRAME;
                    Ok(())
                }
            },
        }
    }

    /// As a browser does: over UDP it gives the allocation back, and over TCP it hangs up.
    fn leave(self) {
        let partner = if let Partner::Udp(client) = self.second { Some(client) } else { None };
        for mut client in partner.into_iter().chain([self.first]) {
            let request = client.sign(Request::new(METHOD_REFRESH).with(ATTR_LIFETIME, &[0; 4]));
            client.link.transmit(request.bytes());
        }
    }
}

/// Ends with the time at which it was made.
fn packet() -> Vec<u8> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let mut payload = [0; PAYLOAD];
    payload[PAYLOAD - 8..].copy_from_slice(&now.to_le_bytes());
    channel_data(CHANNEL, &payload)
}

impl Traffic {
    fn receive_datagrams(&mut self, socket: &UdpSocket) -> Result<()> {
        let (mut frame, mut control) = ([0; FRAME], nix::cmsg_space!(TimeSpec));
        loop {
            let (slices, flags) = (&mut [IoSliceMut::new(&mut frame)], MsgFlags::MSG_DONTWAIT);
            let got = recvmsg::<()>(socket.as_raw_fd(), slices, Some(&mut control), flags);
            let got = match got.map_err(io::Error::from) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                got => got?,
            };
            let Some(ControlMessageOwned::ScmTimestampns(arrived)) = got.cmsgs()?.next() else {
                anyhow::bail!("a packet came without its time");
            };
            // A port that is used again may get the answer to a goodbye.
            if got.bytes == FRAME && frame.starts_with(&CHANNEL.to_be_bytes()) {
                let left = u64::from_le_bytes(*frame.last_chunk().context("no time")?);
                let latency = Duration::from(arrived).saturating_sub(Duration::from_nanos(left));
                self.latencies.push(latency);
                self.received += 1;
            }
        }
    }

    /// The latency that this many hundredths of the packets kept, in microseconds.
    pub(crate) fn latency(&mut self, rank: usize) -> Result<f64> {
        let last = self.latencies.len().checked_sub(1).context("nothing arrived")?;
        Ok(self.latencies.select_nth_unstable(last * rank / 100).1.as_secs_f64() * 1e6)
    }
}
