//! Runs the server on real sockets, on a thread of its own: an async runtime would cost more per
//! packet, and let the rest of the program delay them.

#[cfg(target_os = "linux")]
mod linux;
mod outbox;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod sockets;
mod worker;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::thread::{self, JoinHandle};

use mio::Waker;

#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(not(target_os = "linux"))]
use self::portable as platform;
use self::sockets::Listener;
use self::worker::Worker;
use crate::Config;

/// Why a [`Relay`] did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The listening address is in use, privileged, or not this host's.
    #[error("the relay cannot listen on UDP {address}: {source}")]
    Bind {
        /// The address that was asked for.
        address: SocketAddr,
        /// The system's reason.
        source: io::Error,
    },
    /// The listening or the public address is IPv6.
    #[error("the relay cannot use the IPv6 address {0}: give it an IPv4 address")]
    Ipv6(IpAddr),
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

/// A running relay. Dropping it stops its thread and closes all its ports.
#[derive(Debug)]
pub struct Relay {
    local_addr: SocketAddr,
    stop: Waker,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    /// Binds the listening port and starts to serve. Needs no async runtime.
    pub fn start(config: Config) -> Result<Self, StartError> {
        check(&config)?;
        let address = config.listen;
        let listener =
            Listener::bind(address).map_err(|source| StartError::Bind { address, source })?;
        let local_addr = listener.address;
        let (worker, stop) = Worker::new(&config, listener)?;
        let thread = thread::Builder::new().name("relay".into()).spawn(move || {
            if let Err(error) = worker.run() {
                tracing::error!(%error, "the relay has stopped: it cannot wait for its sockets");
            }
        })?;
        Ok(Self { local_addr, stop, thread: Some(thread) })
    }

    /// The listening address, with the port that the system chose if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if self.stop.wake().is_ok()
            && let Some(thread) = self.thread.take()
        {
            // A panic on that thread has been printed already.
            let _ = thread.join();
        }
    }
}

fn check(config: &Config) -> Result<(), StartError> {
    if let Some(ip) = config.public_ip.into_iter().chain([config.listen.ip()]).find(IpAddr::is_ipv6)
    {
        return Err(StartError::Ipv6(ip));
    }
    if config.relay_ports.is_empty() || config.relay_ports.contains(&0) {
        return Err(StartError::RelayPorts(config.relay_ports.clone()));
    }
    if config.secrets.is_empty() || config.secrets.iter().any(String::is_empty) {
        return Err(StartError::Secret);
    }
    Ok(())
}

/// The two platform modules must behave alike.
#[cfg(test)]
mod tests {
    macro_rules! platform_test {
        ($name:ident, $platform:ident) => {
            #[test]
            fn $name() {
                use super::$platform::{Receiver, Sender};
                let any_port = "127.0.0.1:0".parse().unwrap();
                let mut listener = super::Listener::bind(any_port).unwrap();
                let socket = std::net::UdpSocket::bind(any_port).unwrap();
                let patience = Some(std::time::Duration::from_secs(30));
                socket.set_read_timeout(patience).unwrap();
                let mut poll = mio::Poll::new().unwrap();
                let (token, readable) = (mio::Token(0), mio::Interest::READABLE);
                poll.registry().register(&mut listener.socket, token, readable).unwrap();

                socket.send_to(b"ping", listener.address).unwrap();
                poll.poll(&mut mio::Events::with_capacity(1), patience).unwrap();
                let mut outbox = super::outbox::Outbox::default();
                let more = Receiver::new().read_clients(&listener, |client, bytes| {
                    // The system refuses port 0, which must not cost the next datagram.
                    outbox.push(crate::server::Client { remote: any_port, ..client }, &[bytes]);
                    outbox.push(client, &[bytes, b"-pong"]);
                });
                assert!(!more);
                Sender::new().send(&listener, &outbox);

                let mut buffer = [0; 16];
                let length = socket.recv(&mut buffer).unwrap();
                assert_eq!(&buffer[..length], b"ping-pong");
            }
        };
    }

    platform_test!(plain_sockets_send_on_after_a_refused_datagram, portable);
    #[cfg(target_os = "linux")]
    platform_test!(batches_send_on_after_a_refused_datagram, linux);
}
