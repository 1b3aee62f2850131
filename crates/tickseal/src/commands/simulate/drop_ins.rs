//! Who comes and goes in a match with `--open-seats`.

use std::collections::VecDeque;

use anyhow::Result;
use tickseal_netcode::simulation::{Lobby, Simulation};
use tickseal_sim::{Seat, Tick};

/// The seat that changes hands. Its starter seals first, so in `mesh` that job passes on too.
const RETAKEN: Seat = Seat(0);

enum Move {
    Join(Seat),
    Leave(Seat),
}

/// The moves that are still to come, in order, each with its earliest tick.
#[derive(Default)]
pub(super) struct DropIns(VecDeque<(Tick, Move)>);

/// Half of the seats start taken.
pub(super) fn lobby(seats: usize) -> Lobby {
    Lobby::open(seats, seats.div_ceil(2))
}

impl DropIns {
    /// The empty seats of [`lobby`] fill up evenly before half time. Then one seat changes hands.
    pub(super) fn new(seats: usize, length: Tick) -> Self {
        let (starters, half_time) = (seats.div_ceil(2), length / 2);
        let step = half_time / (seats - starters + 1) as Tick;
        let joins = (1..).zip(Seat::all(seats).skip(starters));
        let mut moves: VecDeque<_> = joins.map(|(n, seat)| (n * step, Move::Join(seat))).collect();
        if seats > 1 {
            moves.extend([(half_time, Move::Leave(RETAKEN)), (half_time, Move::Join(RETAKEN))]);
        }
        Self(moves)
    }

    /// Makes the next move if it is due. None is made once the game is over.
    pub(super) fn advance(&mut self, simulation: &mut Simulation) -> Result<()> {
        let Some((due, next)) = self.0.front() else { return Ok(()) };
        let now = simulation.now();
        let clients = || simulation.peers.iter().map(|peer| &peer.client);
        let is_due = clients().any(|client| client.statistics(now).confirmed >= *due);
        if !is_due || clients().any(|client| client.result().is_some()) {
            return Ok(());
        }
        match *next {
            Move::Join(seat) => {
                // The seat's last bot needs its links until it has signed its departure.
                if simulation.is_taken(seat) {
                    return Ok(());
                }
                simulation.admit(seat, None)?;
            }
            Move::Leave(seat) => {
                // Somebody must be there to go on with the match.
                if clients().any(|client| client.statistics(now).is_catching_up) {
                    return Ok(());
                }
                if let Some(index) = simulation.peer_in(seat) {
                    simulation.peers[index].client.leave(now);
                }
            }
        }
        self.0.pop_front();
        Ok(())
    }
}
