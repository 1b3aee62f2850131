//! Admissions that must not count, and newcomers that are too many or unwanted.

use std::time::Duration;

use tickseal_netcode::simulation::{Bot, Lobby, Plan, Simulation};
use tickseal_netcode::{Client, Outcome, Refusal, Settings, StartError, Via, join};
use tickseal_sim::format::{MAX_OCCUPANTS, Mode, Occupant, OccupantId, Signed};
use tickseal_sim::verify::Verdict;
use tickseal_sim::{Seat, v2};

use crate::joining::{admit_at, is_seated, stays};
use crate::tally::{MODES, OpenTally, audit, bot, common_replay, open_plan, seconds, start};

fn admission(plan: &Plan, id: u16, seat: u8) -> Signed<Occupant> {
    plan.admission(OccupantId(id), Seat(seat), None)
}

fn newcomer(plan: &Plan, admission: Signed<Occupant>) -> Result<Box<dyn Client>, StartError> {
    let (key, game) = (plan.occupant_key(admission.body.id), v2::Native::<OpenTally>::boxed());
    join(plan.header(), Some(admission), key, Some(game), Settings::default())
}

/// The first packet that a newcomer sends to seat 0. It holds the admission.
fn greeting(plan: &Plan, admission: Signed<Occupant>) -> Vec<u8> {
    let packets = newcomer(plan, admission).expect("the admission holds").transmit(seconds(0));
    packets.into_iter().find(|packet| packet.0 == Via::Link(Seat(0))).expect("it greets").1
}

#[test]
fn an_admission_that_does_not_hold_opens_neither_a_client_nor_the_servers_socket() {
    let plan = open_plan(Mode::Refereed, 3, 1, 600);
    let mut renamed = admission(&plan, 3, 1);
    renamed.body.player.name.push('!');
    let own_key = plan.occupant_key(OccupantId(3));
    let self_signed = Signed::new(renamed.body.clone(), plan.header().body.match_id, &own_key);
    let of_other_match = admission(&open_plan(Mode::Refereed, 3, 1, 601), 3, 1);
    let out_of_range = [admission(&plan, 1, 1), admission(&plan, MAX_OCCUPANTS as u16, 1)];
    let mut server = start(&plan).server.unwrap();
    for bad in [renamed, self_signed, of_other_match].into_iter().chain(out_of_range) {
        assert_eq!(server.connect(Seat(1), Some(bad.clone())), Err(Refusal::BadAdmission));
        assert!(matches!(newcomer(&plan, bad), Err(StartError::Admission(_))));
    }

    let (header, stolen) = (plan.header(), Some(admission(&plan, 4, 1)));
    assert!(matches!(join(header, stolen, own_key, None, plan.settings), Err(StartError::NoSeat)));

    let mut closed = plan.clone();
    closed.lobby.as_mut().unwrap().join_in_progress = false;
    assert!(matches!(start(&closed).admit(Seat(1), None), Err(StartError::Admission(_))));
}

#[test]
fn a_seats_socket_goes_only_to_ever_later_occupants() {
    let plan = open_plan(Mode::Refereed, 3, 1, 600);
    let mut server = start(&plan).server.unwrap();
    assert_eq!(server.connect(Seat(1), None), Err(Refusal::NoSuchSeat));
    assert_eq!(server.receive(Seat(1), &[0, 7], seconds(0)), Err(Refusal::NoSuchSeat));
    let mut connect = |seat, admission| server.connect(Seat(seat), admission);
    assert_eq!(connect(0, Some(admission(&plan, 5, 0))), Ok(()));
    assert_eq!(connect(0, Some(admission(&plan, 5, 0))), Ok(()));
    assert_eq!(connect(0, Some(admission(&plan, 4, 0))), Err(Refusal::Replaced));
    assert_eq!(connect(0, None), Err(Refusal::Replaced));
    assert_eq!(connect(1, Some(admission(&plan, 5, 0))), Err(Refusal::BadAdmission));

    // An issuer that signs one id twice is believed the first time.
    let twin = plan.admission(OccupantId(5), Seat(0), Some(Bot::numbered(99)));
    assert_eq!(connect(0, Some(twin)), Err(Refusal::BadAdmission));
    assert_eq!(connect(1, Some(admission(&plan, 5, 1))), Err(Refusal::BadAdmission));
}

#[test]
fn a_link_goes_only_to_ever_later_occupants_of_its_own_seat() {
    let plan = open_plan(Mode::Mesh, 3, 2, 600);
    let mut played = start(&plan);
    let of_starter = played.peers[1].client.transmit(seconds(0)).swap_remove(0).1;
    let mut send = |seat, bytes: &[u8]| {
        played.peers[0].client.receive(Via::Link(Seat(seat)), bytes, seconds(0))
    };
    let genuine = greeting(&plan, admission(&plan, 5, 1));
    let mut forged = genuine.clone();
    let name = forged.windows(3).position(|bytes| bytes == b"Bot").unwrap();
    forged[name] = b'N';
    assert_eq!(send(2, &of_starter), Err(Refusal::NoSuchSeat));
    assert_eq!(send(2, &genuine), Err(Refusal::BadAdmission));
    assert_eq!(send(1, &forged), Err(Refusal::BadAdmission));
    assert_eq!(send(1, &of_starter), Ok(()));
    assert_eq!(send(1, &genuine), Ok(()));
    assert_eq!(send(1, &of_starter), Err(Refusal::Replaced));
    assert_eq!(send(1, &greeting(&plan, admission(&plan, 4, 1))), Err(Refusal::Replaced));

    let checked = (0..100).filter(|_| send(2, &forged) != Err(Refusal::Flood)).count();
    assert!(checked <= 10, "{checked} forgeries were checked at once");
}

