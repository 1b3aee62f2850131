//! Every bound and every interval of the netcode.

use std::time::Duration;

use tickseal_sim::Tick;

/// The longest packet. Every browser's data channel takes this much.
pub(crate) const MAX_PACKET_BYTES: usize = 16_000;
/// The most ticks of commands or of seals in one packet.
pub(crate) const MAX_WINDOW_TICKS: Tick = 256;
/// The most checkpoints in one packet.
pub(crate) const MAX_PACKET_CHECKPOINTS: usize = 16;
/// The most bytes that those take, unless there is only one.
pub(crate) const MAX_PACKET_CHECKPOINT_BYTES: usize = 4_000;
/// The most ticks that one update plays, so that catching up leaves the page alive.
pub(crate) const MAX_STEPS_PER_UPDATE: u32 = 600;
/// The most saved states.
pub(crate) const MAX_HISTORY: u16 = 2048;

/// How far ahead of its time a command may come: input delay, and the error of two clocks.
pub(crate) const MAX_LEAD: Duration = Duration::from_secs(2);
/// The default history covers the deadline and this much for seals to travel.
pub(crate) const HISTORY_MARGIN: Duration = Duration::from_millis(1500);

/// A packet goes out with every tick, and at least this often.
pub(crate) const SEND_INTERVAL: Duration = Duration::from_millis(50);
/// Checkpoints go out again when they stay unacknowledged for this long.
pub(crate) const RESEND_INTERVAL: Duration = Duration::from_millis(300);
/// A peer that is silent for this long gets a packet only every [`RESEND_INTERVAL`].
pub(crate) const QUIET_AFTER: Duration = Duration::from_secs(1);

/// A longer gap between two updates means that this peer itself was frozen.
pub(crate) const FROZEN_AFTER: Duration = Duration::from_secs(2);
/// After that it listens for this long before it takes anybody for silent.
pub(crate) const WAKING_TIME: Duration = Duration::from_secs(1);

/// A seat whose commands are missing for this long is away.
pub(crate) const AWAY_AFTER: Duration = Duration::from_secs(1);
/// A seat whose commands are missing for this long has left.
pub(crate) const LEFT_AFTER: Duration = Duration::from_secs(30);
/// A peer gives the match up when the sealer makes no progress for this long.
pub(crate) const SEALER_LOST_AFTER: Duration = Duration::from_secs(30);
/// After the last tick, the sealer stops waiting for the ending of a seat that is silent this long.
pub(crate) const SILENT_AFTER: Duration = Duration::from_secs(5);
/// It waits for no seat longer than this.
pub(crate) const CLOSE_AFTER: Duration = Duration::from_secs(15);
