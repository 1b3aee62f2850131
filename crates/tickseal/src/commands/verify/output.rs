//! What `verify` prints, and its exit status.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;
use tickseal_sim::format::GameId;
use tickseal_sim::verify::{Attestation, Finding, Participation, Report, Verdict};

use super::conflicts::Conflicts;
use super::{Outcome, VerifyArgs};
use crate::commands::UNUSABLE;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    file: &'a str,
    #[serde(flatten)]
    report: Option<&'a Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// An earlier file of the same match, with another result.
    #[serde(skip_serializing_if = "Option::is_none")]
    conflicts_with: Option<String>,
}

pub(super) struct Output<'a> {
    args: &'a VerifyArgs,
    /// The games of `--game`.
    given: Vec<GameId>,
    status: u8,
    /// How many files had each verdict.
    counts_by_verdict: BTreeMap<String, usize>,
    conflicts: Conflicts,
    /// How many files contradict an earlier one.
    conflicting: usize,
}

impl<'a> Output<'a> {
    pub(super) fn new(args: &'a VerifyArgs, given: Vec<GameId>) -> Self {
        let (counts_by_verdict, conflicts) = Default::default();
        Self { args, given, status: 0, counts_by_verdict, conflicts, conflicting: 0 }
    }

    pub(super) fn print(&mut self, file: &str, outcome: Outcome) -> io::Result<()> {
        let (word, status) = match &outcome {
            Ok(report) => (report.finding.verdict.to_string(), u8::from(!self.passes(report))),
            Err(_) => ("unreadable".to_owned(), UNUSABLE),
        };
        *self.counts_by_verdict.entry(word).or_default() += 1;
        self.status = self.status.max(status);
        if let Err(error) = &outcome {
            eprintln!("tickseal: {}: {error}", printable(file));
        }
        if let Some(mismatch) = outcome.as_ref().ok().and_then(|report| self.mismatch(report)) {
            eprintln!("tickseal: {}: {mismatch}", printable(file));
        }
        let conflicts_with =
            outcome.as_ref().ok().and_then(|report| self.conflicts.note(file, report));
        let conflict = conflicts_with.as_ref().map(|other| {
            format!("Conflict: {other} is a replay of the same match, and has another result.")
        });
        self.conflicting += usize::from(conflict.is_some());
        let mut out = io::stdout().lock();
        if self.args.json {
            let (report, error) = (outcome.as_ref().ok(), outcome.as_ref().err());
            let error = error.map(ToString::to_string);
            let entry = Entry { file, report, error, conflicts_with };
            return writeln!(out, "{}", serde_json::to_string(&entry)?);
        }
        let Ok(report) = outcome else { return Ok(()) };
        let Report { finding, attestation, ticks, .. } = &report;
        writeln!(out, "{}: {} ({attestation}), {ticks} ticks", printable(file), finding.verdict)?;
        let mut lines = conflict.into_iter().chain(self.details(&report));
        lines.try_for_each(|line| writeln!(out, "  {}", printable(&line)))
    }

    pub(super) fn finish(self) -> io::Result<ExitCode> {
        let total: usize = self.counts_by_verdict.values().sum();
        if total > 1 && !self.args.json {
            let counts: Vec<_> =
                self.counts_by_verdict.iter().map(|(word, n)| format!("{n} {word}")).collect();
            let conflicts = match self.conflicting {
                0 => String::new(),
                count => format!("; {count} in conflict with an earlier file"),
            };
            writeln!(io::stdout(), "{total} files: {}{conflicts}", counts.join(", "))?;
        }
        Ok(self.status.max(u8::from(self.conflicting > 0)).into())
    }

    fn passes(&self, report: &Report) -> bool {
        report.finding.verdict == Verdict::Verified
            && (report.attestation != Attestation::Unsigned || self.args.allow_unsigned)
    }

    /// Says so if `--game` was given, but not with the bundle that a replay needs.
    fn mismatch(&self, report: &Report) -> Option<String> {
        let script = missing_script(report).filter(|_| !self.given.is_empty())?;
        // Of another bundle with the same id, the verdict's message speaks.
        if self.given.contains(script) {
            return None;
        }
        let given: Vec<_> = self.given.iter().map(GameId::to_string).collect();
        let given = given.join(" and ");
        Some(format!("this is a replay of {script}, but --game is {given}, so it was not played"))
    }

