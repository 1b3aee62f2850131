//! This process's use of CPU, memory and files, from Linux's `/proc`.

use std::fs;

/// `USER_HZ`, the unit of times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Usage {
    pub(crate) cpu_seconds: f64,
    pub(crate) resident_bytes: u64,
    pub(crate) open_files: u64,
    pub(crate) max_files: u64,
}

/// `None` on other systems.
pub(crate) async fn usage() -> Option<Usage> {
    // Listing thousands of open files takes milliseconds.
    tokio::task::spawn_blocking(read).await.ok()?
}

fn read() -> Option<Usage> {
    let number_after = |file: &str, label: &str| {
        let text = fs::read_to_string(file).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    // proc_pid_stat(5): utime and stime are fields 14 and 15, and the name before may hold spaces.
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: f64 = times.map(|field| field.parse::<f64>().ok()).sum::<Option<_>>()?;
    Some(Usage {
        cpu_seconds: ticks / TICKS_PER_SECOND,
        resident_bytes: 1024 * number_after("/proc/self/status", "VmRSS:")?,
        open_files: fs::read_dir("/proc/self/fd").ok()?.count() as u64,
        max_files: number_after("/proc/self/limits", "Max open files")?,
    })
}
