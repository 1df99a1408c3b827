//! strace makes the kernel fail one system call of the real binary, or kill it there.

use std::process::Command;

use super::Run;

pub const FULL_DISK: &str = "error=ENOSPC";
pub const KILL: &str = "signal=KILL";
pub const RENAME: &str = "renameat,renameat2,?rename";

/// Runs `command` with `fault` in a thread's `turn`th use of `call`, and a full disk stays full.
/// Also says whether any thread got that far.
pub fn inject(command: &Command, call: &str, fault: &str, turn: u32) -> (Run, bool) {
    let onwards = if fault == FULL_DISK && call != "write" { "+" } else { "" };
    let mut traced = Command::new("strace");
    traced.args(["-f", "-e", &format!("trace={call}")]);
    traced.args(["-e", &format!("inject={call}:{fault}:when={turn}{onwards}")]);
    traced.arg(command.get_program()).args(command.get_args());
    traced.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    traced.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let run = Run::of(traced.current_dir(command.get_current_dir().unwrap()));
    let is_hit = run.stderr.contains("(INJECTED)") || run.stderr.contains("killed by SIGKILL");
    (run, is_hit)
}
