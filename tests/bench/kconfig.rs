//! Resolved configs and `enable_with` beside make's, on Linux 6.12 and U-Boot.

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::guard::Figure::{Count, Score};
use crate::guard::Target::AtLeast;
use crate::kernel::warmed_sandbox;
use crate::measure::{medians, succeed, timed};
use crate::report::Report;
use crate::support::kconfig::{Make, differences, set_options, uncertain};
use crate::support::kernel::{U_BOOT_DIRECTORIES, download, score_under, unpack_current};
use crate::support::{RawServer, Sandbox, data, tool};

const DEFCONFIG: &str = "arch/arm64/configs/defconfig";
const DEAD_FILES: usize = 200;

fn serve(sandbox: &Sandbox) -> RawServer {
    RawServer::start(&mut sandbox.command(&["serve", "--structured"]))
}

fn sorted_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort_unstable();
    names
}

/// Each of `configs` has the arguments of `preprocess_config`, and make's result.
fn agreement(
    report: &mut Report,
    what: &str,
    server: &mut RawServer,
    configs: impl Iterator<Item = (Value, String)>,
) {
    let (mut count, mut equal, mut left_out, mut named) = (0, 0, 0, 0);
    for (arguments, by_make) in configs {
        let loaded = server.value("preprocess_config", arguments.clone());
        let found = differences(&loaded, &by_make);
        found.iter().take(5).for_each(|it| eprintln!("{arguments}: {it}"));
        (count, equal) = (count + 1, equal + usize::from(found.is_empty()));
        left_out += uncertain(&loaded).len();
        named += by_make.lines().filter(|it| it.contains("CONFIG_")).count();
    }
    report.check(&format!("{what} that equal make's"), Count(equal), AtLeast(count as f64));
    let share = 100.0 * left_out as f64 / named as f64;
    report.figure("options that rest on the toolchain", format!("{share:.1}%"));
}

fn accuracy(report: &mut Report, scores: [f64; 4]) {
    let names = ["functions: precision", "functions: recall", "calls: precision", "calls: recall"];
    for (what, score) in names.into_iter().zip(scores) {
        report.check(what, Score(score), AtLeast(0.99));
    }
}

pub fn u_boot(report: &mut Report) {
    let sandbox = warmed_sandbox();
    download("u-boot", &sandbox);
    let (mut boards, make) =
        (sorted_names(&sandbox.path("work/configs")), Make::new(&sandbox, "build"));
    Rng::with_seed(1).shuffle(&mut boards);
    let configs = boards[..50].iter().map(|it| (json!({"config_path": it}), make.run("", &[it])));
    agreement(report, "boards", &mut serve(&sandbox), configs);
    let config = sandbox.path("work/configs/qemu_arm64_defconfig");
    accuracy(
        report,
        score_under(&sandbox, &config, &data("u-boot-qemu"), &U_BOOT_DIRECTORIES, &["--macros"]),
    );
}

