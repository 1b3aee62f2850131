//! The event loop of a relay thread.

use std::io;
use std::net::IpAddr;
use std::time::{Duration, Instant, SystemTime};

use mio::{Events, Interest, Poll, Registry, Waker};

use super::platform::Receiver;
use super::sockets::{Listener, Sockets, Source};
use crate::Config;
use crate::credentials::unix_seconds;
use crate::limits::{HOST_ADDRESSES_LIFETIME, MAX_EVENTS};
use crate::server::{Now, Seed, Server};

/// All that can fail to be made, made before the thread starts so that the caller hears of it.
pub(super) struct Worker {
    poll: Poll,
    registry: Registry,
    listener: Listener,
    server: Server,
}

impl Worker {
    /// Returns the worker, and what to wake to end it.
    pub(super) fn new(config: &Config, mut listener: Listener) -> io::Result<(Self, Waker)> {
        let poll = Poll::new()?;
        let registry = poll.registry().try_clone()?;
        let stop = Waker::new(&registry, Source::Stop.token())?;
        registry.register(&mut listener.socket, Source::Listener.token(), Interest::READABLE)?;

        let mut seed = Seed::default();
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        let mut server = Server::new(config, &seed);
        server.set_host_addresses(host_addresses()?);
        Ok((Self { poll, registry, listener, server }, stop))
    }

    pub(super) fn run(self) -> io::Result<()> {
        let Self { mut poll, registry, listener, mut server } = self;
        let mut sockets = Sockets::new(registry, listener);
        let mut receiver = Receiver::new();
        let mut events = Events::with_capacity(MAX_EVENTS);
        // A socket gets one batch a turn, so that a flood on it starves no other. It is reported
        // only once, and so stays in this list until it has run dry.
        let mut ready = Vec::new();
        let started = Instant::now();
        let mut addresses_read = Duration::ZERO;

        loop {
            let timeout = if ready.is_empty() {
                server.next_deadline().map(|deadline| deadline.saturating_sub(started.elapsed()))
            } else {
                Some(Duration::ZERO)
            };
            match poll.poll(&mut events, timeout) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            }
            ready.extend(events.iter().map(|event| Source::of(event.token())));
            ready.sort_unstable();
            ready.dedup();
            if ready.first() == Some(&Source::Stop) {
                return Ok(());
            }

            let now = Now { uptime: started.elapsed(), unix: unix_seconds(SystemTime::now()) };
            server.advance(now, &mut sockets);
            if now.uptime >= addresses_read + HOST_ADDRESSES_LIFETIME {
                addresses_read = now.uptime;
                // Out of file descriptors, the old list is the best there is.
                if let Ok(addresses) = host_addresses() {
                    server.set_host_addresses(addresses);
                }
            }
            ready.retain(|&source| read(source, &mut receiver, &mut server, &mut sockets));
            sockets.flush();
        }
    }
}

/// Gives the server one batch from a socket, and says whether more may be waiting.
fn read(
    source: Source,
    receiver: &mut Receiver,
    server: &mut Server,
    sockets: &mut Sockets,
) -> bool {
    match source {
        Source::Stop => false,
        Source::Listener => receiver.read_clients(&sockets.listener(), |client, bytes| {
            server.handle_client(client, bytes, sockets);
        }),
        Source::Port(port) => sockets.port(port).is_some_and(|socket| {
            receiver.read_peers(&socket, |peer, bytes| {
                server.handle_peer(port, peer, bytes, sockets);
            })
        }),
    }
}

fn host_addresses() -> io::Result<Vec<IpAddr>> {
    Ok(if_addrs::get_if_addrs()?.iter().map(if_addrs::Interface::ip).collect())
}
