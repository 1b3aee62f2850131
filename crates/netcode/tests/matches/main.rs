//! Whole matches in virtual time, and the verdicts on their replays.

mod bad_peers;
mod file_forms;
mod playing;
mod tally;
mod verdicts;
