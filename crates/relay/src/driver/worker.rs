//! The event loop of a relay thread.

use std::io;
use std::time::Duration;

use mio::{Events, Poll};

use super::acceptor::Acceptor;
use super::connection::{Connection, Ended, Incoming, ReadBuffers};
use super::event::Event;
use super::inbox::Inbox;
use super::listeners::UdpListener;
use super::outbox::{Losses, Outbox};
use super::platform::Receiver;
use super::state::RelayState;
use crate::Dropped;
use crate::limits::{HOUSEKEEPING_INTERVAL, MAX_EVENTS, MAX_UNAUTHENTICATED_MESSAGE};
use crate::server::{Client, ConnectionId, Network, Now, RelayPort};
use crate::wire::Family;

pub(super) struct Worker<'a> {
    state: &'a RelayState,
    listeners: Vec<UdpListener>,
    receiver: Receiver,
    inbox: Inbox,
    buffers: ReadBuffers,
    outbox: Outbox,
    /// Read once for each wake-up.
    now: Now,
}

impl<'a> Worker<'a> {
    pub(super) fn new(state: &'a RelayState, listeners: Vec<UdpListener>) -> Self {
        Self {
            state,
            listeners,
            receiver: Receiver::new(),
            inbox: Inbox::new(),
            buffers: ReadBuffers::new(),
            outbox: Outbox::new(),
            now: state.now(),
        }
    }

    pub(super) fn run(mut self, mut poll: Poll, mut acceptor: Option<Acceptor>) -> io::Result<()> {
        let mut events = Events::with_capacity(MAX_EVENTS);
        // A socket gets one batch a turn, so that a flood on it starves no other. It is reported
        // only once, and so stays in this list until it has nothing more to read.
        let mut ready = Vec::with_capacity(MAX_EVENTS);
        let idle = acceptor.as_ref().map(|_| HOUSEKEEPING_INTERVAL);
        let mut housekeeping = Duration::ZERO;
        loop {
            let busy = !ready.is_empty();
            match poll.poll(&mut events, if busy { Some(Duration::ZERO) } else { idle }) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            }
            ready.extend(events.iter().map(|event| Event::of(event.token())));
            if busy {
                ready.sort_unstable();
                ready.dedup();
            }
            if ready.contains(&Event::Wake) && self.state.stop.is_cancelled() {
                return Ok(());
            }
            self.now = self.state.now();
            if let Some(acceptor) = acceptor.as_mut().filter(|_| self.now.uptime >= housekeeping) {
                housekeeping = self.now.uptime + HOUSEKEEPING_INTERVAL;
                self.state.with_server(self.now, &mut self.outbox, |_, _| {});
                acceptor.watch_addresses(self.state, self.now);
                ready.push(Event::StreamListeners);
            }
            ready.retain(|&event| self.handle(event, acceptor.as_mut()));
            self.flush();
        }
    }

    /// Gives the server one batch from a socket, and says whether more may be waiting.
    fn handle(&mut self, event: Event, acceptor: Option<&mut Acceptor>) -> bool {
        if self.outbox.is_full() {
            self.flush();
        }
        match event {
            Event::Wake | Event::StreamListeners => acceptor
                .is_some_and(|acceptor| acceptor.accept(self.state, self.now, &mut self.outbox)),
            Event::Listener(family) => self.read_listener(family),
            Event::Port(port) => self.read_port(port),
            Event::Connection(id) => self.read_connection(id, acceptor.as_deref()),
        }
    }

    fn read_listener(&mut self, family: Family) -> bool {
        let Some(listener) = self.listeners.iter().find(|l| l.family() == family) else {
            return false;
        };
        let more = self.receiver.read_clients(listener, &mut self.inbox);
        // A buffer that has overflowed gives a full batch, so other reads are spared the system call.
        let overflow = if more { listener.drops.take_new(&listener.socket) } else { 0 };
        self.state.with_server(self.now, &mut self.outbox, |server, sockets| {
            server.count(Dropped::ReceiveBuffer, overflow);
            for (remote, to, bytes) in self.inbox.iter() {
                let local = to.map_or(listener.address, |ip| (ip, listener.address.port()).into());
                server.handle_client(Client { remote, local, connection: None }, bytes, sockets);
            }
        });
        more
    }

    fn read_port(&mut self, port: RelayPort) -> bool {
        let Some(open) = self.state.lock().ports.get(&port).cloned() else { return false };
        let more = self.receiver.read_peers(&open.socket, open.family, &mut self.inbox);
        let overflow = if more { open.drops.take_new(&open.socket) } else { 0 };
        self.state.with_server(self.now, &mut self.outbox, |server, sockets| {
            server.count(Dropped::ReceiveBuffer, overflow);
            for (peer, _, bytes) in self.inbox.iter() {
                server.handle_peer(port, peer, bytes, sockets);
            }
        });
        more
    }

    fn read_connection(&mut self, id: ConnectionId, acceptor: Option<&Acceptor>) -> bool {
        let Some(connection) = self.state.lock().connections.get(&id).cloned() else {
            return false;
        };
        connection.resume();
        self.read_stream(&connection, acceptor).unwrap_or_else(|ended| {
            self.state.with_server(self.now, &mut self.outbox, |server, sockets| {
                match ended {
                    Ended::Closed => {}
                    Ended::TlsFailed => server.count(Dropped::TlsFailed, 1),
                    Ended::NotTurn => server.count(Dropped::Malformed, 1),
                    Ended::BufferQuota => server.count(Dropped::BufferQuota, 1),
                }
                server.handle_disconnect(connection.client, sockets);
                sockets.close_connection(id);
            });
            false
        })
    }

    fn read_stream(
        &mut self,
        connection: &Connection,
        acceptor: Option<&Acceptor>,
    ) -> Result<bool, Ended> {
        let Some(bytes) = connection.read(&mut self.buffers)? else { return Ok(false) };
        let client = connection.client;
        let Incoming { framer, reservation } = &mut *connection.incoming.lock();
        let has_allocation =
            self.state.with_server(self.now, &mut self.outbox, |server, sockets| {
                // The server may have closed the connection meanwhile, and must get no more of it.
                if !sockets.has_connection(connection.id) {
                    return Err(Ended::Closed);
                }
                let fed =
                    framer.feed(bytes, |message| server.handle_client(client, message, sockets));
                fed.map(|()| server.has_allocation(client)).map_err(|_| Ended::NotTurn)
            })?;
        if !has_allocation && framer.unfinished() > MAX_UNAUTHENTICATED_MESSAGE {
            return Err(Ended::NotTurn);
        }
        if !reservation.cover(framer.unfinished()) {
            return Err(Ended::BufferQuota);
        }
        let Some(acceptor) = acceptor.filter(|_| has_allocation) else { return Ok(true) };
        // The reply to the Allocate has to leave before any that the next thread makes.
        self.flush();
        let worker = self.state.worker_for(connection.id.0);
        connection.hand_over(&acceptor.registry, worker).map_err(|_| Ended::Closed)?;
        Ok(false)
    }

    fn flush(&mut self) {
        let losses = self.outbox.flush(&self.listeners);
        if losses != Losses::default() {
            let server = &mut self.state.lock().server;
            server.count(Dropped::SendFailed, losses.failed);
            server.count(Dropped::StalledClient, losses.stalled);
            server.count(Dropped::BufferQuota, losses.over_quota);
        }
    }
}
