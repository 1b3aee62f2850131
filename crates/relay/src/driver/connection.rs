//! One client's TCP or TLS connection. One thread reads it; any may write, and none ever waits
//! for the client.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};

use mio::net::TcpStream;
use mio::{Interest, Registry};
use parking_lot::Mutex;
use rustls::ServerConnection;
use socket2::SockRef;
use tickseal_limits::{Budget, Reservation};

use super::event::Event;
use super::outbox::MessageKind;
use crate::Dropped;
use crate::limits::{
    FREE_BUFFER, MAX_BACKLOG, MAX_DATA_BACKLOG, STREAM_READ, STREAM_SEND_BUFFER, TLS_OVERHEAD,
};
use crate::server::{Client, ConnectionId, Framer};

const INTEREST: Interest = Interest::READABLE.add(Interest::WRITABLE);

/// Why a connection is over.
pub(super) enum Ended {
    Closed,
    TlsFailed,
    NotTurn,
    BufferQuota,
}

/// A thread's buffers for reading connections.
pub(super) struct ReadBuffers {
    raw: Vec<u8>,
    decrypted: Vec<u8>,
}

impl ReadBuffers {
    pub(super) fn new() -> Self {
        Self { raw: vec![0; STREAM_READ], decrypted: Vec::new() }
    }
}

pub(super) struct Connection {
    pub(super) id: ConnectionId,
    pub(super) client: Client,
    /// Taken before the server's lock.
    pub(super) incoming: Mutex<Incoming>,
    /// Never held together with the server's lock.
    stream: Mutex<Stream>,
}

/// The start of a message that has yet to arrive whole.
pub(super) struct Incoming {
    pub(super) framer: Framer,
    pub(super) reservation: BufferReservation,
}

/// One buffer's part of the memory that all connections share.
pub(super) struct BufferReservation(Reservation);

impl BufferReservation {
    /// Covers a buffer of this length, or changes nothing and returns false. The first
    /// [`FREE_BUFFER`] bytes are free, so ordinary packets pass even when the budget is spent.
    pub(super) fn cover(&mut self, length: usize) -> bool {
        self.0.resize(length.saturating_sub(FREE_BUFFER)).is_ok()
    }
}

struct Stream {
    socket: TcpStream,
    tls: Option<Box<ServerConnection>>,
    /// As they go on the wire, so already encrypted.
    unsent: Vec<u8>,
    /// Covers `unsent`.
    reservation: BufferReservation,
    /// The kernel's buffer is full, and the reading thread is woken when it has room.
    blocked: bool,
}

impl Connection {
    pub(super) fn new(
        id: ConnectionId,
        mut socket: TcpStream,
        tls: Option<Box<ServerConnection>>,
        registry: &Registry,
        budget: &Budget,
    ) -> io::Result<Self> {
        // A listener for both families writes IPv4 addresses as IPv6.
        let canonical = |address: SocketAddr| (address.ip().to_canonical(), address.port()).into();
        let client = Client {
            remote: canonical(socket.peer_addr()?),
            local: canonical(socket.local_addr()?),
            connection: Some(id),
        };
        socket.set_nodelay(true)?;
        SockRef::from(&socket).set_send_buffer_size(STREAM_SEND_BUFFER)?;
        let tls = tls.map(|mut tls| {
            // It is emptied into `unsent` after every write.
            tls.set_buffer_limit(None);
            tls
        });
        registry.register(&mut socket, Event::Connection(id).token(), INTEREST)?;
        let reserve = || BufferReservation(budget.reservation(client.remote.ip()));
        let incoming = Incoming { framer: Framer::default(), reservation: reserve() };
        let stream =
            Stream { socket, tls, unsent: Vec::new(), reservation: reserve(), blocked: false };
        Ok(Self { id, client, incoming: Mutex::new(incoming), stream: Mutex::new(stream) })
    }

    /// Moves the reading to another thread, which is woken at once if input is waiting.
    pub(super) fn hand_over(&self, from: &Registry, to: &Registry) -> io::Result<()> {
        let socket = &mut self.stream.lock().socket;
        from.deregister(socket)?;
        to.register(socket, Event::Connection(self.id).token(), INTEREST)
    }

