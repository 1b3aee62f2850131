//! Finds out whether a ladder's game starts with its rules.

use std::sync::Arc;

use tickseal_games::{Games, Loaded};
use tickseal_sim::format::{NO_METADATA, Occupant, Player, Rules, Start};
use tickseal_sim::{Fault, Seat, Setup};
use tokio::task::spawn_blocking;

use crate::definition::Definition;

/// Which value keeps a game from starting.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Game(String),
    #[error("the game does not start with this size: {0}")]
    Size(Fault),
    #[error("the game does not start with this ladder's options and rules: {0}")]
    Options(Fault),
}

pub(crate) async fn start_game(games: &Arc<Games>, ladder: &Definition) -> Result<(), Failure> {
    let (games, rules, size) = (games.clone(), ladder.rules.clone(), ladder.size);
    if !games.has(&rules.module).await.map_err(|error| Failure::Game(error.to_string()))? {
        let fix = "add it with `tickseal game add`, or put its bundle in the web root";
        return Err(Failure::Game(format!("the server has no game {}: {fix}", rules.module)));
    }
    let trial = spawn_blocking(move || {
        let game = games.load(&rules.module).map_err(|fault| Failure::Game(fault.to_string()))?;
        let Err(fault) = start(&game, &rules, size) else { return Ok(()) };
        let takes_options = (1..=Seat::MAX_COUNT).any(|size| start(&game, &rules, size).is_ok());
        Err(if takes_options { Failure::Size(fault) } else { Failure::Options(fault) })
    });
    trial.await.unwrap_or_else(|error| Err(Failure::Game(error.to_string())))
}

/// With players as a queue brings them, who need have no metadata.
fn start(game: &Loaded, rules: &Rules, size: usize) -> Result<(), Fault> {
    let starter = |seat: Seat| {
        let user = format!("player-{}", seat.0);
        let player = Player { name: user.clone(), user, ..Player::nobody() };
        Occupant { id: seat.into(), seat, player, metadata: NO_METADATA.into() }
    };
    let starters: Vec<_> = (0..).take(size).map(Seat).map(starter).collect();
    let Rules { tick_micros, ref options, secret: is_secret, .. } = *rules;
    let setup = Setup { seed: [0; 32], seats: size, tick_micros, options };
    game.engine()?.init_with(&Start { setup, starters: &starters, is_secret })
}
