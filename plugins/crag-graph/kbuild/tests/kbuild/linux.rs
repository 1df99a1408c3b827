//! The plan for real Linux, against the commands that `make -n` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mortise_compiler_flags::{Dialect, Flag as Argument};
use mortise_conditions::{Cond, Meaning};
use mortise_kbuild::{ANY_NAME, Effect, Flag, Image, Plan, Tree, is_source};
use mortise_text::path;

/// A dry run builds nothing, and make leaves out whatever needs one of these.
const STAND_INS: [&str; 10] = [
    "arch/arm64/kernel/vdso/vdso.so",
    "drivers/firmware/efi/libstub/lib.a",
    "scripts/asn1_compiler",
    "scripts/mod/modpost",
    "scripts/recordmcount",
    "scripts/selinux/genheaders/genheaders",
    "scripts/sorttable",
    "security/selinux/genheaders",
    "tools/objtool/objtool",
    "vmlinux",
];

struct Disk {
    root: PathBuf,
    paths: Vec<String>,
}

impl Disk {
    fn new(root: &Path) -> Self {
        let is_wanted = |name: &str| {
            let patterns = mortise_kbuild::FILE_PATTERNS.iter().chain(&["*.c", "*.h", "*.S"]);
            patterns.into_iter().any(|pattern| match pattern.split_once('*') {
                Some((start, end)) => name.starts_with(start) && name.ends_with(end),
                None => name == *pattern,
            })
        };
        let (mut paths, mut directories) = (Vec::new(), vec![String::new()]);
        while let Some(directory) = directories.pop() {
            for entry in std::fs::read_dir(root.join(&directory)).unwrap().map(Result::unwrap) {
                let (name, kind) = (entry.file_name().into_string().unwrap(), entry.file_type());
                if kind.unwrap().is_dir() {
                    directories.push(path::join(&directory, &name));
                } else if is_wanted(&name) {
                    paths.push(path::join(&directory, &name));
                }
            }
        }
        paths.sort();
        Self { root: root.to_owned(), paths }
    }

    /// The tree's path for an argument of the compiler, unless it is in the build directory.
    fn inside(&self, argument: &str) -> Option<String> {
        let rest = argument.strip_prefix(self.root.to_str()?)?;
        Some(path::join("", rest.trim_start_matches('/')))
    }
}

impl Tree for Disk {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.root.join(path)).ok()
    }
}

/// What one run of the compiler is given.
#[derive(Default, Debug)]
struct Compilation {
    is_separate: bool,
    defines: BTreeMap<String, String>,
    /// `-I` and `-include` with their paths.
    includes: BTreeSet<String>,
    /// A build in another directory also searches each such directory's twin in the source tree.
    generated: BTreeSet<String>,
}

fn commands(disk: &Disk, log: &str) -> BTreeMap<String, Vec<Compilation>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in log.lines() {
        let Some((before, command)) = line.split_once(" -Wp,-M") else { continue };
        let command = command.split(';').next().unwrap();
        let Some(words) = mortise_compiler_flags::split_posix(command) else { continue };
        let source = words
            .iter()
            .rfind(|it| is_source(it) && !it.ends_with(".lds.S"))
            .and_then(|it| disk.inside(it));
        let Some(source) = source else { continue };
        let is_separate = before.contains("  HOSTCC ")
            || before.contains("CC [U]")
            || words.iter().any(|word| word == "-S");
        let mut found = Compilation { is_separate, ..Compilation::default() };
        for argument in mortise_compiler_flags::read(&words, Dialect::Gcc) {
            match argument {
                Argument::Define { name, body } => {
                    found.defines.insert(name.split('(').next().unwrap().to_owned(), body);
                }
                Argument::Undefine(name) => _ = found.defines.remove(&name),
                Argument::IncludeDirectory(_, at) => {
                    match disk.inside(&at) {
                        Some(at) => found.includes.insert(format!("-I{at}")),
                        None => found.generated.insert(format!("-I{}", path::join("", &at))),
                    };
                }
                Argument::ForcedInclude(at) => {
                    found.includes.extend(disk.inside(&at).map(|at| format!("-include {at}")));
                }
            }
        }
        all.entry(source).or_default().push(found);
    }
    all
}

struct Config(BTreeMap<String, String>);

impl Config {
    fn new(text: &str) -> Self {
        let settings = text.lines().filter_map(|line| line.split_once('='));
        let macros = settings.map(|(name, value)| match value {
            "y" => (name.to_owned(), "1".to_owned()),
            "m" => (format!("{name}_MODULE"), "1".to_owned()),
            _ => (name.to_owned(), value.to_owned()),
        });
        Self(macros.collect())
    }

