//! Which records expire, and which never reach the disk.

use std::time::Duration;

/// Rules by name pattern, in which `*` stands for any text.
#[derive(Clone, Debug, Default)]
pub struct Retention {
    /// How long after its last write a record is deleted. The longest matching pattern counts.
    pub lifetimes: Vec<(String, Duration)>,
    /// Records that are kept in memory alone, until they are deleted or the server stops.
    pub memory_only: Vec<String>,
}

impl Retention {
    pub(crate) fn lifetime(&self, name: &str) -> Option<Duration> {
        let matching = self.lifetimes.iter().filter(|(pattern, _)| matches(pattern, name));
        matching.max_by_key(|(pattern, _)| pattern.len()).map(|(_, lifetime)| *lifetime)
    }

    pub(crate) fn is_memory_only(&self, name: &str) -> bool {
        self.memory_only.iter().any(|pattern| matches(pattern, name))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let find_all =
        |name| middle.split('*').try_fold(name, |name: &str, part| Some(name.split_once(part)?.1));
    between.and_then(find_all).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_nothing_else_is_special() {
        for (pattern, name) in [("*", "a"), ("a*", "a"), ("a*b*c", "a/b/b/c"), ("*.x", "a.x")] {
            assert!(matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("a", "ab"), ("a*a", "a"), ("a*b*c", "ac"), ("*.x", "a-x")] {
            assert!(!matches(pattern, name), "{pattern} {name}");
        }
    }

    #[test]
    fn the_longest_pattern_gives_the_lifetime() {
        let (short, long) = (Duration::from_secs(1), Duration::from_secs(2));
        let lifetimes = vec![("a/b/*".into(), long), ("a/*".into(), short)];
        let retention = Retention { lifetimes, ..Retention::default() };
        let found = ["a/b/c", "a/c", "b"].map(|name| retention.lifetime(name));
        assert_eq!(found, [Some(long), Some(short), None]);
    }
}
