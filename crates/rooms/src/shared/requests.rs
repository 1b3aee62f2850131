//! The RPCs. A connection's requests are answered in their order, although some must wait for the
//! database.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use tickseal_hub::{Client, ClientId, Request};
use tokio::time::{Instant, timeout_at};

use super::change::{Draft, name_of, queue_of};
use super::guests::Guests;
use super::{Shared, unavailable};
use crate::caller::{Caller, CallerId};
use crate::entering::{Application, Way, already_in_room, welcome};
use crate::limits::{ANSWER_WITHIN, MAX_BACKLOG, MAX_LISTED_ROOMS, MAX_QUICK_ROOMS_TRIED};
use crate::lobby::{RoomKey, new_code, not_in_room};
use crate::protocol::{Code, List, Refusal, to_json};
use crate::{Rooms, argument, event_of, parse, respond, verb};

impl Shared {
    /// Takes a request that has been screened.
    pub(crate) fn request(self: &Arc<Self>, rooms: Arc<Rooms>, request: Request) {
        let mut guests = self.guests.lock();
        let number = request.client().id().into();
        match &mut guests.admit(request.client()).backlog {
            Some(backlog) if backlog.len() >= MAX_BACKLOG => {
                let message = "too many requests are waiting: await their answers";
                respond(request, Err(Code::RateLimited.because(message)));
            }
            Some(backlog) => backlog.push_back((request, Instant::now())),
            None if event_of(verb(&request)).is_some() => {
                let answer = self.send(&guests, &request);
                respond(request, answer);
            }
            idle => {
                *idle = Some(VecDeque::from([(request, Instant::now())]));
                tokio::spawn(self.clone().serve(rooms, number));
            }
        }
    }

    pub(crate) fn disconnected(self: &Arc<Self>, rooms: Arc<Rooms>, client: ClientId) {
        let mut guests = self.guests.lock();
        let Some(guest) = guests.all.get_mut(&client.into()) else { return };
        guest.has_left = true;
        if guest.backlog.is_none() {
            guest.backlog = Some(VecDeque::new());
            tokio::spawn(self.clone().serve(rooms, client.into()));
        }
    }

    /// Works off a guest's backlog, and then sees it out if it has left.
    async fn serve(self: Arc<Self>, rooms: Arc<Rooms>, number: u64) {
        let left = loop {
            let (request, mut came) = {
                let mut guests = self.guests.lock();
                let Some(guest) = guests.all.get_mut(&number) else { return };
                match guest.backlog.as_mut().and_then(VecDeque::pop_front) {
                    Some((request, came)) => {
                        guest.is_leaving_room = verb(&request) == "leave";
                        (request, came)
                    }
                    None if guest.has_left => break guests.remove(number),
                    None => {
                        (guest.backlog, guest.is_leaving_room) = (None, false);
                        return;
                    }
                }
            };
            let uncompiled = {
                let guests = self.guests.lock();
                let room = guests.key_of(number).and_then(|key| guests.room(key));
                room.and_then(|room| rooms.uncompiled_module(room, &request))
            };
            if let Some(module) = uncompiled {
                rooms.games.preload(module).await;
                // The deadline is for the database.
                came = Instant::now();
            }
            let answer = in_time(came, self.answer(&rooms, &request)).await;
            // Under the lock, so that a welcome never overtakes a newer state event.
            let guests = self.guests.lock();
            let answer = answer.and_then(|answer| match answer {
                Some(json) => Ok(json),
                None => {
                    let room = guests.key_of(number).and_then(|key| guests.room(key));
                    let id = CallerId { node: self.node, number };
                    room.and_then(|room| Some(welcome(room, room.seat_of(id)?))).ok_or_else(ousted)
                }
            });
            respond(request, answer);
        };
        if let Some(key) = left {
            // Should this fail, the upkeep finds the room out of step.
            _ = in_time(Instant::now(), self.tend(&key, &[])).await;
        }
    }

    /// `None` stands for a welcome to the room that the caller is now in.
    async fn answer(&self, rooms: &Rooms, request: &Request) -> Result<Option<String>, Refusal> {
        let (verb, json) = (verb(request), argument(request));
        if let Some(way) = Way::of(verb) {
            if let Some(module) = rooms.unknown_module(request) {
                rooms.games.has(module).await?;
            }
            let caller = Caller::on(self.node, request.client());
            let application = rooms.apply(way, request.client(), caller, json)?;
            return self.enter(application).await.map(|()| None);
        }
        match verb {
            "list" => self.list(parse(json)?).await.map(Some),
            _ if event_of(verb).is_some() => self.send(&self.guests.lock(), request).map(Some),
            _ => self.act(request.client(), verb, json).await.map(|()| Some(to_json(&()))),
        }
    }

