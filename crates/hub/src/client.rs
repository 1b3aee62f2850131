//! A connection that has logged in.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use crate::memory::Account;
use crate::outbox::{Frame, Outbox};
use crate::wire::{EventAction, EventMessage};

/// Names one connection. A hub never uses an id twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub(crate) u64);

impl From<ClientId> for u64 {
    fn from(id: ClientId) -> Self {
        id.0
    }
}

/// Who a connection logged in as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    /// After an open login, the `username` that the client chose, or `open`.
    pub id: String,
    /// Whether anything vouches for `id`. An open login never does, nor does a device login.
    pub authenticated: bool,
    /// The `serverData` of the login, as JSON text. The client never sees it.
    pub data: Option<String>,
}

impl User {
    /// deepstream's id for a user without a name.
    pub(crate) const ANONYMOUS: &str = "open";

    pub(crate) fn unverified(id: &str) -> Self {
        Self { id: id.to_owned(), authenticated: false, data: None }
    }
}

/// The client library, as far as the hub has to tell them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sdk {
    /// After a patch that it cannot apply, it asks for the record and ignores the answer, and then
    /// every update until a `VersionExists` comes.
    Before5_2,
    /// After a reconnection it trusts its copy if the version is the server's, though that may be
    /// its own write that was lost, and the server's version another client's.
    V5_2,
    Current,
}

impl Sdk {
    pub(crate) fn of(version: &str) -> Self {
        match version.get(..4) {
            Some("5.0." | "5.1.") => Self::Before5_2,
            Some("5.2.") => Self::V5_2,
            _ => Self::Current,
        }
    }
}

/// A handle on a connection that has logged in. It is cheap to clone, and harmless to keep after
/// the connection has closed.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    id: ClientId,
    user: User,
    address: IpAddr,
    outbox: Arc<Outbox>,
    sdk: Sdk,
}

impl Client {
    pub(crate) fn new(
        id: ClientId,
        user: User,
        address: IpAddr,
        outbox: Arc<Outbox>,
        sdk: Sdk,
    ) -> Self {
        Self(Arc::new(Inner { id, user, address, outbox, sdk }))
    }

    /// Which connection this is.
    pub fn id(&self) -> ClientId {
        self.0.id
    }

    /// Who it logged in as.
    pub fn user(&self) -> &User {
        &self.0.user
    }

    /// Where it connected from.
    pub fn address(&self) -> IpAddr {
        self.0.address
    }

    /// Sends an event to this connection alone, whether or not it subscribed. `json` must be JSON
    /// text. Never waits and never calls a provider, so it is safe under a provider's own lock.
    pub fn emit(&self, name: &str, json: &str) {
        self.outbox().send(&Frame::message(EventMessage {
            name: name.to_owned(),
            data: Some(json.to_owned()),
            ..EventMessage::new(EventAction::Emit)
        }));
    }

    pub(crate) fn sdk(&self) -> Sdk {
        self.0.sdk
    }

    pub(crate) fn outbox(&self) -> &Arc<Outbox> {
        &self.0.outbox
    }

    pub(crate) fn account(&self) -> &Arc<Account> {
        self.0.outbox.account()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inner { id, user, address, .. } = &*self.0;
        f.debug_struct("Client")
            .field("id", id)
            .field("user", user)
            .field("address", address)
            .finish_non_exhaustive()
    }
}
