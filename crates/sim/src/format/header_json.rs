//! A header as JSON, whose keys depend on its format.

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    FORMAT_1, Hash, Header, MatchId, NO_METADATA, Occupant, OccupantId, Player, PublicKey, Rules,
    Secret, Seed,
};
use crate::{Hex, Seat};

/// The first line of a replay. Format 1 has none of the optional keys, and format 2 has all but
/// `secret`, which only a secret match has.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Header"))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct HeaderJson {
    /// The SHA-256 of a TypeScript game's bundle, if the issuer had it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    bundle: Option<Option<Hash>>,
    /// The version of the replay's format.
    format: u32,
    /// The key that signs this header.
    issuer: PublicKey,
    /// Whether the issuer may admit players once the match runs.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    join_in_progress: Option<bool>,
    /// Names the match.
    #[serde(rename = "match")]
    match_id: MatchId,
    /// What is played, and how.
    rules: Rules,
    /// In `mesh`, the seat that seals first. In the other modes there is none: the issuer seals.
    sealer: Option<Seat>,
    /// Who is there at the start, by rising seat. In format 2 each names its seat, and empty seats
    /// are left out.
    #[cfg_attr(test, ts(type = "Array<Player | Occupant>"))]
    seats: Vec<StarterJson>,
    /// In a secret match, all that goes into the seed but the issuer's share.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    secret: Option<Secret>,
    /// Seeds the game's random numbers. It is null in a secret match.
    seed: Option<Hex<32>>,
    /// The number of seats, taken or not.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    size: Option<usize>,
    /// The time of tick 0 on the issuer's clock, in Unix milliseconds.
    start_ms: u64,
    /// How far watchers are kept behind, or null if the match cannot be watched.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    watch_delay_ms: Option<Option<u32>>,
}

/// A player in format 1, and an occupant in format 2.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StarterJson {
    authenticated: bool,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    id: Option<OccupantId>,
    key: PublicKey,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    metadata: Option<String>,
    name: String,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    seat: Option<Seat>,
    user: String,
}

/// Tells a key that is null from one that is absent.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl From<Header> for HeaderJson {
    fn from(header: Header) -> Self {
        let has_keys = header.format != FORMAT_1;
        let starter = |Occupant { id, seat, player, metadata }| StarterJson {
            authenticated: player.authenticated,
            id: has_keys.then_some(id),
            key: player.key,
            metadata: has_keys.then_some(metadata),
            name: player.name,
            seat: has_keys.then_some(seat),
            user: player.user,
        };
        let (seed, secret) = match header.seed {
            Seed::Public(seed) => (Some(seed), None),
            Seed::Secret(secret) => (None, Some(secret)),
        };
        Self {
            bundle: has_keys.then_some(header.bundle),
            format: header.format,
            issuer: header.issuer,
            join_in_progress: has_keys.then_some(header.join_in_progress),
            match_id: header.match_id,
            rules: header.rules,
            sealer: header.sealer,
            seats: header.starters.into_iter().map(starter).collect(),
            secret,
            seed,
            size: has_keys.then_some(header.size),
            start_ms: header.start_ms,
            watch_delay_ms: has_keys.then_some(header.watch_delay_ms),
        }
    }
}

impl TryFrom<HeaderJson> for Header {
    type Error = String;

    fn try_from(json: HeaderJson) -> Result<Self, String> {
        let format = json.format;
        let size = key(format, "size", json.size, json.seats.len())?;
        let starter = |(index, starter): (usize, StarterJson)| {
            let StarterJson { authenticated, id, key: public, metadata, name, seat, user } =
                starter;
            // Too many seats for a byte are refused later, by their number.
            let place = Seat(index.try_into().unwrap_or(u8::MAX));
            Ok(Occupant {
                id: key(format, "id", id, place.into())?,
                seat: key(format, "seat", seat, place)?,
                player: Player { authenticated, key: public, name, user },
                metadata: key(format, "metadata", metadata, NO_METADATA.into())?,
            })
        };
        let seed = match (json.seed, json.secret) {
            (Some(seed), None) => Seed::Public(seed),
            (None, Some(secret)) => Seed::Secret(secret),
            (None, None) => return Err("missing field `seed`".into()),
            (Some(_), Some(_)) => return Err("with `secret`, the seed is null".into()),
        };
        Ok(Self {
            format,
            issuer: json.issuer,
            match_id: json.match_id,
            rules: json.rules,
            sealer: json.sealer,
            seed,
            start_ms: json.start_ms,
            size,
            starters: (json.seats.into_iter().enumerate().map(starter))
                .collect::<Result<_, String>>()?,
            bundle: key(format, "bundle", json.bundle, None)?,
            join_in_progress: key(format, "joinInProgress", json.join_in_progress, false)?,
            watch_delay_ms: key(format, "watchDelayMs", json.watch_delay_ms, None)?,
        })
    }
}

/// The value of a key that format 2 requires and format 1 lacks, where it is `implied`.
fn key<T>(format: u32, name: &str, value: Option<T>, implied: T) -> Result<T, String> {
    match (format, value) {
        (FORMAT_1, None) => Ok(implied),
        (FORMAT_1, Some(_)) => Err(format!("unknown field `{name}` in format 1")),
        (_, value) => value.ok_or_else(|| format!("missing field `{name}`")),
    }
}
