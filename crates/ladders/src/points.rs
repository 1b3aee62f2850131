//! Ratings and scores as exact numbers.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::limits::MAX_SCORE;

/// A number with three decimals, held in thousandths. Rounding after each match hides the last
/// bit of `exp`, in which platforms differ, so an audit can compare ratings for equality.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Points(pub(crate) i64);

impl Points {
    /// `None` if it is out of range, or not a number.
    pub(crate) fn new(value: f64) -> Option<Self> {
        (value.abs() <= MAX_SCORE).then(|| Self((value * 1000.0).round() as i64))
    }

    pub(crate) fn value(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl fmt::Display for Points {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}

impl Serialize for Points {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 % 1000 {
            0 => serializer.serialize_i64(self.0 / 1000),
            _ => serializer.serialize_f64(self.value()),
        }
    }
}

impl<'de> Deserialize<'de> for Points {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(f64::deserialize(deserializer)?).ok_or_else(|| Error::custom("it is too large"))
    }
}
