//! Runs the server on real sockets, on threads of its own: an async runtime would cost more per
//! packet, and let the rest of the program delay them.
//!
//! All threads share one [`Server`](crate::server::Server) under one lock. A thread reads a batch,
//! holds the lock while the server decides what becomes of it, and sends afterwards. The system
//! calls are nearly all of a packet's cost, and they run in parallel.
//!
//! There is a worker thread for each core, and one acceptor thread. The acceptor keeps each new
//! connection until it has an allocation, so that TLS handshakes and unauthenticated clients delay
//! no packet.

mod acceptor;
mod connection;
mod event;
mod handoff;
mod inbox;
#[cfg(target_os = "linux")]
mod linux;
mod listeners;
mod outbox;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod state;
mod udp_options;
mod worker;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use mio::{Poll, Waker};
use tickseal_tasks::Supervisor;

use self::acceptor::Acceptor;
use self::event::Event;
pub use self::handoff::TlsHandoff;
#[cfg(target_os = "linux")]
use self::linux as platform;
use self::listeners::{Listeners, UdpListener};
#[cfg(not(target_os = "linux"))]
use self::portable as platform;
use self::state::RelayState;
pub use self::state::host_addresses;
pub use self::udp_options::UdpBuffers;
use self::worker::Worker;
use crate::limits::{MAX_THREADS, MAX_WAITING};
use crate::{AllocationSummary, Config, Stats};

/// Why a [`Relay`] did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// A listening address is in use, privileged, or not this host's.
    #[error("the relay cannot listen on {transport} {address}: {source}")]
    Bind {
        /// "UDP", "TCP" or "TLS".
        transport: &'static str,
        /// The address that was asked for.
        address: SocketAddr,
        /// The system's reason.
        source: io::Error,
    },
    /// The range of relay ports is empty or holds port 0.
    #[error("the relay ports {}-{} are no range: give the lower first, from 1 up", .0.start(), .0.end())]
    RelayPorts(RangeInclusive<u16>),
    /// With no secret nobody could allocate, and with an empty one anybody.
    #[error("the relay's secret is missing or empty: give it a long random one")]
    Secret,
    /// The system refused a thread, a poller, randomness or the list of its addresses.
    #[error("the relay cannot start: {0}")]
    System(#[from] io::Error),
}

/// A running relay. Dropping it stops its threads and closes all its ports.
pub struct Relay {
    local_addr: SocketAddr,
    tls_port: Option<u16>,
    udp_buffers: UdpBuffers,
    state: Arc<RelayState>,
    handoff: TlsHandoff,
    threads: Vec<(Arc<Waker>, JoinHandle<()>)>,
}

impl Relay {
    /// Binds the listening ports and starts to serve. Needs no async runtime. A thread that
    /// ends before the relay is dropped counts as a failure with `supervisor`.
    pub fn start(config: Config, supervisor: &Supervisor) -> Result<Self, StartError> {
        if config.relay_ports.is_empty() || config.relay_ports.contains(&0) {
            return Err(StartError::RelayPorts(config.relay_ports));
        }
        if config.secrets.is_empty() || config.secrets.iter().any(String::is_empty) {
            return Err(StartError::Secret);
        }
        let threads = config.threads.or_else(|| thread::available_parallelism().ok());
        let threads = threads.map_or(1, |n| n.get().min(MAX_THREADS));
        let Listeners { address, tls_port, udp, stream_listeners } = Listeners::bind(&config)?;
        let udp_buffers = UdpBuffers::of((&udp[0].socket).into())?;

        let polls = (0..threads).map(|_| Poll::new()).collect::<io::Result<Vec<_>>>()?;
        let state = Arc::new(RelayState::new(&config, &polls)?);
        let (acceptor_poll, (queue, handed_off)) = (Poll::new()?, mpsc::sync_channel(MAX_WAITING));
        let acceptor_waker = new_waker(&acceptor_poll)?;
        let handoff = TlsHandoff { queue, waker: acceptor_waker.clone() };
        let mut relay = Self {
            local_addr: address,
            tls_port,
            udp_buffers,
            state,
            handoff,
            threads: Vec::new(),
        };
        for (index, poll) in polls.into_iter().enumerate() {
            let listeners = udp.iter().map(|listener| listener.for_worker(index, poll.registry()));
            let listeners = listeners.collect::<io::Result<_>>()?;
            relay.spawn(supervisor, new_waker(&poll)?, poll, listeners, None)?;
        }
        let acceptor = Acceptor::new(stream_listeners, handed_off, acceptor_poll.registry())?;
        relay.spawn(supervisor, acceptor_waker, acceptor_poll, udp, Some(acceptor))?;
        Ok(relay)
    }

