//! The server's own log of a match, as it is stored.

use std::io::{BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tickseal_sim::Hex;
use tickseal_sim::format::Hash;

/// A gzipped log and its id.
pub struct PackedLog {
    /// The hash of the text.
    pub id: Hash,
    /// The compressed text.
    pub gzip: Vec<u8>,
}

impl PackedLog {
    /// Hashes and compresses what `write` appends, which must be in canonical form. The text is
    /// never in memory as a whole.
    pub fn new(write: impl FnOnce(&mut dyn FnMut(&[u8]))) -> Self {
        const IN_MEMORY: &str = "a vector takes all that is written to it";
        let mut hasher = Sha256::new();
        let mut packer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
        write(&mut |text| {
            hasher.update(text);
            packer.write_all(text).expect(IN_MEMORY);
        });
        let gzip = packer.into_inner().expect(IN_MEMORY).finish().expect(IN_MEMORY);
        Self { id: Hex(hasher.finalize().into()), gzip }
    }
}
