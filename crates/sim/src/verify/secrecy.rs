//! What a replay shows of a secret match's seed.

use serde::Serialize;

use crate::Seat;
use crate::format::{Hash, Header};

/// How the seed of a secret match was drawn. It holds unless the verdict is `tampered`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Secrecy {
    /// The hash of the server's share, which the players' shares answer.
    pub commitment: Hash,
    /// Whether the replay has the server's share, and that is the one it committed to.
    pub revealed: bool,
    /// The seats whose starters gave a share. With none, the server alone chose the seed.
    pub shares: Vec<Seat>,
}

impl Secrecy {
    /// As it is before the reveal. `None` if the header's seed is public.
    pub(super) fn of(header: &Header) -> Option<Self> {
        let secret = header.secret()?;
        let starters = header.starters.iter().zip(&secret.shares);
        let shares = starters.filter_map(|(starter, share)| share.map(|_| starter.seat)).collect();
        Some(Self { commitment: secret.commitment, revealed: false, shares })
    }

    /// What has been found to hold.
    pub(super) fn summary(&self, header: &Header) -> Option<String> {
        let starters = header.starters.iter().map(|starter| starter.seat);
        let others: Vec<_> = starters.filter(|seat| !self.shares.contains(seat)).collect();
        let shares = match (&self.shares[..], &others[..]) {
            ([], _) => "No seat gave a share, so the server alone chose the seed.".to_owned(),
            (_, []) => "Every starter then added a share to the seed.".to_owned(),
            (given, others) => {
                format!("Then {} added to the seed, and {} did not.", name(given), name(others))
            }
        };
        self.revealed.then(|| {
            format!("The match was secret, and the server revealed the share that it had committed to. {shares}")
        })
    }
}

/// "seat 1", or "seats 1, 2".
fn name(seats: &[Seat]) -> String {
    let numbers: Vec<_> = seats.iter().map(|seat| seat.0.to_string()).collect();
    format!("{} {}", if seats.len() == 1 { "seat" } else { "seats" }, numbers.join(", "))
}
