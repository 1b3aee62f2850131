//! Rooms, as RPCs and events on the hub. `docs/rooms.md` describes them for clients.

mod booking;
mod checks;
mod entering;
mod limits;
mod lobby;
mod lookup;
mod member;
mod overview;
mod protocol;
mod room;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tickseal_hub::{Client, ClientId, Hub, Provider, Request};
use tickseal_sim::Seat;
use tickseal_sim::replay::{Hash, sha256};

pub use self::booking::{Booked, BookingError, BookingRequest};
use self::entering::Way;
pub use self::limits::RoomLimits;
use self::limits::{MAX_PLAYER_METADATA_BYTES, MAX_REQUEST_BYTES, MAX_ROOM_METADATA_BYTES};
use self::lobby::Lobby;
pub use self::overview::{RoomCounts, RoomSummary};
use self::protocol::{
    Code, Incoming, Kick, MESSAGE_EVENT, Outgoing, PREFIX, PlayerChange, Ready, Refusal,
    RoomChange, SIGNAL_EVENT, to_json,
};
use self::room::Room;
use crate::clock::Clock;
use crate::{Games, Live, RateLimit, random};

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// The provider of every `tickseal/rooms/` RPC.
pub struct Rooms {
    this: Weak<Self>,
    lobby: Mutex<Lobby>,
    /// Entries that wait for a [`lookup`].
    held: Mutex<HashMap<ClientId, Request>>,
    games: Arc<Games>,
    live: Arc<Live>,
    clock: Clock,
    entries: RateLimit,
    /// Makes challenges differ from those of any other run or server.
    salt: [u8; 32],
}

impl Rooms {
    /// Serves rooms on `hub`, and hands their matches to `live`.
    pub fn provide(hub: &Hub, live: Arc<Live>, games: Arc<Games>, limits: RoomLimits) -> Arc<Self> {
        let rooms = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            held: Mutex::default(),
            lobby: Mutex::new(Lobby::new(limits.max_rooms)),
            games,
            clock: live.clock(),
            live,
            entries: RateLimit::per_minute(limits.entries_per_minute),
            salt: random(),
        });
        hub.provide(PREFIX, rooms.clone());
        rooms
    }

    /// Frees the seats of players who stay away, until it is dropped.
    pub async fn keep_sweeping(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.lobby.lock().sweep(self.clock.now());
        }
    }

    /// What a client signs to prove its key. No two connections get the same, so a proof that is
    /// overheard is of no use.
    fn challenge(&self, client: &Client) -> Hash {
        sha256(&[&self.salt, format!("{:?}", client.id()).as_bytes()].concat())
    }

    /// The answer leaves under the lock, so that it never overtakes a newer state event.
    fn serve(&self, lobby: &mut Lobby, request: Request) {
        let answer = self.answer(lobby, &request);
        request.respond(answer.map_err(|refusal| to_json(&refusal)));
    }

    fn answer(&self, lobby: &mut Lobby, request: &Request) -> Result<String, Refusal> {
        let (client, json) = (request.client(), request.data().unwrap_or("null"));
        checks::require(json.len() <= MAX_REQUEST_BYTES, || {
            format!("the request has {} bytes; the limit is {MAX_REQUEST_BYTES}", json.len())
        })?;
        let verb = request.name().strip_prefix(PREFIX).unwrap_or_default();
        let looks_for_rooms = matches!(verb, "create" | "join" | "quickMatch" | "list");
        if looks_for_rooms && !self.entries.allows(client.address()) {
            return Err(Code::RateLimited.because("too many requests for rooms: wait a minute"));
        }
        match verb {
            "time" => Ok(to_json(&(self.clock.now().as_secs_f64() * 1000.0))),
            "challenge" => Ok(to_json(&self.challenge(client))),
            "list" => Ok(to_json(&lobby.list(&parse(json)?))),
            "create" => self.enter(lobby, Way::Create, client, json),
            "join" => self.enter(lobby, Way::Join, client, json),
            "quickMatch" => self.enter(lobby, Way::QuickMatch, client, json),
            _ => self.act(lobby, verb, client.id(), json).map(|()| to_json(&())),
        }
    }

    /// The RPCs of a client that is in a room.
    fn act(
        &self,
        lobby: &mut Lobby,
        verb: &str,
        client: ClientId,
        json: &str,
    ) -> Result<(), Refusal> {
        match verb {
            "send" => pass_on(lobby, client, MESSAGE_EVENT, parse(json)?),
            "signal" => pass_on(lobby, client, SIGNAL_EVENT, parse(json)?),
            "leave" => lobby.leave(client),
            "ready" => lobby.change(client, |room, seat| {
                let Ready { ready } = parse(json)?;
                room.set_ready(seat, ready, &self.live)
            }),
            "setPlayer" => lobby.change(client, |room, seat| set_player(room, seat, parse(json)?)),
            "setRoom" => lobby.change(client, |room, seat| set_room(room, seat, parse(json)?)),
            "kick" => {
                let Kick { seat: target } = parse(json)?;
                let (room, seat) = lobby.place(client)?;
                require_host(room, seat)?;
                checks::require(target != seat, || "the host cannot kick itself: leave".into())?;
                let kicked = room.members.remove(&target).ok_or_else(|| no_such_seat(target))?;
                room.ban(&kicked);
                lobby.dismiss(&kicked, Code::Kicked.because("the host removed this player"));
                lobby.change(client, |_, _| Ok(()))
            }
            _ => Err(Code::BadRequest.because(format!("rooms have no RPC {verb:?}"))),
        }
    }
}

impl Provider for Rooms {
    fn request(&self, request: Request) {
        if let Some(request) = self.hold_for_lookup(request) {
            self.serve(&mut self.lobby.lock(), request);
        }
    }

    fn disconnected(&self, client: ClientId) {
        self.held.lock().remove(&client);
        self.lobby.lock().disconnect(client, self.clock.now());
    }
}

fn pass_on(
    lobby: &mut Lobby,
    sender: ClientId,
    event: &str,
    message: Outgoing,
) -> Result<(), Refusal> {
    let (room, from) = lobby.place(sender)?;
    let json = to_json(&Incoming { from, data: message.data });
    match message.to {
        Some(to) => {
            let member = room.members.get(&to).filter(|member| member.is_connected());
            member.ok_or_else(|| no_such_seat(to))?.emit(event, &json);
        }
        None => {
            let others = room.members.iter().filter(|&(&seat, _)| seat != from);
            others.for_each(|(_, member)| member.emit(event, &json));
        }
    }
    Ok(())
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

fn no_such_seat(seat: Seat) -> Refusal {
    Code::NoSuchSeat.because(format!("nobody is in {seat}"))
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    serde_json::from_str(json).map_err(|error| Code::BadRequest.because(error.to_string()))
}
