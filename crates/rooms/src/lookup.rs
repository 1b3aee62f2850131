//! Holds back a request until the game module that it needs is there.
//!
//! An entry that names a module which this process has not seen waits for the database, since
//! `tickseal game add` may have just put it there. `ready` waits for the compiler, so that no
//! countdown starts before the server can play the match.

use std::collections::VecDeque;
use std::sync::Arc;

use tickseal_hub::{ClientId, Request};
use tickseal_sim::replay::{Hash, Mode};

use super::caller::CallerId;
use super::entering::Way;
use super::limits::MAX_BACKLOG;
use super::lobby::Lobby;
use super::protocol::{Code, Entry, Ready};
use super::room::Room;
use super::{Rooms, argument, event_of, parse, respond, verb};

/// What a request waits for.
enum Wait {
    Lookup(Hash),
    Compile(Hash),
}

impl Rooms {
    /// Answers a request now, or once its module is there. The client's later requests wait behind
    /// it, except for messages to other players.
    pub(super) fn serve_in_order(&self, request: Request) {
        let (client, lobby) = (request.client().id(), &mut *self.lobby.lock());
        if event_of(verb(&request)).is_some() {
            return self.serve(lobby, request);
        }
        let mut held = self.held.lock();
        if let Some(queue) = held.get_mut(&client) {
            if queue.len() < MAX_BACKLOG {
                return queue.push_back(request);
            }
            let message = "too many requests are waiting: await their answers";
            return respond(request, Err(Code::RateLimited.because(message)));
        }
        match self.wait_of(lobby, &request).zip(self.this.upgrade()) {
            Some((wait, rooms)) => {
                held.insert(client, VecDeque::from([request]));
                tokio::spawn(rooms.serve_held(client, wait));
            }
            None => {
                drop(held);
                self.serve(lobby, request);
            }
        }
    }

    async fn serve_held(self: Arc<Self>, client: ClientId, first: Wait) {
        let mut next = Some(first);
        while let Some(wait) = next {
            match wait {
                Wait::Compile(module) => self.games.preload(module).await,
                Wait::Lookup(module) => {
                    if let Err(error) = self.games.has(module).await {
                        error.log("look for a game module");
                    }
                }
            }
            next = self.serve_until_next_wait(client);
        }
    }

    /// Under the lobby's lock, so that a client who has gone is not seated afterwards.
    fn serve_until_next_wait(&self, client: ClientId) -> Option<Wait> {
        let lobby = &mut *self.lobby.lock();
        let mut queue = self.held.lock().remove(&client)?;
        loop {
            self.serve(lobby, queue.pop_front()?);
            if let Some(wait) = self.wait_of(lobby, queue.front()?) {
                self.held.lock().insert(client, queue);
                return Some(wait);
            }
        }
    }

    fn wait_of(&self, lobby: &mut Lobby, request: &Request) -> Option<Wait> {
        if let Some(module) = self.unknown_module(request) {
            return Some(Wait::Lookup(module));
        }
        let (room, _) = lobby.place(CallerId::alone(request.client().id())).ok()?;
        self.uncompiled_module(room, request).map(Wait::Compile)
    }

    pub(super) fn unknown_module(&self, request: &Request) -> Option<Hash> {
        let json = Way::of(verb(request)).and(request.data())?;
        let module = serde_json::from_str::<Entry>(json).ok()?.room?.rules?.module.hash()?;
        (!self.games.is_known(module)).then_some(module)
    }

    /// The module that the server would have to compile if `request` started a match in `room`.
    pub(super) fn uncompiled_module(&self, room: &Room, request: &Request) -> Option<Hash> {
        let is_ready = verb(request) == "ready"
            && matches!(parse(argument(request)), Ok(Ready { ready: true }));
        let rules = room.settings.rules.as_ref().filter(|rules| rules.mode != Mode::Mesh)?;
        rules.module.hash().filter(|&module| is_ready && !self.games.is_loaded(module))
    }
}
