//! Rooms, as RPCs and events on the hub. `docs/reference/rooms.md` describes them for clients.

mod booking;
mod caller;
mod checks;
mod entering;
mod limits;
mod lobby;
mod lookup;
mod member;
mod overview;
mod protocol;
mod room;
mod shared;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rand::random;
use serde::de::DeserializeOwned;
use tickseal_cluster::Cluster;
use tickseal_games::Games;
use tickseal_hub::{Client, ClientId, Hub, Provider, Request};
use tickseal_limits::RateLimit;
use tickseal_live::Clock;
use tickseal_live::Live;
use tickseal_sim::Seat;
use tickseal_sim::replay::{Hash, sha256};
use tickseal_store::ClusterStore;

pub use self::booking::{Booked, BookingError, BookingRequest};
use self::caller::{Caller, CallerId};
use self::entering::{Way, already_in_room, welcome};
pub use self::limits::RoomLimits;
use self::limits::{MAX_PLAYER_METADATA_BYTES, MAX_REQUEST_BYTES, MAX_ROOM_METADATA_BYTES};
use self::lobby::Lobby;
use self::member::Member;
pub use self::overview::{RoomCounts, RoomSummary};
use self::protocol::{
    Code, Incoming, Kick, MESSAGE_EVENT, Outgoing, PREFIX, PlayerChange, Ready, Refusal,
    RoomChange, SIGNAL_EVENT, to_json,
};
use self::room::{Room, Starter};
use self::shared::Shared;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// The provider of every `tickseal/rooms/` RPC.
pub struct Rooms {
    this: Weak<Self>,
    /// Stays empty in a cluster.
    lobby: Mutex<Lobby>,
    shared: Option<Arc<Shared>>,
    /// Requests that wait for a game module: see [`lookup`].
    held: Mutex<HashMap<ClientId, VecDeque<Request>>>,
    games: Arc<Games>,
    live: Arc<Live>,
    clock: Clock,
    entries: RateLimit,
    /// Makes challenges differ from those of any other run or server.
    salt: [u8; 32],
}

impl Rooms {
    /// Serves rooms on `hub` for as long as the runtime runs, and hands their matches to `live`.
    /// With a `cluster`, they are those of all its nodes.
    pub fn provide(
        hub: &Hub,
        cluster: Option<(&Cluster, ClusterStore)>,
        live: Arc<Live>,
        games: Arc<Games>,
        limits: RoomLimits,
    ) -> Arc<Self> {
        let shared = cluster.map(|(cluster, store)| {
            let (port, events) = cluster.port("rooms");
            let shared = Arc::new(Shared::new(store, port, live.clone(), limits.max_rooms));
            let own = shared.clone();
            tokio::spawn(async move { tokio::join!(own.keep_listening(events), own.keep_up()) });
            shared
        });
        let rooms = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            held: Mutex::default(),
            lobby: Mutex::new(Lobby::new(limits.max_rooms)),
            shared,
            games,
            clock: live.clock().clone(),
            live,
            entries: RateLimit::per_minute(limits.entries_per_minute),
            salt: random(),
        });
        hub.provide(PREFIX, rooms.clone());
        tokio::spawn(rooms.clone().keep_sweeping());
        rooms
    }

    /// Frees the seats of players who stay away.
    async fn keep_sweeping(self: Arc<Self>) {
        while self.shared.is_none() {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.lobby.lock().sweep(self.clock.now());
        }
    }

    fn in_cluster(&self) -> Option<(&Arc<Shared>, Arc<Self>)> {
        Some((self.shared.as_ref()?, self.this.upgrade()?))
    }

    /// What a client signs to prove its key. No two connections get the same, so a proof that is
    /// overheard is of no use.
    fn challenge(&self, client: &Client) -> Hash {
        sha256(&[&self.salt, format!("{:?}", client.id()).as_bytes()].concat())
    }

    /// The answer, if it needs no room.
    fn screen(&self, request: &Request) -> Result<Option<String>, Refusal> {
        let (client, verb, length) = (request.client(), verb(request), argument(request).len());
        checks::require(length <= MAX_REQUEST_BYTES, || {
            format!("the request has {length} bytes; the limit is {MAX_REQUEST_BYTES}")
        })?;
        let looks_for_rooms = verb == "list" || Way::of(verb).is_some();
        if looks_for_rooms && !self.entries.allows(client.address(), std::time::Instant::now()) {
            return Err(Code::RateLimited.because("too many requests for rooms: wait a minute"));
        }
        match verb {
            "time" => Ok(Some(to_json(&(self.clock.now().as_secs_f64() * 1000.0)))),
            "challenge" => Ok(Some(to_json(&self.challenge(client)))),
            "leave" | "ready" | "setPlayer" | "setRoom" | "kick" => Ok(None),
            _ if looks_for_rooms || event_of(verb).is_some() => Ok(None),
            _ => Err(no_such_rpc(verb)),
        }
    }

    /// The answer leaves under the lock, so that it never overtakes a newer state event.
    fn serve(&self, lobby: &mut Lobby, request: Request) {
        let answer = self.answer(lobby, &request);
        respond(request, answer);
    }

    fn answer(&self, lobby: &mut Lobby, request: &Request) -> Result<String, Refusal> {
        let (client, verb, json) = (request.client(), verb(request), argument(request));
        let id = CallerId::alone(client.id());
        if let Some(event) = event_of(verb) {
            let message = parse(json)?;
            let (room, from) = lobby.place(id)?;
            let (receivers, json) = address(room, from, message)?;
            receivers.for_each(|member| member.emit(event, &json));
        } else if let Some(way) = Way::of(verb) {
            let application = self.apply(way, client, Caller::alone(client), json)?;
            if lobby.place(id).is_ok() {
                return Err(already_in_room());
            }
            application.enter(lobby)?;
            return lobby.place(id).map(|(room, seat)| welcome(room, seat));
        } else if verb == "list" {
            return Ok(to_json(&lobby.list(&parse(json)?)));
        } else {
            let live = &self.live;
            act(lobby, verb, id, json, live, &mut |header, players| live.start(header, players))?;
        }
        Ok(to_json(&()))
    }
}

