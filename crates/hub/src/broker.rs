//! The protocol's state: takes each connection from its handshake to its topics, and keeps its
//! timers. It never waits. What takes time comes back to the caller as a [`Next`].

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use tungstenite::protocol::frame::coding::CloseCode;

use crate::client::{Client, ClientId};
use crate::config::Config;
use crate::events::Events;
use crate::login;
use crate::outbox::{Frame, Outbox, Post};
use crate::provider::{Provider, Request};
use crate::records::Records;
use crate::rpc::Rpc;
use crate::wire::{AuthAction, ConnectionAction, Message, ParserAction, WireError};

/// Pings that may go unanswered, each for a whole interval.
const MISSED_PINGS: u8 = 2;

/// What must be done before the connection's next message, so that their order holds.
#[must_use]
pub(crate) enum Next {
    Nothing,
    /// Fetch these records and pass them to [`Records::loaded`].
    Load(Vec<String>),
    /// Hand this over, with the broker unlocked.
    Provide(Arc<dyn Provider>, Request),
}

enum Stage {
    AwaitingChallenge,
    AwaitingLogin,
    LoggedIn(Client),
    Closed(Option<Client>),
}

struct Session {
    outbox: Arc<Outbox>,
    address: IpAddr,
    stage: Stage,
    login_deadline: Instant,
    next_ping: Option<Instant>,
    unanswered_pings: u8,
}

impl Session {
    fn close(&mut self, code: CloseCode) {
        self.stage = Stage::Closed(self.client().cloned());
        self.outbox.close(code);
    }

    fn client(&self) -> Option<&Client> {
        match &self.stage {
            Stage::LoggedIn(client) | Stage::Closed(Some(client)) => Some(client),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Login,
    Ping,
}

pub(crate) struct Broker {
    config: Config,
    sessions: HashMap<ClientId, Session>,
    timers: BTreeSet<(Instant, ClientId, Timer)>,
    last_id: u64,
    shutting_down: bool,
    events: Events,
    pub(crate) records: Records,
    pub(crate) rpc: Rpc,
}

impl Broker {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            config,
            sessions: HashMap::new(),
            timers: BTreeSet::new(),
            last_id: 0,
            shutting_down: false,
            events: Events::new(config),
            records: Records::new(config),
            rpc: Rpc::new(config),
        }
    }

    pub(crate) fn connect(
        &mut self,
        outbox: Arc<Outbox>,
        address: IpAddr,
        now: Instant,
    ) -> ClientId {
        self.last_id += 1;
        let id = ClientId(self.last_id);
        let mut session = Session {
            outbox,
            address,
            stage: Stage::AwaitingChallenge,
            login_deadline: now + self.config.login_timeout,
            next_ping: None,
            unanswered_pings: 0,
        };
        if self.shutting_down {
            session.close(CloseCode::Away);
        }
        self.timers.insert((session.login_deadline, id, Timer::Login));
        self.sessions.insert(id, session);
        id
    }

    /// Starts pinging a connection. Browsers answer WebSocket pings without running any script,
    /// so a hidden tab with throttled timers stays connected.
    pub(crate) fn schedule_ping(&mut self, id: ClientId, now: Instant) {
        if let Some(session) = self.sessions.get_mut(&id) {
            let at = *session.next_ping.insert(now + self.config.ping_interval);
            self.timers.insert((at, id, Timer::Ping));
        }
    }

    /// Notes a sign of life that is not a message.
    pub(crate) fn heard(&mut self, id: ClientId) {
        if let Some(session) = self.sessions.get_mut(&id) {
            session.unanswered_pings = 0;
        }
    }

