//! Every bound and every interval of the netcode.

use std::time::Duration;

use tickseal_sim::format::{IDLE_PAUSE_MS, MAX_OCCUPANT_ACTION_BYTES};
use tickseal_sim::{Seat, Tick};

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

// Sizes.

/// The longest packet, but for a snapshot. Every browser's data channel takes this much.
pub(crate) const MAX_PACKET_BYTES: usize = 16_000;
/// The longest frame that a client sends to the server: an address and a packet.
pub const MAX_FRAME_BYTES: usize = 1 + MAX_PACKET_BYTES;
/// The most parts in one packet.
pub(crate) const MAX_PARTS: usize = 12;
/// The most ticks of commands in one packet.
pub(crate) const MAX_COMMAND_TICKS: Tick = 256;
/// The most ticks of seals in one packet.
pub(crate) const MAX_SEAL_TICKS: Tick = 1024;
/// The most bytes that the commands, or the seals, take in a packet.
pub(crate) const MAX_WINDOW_BYTES: usize = 7_000;
/// The most checkpoints, or terms, in one packet.
pub(crate) const MAX_BATCH: usize = 16;
/// The most bytes that those checkpoints take, unless there is only one.
pub(crate) const MAX_BATCH_BYTES: usize = 4_000;
/// The most admissions in one part of a packet, and so before one seal.
pub(crate) const MAX_ADMISSIONS: usize = 3;
/// The most that an admission takes in a packet, and an action besides its value.
pub(crate) const ADMISSION_WIRE_BYTES: usize = 1700;
pub(crate) const ACTION_WIRE_BYTES: usize = 12;
/// The most entries among the seals in a packet. One tick never has as many.
pub(crate) const MAX_STRETCH_ENTRIES: usize = 128;
/// The most bytes that those seals and entries take together, unless they are of one tick.
pub(crate) const MAX_STRETCH_BYTES: usize = 11_000;
/// The seals always get this much of that, which is enough for any one of them.
pub(crate) const MIN_WINDOW_BYTES: usize = 1000;
/// The most signers whose checkpoints are counted in every packet: the server and a full table.
pub(crate) const MAX_COUNTS_IN_EVERY_PACKET: usize = 1 + Seat::MAX_COUNT;
/// The most terms in a match.
pub(crate) const MAX_TERMS: usize = 10_000;
/// The most ticks that one update plays, so that catching up leaves the page alive.
pub(crate) const MAX_STEPS_PER_UPDATE: u32 = 240;
/// The same for a script on the server, where a tick may take half as long as it lasts. Nothing is
/// sealed or sent meanwhile.
pub(crate) const MAX_SCRIPT_STEPS_PER_UPDATE: u32 = 4;
/// The most ticks that one of the server's updates hashes for the close.
pub(crate) const MAX_HASHED_PER_UPDATE: Tick = 512;
/// The most ticks whose lines are written again at once, for a database that has fallen behind.
pub(crate) const MAX_REWRITTEN_TICKS: Tick = 512;
/// The most states that are saved for rollback.
pub(crate) const MAX_HISTORY: u16 = 2000;
/// This many more states are saved [`KEYFRAME_INTERVAL`] apart, for when a new term drops seals.
pub(crate) const KEYFRAMES: u16 = 16;
pub(crate) const KEYFRAME_INTERVAL: Duration = ms(2000);
/// The server archives its log in pages of this many ticks, and holds up to two in memory.
pub(crate) const PAGE_TICKS: usize = 256;
/// The size of a page of one signer's checkpoints.
pub(crate) const PAGE_CHECKPOINTS: usize = 16;
/// The size of a page of admissions and actions.
pub(crate) const PAGE_ENTRIES: usize = 32;

// Floods.

/// What one sender's packets may cost in a second. A packet costs 1.
pub(crate) const PACKET_BUDGET: u32 = 300;
/// The extra cost of a packet that is refused for a signature or a seal, which are slow to check.
pub(crate) const FORGERY_COST: u32 = 30;
/// What one seat sends another in a second, and what the server forwards of that, in blocks.
pub(crate) const BLOCK_BUDGET: u32 = 400;
pub(crate) const BLOCK_BYTES: usize = 256;

// Playing.

