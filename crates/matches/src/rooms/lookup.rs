//! Holds back an entry whose rules name a game module that this process has not seen, until the
//! database has been asked: `tickseal game add` may have just put it there.

use std::collections::hash_map::Entry as Slot;

use tickseal_hub::Request;
use tickseal_sim::replay::Hash;

use super::entering::Way;
use super::protocol::Entry;
use super::{Rooms, verb};

impl Rooms {
    /// Gives the request back if it can be answered now. A client has one held at most.
    pub(super) fn hold_for_lookup(&self, request: Request) -> Option<Request> {
        let (Some(module), Some(rooms)) = (self.unknown_module(&request), self.this.upgrade())
        else {
            return Some(request);
        };
        let client = request.client().id();
        match self.held.lock().entry(client) {
            Slot::Occupied(_) => return Some(request),
            Slot::Vacant(slot) => slot.insert(request),
        };
        tokio::spawn(async move {
            if let Err(error) = rooms.games.has(module).await {
                tracing::error!("cannot look for the game module {module}: {error}");
            }
            // Under the lobby's lock, so that a client who has gone is not seated afterwards.
            let mut lobby = rooms.lobby.lock();
            let request = rooms.held.lock().remove(&client);
            request.into_iter().for_each(|request| rooms.serve(&mut lobby, request));
        });
        None
    }

    pub(super) fn unknown_module(&self, request: &Request) -> Option<Hash> {
        let json = Way::of(verb(request)).and(request.data())?;
        let module = serde_json::from_str::<Entry>(json).ok()?.room?.rules?.module.hash()?;
        (!self.games.is_known(module)).then_some(module)
    }
}
