//! Newcomers, while the sealer changes.

use std::time::Duration;

use tickseal_netcode::Outcome;
use tickseal_netcode::simulation::{Conditions, Simulation};
use tickseal_sim::Seat;
use tickseal_sim::format::{Mode, OccupantId};
use tickseal_sim::verify::Verdict;

use crate::joining::{admit_at, is_seated, joins, stays};
use crate::tally::{audit, bot, common_replay, open_plan, seconds, start, statistics};
use crate::terms::terms;

/// Four seats and twenty seconds, on a good network.
fn match_of(starters: usize) -> Simulation {
    let mut plan = open_plan(Mode::Mesh, 4, starters, 1200);
    plan.conditions = Conditions { delay: Duration::from_millis(30), ..Conditions::default() };
    start(&plan)
}

/// Cuts these seats off from the other seats and from the server.
fn island(seats: &[u8]) -> Vec<(Option<Seat>, Option<Seat>)> {
    let nodes = Seat::all(4).map(Some).chain([None]);
    let (near, far): (Vec<_>, Vec<_>) =
        nodes.partition(|node| node.is_some_and(|seat| seats.contains(&seat.0)));
    near.iter().flat_map(|&a| far.iter().flat_map(move |&b| [(a, b), (b, a)])).collect()
}

fn sealers(replay: &str) -> Vec<u16> {
    terms(replay).iter().map(|term| term.sealer_id().0).collect()
}

/// The first sealer seats a newcomer while both are cut off, and seat 1 plays on without them.
fn seated_on_a_chain_that_will_lose() -> Simulation {
    let mut played = match_of(3);
    played.run_until(seconds(2), bot);
    played.network.cuts = island(&[0, 3]);
    played.network.cuts.push((Some(Seat(2)), None));
    admit_at(&mut played, 2, 3);
    played.run_until(seconds(6), bot);
    assert!(is_seated(&played, 3));
    assert_eq!(statistics(&played, 1).sealer, Some(Seat(1)));
    played
}

#[test]
fn an_admission_that_a_rewind_drops_is_placed_again_and_signed_for_anew() {
    let mut played = seated_on_a_chain_that_will_lose();
    played.network.cuts.clear();
    played.run(bot);
    let report = audit(common_replay(&played, 0..4));
    assert_eq!(report.finding.verdict, Verdict::Verified);
    let joined_at = report.participation[3].joined_at;
    assert!(matches!(joins(&played, 3)[..], [(_, ..240), (_, again)] if again == joined_at));
    assert_eq!(joins(&played, 1), [(Seat(3), joined_at)]);
}

#[test]
fn a_newcomer_lets_its_term_lapse_if_the_best_chain_does_not_admit_it() {
    let mut played = seated_on_a_chain_that_will_lose();
    // Both sealers stop. Seat 2 has the better chain, but only the newcomer can ask the server.
    (played.peers[0].is_frozen, played.peers[1].is_frozen) = (true, true);
    played.network.cuts = vec![(Some(Seat(2)), None)];
    played.run_until(seconds(9), bot);
    assert_eq!(statistics(&played, 2).sealer, Some(Seat(3)));
    assert!(!is_seated(&played, 3));

    played.network.cuts.clear();
    played.run_until(seconds(12), bot);
    (played.peers[0].is_frozen, played.peers[1].is_frozen) = (false, false);
    played.run(bot);
    let replay = common_replay(&played, 0..4);
    assert_eq!(sealers(&replay), [1, 2]);
    let report = audit(replay);
    assert_eq!((report.finding.verdict, report.participation.len()), (Verdict::Verified, 4));
}

#[test]
fn a_match_outlives_all_its_starters_and_is_handed_from_newcomer_to_newcomer() {
    let mut played = match_of(1);
    // No server knows of the terms, so each newcomer learns the sealers' keys from its peers.
    played.server = None;
    for turn in 0..6 {
        admit_at(&mut played, 3 * turn as i64, (turn as u8 + 1) % 2);
        let then = seconds(3 * turn as i64 + 1) + Duration::from_millis(200);
        played.run_until(then, bot);
        assert!(is_seated(&played, turn + 1));
        played.peers[turn].client.leave(then);
    }
    // A server that starts now learns them too.
    played.start_server();
    played.run_until(seconds(19), bot);
    let change = played.server.as_mut().unwrap().take_term_change().unwrap();
    assert_eq!(change.term.occupant, Some(OccupantId(9)));

    played.run(bot);
    let replay = common_replay(&played, [6]);
    assert_eq!(sealers(&replay), [4, 5, 6, 7, 8, 9]);
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn the_server_grants_a_term_to_a_newcomer_that_has_its_seat() {
    let mut played = match_of(1);
    admit_at(&mut played, 1, 2);
    played.run_until(seconds(4), bot);
    played.peers[0].is_frozen = true;
    played.run_until(seconds(8), bot);
    played.peers[0].is_frozen = false;
    played.run(bot);
    let replay = common_replay(&played, 0..2);
    assert!(matches!(terms(&replay)[..], [term] if term.is_grant() && term.sealer_id().0 == 4));
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}

#[test]
fn a_newcomer_in_the_sealers_seat_is_not_taken_for_the_sealer() {
    let mut played = match_of(2);
    admit_at(&mut played, 3, 0);
    // The old sealer's page goes on sealing, and its packets still come from that seat.
    played.peers[0].is_frozen = false;
    played.run_until(seconds(21), bot);
    let replay = common_replay(&played, 1..3);
    assert_eq!(sealers(&replay), [1]);
    assert_eq!(stays(&audit(replay)), [(0, 0, true), (1, 1, false), (4, 0, false)]);
}

#[test]
fn a_sealer_that_missed_a_seat_changing_hands_collects_both_players_checkpoints() {
    let mut played = match_of(4);
    played.run_until(seconds(2), bot);
    played.peers[1].is_frozen = true;
    played.run_until(seconds(4), bot);
    played.peers[3].client.leave(seconds(4));
    admit_at(&mut played, 6, 3);
    played.run_until(seconds(10), bot);
    // Seat 1 takes over. It has neither the leaver's last checkpoints nor the newcomer's first.
    played.network.cuts = vec![(Some(Seat(2)), None), (Some(Seat(3)), None)];
    (played.peers[0].is_frozen, played.peers[1].is_frozen) = (true, false);
    played.run_until(seconds(15), bot);
    played.peers[0].is_frozen = false;
    played.run(bot);
    assert_eq!(played.peers[3].client.outcome(), Some(&Outcome::Left));
    let replay = common_replay(&played, [0, 1, 2, 4]);
    assert_eq!(sealers(&replay), [1]);
    assert_eq!(audit(replay).finding.verdict, Verdict::Verified);
}
