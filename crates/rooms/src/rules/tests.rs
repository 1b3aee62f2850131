//! The rules alone: a room and a change go in, and a room comes out.

use std::net::Ipv4Addr;
use std::time::Duration;

use serde_json::{Value, json};
use tickseal_cluster::NodeId;
use tickseal_sim::{Hex, Seat};

use super::*;
use crate::limits::{DEFAULT_COUNTDOWN, MAX_BANS, SEAT_KEPT_FOR};
use crate::protocol::{ErrorCode, Verb};

#[derive(Default)]
struct Scenario {
    room: Option<Room>,
    now: Duration,
}

fn id(number: u8) -> CallerId {
    CallerId { node: NodeId(0), number: number.into() }
}

fn rules() -> Value {
    json!({ "mode": "mesh", "module": "script:chess", "options": "", "tickMicros": 16_667, "deadlineMs": 400 })
}

impl Scenario {
    /// A room for matches of three, which the connections 0 to `players` have joined.
    fn with(players: u8) -> Self {
        let mut scenario = Self::default();
        (0..players).for_each(|number| _ = scenario.join(number, None).unwrap());
        scenario
    }

    fn booked_for(users: [&str; 2]) -> Self {
        let request = json!({ "game": "chess", "rules": rules(), "users": users });
        let request = serde_json::from_str(&request.to_string()).unwrap();
        let booked = Room::booked(request, None, "X".into(), Hex([7; 16]), Duration::ZERO);
        Self { room: Some(booked.unwrap().0), ..Self::default() }
    }

    fn apply(&mut self, change: Change) -> Result<Option<NewMatch>, ErrorCode> {
        let outcome =
            apply(self.room.clone(), &change, self.now).map_err(|refusal| refusal.code)?;
        self.room = outcome.room;
        Ok(match outcome.effect {
            Some(Effect::Match(new_match)) => Some(*new_match),
            _ => None,
        })
    }

    /// The connection `number` joins with a key of its own, and with `user` if that is vouched for.
    fn join(&mut self, number: u8, user: Option<&str>) -> Result<Seat, ErrorCode> {
        let room = json!({ "size": 3, "rules": rules() });
        let entry = json!({ "protocol": 1, "game": "chess", "code": "X", "room": room });
        let entry = serde_json::from_str(&entry.to_string()).unwrap();
        let caller = Caller {
            id: id(number),
            user: user.unwrap_or("open").into(),
            authenticated: user.is_some(),
            address: Ipv4Addr::LOCALHOST.into(),
        };
        let mut application =
            Application::new(EntryKind::Join, entry, caller, Hex([0; 32]), None, "".into())
                .unwrap();
        application.member.identity = Some(Identity::Key(Hex([number; 32])));
        self.apply(Change::Enter(Box::new(application)))?;
        Ok(self.room().seat_of(id(number)).unwrap())
    }

    fn ask(
        &mut self,
        number: u8,
        verb: Verb,
        argument: Value,
    ) -> Result<Option<NewMatch>, ErrorCode> {
        self.apply(Change::Request(
            id(number),
            Request::parse(verb, &argument.to_string()).unwrap(),
        ))
    }

    fn ready(&mut self, number: u8) -> Result<Option<NewMatch>, ErrorCode> {
        self.ask(number, Verb::Ready, json!({ "ready": true }))
    }

    fn wait_until(&mut self, now: Duration) {
        self.now = now;
        self.apply(Change::Timeout).unwrap();
    }

    fn room(&self) -> &Room {
        self.room.as_ref().unwrap()
    }
}

#[test]
fn the_last_player_to_be_ready_in_a_full_room_starts_a_match_that_the_host_seals() {
    let mut scenario = Scenario::with(2);
    assert!(scenario.ready(0).unwrap().is_none() && scenario.ready(1).unwrap().is_none());
    scenario.join(2, None).unwrap();
    scenario.now = Duration::from_secs(5);
    let header = scenario.ready(2).unwrap().unwrap().header;
    assert_eq!(u128::from(header.start_ms), (scenario.now + DEFAULT_COUNTDOWN).as_millis());
    assert_eq!((header.sealer, header.starters.len()), (Some(Seat(0)), 3));
    assert!(scenario.room().members().all(|member| !member.ready));
}

#[test]
fn a_dropped_connection_takes_ready_back_and_its_seat_is_kept_until_the_timeout() {
    let mut scenario = Scenario::with(2);
    scenario.ready(1).unwrap();
    scenario.apply(Change::Disconnect(id(1))).unwrap();
    assert_eq!(scenario.ready(1).err(), Some(ErrorCode::NotInRoom));
    assert_eq!(scenario.room().next_timeout(), Some(SEAT_KEPT_FOR));

    scenario.wait_until(SEAT_KEPT_FOR - Duration::from_nanos(1));
    assert!(!scenario.room().members[&Seat(1)].ready);
    scenario.wait_until(SEAT_KEPT_FOR);
    assert_eq!((scenario.room().members.len(), scenario.room().next_timeout()), (1, None));
}

#[test]
fn the_lowest_connected_seat_succeeds_a_host_who_leaves() {
    let mut scenario = Scenario::with(3);
    scenario.apply(Change::Disconnect(id(1))).unwrap();
    scenario.ask(0, Verb::Leave, Value::Null).unwrap();
    assert_eq!(scenario.room().host, Seat(2));
}

#[test]
fn a_ban_covers_an_authenticated_user_until_newer_bans_push_it_out() {
    let mut scenario = Scenario::with(1);
    scenario.join(1, Some("eve")).unwrap();
    scenario.ask(0, Verb::Kick, json!({ "seat": 1 })).unwrap();
    for number in (10..).take(MAX_BANS) {
        assert_eq!(scenario.join(2, Some("eve")), Err(ErrorCode::Kicked));
        scenario.join(number, None).unwrap();
        scenario.ask(0, Verb::Kick, json!({ "seat": 1 })).unwrap();
    }
    assert_eq!(scenario.join(2, Some("eve")), Ok(Seat(1)));
}

#[test]
fn a_booked_room_seats_its_users_in_their_order_for_one_match() {
    let mut scenario = Scenario::booked_for(["ada", "bob"]);
    assert_eq!(scenario.join(0, None), Err(ErrorCode::NotInvited));
    assert_eq!(scenario.join(1, Some("bob")), Ok(Seat(1)));
    assert_eq!(scenario.join(2, Some("ada")), Ok(Seat(0)));
    assert_eq!(scenario.ask(1, Verb::Kick, json!({ "seat": 0 })).err(), Some(ErrorCode::NotHost));
    scenario.ready(1).unwrap();
    assert_eq!(scenario.ready(2).unwrap().unwrap().booked_id, Some(Hex([7; 16])));
    assert_eq!(scenario.ready(1).err(), Some(ErrorCode::BookingOver));
}

#[test]
fn a_booked_room_stays_while_it_is_empty_until_its_time_is_up() {
    let mut scenario = Scenario::booked_for(["ada", "bob"]);
    let timeout = scenario.room().next_timeout().unwrap();
    scenario.wait_until(timeout - Duration::from_nanos(1));
    assert!(scenario.room.is_some());
    scenario.wait_until(timeout);
    assert!(scenario.room.is_none());
}
