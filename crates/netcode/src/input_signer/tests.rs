use tickseal_sim::format::{Mode, OwnHash, sha256};
use tickseal_sim::{Command, Seat};

use super::*;
use crate::simulation::{Lobby, Plan};
use crate::time::Schedule;
use crate::{MatchTime, Settings};

/// A page's commands count from this tick on, also if it was reloaded at the start.
const FIRST: Tick = 50;

fn command(byte: u8, tick: Tick) -> OwnInput {
    OwnInput::Seal { input: Input::Command(Command::new(&[byte]).unwrap()), tick }
}

fn action(value: &str, number: u32) -> OwnInput {
    OwnInput::Action { digest: sha256(value.as_bytes()), number, tick: FIRST + 5 }
}

const LEFT: OwnInput = OwnInput::Seal { input: Input::Left, tick: FIRST + 6 };

/// One that has given the commands 1, 2 and 3, and the action `7`.
struct Page {
    signer: InputSigner,
    commands: Commands,
    outbox: Outbox,
    is_leaving: bool,
}

impl Page {
    fn new(is_reloaded: bool) -> Self {
        let mut plan = Plan { lobby: Some(Lobby::open(1, 1)), ..Plan::example(1) };
        plan.rules.mode = Mode::Hosted;
        let (header, start) = (plan.header().body, MatchTime::default());
        let settings = Settings { resumed_at: is_reloaded.then_some(start), ..Settings::default() };
        let (own, schedule) = (&header.starters[0], Schedule::new(&header.rules));
        let mut commands = Commands::new(schedule, &settings);
        commands.take_over(start);
        for byte in 1..=3 {
            commands.issue(Command::new(&[byte]), schedule.time_of(FIRST + Tick::from(byte)));
        }
        let mut outbox = Outbox::new(&header, own, true, &settings);
        outbox.push("7".into(), false, start).unwrap();
        outbox.offer(0, start);
        let signer = InputSigner::new(&header, own.id, plan.seat_key(Seat(0)), is_reloaded);
        Self { signer, commands, outbox, is_leaving: false }
    }

    /// Its answer to a request that ends with the last of `inputs`.
    fn sign(
        &mut self,
        base: Option<Signed<OwnInputs>>,
        inputs: &[OwnInput],
    ) -> Option<Signed<OwnInputs>> {
        let tick = inputs.last().unwrap().tick();
        let request = SignRequest { base, inputs: inputs.to_vec(), tick };
        self.signer.take(&request, &self.commands, &self.outbox, self.is_leaving);
        self.signer.take_answer().and(self.signer.last.clone())
    }
}

#[test]
fn a_page_signs_what_it_sent_however_late_it_counted_and_whatever_was_dropped() {
    let missing = OwnInput::Seal { input: Input::Missing, tick: 56 };
    let inputs = [command(1, 54), action("7", 1), missing, command(1, 57), command(3, 58)];
    let signed = Page::new(false).sign(None, &inputs).unwrap();
    assert_eq!(signed.body.hash, inputs.iter().fold(OwnHash::START, OwnHash::extend));
}

#[test]
fn a_page_signs_nothing_that_the_server_made_up_or_reordered() {
    for inputs in [
        &[command(4, 54)][..],
        &[command(2, 54), command(1, 55)],
        &[action("8", 1)],
        &[action("7", 1), action("7", 2)],
        &[LEFT],
    ] {
        assert_eq!(Page::new(false).sign(None, inputs), None, "{inputs:?}");
    }
}

#[test]
fn a_reloaded_page_goes_on_only_from_a_hash_that_its_player_has_signed() {
    let (earlier, next) = (command(1, 51), command(2, 60));
    let base = Page::new(false).sign(None, &[earlier]).unwrap();
    let signed = Page::new(true).sign(Some(base.clone()), &[next]).unwrap();
    assert_eq!(signed.body.hash, OwnHash::START.extend(&earlier).extend(&next));

    let mut forged = base;
    forged.body.hash = OwnHash::START.extend(&command(4, 51));
    assert_eq!(Page::new(true).sign(Some(forged), &[next]), None);
}

#[test]
fn a_reloaded_page_trusts_the_ticks_before_it_and_the_servers_queue_but_no_more() {
    let unknown = |count: usize| {
        let queued = (FIRST..).take(count).map(|tick| command(tick as u8, tick));
        Vec::from_iter([command(9, 1)].into_iter().chain(queued))
    };
    assert!(Page::new(true).sign(None, &unknown(MAX_QUEUED_COMMANDS)).is_some());
    assert_eq!(Page::new(true).sign(None, &unknown(MAX_QUEUED_COMMANDS + 1)), None);
}

#[test]
fn a_leaver_waits_until_it_has_signed_its_departure_or_has_refused() {
    for last in [LEFT, command(4, 56)] {
        let mut page = Page { is_leaving: true, ..Page::new(false) };
        page.sign(None, &[command(1, 54)]).unwrap();
        assert!(page.signer.owes_departure());
        assert_eq!(page.sign(None, &[last]).is_some(), last == LEFT);
        assert!(!page.signer.owes_departure());
    }
}
