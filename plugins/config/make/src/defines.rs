//! Evaluates the Makefile, and gathers what it defines.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_config_text::{self as text, diagnostic, excerpt, is_identifier, malformed};
use mortise_make::{Budget, Context, Machine, Makefile, Origin, Value, Word, compiler_flags};
use mortise_sdk::config::{Configuration, Define, Diagnostic, Refusal};

const BUDGET_WORDS: usize = 5_000_000;

/// These variables count as compiler flags even if other variables refer to them.
const COMPILER_VARIABLES: [&str; 6] =
    ["CFLAGS", "CPPFLAGS", "CXXFLAGS", "EXTRA_CFLAGS", "KBUILD_CFLAGS", "ccflags-y"];

pub fn is_define_flag(word: &str) -> bool {
    word.starts_with("-D") || word.starts_with("-U")
}

/// An environment with no variables or files. It warns wherever the Makefile relies on one.
struct EmptyEnvironment<'a> {
    lines: &'a [&'a str],
    warnings: RefCell<Vec<Diagnostic>>,
}

impl EmptyEnvironment<'_> {
    fn warn(&self, at: Option<&Origin>, message: String) {
        self.warnings.borrow_mut().push(diagnostic(at.map_or(0, |at| at.line), message));
    }

    /// Whether the statement at this line can change what is defined.
    fn matters(&self, line: u32) -> bool {
        let rest = self.lines.get((line as usize).wrapping_sub(1)..).unwrap_or(&[]);
        let continued = rest.iter().take_while(|line| line.trim_end().ends_with('\\')).count();
        rest.iter().take(continued + 1).any(|line| {
            let line = line.trim_start();
            ["if", "else", "CONFIG_"].iter().any(|start| line.starts_with(start))
                || line.split([' ', '\t', '=', ',', '"', '\'']).any(is_define_flag)
        })
    }
}

impl Context for EmptyEnvironment<'_> {
    fn variable(&self, name: &str, used_at: &Origin) -> Option<Value> {
        if !COMPILER_VARIABLES.contains(&name) && self.matters(used_at.line) {
            self.warn(
                Some(used_at),
                format!("{name} is not set in this file, and was taken as empty"),
            );
        }
        None
    }

    fn include(&self, path: &Word, _: bool, at: &Origin) -> Option<Rc<Makefile>> {
        if !path.text.ends_with(".d") {
            self.warn(Some(at), format!("{} was not read, so what it sets is missing", path.text));
        }
        None
    }
}

pub fn read(makefile: &Makefile, lines: &[&str]) -> Result<Configuration, Refusal> {
    let environment = EmptyEnvironment { lines, warnings: RefCell::default() };
    let budget = Budget::new(BUDGET_WORDS);
    let mut machine = Machine::new(&environment, &budget);
    machine.run(makefile);
    let referenced_variables = referenced_variables(lines);
    let mut defines = Vec::new();
    for name in machine.assigned().to_vec() {
        if name.starts_with("CONFIG_") && is_identifier(&name) {
            defines.extend(option(&name, &machine.value(&name), &environment));
        } else if COMPILER_VARIABLES.contains(&&*name)
            || !(referenced_variables.contains(&*name) || is_switched_off(&name))
        {
            defines.extend(flags(&name, &machine.value(&name), &environment));
        }
    }
    for variable in &machine.target_variables {
        for flag in compiler_flags(&variable.value).iter().filter(|f| is_define_flag(&f.text)) {
            let message = format!("{} holds for some targets only, and was passed over", flag.text);
            environment.warn(flag.origin.as_ref(), message);
        }
    }
    let recipes: HashSet<&str> =
        machine.rules.iter().flat_map(|rule| &rule.recipe).map(|(_, line)| &**line).collect();
    for (line, text) in (1..).zip(lines).filter(|(_, text)| recipes.contains(text.trim())) {
        if let Some(flag) =
            text.split_whitespace().find(|word| word.len() > 2 && is_define_flag(word))
        {
            let message = format!("{flag} is in a recipe, and was passed over: put it in CFLAGS");
            environment.warnings.borrow_mut().push(diagnostic(line, message));
        }
    }
    if budget.is_spent() {
        return Err(malformed(0, "its variables expand without end: pass just the flags instead"));
    }
    Ok(text::configuration(defines, environment.warnings.take()))
}

