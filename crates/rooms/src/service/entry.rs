//! Answers `create`, `join` and `quickMatch`, for players and for watchers.

use rand::random;

use super::{Service, within};
use crate::backlog::{Call, Wait};
use crate::matches::GameInfo;
use crate::protocol::{Entry, ErrorCode, Feature, Refusal};
use crate::rules::{Application, Caller, Change, EntryKind, code_from};
use crate::transaction::Transaction;

impl Service {
    pub(super) async fn enter(
        &self,
        call: &mut Call,
        kind: EntryKind,
        entry: Entry,
    ) -> Result<(), Refusal> {
        let game_info = self.look_up_game(call, &entry).await?;
        let (rpc, watches) = (&*call.rpc, entry.watch);
        let connection = rpc.connection();
        let caller = Caller {
            id: self.caller_id(connection),
            user: rpc.user().id.clone(),
            authenticated: rpc.user().authenticated,
            address: rpc.address(),
        };
        let (challenge, new_code) = (self.challenge(connection), code_from(random()));
        let application = Application::new(kind, entry, caller, challenge, game_info, new_code)?;
        {
            let mut connections = self.node.connections.lock();
            // A watcher takes a seat by joining the room that it watches.
            let watched = connections.watchers().room_of(connection);
            let watches_another = watched.is_some_and(|key| *key != application.key());
            if watches_another || connections.seat_of(connection).is_some() {
                let message = "this connection is in a room: leave it first";
                return Err(ErrorCode::AlreadyInRoom.because(message));
            }
            connections.insert(rpc);
        }
        if watches {
            self.watch(call, &application).await
        } else {
            self.seat(call, application).await
        }
    }

    async fn seat(&self, call: &mut Call, application: Application) -> Result<(), Refusal> {
        let (key, queue, identity) =
            (application.key(), application.queue(), application.identity());
        let (connection, change) = (call.rpc.connection(), Change::Enter(Box::new(application)));
        let transaction = &mut Transaction::new(&self.node, change, Some(&mut *call.rpc));
        let stored = match queue {
            Some(queue) => self.storage.quick_match(queue, identity, &key, transaction),
            None => self.storage.update(&key, transaction),
        };
        within(call.deadline, stored).await?;
        // The room's players may all have reloaded while its result was on the way.
        self.await_results(connection);
        Ok(())
    }

    /// Only the first watcher of a room on this node needs the storage.
    async fn watch(&self, call: &mut Call, application: &Application) -> Result<(), Refusal> {
        let key = application.key();
        if !self.node.connections.lock().follows(&key) {
            let transaction = &mut Transaction::new(&self.node, Change::Follow(self.node.id), None);
            within(call.deadline, self.storage.update(&key, transaction)).await?;
        }
        self.node.connections.lock().watch(&mut *call.rpc, application)
    }

    /// What the server has of the game in the entry's settings, as far as a new room must know.
    async fn look_up_game(&self, call: &Call, entry: &Entry) -> Result<Option<GameInfo>, Refusal> {
        let Some(settings) = entry.room.as_ref().filter(|_| !entry.watch) else { return Ok(None) };
        let Some(game) = settings.rules.as_ref().map(|rules| &rules.module) else {
            return Ok(None);
        };
        let modules = &self.node.games.modules;
        let known = modules.info(game);
        let is_needed = settings.required_game().is_some() || settings.is_flexible();
        // Other rooms look only so that their headers can name the bundle.
        if known.is_some() || !(is_needed || entry.features.contains(&Feature::Format2)) {
            return Ok(known);
        }
        let lookup = within(call.deadline, async {
            modules.look_up(game).await.map_err(|error| {
                error.log("look for a game module");
                Refusal::no_database()
            })
        });
        let found = self.wait_for_module(call.rpc.connection(), Wait::ModuleLookup, lookup).await?;
        if is_needed { found } else { Ok(found.unwrap_or(None)) }
    }
}
