//! From a new socket to a seat in its match, wherever that runs.

use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use tickseal_limits::{Exceeded, Permit};
use tickseal_sim::Hex;
use tickseal_sim::format::{MatchId, Mode};
use tickseal_websocket::Upgraded;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout_at};
use tracing::Instrument;

use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::hello::Hello;
use crate::limits::{HELLO_TIMEOUT, PING_INTERVAL, SOCKET};
use crate::live::Live;
use crate::placement::{Claim, JoinRequest, RemoteMatch};
use crate::runner::{Arrival, Hosting, Inbox};
use crate::socket::Socket;
use crate::span::match_span;

/// Why a connection is not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SocketRefusal {
    /// All addresses together have too many.
    #[error("the server has all the connections to matches that it allows: try again soon")]
    Full,
    /// This address has too many, or makes them too often.
    #[error("this address has too many connections to matches: close some, and wait a minute")]
    AddressFull,
}

impl From<Exceeded> for SocketRefusal {
    fn from(exceeded: Exceeded) -> Self {
        match exceeded {
            Exceeded::Total => Self::Full,
            Exceeded::PerAddress => Self::AddressFull,
        }
    }
}

/// A permit for one player's socket that has not yet sent its hello.
pub struct SocketPermit {
    address: IpAddr,
    connection: Permit,
    awaiting_hello: Permit,
}

/// Where a match runs.
pub(crate) enum Route {
    Here(Inbox),
    Remote(RemoteMatch),
}

impl Live {
    /// Counts a player's new connection, or refuses it.
    pub fn permit_socket(&self, address: IpAddr) -> Result<SocketPermit, SocketRefusal> {
        if !self.connects.allows(address, Instant::now().into_std()) {
            return Err(SocketRefusal::AddressFull);
        }
        let connection = self.connections.acquire([address])?;
        let awaiting_hello = self.awaiting_hello.acquire([address])?;
        Ok(SocketPermit { address, connection, awaiting_hello })
    }

    /// Takes a connection's hello, and hands it to the match `id`. `upgraded` gives the connection
    /// once it speaks WebSocket.
    pub async fn connect(
        self: Arc<Self>,
        id: MatchId,
        permit: SocketPermit,
        upgraded: impl Future<Output = Option<Upgraded>>,
    ) {
        let SocketPermit { address, connection, awaiting_hello } = permit;
        let deadline = Instant::now() + HELLO_TIMEOUT;
        let Ok(Some(upgraded)) = timeout_at(deadline, upgraded).await else { return };
        let Ok(mut socket) = Socket::new(upgraded, SOCKET, connection) else { return };
        let challenge = Hex(rand::random());
        let hello = timeout_at(deadline, socket.ask(challenge.to_string())).await;
        let hello = hello.unwrap_or(Err(CloseReason::HelloTimeout));
        match hello.and_then(|json| Hello::check(&json, id, &self.parts.keys.trusted(), challenge))
        {
            Ok(Hello { header, seat, admission, .. }) => {
                let request = JoinRequest { header, seat, admission, address };
                self.join(request, Box::new(socket), Some(awaiting_hello)).await;
            }
            Err(reason) => match_span(id).in_scope(|| self.close(Box::new(socket), reason)),
        }
    }

    /// Seats a player whose socket is on this server. `permit` is held until the match is found.
    pub(crate) async fn join(
        self: Arc<Self>,
        request: JoinRequest,
        mut connection: Box<dyn Connection>,
        permit: Option<Permit>,
    ) {
        let span = match_span(request.header.body.match_id);
        let joined = async move {
            let route = self.find(&request).await;
            drop(permit);
            let reason = match route {
                Ok(Route::Here(inbox)) => return self.seat(inbox, request, connection),
                Ok(Route::Remote(connect)) => match connect(&request) {
                    Ok(remote) => {
                        let forwarded = forward(connection.as_mut(), remote);
                        let forwarded = self.stopping.run_until_cancelled(forwarded);
                        self.tasks.track_future(forwarded).await.unwrap_or(CloseReason::Stopping)
                    }
                    Err(reason) => reason,
                },
                Err(reason) => reason,
            };
            self.close(connection, reason);
        };
        joined.instrument(span).await;
    }

