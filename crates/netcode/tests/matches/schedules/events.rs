//! What happens to a schedule's players.

use tickseal_sim::Seat;
use tickseal_sim::format::Mode;

use super::{Player, Schedule, clock_error, ms};
use crate::tally::statistics;

impl Schedule {
    /// With every copy of the log gone, the match is.
    fn is_spare(&self, peer: usize) -> bool {
        self.peers().any(|other| other != peer && self.could_seal(other))
    }

    /// One more thing goes wrong, mostly for the sealer.
    pub(super) fn disturb(&mut self) {
        let seats = self.plan.players;
        let taken: Vec<_> = Seat::all(seats).filter_map(|seat| self.played.peer_in(seat)).collect();
        let someone = taken[self.rng.below(taken.len() as u32) as usize];
        let other = Seat(self.rng.below(seats as u32) as u8);
        let sealer = statistics(&self.played, someone).sealer.filter(|_| self.rng.below(3) > 0);
        let peer = sealer.and_then(|seat| self.played.peer_in(seat)).unwrap_or(someone);
        let is_playing = self.stays(peer) && self.played.peers[peer].client.outcome().is_none();
        let may_go = is_playing && self.is_spare(peer);
        let (now, seat) = (self.played.now(), self.played.peers[peer].seat);
        let node = Some(seat);
        self.act(peer);
        let what = match self.rng.below(12) {
            0 | 1 => {
                self.played.peers[peer].is_frozen = true;
                "freezes"
            }
            2 | 3 => {
                self.played.peers[peer].is_hidden = true;
                "hides"
            }
            4 | 5 if may_go => {
                self.note_reload(peer);
                self.played.reload(seat).expect("the plan is valid");
                self.players[peer].loaded_at = Some(self.tick_at(now + ms(100)));
                self.players[peer].was_seated = false;
                self.is_first_sealer_intact &= peer != 0;
                "reloads"
            }
            6 if may_go => {
                self.played.peers[peer].is_frozen = true;
                self.players[peer].is_lost = true;
                "is lost"
            }
            7 if may_go => {
                self.leave(peer);
                "leaves"
            }
            8 if self.plan.rules.mode == Mode::Mesh => {
                self.played.server = None;
                "sees the server die"
            }
            9 => {
                let end = (self.rng.below(3) > 0).then_some(other);
                let ways = [(node, end), (end, node)];
                let ways = &ways[[0..1, 1..2, 0..2][self.rng.below(3) as usize].clone()];
                self.played.network.cuts.extend(ways);
                "loses a link"
            }
            _ => {
                let nodes = Seat::all(seats).map(Some).chain([None]);
                let (near, far): (Vec<_>, Vec<_>) =
                    nodes.partition(|&other| other == node || self.rng.below(4) == 0);
                let pairs =
                    near.iter().flat_map(|&a| far.iter().flat_map(move |&b| [(a, b), (b, a)]));
                self.played.network.cuts.extend(pairs);
                "is in a partition"
            }
        };
        let cuts = self.played.network.cuts.iter();
        let cuts = cuts.map(|cut| [cut.0, cut.1].map(|end| end.map_or(99, |seat| seat.0)));
        let cuts: Vec<_> = cuts.collect();
        self.story.push(format!("{now:?}: peer {peer} in {seat} {what}; cuts {cuts:?}"));
    }

    fn leave(&mut self, peer: usize) {
        let now = self.played.now();
        self.played.peers[peer].client.leave(now);
        self.players[peer].has_chosen_to_go = true;
        self.is_first_sealer_intact &= peer != 0;
    }

    /// Where seats are open, perhaps somebody leaves, and perhaps some come.
    pub(super) fn bring_newcomers(&mut self) {
        if self.plan.lobby.is_none() || self.played.now() >= self.end() {
            return;
        }
        let someone = self.rng.below(self.players.len() as u32) as usize;
        if self.rng.below(6) == 0 && self.stays(someone) && self.is_spare(someone) {
            self.leave(someone);
            self.story.push(format!("{:?}: peer {someone} leaves", self.played.now()));
        }
        for _ in 0..self.rng.below(2 + self.plan.players as u32 / 4) {
            let is_free = |&seat: &Seat| self.played.peer_in(seat).is_none_or(|it| !self.stays(it));
            let mut seats: Vec<_> = Seat::all(self.plan.players).filter(is_free).collect();
            // A room also gives away the seat of a player whom it has lost, and the match has not.
            if self.rng.below(4) == 0 {
                seats = Seat::all(self.plan.players).collect();
            }
            if let Some(&seat) = seats.get(self.rng.below(seats.len().max(1) as u32) as usize) {
                self.admit(seat);
            }
        }
    }

    fn admit(&mut self, seat: Seat) {
        let earlier = self.played.peer_in(seat);
        if earlier.is_some_and(|earlier| !self.is_spare(earlier)) {
            return;
        }
        let (peer, now) = (self.played.admit(seat, None).expect("it is open"), self.played.now());
        self.played.peers[peer].clock_error = clock_error(&mut self.rng);
        let loaded_at = Some(self.tick_at(now + ms(100)));
        self.players.push(Player { loaded_at, ..Player::default() });
        let lingers = earlier.is_some() && self.rng.below(3) == 0;
        if let Some(earlier) = earlier {
            (self.players[earlier].is_lost, self.players[earlier].lingers) = (true, lingers);
            self.played.peers[earlier].is_frozen = !lingers;
            self.is_first_sealer_intact &= earlier != 0;
        }
        self.story
            .push(format!("{now:?}: peer {peer} comes to {seat}; the last lingers: {lingers}"));
    }

    pub(super) fn heal(&mut self) {
        self.story.push(format!("{:?}: all heals", self.played.now()));
        self.played.network.cuts.clear();
        for (peer, player) in self.played.peers.iter_mut().zip(&self.players) {
            (peer.is_frozen, peer.is_hidden) = (player.is_lost, false);
        }
        if self.played.server.is_none() {
            self.played.start_server();
        }
    }
}
