//! The extra work of the acceptor thread: accepting connections, and watching the host's addresses.

use std::io::{self, ErrorKind};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use mio::{Interest, Registry};
use rustls::ServerConnection;

use super::connection::Connection;
use super::event::Event;
use super::handoff::TlsConnection;
use super::listeners::StreamListener;
use super::outbox::Outbox;
use super::state::{RelayState, host_addresses};
use crate::limits::{BATCH, HOST_ADDRESSES_LIFETIME};
use crate::server::{ConnectionId, Now};

pub(super) struct Acceptor {
    pub(super) registry: Registry,
    stream_listeners: Vec<StreamListener>,
    handed_off: Receiver<TlsConnection>,
    accepted: usize,
    addresses_read: Duration,
}

impl Acceptor {
    pub(super) fn new(
        mut stream_listeners: Vec<StreamListener>,
        handed_off: Receiver<TlsConnection>,
        registry: &Registry,
    ) -> io::Result<Self> {
        for listener in &mut stream_listeners {
            registry.register(
                &mut listener.socket,
                Event::StreamListeners.token(),
                Interest::READABLE,
            )?;
        }
        let registry = registry.try_clone()?;
        Ok(Self {
            registry,
            stream_listeners,
            handed_off,
            accepted: 0,
            addresses_read: Duration::ZERO,
        })
    }

    /// Accepts one batch from each socket and from the handoff queue, and says whether more may be
    /// waiting.
    pub(super) fn accept(&mut self, state: &RelayState, now: Now, outbox: &mut Outbox) -> bool {
        let mut admit = |socket, tls| {
            self.accepted += 1;
            let id = ConnectionId(self.accepted);
            // A client that has left already fails here.
            if let Ok(connection) = Connection::new(id, socket, tls, &self.registry, &state.budget)
            {
                state.with_server(now, outbox, |server, sockets| {
                    if server.admit(id, connection.client.remote.ip()) {
                        sockets.add_connection(id, connection);
                    }
                });
            }
        };
        let handed_off = self.handed_off.try_iter().take(BATCH);
        let mut more =
            handed_off.map(|TlsConnection { socket, tls }| admit(socket, Some(tls))).count()
                == BATCH;
        'stream_listeners: for StreamListener { socket, tls } in &self.stream_listeners {
            for _ in 0..BATCH {
                let stream = match socket.accept() {
                    Ok((stream, _)) => stream,
                    Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
                    // No connection is waiting, or descriptors have run out. Housekeeping retries.
                    Err(_) => continue 'stream_listeners,
                };
                if let Ok(tls) = tls.clone().map(ServerConnection::new).transpose() {
                    admit(stream, tls.map(Box::new));
                }
            }
            more = true;
        }
        more
    }

    pub(super) fn watch_addresses(&mut self, state: &RelayState, now: Now) {
        if now.uptime >= self.addresses_read + HOST_ADDRESSES_LIFETIME {
            self.addresses_read = now.uptime;
            // Out of file descriptors, the old list is the best there is.
            if let Ok(addresses) = host_addresses() {
                state.lock().server.set_host_addresses(addresses);
            }
        }
    }
}
