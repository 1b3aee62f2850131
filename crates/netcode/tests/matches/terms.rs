//! Changing the sealer.

use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Simulation};
use tickseal_netcode::{MatchTime, Notice, Outcome};
use tickseal_sim::Seat;
use tickseal_sim::format::{Close, Input, Line, Seal, Signed, Term, Writer};
use tickseal_sim::verify::Verdict;

use crate::tally::{audit, bot, common_replay, inputs_of, lines, plan, seconds, start, statistics};

/// Three seats, two seconds into ten, on a good network.
fn under_way() -> Simulation {
    let mut plan = plan(3, 600);
    plan.conditions = Conditions { delay: Duration::from_millis(30), ..Conditions::default() };
    let mut played = start(&plan);
    played.run_until(seconds(2), bot);
    played
}

pub(crate) fn terms(replay: &str) -> Vec<Term> {
    let term = |line| if let Line::Term(term) = line { Some(term.body) } else { None };
    lines(replay).into_iter().filter_map(term).collect()
}

fn rewinds(played: &Simulation, seat: usize) -> Vec<(u32, u32)> {
    let ticks = |notice: &Notice| match *notice {
        Notice::Rewind { from, to } => Some((from, to)),
        _ => None,
    };
    played.peers[seat].notices.iter().filter_map(ticks).collect()
}

fn is_whole(inputs: &[Input]) -> bool {
    inputs.iter().all(|input| matches!(input, Input::Command(_)))
}

fn isolate(seat: u8) -> Vec<(Option<Seat>, Option<Seat>)> {
    let others = Seat::all(3).map(Some).chain([None]);
    others.flat_map(|other| [(Some(Seat(seat)), other), (other, Some(Seat(seat)))]).collect()
}

