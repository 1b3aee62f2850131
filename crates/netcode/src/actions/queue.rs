//! The actions that a sealer has been offered, and which of them the next tick gets.

use std::collections::VecDeque;

use tickseal_sim::format::{
    Action, Entry, Input, MAX_TICK_ACTION_BYTES, MAX_TICK_ACTIONS, OccupantId,
};
use tickseal_sim::{Seat, Tick};

use crate::budget::Budget;
use crate::limits::{
    ACTION_BURST, ACTION_BYTES_PER_SECOND, ACTIONS_PER_SECOND, ADMISSION_WIRE_BYTES,
    ALL_ACTION_BYTES_PER_SECOND, MAX_OFFERED_BYTES, MAX_WAITING_ACTIONS, SHORT_ACTION_BYTES,
};
use crate::link::Link;
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::wire::{ActionOffer, Receipt};
use crate::{MatchTime, Refusal};

/// The page that an offer came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Page {
    pub(crate) seat: Seat,
    pub(crate) occupant: OccupantId,
    pub(crate) incarnation: i64,
}

impl Page {
    /// The one at the other end of `link`.
    pub(crate) fn on(link: &Link) -> Result<Self, Refusal> {
        let (seat, occupant) = link.seat().zip(link.occupant()).ok_or(Refusal::NoSuchSeat)?;
        Ok(Self { seat, occupant, incarnation: link.incarnation })
    }
}

/// The newest page that has made an offer for a seat.
struct Sender {
    page: Page,
    /// Those that follow its occupant's last in the log, each with its first tick.
    actions: VecDeque<(Tick, String)>,
    expires: Tick,
    /// How many of its actions the page knows the tick of, and how many more it has been told of.
    acknowledged: u32,
    told: usize,
    wants_receipt: bool,
    pace: Budget,
}

pub(crate) struct ActionQueue {
    /// In the order of their turns.
    senders: Vec<Sender>,
    /// For the long actions of all together, since each is sent to every peer.
    pace: Budget,
}

impl Default for ActionQueue {
    fn default() -> Self {
        let pace = Budget::per_second(ALL_ACTION_BYTES_PER_SECOND).with_burst(ACTION_BURST);
        Self { senders: Vec::new(), pace }
    }
}

impl ActionQueue {
    /// Keeps those of the offer's actions that continue what `log` and the queue have. It stops at
    /// one that cannot count.
    pub(crate) fn offer(
        &mut self,
        page: Page,
        offer: ActionOffer,
        log: &Log,
    ) -> Result<(), Refusal> {
        if !log.takes_actions() {
            return Err(Refusal::Malformed);
        }
        let sender = self.sender(page);
        (sender.expires, sender.acknowledged) = (offer.expires, offer.acknowledged);
        (sender.told, sender.wants_receipt) = (0, offer.wants_receipt);
        let sealed = log.roster().action_count(page.occupant);
        let new = offer.actions.into_iter().skip(sealed.saturating_sub(offer.after) as usize);
        let (queued, start) = (&mut sender.actions, offer.after.saturating_sub(sealed) as usize);
        if start > queued.len() {
            return Ok(());
        }
        for (index, action) in (start..).zip(new) {
            if queued.get(index) == Some(&action) {
                continue;
            }
            queued.truncate(index);
            Action::check_value(&action.1).map_err(|_| Refusal::BadAction)?;
            let bytes: usize = queued.iter().map(|action| action.1.len()).sum();
            if index == MAX_WAITING_ACTIONS || bytes + action.1.len() > MAX_OFFERED_BYTES {
                return Err(Refusal::TooManyActions);
            }
            queued.push_back(action);
        }
        Ok(())
    }

    /// A new page of a seat voids the last one's offer, and inherits its pace.
    fn sender(&mut self, page: Page) -> &mut Sender {
        let index = self.senders.iter().position(|sender| sender.page.seat == page.seat);
        let index = index.unwrap_or_else(|| {
            let pace = Budget::per_second(ACTION_BYTES_PER_SECOND).with_burst(ACTION_BURST);
            let sender = Sender {
                page,
                actions: VecDeque::new(),
                expires: 0,
                acknowledged: 0,
                told: 0,
                wants_receipt: false,
                pace,
            };
            self.senders.insert(0, sender);
            0
        });
        let sender = &mut self.senders[index];
        if std::mem::replace(&mut sender.page, page) != page {
            sender.actions.clear();
        }
        sender
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.senders.iter().all(|sender| sender.actions.is_empty())
    }

