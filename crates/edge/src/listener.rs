//! The sockets that HTTP and HTTPS connections come to.

use std::io::{self, ErrorKind};
use std::net::{Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, anyhow};
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};

/// Room for thousands of clients that reconnect at once. The kernel may allow less.
const BACKLOG: i32 = 8192;
/// How long to wait when the system has no descriptor for a new connection.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);
/// How long a peer may leave sent bytes unread or unacknowledged before its connection is closed.
#[cfg(target_os = "linux")]
const STALL_TIMEOUT: Duration = Duration::from_secs(45);

/// The image's binary is permitted to bind ports below 1024, but must ask for it: were that
/// automatic, it could not run at all where capabilities are dropped. Threads inherit the right.
pub fn claim_low_ports() {
    #[cfg(target_os = "linux")]
    caps::raise(None, caps::CapSet::Effective, caps::Capability::CAP_NET_BIND_SERVICE).ok();
}

/// A bound TCP port.
pub struct Listener {
    socket: TcpListener,
    port: u16,
}

impl Listener {
    /// An error names `flag` as the way to choose another port.
    pub fn bind(address: SocketAddr, flag: &str) -> Result<Self> {
        listen(address).map_err(|error| {
            let (ip, port) = (address.ip(), address.port());
            match error.kind() {
                ErrorKind::AddrInUse => anyhow!(
                    "TCP port {port} is in use: stop the program that has it, or choose another with {flag}"
                ),
                ErrorKind::PermissionDenied => anyhow!(
                    "TCP port {port} needs privileges: grant CAP_NET_BIND_SERVICE, or choose one from 1024 up with {flag}"
                ),
                ErrorKind::AddrNotAvailable => anyhow!(
                    "{ip} is not an address of this machine: change --listen, or behind NAT use --public-ip"
                ),
                _ => anyhow!("cannot listen on TCP {address}: {error}"),
            }
        })
    }

    /// The port that was bound, also if 0 was asked for.
    pub fn port(&self) -> u16 {
        self.port
    }

    pub(crate) async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok((stream, peer)) => {
                    stream.set_nodelay(true).ok();
                    return (stream, SocketAddr::new(peer.ip().to_canonical(), peer.port()));
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    }
}

fn listen(mut address: SocketAddr) -> io::Result<Listener> {
    let open = |address| Socket::new(Domain::for_address(address), Type::STREAM, None);
    // A wildcard stands for both families where the host has both: a domain with an AAAA record is
    // reached over IPv6, also by the certificate authority.
    let both = SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), address.port());
    let socket = match address.ip().is_unspecified().then(|| open(both)) {
        Some(Ok(socket)) => {
            address = both;
            socket.set_only_v6(false)?;
            socket
        }
        _ => open(address)?,
    };
    // On Windows this would let two servers share the port.
    socket.set_reuse_address(cfg!(unix))?;
    // Accepted sockets inherit it. Some kernels that pass for Linux lack it.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(STALL_TIMEOUT)).ok();
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    let socket = TcpListener::from_std(socket.into())?;
    Ok(Listener { port: socket.local_addr()?.port(), socket })
}
