//! The edits that make one string of bytes into another.
//!
//! The server finds them with Myers' algorithm. A page only applies them, which takes little code.

use gix_imara_diff::{Algorithm, Diff, InternedInput, Token};
use serde::{Deserialize, Serialize};
use tickseal_sim::body_data;

/// Long text without a comma is compared in pieces of this size.
const MAX_TOKEN_BYTES: usize = 64;

/// Whatever follows the last edit is kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Delta {
    edits: Vec<Edit>,
    /// The new bytes of all edits.
    inserted: Vec<u8>,
}

/// Three counts of bytes, which apply in this order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Edit {
    keep: u32,
    remove: u32,
    insert: u32,
}

impl Delta {
    /// Between two views, compared field by field.
    pub(crate) fn of_bodies(from: &[u8], to: &[u8]) -> Self {
        fn tokens(view: &[u8]) -> impl Iterator<Item = &[u8]> {
            let (bodies, data) = body_data::split(view);
            bodies.chunks(size_of::<f32>()).chain(text_tokens(data))
        }
        if from == to { Self::default() } else { Self::between(tokens(from), tokens(to)) }
    }

    /// Between two JSON texts, compared value by value.
    pub(crate) fn of_json(from: &str, to: &str) -> Self {
        let [from, to] = [from, to].map(str::as_bytes);
        if from == to { Self::default() } else { Self::between(text_tokens(from), text_tokens(to)) }
    }

    fn between<'a>(
        from: impl Iterator<Item = &'a [u8]>,
        to: impl Iterator<Item = &'a [u8]>,
    ) -> Self {
        let mut input = InternedInput::default();
        input.update_before(from);
        input.update_after(to);
        let len = |tokens: &[Token]| -> u32 {
            tokens.iter().map(|&token| input.interner[token].len() as u32).sum()
        };
        let (mut delta, mut done) = (Self::default(), 0);
        for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
            let (start, end) = (hunk.before.start as usize, hunk.before.end as usize);
            let added = &input.after[hunk.after.start as usize..hunk.after.end as usize];
            delta.edits.push(Edit {
                keep: len(&input.before[done..start]),
                remove: len(&input.before[start..end]),
                insert: len(added),
            });
            delta.inserted.extend(added.iter().flat_map(|&token| input.interner[token]));
            done = end;
        }
        // Each edit takes three bytes, so many short ones can be longer than what they lead to.
        let whole = len(&input.after);
        if delta.inserted.len() + 3 * delta.edits.len().saturating_sub(1) > whole as usize {
            delta.edits = vec![Edit { keep: 0, remove: len(&input.before), insert: whole }];
            delta.inserted =
                input.after.iter().flat_map(|&it| input.interner[it]).copied().collect();
        }
        delta
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// The edited bytes, unless an edit goes past an end.
    pub(crate) fn apply(&self, mut from: &[u8]) -> Option<Vec<u8>> {
        let mut inserted = &self.inserted[..];
        let mut to = Vec::with_capacity(from.len() + inserted.len());
        for edit in &self.edits {
            to.extend_from_slice(from.split_off(..edit.keep as usize)?);
            from.split_off(..edit.remove as usize)?;
            to.extend_from_slice(inserted.split_off(..edit.insert as usize)?);
        }
        to.extend_from_slice(from);
        Some(to)
    }

    pub(crate) fn memory(&self) -> usize {
        self.edits.capacity() * size_of::<Edit>() + self.inserted.capacity()
    }
}

fn text_tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let values = text.split_inclusive(|byte| matches!(byte, b',' | b':' | b'\n'));
    values.flat_map(|value| value.chunks(MAX_TOKEN_BYTES))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn sent_bytes(delta: &Delta) -> usize {
        postcard::to_stdvec(delta).unwrap().len()
    }

    #[test]
    fn a_few_changes_to_a_large_board_take_a_few_bytes() {
        let mut cells: Vec<_> = (0..30_000u32).map(|cell| cell * cell % 7 % 3).collect();
        let before = serde_json::to_string(&cells).unwrap();
        (cells[3], cells[29_990]) = (8, 1234);
        cells.insert(15_000, 2);
        let after = serde_json::to_string(&cells).unwrap();
        let delta = Delta::of_json(&before, &after);
        assert_eq!(delta.apply(before.as_bytes()), Some(after.into_bytes()));
        assert!(sent_bytes(&delta) < 32, "{delta:?}");
    }

    #[test]
    fn a_body_that_goes_and_one_that_moves_leave_the_others_unsent() {
        let body = |id: u32, x: u32| [id, 0, x, id * 3, 0, 1, 1, 0].map(u32::to_le_bytes).concat();
        let before: Vec<_> = (0..500).flat_map(|id| body(id, id)).collect();
        let after: Vec<_> = (1..500).flat_map(|id| body(id, id + u32::from(id == 300))).collect();
        let delta = Delta::of_bodies(&before, &after);
        assert_eq!(delta.apply(&before), Some(after));
        assert!(sent_bytes(&delta) < 24, "{delta:?}");
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_delta_leads_from_any_text_to_any_other(from in "[01,:é]{0,200}", to in "[012,é]{0,200}") {
            let (from_bytes, expected) = (from.as_bytes(), Some(to.as_bytes().to_vec()));
            prop_assert_eq!(&Delta::of_json(&from, &to).apply(from_bytes), &expected);
            prop_assert_eq!(Delta::of_bodies(from_bytes, to.as_bytes()).apply(from_bytes), expected);
        }

        #[test]
        fn edits_that_go_past_an_end_are_refused(keep in 0..12u32, remove in 0..12u32, insert in 0..6u32) {
            let delta = Delta { edits: vec![Edit { keep, remove, insert }], inserted: vec![0; 3] };
            prop_assert_eq!(delta.apply(&[0; 10]).is_some(), keep + remove <= 10 && insert <= 3);
        }
    }
}
