//! Offers and seals that no honest peer sends.

use tickseal_sim::format::{
    Action, Entry, Header, Input, MAX_ACTION_BYTES, MAX_TICK_ACTION_BYTES, MAX_TICK_ACTIONS,
    OccupantId, Seal,
};
use tickseal_sim::{Command, Seat, Tick};

use super::list::ActionList;
use super::{ActionQueue, Page};
use crate::limits::{MAX_ADMISSIONS, MAX_PACKET_BYTES, MAX_WAITING_ACTIONS};
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::simulation::{Bot, Lobby, Plan};
use crate::wire::ActionOffer;
use crate::{MatchTime, Refusal};

/// Of 16 seats the first 13 are taken.
fn plan() -> Plan {
    Plan { lobby: Some(Lobby::open(16, 13)), ..Plan::example(16) }
}

fn page(seat: u8) -> Page {
    Page { seat: Seat(seat), occupant: Seat(seat).into(), incarnation: 0 }
}

fn offer(after: u32, values: &[&str]) -> ActionOffer {
    let actions = values.iter().map(|&value| (0, value.into())).collect();
    ActionOffer { after, actions, expires: 100, acknowledged: 0, wants_receipt: false }
}

fn action(seat: u8, number: u32, value: &str) -> Entry {
    let (seat, value) = (Seat(seat), value.into());
    Entry::Action(Action { number, occupant: seat.into(), seat, value })
}

/// A JSON string of this many bytes.
fn text(bytes: usize) -> String {
    format!("\"{}\"", "x".repeat(bytes - 2))
}

struct Table {
    header: Header,
    log: Log,
    queue: ActionQueue,
}

impl Table {
    fn new(plan: &Plan) -> Self {
        let header = plan.header().body;
        Self { log: Log::new(&header), header, queue: ActionQueue::default() }
    }

    fn offer(&mut self, page: Page, offer: ActionOffer) -> Result<(), Refusal> {
        self.queue.offer(page, offer, &self.log)
    }

    fn next(&self, entries: Vec<Entry>) -> SealedTick {
        let input = |seat| self.header.starter(seat).map_or(Input::Left, |_| Input::Away);
        let inputs = Seat::all(self.header.size).map(input).collect();
        SealedTick { entries, seal: Seal { inputs, tick: self.log.sealed() + 1 } }
    }

    /// Seals a tick, and returns its actions' seats and values.
    fn seal(&mut self) -> Vec<(u8, String)> {
        let mut next = self.next(Vec::new());
        let now = MatchTime(i64::from(next.seal.tick) * 100_000);
        self.queue.place(&mut next, &self.log, now);
        self.log.append(&next).unwrap();
        next.actions().map(|action| (action.seat.0, action.value.clone())).collect()
    }

    fn seal_values(&mut self) -> Vec<String> {
        self.seal().into_iter().map(|action| action.1).collect()
    }
}

#[test]
fn an_action_counts_only_as_the_next_of_its_occupant() {
    let mut table = Table::new(&plan());
    for offer in [offer(1, &["2"]), offer(u32::MAX, &["3", "4"])] {
        table.offer(page(0), offer).unwrap();
        assert!(table.queue.is_empty());
    }
    table.offer(page(0), offer(0, &["1"])).unwrap();
    table.offer(page(0), offer(0, &["1", "2"])).unwrap();
    assert_eq!(table.seal_values(), ["1", "2"]);
    table.offer(page(0), offer(0, &["7", "8", "3"])).unwrap();
    assert_eq!(table.seal_values(), ["3"]);
}

#[test]
fn an_offer_is_taken_up_to_the_action_that_breaks_the_format() {
    let deep = "[".repeat(65) + &"]".repeat(65);
    for bad in ["", "{", "1 2", &deep, &text(MAX_ACTION_BYTES + 1)] {
        let mut table = Table::new(&plan());
        assert_eq!(table.offer(page(0), offer(0, &["1", bad, "3"])), Err(Refusal::BadAction));
        assert_eq!(table.seal_values(), ["1"]);
    }
    let mut format_1 = Table::new(&Plan::example(2));
    assert_eq!(format_1.offer(page(0), offer(0, &["1"])), Err(Refusal::Malformed));
}

#[test]
fn a_sealer_holds_a_bounded_number_and_length_of_one_seats_actions() {
    let mut table = Table::new(&plan());
    assert_eq!(table.offer(page(0), offer(0, &["1"; 500])), Err(Refusal::TooManyActions));
    assert_eq!(table.seal().len(), MAX_WAITING_ACTIONS);
    let long = text(MAX_ACTION_BYTES);
    assert_eq!(table.offer(page(1), offer(0, &[&*long; 9])), Err(Refusal::TooManyActions));
    assert_eq!((0..10).map(|_| table.seal().len()).sum::<usize>(), 8);
}

