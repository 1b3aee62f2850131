//! One way to the relay, and what can be tried on it.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use rand::random;
use tickseal_relay::Credentials;
use tickseal_relay::probe::Request;
use tokio::time::Instant;

use super::Finding;
use super::ice::{Endpoint, Transport};
use super::turn::{Client, TurnError};

/// About what a browser's largest packets have.
const PAYLOAD_BYTES: usize = 1200;

/// An endpoint at the address that its name led to.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) ip: IpAddr,
    pub(super) login: &'a Credentials,
}

pub(super) struct Allocation {
    pub(super) client: Client,
    pub(super) mapped: SocketAddr,
    pub(super) relayed: SocketAddr,
}

impl Target<'_> {
    pub(super) fn is_udp(&self) -> bool {
        self.endpoint.transport == Transport::Udp
    }

    /// Whether the endpoint has a name, and not an address.
    pub(super) fn is_named(&self) -> bool {
        self.endpoint.host.trim_matches(['[', ']']).parse::<IpAddr>().is_err()
    }

    /// What follows the host in a message, so that the checks of a name's two families differ.
    pub(super) fn family_note(&self) -> &'static str {
        if self.ip.is_ipv6() && self.is_named() { " over IPv6" } else { "" }
    }

    /// Whether the relay that gives out this address runs on this machine.
    pub(super) async fn is_on_this_machine(self) -> bool {
        let local = Self { ip: Ipv4Addr::LOCALHOST.into(), ..self };
        let Ok(allocation) = local.allocate().await else { return false };
        let is_same = allocation.relayed.ip() == self.ip;
        allocation.release().await;
        is_same
    }

    async fn open(self) -> io::Result<Client> {
        Client::open(self.endpoint, self.ip, self.login).await
    }

    pub(super) async fn bind(self) -> Result<SocketAddr, TurnError> {
        let [mapped, _] = self.open().await?.ask(Request::Binding).await?;
        mapped.ok_or_else(malformed)
    }

    pub(super) async fn allocate(self) -> Result<Allocation, TurnError> {
        let mut client = self.open().await?;
        match client.ask(Request::Allocate).await? {
            [Some(mapped), Some(relayed)] => Ok(Allocation { client, mapped, relayed }),
            _ => Err(malformed()),
        }
    }

    /// Sends data each way between two allocations, as two relayed players would.
    pub(super) async fn relay(self) -> Result<Finding, TurnError> {
        let mut a = self.allocate().await?;
        let mut b = match self.allocate().await {
            Ok(b) => b,
            Err(failure) => {
                a.release().await;
                return Err(failure);
            }
        };
        let exchange = async {
            a.client.ask(Request::Permit(b.relayed)).await?;
            b.client.ask(Request::Permit(a.relayed)).await?;
            let (payload, start) = (random::<[u8; PAYLOAD_BYTES]>(), Instant::now());
            let there =
                b.client.expect(&payload, async || a.client.send(b.relayed, &payload).await);
            let mut outcome = there.await;
            if outcome.is_ok() {
                let send = async || b.client.send(a.relayed, &payload).await;
                outcome = a.client.expect(&payload, send).await;
            }
            let ms = start.elapsed().as_millis();
            Ok(match outcome {
                Ok(()) => Finding::ok(format!("data went there and back by {self} in {ms} ms")),
                Err(error) => Finding::failed(
                    format!(
                        "{self} grants allocations, but {PAYLOAD_BYTES} bytes do not get through ({error})"
                    ),
                    "check the path's MTU, and that --allocation-rate is not tiny",
                ),
            })
        };
        let finding = exchange.await;
        tokio::join!(a.release(), b.release());
        finding
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}{}", self.endpoint.host, self.endpoint.port, self.family_note())
    }
}

impl Allocation {
    /// So that a monitor uses up no quota.
    pub(super) async fn release(mut self) {
        self.client.ask(Request::Release).await.ok();
    }
}

fn malformed() -> TurnError {
    TurnError::Network(ErrorKind::InvalidData.into())
}
