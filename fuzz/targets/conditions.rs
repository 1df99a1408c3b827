//! A condition on the first line, and a macro on each other one: `NAME=body` or `NAME(a)=body`.

#![no_main]

use mortise_conditions::{Cond, Meaning, Value, is_satisfiable, solve};

/// The solver resolves a condition thousands of times.
const SOLVED_BYTES: usize = 200;

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(input: &str) {
    let (text, macros) = input.split_once('\n').unwrap_or((input, ""));
    let cond = Cond::parse(text);
    let reread = Cond::parse(&cond.to_string());
    cond.requirements();

    let whole = resolve(&cond, |name| defined(macros, name).unwrap_or(Meaning::Undefined));
    whole.each_name(&mut |name: &str| panic!("a whole config leaves {name} in {whole}"));
    let partial = resolve(&cond, |name| defined(macros, name).unwrap_or(Meaning::Free));
    let is_short = text.len() <= SOLVED_BYTES;
    if is_short && partial.to_string().len() <= SOLVED_BYTES {
        solve(&partial, &|_| Some(Value::Off));
    }

    let is_plain = is_plain(text);
    let may_hold = !(is_short && is_plain) || is_satisfiable(&resolve(&cond, |_| Meaning::Free));
    for seed in 0..3 {
        let Some(holds) = decide(&cond, seed) else { continue };
        assert_ne!(decide(&cond.negated(), seed), Some(holds), "{cond} and its negation");
        assert!(!is_plain || decide(&reread, seed) != Some(!holds), "{cond} is read as {reread}");
        assert!(may_hold || !holds, "{cond} holds, and is said to be impossible");
    }
}

fn resolve(cond: &Cond, meaning: impl Fn(&str) -> Meaning) -> Cond {
    cond.resolve(&mut |name: &str| vec![(Cond::True, meaning(name))])
}

fn defined(macros: &str, name: &str) -> Option<Meaning> {
    macros.lines().find_map(|line| {
        let (head, body) = line.split_once('=')?;
        match head.strip_prefix(name)? {
            "" => Some(Meaning::Object(body.into())),
            list if list.starts_with('(') => {
                Some(Meaning::Function(format!("{list}{body}").into()))
            }
            _ => None,
        }
    })
}

/// Under a config in which `seed` makes each name that starts with a capital `n`, `m` or `y`.
fn decide(cond: &Cond, seed: usize) -> Option<bool> {
    let resolved = resolve(cond, |name| {
        let (option, wanted) = name.strip_suffix("_MODULE").map_or((name, 2), |it| (it, 1));
        let state = (seed + option.bytes().map(usize::from).sum::<usize>()) % 3;
        let is_set = state == wanted && option.starts_with(char::is_uppercase);
        if is_set { Meaning::Object("1".into()) } else { Meaning::Undefined }
    });
    (resolved.is_true() || resolved.is_false()).then_some(resolved.is_true())
}

/// Printing drops `AT_RUN_TIME`, an open quote or bracket swallows what is printed after it, and
/// `A_MODULE` is no option apart from `A`.
fn is_plain(text: &str) -> bool {
    let depth = text.chars().try_fold(0_usize, |depth, character| match character {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        '"' | '\'' => None,
        _ => Some(depth),
    });
    let mut words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    depth == Some(0)
        && !words.any(|it| it == "AT_RUN_TIME" || (it.ends_with("_MODULE") && it != "IS_MODULE"))
}
