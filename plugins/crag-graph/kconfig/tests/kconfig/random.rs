//! Seeded Kconfig files, against Linux's own `conf`.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use mortise_conditions::{Cond, States};

use crate::support::{model, resolve, set_options};

const OPTIONS: usize = 14;

/// Each option depends only on earlier ones, and selects only later ones, so there is no loop.
struct Generator {
    random: Rng,
    kinds: Vec<&'static str>,
    text: String,
    settings: Vec<String>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let kinds = ["bool", "bool", "tristate", "tristate", "tristate", "int", "choice"];
        let kinds = (0..OPTIONS).map(|_| random.choice(kinds).unwrap()).collect();
        let text = "config MODULES\n\tbool \"m\"\n\tdefault y\n\tmodules\n".to_owned();
        let mut this = Self { random, kinds, text, settings: Vec::new() };
        (0..OPTIONS).for_each(|at| this.entry(at));
        this
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        self.random.choice(words).unwrap()
    }

    fn expression(&mut self, at: usize) -> String {
        if at == 0 {
            return self.pick(&["y", "m", "n"]).to_owned();
        }
        let other = self.random.usize(..at);
        match (self.random.u8(..9), self.kinds[other]) {
            (0, _) => format!("({} && {})", self.expression(at), self.expression(at)),
            (1 | 2, _) => format!("({} || {})", self.expression(at), self.expression(at)),
            (3, _) => format!("!({})", self.expression(at)),
            (_, "int") => format!("O{other} {} 4", self.pick(&["<", ">=", "=", "!="])),
            (4, _) => format!("O{other} {}", self.pick(&["= y", "= m", "!= n"])),
            _ => format!("O{other}"),
        }
    }

    /// One time in `odds`, adds a line that ends in an expression.
    fn maybe(&mut self, odds: u8, start: &str, at: usize) -> bool {
        let is_added = self.random.u8(..odds) == 0;
        if is_added {
            let expression = self.expression(at);
            _ = writeln!(self.text, "{start} {expression}");
        }
        is_added
    }

    fn entry(&mut self, at: usize) {
        let in_if = self.maybe(6, "if", at);
        let in_menu = self.maybe(8, "menu \"m\"\nvisible if", at);
        match self.kinds[at] {
            "choice" => self.choice(at),
            kind => self.option(at, kind),
        }
        self.text += ["", "endmenu\n"][usize::from(in_menu)];
        self.text += ["", "endif\n"][usize::from(in_if)];
    }

    fn choice(&mut self, at: usize) {
        self.text += "choice\nprompt \"c\"\n";
        self.maybe(4, "depends on", at);
        self.maybe(2, &format!("default O{at}B if"), at);
        for member in ["", "A", "B"] {
            _ = writeln!(self.text, "config O{at}{member}\nbool \"p\"");
            self.maybe(4, "depends on", at);
        }
        self.text += "endchoice\n";
        if self.random.bool() {
            let member = self.pick(&["", "A", "B"]);
            self.settings.push(format!("O{at}{member}=y"));
        }
    }

    fn option(&mut self, at: usize, kind: &str) {
        _ = writeln!(self.text, "config O{at}\n{kind}");
        if !self.maybe(5, "prompt \"p\" if", at) && self.random.u8(..4) > 0 {
            self.text += "prompt \"p\"\n";
        }
        self.maybe(3, "depends on", at);
        let value = if kind == "int" {
            self.maybe(3, "range 3 5 if", at);
            self.maybe(2, "default 7 if", at);
            self.text += "default 4\n";
            self.pick(&["2", "4", "5"])
        } else {
            self.maybe(3, "default m if", at);
            self.maybe(2, "default", at);
            for later in at + 1..OPTIONS {
                if matches!(self.kinds[later], "bool" | "tristate") {
                    let verb = self.pick(&["select", "imply"]);
                    self.maybe(10, &format!("{verb} O{later} if"), at);
                }
            }
            self.pick(if kind == "bool" { &["y", "n"] } else { &["y", "m", "n"] })
        };
        if self.random.bool() {
            self.settings.push(format!("O{at}={value}"));
        }
    }
}

fn run(script: &str, directory: &Path) {
    let output = Command::new("sh").args(["-ec", script]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

fn by_conf(directory: &Path, kconfig: &str, settings: &str) -> String {
    let lines: String = settings.split_whitespace().map(|it| format!("CONFIG_{it}\n")).collect();
    fs::write(directory.join("Kconfig"), kconfig).unwrap();
    fs::write(directory.join("defconfig"), lines).unwrap();
    run("rm -f .config; ./conf --defconfig=defconfig Kconfig", directory);
    let written = fs::read_to_string(directory.join(".config")).unwrap();
    let mut set: Vec<_> =
        written.lines().filter_map(|it| it.strip_prefix("CONFIG_")?.split_once('=')).collect();
    set.sort_unstable();
    set.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs Debian's linux-source-6.12"]
fn random_trees_resolve_as_in_linux_and_keep_the_changes_that_we_offer() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    run(
        "tar -xf /usr/src/linux-source-6.12.tar.xz --strip-components=3 \
             linux-source-6.12/scripts/kconfig linux-source-6.12/scripts/include
         bison -t -o parser.tab.c --defines=parser.tab.h parser.y; flex -o lexer.lex.c lexer.l
         cc -I. -o conf conf.c confdata.c expr.c menu.c preprocess.c symbol.c util.c *.tab.c *.lex.c",
        directory,
    );
    let mut offers = 0;
    for seed in 0..400 {
        let Generator { text, settings, .. } = Generator::new(seed);
        let model = model(&format!("{text}--- scripts/kconfig/expr.h\nchoice_members"));
        let (context, settings) = (format!("seed {seed}\n{text}{settings:?}"), settings.join(" "));
        let ours = resolve(&model, &settings);
        assert_eq!(set_options(&ours), by_conf(directory, &text, &settings), "{context}");

        let is_off = |&id: &_| model.kind(id).is_logical() && !ours.value(id).is_on();
        let Some(goal) = model.options().filter(is_off).last() else { continue };
        let name = model.name(goal);
        let condition = Cond::is(format!("CONFIG_{name}").as_str(), States::ENABLED);
        let Some(changes) = ours.changes_for(&condition, &|_| true) else { continue };
        let saved = fs::read_to_string(directory.join(".config")).unwrap();
        let saved = saved.replace("# CONFIG_", "CONFIG_").replace(" is not set", "=n");
        let mut lines: Vec<String> =
            saved.lines().filter_map(|it| Some(it.strip_prefix("CONFIG_")?.into())).collect();
        lines.extend(changes.iter().map(|(id, it)| format!("{}={}", model.name(*id), it.as_str())));
        let result = format!(" {}", by_conf(directory, &text, &lines.join(" ")));
        assert!(result.contains(&format!(" {name}=")), "{context}\n{name} by {lines:?}");
        offers += 1;
    }
    assert!(offers > 200, "{offers}");
}
