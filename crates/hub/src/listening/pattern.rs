//! A listener's regular expression. Any client can send one, so each becomes a DFA of bounded size,
//! which takes one step for each byte of a name.

use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;

use crate::javascript::translate_regex;
use crate::limits::MAX_PATTERN_BYTES;

pub(crate) struct Pattern(Box<dense::DFA<Vec<u32>>>);

impl Pattern {
    /// May take milliseconds, so it is not for under the broker's lock.
    pub(crate) fn compile(source: &str) -> Result<Self, &'static str> {
        let limit = Some(MAX_PATTERN_BYTES);
        let config = dense::Config::new()
            .start_kind(StartKind::Unanchored)
            .dfa_size_limit(limit)
            .determinize_size_limit(limit);
        let dfa = dense::Builder::new()
            .configure(config)
            .thompson(thompson::Config::new().nfa_size_limit(limit))
            .build(&translate_regex(source, false)?);
        dfa.map(|dfa| Self(Box::new(dfa))).map_err(|_| "it is malformed or too complex")
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.0) + self.0.memory_usage()
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        matches!(self.0.try_search_fwd(&Input::new(name).earliest(true)), Ok(Some(_)))
    }
}