    /// Seats a player whose socket is on another node. Its frames are never forwarded twice.
    pub(crate) async fn join_from_other_node(
        self: Arc<Self>,
        request: JoinRequest,
        connection: Box<dyn Connection>,
    ) {
        let span = match_span(request.header.body.match_id);
        let has_seat = request.seat.index() < request.header.body.size;
        let route = self.find(&request).instrument(span.clone()).await;
        span.in_scope(|| match route {
            Ok(Route::Here(inbox)) if has_seat => self.seat(inbox, request, connection),
            Ok(_) => self.close(connection, CloseReason::NodeUnreachable),
            Err(reason) => self.close(connection, reason),
        });
    }

    fn seat(&self, inbox: Inbox, request: JoinRequest, connection: Box<dyn Connection>) {
        match inbox.try_reserve_owned() {
            Ok(slot) => _ = slot.send(Arrival::Player(Box::new(request), connection)),
            Err(_) => self.close(connection, CloseReason::Busy),
        }
    }

    fn close(&self, connection: Box<dyn Connection>, reason: CloseReason) {
        tracing::debug!(?reason, "connection closed");
        connection.close(reason, &self.tasks);
    }

    /// Finds a player's match, and runs it here if it is free to take.
    pub(crate) async fn find(&self, request: &JoinRequest) -> Result<Route, CloseReason> {
        let JoinRequest { header, seat, admission, address } = request;
        let occupant = admission.as_ref().map(|admission| admission.body.id.0);
        tracing::debug!(seat = seat.0, occupant, %address, "hello accepted");
        let (id, mode) = (header.body.match_id, header.body.rules.mode);
        if let Some(inbox) = self.inbox(id)? {
            return Ok(Route::Here(inbox));
        }
        let _guard = self.claims.lock(id).await;
        if let Some(inbox) = self.inbox(id)? {
            return Ok(Route::Here(inbox));
        }
        let key = self.parts.keys.secret(header.body.issuer).ok_or(CloseReason::UnknownIssuer)?;
        if let Some(remote) = self.placement.locate(id, mode).await? {
            return Ok(Route::Remote(remote));
        }
        let quota = match mode {
            Mode::Mesh => &self.mesh_matches,
            _ if self.is_draining() => return Err(CloseReason::Stopping),
            _ if !self.has_lease() => return Err(CloseReason::Busy),
            _ => &self.matches,
        };
        let permit = quota.acquire([*address]).map_err(|_| CloseReason::Busy)?;
        // Before the claim, so that a failure leaves the match to the next hello.
        let reveal = match header.body.secret() {
            Some(_) => {
                Some(self.parts.journal.stored_reveal(id).await?.ok_or(CloseReason::MatchOver)?)
            }
            None => None,
        };
        match self.placement.claim(id, mode).await? {
            Claim::Lost(remote) => Ok(Route::Remote(remote)),
            Claim::Won(lease) => {
                let inbox = self.run(header.clone(), Hosting { key, reveal, permit, lease });
                inbox.map(Route::Here).ok_or(CloseReason::Stopping)
            }
        }
    }

    pub(crate) fn inbox(&self, id: MatchId) -> Result<Option<Inbox>, CloseReason> {
        Ok(self.running.lock().as_ref().ok_or(CloseReason::Stopping)?.get(&id).cloned())
    }
}

/// Passes frames both ways between a player and a match on another node, until either side closes.
async fn forward(player: &mut dyn Connection, mut remote: Box<dyn Connection>) -> CloseReason {
    let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut turn = move |cx: &mut Context<'_>| {
        while pings.poll_tick(cx).is_ready() {
            player.keep_alive()?;
        }
        player.receive(cx, &mut |frame| remote.send(frame.to_vec()))?;
        remote.receive(cx, &mut |frame| player.send(frame.to_vec()))?;
        player.flush(cx);
        Ok(())
    };
    poll_fn(|cx| turn(cx).err().map_or(Poll::Pending, Poll::Ready)).await
}
