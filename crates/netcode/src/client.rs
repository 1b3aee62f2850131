//! One player's part in a match, in any mode.

use std::time::Duration;

use tickseal_sim::format::Occupant;
use tickseal_sim::{Body, Command, Fault, Presence, Seat, Tick};

use crate::{ActError, MatchTime, Refusal, SavedActions, View};

/// What each player may choose for itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Ticks between pressing a key and its effect. Each one hides that much of the others' lag.
    pub input_delay: u8,
    /// How many states are kept for rollback, and so how far the game runs ahead of the seals. By
    /// default, the deadline and 2 seconds.
    pub history: Option<u16>,
    /// How far behind the newest state the game is drawn. By default 150 ms in `hosted`, else none.
    pub draw_delay: Option<Duration>,
    /// In `hosted`, the time between two snapshots. By default 50 ms.
    pub snapshot_interval: Option<Duration>,
    /// The present time, if an earlier page may have played this seat, and for every newcomer.
    pub resumed_at: Option<MatchTime>,
}

/// The connection that a packet travels on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// The link to another seat.
    Link(Seat),
    /// The match's socket to the server, which also forwards to other seats.
    Socket,
}

/// How certain an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventStatus {
    /// The event has happened, as far as is known. Play its sound now.
    Predicted,
    /// Its tick is sealed.
    Confirmed,
    /// It was predicted, and a rollback has undone it.
    Cancelled,
}

/// Something that the game should know.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// Something happened in the game, or turned out not to have.
    Event {
        /// Every event is predicted once, and then confirmed or cancelled.
        status: EventStatus,
        /// When it happened.
        tick: Tick,
        /// What happened.
        body: Body,
    },
    /// What has become of one of this player's actions. Each is reported once, unless the match
    /// ends first.
    Action {
        /// What [`Client::act`] returned for it.
        id: u32,
        /// The tick in which it counted. After a rewind it counts again, at a later one.
        outcome: Result<Tick, ActError>,
    },
    /// A newcomer has taken a seat. After a rewind it may do so again, at another tick.
    Join {
        /// The seat.
        seat: Seat,
        /// The first tick that is the newcomer's.
        tick: Tick,
    },
    /// [`Client::player_view`] has changed.
    PlayerView,
    /// A new term has dropped sealed ticks. They will be played again, perhaps otherwise.
    Rewind {
        /// The last tick that was sealed.
        from: Tick,
        /// The last that still is.
        to: Tick,
    },
    /// These seats signed another state than this one did. Each player is reported once.
    Desync {
        /// The first checkpoint that differs.
        tick: Tick,
        /// The seats that differ from this one.
        seats: Vec<Seat>,
    },
}

/// How a match ended for one player.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The sealer closed the replay. If there is no [result](Client::result), it was given up.
    Closed,
    /// This player asked to leave.
    Left,
    /// The sealer emptied this player's seat, having had no command from it for too long, or because
    /// the seat was given to another.
    Dropped,
    /// This newcomer got no seat: the sealer did not give it one in time, or gave it to a later one.
    NotSeated,
    /// The others ended the match while this player was cut off.
    Over,
    /// Nobody has sealed for minutes.
    SealerLost,
    /// The sealer sealed a command or an action that this player never sent, or signed another log
    /// than the one it had sent. This player signs nothing more.
    Forged,
    /// The game trapped or broke its ABI.
    GameFailed(Fault),
}

/// How a match is going.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The newest tick that was played.
    pub tick: Tick,
    /// The newest tick that was played as sealed.
    pub confirmed: Tick,
    /// The term that sealed it.
    pub confirmed_in: u32,
    /// How often a guess was wrong.
    pub rollbacks: u32,
    /// The most ticks that one rollback undid.
    pub deepest_rollback: Tick,
    /// The newest term that is known.
    pub term: u32,
    /// Its sealer, or `None` for the server.
    pub sealer: Option<Seat>,
    /// Whether there are sealed ticks yet to fetch or to play, or a newcomer waits for its seat.
    pub is_catching_up: bool,
    /// Whether the game stands still for want of seals.
    pub is_stalled: bool,
    /// The other seats that have had a player, and then the server.
    pub links: Vec<LinkStatistics>,
}

