//! A player's rank, at a cost that does not grow with the ladder.
//!
//! Counting the rows ahead of a player takes as long as there are such rows. So each board has a
//! trie over the hexadecimal digits of its sort keys, in which a node counts the players under each
//! of its 16 children. A rank is a sum over the 16 nodes on the way to the player's key.

use std::collections::BTreeMap;

use sqlx::QueryBuilder;

use crate::{Store, StoreError};

const DIGITS: usize = 16;

/// A value for each digit that can follow a prefix.
pub(super) type Counts = [i64; 16];

/// Each prefix of a key with the digit that follows it. Digits order as the keys do.
fn path(sort_key: i64) -> impl Iterator<Item = (String, usize)> {
    let unsigned = sort_key.cast_unsigned() ^ (1 << 63);
    let text = format!("{unsigned:016x}");
    (0..DIGITS).map(move |length| {
        let digit = (unsigned >> (4 * (DIGITS - 1 - length))) & 0xf;
        (text[..length].to_owned(), digit as usize)
    })
}

/// What to add to the nodes, by board and prefix, for players who come (1) to a key or go (-1).
pub(super) fn differences(
    moves: impl IntoIterator<Item = (i64, i64, i64)>,
) -> BTreeMap<(i64, String), Counts> {
    let mut nodes = BTreeMap::<_, Counts>::new();
    for (board, sort_key, players) in moves {
        for (prefix, digit) in path(sort_key) {
            nodes.entry((board, prefix)).or_default()[digit] += players;
        }
    }
    nodes.retain(|_, counts| *counts != Counts::default());
    nodes
}

pub(super) fn decode(bytes: &[u8]) -> Counts {
    let mut counts = Counts::default();
    for (count, bytes) in counts.iter_mut().zip(bytes.as_chunks::<4>().0) {
        *count = u32::from_le_bytes(*bytes).into();
    }
    counts
}

pub(super) fn encode(counts: &Counts) -> Vec<u8> {
    counts.iter().flat_map(|&count| u32::try_from(count).unwrap_or(0).to_le_bytes()).collect()
}

impl Store {
    /// How many players of a board have a lower key than `sort_key`, and how many it has in all.
    pub async fn ladder_players_ahead(
        &self,
        ladder: &str,
        board: i64,
        sort_key: i64,
    ) -> Result<(i64, i64), StoreError> {
        let path: Vec<_> = path(sort_key).collect();
        let nodes = on_database!(self, |db| {
            let mut query = QueryBuilder::new("SELECT prefix, counts FROM ladder_ranks");
            query.push(" WHERE ladder = ").push_bind(ladder);
            query.push(" AND board = ").push_bind(board).push(" AND prefix IN (");
            let mut prefixes = query.separated(", ");
            for (prefix, _) in &path {
                prefixes.push_bind(prefix);
            }
            query.push(")");
            Ok(query.build_query_as::<(String, Vec<u8>)>().fetch_all(db).await?)
        })?;
        let (mut ahead, mut all) = (0, 0);
        for (prefix, counts) in nodes {
            let counts = decode(&counts);
            ahead += counts[..path[prefix.len()].1].iter().sum::<i64>();
            if prefix.is_empty() {
                all = counts.iter().sum();
            }
        }
        Ok((ahead, all))
    }
}
