//! A room's last results, and its players' tallies. Both come from the server's own verdicts.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tickseal_sim::format::{MatchId, Player};
use tickseal_sim::{Seat, Tick};
use tickseal_store::ReplayEntry;

use super::room::Room;
use crate::limits::MAX_RESULTS;
use crate::protocol::{ResultPlayer, RoundResult, Tally};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Results {
    /// The oldest first.
    pub(super) known: Vec<RoundResult>,
    /// The matches that no replay has settled yet, by round.
    unsettled: BTreeMap<u32, MatchId>,
}

/// What the verifier has found of a match.
pub(crate) struct Judged {
    match_id: MatchId,
    replay: String,
    /// Without this, it may be a part of the match that somebody has uploaded.
    settles: bool,
    report: Report,
}

/// The fields of a stored report that a room needs.
#[derive(Deserialize)]
struct Report {
    verdict: String,
    result: Option<String>,
    /// One for each seat.
    players: Vec<IgnoredAny>,
    /// A verifier of an earlier version leaves it out.
    #[serde(default)]
    participation: Vec<Participant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Participant {
    seat: Seat,
    player: Player,
    left_at: Option<Tick>,
}

impl Judged {
    /// `None` while the replay waits for its verdict.
    pub(crate) fn new(match_id: MatchId, entry: ReplayEntry) -> Option<Self> {
        let report = serde_json::from_str(&entry.report?).ok()?;
        Some(Self { match_id, replay: entry.id, settles: entry.settles, report })
    }

    fn as_result(&self, round: u32) -> RoundResult {
        let Report { verdict, result, players, .. } = &self.report;
        let player = |Participant { player, left_at, .. }: &Participant| ResultPlayer {
            name: player.name.clone(),
            key: player.key,
            has_left: left_at.is_some(),
        };
        RoundResult {
            round,
            match_id: self.match_id,
            replay: self.replay.clone(),
            verdict: verdict.clone(),
            result: result.clone().filter(|_| self.settles),
            players: Seat::all(players.len())
                .map(|seat| self.report.last_in(seat).map(player))
                .collect(),
        }
    }
}

impl Report {
    fn last_in(&self, seat: Seat) -> Option<&Participant> {
        self.participation.iter().rfind(|participant| participant.seat == seat)
    }

    /// `None` unless the result is JSON that names `winners` by seat.
    fn winners(&self) -> Option<Vec<&Participant>> {
        #[derive(Deserialize)]
        struct Named {
            winners: Vec<Seat>,
        }
        let Named { mut winners } = serde_json::from_str(self.result.as_ref()?).ok()?;
        winners.sort_unstable();
        winners.dedup();
        winners.into_iter().map(|seat| self.last_in(seat)).collect()
    }

    /// Nobody has won, or several have, and have beaten nobody who stayed.
    fn is_draw(&self, winners: &[&Participant]) -> bool {
        let mut stayed = self.participation.iter().filter(|it| it.left_at.is_none());
        let beat_nobody = stayed.all(|it| winners.iter().any(|winner| winner.seat == it.seat));
        self.participation.len() > 1 && (winners.is_empty() || (winners.len() > 1 && beat_nobody))
    }
}

impl Results {
    pub(super) fn expect(&mut self, round: u32, match_id: MatchId) {
        self.unsettled.insert(round, match_id);
        if self.unsettled.len() > MAX_RESULTS {
            self.unsettled.pop_first();
        }
    }
}

impl Room {
    /// The matches that may have ended, and have no final result here.
    pub(crate) fn awaited_matches(&self) -> Vec<MatchId> {
        let has_any_finished = self.members().any(|member| member.has_finished);
        let unsettled = self.results.unsettled.iter();
        let awaited = unsettled.filter(|&(&round, _)| has_any_finished || !self.is_running(round));
        awaited.map(|(_, &match_id)| match_id).collect()
    }

    /// What the room would show for `judged`, unless that is nothing new. No verdict but the one
    /// that settles a match can end its round, or a player could end it with an upload.
    pub(crate) fn news_in(&self, judged: &Judged) -> Option<RoundResult> {
        let (&round, _) = self.results.unsettled.iter().find(|&(_, id)| *id == judged.match_id)?;
        let result = judged.as_result(round);
        let is_news = !self.is_running(round) && !self.results.known.contains(&result);
        (judged.settles || is_news).then_some(result)
    }

    pub(super) fn record(&mut self, judged: &Judged) {
        let Some(result) = self.news_in(judged) else { return };
        let round = result.round;
        let known = &mut self.results.known;
        known.retain(|other| other.round != round);
        known.insert(known.partition_point(|other| other.round < round), result);
        if known.len() > MAX_RESULTS {
            known.remove(0);
        }
        if judged.settles {
            self.results.unsettled.remove(&round);
            self.count(&judged.report);
            if self.is_running(round) {
                self.end_round();
            }
        }
    }

    fn is_running(&self, round: u32) -> bool {
        round == self.rounds && self.running_match().is_some()
    }

    /// Players are found by their keys, since they may have changed seats.
    fn count(&mut self, report: &Report) {
        let Some(winners) = report.winners() else { return };
        let is_draw = report.is_draw(&winners);
        for member in self.members.values_mut() {
            let key = member.key();
            let is_member = |participant: &&Participant| Some(participant.player.key) == key;
            let Some(last) = report.participation.iter().rfind(is_member) else { continue };
            let Tally { wins, draws, losses } = member.tally.get_or_insert_default();
            if is_draw && last.left_at.is_none() {
                *draws += 1;
            } else if !is_draw && winners.iter().any(is_member) {
                *wins += 1;
            } else {
                *losses += 1;
            }
        }
    }
}
