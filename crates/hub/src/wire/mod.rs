//! deepstream's binary encoding: a length, an envelope that names the topic, and its message.

mod actions;
mod messages;
mod record_kind;
mod replies;
mod surrogates;

use bytes::Bytes;
use prost::Message as _;

pub(crate) use actions::*;
pub(crate) use messages::*;
pub(crate) use record_kind::RecordKind;
pub(crate) use replies::Named;

#[derive(prost::Message)]
struct Envelope {
    #[prost(enumeration = "Topic", tag = "2")]
    topic: i32,
    #[prost(bytes = "bytes", tag = "3")]
    body: Bytes,
}

/// Why bytes are not a message.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum WireError {
    #[error("topic {0} is unknown")]
    UnknownTopic(i32),
    #[error(transparent)]
    Malformed(#[from] prost::DecodeError),
}

/// Declares `Message` with a variant per topic, and the conversions that are alike for all.
macro_rules! topics {
    ($($topic:ident($message:ident, $action:ident)),* $(,)?) => {
        /// What one WebSocket message holds.
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) enum Message {
            $($topic($message)),*
        }

        impl Message {
            fn from_envelope(Envelope { topic, body }: Envelope) -> Result<Self, WireError> {
                match Topic::try_from(topic) {
                    $(Ok(Topic::$topic) => Ok(Self::$topic($message::decode(body)?)),)*
                    Err(_) => Err(WireError::UnknownTopic(topic)),
                }
            }

            fn to_envelope(&self) -> Envelope {
                let (topic, body) = match self {
                    $(Self::$topic(message) => (Topic::$topic, message.encode_to_vec()),)*
                };
                Envelope { topic: topic.into(), body: body.into() }
            }
        }

        $(
            impl $message {
                /// A message with nothing but its action.
                pub(crate) fn new(action: $action) -> Self {
                    let mut message = Self::default();
                    message.set_action(action);
                    message
                }
            }

            impl From<$message> for Message {
                fn from(message: $message) -> Self {
                    Self::$topic(message)
                }
            }

            impl From<$action> for Message {
                fn from(action: $action) -> Self {
                    Self::$topic($message::new(action))
                }
            }
        )*
    };
}

topics! {
    Parser(ParserMessage, ParserAction),
    Connection(ConnectionMessage, ConnectionAction),
    Auth(AuthMessage, AuthAction),
    Event(EventMessage, EventAction),
    Record(RecordMessage, RecordAction),
    Rpc(RpcMessage, RpcAction),
    Presence(PresenceMessage, PresenceAction),
}

impl Message {
    /// Ignores whatever follows the first message, as deepstream's own decoder does.
    pub(crate) fn decode(bytes: Bytes) -> Result<Self, WireError> {
        let Envelope { topic, body } = Envelope::decode_length_delimited(bytes)?;
        Self::from_envelope(Envelope { topic, body: surrogates::replace(body)? })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        self.to_envelope().encode_length_delimited_to_vec()
    }
}
