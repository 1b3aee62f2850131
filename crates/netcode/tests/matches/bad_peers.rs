//! Peers that send what they should not.

use std::time::Duration;

use proptest::prelude::*;
use tickseal_netcode::simulation::Simulation;
use tickseal_netcode::{Client, MatchTime, Outcome, Refusal, StartError, Via, join};
use tickseal_sim::format::Mode;
use tickseal_sim::verify::{Report, Verdict};
use tickseal_sim::{Command, Native, Seat};

use crate::tally::{
    MODES, Tally, audit, bot, common_replay, open_plan, plan, replay, seconds, seeded, start,
};

/// A fresh client for one of three seats.
fn client(seat: u8) -> Box<dyn Client> {
    start(&plan(3, 600)).peers.swap_remove(seat.into()).client
}

fn link(seat: u8) -> Via {
    Via::Link(Seat(seat))
}

/// Has `from` press `key` at `now`, and returns its packet for `to`.
fn packet(from: &mut dyn Client, key: u8, now: MatchTime, to: u8) -> Vec<u8> {
    from.update(now, Command::new(&[key]));
    from.transmit(now).into_iter().find(|packet| packet.0 == link(to)).expect("it sends").1
}

#[test]
fn seals_count_only_from_the_sealer() {
    let seals = packet(&mut *client(0), 1, seconds(1), 2);
    let mut receiver = client(2);
    let mut confirmed_after = |from| {
        receiver.receive(link(from), &seals, seconds(1)).unwrap();
        receiver.update(seconds(1), None);
        receiver.statistics(seconds(1)).confirmed
    };
    assert_eq!(confirmed_after(1), 0);
    assert!(confirmed_after(0) > 30);
}

#[test]
fn a_second_command_for_a_tick_and_one_far_ahead_are_refused() {
    let mut sealer = client(0);
    let mut send =
        |key, at, now| sealer.receive(link(1), &packet(&mut *client(1), key, at, 0), now);
    assert_eq!(send(1, seconds(1), seconds(1)), Ok(()));
    assert_eq!(send(2, seconds(1), seconds(3)), Err(Refusal::Conflict));
    assert_eq!(send(1, seconds(19), seconds(5)), Err(Refusal::TooEarly));
}

#[test]
fn packets_of_another_match_or_from_no_seat_are_refused() {
    let mut other_match = start(&plan(3, 601)).peers.swap_remove(1).client;
    let stale = packet(&mut *other_match, 1, seconds(1), 0);
    assert_eq!(client(0).receive(link(1), &stale, seconds(1)), Err(Refusal::OtherMatch));
    for from in [0, 3] {
        assert_eq!(client(0).receive(link(from), &stale, seconds(1)), Err(Refusal::NoSuchSeat));
    }
}

#[test]
fn a_seat_refuses_a_chain_with_a_command_that_it_did_not_send() {
    let (mut sealer, mut victim) = (client(0), client(1));
    packet(&mut *victim, 1, seconds(1), 0);
    sealer.receive(link(1), &packet(&mut *client(1), 2, seconds(1), 0), seconds(1)).unwrap();
    let later = MatchTime(1_450_000);
    let forged = packet(&mut *sealer, 0, later, 1);
    assert_eq!(victim.receive(link(0), &forged, later), Err(Refusal::BadSeal));
    victim.update(later, None);
    assert_eq!(victim.outcome(), Some(&Outcome::Forged));
    assert!(!victim.replay().unwrap().contains("checkpoint"));
}

#[test]
fn a_changed_header_or_a_strangers_key_starts_nothing() {
    let plan = plan(2, 60);
    let begin = |header, seat| {
        let game = Some(Native::<Tally>::boxed());
        join(header, None, plan.seat_key(Seat(seat)), game, plan.settings).err()
    };
    let mut changed = plan.header();
    changed.body.start_ms += 1;
    assert!(matches!(begin(changed, 0), Some(StartError::Header(_))));
    assert!(matches!(begin(plan.header(), 2), Some(StartError::NoSeat)));
}

/// Whether seat 2's ending is all that keeps a replay from its result.
fn lacks_only_seat_2(Report { finding, participation, .. }: &Report) -> bool {
    let unsigned = participation.iter().filter(|stay| !stay.signed).map(|stay| stay.seat);
    finding.verdict == Verdict::Unconfirmed && finding.seats.is_empty() && unsigned.eq([Seat(2)])
}