/// How far ahead of its time a command may come: input delay, and the error of two clocks.
pub(crate) const MAX_LEAD: Duration = ms(2000);
/// How much longer, by its clock, the page before a reloaded one may have given commands.
pub(crate) const RELOAD_MARGIN: Duration = ms(300);
/// The default history covers the deadline and this much, which is enough to replace the sealer.
pub(crate) const HISTORY_MARGIN: Duration = ms(2000);
/// The longest delay at which a game may be drawn.
pub(crate) const MAX_DRAW_DELAY: Duration = ms(2000);
/// An event that a rollback undid is cancelled once it has not come again for this long.
pub(crate) const EVENT_GRACE: Duration = ms(200);

// Actions.

/// The most of a page's actions that wait to be acknowledged, and that a sealer holds of one seat.
pub(crate) const MAX_WAITING_ACTIONS: usize = 64;
/// The most bytes of values that a sealer holds of one seat.
pub(crate) const MAX_OFFERED_BYTES: usize = 32 * 1024;
/// The pace at which a sealer takes one seat's actions, by their number and by their lines' length.
pub(crate) const ACTIONS_PER_SECOND: u32 = 20;
pub(crate) const ACTION_BYTES_PER_SECOND: u32 = 16 * 1024;
/// The same for all seats together. It is a third of what a sealer may send to one peer.
pub(crate) const ALL_ACTION_BYTES_PER_SECOND: u32 = 32 * 1024;
/// Values up to this long do not count for that.
pub(crate) const SHORT_ACTION_BYTES: usize = 128;
/// The actions of this long may be sealed at once: 64 short ones.
pub(crate) const ACTION_BURST: Duration = ms(3200);
/// A page repeats this many bytes of its unsealed actions in a second.
pub(crate) const ACTION_RESEND_BYTES: u32 = 32 * 1024;
/// A sealer forgets an offer that has not been repeated for this long.
pub(crate) const OFFER_VALID_FOR: Duration = ms(10_000);
/// The least that an action's line takes besides its value.
pub(crate) const ACTION_LINE_BYTES: usize = 56;
/// So no occupant's total holds more actions than this.
pub(crate) const MAX_ACTION_NUMBER: u32 = (MAX_OCCUPANT_ACTION_BYTES / ACTION_LINE_BYTES) as u32;
/// In `mesh`, this much of a page's sealed actions outlives a reload, for when a rewind drops them.
pub(crate) const SAVED_SEALED_BYTES: usize = 64 * 1024;
/// In a match with actions, a command waits at most this long before it goes to the sealer.
pub(crate) const PROMPT_INTERVAL: Duration = ms(20);

// Sending.

/// A packet goes to a seat with every change of command, and at least this often.
pub(crate) const SEND_INTERVAL: Duration = ms(30);
/// The interval on the socket to the server, which loses nothing.
pub(crate) const SOCKET_INTERVAL: Duration = ms(45);
/// The server seals and sends this often, unless it plays the game.
pub(crate) const SERVER_INTERVAL: Duration = ms(50);
/// A packet goes to the server this often in `mesh`, while the server has nothing to decide.
pub(crate) const HEARTBEAT_INTERVAL: Duration = ms(500);
/// Checkpoints go out again when they stay unacknowledged for this long, and a round trip.
pub(crate) const RESEND_INTERVAL: Duration = ms(300);
/// More counts than [`MAX_COUNTS_IN_EVERY_PACKET`] go out this often.
pub(crate) const COUNTS_INTERVAL: Duration = ms(150);
/// A long log is sent without waiting for acknowledgements until that has failed this often.
pub(crate) const MAX_TRANSFER_RESTARTS: u32 = 3;
/// A peer that is silent for this long gets a packet only every [`RESEND_INTERVAL`].
pub(crate) const QUIET_AFTER: Duration = ms(1000);
/// Packets also go through the server once a link has been silent for this long.
pub(crate) const FORWARD_AFTER: Duration = ms(200);
/// No round trip is taken to be longer, whatever the other end echoes.
pub(crate) const MAX_ROUND_TRIP: Duration = ms(2000);

// Absence.

