//! The checkpoints that the seats of a `mesh` match lodge with the server.

use std::time::Duration;

use tickseal_netcode::simulation::{Plan, Simulation};
use tickseal_netcode::{Lodged, LodgedStatus, Via};
use tickseal_sim::format::{Checkpoint, Mode, Signed};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Command, Seat, Tick, v2};

use crate::cards::idle;
use crate::tally::{OpenTally, audit, bot, common_replay, open_plan, plan, play, seconds, start};

fn mesh(seats: usize, ticks: u32) -> Plan {
    let mut plan = open_plan(Mode::Mesh, seats, seats, ticks);
    plan.conditions.loss = 0.0;
    plan
}

/// For each player: its status, and the ticks of its latest and its agreed checkpoint.
fn lodged(played: &mut Simulation) -> Vec<(LodgedStatus, Option<Tick>, Option<Tick>)> {
    // The last packets are still on their way.
    (0..30).for_each(|_| played.step(bot));
    let tick = |signed: Option<Signed<Checkpoint>>| signed.map(|signed| signed.body.tick);
    let brief = |lodged: Lodged| (lodged.status, tick(lodged.latest), tick(lodged.agreed));
    played.server.as_ref().expect("it is up").lodged(played.now()).into_iter().map(brief).collect()
}

#[test]
fn the_server_knows_what_all_had_signed_and_who_went_silent() {
    for loser in [0, 1] {
        let mut played = start(&mesh(2, 400));
        played.run_until(seconds(3) + Duration::from_millis(900), bot);
        played.peers[loser].is_frozen = true;
        played.run(bot);
        let lodged = lodged(&mut played);
        assert_eq!(lodged[loser], (LodgedStatus::Silent, Some(180), Some(180)));
        assert_eq!(lodged[1 - loser], (LodgedStatus::Ended, Some(400), Some(180)));
    }
}

#[test]
fn a_sealer_that_leaves_out_the_winners_ending_gets_nobody_named() {
    let mut played = start(&mesh(2, 200));
    played.run_until(seconds(3), bot);
    // From here the test carries the packets, and the sealer ignores seat 1 once that has ended.
    let mut winner = played.peers.remove(1);
    let mut server = played.server.take().unwrap();
    let mut sealer = played.peers.remove(0);
    let mut now = played.now();
    while sealer.client.outcome().is_none() {
        now = now + Duration::from_millis(10);
        let command = Some(Command::NEUTRAL);
        sealer.client.update(now, command);
        winner.client.update(now, command);
        let has_ended = winner.client.result().is_some();
        for (from, to, is_heard) in [(0, 1, true), (1, 0, !has_ended)] {
            let clients = [&mut sealer.client, &mut winner.client];
            for (via, bytes) in clients[from].transmit(now) {
                let link = Via::Link(Seat(from as u8));
                match via {
                    Via::Socket => _ = server.receive(Seat(from as u8), &bytes, now),
                    _ if is_heard => _ = clients[to].receive(link, &bytes, now),
                    _ => {}
                }
            }
        }
    }
    let report = audit(sealer.client.replay().unwrap());
    assert_eq!((report.finding.verdict, report.finding.seats), (Verdict::Unconfirmed, vec![]));
    assert!(!report.finding.message.contains("seat 1"), "{}", report.finding.message);
    assert!(!report.participation[1].signed);
    let ending = server.lodged(now).remove(1).latest.unwrap().body;
    assert_eq!(ending.result.as_deref(), winner.client.result().map(|result| result.0));
}

#[test]
fn a_leaver_holds_up_no_agreement_and_a_newcomer_is_part_of_it() {
    let mut played = start(&mesh(3, 600));
    played.run_until(seconds(2), bot);
    played.peers[2].client.leave(seconds(2));
    played.run_until(seconds(5), bot);
    played.admit(Seat(2), None).unwrap();
    played.run(bot);
    common_replay(&played, [0, 1, 3]);
    let mut lodged = lodged(&mut played);
    assert_eq!(lodged.remove(2).0, LodgedStatus::Left);
    assert_eq!(lodged, [(LodgedStatus::Ended, Some(600), Some(600)); 3]);
}

#[test]
fn seats_whose_states_differ_agree_on_nothing() {
    let engines = |seat| match seat {
        Some(Seat(1)) => v2::Native::<OpenTally<1>>::boxed(),
        _ => v2::Native::<OpenTally>::boxed(),
    };
    let mut played = Simulation::new(&mesh(2, 150), engines).unwrap();
    played.run(bot);
    assert_eq!(lodged(&mut played), [(LodgedStatus::Ended, Some(150), None); 2]);
}

#[test]
fn a_restarted_server_is_told_again_and_a_reloaded_page_takes_nothing_back() {
    let mut played = start(&mesh(2, 6000));
    played.run_until(seconds(10), idle);
    played.start_server();
    played.run_until(seconds(16), idle);
    played.reload(Seat(1)).unwrap();
    assert_eq!(lodged(&mut played), [(LodgedStatus::Playing, Some(540), Some(540)); 2]);
}

#[test]
fn format_1_lodges_nothing() {
    assert_eq!(lodged(&mut play(&plan(2, 130))), []);
}
