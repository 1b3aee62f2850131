//! Seats bots in a match: the arena's own, or random ones for any other game.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Result, ensure};
use tickseal_arena::{Arena, Bot};
use tickseal_built_in::{current_arena, first_arena};
use tickseal_games::{Games, Loaded};
use tickseal_netcode::View;
use tickseal_netcode::simulation::Simulation;
use tickseal_sandbox::RandomCommands;
use tickseal_sandbox::check::{self, Unchecked};
use tickseal_sim::{Command, Native, Rng, Seat, v2};

use super::{DEFAULT_TICKS, SimulateArgs};
use crate::game_file::add_game;

/// Decides once a tick what a seat does.
pub(super) type Bots = Box<dyn FnMut(Seat, &View) -> Command>;

pub(super) fn in_arena(args: &SimulateArgs) -> Result<(Simulation, Bots)> {
    let players = args.players;
    ensure!((2..=8).contains(&players), "--players {players} is not in 2..=8, the arena's range");
    let options = tickseal_arena::options(args.ticks.unwrap_or(DEFAULT_TICKS));
    // The released flags keep writing the released bytes, which name the first module.
    let (module, engine): (_, fn() -> _) = match args.flag_of_format_2() {
        Some(_) => (current_arena(), v2::Native::<Arena>::boxed),
        None => (first_arena(), Native::<Arena>::boxed),
    };
    let plan = args.plan(module.into(), options)?;
    let bot = |seat| Bot::new(seat, &plan.derive(&format!("bot in {seat}")));
    let mut bots: Vec<_> = Seat::all(plan.players).map(bot).collect();
    let simulation = Simulation::new(&plan, move |_| engine())?;
    Ok((simulation, Box::new(move |seat, view| bots[seat.index()].play(&view.bodies))))
}

pub(super) fn in_game(args: &SimulateArgs, file: &Path) -> Result<(Simulation, Bots)> {
    let mut games = Games::new(Vec::new());
    let game = add_game(&mut games, file)?;
    let Loaded::Module(module) = games.load(&game)? else { unreachable!("nothing is built in") };

    let mut setup = check::Plan {
        players: args.players.into(),
        tick_micros: args.tick_micros,
        options: args.options.clone(),
        ..check::Plan::default()
    };
    setup.check_ranges().map_err(anyhow::Error::msg)?;
    // A simulation may be longer than a check.
    setup.ticks = args.ticks.unwrap_or(DEFAULT_TICKS);
    setup.choose_options(&module).map_err(Unchecked::Refused)?;
    let info = games.info(&game).expect("the game has just been added");
    let mut plan = args.plan(game, setup.options.unwrap_or_default())?;
    if let (Some(lobby), Some(flag)) = (&mut plan.lobby, args.flag_of_format_2()) {
        ensure!(info.abi > 1, "{flag} needs a game of ABI 2, and this one has ABI 1");
        lobby.bundle = info.bundle;
    }

    // The server, a bot for each seat, and the one that takes a seat over.
    let count = 1 + plan.players + usize::from(args.open_seats);
    let instances =
        RefCell::new((0..count).map(|_| module.instantiate()).collect::<Result<Vec<_>, _>>()?);
    let simulation = Simulation::new(&plan, move |seat| {
        let mut game = instances.borrow_mut().pop().expect("the bots and the server take one each");
        if seat.is_some() {
            game.0.run_like_a_page();
        }
        Box::new(game)
    })?;

    let commands = RandomCommands::new(module.command_bytes());
    let bot = |seat| (Command::NEUTRAL, Rng::new(&plan.derive(&format!("bot in {seat}"))));
    let mut bots: Vec<_> = Seat::all(plan.players).map(bot).collect();
    let decide = move |seat: Seat, _: &View| {
        let (command, rng) = &mut bots[seat.index()];
        *command = commands.hold_or_draw(*command, rng);
        *command
    };
    Ok((simulation, Box::new(decide)))
}
