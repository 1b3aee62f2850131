mod file;
mod harness;
mod ratings;
mod scores;
mod storage;
mod strikes;
