//! A TURN client over any of the three transports.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use rand::random;
use tickseal_relay::Credentials;
use tickseal_relay::probe::{Answer, Probe, Request};
use tickseal_relay::server::Framer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::ice::{Endpoint, Transport};
use super::site::{self, Duplex, with_timeout};

/// How soon a datagram that may be lost is sent again (RFC 8489 §6.2.1).
const RESEND_DELAY: Duration = Duration::from_millis(500);
const READ_BYTES: usize = 2048;

pub(super) enum TurnError {
    Network(io::Error),
    /// With this STUN error code.
    Refused(u16),
}

impl From<io::Error> for TurnError {
    fn from(error: io::Error) -> Self {
        Self::Network(error)
    }
}

enum Link {
    Datagrams(UdpSocket),
    Stream(Box<dyn Duplex>, Framer),
}

pub(super) struct Client {
    link: Link,
    probe: Probe,
    unread: VecDeque<Vec<u8>>,
}

/// A socket that talks only to `peer`.
pub(super) async fn udp_to(peer: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(peer).await?;
    Ok(socket)
}

impl Client {
    /// Goes to the endpoint's port at `ip`.
    pub(super) async fn open(to: &Endpoint, ip: IpAddr, login: &Credentials) -> io::Result<Self> {
        let address = SocketAddr::new(ip, to.port);
        let stream = |stream: Box<dyn Duplex>| Link::Stream(stream, Framer::default());
        let link = match to.transport {
            Transport::Udp => Link::Datagrams(udp_to(address).await?),
            Transport::Tcp => stream(Box::new(site::connect(address).await?)),
            Transport::Tls => {
                stream(Box::new(site::handshake(site::connect(address).await?, &to.host).await?))
            }
        };
        Ok(Self { link, probe: Probe::new(login.clone()), unread: VecDeque::new() })
    }

    /// Gives the client's own address as the server sees it, and its relayed one, if the answer
    /// has them.
    pub(super) async fn ask(
        &mut self,
        request: Request<'_>,
    ) -> Result<[Option<SocketAddr>; 2], TurnError> {
        // A client is challenged only once.
        loop {
            let message = self.probe.encode(request, random());
            match with_timeout(self.exchange(&message)).await? {
                Answer::Success { mapped, relayed } => return Ok([mapped, relayed]),
                Answer::Refused(code) => return Err(TurnError::Refused(code)),
                Answer::Challenged | Answer::Data(_) => {}
            }
        }
    }

    pub(super) async fn send(&mut self, peer: SocketAddr, payload: &[u8]) -> io::Result<()> {
        let message = self.probe.encode(Request::Send(peer, payload), random());
        self.write(&message).await
    }

    /// Waits for `payload`, and has `send` repeat it meanwhile.
    pub(super) async fn expect(
        &mut self,
        payload: &[u8],
        mut send: impl AsyncFnMut() -> io::Result<()>,
    ) -> io::Result<()> {
        let is_it = |answer: &Answer| matches!(answer, Answer::Data(data) if data == payload);
        with_timeout(async {
            loop {
                send().await?;
                if let Ok(arrived) = timeout(RESEND_DELAY, self.read(is_it)).await {
                    return arrived.map(drop);
                }
            }
        })
        .await
    }

    async fn exchange(&mut self, message: &[u8]) -> io::Result<Answer> {
        let is_reply = |answer: &Answer| !matches!(answer, Answer::Data(_));
        loop {
            self.write(message).await?;
            if let Link::Stream(..) = self.link {
                return self.read(is_reply).await;
            }
            if let Ok(answer) = timeout(RESEND_DELAY, self.read(is_reply)).await {
                return answer;
            }
        }
    }

    async fn write(&mut self, message: &[u8]) -> io::Result<()> {
        match &mut self.link {
            Link::Datagrams(socket) => socket.send(message).await.map(drop),
            Link::Stream(stream, _) => {
                stream.write_all(message).await?;
                stream.flush().await
            }
        }
    }

    async fn read(&mut self, is_wanted: impl Fn(&Answer) -> bool) -> io::Result<Answer> {
        let mut buffer = [0; READ_BYTES];
        loop {
            while let Some(message) = self.unread.pop_front() {
                if let Some(answer) = self.probe.decode(&message).filter(&is_wanted) {
                    return Ok(answer);
                }
            }
            let mut keep = |message: &[u8]| self.unread.push_back(message.to_vec());
            match &mut self.link {
                Link::Datagrams(socket) => {
                    let length = socket.recv(&mut buffer).await?;
                    keep(&buffer[..length]);
                }
                Link::Stream(stream, framer) => match stream.read(&mut buffer).await? {
                    0 => return Err(ErrorKind::UnexpectedEof.into()),
                    length => {
                        framer.feed(&buffer[..length], keep).map_err(|_| ErrorKind::InvalidData)?;
                    }
                },
            }
        }
    }
}
