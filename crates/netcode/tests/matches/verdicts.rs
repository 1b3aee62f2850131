//! Each verdict, from a match that was played.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;
use tickseal_netcode::simulation::Plan;
use tickseal_sim::format::{Checkpoint, Close, GameId, Input, Line, Mode, Signed, Writer, sha256};
use tickseal_sim::verify::{Attestation, Signatures, Trust, Verdict, check_signatures, verify};
use tickseal_sim::{Command, Fault, Seat};

use crate::tally::{audit, bot, lines, plan, play, read, replay, seeded, start_with_one_astray};

static PLAN: LazyLock<Plan> = LazyLock::new(|| plan(3, 150));
pub(crate) static REPLAY: LazyLock<String> = LazyLock::new(|| replay(&play(&PLAN), 0));

fn write(lines: &[Line]) -> Writer {
    let mut writer = Writer::default();
    lines.iter().for_each(|line| writer.push(line));
    writer
}

/// The replay as it would be had seats signed otherwise. `change` returns false for no signature.
fn resigned(mut change: impl FnMut(&mut Checkpoint) -> bool) -> String {
    let match_id = PLAN.header().body.match_id;
    let mut lines = lines(&REPLAY);
    lines.pop();
    lines.retain_mut(|line| {
        let Line::Checkpoint(signed) = line else { return true };
        let is_kept = change(&mut signed.body);
        *signed = Signed::new(
            signed.body.clone(),
            match_id,
            &PLAN.seat_key(signed.body.seat.expect("it is a mesh")),
        );
        is_kept
    });
    let mut writer = write(&lines);
    let close = Close { digest: writer.digest(), tick: 150 };
    writer.push(&Line::Close(Signed::new(close, match_id, &PLAN.seat_key(Seat(0)))));
    writer.into_text()
}

#[test]
fn a_sound_replay_is_verified_and_its_id_is_its_hash() {
    let report = audit(&*REPLAY);
    assert_eq!(
        (report.finding.verdict, report.attestation),
        (Verdict::Verified, Attestation::SelfSigned)
    );
    assert_eq!(report.id, sha256(REPLAY.as_bytes()));
    assert!(report.result.unwrap().starts_with("tally"));
    assert!(resigned(|_| true) == *REPLAY);
}

#[test]
fn a_trusted_issuer_countersigns_and_any_other_is_untrusted_where_trust_is_required() {
    let judge = |key| {
        let report = read(&*REPLAY, Trust { keys: &[key], required: true }).unwrap();
        (report.finding.verdict, report.attestation, report.result.is_some())
    };
    assert_eq!(
        judge(PLAN.issuer_key().public()),
        (Verdict::Verified, Attestation::Countersigned, true)
    );
    assert_eq!(
        judge(PLAN.seat_key(Seat(0)).public()),
        (Verdict::Untrusted, Attestation::SelfSigned, false)
    );
}

#[test]
fn a_made_up_header_that_names_a_trusted_issuer_is_not_countersigned() {
    let mut lines = lines(&REPLAY);
    lines[0] = Line::Header(Box::new(PLAN.header().body.sign(&PLAN.seat_key(Seat(1)))));
    let trust = Trust { keys: &[PLAN.issuer_key().public()], required: false };
    let report = read(write(&lines).into_text(), trust).unwrap();
    assert_eq!(
        (report.finding.verdict, report.attestation),
        (Verdict::Tampered, Attestation::SelfSigned)
    );
}

#[test]
fn a_changed_command_is_placed_between_two_checkpoints() {
    let mut lines = lines(&REPLAY);
    let Line::Seal(seal) = &mut lines[99] else { panic!("line 100 is a seal") };
    seal.inputs[1] = Input::Command(Command::new(&[0xff]).unwrap());
    let report = audit(write(&lines).into_text());
    // The header, 60 seals and 3 checkpoints come before tick 61.
    assert_eq!(
        (report.finding.verdict, report.finding.lines),
        (Verdict::Tampered, Some([65, 125]))
    );
    assert_eq!(report.result, None);
}

