use std::sync::Arc;

use parking_lot::Mutex;

use super::harness::{TestClient, TestHub};
use super::rpc_caller::RpcCaller;
use crate::wire::{Message, RpcAction as Action, RpcMessage};
use crate::{ClientId, Config, Limits, Provider, Request};

fn message(action: Action, name: &str, id: &str) -> RpcMessage {
    RpcMessage { name: name.into(), correlation_id: id.into(), ..RpcMessage::new(action) }
}

fn error(action: Action, of: Action, name: &str, id: &str) -> RpcMessage {
    RpcMessage { is_error: true, original_action: of.into(), ..message(action, name, id) }
}

fn provide(name: &str) -> RpcMessage {
    RpcMessage { names: vec![name.into()], ..RpcMessage::new(Action::Provide) }
}

/// A provider that has accepted the caller's request `c`, and the id that it knows it by.
async fn accepted_call(server: &TestHub) -> (TestClient, TestClient, String) {
    let (mut caller, mut provider) = (server.log_in("ann").await, server.log_in("bob").await);
    provider.send(provide("f")).await;
    provider.expect(RpcMessage { is_ack: true, ..RpcMessage::new(Action::Provide) }).await;
    caller.send(message(Action::Request, "f", "c")).await;
    let Some(Message::Rpc(request)) = provider.next().await else { panic!("no request") };
    provider.send(message(Action::Accept, "f", &request.correlation_id)).await;
    caller.expect(message(Action::Accept, "f", "c")).await;
    (caller, provider, request.correlation_id)
}

#[tokio::test]
async fn only_the_provider_that_was_asked_may_answer() {
    let server = TestHub::new(Config::default()).await;
    let (caller, mut provider, id) = accepted_call(&server).await;
    let mut eve = server.log_in("eve").await;
    eve.send(message(Action::Response, "f", &id)).await;
    eve.expect(error(Action::InvalidRpcCorrelationId, Action::Response, "f", &id)).await;
    caller.expect_nothing();
    provider.send(message(Action::Response, "f", &id)).await;
    caller.expect(message(Action::Response, "f", "c")).await;
}

#[tokio::test]
async fn an_answer_after_the_timeout_goes_nowhere() {
    let server = TestHub::new(Config::default()).await;
    let (caller, mut provider, id) = accepted_call(&server).await;
    server.skip(Limits::DEFAULT.rpc_timeout);
    caller.expect(error(Action::ResponseTimeout, Action::Request, "f", "c")).await;
    provider.send(message(Action::Response, "f", &id)).await;
    provider.expect(error(Action::InvalidRpcCorrelationId, Action::Response, "f", &id)).await;
    caller.expect_nothing();
}

#[derive(Default)]
struct Echo(Mutex<Vec<ClientId>>);

impl Provider for Echo {
    fn request(&self, request: Request) {
        request.client().emit("tickseal/echo", "1");
        let answer = format!("[{:?},{}]", request.client().user().id, request.data().unwrap());
        request.respond(Ok(answer));
    }

    fn disconnected(&self, client: ClientId) {
        self.0.lock().push(client);
    }
}

#[tokio::test]
async fn an_in_process_provider_answers_and_cannot_be_replaced_or_overheard() {
    let (server, echo) = (TestHub::new(Config::default()).await, Arc::new(Echo::default()));
    server.hub.provide("tickseal/", echo.clone());
    let mut eve = server.log_in("eve").await;
    eve.send(provide("tickseal/f")).await;
    eve.expect(error(Action::MessageDenied, Action::Provide, "tickseal/f", "")).await;
    super::events::subscribe(&mut eve, &["tickseal/echo"]).await;
    eve.expect(super::events::ack()).await;

    let mut ann = RpcCaller::log_in(&server.hub, "ann").await;
    assert_eq!(ann.request("tickseal/f", "2").await, Ok(r#"["ann",2]"#.into()));
    assert_eq!(ann.take_events(), [("tickseal/echo".into(), "1".into())]);
    eve.expect_nothing();
    let id = ann.id();
    drop(ann);
    assert_eq!(*echo.0.lock(), [id]);
}
