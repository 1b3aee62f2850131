//! Feeds the replay reader and the verifier. `scripts/slow/replay-fuzz` runs it; a find belongs in
//! `crates/netcode/tests/matches/file_forms.rs`.

#![no_main]

use tickseal_sim::format::{Line, ReadError, Reader, Writer};
use tickseal_sim::v2::{Game, Native, Setup, Step};
use tickseal_sim::verify::{Trust, verify};
use tickseal_sim::{Body, Fault, replay};

/// Ends after a few ticks, and looks at every seat.
#[derive(Clone)]
struct Count {
    seats: usize,
    ticks: u64,
}

impl Game for Count {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        Ok(Self { seats: setup.seats, ticks: 0 })
    }

    fn step(&mut self, step: &Step<'_>) {
        assert_eq!((step.commands.len(), step.presence.len()), (self.seats, self.seats));
        assert!(step.joined.iter().all(|seat| step.players[seat.index()].is_some()));
        self.ticks += 1;
    }

    fn hash(&self) -> u64 {
        self.ticks
    }

    fn result(&self) -> Option<String> {
        (self.ticks == 3).then(|| "over".into())
    }

    fn view(&self, _: &mut Vec<Body>) {}
}

fn canonical(file: &[u8]) -> Result<String, ReadError> {
    let (mut reader, opening) = Reader::open(file)?;
    let mut writer = Writer::default();
    writer.push(&Line::from(opening));
    while let Some(line) = reader.next_line()? {
        writer.push(&line);
    }
    assert_eq!(writer.digest(), reader.digest());
    Ok(writer.into_text())
}

/// Whether the repeats in `file` stand for so many ticks that they would only slow the fuzzer down.
fn is_long(file: &[u8]) -> bool {
    let Ok((mut reader, _)) = Reader::open(file) else { return false };
    std::iter::from_fn(|| reader.next_line().ok().flatten()).nth(5000).is_some()
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if is_long(file) {
        return;
    }
    // The stable reader must meet no line that it cannot give.
    if let Ok((mut reader, _)) = replay::Reader::open(file) {
        while let Ok(Some(_)) = reader.next_line() {}
    }
    let judge = |file: &[u8]| {
        let load = |_: &_| match file.contains(&b'@') {
            true => Err(Fault("missing".into())),
            false => Ok(Native::<Count>::boxed()),
        };
        verify(file, Trust::default(), load).map(|report| (report.id, report.attestation))
    };
    match (judge(file), canonical(file)) {
        // The server stores the canonical form, and must read the same replay from it.
        (Ok(first), Ok(text)) => assert_eq!(judge(text.as_bytes()).ok(), Some(first)),
        (Ok(_), Err(error)) => assert!(matches!(error, ReadError::CutOff)),
        (Err(error), _) => assert!(!error.to_string().contains(char::is_control)),
    }
});
