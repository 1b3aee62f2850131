//! Runs Debian's coturn and tickseal in turn under the same load, on loopback, and prints medians.
//! `docs/performance.md` explains the method. It needs Linux and two cores.
//!
//! ```sh
//! cargo build --release
//! cargo bench -p tickseal-relay -- "$PWD/target/release/tickseal" [ROUNDS] [relay|peer|many]...
//! ```

#[cfg(target_os = "linux")]
mod load;
#[cfg(target_os = "linux")]
mod report;
#[cfg(target_os = "linux")]
mod servers;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    return report::run(
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect(),
    );
    #[cfg(not(target_os = "linux"))]
    Err("the benchmark needs Linux".into())
}
