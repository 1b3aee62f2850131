//! A seat's way to its match.

use std::task::Context;

use tokio_util::task::TaskTracker;

use super::bridge::End;
use super::goodbye::Goodbye;
use super::quota::Place;
use super::socket::Socket;

/// The methods are those of [`Socket`].
pub(super) enum Connection {
    Here(Box<Socket>),
    /// Another node has the socket, and pings it.
    Bridged {
        end: End,
        _place: Place,
    },
}

impl Connection {
    pub(super) fn socket(&mut self) -> Option<&mut Socket> {
        match self {
            Self::Here(socket) => Some(socket),
            Self::Bridged { .. } => None,
        }
    }

    /// Whether its player gave it up while it was on its way, as to a node that was paused. It
    /// must then not replace the one that the player has made since.
    pub(super) fn is_abandoned(&self) -> bool {
        matches!(self, Self::Bridged { end, .. } if end.is_closed())
    }

    pub(super) fn receive(
        &mut self,
        cx: &mut Context<'_>,
        take: impl FnMut(&[u8]),
    ) -> Result<(), Goodbye> {
        match self {
            Self::Here(socket) => {
                socket.flush(cx);
                socket.receive(cx, take)
            }
            Self::Bridged { end, .. } => end.receive(cx, take),
        }
    }

    pub(super) fn send(&mut self, frame: Vec<u8>) {
        match self {
            Self::Here(socket) => socket.send(frame),
            Self::Bridged { end, .. } => end.send(&frame),
        }
    }

    pub(super) fn close(self, goodbye: Goodbye, tasks: &TaskTracker) {
        match self {
            Self::Here(socket) => _ = tasks.spawn(socket.close(goodbye)),
            Self::Bridged { end, .. } => end.close(goodbye),
        }
    }
}
