//! The replies that every topic with names makes in the same way. Making a refusal counts it.

use super::*;
use crate::refusal::{self, Refusal};

/// A message about one name, or about a batch of them.
pub(crate) trait Named {
    fn name(&self) -> &str;
    fn names(&self) -> &[String];
    fn names_mut(&mut self) -> &mut Vec<String>;
    fn correlation_id(&self) -> &str;
    /// The one acknowledgement that answers a whole batch.
    fn ack(&self) -> Message;
    fn refusal(&self, name: &str, refusal: Refusal) -> Message;
}

macro_rules! replies {
    ($message:ident, $action:ident, repeated: $repeated:ident $(, echoes: $echoed:ident)?) => {
        impl $message {
            /// Carries the request's correlation id, if it had one.
            pub(crate) fn reply(&self, name: &str, action: $action) -> Self {
                let (name, correlation_id) = (name.to_owned(), self.correlation_id.clone());
                Self { name, correlation_id, ..Self::new(action) }
            }

            /// A failure of the kind that deepstream does not flag as an error.
            pub(crate) fn notice(&self, name: &str, action: $action) -> Self {
                Self {
                    original_action: self.action,
                    $($echoed: self.$echoed,)?
                    ..self.reply(name, action)
                }
            }

            /// A failure, with its reason as a JSON string in `data`.
            pub(crate) fn error(&self, name: &str, action: $action, refusal: Refusal) -> Self {
                refusal::count(refusal);
                let text = refusal.text();
                let data = self.takes_reason().then(|| serde_json::json!(text).to_string());
                Self { is_error: true, data, ..self.notice(name, action) }
            }
        }

        impl Named for $message {
            fn name(&self) -> &str {
                &self.name
            }

            fn names(&self) -> &[String] {
                &self.names
            }

            fn names_mut(&mut self) -> &mut Vec<String> {
                &mut self.names
            }

            fn correlation_id(&self) -> &str {
                &self.correlation_id
            }

            fn ack(&self) -> Message {
                Self { is_ack: true, ..self.reply(&self.name, self.action()) }.into()
            }

            fn refusal(&self, name: &str, refusal: Refusal) -> Message {
                Message::from(match refusal {
                    Refusal::AlreadySubscribed => {
                        refusal::count(refusal);
                        self.notice(name, $action::$repeated)
                    }
                    Refusal::RuleFailed => {
                        self.error(name, $action::MessagePermissionError, refusal)
                    }
                    _ => self.error(name, $action::MessageDenied, refusal),
                })
            }
        }
    };
}

replies!(EventMessage, EventAction, repeated: MultipleSubscriptions);
replies!(RecordMessage, RecordAction, repeated: MultipleSubscriptions, echoes: is_write_ack);
replies!(RpcMessage, RpcAction, repeated: MultipleProviders);
replies!(PresenceMessage, PresenceAction, repeated: MultipleSubscriptions);

trait TakesReason {
    fn takes_reason(&self) -> bool {
        true
    }
}

impl TakesReason for EventMessage {}
impl TakesReason for RpcMessage {}
impl TakesReason for PresenceMessage {}

impl TakesReason for RecordMessage {
    /// A client that is merging takes the data of any answer to its read for the record's value.
    fn takes_reason(&self) -> bool {
        self.action() != RecordAction::Read
    }
}

impl ParserAction {
    /// The answer to a message that the hub cannot make sense of.
    pub(crate) fn refusal(self) -> Message {
        refusal::count("invalid_message");
        self.into()
    }
}

impl Message {
    pub(crate) fn as_named(&mut self) -> Option<&mut dyn Named> {
        match self {
            Self::Event(message) => Some(message),
            Self::Record(message) => Some(message),
            Self::Rpc(message) => Some(message),
            Self::Presence(message) => Some(message),
            Self::Parser(_) | Self::Connection(_) | Self::Auth(_) => None,
        }
    }
}
