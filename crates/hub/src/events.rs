//! Events: publish and subscribe, with no history.

use std::time::Instant;

use bytes::Bytes;

use crate::broker::Next;
use crate::client::Client;
use crate::json;
use crate::limits::Limits;
use crate::listening::{Audience, ListenRequest, ListenTopic};
use crate::outbox::{Frame, Post};
use crate::peers::{Body, EVENT, Peers};
use crate::subscriptions::{Subscriptions, add_each};
use crate::wire::{EventAction as Action, EventMessage, Message, Named, ParserAction};

pub(crate) struct Events {
    pub(crate) audience: Audience,
    peers: Option<Peers>,
}

impl Events {
    pub(crate) fn new(limits: Limits, peers: Option<Peers>) -> Self {
        let follower = peers.as_ref().map(|peers| peers.follower(EVENT));
        let subscribers = Subscriptions::new(limits.subscriptions, follower);
        Self { audience: Audience::new(ListenTopic::Events, subscribers, peers.clone()), peers }
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        request: EventMessage,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        let audience = &mut self.audience;
        match request.action() {
            Action::Emit => self.emit(client, request, post),
            Action::Subscribe => {
                let add = |name: &str, post: &mut Post| audience.subscribe(name, client, now, post);
                return add_each(client, &request, post, add).map_or(Next::Nothing, Next::Confirm);
            }
            Action::Unsubscribe => {
                for name in &request.names {
                    audience.unsubscribe(name, client.id(), post);
                }
                return Next::Acknowledge(request.ack());
            }
            Action::Listen => {
                return Next::Listen(ListenRequest::new(ListenTopic::Events, client, request));
            }
            Action::Unlisten => audience.unlisten(client, &request, now, post),
            Action::ListenAccept => {
                audience.accept(client, &request.name, &request.subscription, post)
            }
            Action::ListenReject => {
                audience.reject(client, &request.name, &request.subscription, now, post);
            }
            _ => post.send(client.outbox(), ParserAction::UnknownAction),
        }
        Next::Nothing
    }

    fn emit(&self, client: &Client, request: EventMessage, post: &mut Post) {
        let name = &request.name;
        if !json::is_valid_or_absent(request.data.as_deref()) {
            let error = request.error(name, Action::InvalidMessageData, json::NOT_JSON);
            return post.send(client.outbox(), EventMessage { is_error: false, ..error });
        }
        // Built afresh, so that a sender cannot set flags on what others receive.
        let event = EventMessage {
            name: name.clone(),
            data: request.data,
            ..EventMessage::new(Action::Emit)
        };
        if let Some(peers) = &self.peers {
            peers.publish(EVENT, name, Body::Event(Message::from(event.clone()).encode().into()));
        }
        self.audience.subscribers().broadcast(name, Some(client.id()), event, post);
    }

    /// Passes on another node's event as it was encoded there.
    pub(crate) fn deliver(&self, name: &str, event: Bytes, post: &mut Post) {
        let frame = Frame::encoded(event);
        for subscriber in self.audience.subscribers().holders(name) {
            post.send_frame(subscriber.outbox(), &frame);
        }
    }
}
