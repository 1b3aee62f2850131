//! The protocol's state: takes each connection from its handshake to the topics. It never waits.
//! What takes time comes back to the caller as a [`Next`].

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use tickseal_websocket::CloseCode;

use crate::Stats;
use crate::client::{Client, ClientId, Sdk, User};
use crate::limits::{Limits, WEBHOOK_TIMEOUT};
use crate::listening::ListenRequest;
use crate::login::{Accepted, Refused};
use crate::outbox::{Goodbye, Outbox, Post};
use crate::provider::{Provider, Request};
use crate::records::{Load, Wait};
use crate::topics::Topics;
use crate::wire::{AuthAction, AuthMessage, ConnectionAction, Message, ParserAction, WireError};

/// What must be done, with the broker unlocked, before the connection's next message.
#[must_use]
pub(crate) enum Next {
    Nothing,
    /// Check this login data, and call [`Broker::finish_login`].
    LogIn(String),
    /// Fetch these records, and call [`Topics::resume`].
    Load(Load),
    /// Wait for the database, and call [`Topics::resume`].
    Wait(Wait),
    /// Send this once the cluster knows of what it confirms.
    Confirm(Message),
    /// Send this, unless it answers only a part of a batch. It never gets to the connection.
    Acknowledge(Message),
    /// Let the readers at the client's address make room for output, and call [`Topics::resume`].
    WaitForReaders,
    /// Let Redis catch up.
    Pace,
    /// Let others run and the client read what it was sent, and call [`Topics::resume`].
    Continue,
    /// Compile the pattern, and call `listen` on its [`Topics::audience`].
    Listen(ListenRequest),
    /// Hand this over.
    Provide(Arc<dyn Provider>, Request),
}

enum Stage {
    AwaitingChallenge,
    AwaitingLogin { failures: u32 },
    LoggedIn(Client),
}

struct Session {
    outbox: Arc<Outbox>,
    address: IpAddr,
    stage: Stage,
    sdk: Sdk,
    login_deadline: Instant,
    closed: bool,
}

impl Session {
    fn close(&mut self, goodbye: Goodbye) {
        self.closed = true;
        self.outbox.close(goodbye);
    }
}

pub(crate) struct Broker {
    limits: Limits,
    sessions: HashMap<ClientId, Session>,
    login_deadlines: BTreeSet<(Instant, ClientId)>,
    last_id: u64,
    messages: u64,
    shutting_down: bool,
    pub(crate) topics: Topics,
}