    /// Reads once, and returns the plain bytes that this gave, or none if nothing was waiting.
    pub(super) fn read<'a>(&self, buffers: &'a mut ReadBuffers) -> Result<Option<&'a [u8]>, Ended> {
        let stream = &mut *self.stream.lock();
        // A connection that was handed off has its first bytes decrypted already.
        if let Some(tls) = &mut stream.tls
            && let Ok(length @ 1..) = tls.reader().read(&mut buffers.raw)
        {
            return Ok(Some(&buffers.raw[..length]));
        }
        let raw = match stream.socket.read(&mut buffers.raw) {
            Ok(length @ 1..) => &buffers.raw[..length],
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            Err(error) if error.kind() == ErrorKind::Interrupted => &[],
            Ok(0) | Err(_) => return Err(Ended::Closed),
        };
        let Some(tls) = &mut stream.tls else { return Ok(Some(raw)) };
        let outcome = decrypt(tls, raw, &mut buffers.decrypted);
        // The handshake's next flight, or an alert that says what was wrong.
        stream.collect_tls();
        stream.write();
        outcome.map(|()| Some(&buffers.decrypted[..]))
    }

    /// Queues a whole message or, if the client is too far behind, none of it.
    pub(super) fn queue(&self, message: &[u8], kind: MessageKind) -> Result<(), Dropped> {
        let stream = &mut *self.stream.lock();
        if stream.unsent.len() >= MAX_DATA_BACKLOG {
            stream.write();
        }
        let limit = if kind == MessageKind::Data { MAX_DATA_BACKLOG } else { MAX_BACKLOG };
        if stream.unsent.len() >= limit {
            return Err(Dropped::StalledClient);
        }
        if !stream.make_room(message.len()) {
            // A client over TCP does not retransmit, so only a close tells it of the lost reply.
            if kind == MessageKind::Reply {
                stream.abort();
            }
            return Err(Dropped::BufferQuota);
        }
        match &mut stream.tls {
            None => stream.unsent.extend_from_slice(message),
            Some(tls) => {
                // Writing to memory without a limit cannot fail.
                let _ = tls.writer().write_all(message);
                stream.collect_tls();
            }
        }
        Ok(())
    }

    /// Writes as much as the kernel takes.
    pub(super) fn flush(&self) {
        self.stream.lock().write();
    }

    /// As [`Self::flush`], for when the kernel may have room again.
    pub(super) fn resume(&self) {
        let stream = &mut *self.stream.lock();
        stream.blocked = false;
        stream.write();
    }
}

impl Stream {
    /// Reserves memory for one more message, if need be by writing those before it.
    fn make_room(&mut self, length: usize) -> bool {
        let reserve = |stream: &mut Self| {
            stream.reservation.cover(stream.unsent.len() + length + TLS_OVERHEAD)
        };
        reserve(self) || {
            self.write();
            reserve(self)
        }
    }

    fn collect_tls(&mut self) {
        if let Some(tls) = &mut self.tls {
            while tls.wants_write() && tls.write_tls(&mut self.unsent).is_ok() {}
        }
    }

    fn write(&mut self) {
        while !self.unsent.is_empty() && !self.blocked {
            match self.socket.write(&self.unsent) {
                Ok(length @ 1..) => _ = self.unsent.drain(..length),
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.blocked = true,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => self.abort(),
            }
        }
        // Messages have their room already, but what TLS itself sends does not.
        if self.unsent.len() >= MAX_BACKLOG || !self.reservation.cover(self.unsent.len()) {
            self.abort();
        }
        self.unsent.shrink_to(FREE_BUFFER);
    }

    /// The reading thread then sees the end of the stream, and removes the connection.
    fn abort(&mut self) {
        self.unsent.clear();
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

fn decrypt(tls: &mut ServerConnection, mut raw: &[u8], plain: &mut Vec<u8>) -> Result<(), Ended> {
    plain.clear();
    while !raw.is_empty() {
        // After the client's close_notify, nothing more is taken.
        if tls.read_tls(&mut raw).map_err(|_| Ended::TlsFailed)? == 0 {
            return Err(Ended::Closed);
        }
        let state = tls.process_new_packets().map_err(|_| Ended::TlsFailed)?;
        let start = plain.len();
        plain.resize(start + state.plaintext_bytes_to_read(), 0);
        tls.reader().read_exact(&mut plain[start..]).map_err(|_| Ended::TlsFailed)?;
        if state.peer_has_closed() && plain.is_empty() {
            return Err(Ended::Closed);
        }
    }
    Ok(())
}
