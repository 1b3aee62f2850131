//! One request from a client, as much of it as rooms need. The hub's requests and tests supply it.

use std::net::IpAddr;

use tickseal_hub::User;
use tickseal_limits::refusals;

use crate::protocol::{Refusal, to_json};

/// Sends an event's name and JSON to one connection. It never waits.
pub(crate) type EventSender = Box<dyn Fn(&str, &str) + Send>;

pub(crate) trait Rpc: Send + Sync {
    /// The RPC's name, without the prefix.
    fn verb(&self) -> &str;
    /// JSON text.
    fn argument(&self) -> &str;
    /// Names the caller's connection among those of this server.
    fn connection(&self) -> u64;
    fn address(&self) -> IpAddr;
    fn user(&self) -> &User;
    fn event_sender(&self) -> EventSender;
    /// Answers with the JSON text of a result or an error. It never waits.
    fn respond(&mut self, answer: Result<String, String>);

    fn refuse(&mut self, refusal: &Refusal) {
        record(self.verb(), refusal);
        self.respond(Err(to_json(refusal)));
    }
}

/// Logs and counts a refusal.
pub(crate) fn record(verb: &str, refusal: &Refusal) {
    let _span = tracing::debug_span!("request", ?verb, why = ?refusal.message).entered();
    refusals::record("rooms", refusal.code.into());
}