#[test]
fn seats_that_flood_are_paced_and_hold_up_no_other() {
    let (mut table, long) = (Table::new(&plan()), text(MAX_ACTION_BYTES));
    let (mut counts, mut quiet_waits) = ([0; 4], 0);
    for tick in 0..100 {
        for (seat, values) in [(0, &["1"; 64][..]), (1, &[&*long; 8]), (2, &[&*long; 8])] {
            table.offer(page(seat), offer(counts[usize::from(seat)], values)).unwrap();
        }
        table.offer(page(3), offer(tick / 10, &[&text(1000)])).unwrap();
        table.seal().iter().for_each(|action| counts[usize::from(action.0)] += 1);
        quiet_waits += u32::from(counts[3] <= tick / 10);
    }
    // Ten seconds and the burst, at 20 actions for one seat and 32 KiB for all.
    assert!((150..=265).contains(&counts[0]), "{counts:?}");
    assert!((40..=53).contains(&counts[1]) && counts[1].abs_diff(counts[2]) <= 1, "{counts:?}");
    assert!(counts[3] == 10 && quiet_waits <= 10, "{counts:?}, {quiet_waits}");
}

#[test]
fn an_offer_is_void_once_it_expires_or_a_new_page_speaks_or_the_seat_is_not_its_senders() {
    let mut table = Table::new(&plan());
    table.offer(page(0), ActionOffer { expires: 0, ..offer(0, &["1"]) }).unwrap();
    table.offer(page(1), offer(0, &["2"])).unwrap();
    table.offer(Page { incarnation: 5, ..page(1) }, offer(0, &[])).unwrap();
    table.offer(Page { occupant: OccupantId(20), ..page(2) }, offer(0, &["3"])).unwrap();
    table.offer(page(15), offer(0, &["4"])).unwrap();
    table.offer(page(3), offer(0, &["5"])).unwrap();
    let mut next = table.next(Vec::new());
    next.seal.inputs[3] = Input::Left;
    table.queue.place(&mut next, &table.log, MatchTime(0));
    assert!(next.entries.is_empty() && table.queue.is_empty());
}

#[test]
fn a_log_refuses_a_tick_whose_actions_break_a_rule_and_is_unchanged() {
    let (plan, long) = (plan(), text(MAX_ACTION_BYTES));
    let mut table = Table::new(&plan);
    let admission = Entry::Admission(plan.admission(OccupantId(16), Seat(13), None));
    let mut late_admission = table.next(vec![action(0, 1, "1"), admission]);
    late_admission.seal.inputs[13] = Input::Away;
    let mut left = table.next(vec![action(0, 1, "1")]);
    left.seal.inputs[0] = Input::Left;
    let bad_entries = [
        vec![action(0, 2, "1")],
        vec![action(0, 1, "1"), action(0, 1, "1")],
        vec![action(0, 1, "1"), action(1, 1, "{")],
        vec![action(0, 1, "1"), action(15, 1, "1")],
        vec![action(0, 1, "1"), action(200, 1, "1")],
        vec![action(0, 1, &long), action(0, 2, &long), action(0, 3, "1")],
        (1..=65).map(|number| action(0, number, "1")).collect(),
    ];
    let bad = bad_entries.map(|entries| table.next(entries));
    for next in bad.iter().chain([&late_admission, &left]) {
        assert_eq!(table.log.append(next), Err(Refusal::BadSeal));
    }
    assert_eq!(table.log.append(&table.next(vec![action(0, 1, "1")])), Ok(()));

    let mut format_1 = Table::new(&Plan::example(2));
    assert_eq!(format_1.log.append(&format_1.next(vec![action(0, 1, "1")])), Err(Refusal::BadSeal));
}

#[test]
fn the_fullest_ticks_still_travel_one_packet_each() {
    let plan = plan();
    let mut table = Table::new(&plan);
    let bot = Bot { name: "n".repeat(512), user: "u".repeat(512), metadata: text(512) };
    let admit =
        |seat: u8| plan.admission(OccupantId(seat.into()), Seat(seat - 3), Some(bot.clone()));
    let mut entries: Vec<_> =
        (16..).map(admit).map(Entry::Admission).take(MAX_ADMISSIONS).collect();
    let value = text(MAX_TICK_ACTION_BYTES / MAX_TICK_ACTIONS);
    for tick in 0..4 {
        entries.extend((1..=64).map(|number| action(0, tick * 64 + number, &value)));
        let mut next = table.next(std::mem::take(&mut entries));
        next.seal.inputs.fill(Input::Command(Command::new(&[tick as u8; 32]).unwrap()));
        table.log.append(&next).unwrap();
    }
    let mut copy = Log::new(&table.header);
    for _ in 0..4 {
        let stretch = table.log.stretch(copy.sealed(), Tick::MAX).unwrap();
        assert!(postcard::to_stdvec(&stretch).unwrap().len() < MAX_PACKET_BYTES - 1000);
        stretch.into_ticks(16).unwrap().iter().for_each(|next| copy.append(next).unwrap());
    }
    assert_eq!(copy.chain(4), table.log.chain(4));
}

#[test]
fn what_no_page_can_have_saved_is_not_restored() {
    let restore = |json| ActionList::restore(serde_json::from_str(json).unwrap());
    let list = restore(r#"{"after":3,"sent":1,"values":["1","2"]}"#).unwrap();
    assert_eq!((list.slots.len(), list.sent), (5, 4));
    assert!(restore(r#"{"after":4000000000,"sent":0,"values":[]}"#).is_none());
    assert!(restore(r#"{"after":0,"sent":2,"values":["1"]}"#).is_none());
    assert!(restore(r#"{"after":0,"sent":0,"values":["{"]}"#).is_none());
}
