//! What the server's core tells its driver: why it refused a frame, and why the sealer changed.

use tickseal_netcode::simulation::Simulation;
use tickseal_netcode::{Refusal, SERVER, TermCause, Via};
use tickseal_sim::Seat;
use tickseal_sim::format::Mode;

use crate::tally::{bot, plan, seconds, start};

/// Plays until `end`, and returns each new sealer that the server reports, with the cause.
fn changes_until(played: &mut Simulation, end: i64) -> Vec<(Seat, TermCause)> {
    let mut changes = Vec::new();
    while played.now() < seconds(end) {
        played.step(bot);
        let change = played.server.as_mut().expect("it is up").take_term_change();
        changes.extend(change.map(|change| (change.term.sealer, change.cause)));
    }
    changes
}

#[test]
fn each_change_of_term_is_reported_once_with_its_cause() {
    let mut played = start(&plan(2, 3000));
    assert_eq!(changes_until(&mut played, 2), []);

    played.peers[0].is_hidden = true;
    assert_eq!(changes_until(&mut played, 5), [(Seat(1), TermCause::HandedOver)]);
    played.peers[0].is_hidden = false;

    played.peers[1].is_frozen = true;
    assert_eq!(changes_until(&mut played, 9), [(Seat(0), TermCause::SealerSilent)]);
    played.peers[1].is_frozen = false;
    assert_eq!(changes_until(&mut played, 13), []);

    played.start_server();
    assert_eq!(changes_until(&mut played, 16), [(Seat(0), TermCause::GrantedEarlier)]);

    played.reload(Seat(0)).unwrap();
    assert_eq!(changes_until(&mut played, 20), [(Seat(1), TermCause::SealerStopped)]);
}

#[test]
fn a_packet_of_another_version_is_refused_as_such_at_both_ends() {
    for mode in [Mode::Mesh, Mode::Refereed, Mode::Hosted] {
        let mut plan = plan(2, 600);
        plan.rules.mode = mode;
        let mut played = start(&plan);
        let (client, now) = (&mut played.peers[0].client, seconds(1));
        let mut frames = client.transmit(now).into_iter();
        let (_, mut frame) =
            frames.find(|(via, frame)| *via == Via::Socket && frame[0] == SERVER).unwrap();
        frame[4] ^= 1;
        let refused = Err(Refusal::UnsupportedVersion(2));
        assert_eq!(played.server.as_mut().unwrap().receive(Seat(0), &frame, now), refused);
        assert_eq!(client.receive(Via::Socket, &frame, now), refused);
    }
    assert_eq!(<&str>::from(Refusal::UnsupportedVersion(2)), "unsupported_version");
}
