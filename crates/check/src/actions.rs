//! Actions as a careless or a hostile page might send them.

use serde_json::Value;
use tickseal_sim::Rng;
use tickseal_sim::format::{Action, MAX_ACTION_BYTES, MAX_ACTION_DEPTH};

/// What breaks a game that trusts an action's shape. A strict parser refuses some of it.
const ODD_VALUES: [&str; 20] = [
    "null",
    "true",
    "0",
    "1",
    "-1",
    "0.5",
    "4294967296",
    "1e999",
    r#""""#,
    r#""0""#,
    r#""length""#,
    r#""constructor""#,
    r#""__proto__""#,
    r#""<b>Zoë 蛇 🎲\u0000\ud800""#,
    "[]",
    "[null,-0]",
    "{}",
    r#"{"type":null,"length":-1,"toString":0,"valueOf":0}"#,
    r#"{"__proto__":{"seat":0}}"#,
    " {\"a\" : 1,\n\"a\" : 2} ",
];

/// Marks the place for an odd value, which a [`Value`] may be unable to hold.
const GAP: &str = "tickseal: an odd value";

/// Draws the values of actions.
#[derive(Clone, Debug)]
pub struct RandomActions {
    examples: Vec<String>,
}

impl RandomActions {
    /// `examples` are actions that mean something to the game, and have passed
    /// [`Action::check_value`].
    pub fn new(examples: &[String]) -> Self {
        Self { examples: examples.to_vec() }
    }

    /// Mostly an example, if there is any: as it is, or with one odd part. Otherwise an odd value.
    pub fn draw(&self, rng: &mut Rng) -> String {
        let example = self.examples.get(rng.below(self.examples.len() as u32) as usize);
        match (example, rng.below(8)) {
            (Some(example), 0..=4) => example.clone(),
            (Some(example), 5..=6) => with_odd_part(example, rng).unwrap_or_else(|| odd_value(rng)),
            _ => odd_value(rng),
        }
    }
}

fn odd_value(rng: &mut Rng) -> String {
    let index = rng.below(ODD_VALUES.len() as u32 + 2) as usize;
    match ODD_VALUES.get(index) {
        Some(&value) => value.into(),
        None if index.is_multiple_of(2) => format!("\"{}\"", "x".repeat(MAX_ACTION_BYTES - 2)),
        None => "[".repeat(MAX_ACTION_DEPTH) + &"]".repeat(MAX_ACTION_DEPTH),
    }
}

/// `None` if that would pass an action's limits.
fn with_odd_part(example: &str, rng: &mut Rng) -> Option<String> {
    let mut value = serde_json::from_str(example).ok()?;
    *random_part(&mut value, rng) = GAP.into();
    let changed = value.to_string().replace(&format!("\"{GAP}\""), &odd_value(rng));
    Action::check_value(&changed).ok().map(|()| changed)
}

/// A field or an item at any depth, or `value` itself if it has none.
fn random_part<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let mut parts: Vec<_> = match value {
        Value::Array(items) if !items.is_empty() => {
            value.as_array_mut().into_iter().flatten().collect()
        }
        Value::Object(fields) if !fields.is_empty() => {
            value.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).collect()
        }
        _ => return value,
    };
    let part = parts.swap_remove(rng.below(parts.len() as u32) as usize);
    if rng.below(3) == 0 { part } else { random_part(part, rng) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_one_that_a_sealer_takes_and_examples_come_whole_and_changed() {
        let example = r#"{"play":[1,2]}"#;
        let (actions, mut rng) = (RandomActions::new(&[example.into()]), Rng::new(&[1; 32]));
        let values: Vec<_> = (0..5000).map(|_| actions.draw(&mut rng)).collect();
        for value in &values {
            assert_eq!(Action::check_value(value), Ok(()), "{value}");
        }
        for expected in [example, r#"{"play":null}"#, r#"{"play":[1,1e999]}"#, "null"] {
            assert!(values.iter().any(|value| value == expected), "{expected}");
        }
        assert!(values.iter().any(|value| value.len() == MAX_ACTION_BYTES));
    }
}
