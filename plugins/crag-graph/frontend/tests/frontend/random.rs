//! Seeded random programs.

use fastrand::Rng;

use crate::support::Build;

const OBJECTS: [&str; 3] = ["A", "B", "AB"];
/// Each with its parameters. Pasting can make `AB`, `fg` and `fA`.
const FUNCTIONS: [(&str, &[&str]); 5] =
    [("f", &["x"]), ("g", &["x", "y"]), ("fg", &[]), ("v", &["x", "..."]), ("fA", &["..."])];

fn pick<'a>(rng: &mut Rng, words: &[&'a str]) -> &'a str {
    words[rng.usize(..words.len())]
}

fn text(rng: &mut Rng, parameters: &[&str], depth: u32) -> String {
    let items: Vec<String> = (0..rng.usize(..4)).map(|_| item(rng, parameters, depth)).collect();
    items.join(" ")
}

fn item(rng: &mut Rng, parameters: &[&str], depth: u32) -> String {
    let word = |rng: &mut Rng| match rng.bool() && !parameters.is_empty() {
        true => pick(rng, parameters).to_owned(),
        false => pick(rng, &["A", "B", "AB", "f", "g", "z", "1"]).to_owned(),
    };
    match rng.u8(..12) {
        0..3 if depth > 0 => {
            let (name, own) = FUNCTIONS[rng.usize(..FUNCTIONS.len())];
            let count =
                if own.contains(&"...") { own.len() - 1 + rng.usize(..3) } else { own.len() };
            let arguments: Vec<_> = (0..count).map(|_| text(rng, parameters, depth - 1)).collect();
            format!("{name}({})", arguments.join(pick(rng, &[",", " , "])))
        }
        3 if depth > 0 => format!("({})", text(rng, parameters, depth - 1)),
        4 => format!("{} ## {}", word(rng), word(rng))
            .replace(" ## ", if parameters.is_empty() { " " } else { " ## " }),
        5 if !parameters.is_empty() => format!("#{}", pick(rng, parameters)),
        6 if parameters.contains(&"__VA_ARGS__") => match rng.bool() {
            true => "(z, ## __VA_ARGS__)".to_owned(),
            false => format!("__VA_OPT__({} {})", word(rng), word(rng)),
        },
        7 => pick(rng, &["+", "\"s\\n\"", "'c'"]).to_owned(),
        _ => word(rng),
    }
}

fn condition(rng: &mut Rng, depth: u32) -> String {
    match rng.u8(..6) {
        0..3 if depth > 0 => {
            let operator = pick(rng, &["+", "-", "*", "<", ">=", "==", "&&", "||", "&", "^"]);
            format!("({} {operator} {})", condition(rng, depth - 1), condition(rng, depth - 1))
        }
        3 => format!("{}defined({})", pick(rng, &["", "!"]), pick(rng, &["A", "f", "z"])),
        _ => pick(rng, &["0", "1", "-2", "3u", "N", "M(N)", "z"]).to_owned(),
    }
}

fn program(rng: &mut Rng) -> String {
    let mut lines = vec![format!("#define N {}\n#define M(x) (x + 1)", rng.i8(-2..3))];
    for _ in 0..24 {
        let (function, own) = FUNCTIONS[rng.usize(..FUNCTIONS.len())];
        let parameters: Vec<&str> =
            own.iter().map(|&it| if it == "..." { "__VA_ARGS__" } else { it }).collect();
        let line = match rng.u8(..10) {
            0..2 => format!("#define {} {}", pick(rng, &OBJECTS), text(rng, &[], 2)),
            2..6 => format!("#define {function}({}) {}", own.join(", "), text(rng, &parameters, 2)),
            6 => format!("#undef {}", pick(rng, &OBJECTS)),
            _ => format!("{} ;", text(rng, &[], 3)),
        };
        lines.push(if rng.u8(..4) == 0 {
            format!("#if {}\n{line}\n#else\nother ;\n#endif", condition(rng, 3))
        } else {
            line
        });
    }
    lines.join("\n") + "\n"
}

#[test]
fn random_programs_give_gccs_tokens() {
    let (directory, build, mut compared) = (tempfile::tempdir().unwrap(), Build::new(&[]), 0);
    for seed in 0..600 {
        let (path, text) =
            (directory.path().join(format!("{seed}.c")), program(&mut Rng::with_seed(seed)));
        std::fs::write(&path, &text).unwrap();
        // gcc rejects a bad paste or a wrong number of arguments. We go on, and must not crash.
        let ours = build.ours(&path);
        if let Some(theirs) = build.theirs(&path) {
            assert_eq!(ours.unwrap().join(" "), theirs.join(" "), "seed {seed}:\n{text}");
            compared += 1;
        }
    }
    assert!(compared > 400, "{compared}");
}