    fn resolve(&self, condition: &Cond) -> Cond {
        condition.resolve(&mut |name: &str| {
            let body = self.0.get(name).map(|body| Meaning::Object(body.as_str().into()));
            vec![(Cond::True, body.unwrap_or(Meaning::Undefined))]
        })
    }
}

/// How the plan's flags for a file differ from the compiler's. A `?` marks what the plan doubts.
fn flag_differences(
    disk: &Disk,
    plan: &Plan,
    config: &Config,
    file: &str,
    real: &Compilation,
) -> Vec<String> {
    let own = plan.sources[file].flag_sets.iter().flat_map(|&set| &plan.flag_sets[set as usize]);
    // The top's first flags are what the compiler defines by itself.
    let is_written = |flag: &Flag| matches!(flag.effect, Effect::IncludeDirectory(_));
    let written = plan.tops[0].flags.iter().position(is_written).unwrap_or(0);
    let (mut planned, mut doubted) = (Compilation::default(), BTreeMap::new());
    for flag in plan.tops[0].flags[written..].iter().chain(own) {
        match (&flag.effect, config.resolve(&flag.condition)) {
            (_, Cond::False) | (Effect::IncludeAlias { .. }, _) => {}
            (Effect::Define { name, body }, Cond::True) => {
                let body = config.0.get(body).unwrap_or(body);
                planned.defines.insert(name.clone(), body.clone());
            }
            (Effect::Undefine(name), Cond::True) => _ = planned.defines.remove(name),
            (Effect::Define { name, .. } | Effect::Undefine(name), open) => {
                doubted.insert(name, open);
            }
            (Effect::IncludeDirectory(at), _) => _ = planned.includes.insert(format!("-I{at}")),
            (Effect::ForcedInclude(at), _) => _ = planned.includes.insert(format!("-include {at}")),
        }
    }
    let mut differences = Vec::new();
    let images = &plan.sources[file].images;
    if real.is_separate && !images.iter().any(|it| matches!(it, Image::Program(_)))
        || !real.is_separate
            && !images.is_empty()
            && images.iter().all(|it| matches!(it, Image::Program(_)))
    {
        differences.push("separate program".to_owned());
    }
    if real.is_separate {
        return differences;
    }
    if config.resolve(&plan.sources[file].module).is_true() {
        planned.defines.insert("MODULE".to_owned(), "1".to_owned());
    }
    for name in BTreeSet::from_iter(planned.defines.keys().chain(real.defines.keys())) {
        match (planned.defines.get(name), real.defines.get(name)) {
            _ if name.contains("KBUILD_") || doubted.contains_key(name) => {}
            // No `#if` can test a string, and a body that was not evaluated is no expression.
            (Some(a), Some(b)) if a == b || a.contains(['"', '$', '?']) => {}
            (ours, theirs) => differences.push(format!("-D{name} is {theirs:?}, not {ours:?}")),
        }
    }
    differences.extend(doubted.iter().map(|(name, open)| match name.as_str() {
        ANY_NAME => format!("? {open}"),
        _ => format!("? -D{name}"),
    }));
    let is_implied = |flag: &str| {
        let is_generated = |header| !disk.root.join(header).exists();
        real.generated.contains(flag) || flag.strip_prefix("-include ").is_some_and(is_generated)
    };
    for (sign, a, b) in [("lacks", real, &planned), ("adds", &planned, real)] {
        let only = a.includes.difference(&b.includes).filter(|flag| !is_implied(flag));
        differences.extend(only.map(|flag| format!("{sign} {flag}")));
    }
    differences
}

#[derive(Default, Debug)]
struct Comparison {
    compiled: usize,
    missed: Vec<String>,
    extra: Vec<String>,
    maybe: Vec<String>,
    /// For each difference in the flags, how many files have it, and one of them.
    flags: BTreeMap<String, (usize, String)>,
}