    /// The address for UDP and TCP, with the port that the system chose if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    /// The port for TLS, if there is one.
    pub fn tls_port(&self) -> Option<u16> {
        self.tls_port
    }

    /// The buffers that the system granted, which may be less than [`UdpBuffers::WANTED`].
    pub fn udp_buffers(&self) -> UdpBuffers {
        self.udp_buffers
    }

    /// Takes the connections of clients that came to a port which is not the relay's.
    pub fn handoff(&self) -> TlsHandoff {
        self.handoff.clone()
    }

    /// Changes [`Config::public_ip`] for new allocations.
    pub fn set_public_ip(&self, ip: Option<IpAddr>) {
        self.state.lock().server.set_public_ip(ip);
    }

    /// [`Config::public_ip`] with any later change.
    pub fn public_ip(&self) -> Option<IpAddr> {
        self.state.lock().server.public_ip()
    }

    /// Whether [`Self::drain`] has been called.
    pub fn is_draining(&self) -> bool {
        self.state.lock().server.is_draining()
    }

    /// Names the other relays of a cluster, whose relayed addresses the peer filter lets through.
    pub fn set_cluster_relays(&self, cluster_relays: Vec<crate::ClusterRelay>) {
        self.state.lock().server.set_cluster_relays(cluster_relays);
    }

    /// The counters as they stand.
    pub fn stats(&self) -> Stats {
        self.state.lock().server.stats()
    }

    /// Refuses new allocations while [`Stats::bytes_sent`] is at least `bytes`. Others go on.
    pub fn set_traffic_limit(&self, bytes: u64) {
        self.state.lock().server.set_traffic_limit(bytes);
    }

    /// Refuses new allocations from now on. Others go on.
    pub fn drain(&self) {
        self.state.lock().server.drain();
    }

    /// Up to `limit` of the live allocations.
    pub fn allocations(&self, limit: usize) -> Vec<AllocationSummary> {
        self.state.lock().server.allocations(limit)
    }

    fn spawn(
        &mut self,
        supervisor: &Supervisor,
        waker: Arc<Waker>,
        poll: Poll,
        udp: Vec<UdpListener>,
        acceptor: Option<Acceptor>,
    ) -> io::Result<()> {
        let state = Arc::clone(&self.state);
        let name = if acceptor.is_some() { "relay-accept" } else { "relay" };
        let guard = supervisor.guard(name, &state.stop);
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let _guard = guard;
            if let Err(error) = Worker::new(&state, udp).run(poll, acceptor) {
                tracing::error!(%error, "a relay thread has stopped: it cannot wait for sockets");
            }
        })?;
        self.threads.push((waker, thread));
        Ok(())
    }
}

fn new_waker(poll: &Poll) -> io::Result<Arc<Waker>> {
    Waker::new(poll.registry(), Event::Wake.token()).map(Arc::new)
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.state.stop.cancel();
        for (waker, thread) in self.threads.drain(..) {
            if waker.wake().is_ok() {
                // A panic on that thread has been printed already.
                let _ = thread.join();
            }
        }
    }
}

/// The two platform modules must behave alike.
#[cfg(test)]
mod tests {
    use crate::server::Client;

    macro_rules! platform_test {
        ($name:ident, $platform:ident) => {
            #[test]
            fn $name() {
                use super::$platform::{Receiver, Sender};
                let any_port = "127.0.0.1:0".parse().unwrap();
                let mut poll = mio::Poll::new().unwrap();
                let listener = super::UdpListener::bind(any_port).unwrap();
                let listener = listener.for_worker(0, poll.registry()).unwrap();
                let socket = std::net::UdpSocket::bind(any_port).unwrap();
                let timeout = Some(std::time::Duration::from_secs(30));
                socket.set_read_timeout(timeout).unwrap();

                socket.send_to(b"ping", listener.address).unwrap();
                poll.poll(&mut mio::Events::with_capacity(1), timeout).unwrap();
                let mut inbox = super::inbox::Inbox::new();
                assert!(!Receiver::new().read_clients(&listener, &mut inbox));
                let (remote, _, ping) = inbox.iter().next().unwrap();
                let client = Client { remote, local: listener.address, connection: None };
                // The system refuses port 0, which must not cost the next datagram.
                let refused = Client { remote: any_port, ..client };
                let datagrams = [(refused, ping), (client, ping)];
                assert_eq!(Sender::new().send(&listener, datagrams.into_iter()), 1);

                let mut buffer = [0; 16];
                let length = socket.recv(&mut buffer).unwrap();
                assert_eq!(&buffer[..length], b"ping");
            }
        };
    }

    platform_test!(plain_sockets_send_on_after_a_refused_datagram, portable);
    #[cfg(target_os = "linux")]
    platform_test!(batches_send_on_after_a_refused_datagram, linux);
}
