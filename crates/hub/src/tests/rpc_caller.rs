//! A client that makes RPCs, and keeps the events that come meanwhile.

use super::harness::TestClient;
use crate::wire::{EventAction, Message, RpcAction, RpcMessage};
use crate::{ClientId, Hub};

pub(super) struct RpcCaller {
    client: TestClient,
    events: Vec<(String, String)>,
    requests: u64,
}

impl RpcCaller {
    pub(super) async fn log_in(hub: &Hub, username: &str) -> Self {
        Self { client: TestClient::log_in(hub, username).await, events: Vec::new(), requests: 0 }
    }

    /// The id under which providers know this client.
    pub(super) fn id(&self) -> ClientId {
        self.client.id()
    }

    /// Makes an RPC with JSON text, and waits for the JSON text of its result or error. A refusal
    /// by the hub itself is a JSON string such as `"NoRpcProvider"` or `"Closed"`.
    pub(super) async fn request(&mut self, name: &str, json: &str) -> Result<String, String> {
        self.requests += 1;
        let correlation_id = self.requests.to_string();
        let request = RpcMessage {
            name: name.to_owned(),
            data: Some(json.to_owned()),
            correlation_id: correlation_id.clone(),
            ..RpcMessage::new(RpcAction::Request)
        };
        self.client.send(request).await;
        while let Some(message) = self.client.receive().await {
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

    /// The names and JSON text of the events that came before an answer.
    pub(super) fn take_events(&mut self) -> Vec<(String, String)> {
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
