//! A hash of game state that is the same on every platform.

/// 64-bit FNV-1a. It takes only types of a fixed width, unlike `std::hash`, where a slice's length
/// hashes differently on wasm32.
///
/// It finds accidents, not attacks: the verifier runs the game itself and relies on no one's hash.
#[derive(Clone, Copy, Debug)]
pub struct StateHasher(u64);

impl Default for StateHasher {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl StateHasher {
    /// Adds bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
        self
    }

    /// Adds an unsigned integer.
    pub fn int(&mut self, value: impl Into<u64>) -> &mut Self {
        self.bytes(&value.into().to_le_bytes())
    }

    /// Adds a float. Every NaN counts as the same, since wasm leaves their bits open.
    pub fn float(&mut self, value: f32) -> &mut Self {
        let bits = if value.is_nan() { u32::MAX } else { value.to_bits() };
        self.bytes(&bits.to_le_bytes())
    }

    /// The hash of all that was added.
    pub fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_fnv_1a() {
        assert_eq!(StateHasher::default().bytes(b"foobar").finish(), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn the_bits_of_a_nan_do_not_count() {
        let hash = |value| StateHasher::default().float(value).finish();
        assert_eq!(hash(f32::NAN), hash(-f32::NAN));
        assert_ne!(hash(0.0), hash(-0.0));
    }
}
