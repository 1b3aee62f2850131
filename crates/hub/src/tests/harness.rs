//! A hub for one test, and clients that speak to it message by message.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use tempfile::TempDir;
use tickseal_store::{Record, Store};
use tickseal_tasks::Supervisor;

use crate::clock::now;
use crate::connection::Connection;
use crate::inbox::Inbox;
use crate::wire::{AuthAction, AuthMessage, ConnectionAction, Message};
use crate::{ClientId, Config, Hub, Limits};

pub(super) fn limited(limits: Limits) -> Config {
    Config { limits, ..Config::default() }
}

pub(super) fn login(data: &str) -> AuthMessage {
    AuthMessage { data: Some(data.into()), ..AuthMessage::new(AuthAction::Request) }
}

pub(super) struct TestHub {
    pub(super) hub: Hub,
    pub(super) store: Store,
    _folder: TempDir,
}

impl TestHub {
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
        Self {
            hub: Hub::start(store.clone(), config, &Supervisor::default()),
            store,
            _folder: folder,
        }
    }

    pub(super) fn connect(&self) -> TestClient {
        TestClient::connect(&self.hub)
    }

    pub(super) async fn log_in(&self, username: &str) -> TestClient {
        TestClient::log_in(&self.hub, username).await
    }

    /// Fires every timer that is due within this time.
    pub(super) fn skip(&self, time: Duration) {
        self.hub.state.with_broker(|broker, out| broker.handle_timeout(now() + time, out));
    }
}

pub(super) struct TestClient {
    connection: Connection,
    inbox: Arc<Inbox>,
}

impl TestClient {
    fn connect(hub: &Hub) -> Self {
        let caller = hub.state.login.caller(Ipv4Addr::LOCALHOST.into(), &HeaderMap::new());
        let (connection, inbox) = Connection::without_socket(hub.state.clone(), caller);
        Self { connection, inbox }
    }

    pub(super) async fn log_in(hub: &Hub, username: &str) -> Self {
        let mut client = Self::connect(hub);
        client.send(ConnectionAction::Challenge).await;
        client.send(login(&format!(r#"{{"username":"{username}"}}"#))).await;
        client.expect(ConnectionAction::Accept).await;
        client.expect(AuthAction::AuthSuccessful).await;
        client
    }

    pub(super) fn id(&self) -> ClientId {
        self.connection.id
    }

    pub(super) async fn send(&mut self, message: impl Into<Message>) {
        self.connection.receive(message).await;
    }

    /// Waits without a time limit. `None` once the connection is closed.
    pub(super) async fn receive(&self) -> Option<Message> {
        self.inbox.next().await
    }

    /// The same within a time limit, and with the reason of an error left out.
    pub(super) async fn next(&self) -> Option<Message> {
        let next = tokio::time::timeout(Duration::from_secs(30), self.receive());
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
