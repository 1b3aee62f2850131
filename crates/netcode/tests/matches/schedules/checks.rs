//! What must hold in every schedule.

use tickseal_netcode::{MatchTime, Outcome, Statistics};
use tickseal_sim::format::{Input, Line, Mode};
use tickseal_sim::verify::{Participation, Verdict};
use tickseal_sim::{Seat, Tick};

use super::{Case, Schedule, ms};
use crate::tally::{audit, inputs_of, lines, replay, statistics};
use crate::terms::terms;

impl Schedule {
    /// Checks that play goes on for every peer that has a sealer, or the server and a log.
    pub(super) fn check_progress(&self) {
        let played = &self.played;
        let lag = ms(2500) + (self.plan.conditions.delay + self.plan.conditions.jitter) * 4;
        let due = self.tick_at(played.now() - lag).min(self.ticks);
        let is_abreast = |peer| statistics(played, peer).confirmed >= due;
        let is_there = |&peer: &usize| {
            self.stays(peer)
                && !played.peers[peer].is_frozen
                && played.peers[peer].client.outcome().is_none()
        };
        let node = |peer: usize| Some(played.peers[peer].seat);
        let are_linked =
            |a, b| a == b || ![(a, b), (b, a)].iter().any(|way| played.network.cuts.contains(way));
        let has_server = |&peer: &usize| played.server.is_some() && are_linked(node(peer), None);
        let peers = || self.peers().filter(is_there);
        let is_log_at_hand = self.plan.rules.mode != Mode::Mesh
            || peers().filter(has_server).any(|peer| self.could_seal(peer));
        for peer in peers() {
            let Statistics { sealer, term, .. } = statistics(played, peer);
            let sealer = sealer.and_then(|seat| played.peer_in(seat));
            let has_sealer = sealer.filter(is_there).is_some_and(|sealer| {
                let is_at_work = term == 0 && self.is_first_sealer_intact || is_abreast(sealer);
                is_at_work
                    && statistics(played, sealer).term == term
                    && are_linked(node(peer), node(sealer))
            });
            let can_play = has_sealer || has_server(&peer) && is_log_at_hand;
            assert!(
                is_abreast(peer) || !can_play,
                "peer {peer} stands still at {:?}: {:?}",
                played.now(),
                statistics(played, peer)
            );
        }
    }

    /// Checks that all end on one chain, that all who came in time have played, and that nobody is
    /// blamed.
    pub(super) fn check_ending(&mut self, healed_at: MatchTime) {
        let is_calm_at_end = healed_at + self.settling_time() < self.end();
        // Who is cut off from all the others when they finish is told so, and has no ending.
        let has_missed_the_end = |&peer: &usize| {
            let outcome = self.played.peers[peer].client.outcome();
            !is_calm_at_end && matches!(outcome, Some(Outcome::Over | Outcome::NotSeated))
        };
        let stayed: Vec<_> =
            self.peers().filter(|peer| self.stays(*peer) && !has_missed_the_end(peer)).collect();
        let mut chains = Vec::new();
        for &peer in &stayed {
            let client = &self.played.peers[peer].client;
            assert_eq!(client.outcome(), Some(&Outcome::Closed), "peer {peer}");
            let file = replay(&self.played, peer);
            assert!(client.replay().is_none_or(|own| own == file), "peer {peer}");
            if chains.iter().all(|(known, _)| *known != file) {
                let is_played = |line: &Line| {
                    matches!(line, Line::Seal(_) | Line::Admission(_) | Line::Action(_))
                };
                let chain: Vec<_> = lines(&file).into_iter().filter(is_played).collect();
                chains.push((file, chain));
            }
        }
        assert!(chains.iter().all(|(_, chain)| *chain == chains[0].1), "the chains differ");
        assert!(chains.len() == 1 || !is_calm_at_end, "the replays differ");
        for (file, _) in chains {
            let report = audit(&file);
            assert_eq!(report.ticks, self.ticks);
            let stays = &report.participation;
            let is_excused = |stay: &Participation| {
                stay.signed || !self.stays(self.peer_of(stay)) || !is_calm_at_end
            };
            match report.finding.verdict {
                Verdict::Verified => {}
                Verdict::Unconfirmed if stays.iter().all(is_excused) => {}
                _ => panic!("{:?}", report.finding),
            }
            let had_time = healed_at + self.settling_time() + ms(3000) < self.end();
            for &peer in &stayed {
                let shown = self.played.peers[peer].client.result().map(|result| result.0);
                assert!(
                    shown.is_some() && report.result.as_deref().is_none_or(|it| Some(it) == shown)
                );
                let stay = stays.iter().find(|stay| self.peer_of(stay) == peer);
                assert!(
                    stay.map_or(!had_time, |stay| stay.left_at.is_none()),
                    "peer {peer}: {stay:?}"
                );
            }
            if self.plan.lobby.is_some() {
                stays.iter().for_each(|stay| self.check_commands(stay, &file));
                for peer in self.peers() {
                    let due = (had_time && stayed.contains(&peer))
                        .then(|| self.end() - self.settling_time());
                    self.check_actions(peer, &file, due);
                }
                self.note_cases(stays, &file);
            }
        }
    }

    fn peer_of(&self, stay: &Participation) -> usize {
        let peer = self.played.peers.iter().position(|peer| peer.id.0 == stay.occupant);
        peer.expect("only a peer has a seat")
    }

    /// Checks that a stay has no command of its seat's other occupants.
    fn check_commands(&self, stay: &Participation, file: &str) {
        // The bot of a peer that lingers cannot tell it from its successor.
        if self.players[self.peer_of(stay)].lingers {
            return;
        }
        let ticks = stay.joined_at..stay.left_at.unwrap_or(Tick::MAX);
        for (tick, input) in (1..).zip(inputs_of(file, stay.seat.index())) {
            if let (Input::Command(command), true) = (input, ticks.contains(&tick)) {
                assert_eq!(command.bytes().last(), Some(&(stay.occupant as u8)), "tick {tick}");
            }
        }
    }

    fn note_cases(&mut self, stays: &[Participation], file: &str) {
        let to_the_end = stays.iter().filter(|stay| stay.left_at.is_none()).count();
        let is_retaken = |seat| stays.iter().filter(|stay| stay.seat == seat).count() > 1;
        let cases = [
            (Case::SeatRetaken, Seat::all(self.plan.players).any(is_retaken)),
            (Case::NewcomerSeals, terms(file).iter().any(|term| term.occupant.is_some())),
            (Case::SixteenPeers, to_the_end == Seat::MAX_COUNT),
        ];
        self.cases.extend(cases.into_iter().filter(|case| case.1).map(|case| case.0));
    }
}
