//! What a report says when the game fails.

use serde_json::json;

use super::*;
use crate::format::Start;
use crate::{Command, Fault, Presence};

/// A [`Diary`] that traps on the command `ff`, and on the options `trap`.
struct Brittle(Box<dyn Engine>);

impl Engine for Brittle {
    fn init(&mut self, setup: &crate::Setup<'_>) -> Result<(), Fault> {
        self.0.init(setup)
    }

    fn init_with(&mut self, start: &Start<'_>) -> Result<(), Fault> {
        if start.setup.options == "trap" {
            return Err(Fault("unreachable".into()));
        }
        self.0.init_with(start)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault> {
        self.step_with(commands, presence, &[])
    }

    fn step_with(
        &mut self,
        commands: &[Command],
        presence: &[Presence],
        entries: &[Entry],
    ) -> Result<(), Fault> {
        if commands.iter().any(|command| command.bytes() == [0xff]) {
            return Err(Fault("unreachable".into()));
        }
        self.0.step_with(commands, presence, entries)
    }

    fn save(&mut self, slot: u16) -> Result<(), Fault> {
        self.0.save(slot)
    }

    fn load(&mut self, slot: u16) -> Result<(), Fault> {
        self.0.load(slot)
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.0.hash()
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        self.0.result()
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        self.0.view()
    }
}

#[test]
fn a_trap_gives_its_ticks_commands_and_actions_and_names_nobody() {
    let mut scribe = Scribe::new(header(Mode::Refereed));
    scribe.act(0, 0, 1, "1").seal("01 left 02 left", 6).act(2, 2, 1, "[2]");
    scribe.seal("missing left ff left", 7).act(0, 0, 2, "3").seal("03 left 04 left", 9).close();
    let game = Box::new(Brittle(Native::<Diary>::boxed()));
    let report = json!(verify(scribe.text().as_bytes(), Trust::default(), |_| Ok(game)).unwrap());
    assert_eq!((&report["verdict"], &report["tick"]), (&json!("inconclusive"), &json!(7)));
    assert_eq!(report["commands"], json!(["missing", "left", "ff", "left"]));
    assert_eq!(
        report["actions"],
        json!([{ "number": 1, "occupant": 2, "seat": 2, "value": "[2]" }])
    );
    let message = report["message"].as_str().unwrap();
    assert!(message.contains("may have caused it") && !message.contains("seat"), "{message}");
    assert_eq!((report.get("seats"), report.get("occupants")), (None, None));
}

#[test]
fn a_game_that_never_started_has_no_commands_to_show() {
    let missing = |_: &_| Err(Fault("missing".into()));
    let report = verify(whole_drop_in().text().as_bytes(), Trust::default(), missing);
    let report = json!(report.unwrap());
    assert_eq!((report.get("commands"), report.get("actions")), (None, None));
    assert!(report["message"].as_str().unwrap().ends_with("No player is to blame."));
}

#[test]
fn players_are_not_cleared_if_the_game_fails_on_what_they_picked() {
    let message = |metadata: &str| {
        let mut header = header(Mode::Refereed);
        header.starters.iter_mut().for_each(|starter| starter.metadata = metadata.into());
        header.rules.options = "trap".into();
        let text = Scribe::new(header).close().text();
        let game = Box::new(Brittle(Native::<Diary>::boxed()));
        verify(text.as_bytes(), Trust::default(), |_| Ok(game)).unwrap().finding.message
    };
    assert_eq!(message("7"), r#"The game could not be started: "unreachable"."#);
    assert!(message("null").ends_with("No player is to blame."));
}