#[test]
fn a_sealer_that_hides_hands_over_without_the_server_and_nothing_is_lost() {
    let mut played = under_way();
    played.server = None;
    played.peers[0].is_hidden = true;
    played.run(bot);
    let replay = common_replay(&played, 0..3);
    assert_eq!(terms(&replay).iter().map(|term| term.number).collect::<Vec<_>>(), [1]);
    assert!((1..3).all(|seat| is_whole(&inputs_of(&replay, seat))));
    assert!((0..3).all(|seat| rewinds(&played, seat).is_empty()));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_sealer_that_leaves_hands_over_and_signs_its_departure() {
    let mut played = under_way();
    played.peers[0].client.leave(seconds(2));
    played.run(bot);
    assert_eq!(played.peers[0].client.outcome(), Some(&Outcome::Left));
    assert_eq!(audit(common_replay(&played, 1..3)).finding.verdict, Verdict::Verified);
}

#[test]
fn a_frozen_sealer_is_replaced_before_anybodys_game_stands_still() {
    let mut played = under_way();
    played.peers[0].is_frozen = true;
    while played.now() < seconds(7) {
        played.step(bot);
        let due = (played.now().0 / 16_667) as u32;
        assert!((1..3).all(|seat| statistics(&played, seat).tick >= due), "at tick {due}");
    }
    played.peers[0].is_frozen = false;
    played.run(bot);
    assert!(played.now() < MatchTime(10_500_000));
    let replay = common_replay(&played, 0..3);
    assert!(matches!(terms(&replay)[..], [term] if term.is_grant()));
    assert!((1..3).all(|seat| is_whole(&inputs_of(&replay, seat))));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_reloaded_sealer_gives_way_and_plays_on() {
    let mut played = under_way();
    played.reload(Seat(0)).unwrap();
    played.run(bot);
    let replay = common_replay(&played, 0..3);
    assert_ne!(terms(&replay)[0].sealer, Seat(0));
    assert!(is_whole(&inputs_of(&replay, 0)[300..]));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_sealer_that_was_cut_off_drops_what_it_sealed_alone_and_tells_its_game() {
    let mut played = under_way();
    played.network.cuts = isolate(0);
    played.run_until(seconds(7), bot);
    played.network.cuts.clear();
    played.run(bot);
    assert!(matches!(rewinds(&played, 0)[..], [(400.., 100..130)]), "{:?}", rewinds(&played, 0));
    assert_eq!(audit(common_replay(&played, 0..3)).finding.verdict, Verdict::Verified);
}

#[test]
fn a_new_sealer_extends_the_longest_chain_that_it_can_reach() {
    let mut played = under_way();
    played.peers[1].is_frozen = true;
    played.run_until(seconds(5), bot);
    // Seat 2 has three more seconds of seals, but only seat 1 can ask the server.
    played.network.cuts = vec![(Some(Seat(2)), None)];
    (played.peers[0].is_frozen, played.peers[1].is_frozen) = (true, false);
    played.run_until(seconds(9), bot);
    played.peers[0].is_frozen = false;
    played.run(bot);
    let replay = common_replay(&played, 0..3);
    assert_eq!(terms(&replay)[0].sealer, Seat(1));
    assert!(is_whole(&inputs_of(&replay, 0)[..275]));
    assert!(rewinds(&played, 2).iter().all(|(from, to)| from - to < 20));
}

#[test]
fn with_sealer_and_server_gone_play_pauses_until_one_is_back() {
    for is_server_back in [true, false] {
        let mut played = under_way();
        (played.server, played.peers[0].is_frozen) = (None, true);
        played.run_until(seconds(100), bot);
        assert!(statistics(&played, 1).is_stalled && statistics(&played, 1).confirmed < 125);
        if is_server_back {
            played.start_server();
            played.run_until(seconds(104), bot);
            assert_eq!(statistics(&played, 1).confirmed, 600);
        }
        played.peers[0].is_frozen = false;
        played.run(bot);
        // Where the others could go on, they have finished without the sealer's signature.
        let verdict = if is_server_back { Verdict::Unconfirmed } else { Verdict::Verified };
        assert_eq!(audit(common_replay(&played, 0..3)).finding.verdict, verdict);
    }
}

#[test]
fn after_five_minutes_of_that_the_others_give_up_with_what_they_have() {
    let mut played = under_way();
    (played.server, played.peers[0].is_frozen) = (None, true);
    played.run(bot);
    let client = &played.peers[1].client;
    assert_eq!(client.outcome(), Some(&Outcome::SealerLost));
    let report = audit(client.replay().unwrap());
    assert_eq!(report.finding.verdict, Verdict::Incomplete);
    assert!(report.ticks > 100);
}

#[test]
fn a_seat_that_comes_back_after_all_have_gone_starts_no_match_of_its_own() {
    let mut played = under_way();
    played.peers[2].is_frozen = true;
    played.run(bot);
    played.run_until(seconds(30), bot);
    (0..20).for_each(|_| played.step(bot));
    played.peers.iter_mut().for_each(|peer| peer.is_frozen = !peer.is_frozen);
    played.run(bot);
    assert_eq!(played.peers[2].client.outcome(), Some(&Outcome::Over));
}

#[test]
fn a_tick_too_many_is_put_down_to_the_seat_that_closed_the_replay() {
    let mut played = under_way();
    played.run(bot);
    let (plan, mut lines) = (plan(3, 600), lines(&common_replay(&played, 0..3)));
    let (id, term) =
        (plan.header().body.match_id, Term { number: 20_000, occupant: None, sealer: Seat(2) });
    lines.pop();
    lines.push(Line::Seal(Seal { inputs: vec![Input::Missing; 3], tick: 601 }));
    lines.push(Line::Term(Signed::new(term, id, &plan.issuer_key())));
    let mut writer = Writer::default();
    lines.iter().for_each(|line| writer.push(line));
    let close = Close { digest: writer.digest(), tick: 601 };
    writer.push(&Line::Close(Signed::new(close, id, &plan.seat_key(Seat(2)))));
    let finding = audit(writer.into_text()).finding;
    assert_eq!((finding.verdict, finding.seats), (Verdict::Diverged, vec![Seat(2)]));
}

#[test]
fn a_term_that_its_sealer_made_up_is_tampering() {
    let mut played = under_way();
    played.peers[0].is_frozen = true;
    played.run(bot);
    let (plan, mut writer) = (plan(3, 600), Writer::default());
    for mut line in lines(&common_replay(&played, 1..3)) {
        if let Line::Term(term) = &mut line {
            *term = Signed::new(
                term.body,
                plan.header().body.match_id,
                &plan.seat_key(term.body.sealer),
            );
        }
        writer.push(&line);
    }
    let finding = audit(writer.into_text()).finding;
    assert_eq!(finding.verdict, Verdict::Tampered);
    assert!(finding.message.contains("neither granted nor handed over"));
}
