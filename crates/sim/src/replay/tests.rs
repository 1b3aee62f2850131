//! A program as it could be written against the first release: it names every item, builds every
//! struct as a literal, and matches every enum without a wildcard. It must compile unchanged.

use crate::replay::{
    Chain, Checkpoint, Claim, Close, FORMAT, GameId, GameIdError, Hash, Header, Input, Line,
    MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_LINES, MAX_TICKS, MatchId, Mode, Opening, PlainHeader,
    Player, PublicKey, ReadError, Reader, Rules, Seal, SecretKey, Signable, Signature, Signed,
    Term, Writer, sha256,
};
use crate::verify::{Attestation, Finding, Report, Trust, Verdict, verify};
use crate::{Command, Fault, Hex, Seat, Setup};

const MATCH: MatchId = Hex([1; 16]);

fn key(number: u8) -> SecretKey {
    SecretKey::from_seed(&[number; 32])
}

fn header() -> Header {
    let module: Result<GameId, GameIdError> = "script:pong@1".parse();
    let player = |seat| Player {
        authenticated: false,
        key: key(seat).public(),
        name: "Ada".into(),
        user: "ada".into(),
    };
    Header {
        format: FORMAT,
        issuer: key(9).public(),
        match_id: MATCH,
        rules: Rules {
            deadline_ms: 400,
            mode: Mode::Mesh,
            module: module.unwrap(),
            options: String::new(),
            tick_micros: 16_667,
        },
        sealer: Some(Seat(0)),
        seats: vec![player(0), player(1)],
        seed: Hex([2; 32]),
        start_ms: 0,
    }
}

/// One tick, which seat 1 seals after a hand-over.
fn lines() -> Vec<Line> {
    let term = Term { number: 1, sealer: Seat(1) };
    let seal = Seal { inputs: vec![Input::Command(Command::NEUTRAL), Input::Missing], tick: 1 };
    let chain = Chain::start(&header()).open(&term).extend(&seal);
    let ending = |seat| {
        let (result, state) = (Some("over".into()), Hex([3; 8]));
        let body = Checkpoint { chain, result, seat: Some(Seat(seat)), state, term: 1, tick: 1 };
        Line::Checkpoint(Signed::new(body, MATCH, &key(seat)))
    };
    let mut lines = vec![
        Line::Header(Box::new(header().sign(&key(9)))),
        Line::Term(Signed::new(term, MATCH, &key(0))),
        Line::Seal(seal),
        ending(0),
        ending(1),
    ];
    let close = Close { digest: write(&lines).digest(), tick: 1 };
    lines.push(Line::Close(Signed::new(close, MATCH, &key(1))));
    lines
}

fn write(lines: &[Line]) -> Writer {
    let mut writer = Writer::default();
    lines.iter().for_each(|line| writer.push(line));
    writer
}

fn read(text: &str) -> Result<(Vec<Line>, Hash), ReadError> {
    let (mut reader, opening) = Reader::open(text.as_bytes())?;
    assert_eq!(reader.line_number(), 1);
    match &opening {
        Opening::Signed(header) => assert_eq!(header.body.check(), Ok(())),
        Opening::Plain(header) => assert_eq!(header.check(), Ok(())),
    }
    let mut lines = vec![Line::from(opening)];
    while let Some(line) = reader.next_line()? {
        lines.push(line);
    }
    Ok((lines, reader.digest()))
}

#[test]
fn what_it_writes_is_verified_and_read_back() {
    let text = write(&lines()).into_text();
    let keys: [PublicKey; 1] = [header().issuer];
    let trust = Trust { keys: &keys, required: true };
    let report = verify(text.as_bytes(), trust, |_: &GameId| Err(Fault("missing".into())));
    let Report { id, finding, attestation, players, mode, module, .. } = report.unwrap();
    let Finding { verdict, lines: _, tick: _, seats: _, message: _, .. } = finding;
    assert_eq!((verdict, attestation), (Verdict::Agreed, Attestation::Countersigned));
    assert_eq!((players, mode), (header().seats, Some(Mode::Mesh)));
    assert_eq!(module, Some(header().rules.module));
    assert_eq!(id, sha256(text.as_bytes()));
    assert_eq!(read(&text).unwrap(), (lines(), id));
    let parsed: Vec<Line> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(parsed.iter().map(|line| format!("{line}\n")).collect::<String>(), text);
}

#[test]
fn it_checks_each_signature_by_itself() {
    let header = header();
    let first = Term::first(&header).unwrap();
    for line in lines() {
        let holds = match line {
            Line::Header(signed) => Signed::is_by_issuer(&signed),
            Line::Term(signed) => {
                Signed::follows(&signed, first, &header) && !signed.follows(signed.body, &header)
            }
            Line::Checkpoint(signed) => {
                header.was_signed(signed.body.seat, &signed) && !header.was_signed(None, &signed)
            }
            Line::Close(signed) => signed.is_by(&header.seats[1].key, MATCH),
            Line::Seal(Seal { inputs, tick: _ }) => inputs.iter().all(|input| match input {
                Input::Command(_) | Input::Missing => input.command() == Command::NEUTRAL,
                Input::Away | Input::Left => false,
            }),
            Line::Log(_) | Line::Claim(_) => false,
        };
        assert!(holds);
    }
    let signature: Signature = key(0).sign(Checkpoint::DOMAIN.as_bytes());
    assert!(key(0).public().verifies(b"tickseal/1/checkpoint", &signature));
    assert!(Term { number: Term::GRANT, ..first }.is_grant());
}

#[test]
fn its_limits_are_those_of_format_1() {
    let header = header();
    let Setup { seed: _, seats, tick_micros: _, options: _ } = header.setup();
    assert_eq!((header.rules.check(seats), header.rules.checkpoint_interval()), (Ok(()), 60));
    let error = Header { format: 2, ..header }.check().unwrap_err();
    assert_eq!(error, "format is 2, and must be from 1 to 1");
    assert_eq!(
        (FORMAT, MAX_LINE_BYTES, MAX_FILE_BYTES, MAX_LINES, MAX_TICKS),
        (1, 128 << 10, 256 << 20, 4_000_000, 2_000_000)
    );
    match read("").unwrap_err() {
        ReadError::Empty => {}
        ReadError::Io(_) | ReadError::CutOff | ReadError::Malformed { line: _, cause: _ } => {
            panic!("the file is empty")
        }
    }
}

#[test]
fn it_writes_and_reads_a_plain_log() {
    let (module, options, seed) = (GameId::Module(sha256(b"")), String::new(), Hex([2; 32]));
    let header = PlainHeader { format: FORMAT, module, options, seats: 1, seed, tick_micros: 4000 };
    let claim = Claim { result: None, state: Hex([0; 8]), tick: 0 };
    let lines = vec![Line::Log(Box::new(header)), Line::Claim(claim)];
    assert_eq!(read(&write(&lines).into_text()).unwrap(), (lines.clone(), write(&lines).digest()));
}
