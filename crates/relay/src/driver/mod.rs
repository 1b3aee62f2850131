//! Runs the server on real sockets, on threads of its own: an async runtime would cost more per
//! packet, and let the rest of the program delay them.
//!
//! All threads share one [`Server`](crate::server::Server) under one lock. A thread reads a batch,
//! holds the lock while the server decides what becomes of it, and sends afterwards. The system
//! calls are nearly all of a packet's cost, and they run in parallel.
//!
//! There is a worker for each core, and one more, the door. It accepts connections and keeps them
//! until they have an allocation, so that TLS handshakes and strangers delay no packet.

mod connection;
mod door;
mod entrance;
mod inbox;
#[cfg(target_os = "linux")]
mod linux;
mod listeners;
mod outbox;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod shared;
mod udp_options;
mod worker;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use mio::{Poll, Waker};

use self::door::Door;
pub use self::entrance::Entrance;
#[cfg(target_os = "linux")]
use self::linux as platform;
use self::listeners::{Listeners, UdpListener};
#[cfg(not(target_os = "linux"))]
use self::portable as platform;
pub use self::shared::host_addresses;
use self::shared::{Event, Shared};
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
    shared: Arc<Shared>,
    entrance: Entrance,
    threads: Vec<(Arc<Waker>, JoinHandle<()>)>,
}

impl Relay {
    /// Binds the listening ports and starts to serve. Needs no async runtime.
    pub fn start(config: Config) -> Result<Self, StartError> {
        if config.relay_ports.is_empty() || config.relay_ports.contains(&0) {
            return Err(StartError::RelayPorts(config.relay_ports));
        }
        if config.secrets.is_empty() || config.secrets.iter().any(String::is_empty) {
            return Err(StartError::Secret);
        }
        let threads = config.threads.or_else(|| thread::available_parallelism().ok());
        let threads = threads.map_or(1, |n| n.get().min(MAX_THREADS));
        let Listeners { address, tls_port, udp, acceptors } = Listeners::bind(&config)?;
        let udp_buffers = UdpBuffers::of((&udp[0].socket).into())?;

        let polls = (0..threads).map(|_| Poll::new()).collect::<io::Result<Vec<_>>>()?;
        let shared = Arc::new(Shared::new(&config, &polls)?);
        let (door_poll, (queue, guests)) = (Poll::new()?, mpsc::sync_channel(MAX_WAITING));
        let door_bell = bell(&door_poll)?;
        let entrance = Entrance { queue, bell: door_bell.clone() };
        let mut relay = Self {
            local_addr: address,
            tls_port,
            udp_buffers,
            shared,
            entrance,
            threads: Vec::new(),
        };
        for (index, poll) in polls.into_iter().enumerate() {
            let listeners = udp.iter().map(|listener| listener.for_worker(index, poll.registry()));
            let listeners = listeners.collect::<io::Result<_>>()?;
            relay.spawn(bell(&poll)?, poll, listeners, None)?;
        }
        let door = Door::new(acceptors, guests, door_poll.registry())?;
        relay.spawn(door_bell, door_poll, udp, Some(door))?;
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

    /// The way in for clients that came to a port which is not the relay's.
    pub fn entrance(&self) -> Entrance {
        self.entrance.clone()
    }

    /// Changes [`Config::public_ip`] for new allocations.
    pub fn set_public_ip(&self, ip: Option<IpAddr>) {
        self.shared.lock().server.set_public_ip(ip);
    }

    /// [`Config::public_ip`] as it is by now.
    pub fn public_ip(&self) -> Option<IpAddr> {
        self.shared.lock().server.public_ip()
    }

    /// Whether [`Self::drain`] has been called.
    pub fn is_draining(&self) -> bool {
        self.shared.lock().server.is_draining()
    }

    /// Names the other relays of a cluster, whose relayed addresses the peer filter lets through.
    pub fn set_siblings(&self, siblings: Vec<crate::Sibling>) {
        self.shared.lock().server.set_siblings(siblings);
    }

    /// The counters as they stand.
    pub fn stats(&self) -> Stats {
        self.shared.lock().server.stats()
    }

    /// Refuses new allocations while [`Stats::bytes_sent`] is at least `bytes`. Others go on.
    pub fn set_traffic_limit(&self, bytes: u64) {
        self.shared.lock().server.set_traffic_limit(bytes);
    }

    /// Refuses new allocations from now on. Others go on.
    pub fn drain(&self) {
        self.shared.lock().server.drain();
    }

    /// Up to `limit` of the live allocations.
    pub fn allocations(&self, limit: usize) -> Vec<AllocationSummary> {
        self.shared.lock().server.allocations(limit)
    }

    fn spawn(
        &mut self,
        bell: Arc<Waker>,
        poll: Poll,
        udp: Vec<UdpListener>,
        door: Option<Door>,
    ) -> io::Result<()> {
        let shared = Arc::clone(&self.shared);
        let name = if door.is_some() { "relay-door" } else { "relay" };
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            if let Err(error) = Worker::new(&shared, udp).run(poll, door) {
                tracing::error!(%error, "a relay thread has stopped: it cannot wait for sockets");
            }
        })?;
        self.threads.push((bell, thread));
        Ok(())
    }
}

fn bell(poll: &Poll) -> io::Result<Arc<Waker>> {
    Waker::new(poll.registry(), Event::Bell.token()).map(Arc::new)
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.is_stopping.store(true, Ordering::Release);
        for (bell, thread) in self.threads.drain(..) {
            if bell.wake().is_ok() {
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
                let patience = Some(std::time::Duration::from_secs(30));
                socket.set_read_timeout(patience).unwrap();

                socket.send_to(b"ping", listener.address).unwrap();
                poll.poll(&mut mio::Events::with_capacity(1), patience).unwrap();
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
