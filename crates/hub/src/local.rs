//! A client inside the process, with which other crates test their providers.

use std::net::IpAddr;
use std::sync::Arc;

use crate::client::ClientId;
use crate::connection::Connection;
use crate::hub::Shared;
use crate::inbox::{Inbox, Received};
use crate::outbox::Outbox;
use crate::wire::{
    AuthAction, AuthMessage, ConnectionAction, EventAction, Message, RpcAction, RpcMessage,
};

/// A connection without a socket. Its messages take the same way as any other client's.
/// Dropping it disconnects, and providers have been told by the time the drop returns.
pub struct LocalClient {
    connection: Connection,
    inbox: Arc<Inbox>,
    events: Vec<(String, String)>,
    requests: u64,
    closed: bool,
}

impl LocalClient {
    pub(crate) async fn log_in(shared: Arc<Shared>, username: &str, address: IpAddr) -> Self {
        let inbox = Arc::new(Inbox::default());
        // An inbox never blocks and has a bound of its own.
        let outbox = Outbox::new(inbox.clone(), usize::MAX);
        let mut connection = Connection::open(shared, outbox, address);
        let data = Some(serde_json::json!({ "username": username }).to_string());
        let login = AuthMessage { data, ..AuthMessage::new(AuthAction::Request) };
        connection.receive(Ok(ConnectionAction::Challenge.into())).await;
        connection.receive(Ok(login.into())).await;
        Self { connection, inbox, events: Vec::new(), requests: 0, closed: false }
    }

    /// The id under which providers know this client.
    pub fn id(&self) -> ClientId {
        self.connection.id
    }

    /// Makes an RPC with JSON text, and waits for the JSON text of its result or error. A refusal
    /// by the hub itself is a JSON string such as `"NoRpcProvider"` or `"Closed"`.
    pub async fn request(&mut self, name: &str, json: &str) -> Result<String, String> {
        self.requests += 1;
        let correlation_id = self.requests.to_string();
        let request = RpcMessage {
            name: name.to_owned(),
            data: Some(json.to_owned()),
            correlation_id: correlation_id.clone(),
            ..RpcMessage::new(RpcAction::Request)
        };
        self.connection.receive(Ok(request.into())).await;
        loop {
            match self.next_reply() {
                Some(reply) if reply.correlation_id == correlation_id => match reply.action() {
                    RpcAction::Accept => {}
                    RpcAction::Response => return Ok(reply.data.unwrap_or_else(null)),
                    RpcAction::RequestError => return Err(reply.data.unwrap_or_else(null)),
                    refusal => return Err(format!("\"{refusal:?}\"")),
                },
                Some(_) => {}
                None if self.closed => return Err(r#""Closed""#.to_owned()),
                None => self.inbox.arrived.notified().await,
            }
        }
    }

    /// The names and JSON text of the events that have arrived since the last call.
    pub fn take_events(&mut self) -> Vec<(String, String)> {
        while self.next_reply().is_some() {}
        std::mem::take(&mut self.events)
    }

    /// Reads up to the next RPC message, keeping the events on the way.
    fn next_reply(&mut self) -> Option<RpcMessage> {
        loop {
            match self.inbox.pop()? {
                Received::Message(message) => match *message {
                    Message::Rpc(reply) => return Some(reply),
                    Message::Event(event) if event.action() == EventAction::Emit => {
                        self.events.push((event.name, event.data.unwrap_or_else(null)));
                    }
                    _ => {}
                },
                Received::Close => self.closed = true,
                Received::Ping => {}
            }
        }
    }
}

fn null() -> String {
    "null".to_owned()
}
