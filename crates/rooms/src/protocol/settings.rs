//! What the creator of a room chooses, and what its host may change.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_hub::deserialize_lossy;
use tickseal_sim::format::{GameId, Mode, Rules};

use super::Json;
use crate::limits::{DEFAULT_COUNTDOWN, DEFAULT_QUICK_WAIT};

/// What the creator of a room chooses.
// A setting that is not given is not stored, since a node of the first release refuses the field.
#[derive(Clone, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct RoomSettings {
    /// The number of seats.
    pub(crate) size: usize,
    /// Whether `Room.list` shows it.
    #[serde(default)]
    #[cfg_attr(test, ts(optional, as = "Option<bool>"))]
    pub(crate) public: bool,
    #[cfg_attr(test, ts(optional, type = "unknown"))]
    pub(crate) metadata: Option<Json>,
    /// With these, each round is a match, and gets a signed header.
    #[serde(default, deserialize_with = "deserialize_lossy")]
    #[cfg_attr(test, ts(optional, type = "Rules"))]
    pub(crate) rules: Option<Rules>,
    /// The fewest players with whom a round starts. By default, `size`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) min_size: Option<usize>,
    /// Whether a free seat can be taken in the middle of a round. By default it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) join_in_progress: Option<bool>,
    /// From a round's announcement to its start. By default, 3 seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) countdown_ms: Option<u32>,
    /// How long after its opening the room waits to be full. By default 0, or 10 seconds in a quick room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) start_after_ms: Option<u32>,
    /// Whether anybody who has the code may watch. By default, yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) allow_watchers: Option<bool>,
    /// How far watchers are kept behind the players. By default, 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) watch_delay_ms: Option<u32>,
}

/// The argument of `setRoom`. An absent field keeps its value.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct RoomChange {
    pub(crate) public: Option<bool>,
    pub(crate) metadata: Option<Json>,
    pub(crate) size: Option<usize>,
    pub(crate) min_size: Option<usize>,
    pub(crate) join_in_progress: Option<bool>,
    pub(crate) countdown_ms: Option<u32>,
    pub(crate) allow_watchers: Option<bool>,
    pub(crate) watch_delay_ms: Option<u32>,
    /// Those of the rules.
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) options: Option<String>,
}

impl RoomSettings {
    pub(crate) fn min_size(&self) -> usize {
        self.min_size.unwrap_or(self.size)
    }

    pub(crate) fn joins_in_progress(&self) -> bool {
        self.join_in_progress.unwrap_or(false)
    }

    /// Whether a round may have an empty seat, or a player who did not start it.
    pub(crate) fn is_flexible(&self) -> bool {
        self.min_size() < self.size || self.joins_in_progress()
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.secret)
    }

    pub(crate) fn countdown(&self) -> Duration {
        self.countdown_ms.map_or(DEFAULT_COUNTDOWN, millis)
    }

    /// How long a new room waits to be full before it starts with fewer.
    pub(crate) fn start_after(&self, is_quick: bool) -> Option<Duration> {
        let wait = self.start_after_ms.map(millis).or(is_quick.then_some(DEFAULT_QUICK_WAIT));
        wait.filter(|_| self.min_size() < self.size)
    }

    /// `None` if nobody may watch.
    pub(crate) fn watch_delay(&self) -> Option<u32> {
        self.allow_watchers.unwrap_or(true).then(|| self.watch_delay_ms.unwrap_or(0))
    }

    /// After this much silence a seat has left its match, if the rules say so.
    pub(crate) fn leave_after(&self) -> Option<Duration> {
        self.rules.as_ref()?.leave_after_ms.map(millis)
    }

    /// The same, where the server seals. Such a match goes on while all its pages are frozen.
    pub(crate) fn server_waits_for(&self) -> Duration {
        let is_sealed_here = self.rules.as_ref().is_some_and(|rules| rules.mode != Mode::Mesh);
        self.leave_after().filter(|_| is_sealed_here).unwrap_or_default()
    }

    /// The game that the server must have, for a room with these settings.
    pub(crate) fn required_game(&self) -> Option<&GameId> {
        required_game(self.rules.as_ref()?)
    }

    /// These settings after `change`. They have yet to be checked.
    pub(crate) fn with(&self, change: &RoomChange) -> Self {
        let size = change.size.unwrap_or(self.size);
        let with_options = |rules: Rules| match &change.options {
            Some(options) => Rules { options: options.clone(), ..rules },
            None => rules,
        };
        Self {
            size,
            public: change.public.unwrap_or(self.public),
            metadata: change.metadata.as_ref().or(self.metadata.as_ref()).cloned(),
            rules: self.rules.clone().map(with_options),
            min_size: change.min_size.or(self.min_size.map(|min_size| min_size.min(size))),
            join_in_progress: change.join_in_progress.or(self.join_in_progress),
            countdown_ms: change.countdown_ms.or(self.countdown_ms),
            start_after_ms: self.start_after_ms,
            allow_watchers: change.allow_watchers.or(self.allow_watchers),
            watch_delay_ms: change.watch_delay_ms.or(self.watch_delay_ms),
        }
    }
}

impl RoomChange {
    /// Whether it changes what is played or by whom, and not only how the room is listed.
    pub(crate) fn affects_rounds(&self) -> bool {
        self.size.or(self.min_size).is_some()
            || self.join_in_progress.or(self.allow_watchers).is_some()
            || self.countdown_ms.or(self.watch_delay_ms).is_some()
            || self.options.is_some()
    }
}

/// Pages download a module from the server. They bring a script, which only `hosted` needs there.
pub(crate) fn required_game(rules: &Rules) -> Option<&GameId> {
    (rules.module.hash().is_some() || rules.mode == Mode::Hosted).then_some(&rules.module)
}

fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}
