//! A log as it is stored.

use std::io::{BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tickseal_sim::format::{Hash, Line, Writer, sha256};
use tickseal_sim::verify::Trace;

const IN_MEMORY: &str = "a vector takes all that is written to it";

/// A gzipped log and its id.
pub struct PackedLog {
    /// The hash of its lines.
    pub id: Hash,
    /// The compressed text.
    pub gzip: Vec<u8>,
    /// The server's own run of this log, which spares the verifier another.
    pub trace: Option<Trace>,
}

impl PackedLog {
    /// Hashes and compresses the lines that `write` hands over. The text is never in memory as a
    /// whole.
    pub fn of_lines(write: impl FnOnce(&mut dyn FnMut(&Line))) -> Self {
        let mut packer = Packer::new();
        write(&mut |line| packer.push(line));
        packer.finish()
    }

    /// Hashes and compresses text, which must be in canonical form and have no repeats.
    pub fn of_text(text: &[u8]) -> Self {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(text).expect(IN_MEMORY);
        Self { id: sha256(text), gzip: gzip.finish().expect(IN_MEMORY), trace: None }
    }
}

/// Makes a [`PackedLog`], line by line.
pub(super) struct Packer {
    writer: Writer,
    gzip: BufWriter<GzEncoder<Vec<u8>>>,
}

impl Packer {
    pub(super) fn new() -> Self {
        let gzip = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
        Self { writer: Writer::default(), gzip }
    }

    pub(super) fn push(&mut self, line: &Line) {
        self.writer.push(line);
        self.gzip.write_all(self.writer.drain_text().as_str().as_bytes()).expect(IN_MEMORY);
    }

    pub(super) fn finish(mut self) -> PackedLog {
        let id = self.writer.digest();
        self.gzip.write_all(self.writer.into_text().as_bytes()).expect(IN_MEMORY);
        let gzip = self.gzip.into_inner().expect(IN_MEMORY).finish().expect(IN_MEMORY);
        PackedLog { id, gzip, trace: None }
    }
}
