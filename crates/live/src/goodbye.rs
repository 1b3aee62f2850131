//! Why a socket is closed. Codes from 4000 are final; after any other, a client connects again.

/// A close code and a sentence of at most 123 bytes (RFC 6455 §5.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Goodbye(pub(super) u16, pub(super) &'static str);

impl Goodbye {
    pub(super) const GONE: Self = Self(1000, "");
    pub(super) const STOPPING: Self = Self(1001, "The server is stopping.");
    pub(super) const SILENT: Self = Self(1001, "Pings went unanswered.");
    pub(super) const BROKEN: Self = Self(1002, "The connection broke the WebSocket protocol.");
    pub(super) const NOT_BINARY: Self = Self(1003, "After the hello, frames are binary.");
    /// Not final, since a tab may have been frozen while it connected.
    pub(super) const LATE: Self = Self(1008, "No hello came in time.");
    pub(super) const TOO_LONG: Self = Self(1009, "The frame is longer than any that a match has.");
    pub(super) const BUSY: Self = Self(1013, "The server cannot take this connection now.");
    pub(super) const ELSEWHERE: Self =
        Self(1013, "The node that has this match cannot be reached now.");

    pub(super) const MALFORMED: Self =
        Self(4000, "The hello must be JSON text with a signed header, a seat and a proof.");
    pub(super) const OTHER_MATCH: Self = Self(4000, "The header is that of another match.");
    pub(super) const FOREIGN: Self = Self(4000, "This server did not sign the header.");
    pub(super) const NO_SEAT: Self = Self(4000, "The match has no such seat.");
    pub(super) const UNPROVEN: Self =
        Self(4000, "The proof is not the seat's signature on this connection's challenge.");
    pub(super) const REPLACED: Self = Self(4001, "Another connection has taken this seat.");
    pub(super) const OVER: Self = Self(4004, "The match is no longer running on this server.");

    /// What a player is told when the node that has its match closes with `code`.
    pub(super) fn passed_on(code: u16) -> Self {
        let known = [Self::STOPPING, Self::FOREIGN, Self::REPLACED, Self::OVER];
        known.into_iter().find(|goodbye| goodbye.0 == code).unwrap_or(Self::ELSEWHERE)
    }
}
