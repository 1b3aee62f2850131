//! Links over real sockets.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use rustls::{ClientConfig, ClientConnection, StreamOwned};

use crate::{Link, TurnClient, login};

/// How long to wait for something that must come.
pub const TIMEOUT: Duration = Duration::from_secs(30);

impl TurnClient<UdpSocket> {
    /// A client that hears only from `server`.
    pub fn udp(server: SocketAddr, user: &str) -> Self {
        let loopback = if server.is_ipv4() { "127.0.0.1:0" } else { "[::1]:0" };
        let socket = UdpSocket::bind(loopback).expect("a free port");
        socket.connect(server).expect("a route");
        socket.set_read_timeout(Some(TIMEOUT)).expect("a timeout");
        Self::new(socket, login(user))
    }
}

impl Link for UdpSocket {
    fn transmit(&mut self, message: &[u8]) {
        self.send(message).expect("the server's port is open");
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        let mut buffer = vec![0; 1 << 16];
        let length = self.recv(&mut buffer).ok()?;
        buffer.truncate(length);
        Some(buffer)
    }
}

/// A TCP or TLS connection.
pub struct Stream<S>(pub S);

fn connect(server: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(server).expect("the server's port is open");
    socket.set_nodelay(true).expect("an open socket");
    socket.set_read_timeout(Some(TIMEOUT)).expect("a timeout");
    socket
}

impl TurnClient<Stream<TcpStream>> {
    /// A client over TCP.
    pub fn tcp(server: SocketAddr, user: &str) -> Self {
        Self::new(Stream(connect(server)), login(user))
    }
}

impl TurnClient<Stream<StreamOwned<ClientConnection, TcpStream>>> {
    /// A client over TLS, which takes the server for `localhost`.
    pub fn tls(server: SocketAddr, config: Arc<ClientConfig>, user: &str) -> Self {
        let name = "localhost".try_into().expect("a host name");
        let tls = ClientConnection::new(config, name).expect("a usable configuration");
        Self::new(Stream(StreamOwned::new(tls, connect(server))), login(user))
    }
}

impl<S: Read + Write> Link for Stream<S> {
    fn transmit(&mut self, message: &[u8]) {
        self.0.write_all(message).expect("the connection is open");
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        let mut message = vec![0; 4];
        self.0.read_exact(&mut message).ok()?;
        let stated = usize::from(u16::from_be_bytes([message[2], message[3]]));
        let header = if message[0] >> 6 == 0 { 20 } else { 4 };
        message.resize(header + stated.next_multiple_of(4), 0);
        self.0.read_exact(&mut message[4..]).ok()?;
        Some(message)
    }
}
