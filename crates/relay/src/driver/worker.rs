//! The event loop of a relay thread.

use std::io;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mio::{Events, Poll};

use super::connection::{Connection, Ended, Incoming, ReadBuffers};
use super::door::Door;
use super::inbox::Inbox;
use super::listeners::UdpListener;
use super::outbox::{Losses, Outbox};
use super::platform::Receiver;
use super::shared::{Event, Shared};
use crate::Dropped;
use crate::limits::{HOUSEKEEPING_INTERVAL, MAX_EVENTS, MAX_STRANGER_MESSAGE};
use crate::server::{Client, ConnectionId, Network, Now, RelayPort};
use crate::wire::Family;

pub(super) struct Worker<'a> {
    shared: &'a Shared,
    listeners: Vec<UdpListener>,
    receiver: Receiver,
    inbox: Inbox,
    buffers: ReadBuffers,
    outbox: Outbox,
    /// Read once for each wake-up.
    now: Now,
}

impl<'a> Worker<'a> {
    pub(super) fn new(shared: &'a Shared, listeners: Vec<UdpListener>) -> Self {
        Self {
            shared,
            listeners,
            receiver: Receiver::new(),
            inbox: Inbox::new(),
            buffers: ReadBuffers::new(),
            outbox: Outbox::new(),
            now: shared.now(),
        }
    }

    pub(super) fn run(mut self, mut poll: Poll, mut door: Option<Door>) -> io::Result<()> {
        let mut events = Events::with_capacity(MAX_EVENTS);
        // A socket gets one batch a turn, so that a flood on it starves no other. It is reported
        // only once, and so stays in this list until it has run dry.
        let mut ready = Vec::with_capacity(MAX_EVENTS);
        let idle = door.as_ref().map(|_| HOUSEKEEPING_INTERVAL);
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
            if ready.contains(&Event::Bell) && self.shared.is_stopping.load(Ordering::Acquire) {
                return Ok(());
            }
            self.now = self.shared.now();
            if let Some(door) = door.as_mut().filter(|_| self.now.uptime >= housekeeping) {
                housekeeping = self.now.uptime + HOUSEKEEPING_INTERVAL;
                self.shared.serve(self.now, &mut self.outbox, |_, _| {});
                door.watch_addresses(self.shared, self.now);
                ready.push(Event::Acceptors);
            }
            ready.retain(|&event| self.handle(event, door.as_mut()));
            self.flush();
        }
    }

    /// Gives the server one batch from a socket, and says whether more may be waiting.
    fn handle(&mut self, event: Event, door: Option<&mut Door>) -> bool {
        if self.outbox.is_full() {
            self.flush();
        }
        match event {
            Event::Bell | Event::Acceptors => {
                door.is_some_and(|door| door.accept(self.shared, self.now, &mut self.outbox))
            }
            Event::Listener(family) => self.read_listener(family),
            Event::Port(port) => self.read_port(port),
            Event::Connection(id) => self.read_connection(id, door.as_deref()),
        }
    }

    fn read_listener(&mut self, family: Family) -> bool {
        let Some(listener) = self.listeners.iter().find(|l| l.family() == family) else {
            return false;
        };
        let more = self.receiver.read_clients(listener, &mut self.inbox);
        // A buffer that has overflowed gives a full batch, so other reads are spared the system call.
        let overflow = if more { listener.drops.take_new(&listener.socket) } else { 0 };
        self.shared.serve(self.now, &mut self.outbox, |server, wires| {
            server.count(Dropped::ReceiveBuffer, overflow);
            for (remote, to, bytes) in self.inbox.iter() {
                let local = to.map_or(listener.address, |ip| (ip, listener.address.port()).into());
                server.handle_client(Client { remote, local, connection: None }, bytes, wires);
            }
        });
        more
    }

    fn read_port(&mut self, port: RelayPort) -> bool {
        let Some(open) = self.shared.lock().ports.get(&port).cloned() else { return false };
        let more = self.receiver.read_peers(&open.socket, open.family, &mut self.inbox);
        let overflow = if more { open.drops.take_new(&open.socket) } else { 0 };
        self.shared.serve(self.now, &mut self.outbox, |server, wires| {
            server.count(Dropped::ReceiveBuffer, overflow);
            for (peer, _, bytes) in self.inbox.iter() {
                server.handle_peer(port, peer, bytes, wires);
            }
        });
        more
    }

    fn read_connection(&mut self, id: ConnectionId, door: Option<&Door>) -> bool {
        let Some(connection) = self.shared.lock().connections.get(&id).cloned() else {
            return false;
        };
        connection.resume();
        self.read_stream(&connection, door).unwrap_or_else(|ended| {
            self.shared.serve(self.now, &mut self.outbox, |server, wires| {
                match ended {
                    Ended::Closed => {}
                    Ended::TlsFailed => server.count(Dropped::TlsFailed, 1),
                    Ended::NotTurn => server.count(Dropped::Malformed, 1),
                    Ended::BufferQuota => server.count(Dropped::BufferQuota, 1),
                }
                server.handle_disconnect(connection.client, wires);
                wires.close_connection(id);
            });
            false
        })
    }

    fn read_stream(&mut self, connection: &Connection, door: Option<&Door>) -> Result<bool, Ended> {
        let Some(bytes) = connection.read(&mut self.buffers)? else { return Ok(false) };
        let client = connection.client;
        let Incoming { framer, reservation } = &mut *connection.incoming.lock();
        let has_allocation = self.shared.serve(self.now, &mut self.outbox, |server, wires| {
            // The server may have hung up meanwhile, and must hear no more of this client.
            if !wires.has_connection(connection.id) {
                return Err(Ended::Closed);
            }
            let fed = framer.feed(bytes, |message| server.handle_client(client, message, wires));
            fed.map(|()| server.has_allocation(client)).map_err(|_| Ended::NotTurn)
        })?;
        if !has_allocation && framer.unfinished() > MAX_STRANGER_MESSAGE {
            return Err(Ended::NotTurn);
        }
        if !reservation.cover(framer.unfinished()) {
            return Err(Ended::BufferQuota);
        }
        let Some(door) = door.filter(|_| has_allocation) else { return Ok(true) };
        // The reply to the Allocate has to leave before any that the next thread makes.
        self.flush();
        let worker = self.shared.worker_for(connection.id.0);
        connection.hand_over(&door.registry, worker).map_err(|_| Ended::Closed)?;
        Ok(false)
    }

    fn flush(&mut self) {
        let losses = self.outbox.flush(&self.listeners);
        if losses != Losses::default() {
            let server = &mut self.shared.lock().server;
            server.count(Dropped::SendFailed, losses.failed);
            server.count(Dropped::StalledClient, losses.stalled);
            server.count(Dropped::BufferQuota, losses.over_quota);
        }
    }
}
