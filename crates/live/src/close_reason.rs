//! Why a socket is closed. Codes from 4000 are final; after any other, a client connects again.

use tickseal_netcode::close_code::{
    FEED_COMPLETE, NOT_WATCHABLE, OVER, REFUSED, REPLACED, SEAT_GIVEN_AWAY, UNSUPPORTED_VERSION,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CloseReason {
    PeerClosed,
    Stopping,
    PingTimeout,
    ProtocolError,
    NotBinary,
    HelloTimeout,
    FrameTooLong,
    Busy,
    NodeUnreachable,
    MalformedHello,
    OtherMatch,
    UnknownIssuer,
    NoSuchSeat,
    BadAdmission,
    BadProof,
    Replaced,
    SeatGivenAway,
    UnsupportedVersion,
    MatchOver,
    NotWatchable,
    MessageFromWatcher,
    TooSlow,
    FeedComplete,
}

impl CloseReason {
    /// The close code, and a sentence of at most 123 bytes (RFC 6455 §5.5).
    pub(crate) fn frame(self) -> (u16, &'static str) {
        match self {
            Self::PeerClosed => (1000, ""),
            Self::Stopping => (1001, "The server is stopping."),
            Self::PingTimeout => (1001, "Pings went unanswered."),
            Self::ProtocolError => (1002, "The connection broke the WebSocket protocol."),
            Self::NotBinary => (1003, "After the hello, frames are binary."),
            // Not final, since a tab may have been frozen while it connected.
            Self::HelloTimeout => (1008, "No hello came in time."),
            Self::FrameTooLong => (1009, "The frame is longer than any that a match has."),
            Self::Busy => (1013, "The server cannot take this connection now."),
            Self::NodeUnreachable => (1013, "The node that has this match cannot be reached now."),
            Self::MalformedHello => {
                (REFUSED, "The hello must be JSON text with a signed header, a seat and a proof.")
            }
            Self::OtherMatch => (REFUSED, "The header is that of another match."),
            Self::UnknownIssuer => (REFUSED, "This server did not sign the header."),
            Self::NoSuchSeat => (REFUSED, "The match has no such seat, or nobody starts in it."),
            Self::BadAdmission => {
                (REFUSED, "The admission is not one that this server gave for this seat and match.")
            }
            Self::BadProof => {
                (REFUSED, "The proof is not the seat's signature on this connection's challenge.")
            }
            Self::Replaced => (REPLACED, "Another connection has taken this seat."),
            Self::SeatGivenAway => (SEAT_GIVEN_AWAY, "A later player has this seat."),
            Self::UnsupportedVersion => (
                UNSUPPORTED_VERSION,
                "The server speaks another version of the match protocol than this page: reload \
                 the page, or upgrade the server.",
            ),
            Self::MatchOver => (OVER, "The match is no longer running on this server."),
            Self::NotWatchable => (
                NOT_WATCHABLE,
                "This match cannot be watched: its room or the server does not allow it, or it has \
                 grown too long.",
            ),
            Self::MessageFromWatcher => (REFUSED, "A watcher cannot send anything."),
            Self::TooSlow => (1001, "The feed was not read."),
            Self::FeedComplete => (FEED_COMPLETE, "The match has ended, and its feed is complete."),
        }
    }

    /// What a client is told when the node that runs its match closes with `code`.
    pub(crate) fn from_other_node(code: u16) -> Self {
        let known = [
            Self::Stopping,
            Self::UnknownIssuer,
            Self::Replaced,
            Self::SeatGivenAway,
            Self::UnsupportedVersion,
            Self::MatchOver,
            Self::NotWatchable,
            Self::FeedComplete,
        ];
        known.into_iter().find(|reason| reason.frame().0 == code).unwrap_or(Self::NodeUnreachable)
    }

    /// False for the ways in which any connection may end.
    pub(crate) fn is_refusal(self) -> bool {
        !matches!(
            self,
            Self::PeerClosed
                | Self::Stopping
                | Self::PingTimeout
                | Self::Replaced
                | Self::SeatGivenAway
                | Self::MatchOver
                | Self::FeedComplete
        )
    }
}
