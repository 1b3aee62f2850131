//! Interleaves the runs, and prints their medians as a Markdown table.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Pid;

use crate::load::{Load, Outcome};
use crate::servers::Server;

const LOADS: [(&str, Load); 3] = [
    ("relay", Load { allocations: 100, plain_peer: false }),
    ("peer", Load { allocations: 100, plain_peer: true }),
    ("many", Load { allocations: 2000, plain_peer: false }),
];

type Figure = fn(&Outcome) -> f64;

const FIGURES: [(&str, Figure); 4] = [
    ("CPU a packet, µs", |outcome| outcome.cpu_us),
    ("median latency, µs", |outcome| outcome.latency_us),
    ("loss, %", |outcome| outcome.loss_percent),
    ("memory an allocation, kB", |outcome| outcome.memory_kb),
];

pub(crate) fn run(arguments: Vec<String>) -> Result<(), Box<dyn Error>> {
    let [binary, options @ ..] = &arguments[..] else {
        return Err("give the full path of a release build of tickseal".into());
    };
    let rounds = options.iter().find_map(|option| option.parse().ok()).unwrap_or(5);
    let named: Vec<_> = LOADS.into_iter().filter(|l| options.iter().any(|o| o == l.0)).collect();
    let loads = if named.is_empty() { LOADS.into() } else { named };

    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let mut second_core = CpuSet::new();
    second_core.set(1)?;
    sched_setaffinity(Pid::this(), &second_core)?;

    let mut runs = BTreeMap::<_, Vec<_>>::new();
    for round in 1..=rounds {
        for &(name, load) in &loads {
            let coturn = load.run(&Server::coturn()?)?;
            let tickseal = load.run(&Server::tickseal(Path::new(binary))?)?;
            // A server that loses packets looks dearer for each that it delivers. The load of many
            // allocations is there to compare tickseal with itself, and coturn may fail at it.
            let fair = (coturn.loss_percent == 0.0 || name == "many")
                && coturn.offered.min(tickseal.offered) > 0.99;
            eprintln!(
                "round {round}, {name}: coturn {:.2} µs and {:.2}% lost, \
                 tickseal {:.2} µs and {:.2}% lost{}",
                coturn.cpu_us,
                coturn.loss_percent,
                tickseal.cpu_us,
                tickseal.loss_percent,
                if fair { "" } else { " (left out: coturn or the generator fell behind)" },
            );
            runs.entry(name).or_default().extend(fair.then_some([coturn, tickseal]));
        }
    }

    println!("| Load | Runs | Figure | coturn | tickseal | Ratio |\n|---|---|---|---|---|---|");
    for (name, _) in loads.into_iter().filter(|(name, _)| !runs[name].is_empty()) {
        for (label, figure) in FIGURES {
            let [coturn, ours] = [0, 1].map(|i| median(runs[name].iter().map(|r| figure(&r[i]))));
            let ratio = if coturn > 0.0 { format!("{:.2}", ours / coturn) } else { String::new() };
            let count = runs[name].len();
            println!("| {name} | {count} | {label} | {coturn:.2} | {ours:.2} | {ratio} |");
        }
    }
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
