//! A ladder on SQLite, and matches that end as a test says.

use std::cell::Cell;

use serde_json::{Value, json};
use tempfile::TempDir;
use tickseal_sim::Hex;
use tickseal_sim::format::{MatchId, sha256};
use tickseal_store::{HistoryFilter, Judgement, NewReplay, Quota, Store};

use crate::audit::book::Book;
use crate::{Day, Definition, Entrant, Entry, Ladder, LadderError, LadderFile, StandingsQuery};

pub(super) const FIRST_WINS: &str = r#"{"winners":[0]}"#;

pub(super) struct Table {
    pub(super) ladder: Ladder,
    pub(super) day: Day,
    matches: Cell<u128>,
    folder: TempDir,
}

pub(super) fn define(keys: &str) -> Definition {
    let file = format!("[ladders.test]\ngame = 'arena'\n{keys}");
    LadderFile::parse(&file, &[("arena", Hex([1; 32]))]).unwrap().into_definitions().remove(0)
}

impl Table {
    pub(super) async fn new(keys: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let ladder = Ladder::open(store, define(keys)).await.unwrap();
        Self { ladder, day: "2026-01-31".parse().unwrap(), matches: Cell::new(0), folder }
    }

    /// The ladder as another process would have it.
    pub(super) async fn reopen(&self, keys: &str) -> Result<Ladder, LadderError> {
        Ladder::open(Store::open(&self.folder.path().join("db")).await?, define(keys)).await
    }

    pub(super) async fn book(&self, users: &[&str]) -> MatchId {
        let match_id = Hex((self.matches.replace(self.matches.get() + 1)).to_be_bytes());
        let entrant = |user: &&str| Entrant { user: (*user).into(), name: user.to_uppercase() };
        let players: Vec<_> = users.iter().map(entrant).collect();
        self.ladder.expect_all(self.day, &[(match_id, players)]).await.unwrap();
        match_id
    }

    /// Stores a replay that settles a match. `edit` may change its report.
    pub(super) async fn settle(
        &self,
        match_id: MatchId,
        users: &[&str],
        result: &str,
        edit: impl FnOnce(&mut Value),
    ) {
        let (store, id) = (&self.ladder.store, sha256(&match_id.0).to_string());
        let stay = |user: &&str| {
            let authenticated = !user.starts_with("device:");
            let name = user.to_uppercase();
            let player = json!({ "user": user, "name": name, "authenticated": authenticated });
            json!({ "player": player, "commands": 600, "away": 0, "leftAt": null, "signed": true })
        };
        let mut report = json!({
            "id": id,
            "match": match_id,
            "verdict": "verified",
            "result": result,
            "ticks": 600,
            "unrankable": [],
            "participation": users.iter().map(stay).collect::<Vec<_>>(),
        });
        edit(&mut report);
        let replay = NewReplay {
            id: id.clone(),
            match_id: match_id.to_string(),
            game: None,
            uploaded_at: 1,
            is_own: true,
            is_anonymous: false,
            has_webhook: false,
            log: vec![0],
        };
        store.insert_replay(&replay, Quota::UNLIMITED).await.unwrap();
        let judgement = Judgement {
            report: report.to_string(),
            verdict: report["verdict"].as_str().unwrap().into(),
            may_settle: true,
            ..Judgement::default()
        };
        assert!(store.judge_replay(&id, &judgement).await.unwrap());
    }

    pub(super) async fn play(&self, users: &[&str], result: &str) -> Entry {
        self.play_with(users, result, |_| {}).await
    }

    /// Books, settles and rates a match.
    pub(super) async fn play_with(
        &self,
        users: &[&str],
        result: &str,
        edit: impl FnOnce(&mut Value),
    ) -> Entry {
        let match_id = self.book(users).await;
        self.settle(match_id, users, result, edit).await;
        self.ladder.rate_ended().await.unwrap();
        self.ladder.entry_of(match_id).await.unwrap().unwrap()
    }

    pub(super) async fn strike(&self, request: Value) -> Result<Option<Entry>, LadderError> {
        self.ladder.strike(serde_json::from_value(request).unwrap()).await
    }

    pub(super) async fn history(&self) -> Vec<Entry> {
        self.ladder.entries(&HistoryFilter::default(), 10_000).await.unwrap()
    }

    /// Each user and rating, best first, read in pages of two.
    pub(super) async fn standings(&self) -> Vec<(String, f64)> {
        let day = self.ladder.definition().board(self.day);
        let (mut query, mut all) =
            (StandingsQuery { day, after: None, limit: Some(2) }, Vec::new());
        loop {
            let page = self.ladder.standings(&query).await.unwrap();
            all.extend(page.standings.into_iter().map(|row| (row.user, row.rating.value())));
            query.after = page.next;
            if query.after.is_none() {
                return all;
            }
        }
    }

    /// Asserts that an audit's book takes the history, and ends with the ranks in the database.
    pub(super) async fn assert_recomputable(&self) {
        let mut book = Book::default();
        for entry in self.history().await {
            book.add(entry).unwrap();
        }
        book.check_strike_marks().unwrap();
        for (board, ranks) in book.boards().unwrap() {
            for rank in ranks {
                assert_eq!(self.ladder.rank(&rank.user, board).await.unwrap(), rank);
            }
        }
    }
}

/// What an entry has added to each rating, to the nearest point.
pub(super) fn gains(entry: &Entry) -> Vec<i64> {
    let rating = |standing: Option<crate::entry::Standing>| {
        standing.map_or(1500.0, |standing| standing.rating.value())
    };
    let gains = entry.changes.iter().map(|change| rating(change.after) - rating(change.before));
    gains.map(|gain| gain.round() as i64).collect()
}

pub(super) fn match_of(entry: &Entry) -> MatchId {
    entry.event.booking().unwrap().0
}

pub(super) fn leaves(seat: usize, tick: u32) -> impl FnOnce(&mut Value) {
    move |report| {
        let stay = &mut report["participation"][seat];
        (stay["commands"], stay["leftAt"]) = ((tick - 1).into(), tick.into());
    }
}

/// The seat's page closes after `commands` ticks, and signs nothing.
pub(super) fn goes_silent(seat: usize, commands: u32) -> impl FnOnce(&mut Value) {
    move |report| {
        let stay = &mut report["participation"][seat];
        (stay["commands"], stay["away"]) = (commands.into(), (600 - commands).into());
        stay["signed"] = false.into();
    }
}