fn compare(disk: &Disk, plan: &Plan, config: &str, log: &str) -> Comparison {
    let (real, config) = (commands(disk, log), Config::new(config));
    let mut result = Comparison { compiled: real.len(), ..Comparison::default() };
    for file in disk.paths.iter().filter(|path| is_source(path)) {
        let built = plan.sources.get(file).map_or(Cond::False, |it| config.resolve(&it.built));
        match (built, real.get(file)) {
            (Cond::False, None) => {}
            (Cond::False, Some(_)) => result.missed.push(file.clone()),
            (Cond::True, None) => result.extra.push(file.clone()),
            // The assembler has flags of its own, which are not read.
            (Cond::True, Some(_)) if file.ends_with(".S") => {}
            (Cond::True, Some(ways)) => {
                let ways = ways.iter().map(|way| flag_differences(disk, plan, &config, file, way));
                for difference in ways.min_by_key(Vec::len).unwrap() {
                    result.flags.entry(difference).or_insert((0, file.clone())).0 += 1;
                }
            }
            (open, _) => result.maybe.push(format!("{file}: {open}")),
        }
    }
    result
}

/// The resolved `.config`, and the commands of a build.
fn dry_run(tree: &Path, build: &Path, architecture: &str, compiler: &str) -> (String, String) {
    let make = |arguments: &[&str]| {
        let mut make = Command::new("make");
        make.arg("-C").arg(tree).arg(format!("O={}", build.display())).args(arguments);
        make.args([format!("ARCH={architecture}"), format!("CROSS_COMPILE={compiler}-linux-gnu-")]);
        make.env_remove("MAKEFLAGS").output().unwrap()
    };
    for goal in ["defconfig", "syncconfig"] {
        let output = make(&[goal]);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    for file in STAND_INS.map(|file| build.join(file)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    // Resolving the config has built this program, and make must still name it.
    std::fs::remove_file(build.join("scripts/basic/.fixdep.cmd")).unwrap();
    let log = String::from_utf8(make(&["-n", "-k", "-i", "all"]).stdout).unwrap();
    (std::fs::read_to_string(build.join(".config")).unwrap(), log)
}

#[test]
#[ignore = "needs Debian's linux-source-6.12"]
fn linux_6_12_is_planned_as_make_builds_it() {
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path().canonicalize().unwrap();
    let mut tar = Command::new("tar");
    tar.args(["-xf", "/usr/src/linux-source-6.12.tar.xz"])
        .current_dir(&scratch)
        .stdin(Stdio::null());
    assert!(tar.status().unwrap().success());
    let disk = Disk::new(&scratch.join("linux-source-6.12"));
    std::thread::scope(|scope| {
        let runs = [("x86_64", "x86_64", 2500), ("arm64", "aarch64", 8000)].map(
            |(name, compiler, least)| {
                let (tree, build) = (&disk.root, scratch.join(name));
                (name, least, scope.spawn(move || dry_run(tree, &build, name, compiler)))
            },
        );
        let plan = mortise_kbuild::plan(&disk);
        assert_eq!(plan.warnings, [""; 0]);
        for (name, least, run) in runs {
            let (config, log) = run.join().unwrap();
            let found = compare(&disk, &plan, &config, &log);
            let is_exact =
                found.compiled > least && found.missed.is_empty() && found.extra.is_empty();
            // The first depends on the words in an option's string, and the second on a probe.
            let is_decided = found.maybe.iter().all(|it| it.starts_with("usr/gen_init_cpio.c: "))
                && found.flags.keys().all(|it| it == "? -DCONFIG_CC_HAS_K_CONSTRAINT");
            assert!(is_exact && is_decided, "{name}: {found:#?}");
        }
    });
}

/// `MORTISE_DRY_RUNS` lists build directories, with `:` between them. Each has a `.config`, and
/// the output of `make -n -k -i all` in `dry-run.log`.
#[test]
#[ignore = "prints a comparison for the tree in MORTISE_ORACLE_TREE"]
fn compare_dry_runs() {
    let disk = Disk::new(Path::new(&std::env::var_os("MORTISE_ORACLE_TREE").unwrap()));
    let plan = mortise_kbuild::plan(&disk);
    println!("warnings: {:#?}", plan.warnings);
    for build in std::env::split_paths(&std::env::var_os("MORTISE_DRY_RUNS").unwrap()) {
        let read = |name| std::fs::read_to_string(build.join(name)).unwrap();
        let found = compare(&disk, &plan, &read(".config"), &read("dry-run.log"));
        let Comparison { compiled, missed, extra, maybe, flags } = &found;
        println!("{}: {compiled} compiled", build.display());
        for (what, files) in [("missed", missed), ("extra", extra), ("maybe", maybe)] {
            println!("  {} {what}", files.len());
            files.iter().take(30).for_each(|file| println!("    {file}"));
        }
        flags.iter().for_each(|(flag, (count, file))| println!("  {flag}: {count}, as {file}"));
        assert!(*compiled > 0, "the log has no commands");
    }
}
