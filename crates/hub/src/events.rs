//! Events: publish and subscribe, with no history.

use std::time::Instant;

use crate::broker::Next;
use crate::client::Client;
use crate::json;
use crate::limits::Limits;
use crate::listening::{Audience, ListenRequest, ListenTopic};
use crate::outbox::Post;
use crate::subscriptions::add_each;
use crate::wire::{EventAction as Action, EventMessage, Named, ParserAction};

pub(crate) struct Events {
    pub(crate) audience: Audience,
}

impl Events {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { audience: Audience::new(ListenTopic::Events, limits.subscriptions) }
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
            Action::Subscribe => add_each(client, &request, post, |name, post| {
                audience.subscribe(name, client, now, post)
            }),
            Action::Unsubscribe => {
                for name in &request.names {
                    audience.unsubscribe(name, client.id(), post);
                }
                post.send(client.outbox(), request.ack());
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
            return post.send(client.outbox(), request.notice(name, Action::InvalidMessageData));
        }
        // Built afresh, so that a sender cannot set flags on what others receive.
        let event = EventMessage {
            name: name.clone(),
            data: request.data,
            ..EventMessage::new(Action::Emit)
        };
        self.audience.subscribers().broadcast(name, Some(client.id()), event, post);
    }
}