#[test]
fn a_flood_is_dropped_unread_and_the_others_finish() {
    let mut played = start(&plan(3, 300));
    played.peers[2].is_frozen = true;
    let (mut read, mut forwarded) = (0, 0);
    while played.now() < seconds(4) {
        played.step(bot);
        let now = played.now();
        for _ in 0..100 {
            let refusal = played.peers[0].client.receive(link(2), &[7; 1000], now);
            read += usize::from(refusal != Err(Refusal::Flood));
            let server = played.server.as_mut().unwrap();
            forwarded += usize::from(server.receive(Seat(2), &[1; 1000], now).is_ok());
        }
    }
    assert!(read < 2000 && forwarded < 2000, "of 62,000: {read} read, {forwarded} forwarded");
    played.run(bot);
    assert!(lacks_only_seat_2(&audit(common_replay(&played, 0..2))));
}

#[test]
fn a_seat_that_asks_for_the_term_gets_none_while_the_sealer_answers() {
    let mut played = start(&plan(3, 600));
    // The seat hears no other, not even through the server.
    let mut greedy = client(2);
    played.peers[2].is_frozen = true;
    while !played.is_over() {
        played.step(bot);
        greedy.update(played.now(), None);
        for (via, frame) in greedy.transmit(played.now()) {
            let now = played.now();
            if via == Via::Socket {
                played.server.as_mut().unwrap().receive(Seat(2), &frame, now).unwrap();
            }
        }
    }
    assert!(!common_replay(&played, 0..2).contains(r#"{"term""#));
}

#[test]
fn a_sealer_cannot_take_its_seals_back_and_have_others_signed() {
    let (mut first, mut second) = (start(&plan(2, 600)), start(&plan(2, 600)));
    first.run_until(seconds(3), bot);
    // In this match the sealer pressed nothing, and the other seat's commands were all the same.
    second.run_until(
        seconds(3),
        |seat, view| {
            if seat == Seat(0) { Command::NEUTRAL } else { bot(seat, view) }
        },
    );
    std::mem::swap(&mut first.peers[0].client, &mut second.peers[0].client);
    first.run_until(seconds(8), bot);
    assert_eq!(first.peers[1].client.outcome(), Some(&Outcome::Forged));
}

/// Has `liar` send each of its packets with a byte changed, for three seconds.
fn garble(played: &mut Simulation, liar: u8, changes: Vec<(prop::sample::Index, u8)>) {
    for (step, (place, byte)) in (0..).zip(changes) {
        played.run_until(MatchTime(step * 20_000), bot);
        // A call between its own turns takes packets that it then never sends unchanged.
        let (now, soon) = (played.now(), played.now() + Duration::from_millis(60));
        for (via, mut bytes) in played.peers[usize::from(liar)].client.transmit(soon) {
            *place.get_mut(&mut bytes) = byte;
            match via {
                Via::Link(to) => played.peers[to.index()].client.receive(link(liar), &bytes, now),
                Via::Socket => {
                    played.server.as_mut().expect("it is up").receive(Seat(liar), &bytes, now)
                }
            }
            .ok();
        }
    }
}

proptest! {
    #![proptest_config(seeded(45))]

    /// Real packets with bytes changed get much further than random ones do.
    #[test]
    fn whatever_one_seat_sends_the_others_finish_with_a_sound_replay(
        mode in prop::sample::select(vec![Mode::Mesh, Mode::Refereed, Mode::Hosted]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 150),
    ) {
        let mut plan = plan(3, 200);
        plan.rules.mode = mode;
        let mut played = start(&plan);
        garble(&mut played, 2, changes);
        played.run(bot);
        let report = audit(common_replay(&played, 0..2));
        let is_excused = mode == Mode::Mesh && lacks_only_seat_2(&report);
        prop_assert!(report.finding.verdict == Verdict::Verified || is_excused, "{report:?}");
    }

    #[test]
    fn whatever_a_newcomer_sends_the_others_finish_with_a_sound_replay(
        mode in prop::sample::select(&MODES),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 150),
    ) {
        let mut played = start(&open_plan(mode, 3, 2, 200));
        played.admit(Seat(2), None).unwrap();
        garble(&mut played, 2, changes);
        played.run_until(seconds(30), bot);
        let report = audit(common_replay(&played, 0..2));
        let is_excused = mode == Mode::Mesh && lacks_only_seat_2(&report);
        prop_assert!(report.finding.verdict == Verdict::Verified || is_excused, "{report:?}");
    }

    #[test]
    fn whatever_the_sealer_sends_nothing_panics_and_what_is_kept_is_sound(
        is_open: bool,
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 150),
    ) {
        let mut played = start(&if is_open { open_plan(Mode::Mesh, 2, 1, 200) } else { plan(2, 200) });
        if is_open {
            played.admit(Seat(1), None).unwrap();
        }
        garble(&mut played, 0, changes);
        played.run(bot);
        prop_assert_ne!(audit(replay(&played, 1)).finding.verdict, Verdict::Tampered);
    }
}