#[test]
fn a_loser_who_signs_a_false_hash_or_result_is_named_and_the_result_stands() {
    let false_hash = resigned(|checkpoint| {
        checkpoint.state.0[0] ^=
            u8::from(checkpoint.seat == Some(Seat(2)) && checkpoint.tick >= 120);
        true
    });
    let false_result = resigned(|checkpoint| {
        checkpoint
            .result
            .iter_mut()
            .filter(|_| checkpoint.seat == Some(Seat(2)))
            .for_each(|text| text.push('!'));
        true
    });
    for (replay, tick) in [(false_hash, 120), (false_result, 150)] {
        let report = audit(replay);
        let finding = report.finding;
        assert_eq!((finding.verdict, finding.tick), (Verdict::Diverged, Some(tick)));
        assert_eq!((finding.seats, report.result), (vec![Seat(2)], audit(&*REPLAY).result));
    }
}

#[test]
fn where_no_seat_signed_the_true_state_the_report_doubts_the_game() {
    let message = |liars: u8| {
        let replay = resigned(|checkpoint| {
            checkpoint.state.0[0] ^= u8::from(checkpoint.seat < Some(Seat(liars)));
            true
        });
        audit(replay).finding.message
    };
    assert!(message(3).ends_with("may not be deterministic.") && !message(2).contains("determ"));
}

#[test]
fn a_witnessed_match_of_guests_is_not_rankable() {
    let trust = Trust { keys: &[PLAN.issuer_key().public()], required: true };
    let report = read(REPLAYS[1].join("\n"), trust).unwrap();
    assert_eq!((report.attestation, report.rankable), (Attestation::Witnessed, false));
}

#[test]
fn a_loser_who_will_not_sign_leaves_it_unconfirmed() {
    let finding =
        audit(resigned(|checkpoint| checkpoint.seat != Some(Seat(1)) || checkpoint.tick < 100))
            .finding;
    assert_eq!((finding.verdict, finding.tick), (Verdict::Unconfirmed, Some(60)));
    // The sealer could have made the same file by leaving those checkpoints out.
    assert_eq!(finding.seats, []);
}

#[test]
fn signatures_are_checked_without_the_game() {
    let check = |replay: &str| check_signatures(replay.as_bytes()).unwrap();
    assert_eq!(check(&REPLAY), Signatures::Complete { ticks: 150 });
    let unconfirmed = resigned(|checkpoint| checkpoint.seat != Some(Seat(1)));
    assert_eq!(check(&unconfirmed), Signatures::Partial { ticks: 150 });

    let mut lines: Vec<_> = REPLAY.lines().collect();
    lines.pop();
    assert_eq!(check(&lines.join("\n")), Signatures::Partial { ticks: 150 });
    lines.remove(1);
    assert_eq!(check(&lines.join("\n")), Signatures::Invalid);
}

/// `odd` has another state from tick 100 on, and seat 1's game has not ended where the sealer's has.
fn desynced(odd: &[Seat]) -> String {
    resigned(|checkpoint| {
        if let Some(seat) =
            checkpoint.seat.filter(|seat| odd.contains(seat) && checkpoint.tick >= 100)
        {
            checkpoint.state.0[0] ^= 1 + seat.0;
        }
        checkpoint.seat != Some(Seat(1)) || checkpoint.result.is_none()
    })
}

#[test]
fn after_a_desync_the_report_says_from_which_tick_and_who_was_right() {
    let finding = audit(desynced(&[Seat(0)])).finding;
    assert_eq!((finding.verdict, finding.tick), (Verdict::Unconfirmed, Some(120)));
    assert_eq!(finding.seats, [Seat(0)]);
    assert_eq!(
        finding.message,
        "The checkpoints of seats 0, 1, 2 differ from tick 120. Playing the game again confirms \
         seats 1, 2, and contradicts seat 0. The replay lacks the ending or departure of 1 of its \
         3 players."
    );
    let finding = audit(desynced(&[Seat(0), Seat(1), Seat(2)])).finding;
    assert!(finding.message.contains("confirms none of them"), "{}", finding.message);
}

#[test]
fn without_the_game_a_desync_names_all_who_signed() {
    let mut plan = plan(2, 150);
    plan.rules.module = GameId::Script("tally@1".into());
    let mut played = start_with_one_astray::<false>(&plan, Seat(1));
    played.run(bot);
    let no_game = |_: &GameId| Err(Fault("a script".into()));
    let finding = verify(replay(&played, 0).as_bytes(), Trust::default(), no_game).unwrap().finding;
    assert_eq!((finding.tick, finding.seats), (Some(60), vec![Seat(0), Seat(1)]));
    assert!(finding.message.starts_with("The checkpoints of seats 0, 1 differ from tick 60. Only"));
}