impl Provider for Rooms {
    fn request(&self, request: Request) {
        if let Some(answer) = self.screen(&request).transpose() {
            respond(request, answer);
        } else if let Some((shared, this)) = self.in_cluster() {
            shared.request(this, request);
        } else {
            self.serve_in_order(request);
        }
    }

    fn disconnected(&self, client: ClientId) {
        if let Some((shared, this)) = self.in_cluster() {
            return shared.disconnected(this, client);
        }
        let mut lobby = self.lobby.lock();
        self.held.lock().remove(&client);
        lobby.disconnect(CallerId::alone(client), self.clock.now());
    }
}

fn verb(request: &Request) -> &str {
    request.name().strip_prefix(PREFIX).unwrap_or_default()
}

fn argument(request: &Request) -> &str {
    request.data().unwrap_or("null")
}

fn respond(request: Request, answer: Result<String, Refusal>) {
    request.respond(answer.map_err(|refusal| to_json(&refusal)));
}

/// The RPCs by which a client changes the room that it is in.
fn act(
    lobby: &mut Lobby,
    verb: &str,
    caller: CallerId,
    json: &str,
    live: &Live,
    start: &mut Starter<'_>,
) -> Result<(), Refusal> {
    match verb {
        "leave" => lobby.leave(caller),
        "ready" => lobby.change(caller, |room, seat| {
            let Ready { ready } = parse(json)?;
            room.set_ready(seat, ready, live, start)
        }),
        "setPlayer" => lobby.change(caller, |room, seat| set_player(room, seat, parse(json)?)),
        "setRoom" => lobby.change(caller, |room, seat| set_room(room, seat, parse(json)?)),
        "kick" => {
            let Kick { seat: target } = parse(json)?;
            let (room, seat) = lobby.place(caller)?;
            require_host(room, seat)?;
            checks::require(target != seat, || "the host cannot kick itself: leave".into())?;
            let kicked = room.members.remove(&target).ok_or_else(|| no_such_seat(target))?;
            room.ban(&kicked);
            lobby.dismiss(&kicked, Code::Kicked.because("the host removed this player"));
            lobby.change(caller, |_, _| Ok(()))
        }
        _ => Err(no_such_rpc(verb)),
    }
}

/// The event that an RPC sends to other players, if it is one of those.
fn event_of(verb: &str) -> Option<&'static str> {
    match verb {
        "send" => Some(MESSAGE_EVENT),
        "signal" => Some(SIGNAL_EVENT),
        _ => None,
    }
}

/// Who gets a message, and what they get.
fn address(
    room: &Room,
    from: Seat,
    Outgoing { to, data }: Outgoing,
) -> Result<(impl Iterator<Item = &Member>, String), Refusal> {
    if let Some(to) = to.filter(|to| !room.members.get(to).is_some_and(Member::is_connected)) {
        return Err(no_such_seat(to));
    }
    let receivers = room.members.iter().filter(move |&(&seat, member)| {
        member.is_connected() && to.map_or(seat != from, |to| seat == to)
    });
    Ok((receivers.map(|(_, member)| member), to_json(&Incoming { from, data })))
}

fn set_player(room: &mut Room, seat: Seat, change: PlayerChange) -> Result<(), Refusal> {
    change.name.iter().try_for_each(|name| checks::name(name))?;
    checks::metadata(change.metadata.as_ref(), MAX_PLAYER_METADATA_BYTES)?;
    let member = room.members.get_mut(&seat).ok_or_else(|| no_such_seat(seat))?;
    member.metadata = change.metadata.or(member.metadata.take());
    if let Some(name) = change.name {
        member.name = name;
    }
    Ok(())
}

fn set_room(room: &mut Room, seat: Seat, change: RoomChange) -> Result<(), Refusal> {
    require_host(room, seat)?;
    checks::metadata(change.metadata.as_ref(), MAX_ROOM_METADATA_BYTES)?;
    let settings = &mut room.settings;
    settings.public = change.public.unwrap_or(settings.public);
    settings.metadata = change.metadata.or(settings.metadata.take());
    Ok(())
}

fn require_host(room: &Room, seat: Seat) -> Result<(), Refusal> {
    if room.booking.is_some() {
        return Err(
            Code::NotHost.because("a backend set this room up, and no player may change it")
        );
    }
    if seat == room.host { Ok(()) } else { Err(Code::NotHost.because("only the host may do that")) }
}

fn no_such_rpc(verb: &str) -> Refusal {
    Code::BadRequest.because(format!("rooms have no RPC {verb:?}"))
}

fn no_such_seat(seat: Seat) -> Refusal {
    Code::NoSuchSeat.because(format!("nobody is in {seat}"))
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    serde_json::from_str(json).map_err(|error| Code::BadRequest.because(error.to_string()))
}
