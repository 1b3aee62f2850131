//! Compares the standings that a server shows with those that its history leads to.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tickseal_store::unix_millis;

use super::book::Book;
use super::error::AuditError;
use super::site::{Site, escape};
use crate::day::Day;
use crate::limits::{MAX_DOWNLOADS, MAX_PAGE_SIZE};
use crate::pages::{Listed, Rank, StandingsPage};

/// What a board's pages list, and what each player's own route gives.
type Board = (Vec<Listed>, BTreeMap<String, Rank>);

pub(super) struct Published(BTreeMap<Option<Day>, Board>);

impl Published {
    /// Reads the boards that `book` has, and today's.
    pub(super) async fn read(site: &Site, path: &str, book: &Book) -> Result<Self, AuditError> {
        let definition = book.latest_definition().map_err(AuditError::Disagreement)?;
        let mut boards = book.boards().map_err(AuditError::Disagreement)?;
        boards.entry(definition.board(Day::at(unix_millis()))).or_default();
        let mut published = BTreeMap::new();
        for (board, due) in boards {
            let day = board.map(|day| format!("day={day}&")).unwrap_or_default();
            let (mut listed, mut after) = (Vec::new(), String::new());
            // Players may come meanwhile, but a server must not keep an audit reading for ever.
            for _ in 0..2 * due.len() / MAX_PAGE_SIZE as usize + 100 {
                let page: StandingsPage = site.json(&format!("{path}?{day}{after}")).await?;
                listed.extend(page.standings);
                let Some(next) = page.next else { break };
                after = format!("after={}", escape(&next));
            }
            let routes = due.iter().map(|it| format!("{path}/players/{}?{day}", escape(&it.user)));
            let ranks = routes.map(|route| async move { site.json_if_there::<Rank>(&route).await });
            let ranks: Vec<_> = stream::iter(ranks).buffered(MAX_DOWNLOADS).try_collect().await?;
            let ranks = ranks.into_iter().flatten().map(|rank| (rank.user.clone(), rank));
            published.insert(board, (listed, ranks.collect()));
        }
        Ok(Self(published))
    }

    /// Gives the number of rows that agree, and of players who were passed over because they have
    /// moved since entry `read_at`.
    pub(super) fn compare(self, book: &Book, read_at: i64) -> Result<(usize, usize), AuditError> {
        let mut boards = book.boards().map_err(AuditError::Disagreement)?;
        let (moved, mut rows) = (book.moved_since(read_at), 0);
        for (board, (mut listed, ranks)) in self.0 {
            let differs = |shown: serde_json::Value, due: serde_json::Value| {
                let day = board.map(|day| format!(" of {day}")).unwrap_or_default();
                let message = format!("the standings{day} have {shown}, and should have {due}");
                AuditError::Disagreement(message)
            };
            let mut due = boards.remove(&board).unwrap_or_default();
            due.retain(|each| !moved.contains(each.user.as_str()));
            listed.retain(|each| !moved.contains(each.user.as_str()));
            for index in 0..due.len().max(listed.len()) {
                let (shown, due) = (listed.get(index), due.get(index).map(as_listed));
                if shown != due.as_ref() {
                    return Err(differs(json!(shown), json!(due)));
                }
            }
            for due in &due {
                // Whoever moves changes the ranks of others.
                let agrees = |shown: &Rank| match moved.is_empty() {
                    true => shown == due,
                    false => shown.standing == due.standing,
                };
                let shown = ranks.get(&due.user);
                if !shown.is_some_and(agrees) {
                    return Err(differs(json!(shown), json!(due)));
                }
            }
            rows += due.len();
        }
        Ok((rows, moved.len()))
    }
}

fn as_listed(Rank { user, name, standing, .. }: &Rank) -> Listed {
    let (rating, matches) = (standing.rating, standing.matches);
    Listed { user: user.clone(), name: name.clone(), rating, matches }
}