pub fn linux(report: &mut Report) {
    let sandbox = warmed_sandbox();
    unpack_current(&sandbox.path("work"), &sandbox.path("build"));
    let index = timed(|| sandbox.run(&["index"]).success()).0;
    report.time("first index", index);
    let make = Make::new(&sandbox, "build");

    let [ours, theirs, diff] = medians(3, || {
        // A new server has parsed no Kconfig file. Its first call walks the tree for changes.
        let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
        server.value("preprocess_config", json!({}));
        let ours = timed(|| server.value("preprocess_config", json!({"config_path": DEFCONFIG}))).0;
        let diff = timed(|| {
            server.value("diff_configs", json!({"a": DEFCONFIG, "b": "x86_64_defconfig"}))
        })
        .0;
        server.value("preprocess_config", json!({}));
        [ours, timed(|| make.run("arm64", &["defconfig"])).0, diff]
    });
    report.time("make defconfig", theirs);
    report.time("preprocess_config", ours);
    report.faster("preprocess_config", [ours, theirs], 5.0);
    report.part_of_index("diff_configs", diff, index, 10.0);

    let mut server = serve(&sandbox);
    let architectures = sorted_names(&sandbox.path("work/arch"))
        .into_iter()
        .filter(|it| it != "Kconfig" && !it.starts_with('.'));
    let defconfigs = architectures.map(|it| {
        {
            // For some architectures, make merges several files.
            let log = make.log(&it, &["defconfig"]);
            let merged = log
                .lines()
                .filter_map(|it| it.strip_prefix("Using ").or(it.strip_prefix("Merging ")));
            let mut files: Vec<&str> = merged.filter_map(|it| it.split(' ').next()).collect();
            if files.is_empty() {
                files.extend(log.split("based on '").nth(1).and_then(|it| it.split('\'').next()));
            }
            (
                json!({"config_path": files, "target": it}),
                fs::read_to_string(make.config()).unwrap(),
            )
        }
    });
    agreement(report, "defconfigs", &mut server, defconfigs);
    let fragments = (1..=20).map(|seed| {
        let (architecture, mut random) = (["arm64", "x86"][seed % 2], Rng::with_seed(seed as u64));
        fs::remove_file(make.config()).unwrap();
        let whole = make.run(architecture, &["randconfig", &format!("KCONFIG_SEED={seed}")]);
        let lines = whole.lines().filter(|it| it.contains("CONFIG_") && random.u8(..4) > 0);
        let fragment: String = lines.flat_map(|it| [it, "\n"]).collect();
        let path = sandbox.write(&format!("work/random{seed}.config"), &fragment);
        (
            json!({"config_path": path, "target": architecture}),
            make.complete(architecture, &fragment),
        )
    });
    agreement(report, "randconfig fragments", &mut server, fragments);
    enabling(report, &sandbox, &mut server);

    make.run("arm64", &["defconfig"]);
    let (truth, directories) =
        (sandbox.path("truth"), ["kernel/sched", "kernel/time", "fs/proc", "drivers/usb/core"]);
    let mut gcc = Command::new("python3");
    gcc.env("ARCH", "arm64").env("CROSS_COMPILE", "aarch64-linux-gnu-").env_remove("MAKEFLAGS");
    succeed(
        gcc.arg(tool("gcc-truth"))
            .args([&sandbox.path("work"), &make.config(), &truth])
            .args(directories),
    );
    let config = sandbox.path("work").join(DEFCONFIG);
    accuracy(report, score_under(&sandbox, &config, &truth, &directories, &["--macros"]));
}

/// A dead file is one that `allmodconfig` builds and `defconfig` does not. Whether a whole config
/// builds a file is our own verdict, which a test compares with `make -n`.
fn enabling(report: &mut Report, sandbox: &Sandbox, server: &mut RawServer) {
    let make = Make::new(sandbox, "build");
    let everything = sandbox.write("all/.config", make.run("arm64", &["allmodconfig"]));
    let base = make.run("arm64", &["defconfig"]);
    let mut explain = |file: &str, config: &Path| {
        server.value("explain_condition", json!({"file": file, "config_path": config}))
    };
    let listing =
        succeed(Command::new("find").args([".", "-name", "*.c"]).current_dir(sandbox.path("work")));
    let mut files: Vec<&str> = listing.lines().map(|it| &it[2..]).collect();
    files.sort_unstable();
    Rng::with_seed(1).shuffle(&mut files);
    files.truncate(5 * DEAD_FILES);
    files.retain(|it| explain(it, &everything)["state"] == "active");
    let answers = files.iter().map(|&it| (it, explain(it, Path::new(DEFCONFIG))));
    let dead: Vec<_> =
        answers.filter(|(_, it)| it["state"] == "inactive").take(DEAD_FILES).collect();

    let (mut kept, mut total_changes) = (0, 0);
    for (file, answer) in &dead {
        let changes = answer["enable_with"].as_object().cloned().unwrap_or_default();
        let changes: Vec<_> =
            changes.iter().map(|(name, it)| (&**name, it.as_str().unwrap())).collect();
        let lines: String = changes.iter().flat_map(|&(name, it)| [name, "=", it, "\n"]).collect();
        let result = make.complete("arm64", &format!("{base}{lines}"));
        let set = set_options(&result);
        let is_kept = changes.iter().all(|(name, it)| set.get(name).unwrap_or(&"n") == it);
        if is_kept && explain(file, &make.config())["state"] == "active" {
            kept += 1;
        } else {
            eprintln!("{file}: {changes:?}");
        }
        total_changes += changes.len();
    }
    report.check(
        "enable_with is kept, and builds the file",
        Count(kept),
        AtLeast(0.98 * DEAD_FILES as f64),
    );
    report.figure(
        "changes for each file",
        format!("{:.1}", total_changes as f64 / dead.len() as f64),
    );
}