#[test]
fn an_admission_seats_its_holder_once() {
    for mode in MODES {
        let mut played = start(&open_plan(mode, 2, 1, 600));
        admit_at(&mut played, 1, 1);
        played.run_until(seconds(4), bot);
        played.peers[1].client.leave(seconds(4));
        played.run_until(seconds(6), bot);
        played.reload(Seat(1)).unwrap();
        played.run(bot);
        assert_eq!(played.peers[1].client.outcome(), Some(&Outcome::Dropped));
        let report = audit(common_replay(&played, [0]));
        assert_eq!(report.finding.verdict, Verdict::Verified);
        assert_eq!(stays(&report), [(0, 0, false), (2, 1, true)]);
    }
}

#[test]
fn of_two_who_race_for_the_last_seat_the_later_gets_it() {
    for (mode, lead_ms) in MODES.into_iter().flat_map(|mode| [0, 600, 800].map(|ms| (mode, ms))) {
        let mut played = start(&open_plan(mode, 2, 1, 420));
        admit_at(&mut played, 1, 1);
        played.run_until(seconds(1) + Duration::from_millis(lead_ms), bot);
        played.admit(Seat(1), None).unwrap();
        played.peers[1].is_frozen = false;
        played.run_until(seconds(11), bot);
        let report = audit(common_replay(&played, [0, 2]));
        let stayed: Vec<_> = stays(&report).into_iter().filter(|stay| !stay.2).collect();
        assert_eq!(stayed, [(0, 0, false), (3, 1, false)], "{mode:?} {lead_ms}");
    }
}

#[test]
fn a_newcomer_whose_sealer_stops_hearing_it_gives_up_in_half_a_minute_and_may_try_again() {
    for mode in MODES {
        let mut played = start(&open_plan(mode, 2, 1, 2400));
        admit_at(&mut played, 1, 1);
        // It has begun to get the log, and has not asked for its seat yet.
        played.run_until(seconds(1) + Duration::from_millis(300), bot);
        played.network.cuts = vec![(Some(Seat(1)), Some(Seat(0))), (Some(Seat(1)), None)];
        played.run_until(seconds(30), bot);
        assert_eq!(played.peers[1].client.outcome(), None);
        played.run_until(seconds(35), bot);
        let outcome = played.peers[1].client.outcome();
        assert_eq!(outcome, Some(&Outcome::NotSeated), "{mode:?}");

        played.network.cuts.clear();
        played.reload(Seat(1)).unwrap();
        played.run(bot);
        let report = audit(common_replay(&played, 0..2));
        assert_eq!((report.finding.verdict, report.participation.len()), (Verdict::Verified, 2));
    }
}

/// All seats but the first two change hands as fast as they can, until `occupants` have come.
fn churn(plan: &Plan, occupants: usize) -> Simulation {
    let mut played = start(plan);
    while !played.is_over() {
        for seat in Seat::all(plan.players).skip(2) {
            let (last, now) = (played.peer_in(seat), played.now());
            match last.filter(|&last| played.peers[last].client.outcome().is_none()) {
                Some(last) if is_seated(&played, last) => played.peers[last].client.leave(now),
                None if played.peers.len() < occupants => _ = played.admit(seat, None),
                _ => {}
            }
        }
        played.step(bot);
    }
    played
}

#[test]
fn a_flood_of_joins_and_leaves_costs_those_who_stay_no_command() {
    for mode in [Mode::Mesh, Mode::Refereed] {
        let mut plan = open_plan(mode, 8, 2, 300);
        plan.rules.tick_micros = 100_000;
        let played = churn(&plan, 40);
        let report = audit(common_replay(&played, 0..2));
        assert_eq!((report.finding.verdict, report.participation.len()), (Verdict::Verified, 40));
        assert!(report.participation[..2].iter().all(|stay| stay.commands == 300), "{mode:?}");

        // The sealer sends them hardly more than in a match that is full all along.
        let busiest = played.peers[0].sent[1] / 30;
        let mut calm = start(&Plan { lobby: Some(Lobby::open(8, 8)), ..plan });
        calm.run(bot);
        let usual = calm.peers[0].sent[1] / 30;
        assert!(busiest < usual * 5 / 4, "{mode:?}: {busiest} bytes a second, against {usual}");
    }
}

#[test]
fn a_match_takes_newcomers_until_its_ids_run_out() {
    let mut plan = open_plan(Mode::Hosted, 16, 2, 600);
    plan.rules.tick_micros = 100_000;
    let played = churn(&plan, usize::MAX);
    let report = audit(common_replay(&played, 0..2));
    assert_eq!(report.finding.verdict, Verdict::Verified);
    assert_eq!(report.participation.len(), 2 + MAX_OCCUPANTS - 16);
}
