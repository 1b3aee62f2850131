//! `tickseal verify`.

mod conflicts;
mod inputs;
mod output;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use tickseal_games::{Games, audit};
use tickseal_sim::format::{PublicKey, ReadError};
use tickseal_sim::verify::{Report, Trust};

use self::inputs::{Input, ProgressReader};
use self::output::Output;
use crate::game_file::add_game;

#[derive(clap::Args)]
pub(crate) struct VerifyArgs {
    /// Replays, plain or gzipped; folders of them; or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,

    /// Accept only matches that this server key issued, as /v1/keys lists it. May be repeated
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    trust: Vec<PublicKey>,

    /// A module or bundle that the replays may name. The arena is built in. May be repeated
    #[arg(long, value_name = "FILE")]
    game: Vec<PathBuf>,

    /// Let a plain command log pass, though nobody signed it
    #[arg(long)]
    allow_unsigned: bool,
}

type Outcome = Result<Report, ReadError>;

pub(crate) fn run(args: &VerifyArgs) -> Result<ExitCode> {
    let mut games = Games::new(tickseal_built_in::modules());
    let add = |path: &PathBuf| add_game(&mut games, path);
    let given = args.game.iter().map(add).collect::<Result<_>>()?;
    let trust = Trust { keys: &args.trust, required: !args.trust.is_empty() };
    let inputs = inputs::gather(&args.files);
    // It draws on standard error, and only if that is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}  {eta} left")?;
    let progress = ProgressBar::new(inputs.iter().map(Input::size).sum()).with_style(style);
    let mut output = Output::new(args, given);

    let check = |input: &Input| {
        let mut file = ProgressReader::new(input.open()?, &progress);
        audit(BufReader::new(&mut file), &games, trust).map(|audit| audit.report)
    };
    let printed = on_all_cores(&inputs, check, |done, input, outcome| {
        progress.set_message(format!("{done} of {} files", inputs.len()));
        progress.suspend(|| output.print(&input.name(), outcome))
    });
    progress.finish_and_clear();
    printed.and_then(|()| output.finish()).context("cannot print the reports")
}

/// Gives `print` each input's number and outcome, in their order.
fn on_all_cores(
    inputs: &[Input],
    check: impl Fn(&Input) -> Outcome + Sync,
    mut print: impl FnMut(usize, &Input, Outcome) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (next, check) = (&AtomicUsize::new(0), &check);
    thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        for sender in vec![sender; cores.min(inputs.len())] {
            scope.spawn(move || {
                let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                let mut work = indexes.map_while(|index| Some((index, inputs.get(index)?)));
                // Nobody listens once printing has failed.
                work.try_for_each(|(index, input)| sender.send((index, check(input))).ok())
            });
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, outcome) in outcomes {
            early.insert(index, outcome);
            while let Some(outcome) = early.remove(&due) {
                print(due + 1, &inputs[due], outcome)?;
                due += 1;
            }
        }
        Ok(())
    })
}
