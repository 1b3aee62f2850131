//! Whole matches in virtual time, and the verdicts on their replays.

mod action_refusals;
mod actions;
mod bad_admissions;
mod bad_peers;
mod body_data;
mod bundles;
mod cards;
mod diagnostics;
mod drawing;
mod endings;
mod file_forms;
mod joining;
mod lodging;
mod newcomer_terms;
mod own_inputs;
mod playing;
mod schedules;
mod scripts;
mod secret_feed;
mod server_modes;
mod slow_games;
mod tally;
mod terms;
mod verdicts;
mod views;
mod watching;
