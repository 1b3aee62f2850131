//! What a check plays.

use serde::{Deserialize, Serialize};
use tickseal_sim::format::{Action, Occupant, Start, sha256};
use tickseal_sim::{Engine, Fault, Seat, Setup, Tick};

use crate::subject::Subject;

const MAX_TICKS: Tick = 100_000;

/// What to play.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Plan {
    /// The number of seats.
    pub players: usize,
    /// The length of a tick.
    pub tick_micros: u32,
    /// The game's options. Without them: none, or `{"ticks":N}` if the game refuses that.
    pub options: Option<String>,
    /// The ticks to play. When a match ends sooner, another starts.
    pub ticks: Tick,
    /// Decides the matches' seeds and commands.
    pub seed: u32,
    /// Whether a game of ABI 2 is spared empty seats and newcomers, as one of ABI 1 always is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fixed_seats: bool,
    /// Actions that mean something to the game, as JSON. They are sent among the odd ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// Whether the matches are secret.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            players: 2,
            tick_micros: 16_667,
            options: None,
            ticks: 2_000,
            seed: 1,
            fixed_seats: false,
            actions: Vec::new(),
            secret: false,
        }
    }
}

impl Plan {
    /// Says which value is out of range, if one is.
    pub fn check_ranges(&self) -> Result<(), String> {
        for (number, action) in (1..).zip(&self.actions) {
            Action::check_value(action)
                .map_err(|cause| format!("action {number} cannot be sent, since {cause}"))?;
        }
        let options = self.options.as_ref().map_or(0, String::len);
        let ranges = [
            ("the number of players", self.players, 1..=Seat::MAX_COUNT),
            ("the tick's length in microseconds", self.tick_micros as usize, 4_000..=1_000_000),
            ("the length of the options", options, 0..=4096),
            ("the number of ticks", self.ticks as usize, 1..=MAX_TICKS as usize),
        ];
        match ranges.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((what, value, range)) => {
                let (least, most) = range.into_inner();
                Err(format!("{what} is {value}, and must be from {least} to {most}"))
            }
            None => Ok(()),
        }
    }

    /// Fills in the options, and makes sure that the game takes them.
    pub fn choose_options(&mut self, subject: &impl Subject) -> Result<(), Fault> {
        let starters: Vec<_> = Seat::all(self.players).map(Occupant::anonymous).collect();
        let start = |plan: &Self| {
            let start = Start { setup: plan.setup(0), starters: &starters, is_secret: plan.secret };
            subject.engine(false)?.init_with(&start)
        };
        let is_unspecified = self.options.is_none();
        self.options.get_or_insert_default();
        match start(self) {
            Err(refusal) if is_unspecified => {
                self.options = Some(format!(r#"{{"ticks":{}}}"#, self.ticks));
                start(self).map_err(|_| refusal)
            }
            started => started,
        }
    }

    /// How the match `number` starts.
    pub(crate) fn setup(&self, number: u32) -> Setup<'_> {
        Setup {
            seed: sha256([self.seed, number].map(u32::to_le_bytes).as_flattened()).0,
            seats: self.players,
            tick_micros: self.tick_micros,
            options: self.options.as_deref().unwrap_or_default(),
        }
    }
}
