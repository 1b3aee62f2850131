//! Honest peers on bad networks.

use std::time::Duration;

use tickseal_netcode::simulation::{Conditions, Simulation};
use tickseal_netcode::{Notice, Outcome, Via};
use tickseal_sim::format::Input;
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Command, Presence, Seat};

use crate::tally::{
    audit, bot, common_replay, inputs_of, plan, play, replay, seconds, start,
    start_with_one_astray, statistics,
};

#[test]
fn with_delay_and_loss_peers_roll_back_and_end_on_one_hash() {
    let played = play(&plan(4, 600));
    let replay = common_replay(&played, 0..4);
    assert!(played.peers.iter().all(|peer| peer.client.statistics(played.now()).rollbacks > 50));
    let report = audit(&replay);
    assert_eq!((report.finding.verdict, report.ticks), (Verdict::Verified, 600));
    // Repeating commands makes up for every lost packet.
    assert!((0..4).all(|seat| !inputs_of(&replay, seat).contains(&Input::Missing)));
}

#[test]
fn input_delay_that_covers_the_lag_leaves_nothing_to_roll_back() {
    let mut plan = plan(3, 300);
    plan.conditions.loss = 0.0;
    plan.settings.input_delay = 8;
    let played = play(&plan);
    assert!(played.peers.iter().all(|peer| peer.client.statistics(played.now()).rollbacks == 0));
}

#[test]
fn a_short_history_holds_the_game_back_and_changes_no_outcome() {
    let mut plan = plan(2, 300);
    plan.settings.history = Some(3);
    let played = play(&plan);
    assert_eq!(audit(common_replay(&played, 0..2)).finding.verdict, Verdict::Verified);
    assert!(
        played.peers.iter().all(|peer| peer.client.statistics(played.now()).deepest_rollback <= 3)
    );
}

