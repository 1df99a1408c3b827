//! Measures time and memory.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let outcome = work();
    (start.elapsed(), outcome)
}

/// Runs a command in no environment but its own. Gives its time, and its peak memory in MB.
pub fn timed_with_peak(command: &Command) -> (Duration, f64) {
    let peak = tempfile::NamedTempFile::new().unwrap();
    let mut measured = Command::new("/usr/bin/time");
    measured.args(["-f", "%M", "-o"]).arg(peak.path());
    measured.arg(command.get_program()).args(command.get_args()).env_clear();
    measured.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    measured.current_dir(command.get_current_dir().unwrap());
    let (time, _) = timed(|| succeed(&mut measured));
    let kilobytes: f64 = fs::read_to_string(peak.path()).unwrap().trim().parse().unwrap();
    (time, kilobytes * 1024.0 / 1e6)
}

/// The median time of each contestant. They take turns, so that noise falls on all alike.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut() -> [Duration; N],
) -> [Duration; N] {
    let rounds: Vec<_> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|contestant| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[contestant]).collect();
        times.sort();
        times[times.len() / 2]
    })
}

pub fn resident_megabytes(process: u32) -> f64 {
    let output = succeed(Command::new("ps").args(["-o", "rss=", "-p", &process.to_string()]));
    output.trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// The resident memory that no other process can share. None but on Linux.
pub fn private_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Returns what the command printed.
pub fn succeed(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run `./dev bench`"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
