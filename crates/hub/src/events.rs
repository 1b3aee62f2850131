//! Events: publish and subscribe, with no history.

use std::time::Instant;

use bytes::Bytes;

use crate::client::Client;
use crate::cluster::{ClusterLink, EVENT, NodeMessage};
use crate::json;
use crate::limits::Limits;
use crate::listening::{ListenRequest, ListenTopic, ListenerOrder, Registry};
use crate::next::Next;
use crate::outbox::{Frame, Outgoing};
use crate::refusal::Refusal;
use crate::subscriptions::{Subscriptions, add_each};
use crate::wire::{EventAction as Action, EventMessage, Message, Named, ParserAction};

pub(crate) struct Events {
    pub(crate) registry: Registry,
    cluster: ClusterLink,
}

impl Events {
    pub(crate) fn new(limits: Limits, order: ListenerOrder, cluster: &ClusterLink) -> Self {
        let subscribers = Subscriptions::new(limits.subscriptions, cluster.channel_watcher(EVENT));
        let registry = Registry::new(ListenTopic::Events, subscribers, order, cluster);
        Self { registry, cluster: cluster.clone() }
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        request: EventMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        let registry = &mut self.registry;
        match request.action() {
            Action::Emit => self.emit(client, request, out),
            Action::Subscribe => {
                let add =
                    |name: &str, out: &mut Outgoing| registry.subscribe(name, client, now, out);
                return add_each(client, &request, out, add)
                    .map_or(Next::Nothing, Next::AckAfterFlush);
            }
            Action::Unsubscribe => {
                for name in &request.names {
                    registry.unsubscribe(name, client.id(), out);
                }
                return Next::Ack(request.ack());
            }
            Action::Listen => {
                return Next::Listen(ListenRequest::new(ListenTopic::Events, client, request));
            }
            Action::Unlisten => registry.unlisten(client, &request, now, out),
            Action::ListenAccept => {
                registry.accept(client, &request.name, &request.subscription, out)
            }
            Action::ListenReject => {
                registry.reject(client, &request.name, &request.subscription, now, out);
            }
            _ => out.send(client.outbox(), ParserAction::UnknownAction.refusal()),
        }
        Next::Nothing
    }

    fn emit(&self, client: &Client, request: EventMessage, out: &mut Outgoing) {
        let name = &request.name;
        if !json::is_valid_or_absent(request.data.as_deref()) {
            let refusal = Refusal::InvalidData(json::NOT_JSON);
            let error = request.error(name, Action::InvalidMessageData, refusal);
            return out.send(client.outbox(), EventMessage { is_error: false, ..error });
        }
        // A new message, so that a sender cannot set flags on what others receive.
        let event = EventMessage {
            name: name.clone(),
            data: request.data,
            ..EventMessage::new(Action::Emit)
        };
        let encoded = || NodeMessage::Event(Message::from(event.clone()).encode().into());
        self.cluster.publish(EVENT, name, encoded);
        self.registry.subscribers().broadcast(name, Some(client.id()), event, out);
    }

    /// Passes on another node's event as it was encoded there.
    pub(crate) fn deliver(&self, name: &str, event: Bytes, out: &mut Outgoing) {
        let frame = Frame::encoded(event);
        for subscriber in self.registry.subscribers().holders(name) {
            out.send_frame(subscriber.outbox(), &frame);
        }
    }
}