/// The quality of the connection to another seat, or to the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkStatistics {
    /// The seat, or `None` for the server.
    pub peer: Option<Seat>,
    /// The connection that its packets arrive on, unless it is silent.
    pub via: Option<Via>,
    /// The smoothed round-trip time.
    pub round_trip: Duration,
    /// The share of its last 128 packets that has not come.
    pub loss: f32,
}

/// One player's part in a match.
///
/// Call [`update`](Self::update) at least once a tick, and send what
/// [`transmit`](Self::transmit) then returns. Packets may be lost, repeated or reordered.
pub trait Client {
    /// Takes bytes that have arrived. Their effect on the game shows after the next update.
    fn receive(&mut self, via: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal>;

    /// Brings the match up to `now`, with a bounded amount of work. `command` is what the player is
    /// doing, or `None` if the player is away. It counts if a new tick has begun.
    fn update(&mut self, now: MatchTime, command: Option<Command>) -> Vec<Notice>;

    /// Whether the last update left ticks to play, so that the next should follow at once.
    fn is_behind(&self) -> bool;

    /// Whether a packet has brought something that should not wait for the next tick's update.
    fn wants_update(&self) -> bool {
        false
    }

    /// Queues one JSON value to be sealed exactly once, after this player's earlier ones, and returns
    /// its id. It leaves with the next [`transmit`](Self::transmit).
    fn act(&mut self, _value: String, _now: MatchTime) -> Result<u32, ActError> {
        Err(ActError::NoSeat)
    }

    /// What a reloaded page needs in order to deliver this one's actions, if that has changed. Ask
    /// after each `transmit`.
    fn take_saved_actions(&mut self) -> Option<SavedActions> {
        None
    }

    /// Hands that to the reloaded page, before any other call.
    fn restore_actions(&mut self, _saved: SavedActions) {}

    /// What to send now.
    fn transmit(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)>;

    /// Says whether the page is hidden. A hidden sealer hands over to another seat, if it can.
    fn set_hidden(&mut self, is_hidden: bool);

    /// Starts to leave, once the queued actions have counted. It takes up to a second to have the seat
    /// emptied and to sign that, and without it the replay of a `mesh` match is `unconfirmed`.
    fn leave(&mut self, now: MatchTime);

    /// What to draw at `now`, between two states, so that motion is smooth at any frame rate.
    fn view(&self, now: MatchTime) -> View;

    /// The newest tick that no rollback can change. Take scores from here.
    fn confirmed_view(&self) -> View;

    /// The game's JSON for this seat, or for a watcher, at the newest tick. Outside `hosted` that tick
    /// may be predicted. A player who has no seat yet, or has left it, gets the watchers' view.
    fn player_view(&self) -> Option<&str>;

    /// Whether anybody is in each seat, by the game's newest seal. A seat that nobody has had is
    /// `Left`.
    fn presence(&self) -> Vec<Presence>;

    /// Who has each seat or had it last, by the same seal.
    fn occupants(&self) -> Vec<Option<&Occupant>>;

    /// The game's result and last hash, once its last tick is sealed. A secret match sends 0 as the
    /// hash.
    fn result(&self) -> Option<(&str, u64)>;

    /// How the match is going.
    fn statistics(&self, now: MatchTime) -> Statistics;

    /// How the match ended, once it has. Go on passing packets for some seconds after that: the
    /// others may still lack something.
    fn outcome(&self) -> Option<&Outcome>;

    /// The replay, or as much of it as this player has. In `hosted`, only the server has any.
    fn replay(&self) -> Option<String>;
}