    /// Adds actions to `next`, which is to extend `log`: one of each seat in turn, for as long as
    /// the tick and the pace allow. The others wait for a later tick.
    pub(crate) fn place(&mut self, next: &mut SealedTick, log: &Log, now: MatchTime) {
        let tick = next.seal.tick;
        for Sender { page, actions, expires, .. } in &mut self.senders {
            let is_seated = log.occupant_in(page.seat) == Some(page.occupant)
                && !log.is_vacant(page.seat)
                && next.seal.inputs[page.seat.index()] != Input::Left;
            if !is_seated || tick > *expires {
                actions.clear();
            }
        }
        // The length of each action's line, with its occupant.
        let mut placed = Vec::new();
        // Admissions take their room too, which leaves a packet enough for its other parts.
        let mut value_bytes = next.newcomers().count() * ADMISSION_WIRE_BYTES;
        while placed.len() < MAX_TICK_ACTIONS {
            // Seats that flood with long actions must not hold up another's move.
            let longest = if self.pace.is_spent(now) { SHORT_ACTION_BYTES } else { usize::MAX };
            let mut senders = self.senders.iter().enumerate();
            let ready = |(turn, sender): (_, &Sender)| {
                Some((turn, sender.next((tick, longest), &placed, log, now)?))
            };
            let Some((turn, action)) = senders.find_map(ready) else { break };
            value_bytes += action.value.len();
            // It keeps its turn, so short actions cannot crowd a long one out.
            if value_bytes > MAX_TICK_ACTION_BYTES {
                break;
            }
            let (mut sender, line_bytes) = (self.senders.remove(turn), action.line_bytes());
            let least = ACTION_BYTES_PER_SECOND / ACTIONS_PER_SECOND;
            sender.pace.spend(least.max(line_bytes as u32), now).expect("it is not spent");
            if action.value.len() > SHORT_ACTION_BYTES {
                self.pace.spend(line_bytes as u32, now).expect("it is not spent");
            }
            sender.actions.pop_front();
            self.senders.push(sender);
            placed.push((action.occupant, line_bytes));
            next.entries.push(Entry::Action(action));
        }
    }

    fn sender_on(&mut self, link: &Link) -> Option<&mut Sender> {
        self.senders.iter_mut().find(|sender| Page::on(link) == Ok(sender.page))
    }

    /// The page on `link` has sent a packet without an offer, so it waits for no receipt.
    pub(crate) fn stop_receipts(&mut self, link: &Link) {
        if let Some(sender) = self.sender_on(link) {
            sender.acknowledged = u32::MAX;
        }
    }

    /// Whether the page on `link` has asked for a receipt, or has actions through `stored` that it
    /// has not been told of.
    pub(crate) fn owes_receipt(&self, link: &Link, log: &Log, stored: Tick) -> bool {
        let has_more = |sender: &Sender| sender.ticks(log, stored).count() > sender.told;
        self.senders.iter().any(|sender| {
            Page::on(link) == Ok(sender.page) && (sender.wants_receipt || has_more(sender))
        })
    }

    /// The receipt for the next packet on `link`. `stored` is 0 where the seals tell the ticks.
    pub(crate) fn take_receipt(&mut self, link: &Link, log: &Log, stored: Tick) -> Option<Receipt> {
        let sender = self.sender_on(link)?;
        let (page, after) = (sender.page, sender.acknowledged);
        let ticks: Vec<_> = sender.ticks(log, stored).collect();
        if !std::mem::take(&mut sender.wants_receipt) && ticks.is_empty() {
            return None;
        }
        sender.told = ticks.len();
        Some(Receipt {
            incarnation: page.incarnation,
            sealed: log.roster().action_count(page.occupant),
            bytes_left: Some(log.roster().action_bytes_left(page.occupant) as u32),
            after,
            ticks,
        })
    }
}

impl Sender {
    /// Its next action, if that has at most `longest` bytes and may count in `tick`, after those that
    /// are `placed` there.
    fn next(
        &self,
        (tick, longest): (Tick, usize),
        placed: &[(OccupantId, usize)],
        log: &Log,
        now: MatchTime,
    ) -> Option<Action> {
        let is_due = |(from_tick, value): &&(Tick, String)| {
            *from_tick <= tick && value.len() <= longest && !self.pace.is_spent(now)
        };
        let value = self.actions.front().filter(is_due)?.1.clone();
        let Page { seat, occupant, .. } = self.page;
        let own = || placed.iter().filter(|placed| placed.0 == occupant).map(|placed| placed.1);
        let number = log.roster().action_count(occupant) + own().count() as u32 + 1;
        let action = Action { number, occupant, seat, value };
        let bytes = own().sum::<usize>() + action.line_bytes();
        (bytes <= log.roster().action_bytes_left(occupant)).then_some(action)
    }

    /// The ticks of its actions that are stored and not acknowledged.
    fn ticks(&self, log: &Log, stored: Tick) -> impl Iterator<Item = Tick> {
        let (occupant, after) = (self.page.occupant, self.acknowledged);
        (1..=MAX_WAITING_ACTIONS as u32)
            .map_while(move |index| log.roster().action_tick(occupant, after.checked_add(index)?))
            .take_while(move |&tick| tick <= stored)
    }
}
