//! The messages of listening, which events and records number differently.

use crate::client::Client;
use crate::wire::{EventAction, EventMessage, Message, Named, RecordAction, RecordMessage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ListenTopic {
    Events,
    Records,
}

/// What the hub tells a listener.
#[derive(Clone, Copy)]
pub(super) enum Notice {
    Found,
    Removed,
    TimedOut,
    InvalidPattern,
}

impl ListenTopic {
    pub(super) fn notice(self, notice: Notice, pattern: &str, subscription: &str) -> Message {
        use {EventAction as E, RecordAction as R};
        let (event, record) = match notice {
            Notice::Found => (E::SubscriptionForPatternFound, R::SubscriptionForPatternFound),
            Notice::Removed => (E::SubscriptionForPatternRemoved, R::SubscriptionForPatternRemoved),
            Notice::TimedOut => (E::ListenResponseTimeout, R::ListenResponseTimeout),
            Notice::InvalidPattern => (E::InvalidListenRegex, R::InvalidListenRegex),
        };
        let (name, subscription) = (pattern.to_owned(), subscription.to_owned());
        match self {
            Self::Events => EventMessage { name, subscription, ..EventMessage::new(event) }.into(),
            Self::Records => {
                RecordMessage { name, subscription, ..RecordMessage::new(record) }.into()
            }
        }
    }

    /// What subscribers are told when a provider comes or goes. Those of events are told nothing.
    pub(super) fn has_provider(self, name: &str, has: bool) -> Option<RecordMessage> {
        use RecordAction::{SubscriptionHasNoProvider, SubscriptionHasProvider};
        let action = if has { SubscriptionHasProvider } else { SubscriptionHasNoProvider };
        (self == Self::Records)
            .then(|| RecordMessage { name: name.to_owned(), ..RecordMessage::new(action) })
    }
}

/// A request to listen that has been authorized, and waits for its pattern to be compiled.
pub(crate) struct ListenRequest {
    pub(crate) topic: ListenTopic,
    pub(super) client: Client,
    pub(super) message: Box<dyn Named + Send + Sync>,
}

impl ListenRequest {
    pub(crate) fn new(
        topic: ListenTopic,
        client: &Client,
        message: impl Named + Send + Sync + 'static,
    ) -> Self {
        Self { topic, client: client.clone(), message: Box::new(message) }
    }

    pub(crate) fn pattern(&self) -> &str {
        self.message.name()
    }
}