/// A longer gap between two updates means that this page was frozen.
pub(crate) const FROZEN_AFTER: Duration = ms(1500);
/// A page that was frozen listens for this long before it takes any peer for silent.
pub(crate) const WAKING_TIME: Duration = ms(1000);
/// A seat whose commands are missing for this long is away.
pub(crate) const AWAY_AFTER: Duration = ms(1000);
/// A sealer that is new, or has woken up, gives every seat at least this long.
pub(crate) const LEFT_GRACE: Duration = ms(5000);

// Joining.

/// A newcomer gives up when it has neither got its seat nor got on with catching up for this long.
pub(crate) const JOIN_WITHIN: Duration = ms(30_000);

// Changing the sealer.

/// The sealer signs its chain's head this often, so that others can pass that chain on.
pub(crate) const HEAD_INTERVAL: Duration = ms(250);
/// A seat asks the server for a term when it has not heard the sealer for this long.
pub(crate) const REQUEST_TERM_AFTER: Duration = ms(600);
/// The server waits this long for the sealer's answer, and two round trips.
pub(crate) const ANSWER_WITHIN: Duration = ms(500);
/// A new sealer waits at most this long, and a round trip, to hear which chain a seat has.
pub(crate) const OFFER_WITHIN: Duration = ms(1000);
/// A new sealer has this long to fetch a longer chain, besides the time for its round trips.
pub(crate) const FETCH_WITHIN: Duration = ms(2000);

// Ending.

/// After the last tick, the sealer stops waiting for the ending of a seat that is silent this long.
pub(crate) const SILENT_AFTER: Duration = ms(10_000);
/// The sealer waits for no seat's ending longer than this.
pub(crate) const CLOSE_AFTER: Duration = ms(20_000);
/// A sealer waits this long for the server to acknowledge its close. Without an answer, the sealer
/// itself may be cut off, and replaced.
pub(crate) const CLOSE_ALONE_AFTER: Duration = ms(40_000);
/// A server without the game seals on for this long after the first ending, while a seat plays.
pub(crate) const PLAY_ON_FOR: Duration = ms(600_000);
/// After one seat's ending, the server waits this long for the others'.
pub(crate) const AGREE_WITHIN: Duration = ms(2000);
/// The referee plays a module from this far into a match, even if no seat has signed an ending.
pub(crate) const PLAY_ALONG_AFTER: Duration = ms(600_000);
/// It stops playing a script along for this long when it finds itself late with its seals.
pub(crate) const REST_FOR: Duration = ms(10_000);
/// Once all seats have left, the server plays on for this much of the game's time and at most this
/// many ticks, to find its ending.
pub(crate) const PLAY_OUT_FOR: Duration = ms(600_000);
pub(crate) const MAX_PLAY_OUT_TICKS: Tick = 36_000;
/// A seat that wants to leave waits this long for its departure to be taken.
pub(crate) const LEAVE_WITHIN: Duration = ms(5000);
/// A client gives the match up when it has stood still for this long.
pub(crate) const GIVE_UP_AFTER: Duration = ms(300_000);
/// At most this much of that counts for a page that was frozen, which leaves it time to reconnect.
pub(crate) const MAX_SILENCE_AT_WAKING: Duration = GIVE_UP_AFTER.saturating_sub(ms(60_000));

// Hosted matches.

pub(crate) const SNAPSHOT_INTERVAL: Duration = ms(50);
pub(crate) const SNAPSHOT_DELAY: Duration = ms(150);
/// A client skips snapshots while those of this long, and of a round trip, are unacknowledged.
pub(crate) const MAX_SNAPSHOT_BACKLOG: Duration = ms(500);
/// When snapshots are late, bodies keep moving for this long.
pub(crate) const MAX_EXTRAPOLATION: Duration = ms(100);
/// A client that is this far behind misses events.
pub(crate) const EVENTS_KEPT_FOR: Duration = ms(5000);
/// The most changes of command that wait for their tick. More would only add lag.
pub(crate) const MAX_QUEUED_COMMANDS: usize = 4;
/// The most snapshots that a client holds.
pub(crate) const MAX_SNAPSHOTS: usize = 256;
/// In format 2, the most that one seat's bodies, their data and its JSON take together: 8,000 bodies.
/// The server's socket would drop a snapshot that is much larger.
pub(crate) const MAX_DRAWING_BYTES: usize = 256_000;
/// The most unacknowledged snapshots that the server remembers for a page. One that acknowledges an
/// older one gets the next whole.
pub(crate) const MAX_SENT_SNAPSHOTS: usize = 64;
/// The most snapshots for a page that wait for the database. A further one replaces the last.
pub(crate) const MAX_HELD_SNAPSHOTS: usize = 8;

