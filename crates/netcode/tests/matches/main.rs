//! Whole matches in virtual time, and the verdicts on their replays.

mod bad_admissions;
mod bad_peers;
mod body_data;
mod bundles;
mod diagnostics;
mod drawing;
mod file_forms;
mod joining;
mod newcomer_terms;
mod playing;
mod schedules;
mod scripts;
mod server_modes;
mod tally;
mod terms;
mod verdicts;
mod watching;
