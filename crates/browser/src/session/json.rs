//! What crosses to and from JavaScript as JSON. The comments here end up in the SDK's types.

use serde::{Deserialize, Serialize, Serializer};
use tickseal_netcode::{self as netcode, ActError, Via};
use tickseal_sim::Seat;
use tickseal_sim::format::ActionError;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) input_delay: Option<u8>,
    pub(crate) history: Option<u16>,
    pub(crate) draw_delay_ms: Option<u16>,
    pub(crate) snapshot_ms: Option<u16>,
    pub(crate) resumed_at: Option<i64>,
}

/// One of the events that a match emits, with its argument.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "name", content = "data", rename_all = "camelCase")]
pub(crate) enum Notice {
    Event(GameEvent),
    Action { id: u32, outcome: ActionOutcome },
    Join { seat: u8, tick: u32 },
    PlayerView,
    Rewind { from: u32, to: u32 },
    Desync { tick: u32, seats: Vec<u8> },
}

/// The tick at which an action counted, or why it will not.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub(crate) enum ActionOutcome {
    Counted { tick: u32 },
    Refused(ActionRefusal),
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct ActionRefusal {
    #[cfg_attr(test, ts(inline))]
    code: ActionCode,
    message: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
enum ActionCode {
    BadRequest,
    ActionTooLarge,
    BadAction,
    TooManyActions,
    MatchOver,
}

pub(crate) fn act_error(error: ActError) -> ActionRefusal {
    let code = match error {
        ActError::Unsupported | ActError::NoSeat => ActionCode::BadRequest,
        ActError::Invalid(ActionError::TooLarge) => ActionCode::ActionTooLarge,
        ActError::TooMany | ActError::Invalid(ActionError::TotalUsed) => ActionCode::TooManyActions,
        ActError::Invalid(_) => ActionCode::BadAction,
        ActError::Over => ActionCode::MatchOver,
    };
    ActionRefusal { code, message: error.to_string() }
}

/// Something that happened in the game, such as a goal.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct GameEvent {
    /// Every event is `predicted` once, and then `confirmed` or `cancelled`.
    #[cfg_attr(test, ts(inline))]
    status: EventStatus,
    /// When it happened. A page that catches up gets old events.
    tick: u32,
    /// With `kind` and `seat`, this tells the event from others.
    id: u32,
    kind: u16,
    seat: Option<u8>,
    x: f64,
    y: f64,
    value: i32,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum EventStatus {
    Predicted,
    Confirmed,
    Cancelled,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Statistics {
    /// The newest tick that was played.
    tick: u32,
    /// The newest tick that no rollback can change.
    confirmed: u32,
    rollbacks: u32,
    deepest_rollback: u32,
    /// Rises when the sealer changes.
    term: u32,
    #[cfg_attr(test, ts(type = r#"number | "server""#))]
    sealer: Peer,
    is_catching_up: bool,
    /// Whether the game stands still for want of seals or snapshots.
    is_stalled: bool,
    links: Vec<LinkStatistics>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct LinkStatistics {
    #[cfg_attr(test, ts(type = r#"number | "server""#))]
    peer: Peer,
    /// `relayed` is a link through TURN, and `server` the match's WebSocket.
    #[cfg_attr(test, ts(inline))]
    route: Route,
    round_trip_ms: u32,
    /// The share of the peer's last 128 packets that has not arrived.
    loss: f64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum Route {
    Direct,
    #[expect(dead_code, reason = "the SDK sets it, since only WebRTC knows of TURN")]
    Relayed,
    Server,
    Down,
}

/// What one message of a live match's feed has changed.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct FeedUpdate {
    /// The tick whose seal `lines` follow. Whatever came after it before is void.
    pub(crate) after: u32,
    /// Seals and admissions, as a replay has them. Each ends in a line feed.
    pub(crate) lines: String,
    /// Whether the match ends with them.
    pub(crate) is_over: bool,
}

/// A seat's number, or `"server"`.
struct Peer(Option<Seat>);

impl Serialize for Peer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(seat) => seat.serialize(serializer),
            None => "server".serialize(serializer),
        }
    }
}

impl From<netcode::Notice> for Notice {
    fn from(notice: netcode::Notice) -> Self {
        match notice {
            netcode::Notice::Event { status, tick, body } => Self::Event(GameEvent {
                status: match status {
                    netcode::EventStatus::Predicted => EventStatus::Predicted,
                    netcode::EventStatus::Confirmed => EventStatus::Confirmed,
                    netcode::EventStatus::Cancelled => EventStatus::Cancelled,
                },
                tick,
                id: body.id,
                kind: body.kind,
                seat: body.seat.map(|seat| seat.0),
                x: body.position[0].into(),
                y: body.position[1].into(),
                value: body.value,
            }),
            netcode::Notice::Action { id, outcome } => Self::Action {
                id,
                outcome: match outcome {
                    Ok(tick) => ActionOutcome::Counted { tick },
                    Err(error) => ActionOutcome::Refused(act_error(error)),
                },
            },
            netcode::Notice::Join { seat, tick } => Self::Join { seat: seat.0, tick },
            netcode::Notice::PlayerView => Self::PlayerView,
            netcode::Notice::Rewind { from, to } => Self::Rewind { from, to },
            netcode::Notice::Desync { tick, seats } => {
                Self::Desync { tick, seats: seats.iter().map(|seat| seat.0).collect() }
            }
        }
    }
}

impl From<netcode::Statistics> for Statistics {
    fn from(statistics: netcode::Statistics) -> Self {
        let link = |link: &netcode::LinkStatistics| LinkStatistics {
            peer: Peer(link.peer),
            route: match link.via {
                Some(Via::Link(_)) => Route::Direct,
                Some(Via::Socket) => Route::Server,
                None => Route::Down,
            },
            round_trip_ms: link.round_trip.as_millis() as u32,
            loss: link.loss.into(),
        };
        Self {
            tick: statistics.tick,
            confirmed: statistics.confirmed,
            rollbacks: statistics.rollbacks,
            deepest_rollback: statistics.deepest_rollback,
            term: statistics.term,
            sealer: Peer(statistics.sealer),
            is_catching_up: statistics.is_catching_up,
            is_stalled: statistics.is_stalled,
            links: statistics.links.iter().map(link).collect(),
        }
    }
}

pub(crate) fn to_string(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these types have no map and no failing serializer")
}
