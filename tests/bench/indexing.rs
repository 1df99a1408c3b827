//! A first index of Linux's `net/`, against GNU Global's.

use std::fs;
use std::process::Command;

use crate::measure::{medians, succeed, timed};
use crate::report::Report;
use crate::support::Sandbox;
use crate::support::kernel::unpack;

pub fn run(report: &mut Report) {
    let sandbox = Sandbox::with_empty_cache();
    unpack(&["net"], &sandbox.path("work"));
    let index = || {
        let (time, _) = timed(|| succeed(&mut sandbox.command(&["index"])));
        let callers =
            succeed(&mut sandbox.command(&["call", "get_callers", "func=cfg80211_get_bss"]));
        assert!(callers.contains("net/wireless/"), "{callers}");
        fs::remove_dir_all(sandbox.path("work/.crag-mcp")).unwrap();
        time
    };
    let gtags = || {
        let tags = tempfile::tempdir().unwrap();
        timed(|| succeed(Command::new("gtags").arg(tags.path()).current_dir(sandbox.path("work"))))
            .0
    };

    report.time("mortise index, compiling its plugins too (once a release)", index());
    let [ours, theirs] = medians(5, || [index(), gtags()]);
    report.time("mortise index", ours);
    report.time("gtags", theirs);
    report.faster("first index", [ours, theirs], 1.0);
}
