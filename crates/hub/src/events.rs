//! Events: publish and subscribe, with no history.

use crate::client::{Client, ClientId};
use crate::config::{Config, is_reserved};
use crate::json;
use crate::outbox::Post;
use crate::subscriptions::{Added, Subscriptions};
use crate::wire::{EventAction as Action, EventMessage, ParserAction};

pub(crate) struct Events {
    config: Config,
    subscribers: Subscriptions,
}

impl Events {
    pub(crate) fn new(config: Config) -> Self {
        Self { config, subscribers: Subscriptions::new(config.max_subscriptions) }
    }

    pub(crate) fn receive(&mut self, client: &Client, request: EventMessage, post: &mut Post) {
        match request.action() {
            Action::Emit => self.emit(client, request, post),
            Action::Subscribe => self.subscribe(client, &request, post),
            Action::Unsubscribe => {
                for name in &request.names {
                    self.subscribers.remove(name, client.id());
                }
                post.send(client.outbox(), ack(&request));
            }
            _ => post.send(client.outbox(), ParserAction::UnknownAction),
        }
    }

    pub(crate) fn disconnect(&mut self, client: ClientId) {
        self.subscribers.remove_client(client);
    }

    fn emit(&self, client: &Client, request: EventMessage, post: &mut Post) {
        let name = &request.name;
        if is_reserved(name) {
            post.send(client.outbox(), refusal(&request, name, Action::MessageDenied));
        } else if !self.config.is_valid_name(name)
            || !json::is_valid_or_absent(request.data.as_deref())
        {
            post.send(client.outbox(), refusal(&request, name, Action::InvalidMessageData));
        } else {
            // Built afresh, so that a sender cannot set flags on what others receive.
            let event = EventMessage {
                name: name.clone(),
                data: request.data,
                ..EventMessage::new(Action::Emit)
            };
            self.subscribers.broadcast(name, client.id(), event, post);
        }
    }

    fn subscribe(&mut self, client: &Client, request: &EventMessage, post: &mut Post) {
        let mut any_held = request.names.is_empty();
        for name in &request.names {
            let valid = self.config.is_valid_name(name);
            let added = valid.then(|| self.subscribers.add(name, client));
            any_held |= matches!(added, Some(Added::New | Added::Repeated));
            let action = match added {
                Some(Added::New) => continue,
                Some(Added::Repeated) => Action::MultipleSubscriptions,
                Some(Added::OverLimit) => Action::MessageDenied,
                None => Action::InvalidMessageData,
            };
            post.send(client.outbox(), refusal(request, name, action));
        }
        if any_held {
            post.send(client.outbox(), ack(request));
        }
    }
}

fn ack(request: &EventMessage) -> EventMessage {
    EventMessage {
        is_ack: true,
        correlation_id: request.correlation_id.clone(),
        ..EventMessage::new(request.action())
    }
}

fn refusal(request: &EventMessage, name: &str, action: Action) -> EventMessage {
    EventMessage {
        name: name.to_owned(),
        original_action: request.action,
        correlation_id: request.correlation_id.clone(),
        is_error: action == Action::MessageDenied,
        ..EventMessage::new(action)
    }
}
