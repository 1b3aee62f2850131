//! A day in UTC.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use time::format_description::well_known::Iso8601;
use time::{Date, OffsetDateTime};

const DAY_MS: i64 = 86_400_000;
const EPOCH: i32 = OffsetDateTime::UNIX_EPOCH.date().to_julian_day();

/// A day in UTC from 1970 on, written as `2026-01-31`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Day(Date);

impl Day {
    /// The day of a Unix time in milliseconds.
    pub fn at(unix_ms: i64) -> Self {
        let number = i32::try_from(unix_ms.max(0) / DAY_MS).unwrap_or(i32::MAX);
        Self(Date::from_julian_day(EPOCH.saturating_add(number)).unwrap_or(Date::MAX))
    }

    /// The days since 1970 began.
    pub(crate) fn number(self) -> i64 {
        (self.0.to_julian_day() - EPOCH).into()
    }

    pub(crate) fn from_number(number: i64) -> Self {
        Self::at(number.saturating_mul(DAY_MS))
    }
}

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let day = Date::parse(text, &Iso8601::DATE).ok().map(Self);
        day.filter(|day| day.number() >= 0).ok_or("expected a day such as 2026-01-31")
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Day {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Day> for String {
    fn from(day: Day) -> Self {
        day.to_string()
    }
}
