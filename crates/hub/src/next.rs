//! What the broker, which never waits, leaves for a connection to do.

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::cache::Load;
use crate::listening::ListenRequest;
use crate::provider::{Provider, Request};
use crate::refusal::Refusal;
use crate::wire::Message;

/// Says when a parked message may go on, or why it is refused.
pub(crate) type Wait = oneshot::Receiver<Result<(), Refusal>>;
/// The other end of a [`Wait`].
pub(crate) type Waiter = oneshot::Sender<Result<(), Refusal>>;

/// What must be done, with the broker unlocked, before the connection's next message.
#[must_use]
pub(crate) enum Next {
    Nothing,
    /// Check this login data, and call `Broker::finish_login`.
    LogIn(String),
    /// Fetch these records, and call `Topics::resume`.
    Load(Load),
    /// Wait for the database, and call `Topics::resume`.
    Wait(Wait),
    /// Send this, unless it answers only a part of a batch. `Topics` does that itself.
    Ack(Message),
    /// Send this once the bus has carried out what this node has asked of it.
    AckAfterFlush(Message),
    /// Wait for the bus in the same way, with nothing to send.
    Flush,
    /// Let the readers at the client's address make room for output, and call `Topics::resume`.
    WaitForReaders,
    /// Let other tasks run and the client read what it was sent, and call `Topics::resume`.
    Continue,
    /// Compile the pattern, and call `Registry::listen`.
    Listen(ListenRequest),
    /// Give the request to the provider.
    Provide(Arc<dyn Provider>, Request),
}
