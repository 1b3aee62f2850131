//! A hub for one test, and peers that speak to it message by message.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use tempfile::TempDir;
use tickseal_store::{Record, Store};

use crate::connection::Connection;
use crate::hub::now;
use crate::inbox::Inbox;
use crate::wire::{AuthAction, AuthMessage, ConnectionAction, Message};
use crate::{Config, Hub, Limits};

pub(super) fn limited(limits: Limits) -> Config {
    Config { limits, ..Config::default() }
}

pub(super) fn login(data: &str) -> AuthMessage {
    AuthMessage { data: Some(data.into()), ..AuthMessage::new(AuthAction::Request) }
}

pub(super) struct Bench {
    pub(super) hub: Hub,
    pub(super) store: Store,
    _folder: TempDir,
}

impl Bench {
    pub(super) async fn new(config: Config) -> Self {
        Self::with_records(config, &[]).await
    }

    /// The records are in the database before the hub starts.
    pub(super) async fn with_records(
        config: Config,
        records: &[(Arc<str>, Option<Record>)],
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        store.save_records(records, 0).await.unwrap();
        Self { hub: Hub::start(store.clone(), config), store, _folder: folder }
    }

    pub(super) fn connect(&self) -> Peer {
        let caller = self.hub.0.login.caller(Ipv4Addr::LOCALHOST.into(), &HeaderMap::new());
        let (connection, inbox) = Connection::without_socket(self.hub.0.clone(), caller);
        Peer { connection, inbox }
    }

    pub(super) async fn log_in(&self, username: &str) -> Peer {
        let mut peer = self.connect();
        peer.send(ConnectionAction::Challenge).await;
        peer.send(login(&format!(r#"{{"username":"{username}"}}"#))).await;
        peer.expect(ConnectionAction::Accept).await;
        peer.expect(AuthAction::AuthSuccessful).await;
        peer
    }

    /// Fires every timer that is due within this time.
    pub(super) fn skip(&self, time: Duration) {
        self.hub.0.with_broker(|broker, post| broker.handle_timeout(now() + time, post));
    }
}

pub(super) struct Peer {
    connection: Connection,
    inbox: Arc<Inbox>,
}

impl Peer {
    pub(super) async fn send(&mut self, message: impl Into<Message>) {
        self.connection.receive(message).await;
    }

    /// `None` once the connection is closed. The reason of an error is left out.
    pub(super) async fn next(&self) -> Option<Message> {
        let next = tokio::time::timeout(Duration::from_secs(30), self.inbox.next());
        let mut message = next.await.expect("no message came")?;
        match &mut message {
            Message::Event(error) if error.is_error => error.data = None,
            Message::Record(error) if error.is_error => error.data = None,
            Message::Rpc(error) if error.is_error => error.data = None,
            _ => {}
        }
        Some(message)
    }

    pub(super) async fn expect(&self, message: impl Into<Message>) {
        assert_eq!(self.next().await, Some(message.into()));
    }

    /// Every message is handled to its end by `send`, so nothing can still be on its way.
    #[track_caller]
    pub(super) fn expect_nothing(&self) {
        assert_eq!(self.inbox.pop(), None);
    }
}
