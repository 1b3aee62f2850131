//! A hub for one test, and peers that speak to it message by message.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tickseal_store::Store;

use crate::connection::Connection;
use crate::inbox::{Inbox, Received};
use crate::outbox::Outbox;
use crate::wire::{AuthAction, AuthMessage, ConnectionAction, Message};
use crate::{Config, Hub};

pub(super) struct Bench {
    pub(super) hub: Hub,
    pub(super) store: Store,
    _folder: TempDir,
}

impl Bench {
    pub(super) async fn new(config: Config) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        Self { hub: Hub::start(store.clone(), config), store, _folder: folder }
    }

    pub(super) fn connect(&self) -> Peer {
        let inbox = Arc::new(Inbox::default());
        let outbox = Outbox::new(inbox.clone(), usize::MAX);
        let connection = Connection::open(self.hub.0.clone(), outbox, Ipv4Addr::LOCALHOST.into());
        Peer { connection, inbox }
    }

    pub(super) async fn log_in(&self, username: &str) -> Peer {
        let mut peer = self.connect();
        peer.send(ConnectionAction::Challenge).await;
        let data = Some(format!(r#"{{"username":"{username}"}}"#));
        peer.send(AuthMessage { data, ..AuthMessage::new(AuthAction::Request) }).await;
        peer.expect(ConnectionAction::Accept).await;
        peer.expect(AuthAction::AuthSuccessful).await;
        peer
    }
}

pub(super) struct Peer {
    connection: Connection,
    inbox: Arc<Inbox>,
}

impl Peer {
    pub(super) async fn send(&mut self, message: impl Into<Message>) {
        self.connection.receive(Ok(message.into())).await;
    }

    pub(super) async fn next(&self) -> Received {
        loop {
            if let Some(received) = self.inbox.pop() {
                return received;
            }
            let arrival = self.inbox.arrived.notified();
            tokio::time::timeout(Duration::from_secs(600), arrival).await.expect("no message came");
        }
    }

    pub(super) async fn expect(&self, message: impl Into<Message>) {
        assert_eq!(self.next().await, Received::Message(Box::new(message.into())));
    }

    /// Every message is handled to its end by `send`, so nothing can still be on its way.
    #[track_caller]
    pub(super) fn expect_nothing(&self) {
        assert_eq!(self.inbox.pop(), None);
    }
}