// Signing one's own inputs, in `hosted`.

/// The server asks a page to sign this often while its inputs change, and this often otherwise.
pub(crate) const SIGN_INTERVAL: Duration = ms(1000);
pub(crate) const IDLE_SIGN_INTERVAL: Duration = ms(64_000);
/// The ending is held back for at most this long, while pages sign their last inputs.
pub(crate) const SIGN_WITHIN: Duration = ms(1000);
/// The most inputs in one request. One tick never has as many.
pub(crate) const MAX_REQUESTED_INPUTS: usize = 256;
/// A player that leaves this many unsigned is not asked again.
pub(crate) const MAX_UNSIGNED_INPUTS: usize = 8192;

// Lodging checkpoints, in `mesh`.

/// A page sends the server its latest checkpoint again after this long, since that may have restarted.
pub(crate) const LODGE_AGAIN_AFTER: Duration = ms(5000);
/// How many of one seat's checkpoints the server checks in a second.
pub(crate) const LODGE_BUDGET: u32 = 4;
/// It keeps this many of each occupant, to find a tick that all have signed.
pub(crate) const MAX_LODGED: usize = 8;
/// It calls a player silent after this long, and so before a sealer closes without that player.
pub(crate) const LODGER_SILENT_AFTER: Duration = ms(5000);

// Waiting, in format 2.

/// In `hosted`, a page whose view stands still gets an empty snapshot this often.
pub(crate) const IDLE_SNAPSHOT_INTERVAL: Duration = ms(2000);
/// It reports this often, unless its input changes.
pub(crate) const IDLE_REPORT_INTERVAL: Duration = ms(1000);
/// This takes the place of [`QUIET_AFTER`] between the two, and an idle page's input lasts as long.
pub(crate) const IDLE_QUIET_AFTER: Duration = ms(IDLE_PAUSE_MS as u64);
/// A game with JSON views, in which nothing has changed for this long, is drawn seldom.
pub(crate) const STILL_AFTER: Duration = ms(1000);
pub(crate) const STILL_DRAW_INTERVAL: Duration = ms(500);
/// The most checkpoint intervals from one checkpoint to the next. It is a power of two.
pub(crate) const MAX_CHECKPOINT_GAP: u32 = 64;

// Watching.

/// The server adds to a feed this often, and in `mesh` asks the sealer for more.
pub(crate) const FEED_INTERVAL: Duration = ms(100);
/// The interval while a new feed has old ticks to encode, a window at a time.
pub(crate) const FEED_CATCH_UP_INTERVAL: Duration = ms(10);
/// How many of a sealer's copies the server decodes in a second.
pub(crate) const COPY_BUDGET: u32 = 40;
/// In `mesh`, the server asks for no more ticks while it holds this much back for the delay.
pub(crate) const MAX_HELD_BYTES: usize = 512 * 1024;
/// A secret match records no views for watchers while it holds this much back for the delay.
pub(crate) const MAX_HELD_VIEW_BYTES: usize = 8 << 20;
/// A piece of its feed ends with the snapshot that takes it past this.
pub(crate) const MAX_VIEW_PIECE_BYTES: usize = 32 * 1024;
/// That feed repeats the whole view only when this time has passed since the last, and the deltas
/// since then have both this many times its size, and this many bytes.
pub(crate) const WHOLE_VIEW_INTERVAL: Duration = ms(5000);
pub(crate) const WHOLE_VIEW_RATIO: usize = 4;
pub(crate) const MIN_BYTES_BETWEEN_WHOLE_VIEWS: usize = 4096;
/// By default a watcher keeps this much of the match in hand, to play on between two messages.
pub(crate) const WATCH_BUFFER: Duration = ms(250);
/// With more in hand it gains one part in this many of the time that passes.
pub(crate) const WATCH_SPEED_UP: u32 = 10;
/// With this much more it skips ahead.
pub(crate) const MAX_WATCH_SURPLUS: Duration = ms(500);
/// It plays this far ahead of what it draws, since frames fall between its updates.
pub(crate) const WATCH_LOOKAHEAD: Duration = ms(40);
