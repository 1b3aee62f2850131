//! Feeds the stream framer, the message parser and the state machine. `scripts/slow/relay-fuzz`
//! runs it; a find belongs in `tests/protocol/any_bytes.rs`.

#![no_main]

use tickseal_relay_testkit::{check_framing, run_script};

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [0, piece, stream @ ..] => check_framing(stream, usize::from(*piece) + 1),
    script => run_script(script),
});
