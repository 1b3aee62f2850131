//! A connection to a server's rooms, without a hub.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tickseal_hub::User;
use tickseal_sim::format::SecretKey;
use tokio::sync::oneshot;

use super::deployment::settle;
use crate::protocol::PREFIX;
use crate::rpc::{EventSender, Rpc};
use crate::service::Service;

/// A result, or an error's code.
pub(super) type Answer = Result<Value, String>;

/// Events by their name, and answers as `ok` or `error`, each with its JSON.
type Inbox = Arc<Mutex<Vec<(String, String)>>>;

pub(super) struct Client {
    service: Arc<Service>,
    pub(super) number: u64,
    pub(super) address: IpAddr,
    user: User,
    inbox: Inbox,
}

struct TestRpc {
    verb: String,
    argument: String,
    connection: u64,
    address: IpAddr,
    user: User,
    inbox: Inbox,
    answer: Option<oneshot::Sender<Result<String, String>>>,
}

pub(super) fn key(number: u8) -> SecretKey {
    SecretKey::from_seed(&[number; 32])
}

impl Client {
    pub(super) fn new(service: Arc<Service>, number: u64, user: User) -> Self {
        Self { service, number, address: Ipv4Addr::LOCALHOST.into(), user, inbox: Inbox::default() }
    }

    /// Sends a request at once.
    pub(super) fn send(&self, verb: &str, argument: impl ToString) -> BoxFuture<'static, Answer> {
        let (sender, answer) = oneshot::channel();
        self.service.handle_request(Box::new(TestRpc {
            verb: verb.into(),
            argument: argument.to_string(),
            connection: self.number,
            address: self.address,
            user: self.user.clone(),
            inbox: self.inbox.clone(),
            answer: Some(sender),
        }));
        Box::pin(async {
            let answer = answer.await.map_err(|_| "no answer")?;
            let code = |json: String| parse(&json)["code"].as_str().unwrap().to_owned();
            answer.map(|json| parse(&json)).map_err(code)
        })
    }

    /// Waits for the answer, and for its events to reach the other nodes.
    pub(super) async fn call(&self, verb: &str, argument: impl ToString) -> Answer {
        let answer = self.send(verb, argument).await;
        settle().await;
        answer
    }

    pub(super) async fn enter(&self, verb: &str, fields: Value) -> Answer {
        self.call(verb, entry(fields)).await
    }

    /// The `player` of an entry, with the key `number` and its proof.
    pub(super) async fn proof(&self, number: u8) -> Value {
        let challenge = self.send("challenge", Value::Null).await.unwrap();
        let message = format!("tickseal/1/seat\n{}", challenge.as_str().unwrap());
        json!({ "key": key(number).public(), "proof": key(number).sign(message.as_bytes()) })
    }

    pub(super) async fn ready(&self) {
        self.call("ready", json!({ "ready": true })).await.unwrap();
    }

    pub(super) async fn close(self) {
        self.service.handle_disconnect(self.number);
        settle().await;
    }

    /// The data of every event of this name so far.
    pub(super) fn events(&self, name: &str) -> Vec<Value> {
        let inbox = self.inbox.lock();
        inbox.iter().filter(|(its, _)| its == name).map(|(_, json)| parse(json)).collect()
    }

    pub(super) fn state(&self) -> Value {
        self.events("state").pop().unwrap()
    }

    /// The code of the latest `removed` event, or null.
    pub(super) fn removed(&self) -> Value {
        self.events("removed").pop().unwrap_or_default()["code"].clone()
    }

    /// One field of each player, in the latest state.
    pub(super) fn players(&self, field: &str) -> Vec<Value> {
        let state = self.state();
        state["players"].as_array().unwrap().iter().map(|player| player[field].clone()).collect()
    }

    /// The JSON of the latest answer or event.
    pub(super) fn last_answer(&self) -> String {
        self.inbox.lock().last().unwrap().1.clone()
    }

    pub(super) fn take_inbox(&self) -> Vec<(String, String)> {
        std::mem::take(&mut self.inbox.lock())
    }
}

/// Adds the protocol and the game, unless `fields` has them.
pub(super) fn entry(mut fields: Value) -> Value {
    let object = fields.as_object_mut().unwrap();
    object.entry("protocol").or_insert(json!(1));
    object.entry("game").or_insert(json!("chess"));
    fields
}

fn parse(json: &str) -> Value {
    json.parse().unwrap()
}

impl Rpc for TestRpc {
    fn verb(&self) -> &str {
        &self.verb
    }

    fn argument(&self) -> &str {
        &self.argument
    }

    fn connection(&self) -> u64 {
        self.connection
    }

    fn address(&self) -> IpAddr {
        self.address
    }

    fn user(&self) -> &User {
        &self.user
    }

    fn event_sender(&self) -> EventSender {
        let inbox = self.inbox.clone();
        Box::new(move |name, json| {
            inbox.lock().push((name.strip_prefix(PREFIX).unwrap().into(), json.into()));
        })
    }

    fn respond(&mut self, answer: Result<String, String>) {
        let (Ok(json) | Err(json)) = answer.clone();
        self.inbox.lock().push((if answer.is_ok() { "ok" } else { "error" }.into(), json));
        _ = self.answer.take().expect("a request is answered once").send(answer);
    }
}