impl Broker {
    pub(crate) fn new(topics: Topics, limits: Limits) -> Self {
        Self {
            limits,
            sessions: HashMap::new(),
            login_deadlines: BTreeSet::new(),
            last_id: 0,
            messages: 0,
            shutting_down: false,
            topics,
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        let records = self.topics.records.cache.stats();
        Stats { sessions_opened: self.last_id, messages: self.messages, ..records }
    }

    pub(crate) fn connect(
        &mut self,
        outbox: &Arc<Outbox>,
        address: IpAddr,
        now: Instant,
    ) -> ClientId {
        self.last_id += 1;
        let id = ClientId(self.last_id);
        let mut session = Session {
            outbox: outbox.clone(),
            address,
            stage: Stage::AwaitingChallenge,
            sdk: Sdk::Current,
            login_deadline: now + self.limits.login_timeout,
            closed: false,
        };
        if self.shutting_down {
            session.close(Goodbye::SHUTDOWN);
        }
        self.login_deadlines.insert((session.login_deadline, id));
        self.sessions.insert(id, session);
        id
    }

    pub(crate) fn receive(
        &mut self,
        id: ClientId,
        message: Result<Message, WireError>,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        self.messages += 1;
        let Some(session) = self.sessions.get_mut(&id).filter(|session| !session.closed) else {
            return Next::Nothing;
        };
        let outbox = &session.outbox;
        let message = message.map_err(|error| match error {
            WireError::UnknownTopic(_) => ParserAction::UnknownTopic,
            WireError::Malformed(_) => ParserAction::MessageParseError,
        });

        match (&session.stage, message) {
            (Stage::LoggedIn(_), Err(error)) => post.send(outbox, error),
            (Stage::LoggedIn(_), Ok(Message::Connection(message))) => match message.action() {
                ConnectionAction::Ping => post.send(outbox, ConnectionAction::Pong),
                ConnectionAction::Pong => {}
                _ => post.send(outbox, ConnectionAction::InvalidMessage),
            },
            (Stage::LoggedIn(_), Ok(Message::Auth(_))) => {
                post.send(outbox, AuthAction::InvalidMessage);
            }
            (Stage::LoggedIn(client), Ok(message)) => {
                return self.topics.receive(client, message, now, post);
            }

            (_, Err(error)) => {
                post.send(outbox, error);
                session.close(Goodbye(CloseCode::Invalid, "That is not a deepstream message."));
            }
            (_, Ok(Message::Connection(message))) if message.action() == ConnectionAction::Ping => {
            }

            (Stage::AwaitingChallenge, Ok(Message::Connection(challenge)))
                if challenge.action() == ConnectionAction::Challenge =>
            {
                post.send(outbox, ConnectionAction::Accept);
                session.sdk = Sdk::of(&challenge.sdk_version);
                session.stage = Stage::AwaitingLogin { failures: 0 };
            }
            (Stage::AwaitingChallenge, Ok(_)) => {
                post.send(outbox, ConnectionAction::InvalidMessage)
            }

            (Stage::AwaitingLogin { .. }, Ok(Message::Auth(request)))
                if request.action() == AuthAction::Request =>
            {
                // The client throws if the timeout arrives while it waits for an answer.
                self.login_deadlines.remove(&(session.login_deadline, id));
                session.login_deadline = now + WEBHOOK_TIMEOUT + self.limits.login_timeout;
                self.login_deadlines.insert((session.login_deadline, id));
                return Next::LogIn(request.data.unwrap_or_default());
            }
            (Stage::AwaitingLogin { .. }, Ok(_)) => post.send(outbox, AuthAction::InvalidMessage),
        }
        Next::Nothing
    }

    pub(crate) fn finish_login(
        &mut self,
        id: ClientId,
        outcome: Result<Accepted, Refused>,
        post: &mut Post,
    ) -> Next {
        let Some(session) = self.sessions.get_mut(&id) else { return Next::Nothing };
        let Stage::AwaitingLogin { failures } = &mut session.stage else { return Next::Nothing };
        let answer = |action, data| AuthMessage { data, ..AuthMessage::new(action) };
        match outcome {
            Ok(Accepted { user, client_data, .. }) => {
                if let Some(client) = self.admit(id, user) {
                    self.topics.presence.join(&client, post);
                    let success = answer(AuthAction::AuthSuccessful, client_data).into();
                    return self.topics.confirm(&client, Next::Confirm(success), post);
                }
            }
            Err(Refused::Malformed) => {
                post.send(&session.outbox, AuthAction::InvalidMessageData);
                // The client ignores that. Without these two it would reconnect and try again.
                let data = Refused::Malformed.into_client_data();
                post.send(&session.outbox, answer(AuthAction::AuthUnsuccessful, data));
                post.send(&session.outbox, AuthAction::TooManyAuthAttempts);
                session.close(Goodbye(CloseCode::Policy, "The login data is not usable."));
            }
            Err(refused) => {
                let data = refused.into_client_data();
                post.send(&session.outbox, answer(AuthAction::AuthUnsuccessful, data));
                *failures += 1;
                if *failures >= self.limits.login_attempts {
                    post.send(&session.outbox, AuthAction::TooManyAuthAttempts);
                    session.close(Goodbye(CloseCode::Policy, "Too many failed logins."));
                }
            }
        }
        Next::Nothing
    }

    /// Lets a connection use the topics as `user`, without announcing its presence.
    pub(crate) fn admit(&mut self, id: ClientId, user: User) -> Option<Client> {
        let session = self.sessions.get_mut(&id).filter(|session| !session.closed)?;
        let client = Client::new(id, user, session.address, session.outbox.clone(), session.sdk);
        session.stage = Stage::LoggedIn(client.clone());
        self.login_deadlines.remove(&(session.login_deadline, id));
        Some(client)
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        self.topics.handle_timeout(now, post);
        while let Some(&(deadline, id)) = self.login_deadlines.first()
            && deadline <= now
        {
            self.login_deadlines.pop_first();
            if let Some(session) = self.sessions.get_mut(&id) {
                post.send(&session.outbox, ConnectionAction::AuthenticationTimeout);
                session.close(Goodbye(CloseCode::Policy, "No login in time."));
            }
        }
    }

    /// Forgets a connection. Returns the providers to tell, with the broker unlocked.
    pub(crate) fn disconnect(
        &mut self,
        id: ClientId,
        now: Instant,
        post: &mut Post,
    ) -> Vec<Arc<dyn Provider>> {
        let Some(session) = self.sessions.remove(&id) else { return Vec::new() };
        self.login_deadlines.remove(&(session.login_deadline, id));
        let Stage::LoggedIn(client) = session.stage else { return Vec::new() };
        self.topics.disconnect(&client, now, post);
        self.topics.rpc.in_process.all()
    }

    /// Closes every connection, and any that still arrives.
    pub(crate) fn shut_down(&mut self) {
        self.shutting_down = true;
        self.sessions.values_mut().for_each(|session| session.close(Goodbye::SHUTDOWN));
    }
}
