//! What only one thread does: accept connections, and watch the host's addresses.

use std::io::{self, ErrorKind};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use mio::{Interest, Registry};
use rustls::ServerConnection;

use super::connection::Connection;
use super::entrance::Guest;
use super::listeners::Acceptor;
use super::outbox::Outbox;
use super::shared::{Event, Shared, host_addresses};
use crate::limits::{BATCH, HOST_ADDRESSES_LIFETIME};
use crate::server::{ConnectionId, Now};

pub(super) struct Door {
    pub(super) registry: Registry,
    acceptors: Vec<Acceptor>,
    guests: Receiver<Guest>,
    accepted: usize,
    addresses_read: Duration,
}

impl Door {
    pub(super) fn new(
        mut acceptors: Vec<Acceptor>,
        guests: Receiver<Guest>,
        registry: &Registry,
    ) -> io::Result<Self> {
        for acceptor in &mut acceptors {
            registry.register(
                &mut acceptor.socket,
                Event::Acceptors.token(),
                Interest::READABLE,
            )?;
        }
        let registry = registry.try_clone()?;
        Ok(Self { registry, acceptors, guests, accepted: 0, addresses_read: Duration::ZERO })
    }

    /// Accepts one batch from each socket and from the entrance, and says whether more may be
    /// waiting.
    pub(super) fn accept(&mut self, shared: &Shared, now: Now, outbox: &mut Outbox) -> bool {
        let mut admit = |socket, tls| {
            self.accepted += 1;
            let id = ConnectionId(self.accepted);
            // A client that has left already fails here.
            if let Ok(connection) = Connection::new(id, socket, tls, &self.registry, &shared.budget)
            {
                shared.serve(now, outbox, |server, wires| {
                    if server.admit(id, connection.client.remote.ip()) {
                        wires.add_connection(id, connection);
                    }
                });
            }
        };
        let guests = self.guests.try_iter().take(BATCH);
        let mut more =
            guests.map(|Guest { socket, tls }| admit(socket, Some(tls))).count() == BATCH;
        'acceptors: for Acceptor { socket, tls } in &self.acceptors {
            for _ in 0..BATCH {
                let stream = match socket.accept() {
                    Ok((stream, _)) => stream,
                    Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
                    // Nobody is waiting, or descriptors have run out until the next housekeeping.
                    Err(_) => continue 'acceptors,
                };
                if let Ok(tls) = tls.clone().map(ServerConnection::new).transpose() {
                    admit(stream, tls.map(Box::new));
                }
            }
            more = true;
        }
        more
    }

    pub(super) fn watch_addresses(&mut self, shared: &Shared, now: Now) {
        if now.uptime >= self.addresses_read + HOST_ADDRESSES_LIFETIME {
            self.addresses_read = now.uptime;
            // Out of file descriptors, the old list is the best there is.
            if let Ok(addresses) = host_addresses() {
                shared.lock().server.set_host_addresses(addresses);
            }
        }
    }
}
