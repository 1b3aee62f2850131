//! Peers that send what they should not.

use proptest::prelude::*;
use tickseal_netcode::{MatchTime, Outcome, Refusal, Session, StartError};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Command, Native, Seat};

use crate::tally::{Tally, audit, bot, plan, seconds, seeded, start};

/// A fresh session for one of three seats.
fn session(seat: u8) -> Session {
    start(&plan(3, 600)).peers.swap_remove(seat.into()).session
}

/// Has `from` press `key` at `now`, and returns its packet for `to`.
fn packet(from: &mut Session, key: u8, now: MatchTime, to: u8) -> Vec<u8> {
    from.update(now, Command::new(&[key]).expect("one byte fits"));
    from.transmit(now).into_iter().find(|packet| packet.0 == Seat(to)).expect("it sends").1
}

#[test]
fn seals_count_only_from_the_sealer() {
    let seals = packet(&mut session(0), 1, seconds(1), 2);
    let mut receiver = session(2);
    assert_eq!(receiver.receive(Seat(1), &seals, seconds(1)), Err(Refusal::NotTheSealer));
    receiver.update(seconds(1), Command::NEUTRAL);
    assert_eq!(receiver.statistics().confirmed, 0);
    assert_eq!(receiver.receive(Seat(0), &seals, seconds(1)), Ok(()));
    receiver.update(seconds(1), Command::NEUTRAL);
    assert!(receiver.statistics().confirmed > 30);
}

#[test]
fn a_second_command_for_a_tick_and_one_far_ahead_are_refused() {
    let mut sealer = session(0);
    let mut send =
        |key, at| sealer.receive(Seat(1), &packet(&mut session(1), key, at, 0), seconds(1));
    assert_eq!(send(1, seconds(1)), Ok(()));
    assert_eq!(send(2, seconds(1)), Err(Refusal::Conflict));
    assert_eq!(send(1, seconds(9)), Err(Refusal::TooEarly));
}

#[test]
fn packets_of_another_match_or_from_no_seat_are_refused() {
    let mut other_match = start(&plan(3, 601)).peers.swap_remove(1).session;
    let stale = packet(&mut other_match, 1, seconds(1), 0);
    assert_eq!(session(0).receive(Seat(1), &stale, seconds(1)), Err(Refusal::OtherMatch));
    for from in [0, 3] {
        assert_eq!(session(0).receive(Seat(from), &stale, seconds(1)), Err(Refusal::NoSuchSeat));
    }
}

#[test]
fn a_seat_refuses_a_chain_with_a_command_that_it_did_not_send() {
    let (mut sealer, mut victim) = (session(0), session(1));
    packet(&mut victim, 1, seconds(1), 0);
    sealer.receive(Seat(1), &packet(&mut session(1), 2, seconds(1), 0), seconds(1)).unwrap();
    let forged = packet(&mut sealer, 0, seconds(2), 1);
    assert_eq!(victim.receive(Seat(0), &forged, seconds(2)), Err(Refusal::BadSeal));
    victim.update(seconds(2), Command::NEUTRAL);
    assert_eq!(victim.outcome(), Some(&Outcome::Forged));
    assert!(!victim.replay().contains("checkpoint"));
}

#[test]
fn a_changed_header_or_a_strangers_key_starts_nothing() {
    let plan = plan(2, 60);
    let begin = |header, seat| {
        Session::new(header, plan.seat_key(Seat(seat)), Native::<Tally>::boxed(), plan.settings)
            .err()
    };
    let mut changed = plan.header();
    changed.body.seed.0[0] ^= 1;
    assert!(matches!(begin(changed, 0), Some(StartError::Header(_))));
    assert!(matches!(begin(plan.header(), 2), Some(StartError::NoSeat)));
}

proptest! {
    #![proptest_config(seeded(30))]

    /// Real packets with bytes changed get much further than random ones do.
    #[test]
    fn whatever_one_seat_sends_the_others_finish_with_a_sound_replay(
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 150),
    ) {
        let mut played = start(&plan(3, 200));
        for (step, (place, byte)) in (0..).zip(changes) {
            played.run_until(MatchTime(step * 20_000), bot);
            // A call between its own turns takes packets that seat 2 then never sends unchanged.
            let now = played.now() + std::time::Duration::from_millis(60);
            for (to, mut bytes) in played.peers[2].session.transmit(now) {
                *place.get_mut(&mut bytes) = byte;
                played.peers[to.index()].session.receive(Seat(2), &bytes, now).ok();
            }
        }
        played.run(bot);
        let [sealer, other] = [0, 1].map(|seat| &played.peers[seat].session);
        prop_assert_eq!(other.outcome(), Some(&Outcome::Closed));
        prop_assert!(other.replay() == sealer.replay());
        let finding = audit(sealer.replay()).finding;
        prop_assert!(finding.verdict == Verdict::Verified || finding.seats == [Seat(2)], "{finding:?}");
    }

    #[test]
    fn whatever_the_sealer_sends_nothing_panics_and_what_is_kept_is_sound(
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 150),
    ) {
        let mut played = start(&plan(2, 200));
        for (step, (place, byte)) in (0..).zip(changes) {
            played.run_until(MatchTime(step * 20_000), bot);
            let now = played.now() + std::time::Duration::from_millis(60);
            for (_, mut bytes) in played.peers[0].session.transmit(now) {
                *place.get_mut(&mut bytes) = byte;
                played.peers[1].session.receive(Seat(0), &bytes, now).ok();
            }
        }
        played.run(bot);
        prop_assert_ne!(audit(played.peers[1].session.replay()).finding.verdict, Verdict::Tampered);
    }
}