/// The variables that other variables refer to. Flags in one of them, such as `DEBUG_FLAGS`, count
/// only through the variables that use it.
fn referenced_variables<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    let mut used = HashSet::new();
    let (mut owner, mut is_continued) = (None, false);
    for line in lines.iter().map(|line| line.split('#').next().unwrap_or(line).trim_end()) {
        if !is_continued {
            let name = line.split_once('=').map(|(name, _)| name.trim_end_matches([':', '+', '?']));
            owner = name
                .map(str::trim)
                .filter(|name| !name.contains([':', ' ', '$']) || name.contains("-$("));
        }
        is_continued = line.ends_with('\\');
        let references = line.split('$').skip(1).filter_map(|rest| rest.strip_prefix(['(', '{']));
        let names = references.filter_map(|rest| rest.split([')', '}', ':']).next());
        used.extend(names.filter(|name| owner.is_some_and(|owner| owner != *name)));
    }
    used
}

/// Whether the name is what `flags-$(CONFIG_A)` expands to when the option is off.
fn is_switched_off(name: &str) -> bool {
    name.strip_suffix('n').unwrap_or(name).ends_with(['-', '_'])
}

fn option(name: &str, value: &Value, environment: &EmptyEnvironment) -> Option<Define> {
    match &value.cases()[..] {
        [only] if only.is_plain() => {
            Some(Define { name: name.to_owned(), value: text::option_value(&only.text) })
        }
        _ => {
            let word = value.words().iter().find(|w| !w.is_plain() || !w.condition.is_true())?;
            warn_unevaluated(name, &word.condition, &word.text, word.origin.as_ref(), environment);
            None
        }
    }
}

fn flags(name: &str, value: &Value, environment: &EmptyEnvironment) -> Vec<Define> {
    if value.words().first().is_some_and(|program| program.text.ends_with("install")) {
        return Vec::new();
    }
    if COMPILER_VARIABLES.contains(&name) {
        for word in value.words().iter().filter(|word| word.text.starts_with("$(")) {
            let message =
                format!("`{}` was not run: any flags from it are missing", excerpt(&word.text));
            environment.warn(word.origin.as_ref(), message);
        }
    }
    let mut defines = Vec::new();
    for found in compiler_flags(&unquoted(value)) {
        let (origin, shown) = (found.origin.as_ref(), excerpt(&found.text));
        if !found.text.split([',', '"', '\'']).any(is_define_flag) {
            continue;
        }
        if !found.is_plain || !found.condition.is_true() {
            warn_unevaluated(&shown, &found.condition, &found.text, origin, environment);
        } else if let Some(define) = found.flag.as_ref().and_then(text::define_of) {
            defines.push(define);
        } else {
            environment.warn(origin, format!("`{shown}` is no plain define, and was passed over"));
        }
    }
    defines
}

/// Removes the quotes of `CFLAGS="-DA -DB"`, a habit from the shell that means two flags.
fn unquoted(value: &Value) -> Value {
    let is_wrapped = |quote: &char| match value.words() {
        [first, middle @ .., last] => {
            first.text.rfind(*quote) == Some(0)
                && last.text.find(*quote) == Some(last.text.len() - 1)
                && middle.iter().chain([last]).any(|word| word.text.starts_with('-'))
                && !middle.iter().any(|word| word.text.contains(*quote))
        }
        _ => false,
    };
    match ['"', '\''].into_iter().find(is_wrapped) {
        Some(quote) => value.map(|word| Some(word.with_text(word.text.trim_matches(quote)))),
        None => value.clone(),
    }
}

fn warn_unevaluated(
    what: &str,
    condition: &Cond,
    text: &str,
    at: Option<&Origin>,
    environment: &EmptyEnvironment,
) {
    let cause = excerpt(&if condition.is_true() { text.to_owned() } else { condition.to_string() });
    let fix = "give it in define_overrides";
    environment
        .warn(at, format!("{what} was passed over, as `{cause}` cannot be evaluated: {fix}"));
}