#[test]
fn seals_overrule_ones_own_commands_when_those_come_too_late() {
    let mut plan = plan(2, 300);
    plan.conditions.delay = Duration::from_millis(500);
    let replay = common_replay(&play(&plan), 0..2);
    assert!(inputs_of(&replay, 1).iter().all(|input| input.command() == Command::NEUTRAL));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_frozen_peer_stalls_nobody_and_catches_up() {
    let mut played = start(&plan(3, 1800));
    played.run_until(seconds(2), bot);
    played.peers[2].is_frozen = true;
    played.run_until(seconds(22), bot);
    assert!(statistics(&played, 1).confirmed > 1290);
    assert_eq!(
        played.peers[1].client.presence(),
        [Presence::Present, Presence::Present, Presence::Away]
    );

    played.peers[2].is_frozen = false;
    played.run(bot);
    let replay = common_replay(&played, 0..3);
    assert!(matches!(inputs_of(&replay, 2).last(), Some(Input::Command(_))));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_peer_that_stays_away_is_dropped_and_does_not_sign_for_it() {
    let mut played = start(&plan(2, 4200));
    played.run_until(seconds(2), bot);
    played.peers[1].is_frozen = true;
    played.run_until(seconds(65), bot);
    played.peers[1].is_frozen = false;
    played.run(bot);
    assert_eq!(played.peers[1].client.outcome(), Some(&Outcome::Dropped));
    let report = audit(common_replay(&played, [0]));
    assert_eq!(
        (report.finding.verdict, report.participation[1].signed),
        (Verdict::Unconfirmed, false)
    );
}

#[test]
fn a_peer_that_leaves_signs_its_departure() {
    let mut played = start(&plan(3, 600));
    played.run_until(seconds(3), bot);
    played.peers[1].client.leave(seconds(3));
    played.run(bot);
    assert_eq!(played.peers[1].client.outcome(), Some(&Outcome::Left));
    let replay = common_replay(&played, [0, 2]);
    assert_eq!(inputs_of(&replay, 1).last(), Some(&Input::Left));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn commands_of_the_greatest_size_get_through_among_the_most_seats() {
    let mut played = start(&plan(Seat::MAX_COUNT, 130));
    played.run(|seat, view| Command::new(&[seat.0 ^ view.tick as u8; Command::MAX_LEN]).unwrap());
    assert_eq!(audit(common_replay(&played, 0..16)).finding.verdict, Verdict::Verified);
}

#[test]
fn among_four_no_link_carries_4_kb_a_second() {
    let played = play(&plan(4, 1200));
    let busiest = played.peers.iter().flat_map(|peer| &peer.sent).max().unwrap();
    assert!(busiest / 20 < 4000, "{} bytes a second", busiest / 20);
}

#[test]
fn a_hidden_peer_is_away_at_once_and_nobody_waits_for_it() {
    let mut played = start(&plan(2, 400));
    played.run_until(seconds(2), bot);
    played.peers[1].is_hidden = true;
    played.run_until(seconds(4), bot);
    played.peers[1].is_hidden = false;
    played.run(bot);
    let inputs = inputs_of(&common_replay(&played, 0..2), 1);
    assert!(inputs[122..238].iter().all(|&input| input == Input::Away));
    assert!(inputs[270..].iter().all(|input| matches!(input, Input::Command(_))));
}

#[test]
fn a_reloaded_peer_takes_its_seat_again_and_signs_the_whole_match() {
    let mut played = start(&plan(3, 2400));
    played.run_until(seconds(30), bot);
    played.reload(Seat(1)).unwrap();
    played.run_until(seconds(32), bot);
    assert!(statistics(&played, 1).confirmed > 31 * 60);
    played.run(bot);
    let replay = common_replay(&played, 0..3);
    assert!(
        inputs_of(&replay, 1)[33 * 60..].iter().all(|input| matches!(input, Input::Command(_)))
    );
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_page_that_is_slow_to_take_a_seat_over_accuses_nobody_of_what_the_one_before_sent() {
    let mut played = start(&plan(2, 600));
    played.run_until(seconds(2), bot);
    let mut other =
        std::mem::replace(&mut played.peers[1].client, start(&plan(2, 600)).peers.remove(1).client);
    played.reload(Seat(1)).unwrap();
    std::mem::swap(&mut played.peers[1].client, &mut other);
    played.run_until(seconds(5), bot);
    played.peers[1].client = other;
    played.run(bot);
    assert_eq!(audit(common_replay(&played, 0..2)).finding.verdict, Verdict::Verified);
}

#[test]
fn while_a_link_is_down_commands_go_through_the_server() {
    let mut plan = plan(2, 600);
    plan.conditions = Conditions { delay: Duration::from_millis(30), ..Conditions::default() };
    let mut played = start(&plan);
    played.run_until(seconds(2), bot);
    played.network.cuts = vec![(Some(Seat(1)), Some(Seat(0)))];
    played.run_until(seconds(5), bot);
    assert_eq!(statistics(&played, 0).links[0].via, Some(Via::Socket));
    played.network.cuts.clear();
    played.run(bot);
    assert_eq!(statistics(&played, 0).links[0].via, Some(Via::Link(Seat(1))));
    let inputs = inputs_of(&common_replay(&played, 0..2), 1);
    assert!(inputs.iter().all(|input| matches!(input, Input::Command(_))));
    assert_eq!(statistics(&played, 0).term, 0);
}

#[test]
fn the_statistics_show_round_trip_and_loss() {
    let mut plan = plan(2, 1200);
    plan.conditions.loss = 0.2;
    let mut played = start(&plan);
    played.peers[1].clock_error = 70_000;
    played.run_until(seconds(10), bot);
    let link = statistics(&played, 0).links[0];
    assert!((200..230).contains(&link.round_trip.as_millis()), "{link:?}");
    assert!((0.1..0.3).contains(&link.loss), "{link:?}");
}

#[test]
fn a_game_that_differs_is_reported_within_a_second_of_its_checkpoint() {
    let mut played = start_with_one_astray::<false>(&plan(3, 300), Seat(2));
    let desyncs = |played: &Simulation, seat: usize| -> Vec<_> {
        let is_desync = |notice: &&Notice| matches!(notice, Notice::Desync { .. });
        played.peers[seat].notices.iter().filter(is_desync).cloned().collect()
    };
    let expected = [Notice::Desync { tick: 60, seats: vec![Seat(2)] }];
    played.run_until(seconds(2), bot);
    assert_eq!(desyncs(&played, 1), expected);
    played.run(bot);
    assert_eq!(desyncs(&played, 0), expected);
    let finding = audit(replay(&played, 0)).finding;
    assert_eq!((finding.verdict, finding.seats), (Verdict::Diverged, vec![Seat(2)]));
}
