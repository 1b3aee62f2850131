//! Rooms as clients see them, in virtual time. The hub, matches, games, PostgreSQL and Redis are
//! stood in for. Tests of single rules are in `rules/tests.rs`.

mod bookings;
mod client;
mod cluster;
mod deployment;
mod fake_bookings;
mod fake_ladders;
mod faults;
mod golden;
mod joining;
mod lobby;
mod memory_table;
mod pages;
mod queues;
mod requests;
mod results;
mod scripts;
mod secrets;
mod single_server;
mod slow_games;
mod typescript;
mod waiting;
mod watchers;