    fn send(&self, guests: &Guests, request: &Request) -> Result<String, Refusal> {
        let sender = CallerId { node: self.node, number: request.client().id().into() };
        let event = event_of(verb(request)).unwrap_or_default();
        self.pass_on(guests, sender, event, parse(argument(request))?).map(|()| to_json(&()))
    }

    async fn list(&self, List { game, version }: List) -> Result<String, Refusal> {
        // No room has such a name, and PostgreSQL would refuse to look for it.
        if version.iter().chain([&game]).any(|text| text.contains('\0')) {
            return Ok("[]".into());
        }
        let listings = self.store.list_rooms(&game, version.as_deref(), MAX_LISTED_ROOMS).await?;
        Ok(format!("[{}]", listings.join(",")))
    }

    async fn act(&self, client: &Client, verb: &str, json: &str) -> Result<(), Refusal> {
        let id = CallerId { node: self.node, number: client.id().into() };
        let key = self.guests.lock().key_of(id.number).cloned().ok_or_else(not_in_room)?;
        let edit = |Draft { lobby, started, .. }: &mut Draft| {
            crate::act(lobby, verb, id, json, &self.live, &mut |header, players| {
                Ok(started.insert(self.live.prepare(header, players)?).header.clone())
            })
        };
        self.change(&key, edit, |_| ()).await.map(drop)
    }

    async fn enter(&self, mut application: Application) -> Result<(), Refusal> {
        if self.guests.lock().key_of(application.member.caller.id.number).is_some() {
            return Err(already_in_room());
        }
        if application.way == Way::QuickMatch {
            return self.quick_match(application).await;
        }
        let key = RoomKey::new(application.code.get_or_insert_with(new_code));
        self.seat(&key, &application, |draft| application.clone().enter(&mut draft.lobby))
            .await
            .map(drop)
    }

    async fn quick_match(&self, mut application: Application) -> Result<(), Refusal> {
        let Application { game, version, settings: Some(like), member, .. } = &application else {
            return Err(Code::BadRequest.because("quickMatch needs a room"));
        };
        let (queue, identity) = (queue_of(game, version, like), member.identity.map(name_of));
        let _guard = self.searches.lock(&queue).await;
        let own = RoomKey::new(application.code.insert(new_code()));
        let mut refusing = HashSet::new();
        loop {
            let found = self.store.quick_rooms(&queue, identity.as_deref(), MAX_QUICK_ROOMS_TRIED);
            let mut found = found.await?;
            let is_unwelcome =
                !found.is_empty() && found.iter().all(|code| refusing.contains(code));
            found.retain(|code| !refusing.contains(code));
            let Some(code) = found.into_iter().next() else {
                let open = |draft: &mut Draft| {
                    // The room that leads the queue may be one that has barred this player.
                    draft.leads_queue = !is_unwelcome;
                    application.clone().enter(&mut draft.lobby)
                };
                if self.seat(&own, &application, open).await? {
                    return Ok(());
                }
                continue;
            };
            let key = RoomKey::new(&code);
            let join = |draft: &mut Draft| application.clone().join_quick(&mut draft.lobby);
            match self.seat(&key, &application, join).await {
                Err(refusal) if matches!(refusal.code, Code::NoSuchRoom) => refusing.insert(code),
                seated => return seated.map(drop),
            };
        }
    }

    /// False if the room was to lead its queue, and another does.
    async fn seat(
        &self,
        key: &RoomKey,
        application: &Application,
        edit: impl FnMut(&mut Draft) -> Result<(), Refusal>,
    ) -> Result<bool, Refusal> {
        let number = application.member.caller.id.number;
        match self.change(key, edit, |guests| guests.seat(number, key)).await? {
            Some(false) => Err(ousted()),
            seated => Ok(seated.is_some()),
        }
    }
}

fn ousted() -> Refusal {
    Code::Replaced.because("the seat was lost in the moment in which it was taken")
}

/// Work that is cut short may have been stored. The upkeep then undoes an entry, and shows the rest.
pub(super) async fn in_time<T>(
    since: Instant,
    work: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    timeout_at(since + ANSWER_WITHIN, work).await.unwrap_or_else(|_| Err(unavailable()))
}
