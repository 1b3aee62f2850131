use tickseal_sim::Hex;
use tickseal_sim::format::Mode;

use super::harness::define;
use crate::{Day, LadderFile};

#[test]
fn a_game_and_a_size_are_enough_and_options_become_json() {
    let ladder = define("size = 4\nteams = [[0, 2], [1, 3]]\noptions = { ticks = 60 }");
    assert_eq!((ladder.rules.mode, ladder.rules.module), (Mode::Refereed, Hex([1; 32]).into()));
    assert_eq!(ladder.rules.options, r#"{"ticks":60}"#);
    assert_eq!(define("size = 2\noptions = 'as it is'").rules.options, "as it is");
}

#[test]
fn a_typescript_game_needs_only_its_name_and_version() {
    let file = "[ladders.a]\ngame = 'chess'\nversion = '3'\nsize = 2";
    let ladder = LadderFile::parse(file, &[]).unwrap().into_definitions().remove(0);
    assert_eq!(ladder.rules.module.to_string(), "script:chess@3");
}

#[test]
fn a_mistake_names_its_line() {
    let mistakes = [
        ("size = 2\ncolour = 1", 5, "unknown field `colour`"),
        ("size = 'two'", 4, "invalid type"),
        ("size = ", 4, ""),
        ("size = 0", 4, "size must be from 1 to 16"),
        ("", 2, "missing field `size`"),
        ("size = 2\nmode = 'mesh'", 5, "refereed or hosted"),
        ("size = 2\nmodule = 'chess'", 5, "SHA-256"),
        ("size = 2\ndeadline_ms = 400\ntick_micros = 1", 6, "must be from 4000"),
        ("size = 2\nsecret = true", 5, "needs the mode hosted"),
        ("size = 1\nmode = 'hosted'\nsecret = true", 6, "cannot be secret"),
        ("size = 4\nteams = [[0, 1], [2, 2]]", 5, "seats 0 to 3 once each"),
        ("size = 2\nteams = [[0, 1]]", 5, "two teams or more"),
        ("size = 2\nmax_repeats = 0", 5, "max_repeats must be"),
        ("size = 2\nshow_up_seconds = 601", 5, "show_up_seconds must be"),
        ("size = 2\n[ladders.b]\ngame = 'chess'\nsize = 2", 6, "not built in"),
        ("size = 2\n[ladders.'B/c']\ngame = 'arena'\nsize = 2", 5, "only a to z"),
        ("size = 2\nmodule = 'script:arena@2'\nversion = '1'", 5, "script:arena@1"),
        ("size = 2\n[ladders.a]", 5, "duplicate"),
    ];
    for (keys, line, words) in mistakes {
        let file = format!("# Ladders\n[ladders.a]\ngame = 'arena'\n{keys}\n");
        let error = LadderFile::parse(&file, &[("arena", Hex([1; 32]))]).unwrap_err().to_string();
        assert!(error.starts_with(&format!("line {line}: ")) && error.contains(words), "{error}");
    }
}

#[test]
fn a_day_is_one_in_utc() {
    let day: Day = "1970-01-02".parse().unwrap();
    assert_eq!([86_399_999, 86_400_000].map(|time| Day::at(time) == day), [false, true]);
    assert_eq!((day.to_string().as_str(), day.number()), ("1970-01-02", 1));
    for text in ["", "monday", "2026-02-30", "1969-12-31"] {
        assert!(text.parse::<Day>().is_err(), "{text}");
    }
}