    fn details(&self, report: &Report) -> impl Iterator<Item = String> {
        let finding = &report.finding;
        let is_named = |each: &&Participation| match finding.occupants.is_empty() {
            true => finding.seats.contains(&each.seat),
            false => finding.occupants.contains(&each.occupant),
        };
        let seats =
            report.participation.iter().filter(is_named).map(|each| introduce(each, report));
        // Where nobody came or went, `participation` has nothing to tell a person.
        let is_fixed = report.participation.len() == report.players.len()
            && report.participation.iter().all(|each| each.joined_at == 0);
        let stays =
            report.participation.iter().filter(move |_| !is_fixed && !report.players.is_empty());
        let lines = finding.lines.filter(|_| finding.verdict == Verdict::Diverged);
        let lines = lines.map(|[first, last]| match first == last {
            true => format!("That is on line {first}."),
            false => format!("That is on lines {first} to {last}."),
        });
        let result = report.result.as_ref().map(|result| format!("Result: {result}"));
        let checked = report.checked.iter().map(|sentence| format!("Checked: {sentence}"));
        let remark = match (finding.verdict, report.attestation) {
            _ if report.rankable => {
                Some("It is rankable: a trusted server witnessed players who had logged in.")
            }
            (Verdict::Verified | Verdict::Agreed, Attestation::SelfSigned) => {
                Some("Its origin was not checked: give --trust with your server's key.")
            }
            (Verdict::Verified, _) if !self.passes(report) => {
                Some("It passes only with --allow-unsigned.")
            }
            _ if missing_script(report).is_some() => None,
            (Verdict::Inconclusive, _) if finding.message.contains("is missing") => {
                Some("Give the module with --game. A server has its own at /v1/games/HASH.")
            }
            _ => None,
        };
        let bundle = match (report.bundle, missing_script(report)) {
            (Some(hash), _) => Some(format!("It was played with the bundle {hash}.")),
            (None, Some(script)) => Some(format!(
                "To play it again, give the bundle of {script} with --game. A server has its own \
                 at /v1/games/ID."
            )),
            (None, None) => None,
        };
        let grounds = std::iter::once(finding.message.clone()).chain(lines).chain(seats);
        let grounds = grounds.chain(describe_failed_tick(finding));
        let outcome = grounds.chain(result).chain(stays.map(describe_stay));
        outcome
            .chain(checked)
            .chain(bundle)
            .chain(why_unrankable(report))
            .chain(remark.map(str::to_owned))
    }
}

/// What the game got in the tick in which it failed.
fn describe_failed_tick(
    Finding { commands, actions, .. }: &Finding,
) -> impl Iterator<Item = String> {
    let commands =
        (!commands.is_empty()).then(|| format!("That tick's commands: {}", json!(commands)));
    let actions = actions.iter().map(|action| format!("That tick's action: {}", json!(action)));
    commands.into_iter().chain(actions)
}

/// Only for a result that a trusted server witnessed, where the reason is not plain already.
fn why_unrankable(report: &Report) -> Option<String> {
    let is_expected = report.result.is_some() && report.attestation == Attestation::Witnessed;
    let reasons: Vec<_> = report.unrankable.iter().map(ToString::to_string).collect();
    (is_expected && !report.rankable)
        .then(|| format!("It is not rankable: {}.", reasons.join("; ")))
}

/// Says who is meant by a seat that the verdict names.
fn introduce(each: &Participation, report: &Report) -> String {
    let Participation { occupant, seat, player, .. } = each;
    let is_shared = report.participation.iter().filter(|other| other.seat == *seat).count() > 1;
    let which = if is_shared { format!(" (occupant {occupant})") } else { String::new() };
    let login = if player.authenticated { "logged in as" } else { "not logged in, called" };
    format!("Seat {}{which} is {:?}, {login} {:?}.", seat.0, player.name, player.user)
}

fn describe_stay(Participation { seat, player, joined_at, left_at, .. }: &Participation) -> String {
    let from = if *joined_at == 0 { "the start".into() } else { format!("tick {joined_at}") };
    let until = left_at.map_or(String::new(), |tick| format!(", and left at tick {tick}"));
    format!("Played: {:?} had {seat} from {from}{until}.", player.name)
}

/// The script of a replay that was judged without its bundle.
fn missing_script(report: &Report) -> Option<&GameId> {
    report.module.as_ref().filter(|game| game.hash().is_none() && report.bundle.is_none())
}

/// Results, names and files' names are untrusted text, and must not control the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
