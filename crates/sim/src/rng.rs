//! Random numbers that every peer draws alike.

use rand_mt::Mt;

/// MT19937. Keep it in the game's state, so that it rolls back with everything else.
#[derive(Clone, Debug)]
pub struct Rng {
    twister: Mt,
    draws: u64,
}

impl Rng {
    /// Seeds the generator by `init_by_array`, with `seed` as eight little-endian words.
    pub fn new(seed: &[u8; 32]) -> Self {
        let words = seed.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        Self { twister: Mt::new_with_key(words), draws: 0 }
    }

    /// The next 32 bits.
    pub fn next_u32(&mut self) -> u32 {
        self.draws += 1;
        self.twister.next_u32()
    }

    /// A number in `0..bound`, biased by at most `bound` in 2³². It is 0 if `bound` is.
    pub fn below(&mut self, bound: u32) -> u32 {
        ((u64::from(self.next_u32()) * u64::from(bound)) >> 32) as u32
    }

    /// A number in `0.0..1.0`.
    pub fn unit(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1 << 24) as f32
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

    #[test]
    fn draws_stay_in_their_range() {
        let mut rng = Rng::new(&[1; 32]);
        for bound in 1..2000 {
            assert!(rng.below(bound) < bound);
            assert!((0.0..1.0).contains(&rng.unit()));
        }
    }
}
