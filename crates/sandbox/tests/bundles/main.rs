//! Bundles in QuickJS. They are one test binary, so that it is compiled once.

mod check;
mod faults;
mod game;
mod world;
