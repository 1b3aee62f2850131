//! `tickseal verify`.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;
use tickseal_matches::Games;
use tickseal_sim::replay::{PublicKey, ReadError};
use tickseal_sim::verify::{Attestation, Report, Trust, Verdict};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The replays
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,

    /// Accept only matches that this server key issued, as /v1/keys lists it. May be repeated
    #[arg(long, value_name = "KEY")]
    trust: Vec<PublicKey>,

    /// A game module that the replays may name. The arena is built in. May be repeated
    #[arg(long, value_name = "FILE.wasm")]
    game: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Entry<'a> {
    file: &'a str,
    #[serde(flatten)]
    report: Option<&'a Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let mut games = Games::built_in();
    for path in &args.game {
        let added = std::fs::read(path)
            .map_err(anyhow::Error::from)
            .and_then(|wasm| games.add(wasm).context("this is no game module"));
        added.with_context(|| path.display().to_string())?;
    }
    let trust = Trust { keys: &args.trust, required: !args.trust.is_empty() };

    let mut out = std::io::stdout().lock();
    let mut status = 0;
    for path in &args.files {
        let (file, outcome) = (path.to_string_lossy(), audit(path, &games, trust));
        if args.json {
            let (report, error) = (outcome.as_ref().ok(), outcome.as_ref().err());
            let entry = Entry { file: &file, report, error: error.map(ToString::to_string) };
            writeln!(out, "{}", serde_json::to_string(&entry)?)?;
        }
        match outcome {
            Ok(report) => {
                status = status.max(u8::from(report.finding.verdict != Verdict::Verified));
                if !args.json {
                    describe(&mut out, &file, &report)?;
                }
            }
            Err(error) => {
                status = crate::UNUSABLE;
                eprintln!("tickseal: {file}: {error}");
            }
        }
    }
    Ok(status.into())
}

fn audit(path: &Path, games: &Games, trust: Trust<'_>) -> Result<Report, ReadError> {
    tickseal_matches::audit(BufReader::new(File::open(path)?), games, trust)
}

fn describe(out: &mut impl Write, file: &str, report: &Report) -> std::io::Result<()> {
    let Report { finding, attestation, ticks, .. } = report;
    writeln!(out, "{file}: {} ({attestation}), {ticks} ticks", finding.verdict)?;
    writeln!(out, "  {}", finding.message)?;
    if let Some(result) = &report.result {
        writeln!(out, "  Result: {}", result.replace(char::is_control, " "))?;
    }
    if *attestation == Attestation::SelfSigned && finding.verdict == Verdict::Verified {
        writeln!(out, "  Its origin was not checked: give --trust with your server's key.")?;
    }
    Ok(())
}
