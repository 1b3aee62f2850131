//! The span under which a match's id finds its lines in the debug log.

use tickseal_sim::format::MatchId;
use tracing::{Span, debug_span};

pub(crate) fn match_span(id: MatchId) -> Span {
    debug_span!("match", match_id = %id)
}
