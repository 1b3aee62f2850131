//! What the operator is told about a permissions or users file.

use crate::{Permissions, Users};

fn permissions(pattern: &str, rule: &str) -> Result<(), String> {
    let others = "event:\n  '*': {}\nrpc:\n  '*': {}\npresence:\n  '*': {}\n";
    let file = format!("record:\n  '*':\n    read: true\n  {pattern}:\n    {rule}\n{others}");
    Permissions::parse(&file).map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_refused_with_its_line() {
    let (deep, long) = ("(".repeat(100), "1 + ".repeat(300));
    for (rule, problem) in [
        ("write: process.exit()", "process is not known"),
        ("write: data.a.map(x => x)", "the function map is not supported"),
        ("write: new Date() > 0", "new is not known"),
        ("write: user.id = $id", r#""= $id" is unexpected"#),
        ("write: --data.n", "is unexpected"),
        ("write: data.n & 1", "is unexpected"),
        ("write: data.n > 010", "is unexpected"),
        ("write: user.id === $other", "its pattern has no $other"),
        ("write: user.name !== 'eve'", "but no name"),
        ("write: action !== 'PACTH'", "there is no action"),
        ("write: data.a.match(data.b)", "written out"),
        ("write: data.a.match(/(?!x)/)", "lookahead"),
        ("write: data.a.startsWith('a', 1)", "where ) is due"),
        ("read: data.a", "has no data"),
        ("create: oldData", "has no oldData"),
        ("write:", "ends too soon"),
        ("write: no", "no is not known"),
        ("wirte: true", r#"there is no rule "wirte""#),
        (&format!("write: {deep}"), "nests more than"),
        (&format!("write: {long} 1"), "operands"),
        // To YAML, these start with a tag.
        ("write: !user.data.banned && true", "in quotes"),
        ("write: !user.data.banned", "in quotes"),
        ("write: ! user.data.banned", "in quotes"),
    ] {
        let error = permissions("a/$id", rule).expect_err(rule);
        assert!(error.contains("line 5") && error.contains(problem), "{rule}: {error}");
    }
    assert!(permissions("a/$", "read: true").unwrap_err().starts_with("line 4"));
    assert!(permissions("'*'", "read: false").unwrap_err().contains("line 4"));
    let incomplete = Permissions::parse("record: {'*': {}}").err().unwrap().to_string();
    assert!(incomplete.contains("a section event"), "{incomplete}");
}

#[test]
fn a_users_file_with_a_doubtful_password_is_refused_without_showing_it() {
    let hashed = format!("{}={}==", "A".repeat(43), "A".repeat(22));
    for (password, hash, problem) in [
        (hashed.as_str(), None, "no hash setting"),
        ("hunter2", Some("md5:100:32"), "not a hash"),
        ("''", None, "empty password"),
        ("[hunter2]", None, "line 2"),
    ] {
        let file = format!("ann:\n  password: {password}\n");
        let error = Users::parse(&file, hash.map(|hash| hash.parse().unwrap())).err().unwrap();
        let error = error.to_string();
        assert!(error.contains("line 2") && error.contains(problem), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_no_break_space_is_named_when_the_file_does_not_parse() {
    let error = permissions("a", "read:\u{a0}true").unwrap_err();
    assert!(error.ends_with("line 5 has a no-break space"), "{error}");
    assert_eq!(permissions("a", "read: name !== '\u{a0}'"), Ok(()));
}
