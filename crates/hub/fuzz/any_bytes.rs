#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tickseal_hub::fuzzing::any_bytes(bytes));
