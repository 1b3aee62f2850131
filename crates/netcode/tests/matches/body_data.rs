//! The data that a script attaches to its bodies.

use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Lobby, Simulation};
use tickseal_netcode::{MatchTime, Via, View};
use tickseal_sim::format::Mode;
use tickseal_sim::{Body, Seat, body_data};

use crate::scripts::script;
use crate::tally::{Altered, bot, seconds};

const CONSTANT: &str = "\"never changes\"";

/// One value that stays, one that goes back and forth, and one that comes and goes.
fn data_at(tick: u32) -> Vec<(u32, Vec<u8>)> {
    let mut data = vec![(0, CONSTANT.into()), (1, (tick / 7 % 2).to_string().into())];
    data.extend((tick % 20 < 10).then(|| (2, b"true".into())));
    data
}

fn start(mode: Mode, format: u32, conditions: Conditions) -> Simulation {
    let mut plan = script(2, 6000);
    (plan.rules.mode, plan.conditions) = (mode, conditions);
    plan.lobby = (format == 2).then(|| Lobby { join_in_progress: false, ..Lobby::open(2, 2) });
    let add_data = |tick, view: &mut Vec<u8>| {
        body_data::append(view, data_at(tick).iter().map(|(id, json)| (*id, &json[..])));
    };
    Simulation::new(&plan, move |_| Altered::with_view(add_data)).expect("the plan is valid")
}

/// The tick that a view shows, once its data is found to be that tick's.
fn checked_tick(View { bodies, .. }: View) -> Option<u32> {
    let tick = Body::decode_all(&bodies).next()?.value as u32;
    let data: Vec<_> = body_data::entries(&bodies).map(|(id, json)| (id, json.to_vec())).collect();
    assert_eq!((data, Body::decode_all(&bodies).count()), (data_at(tick), 1), "tick {tick}");
    Some(tick)
}

#[test]
fn data_is_that_of_the_tick_that_is_drawn_through_loss_rollbacks_and_a_reload() {
    let [delay, jitter] = [60, 80].map(Duration::from_millis);
    for (mode, format) in
        [(Mode::Mesh, 1), (Mode::Refereed, 1), (Mode::Hosted, 1), (Mode::Hosted, 2)]
    {
        let mut played =
            start(mode, format, Conditions { delay, jitter, loss: 0.2, duplication: 0.1 });
        let mut newest = [None; 2];
        for step in 0..1000 {
            if step == 500 {
                played.reload(Seat(1)).unwrap();
            }
            played.step(bot);
            let client = &played.peers[1].client;
            newest = [client.view(played.now()), client.confirmed_view()].map(checked_tick);
        }
        assert!(newest.iter().all(|&tick| tick > Some(350)), "{mode:?} {newest:?}");
    }
}

#[test]
fn in_hosted_data_that_has_not_changed_is_not_sent_again() {
    let mut played = start(Mode::Hosted, 2, Conditions::default());
    played.run_until(seconds(1), bot);
    let (mut server, client) = (played.server.take().unwrap(), &mut played.peers[1].client);
    for now in (101..300).map(|step| MatchTime(step * 10_000)) {
        client.update(now, None);
        for (_, frame) in client.transmit(now) {
            server.receive(Seat(1), &frame, now).unwrap();
        }
        server.update(now);
        for (_, frame) in server.transmit(now).iter().filter(|frame| frame.0 == Seat(1)) {
            assert!(!frame.windows(CONSTANT.len()).any(|bytes| bytes == CONSTANT.as_bytes()));
            client.receive(Via::Socket, frame, now).unwrap();
        }
    }
    assert!(checked_tick(client.confirmed_view()) > Some(160));
}
