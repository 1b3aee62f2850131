//! Why the hub closes a WebSocket.

use tickseal_websocket::{CloseCode, Ended};

use crate::memory::Full;

/// The name of a variant is its label in `/metrics`, if it [is a refusal](Self::is_refusal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CloseReason {
    Shutdown,
    Disconnected,
    ClosedByClient(CloseCode),
    PingTimeout,
    MalformedFrame,
    MessageTooLarge,
    MessageTimeout,
    MessageRate,
    NotReading,
    MemoryFull(Full),
    NotBinary,
    NotDeepstream,
    UnusableLogin,
    TooManyLoginAttempts,
    LoginTimeout,
    NotText,
    NotMatchbox,
    MatchboxRoomFull,
    ClusterDown,
}

impl CloseReason {
    /// The close code, and a sentence for whoever debugs the client.
    pub(crate) fn code_and_text(self) -> (CloseCode, &'static str) {
        use CloseCode::{Again, Away, Invalid, Policy, Protocol, Size, Unsupported};
        match self {
            Self::Shutdown => (Away, "The server is shutting down."),
            Self::Disconnected => (Away, ""),
            Self::ClosedByClient(code) => (code, ""),
            Self::PingTimeout => (Away, "Pings went unanswered."),
            Self::MalformedFrame => (Protocol, "That is not a valid WebSocket frame."),
            Self::MessageTooLarge => (Size, "The message is over the size limit."),
            Self::MessageTimeout => (Policy, "The message did not arrive in time."),
            Self::MessageRate => (Policy, "Over the limit of messages a second."),
            Self::NotReading => (Policy, "Over the limit of unread messages."),
            Self::MemoryFull(full) => (Again, full.reason()),
            Self::NotBinary => (Unsupported, "Only the binary protocol is served."),
            Self::NotDeepstream => (Invalid, "That is not a deepstream message."),
            Self::UnusableLogin => (Policy, "The login data is not usable."),
            Self::TooManyLoginAttempts => (Policy, "Too many failed logins."),
            Self::LoginTimeout => (Policy, "No login in time."),
            Self::NotText => (Unsupported, "Matchbox signaling is text."),
            Self::NotMatchbox => (Invalid, "That is not a matchbox request."),
            Self::MatchboxRoomFull => (Policy, "The room is full."),
            Self::ClusterDown => (Again, "The server cannot reach its other nodes."),
        }
    }

    /// False for the ways in which any connection may end.
    pub(crate) fn is_refusal(self) -> bool {
        !matches!(
            self,
            Self::Shutdown | Self::Disconnected | Self::ClosedByClient(_) | Self::PingTimeout
        )
    }
}

impl From<Full> for CloseReason {
    fn from(full: Full) -> Self {
        Self::MemoryFull(full)
    }
}

impl From<Ended> for CloseReason {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Closed(frame) => {
                Self::ClosedByClient(frame.map_or(CloseCode::Normal, |f| f.code))
            }
            Ended::Disconnected => Self::Disconnected,
            Ended::Malformed => Self::MalformedFrame,
            Ended::TooLarge => Self::MessageTooLarge,
            Ended::Silent => Self::PingTimeout,
            Ended::Unfinished => Self::MessageTimeout,
        }
    }
}
