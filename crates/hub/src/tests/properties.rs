//! Properties of the codec, the frames, the paths, the rules and the broker as a whole.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::document::patch;
use crate::document::path::Path;
use crate::fuzzing::{any_bytes, any_messages};
use crate::wire::*;

fn text(choices: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    select(choices).prop_map(str::to_owned)
}

/// Few names and plausible fields, so that messages meet each other.
fn message() -> impl Strategy<Value = Message> {
    let name = text(&["a", "a", "b", "m", "m", "", "tickseal/a"]);
    let data = proptest::option::of(text(&["{}", "[1]", "7", "{", r#"[{"path":"a"}]"#]));
    let fields = (name.clone(), vec(name, 0..3), data, text(&["", "1", "2"]), -1..3, any::<bool>());
    (0..6, 0..36, fields).prop_map(|(topic, action, fields)| {
        let (name, names, data, correlation_id, version, is_write_ack) = fields;
        let subscription = names.first().cloned().unwrap_or_default();
        macro_rules! message {
            ($kind:ident, $actions:expr $(, $field:ident: $value:expr)*) => {
                $kind {
                    action: action % $actions, name, names, data, correlation_id,
                    $($field: $value,)* ..$kind::default()
                }.into()
            };
        }
        match topic {
            0 => message!(EventMessage, 9, subscription: subscription),
            1 => message!(RpcMessage, 10),
            2 => message!(PresenceMessage, 14),
            _ => message!(RecordMessage, 36, subscription: subscription, version: Some(version),
                is_write_ack: is_write_ack, path: Some("a".into())),
        }
    })
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        ".{0,3}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 16, 3, |inner| {
        let member = (text(&["a", "b", "\"é"]), inner.clone());
        prop_oneof![
            vec(inner, 0..3).prop_map(Value::from),
            vec(member, 0..3).prop_map(Value::from_iter)
        ]
    })
}

const RULE_PARTS: &[&str] = &[
    "data",
    ".a",
    "[",
    "]",
    "(",
    ")",
    "?",
    ":",
    "?.",
    "0",
    "1e400",
    "'é'",
    "`",
    "\\",
    "+",
    "-",
    "==",
    "<",
    " in ",
    "!",
    "&&",
    "_(",
    "$id",
    "user",
    ".match(/",
    "/)",
    ".indexOf(",
    ".length",
    ",",
    "{",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_message_survives_encoding_and_no_part_of_it_decodes(message in message(), cut: usize) {
        let bytes = message.encode();
        prop_assert!(Message::decode(bytes[..cut % bytes.len()].to_vec().into()).is_err());
        prop_assert_eq!(Message::decode(bytes.into()), Ok(message));
    }

    #[test]
    fn a_patch_sets_its_path_and_leaves_the_rest(
        old in json_value(),
        new in json_value(),
        steps in vec(select(&["[0]", "[2]", ".0", ".1"][..]), 0..4),
    ) {
        let record = format!("{:#}", json!({ "kept": old, "changed": old }));
        let text = format!("changed{}", steps.concat());
        let apply = |record: &str, value| patch::apply(record, &[(Path::parse(&text).unwrap(), value)]);
        let new_text = new.to_string();
        let patched = apply(&record, Some(&new_text)).unwrap();
        prop_assert_eq!(&apply(&patched, Some(&new_text)).unwrap(), &patched);

        let pointer = format!("/{}", text.replace(['.', '['], "/").replace(']', ""));
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let (erased, patched) = (parse(&apply(&patched, None).unwrap()), parse(&patched));
        prop_assert_eq!(patched.pointer(&pointer), Some(&new));
        prop_assert!(erased.pointer(&pointer).is_none_or(Value::is_null));
        prop_assert_eq!((&patched["kept"], &erased["kept"]), (&old, &old));
    }

    #[test]
    fn several_patches_at_once_give_what_they_give_one_by_one(
        old in json_value(),
        patches in vec(
            (vec(select(&["[0]", "[3]", ".1", ".a", ".b"][..]), 0..4), proptest::option::of(json_value())),
            1..8,
        ),
    ) {
        let record = json!({ "r": old }).to_string();
        let texts: Vec<_> = patches.iter()
            .map(|(steps, value)| (format!("r{}", steps.concat()), value.as_ref().map(Value::to_string)))
            .collect();
        let parsed = || texts.iter().map(|(path, value)| (Path::parse(path).unwrap(), value.as_deref()));
        let one_by_one = parsed().fold(record.clone(), |record, one| patch::apply(&record, &[one]).unwrap());
        prop_assert_eq!(patch::apply(&record, &parsed().collect::<Vec<_>>()).unwrap(), one_by_one);
    }

    #[test]
    fn no_rule_panics_on_any_data(parts in vec(select(RULE_PARTS), 1..7), data in json_value()) {
        any_bytes(format!("\x03{}\0{}", parts.concat(), json!({ "a": data })).as_bytes());
    }

    #[test]
    fn no_bytes_make_a_parser_panic(bytes in vec(any::<u8>(), 0..64)) {
        any_bytes(&bytes);
    }

    #[test]
    fn no_run_of_messages_panics_or_leaks_a_record(steps in vec((any::<u8>(), message()), 0..60)) {
        any_messages(None, steps.into_iter().map(|(step, message)| (step, Ok(message))));
    }
}

#[test]
fn a_patch_sees_a_repeated_or_escaped_key_as_javascript_does() {
    let record = r#"{"a":{"x":1},"b":"}\"","\u0061":{"y":2}}"#;
    let apply = |path, value| patch::apply(record, &[(Path::parse(path).unwrap(), value)]).unwrap();
    assert_eq!(apply("a.z", Some("3")), r#"{"\u0061":{"y":2,"z":3},"b":"}\""}"#);
    assert_eq!(apply("a", None), r#"{"b":"}\""}"#);
}

#[test]
fn messages_are_encoded_as_deepstream_encodes_them() {
    let head = |version| RecordMessage {
        name: "x".into(),
        version: Some(version),
        ..RecordMessage::new(RecordAction::HeadResponse)
    };
    let versions = vec![VersionEntry { name: "t2".into(), version: 0 }];
    let bulk = RecordMessage { versions, ..RecordMessage::new(RecordAction::HeadResponseBulk) };
    for (message, hex) in [
        (Message::from(ConnectionAction::Pong), "0610021a020803"),
        (head(0).into(), "0b10051a0708063201786800"),
        (head(-1).into(), "1410051a10080632017868ffffffffffffffffff01"),
        (bulk.into(), "0e10051a0a080872060a0274321000"),
    ] {
        assert_eq!(
            message.encode().iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            hex
        );
    }
}