    pub(crate) fn receive(
        &mut self,
        id: ClientId,
        message: Result<Message, WireError>,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        let Some(session) = self.sessions.get_mut(&id) else { return Next::Nothing };
        session.unanswered_pings = 0;
        let outbox = &session.outbox;
        let message = message.map_err(|error| match error {
            WireError::UnknownTopic(_) => ParserAction::UnknownTopic,
            WireError::Malformed(_) => ParserAction::MessageParseError,
        });
        let is = |message: &Message, action| match message {
            Message::Connection(message) => message.action() == action,
            _ => false,
        };

        match (&session.stage, message) {
            (Stage::Closed(_), _) => {}

            (Stage::LoggedIn(_), Err(error)) => post.send(outbox, error),
            (Stage::LoggedIn(_), Ok(message)) if exceeds_bounds(&message, &self.config) => {
                post.send(outbox, ParserAction::InvalidMessage);
            }
            (Stage::LoggedIn(client), Ok(message)) => match message {
                Message::Event(message) => self.events.receive(client, message, post),
                Message::Record(message) => return self.records.receive(client, message, post),
                Message::Rpc(message) => {
                    if let Some((provider, request)) = self.rpc.receive(client, message, now, post)
                    {
                        return Next::Provide(provider, request);
                    }
                }
                Message::Connection(message) => match message.action() {
                    ConnectionAction::Ping => post.send(outbox, ConnectionAction::Pong),
                    ConnectionAction::Pong => {}
                    _ => post.send(outbox, ConnectionAction::InvalidMessage),
                },
                Message::Auth(_) => post.send(outbox, AuthAction::InvalidMessage),
                Message::Parser(_) => post.send(outbox, ParserAction::UnknownTopic),
            },

            (_, Err(error)) => {
                post.send(outbox, error);
                session.close(CloseCode::Invalid);
            }
            (_, Ok(message)) if is(&message, ConnectionAction::Ping) => {}

            (Stage::AwaitingChallenge, Ok(message)) => {
                if is(&message, ConnectionAction::Challenge) {
                    post.send(outbox, ConnectionAction::Accept);
                    session.stage = Stage::AwaitingLogin;
                } else {
                    post.send(outbox, ConnectionAction::InvalidMessage);
                }
            }

            (Stage::AwaitingLogin, Ok(Message::Auth(request)))
                if request.action() == AuthAction::Request =>
            {
                if let Some(user) = login::open(request.data(), &self.config) {
                    post.send(outbox, AuthAction::AuthSuccessful);
                    let client = Client::new(id, user, session.address, outbox.clone());
                    session.stage = Stage::LoggedIn(client);
                    self.timers.remove(&(session.login_deadline, id, Timer::Login));
                } else {
                    post.send(outbox, AuthAction::InvalidMessageData);
                    session.close(CloseCode::Policy);
                }
            }
            (Stage::AwaitingLogin, Ok(_)) => post.send(outbox, AuthAction::InvalidMessage),
        }
        Next::Nothing
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        self.rpc.handle_timeout(now, post);
        let mut pinged = Vec::new();
        while let Some(&(at, id, timer)) = self.timers.first()
            && at <= now
        {
            self.timers.pop_first();
            let Some(session) = self.sessions.get_mut(&id) else { continue };
            match timer {
                Timer::Login => {
                    post.send(&session.outbox, ConnectionAction::AuthenticationTimeout);
                    session.close(CloseCode::Policy);
                }
                Timer::Ping if session.unanswered_pings >= MISSED_PINGS => {
                    session.close(CloseCode::Away);
                }
                Timer::Ping => {
                    session.unanswered_pings += 1;
                    post.send_frame(&session.outbox, &Frame::ping());
                    pinged.push(id);
                }
            }
        }
        pinged.into_iter().for_each(|id| self.schedule_ping(id, now));
    }

    /// Forgets a connection. Returns the providers to tell, with the broker unlocked.
    pub(crate) fn disconnect(&mut self, id: ClientId) -> Vec<Arc<dyn Provider>> {
        let Some(session) = self.sessions.remove(&id) else { return Vec::new() };
        self.timers.remove(&(session.login_deadline, id, Timer::Login));
        if let Some(at) = session.next_ping {
            self.timers.remove(&(at, id, Timer::Ping));
        }
        if session.client().is_none() {
            return Vec::new();
        }
        self.events.disconnect(id);
        self.records.disconnect(id);
        self.rpc.disconnect(id);
        self.rpc.in_process.all()
    }

    /// Closes every connection, and any that still arrives.
    pub(crate) fn shut_down(&mut self) {
        self.shutting_down = true;
        self.sessions.values_mut().for_each(|session| session.close(CloseCode::Away));
    }
}

/// Replies echo the correlation id once per name, so both are bounded before any topic sees them.
fn exceeds_bounds(message: &Message, config: &Config) -> bool {
    let (correlation_id, names) = match message {
        Message::Event(message) => (&message.correlation_id, &message.names),
        Message::Record(message) => (&message.correlation_id, &message.names),
        Message::Rpc(message) => (&message.correlation_id, &message.names),
        Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => return false,
    };
    correlation_id.len() > config.max_name_bytes || names.len() > config.max_batch_names
}
