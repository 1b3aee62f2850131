//! RPCs that are answered inside the process.

use std::sync::Arc;

use crate::client::{Client, ClientId};
use crate::outbox::Frame;
use crate::wire::{RpcAction, RpcMessage};

/// Answers RPCs inside the process.
///
/// Both methods run on the connection's task, in the order of its messages, with no lock of the
/// hub held. They must not block.
pub trait Provider: Send + Sync {
    /// Takes one request, to answer now or later.
    fn request(&self, request: Request);

    /// Says that a client has gone. It comes after that client's last request, and also for
    /// clients that never made one.
    fn disconnected(&self, client: ClientId);
}

/// An RPC that waits for its answer. It has no timeout, but dropping it unanswered gives the
/// caller the error `"NO_RESPONSE"`.
#[derive(Debug)]
pub struct Request {
    client: Client,
    name: String,
    data: Option<String>,
    /// Taken by the answer.
    correlation_id: Option<String>,
}

impl Request {
    pub(crate) fn new(client: Client, message: RpcMessage) -> Self {
        let RpcMessage { name, data, correlation_id, .. } = message;
        Self { client, name, data, correlation_id: Some(correlation_id) }
    }

    /// The whole name, with the provider's prefix.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The argument, which is valid JSON text.
    pub fn data(&self) -> Option<&str> {
        self.data.as_deref()
    }

    /// The caller.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Answers with a result or an error, either of them JSON text. Like [`Client::emit`], it
    /// never waits and never calls a provider.
    pub fn respond(mut self, result: Result<String, String>) {
        match result {
            Ok(json) => self.answer(RpcAction::Response, &json),
            Err(json) => self.answer(RpcAction::RequestError, &json),
        }
    }

    fn answer(&mut self, action: RpcAction, json: &str) {
        let Some(correlation_id) = self.correlation_id.take() else { return };
        self.client.outbox().send(&Frame::message(RpcMessage {
            name: std::mem::take(&mut self.name),
            correlation_id,
            data: Some(json.to_owned()),
            ..RpcMessage::new(action)
        }));
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.answer(RpcAction::RequestError, r#""NO_RESPONSE""#);
    }
}

/// The providers, by the prefix that each serves.
#[derive(Default)]
pub(crate) struct Providers(Vec<(String, Arc<dyn Provider>)>);

impl Providers {
    pub(crate) fn insert(&mut self, prefix: &str, provider: Arc<dyn Provider>) {
        self.0.retain(|(known, _)| known != prefix);
        self.0.push((prefix.to_owned(), provider));
    }

    /// The provider with the longest prefix of `name`.
    pub(crate) fn find(&self, name: &str) -> Option<Arc<dyn Provider>> {
        let matching = self.0.iter().filter(|(prefix, _)| name.starts_with(prefix));
        matching.max_by_key(|(prefix, _)| prefix.len()).map(|(_, provider)| provider.clone())
    }

    /// Each provider once, however many prefixes it serves.
    pub(crate) fn all(&self) -> Vec<Arc<dyn Provider>> {
        let mut all = Vec::new();
        for (_, provider) in &self.0 {
            if !all.iter().any(|known| Arc::ptr_eq(known, provider)) {
                all.push(provider.clone());
            }
        }
        all
    }
}
