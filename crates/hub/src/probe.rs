//! A client's side of the login, for a program that checks a hub from outside.

use bytes::Bytes;

use crate::wire::{AuthAction, AuthMessage, ConnectionAction, Message};

/// What a hub's message means to a client that is logging in.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    /// It waits for the login.
    Greeted,
    /// It took the login.
    LoggedIn,
    /// It did not.
    Refused,
    /// No hub would say this now.
    Other,
}

/// The first message of a connection.
pub fn greeting() -> Vec<u8> {
    Message::from(ConnectionAction::Challenge).encode()
}

/// The second, with the JSON that a client gives to `login`.
pub fn login(data: String) -> Vec<u8> {
    Message::from(AuthMessage { data: Some(data), ..AuthMessage::new(AuthAction::Request) })
        .encode()
}

/// Reads the answer to either.
pub fn answer(bytes: Bytes) -> Answer {
    match Message::decode(bytes) {
        Ok(Message::Connection(message)) if message.action() == ConnectionAction::Accept => {
            Answer::Greeted
        }
        Ok(Message::Auth(message)) if message.action() == AuthAction::AuthSuccessful => {
            Answer::LoggedIn
        }
        Ok(Message::Auth(_)) => Answer::Refused,
        _ => Answer::Other,
    }
}
