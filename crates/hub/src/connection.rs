//! One connection's place in the broker, whatever carries its bytes.

use std::net::IpAddr;
use std::sync::Arc;

use crate::broker::Next;
use crate::client::ClientId;
use crate::hub::{Shared, now};
use crate::outbox::Outbox;
use crate::storage;
use crate::wire::{Message, WireError};

/// Dropping it disconnects, also when a provider has panicked on its task.
pub(crate) struct Connection {
    shared: Arc<Shared>,
    outbox: Arc<Outbox>,
    pub(crate) id: ClientId,
}

impl Connection {
    pub(crate) fn open(shared: Arc<Shared>, outbox: Arc<Outbox>, address: IpAddr) -> Self {
        let id = shared.with_broker(|broker, _| broker.connect(outbox.clone(), address, now()));
        Self { shared, outbox, id }
    }

    pub(crate) fn start_pinging(&self) {
        self.shared.with_broker(|broker, _| broker.schedule_ping(self.id, now()));
    }

    pub(crate) fn heard(&self) {
        self.shared.with_broker(|broker, _| broker.heard(self.id));
    }

    /// Handles a message to its end, which is what keeps a connection's messages in order.
    pub(crate) async fn receive(&mut self, message: Result<Message, WireError>) {
        let Self { shared, id, .. } = self;
        let mut next = shared.with_broker(|broker, post| broker.receive(*id, message, now(), post));
        loop {
            let names = match next {
                Next::Nothing => return,
                Next::Provide(provider, request) => return provider.request(request),
                Next::Load(names) => names,
            };
            // Boxed, or every idle connection would carry the room for a query.
            let found = Box::pin(storage::load(shared, &names))
                .await
                .inspect_err(|error| tracing::error!(%error, "cannot load records"))
                .ok();
            next =
                shared.with_broker(|broker, post| broker.records.loaded(*id, &names, found, post));
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.outbox.abort();
        }
        for provider in self.shared.with_broker(|broker, _| broker.disconnect(self.id)) {
            provider.disconnected(self.id);
        }
    }
}
