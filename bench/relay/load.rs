//! Sends ChannelData on a fixed schedule, whatever comes back, and times what arrives.

use std::io::{self, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use mio::{Events, Interest, Poll, Token};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrIn, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use tickseal_relay_testkit::{TIMEOUT, TurnClient, channel_data, login};

use crate::servers::Server;

const PACKETS_A_SECOND: u32 = 50_000;
const BURST: u32 = 50;
const PAYLOAD: usize = 100;
const DURATION: Duration = Duration::from_secs(2);
/// Time for the last packets to arrive.
const DRAIN: Duration = Duration::from_millis(200);
const CHANNEL: u16 = 0x4000;

#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub(crate) allocations: usize,
    /// Clients send to a plain socket, which echoes; each way is a packet. Otherwise they send to
    /// each other's relayed addresses; the whole way is a packet.
    pub(crate) plain_peer: bool,
}

pub(crate) struct Outcome {
    pub(crate) cpu_us: f64,
    pub(crate) latency_us: f64,
    pub(crate) loss_percent: f64,
    pub(crate) memory_kb: f64,
    /// The share of the schedule that the generator kept.
    pub(crate) offered: f64,
}

impl Load {
    pub(crate) fn run(self, server: &Server) -> io::Result<Outcome> {
        let idle_memory = server.memory()?;
        let peer = UdpSocket::bind("127.0.0.1:0")?;
        let clients = self.connect(server.address, peer.local_addr()?)?;
        let mut traffic = Traffic::new(clients, peer)?;

        let idle_cpu = server.cpu()?;
        let legs = if self.plain_peer { 2 } else { 1 };
        let interval = Duration::from_secs(1) * BURST * legs / PACKETS_A_SECOND;
        let (start, mut bursts) = (Instant::now(), 0);
        while start.elapsed() < DURATION + DRAIN {
            if (interval * bursts..DURATION).contains(&start.elapsed()) {
                traffic.send_burst()?;
                bursts += 1;
            }
            traffic.receive()?;
        }
        let cpu = server.cpu()? - idle_cpu;

        let Traffic { sent, mut latencies, .. } = traffic;
        latencies.sort_unstable();
        let median =
            latencies.get(latencies.len() / 2).ok_or(io::Error::other("nothing arrived"))?;
        let grown = server.memory()?.saturating_sub(idle_memory);
        Ok(Outcome {
            cpu_us: cpu.as_secs_f64() * 1e6 / latencies.len() as f64,
            latency_us: median.as_secs_f64() * 1e6,
            loss_percent: 100.0 * (1.0 - latencies.len() as f64 / sent as f64),
            memory_kb: grown as f64 / 1e3 / self.allocations as f64,
            offered: (interval * bursts).div_duration_f64(DURATION),
        })
    }

    /// Twenty clients share each loopback address, so that the default quotas let them all in.
    fn connect(self, server: SocketAddr, peer: SocketAddr) -> io::Result<Vec<UdpSocket>> {
        let refused = |code| io::Error::other(format!("the server answered {code}"));
        let (mut clients, mut relayed) = (Vec::new(), Vec::new());
        for index in 0..self.allocations {
            let socket = UdpSocket::bind((Ipv4Addr::new(127, 0, 1, 1 + (index / 20) as u8), 0))?;
            socket.connect(server)?;
            socket.set_read_timeout(Some(TIMEOUT))?;
            let mut client = TurnClient::new(socket, login(&format!("player{index}")));
            relayed.push(client.allocate().map_err(refused)?);
            clients.push(client);
        }
        let clients = clients.into_iter().enumerate().map(|(index, mut client)| {
            let to = if self.plain_peer { peer } else { relayed[index ^ 1] };
            client.bind(CHANNEL, to).map(|()| client.link).map_err(refused)
        });
        clients.collect()
    }
}

/// Every payload ends with the time at which it was sent.
struct Traffic {
    /// The clients, and last the peer.
    sockets: Vec<mio::net::UdpSocket>,
    poll: Poll,
    events: Events,
    message: Vec<u8>,
    control: Vec<u8>,
    turn: usize,
    sent: usize,
    latencies: Vec<Duration>,
}

impl Traffic {
    fn new(clients: Vec<UdpSocket>, peer: UdpSocket) -> io::Result<Self> {
        setsockopt(&peer, sockopt::RcvBuf, &(4 << 20))?;
        let mut sockets = Vec::new();
        let poll = Poll::new()?;
        for (index, socket) in clients.into_iter().chain([peer]).enumerate() {
            socket.set_nonblocking(true)?;
            setsockopt(&socket, sockopt::ReceiveTimestampns, &true)?;
            let mut socket = mio::net::UdpSocket::from_std(socket);
            poll.registry().register(&mut socket, Token(index), Interest::READABLE)?;
            sockets.push(socket);
        }
        Ok(Self {
            sockets,
            poll,
            events: Events::with_capacity(256),
            message: channel_data(CHANNEL, &[0; PAYLOAD]),
            control: nix::cmsg_space!(TimeSpec),
            turn: 0,
            sent: 0,
            latencies: Vec::with_capacity(PACKETS_A_SECOND as usize * DURATION.as_secs() as usize),
        })
    }

    fn send_burst(&mut self) -> io::Result<()> {
        for _ in 0..BURST {
            self.turn = (self.turn + 1) % (self.sockets.len() - 1);
            self.sockets[self.turn].send(stamp(&mut self.message))?;
            self.sent += 1;
        }
        Ok(())
    }

    /// The kernel notes when a packet arrives, so the generator's own lag is not in the latency.
    fn receive(&mut self) -> io::Result<()> {
        self.poll.poll(&mut self.events, Some(Duration::ZERO))?;
        for Token(index) in self.events.iter().map(|event| event.token()) {
            let (socket, mut buffer) = (&self.sockets[index], [0; 4 + PAYLOAD]);
            loop {
                let slices = &mut [IoSliceMut::new(&mut buffer)];
                let (fd, control) = (socket.as_raw_fd(), Some(&mut self.control[..]));
                let Ok(got) = recvmsg::<SockaddrIn>(fd, slices, control, MsgFlags::empty()) else {
                    break;
                };
                let (Some(ControlMessageOwned::ScmTimestampns(arrived)), Some(from), length) =
                    (got.cmsgs()?.next(), got.address, got.bytes)
                else {
                    return Err(io::Error::other("a packet came without its time"));
                };
                let packet = &mut buffer[..length];
                let left = packet.last_chunk().ok_or(io::Error::other("a packet was cut short"))?;
                let left = Duration::from_nanos(u64::from_le_bytes(*left));
                self.latencies.push(Duration::from(arrived).saturating_sub(left));
                if index == self.sockets.len() - 1 {
                    socket.send_to(stamp(packet), SocketAddr::from(from))?;
                    self.sent += 1;
                }
            }
        }
        Ok(())
    }
}

fn stamp(packet: &mut [u8]) -> &[u8] {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let start = packet.len() - 8;
    packet[start..].copy_from_slice(&(now.as_nanos() as u64).to_le_bytes());
    packet
}
