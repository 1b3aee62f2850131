//! The protocol's state: takes each connection from its handshake to the topics. It never waits.
//! What takes time comes back to the caller as a [`Next`].

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use crate::client::{Client, ClientId, Sdk, User};
use crate::close_reason::CloseReason;
use crate::limits::{Limits, WEBHOOK_TIMEOUT};
use crate::login::{Accepted, Refused};
use crate::next::Next;
use crate::outbox::{Outbox, Outgoing};
use crate::provider::Provider;
use crate::stats::Stats;
use crate::topics::Topics;
use crate::wire::{AuthAction, AuthMessage, ConnectionAction, Message, ParserAction, WireError};

enum Phase {
    AwaitingChallenge,
    AwaitingLogin { failures: u32 },
    LoggedIn(Client),
}

struct Session {
    outbox: Arc<Outbox>,
    address: IpAddr,
    phase: Phase,
    sdk: Sdk,
    login_deadline: Instant,
    closed: bool,
}

impl Session {
    fn close(&mut self, reason: CloseReason) {
        self.closed = true;
        self.outbox.close(reason);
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
            phase: Phase::AwaitingChallenge,
            sdk: Sdk::Current,
            login_deadline: now + self.limits.login_timeout,
            closed: false,
        };
        if self.shutting_down {
            session.close(CloseReason::Shutdown);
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
        out: &mut Outgoing,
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

        match (&session.phase, message) {
            (Phase::LoggedIn(_), Err(error)) => out.send(outbox, error.refusal()),
            (Phase::LoggedIn(_), Ok(Message::Connection(message))) => match message.action() {
                ConnectionAction::Ping => out.send(outbox, ConnectionAction::Pong),
                ConnectionAction::Pong => {}
                _ => out.send(outbox, ConnectionAction::InvalidMessage),
            },
            (Phase::LoggedIn(_), Ok(Message::Auth(_))) => {
                out.send(outbox, AuthAction::InvalidMessage);
            }
            (Phase::LoggedIn(client), Ok(message)) => {
                return self.topics.receive(client, message, now, out);
            }

            (_, Err(error)) => {
                out.send(outbox, error);
                session.close(CloseReason::NotDeepstream);
            }
            (_, Ok(Message::Connection(message))) if message.action() == ConnectionAction::Ping => {
            }

            (Phase::AwaitingChallenge, Ok(Message::Connection(challenge)))
                if challenge.action() == ConnectionAction::Challenge =>
            {
                out.send(outbox, ConnectionAction::Accept);
                session.sdk = Sdk::of(&challenge.sdk_version);
                session.phase = Phase::AwaitingLogin { failures: 0 };
            }
            (Phase::AwaitingChallenge, Ok(_)) => out.send(outbox, ConnectionAction::InvalidMessage),

            (Phase::AwaitingLogin { .. }, Ok(Message::Auth(request)))
                if request.action() == AuthAction::Request =>
            {
                // The client throws if the timeout arrives while it waits for an answer.
                self.login_deadlines.remove(&(session.login_deadline, id));
                session.login_deadline = now + WEBHOOK_TIMEOUT + self.limits.login_timeout;
                self.login_deadlines.insert((session.login_deadline, id));
                return Next::LogIn(request.data.unwrap_or_default());
            }
            (Phase::AwaitingLogin { .. }, Ok(_)) => out.send(outbox, AuthAction::InvalidMessage),
        }
        Next::Nothing
    }

    pub(crate) fn finish_login(
        &mut self,
        id: ClientId,
        outcome: Result<Accepted, Refused>,
        out: &mut Outgoing,
    ) -> Next {
        let Some(session) = self.sessions.get_mut(&id) else { return Next::Nothing };
        let Phase::AwaitingLogin { failures } = &mut session.phase else { return Next::Nothing };
        let answer = |action, data| AuthMessage { data, ..AuthMessage::new(action) };
        match outcome {
            Ok(Accepted { user, client_data, .. }) => {
                if let Some(client) = self.admit(id, user) {
                    self.topics.presence.join(&client, out);
                    let success = answer(AuthAction::AuthSuccessful, client_data).into();
                    return self.topics.acknowledge(&client, Next::AckAfterFlush(success), out);
                }
            }
            Err(Refused::Malformed) => {
                out.send(&session.outbox, AuthAction::InvalidMessageData);
                // The client ignores that. Without these two it would reconnect and try again.
                let data = Refused::Malformed.into_client_data();
                out.send(&session.outbox, answer(AuthAction::AuthUnsuccessful, data));
                out.send(&session.outbox, AuthAction::TooManyAuthAttempts);
                session.close(CloseReason::UnusableLogin);
            }
            Err(Refused::Challenged(data)) => {
                out.send(&session.outbox, answer(AuthAction::AuthUnsuccessful, Some(data)));
            }
            Err(refused) => {
                let data = refused.into_client_data();
                out.send(&session.outbox, answer(AuthAction::AuthUnsuccessful, data));
                *failures += 1;
                if *failures >= self.limits.login_attempts {
                    out.send(&session.outbox, AuthAction::TooManyAuthAttempts);
                    session.close(CloseReason::TooManyLoginAttempts);
                }
            }
        }
        Next::Nothing
    }

    /// Lets a connection use the topics as `user`, without announcing its presence.
    pub(crate) fn admit(&mut self, id: ClientId, user: User) -> Option<Client> {
        let session = self.sessions.get_mut(&id).filter(|session| !session.closed)?;
        let client = Client::new(id, user, session.address, session.outbox.clone(), session.sdk);
        session.phase = Phase::LoggedIn(client.clone());
        self.login_deadlines.remove(&(session.login_deadline, id));
        Some(client)
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, out: &mut Outgoing) {
        self.topics.handle_timeout(now, out);
        while let Some(&(deadline, id)) = self.login_deadlines.first()
            && deadline <= now
        {
            self.login_deadlines.pop_first();
            if let Some(session) = self.sessions.get_mut(&id) {
                out.send(&session.outbox, ConnectionAction::AuthenticationTimeout);
                session.close(CloseReason::LoginTimeout);
            }
        }
    }

    /// Forgets a connection. Returns the providers to tell, with the broker unlocked.
    pub(crate) fn disconnect(
        &mut self,
        id: ClientId,
        now: Instant,
        out: &mut Outgoing,
    ) -> Vec<Arc<dyn Provider>> {
        let Some(session) = self.sessions.remove(&id) else { return Vec::new() };
        self.login_deadlines.remove(&(session.login_deadline, id));
        let Phase::LoggedIn(client) = session.phase else { return Vec::new() };
        self.topics.disconnect(&client, now, out);
        self.topics.rpc.in_process.all()
    }

    /// Closes every connection, and any that still arrives.
    pub(crate) fn shut_down(&mut self) {
        self.shutting_down = true;
        self.sessions.values_mut().for_each(|session| session.close(CloseReason::Shutdown));
    }
}
