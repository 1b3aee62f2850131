//! The tokens under which sockets are registered.

use mio::Token;

use crate::server::{ConnectionId, RelayPort};
use crate::wire::Family;

/// What woke a thread. A relay port's token is its number, and the others follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    /// The relay is stopping, or a connection has been handed to it.
    Wake,
    StreamListeners,
    Listener(Family),
    Port(RelayPort),
    Connection(ConnectionId),
}

impl Event {
    const WAKE: usize = 1 << 16;
    const STREAM_LISTENERS: usize = Self::WAKE + 1;
    const LISTENER_V4: usize = Self::WAKE + 2;
    const LISTENER_V6: usize = Self::WAKE + 3;
    const CONNECTIONS: usize = Self::WAKE + 4;

    pub(super) fn token(self) -> Token {
        Token(match self {
            Self::Port(port) => port.0.into(),
            Self::Wake => Self::WAKE,
            Self::StreamListeners => Self::STREAM_LISTENERS,
            Self::Listener(Family::V4) => Self::LISTENER_V4,
            Self::Listener(Family::V6) => Self::LISTENER_V6,
            Self::Connection(id) => Self::CONNECTIONS + id.0,
        })
    }

    pub(super) fn of(token: Token) -> Self {
        match token.0 {
            port @ ..Self::WAKE => Self::Port(RelayPort(port as u16)),
            Self::WAKE => Self::Wake,
            Self::STREAM_LISTENERS => Self::StreamListeners,
            Self::LISTENER_V4 => Self::Listener(Family::V4),
            Self::LISTENER_V6 => Self::Listener(Family::V6),
            token => Self::Connection(ConnectionId(token - Self::CONNECTIONS)),
        }
    }
}
