//! Random numbers that every peer draws alike.

use chacha20::ChaCha20Rng;
use chacha20::rand_core::{Rng as _, SeedableRng};
use rand_mt::Mt;

/// The words of a ChaCha20 block.
const BLOCK_WORDS: usize = 16;

/// MT19937, or in a secret match ChaCha20. Keep it in the game's state, so that it rolls back with
/// everything else.
#[derive(Clone, Debug)]
pub struct Rng {
    generator: Generator,
    draws: u64,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation in every save")]
enum Generator {
    Twister(Mt),
    /// The library's generator cannot be cloned, so one is made for each block.
    ChaCha {
        key: [u8; 32],
        block: [u32; BLOCK_WORDS],
    },
}

impl Rng {
    /// MT19937, seeded by `init_by_array` with `seed` as eight little-endian words. Its later
    /// numbers follow from its earlier ones, so a game with secrets takes
    /// [`Setup::rng`](crate::v2::Setup::rng) instead.
    pub fn new(seed: &[u8; 32]) -> Self {
        let words = seed.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        Self { generator: Generator::Twister(Mt::new_with_key(words)), draws: 0 }
    }

    /// The key stream of ChaCha20 (RFC 8439) as little-endian words, with a nonce of zeros and
    /// from block 0.
    pub(crate) fn unpredictable(key: &[u8; 32]) -> Self {
        Self { generator: Generator::ChaCha { key: *key, block: [0; BLOCK_WORDS] }, draws: 0 }
    }

    /// The next 32 bits.
    pub fn next_u32(&mut self) -> u32 {
        let position = self.draws;
        self.draws += 1;
        match &mut self.generator {
            Generator::Twister(twister) => twister.next_u32(),
            Generator::ChaCha { key, block } => {
                let index = (position % BLOCK_WORDS as u64) as usize;
                if index == 0 {
                    let mut stream = ChaCha20Rng::from_seed(*key);
                    stream.set_word_pos(position.into());
                    block.fill_with(|| stream.next_u32());
                }
                block[index]
            }
        }
    }

    /// A number in `0..bound`, biased by at most `bound` in 2³². It is 0 if `bound` is.
    pub fn below(&mut self, bound: u32) -> u32 {
        ((u64::from(self.next_u32()) * u64::from(bound)) >> 32) as u32
    }

    /// A number in `0.0..1.0`.
    pub fn unit(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1 << 24) as f32
    }

    /// Puts `items` in a random order, each as likely as any other (Fisher and Yates).
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below_exactly(last as u64 + 1) as usize);
        }
    }

    /// Draws again where a draw is among the few that would favour small numbers.
    fn below_exactly(&mut self, bound: u64) -> u64 {
        let limit = (1 << 32) - (1 << 32) % bound;
        loop {
            let draw = u64::from(self.next_u32());
            if draw < limit {
                return draw % bound;
            }
        }
    }

    /// How many numbers were drawn. With the seed it fixes the whole state, so hash this.
    pub fn draws(&self) -> u64 {
        self.draws
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Python's generator is MT19937 too, and seeds it in the same way:
    /// `random.Random(int.from_bytes(bytes(range(32)), "little")).getrandbits(32)`.
    #[test]
    fn it_draws_what_another_mt19937_draws() {
        let mut rng = Rng::new(&std::array::from_fn(|index| index as u8));
        assert_eq!(
            [rng.next_u32(), rng.next_u32(), rng.next_u32()],
            [43558048, 4077511150, 3365134822]
        );
        assert_eq!(rng.draws(), 3);
    }

    /// RFC 8439 §A.1, test vectors 1 and 2: the blocks 0 and 1 of a key of zeros.
    #[test]
    fn in_a_secret_match_it_draws_the_key_stream_of_chacha20_and_a_clone_draws_the_same() {
        let mut rng = Rng::unpredictable(&[0; 32]);
        let mut stream = Vec::new();
        for _ in 0..2 * BLOCK_WORDS {
            let mut saved = rng.clone();
            stream.extend(rng.next_u32().to_le_bytes());
            assert!(stream.ends_with(&saved.next_u32().to_le_bytes()));
        }
        assert_eq!(hex::encode(&stream[..16]), "76b8e0ada0f13d90405d6ae55386bd28");
        assert_eq!(hex::encode(&stream[64..80]), "9f07e7be5551387a98ba977c732d080d");
    }

    /// From OpenSSL's key stream. The SDK's tests have the same values.
    #[test]
    fn a_secret_shuffle_is_the_one_that_the_sdk_makes() {
        let rng = || Rng::unpredictable(&std::array::from_fn(|index| index as u8));
        let mut items: [usize; 10] = std::array::from_fn(|index| index);
        rng().shuffle(&mut items);
        assert_eq!(items, [6, 1, 9, 7, 0, 2, 4, 5, 8, 3]);
        let mut rng = rng();
        assert_eq!(std::iter::repeat_with(|| rng.next_u32()).nth(99), Some(1114532226));
    }

    #[test]
    fn a_shuffle_gives_every_order_about_as_often() {
        let (mut rng, mut counts) = (Rng::new(&[1; 32]), std::collections::BTreeMap::new());
        for _ in 0..6000 {
            let mut items = [0, 1, 2];
            rng.shuffle(&mut items);
            *counts.entry(items).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 6);
        assert!(counts.values().all(|count| (900..1100).contains(count)), "{counts:?}");
    }

    #[test]
    fn draws_stay_in_their_range() {
        let mut rng = Rng::new(&[1; 32]);
        for bound in 1..2000 {
            assert!(rng.below(bound) < bound);
            assert!((0.0..1.0).contains(&rng.unit()));
        }
    }
}