#[test]
fn a_replay_is_sound_only_as_far_as_it_is_signed() {
    for replay in &*REPLAYS {
        let judge = |lines: &[&String]| {
            let report = audit(lines.iter().map(|line| format!("{line}\n")).collect::<String>());
            (report.ticks, report.signed_ticks, report.finding.tick, report.finding.message)
        };
        let all: Vec<_> = replay.iter().collect();
        assert!(matches!(judge(&all), (150, 150, None, _)));

        let is_seal = |line: &&String| line.starts_with(r#"{"seal""#);
        let bare: Vec<_> = all[..1].iter().copied().chain(replay.iter().filter(is_seal)).collect();
        let (ticks, signed, tick, message) = judge(&bare);
        assert_eq!((ticks, signed, tick), (150, 0, Some(0)));
        assert!(!message.contains("sound") && message.contains("Only its header is signed"));

        let cut = replay.iter().position(|line| line.ends_with(r#""tick":100}}"#)).unwrap();
        let (ticks, signed, _, message) = judge(&all[..=cut]);
        assert_eq!((ticks, signed), (100, 60));
        assert!(
            message.contains("sound up to tick 60,") && message.contains("after 60 are unsigned")
        );
    }
}

#[test]
fn a_missing_game_is_inconclusive_and_blames_nobody() {
    let report =
        verify(REPLAY.as_bytes(), Trust::default(), |_| Err(Fault("missing".into()))).unwrap();
    assert_eq!((report.finding.verdict, report.finding.seats), (Verdict::Inconclusive, vec![]));
}

/// Every number, string, boolean and null in `value`.
fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

fn change(leaf: &mut Value) {
    *leaf = match leaf.take() {
        Value::Number(number) => (number.as_u64().expect("it is an integer") + 1).into(),
        Value::Bool(truth) => (!truth).into(),
        Value::String(text) if text.starts_with('0') => format!("1{}", &text[1..]).into(),
        Value::String(text) if !text.is_empty() => format!("0{}", &text[1..]).into(),
        _ => "01".into(),
    };
}

fn verdict_of(lines: &[String]) -> Option<Verdict> {
    read(lines.join("\n"), Trust::default()).ok().map(|report| report.finding.verdict)
}

#[test]
fn no_value_of_a_header_a_seal_a_checkpoint_or_a_close_can_change() {
    let original: Vec<_> = REPLAY.lines().map(String::from).collect();
    for number in [0, 1, 61, original.len() - 5, original.len() - 2, original.len() - 1] {
        let value: Value = original[number].parse().unwrap();
        for leaf in 0..leaves(&mut value.clone()).len() {
            let (mut lines, mut value) = (original.clone(), value.clone());
            change(leaves(&mut value).swap_remove(leaf));
            lines[number] = value.to_string();
            assert!(matches!(verdict_of(&lines), None | Some(Verdict::Tampered)), "{value}");
        }
    }
}

/// A replay in each mode.
static REPLAYS: LazyLock<[Vec<String>; 3]> = LazyLock::new(|| {
    [Mode::Mesh, Mode::Refereed, Mode::Hosted].map(|mode| {
        let mut plan = PLAN.clone();
        plan.rules.mode = mode;
        let lines: Vec<_> = replay(&play(&plan), 0).lines().map(String::from).collect();
        assert_eq!(verdict_of(&lines), Some(Verdict::Verified));
        lines
    })
});

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_value_can_change_and_no_line_be_dropped_repeated_or_swapped(
        mode in 0..3usize,
        kind in 0..4,
        a: Index,
        b: Index,
        leaf: Index,
        near_signatures: bool,
    ) {
        let mut lines = REPLAYS[mode].clone();
        let places: Vec<_> = (0..lines.len()).filter(|&at| !near_signatures || lines[at].contains("signature")).collect();
        let (a, b) = (*a.get(&places), *b.get(&places));
        match kind {
            0 => drop(lines.remove(a)),
            1 if a != b => lines.swap(a, b),
            2 => {
                let mut value: Value = lines[a].parse().unwrap();
                let mut leaves = leaves(&mut value);
                change(leaves.swap_remove(leaf.index(leaves.len())));
                lines[a] = value.to_string();
            }
            _ => lines.insert(b, lines[a].clone()),
        }
        prop_assert!(matches!(verdict_of(&lines), None | Some(Verdict::Tampered | Verdict::Incomplete)));
    }
}
