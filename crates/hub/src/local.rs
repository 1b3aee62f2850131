//! A client inside the process, with which other crates test their providers.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::HeaderMap;

use crate::client::ClientId;
use crate::connection::Connection;
use crate::inbox::Inbox;
use crate::login::Accepted;
use crate::state::HubState;
use crate::wire::{ConnectionAction, EventAction, Message, RpcAction, RpcMessage};

/// A connection without a socket. Its messages take the same way as any other client's.
/// Dropping it disconnects, and providers have been told by the time the drop returns.
pub struct LocalClient {
    connection: Connection,
    inbox: Arc<Inbox>,
    events: Vec<(String, String)>,
    requests: u64,
}

impl LocalClient {
    pub(crate) async fn log_in(hub: Arc<HubState>, username: &str, address: IpAddr) -> Self {
        let caller = hub.login.caller(address, &HeaderMap::new());
        let (mut connection, inbox) = Connection::without_socket(hub.clone(), caller);
        connection.receive(ConnectionAction::Challenge).await;
        let accepted = Ok(Accepted::unverified(username));
        _ = hub.with_broker(|broker, out| broker.finish_login(connection.id, accepted, out));
        Self { connection, inbox, events: Vec::new(), requests: 0 }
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
        self.connection.receive(request).await;
        while let Some(message) = self.inbox.next().await {
            match message {
                Message::Rpc(reply) if reply.correlation_id == correlation_id => {
                    match reply.action() {
                        RpcAction::Accept => {}
                        RpcAction::Response => return Ok(reply.data.unwrap_or_else(null)),
                        RpcAction::RequestError => return Err(reply.data.unwrap_or_else(null)),
                        refusal => return Err(format!("\"{refusal:?}\"")),
                    }
                }
                other => self.events.extend(event(other)),
            }
        }
        Err(r#""Closed""#.to_owned())
    }

    /// The names and JSON text of the events that have arrived since the last call.
    pub fn take_events(&mut self) -> Vec<(String, String)> {
        self.events.extend(std::iter::from_fn(|| self.inbox.pop()).filter_map(event));
        std::mem::take(&mut self.events)
    }
}

fn event(message: Message) -> Option<(String, String)> {
    let Message::Event(event) = message else { return None };
    (event.action() == EventAction::Emit).then(|| (event.name, event.data.unwrap_or_else(null)))
}

fn null() -> String {
    "null".to_owned()
}
