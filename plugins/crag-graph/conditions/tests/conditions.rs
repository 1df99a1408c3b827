use mortise_conditions::{Cond, Meaning, Solution, Value, is_satisfiable, solve};

/// `known` is `NAME=body` pairs split by `;`. Other names are free if `open`, else undefined.
fn resolve(text: &str, known: &str, open: bool) -> Cond {
    Cond::parse(text).resolve(&mut |name: &str| {
        let found = known.split(';').find_map(|pair| {
            let (head, body) = pair.split_once('=')?;
            match head.trim().strip_prefix(name)? {
                "" => Some(Meaning::Object(body.into())),
                list if list.starts_with('(') => {
                    Some(Meaning::Function(format!("{list}{body}").into()))
                }
                _ => None,
            }
        });
        vec![(Cond::True, found.unwrap_or(if open { Meaning::Free } else { Meaning::Undefined }))]
    })
}

#[test]
fn text_is_simplified() {
    for (text, simple) in [
        ("defined A&&!defined( B )", "defined(A) && !defined(B)"),
        ("!(A||B)", "!A && !B"),
        ("!A == 1", "!A == 1"),
        ("!(N>3)", "!(N > 3)"),
        ("IS_BUILTIN(A) || IS_MODULE(A)", "IS_ENABLED(A)"),
        ("A && (!A || B)", "A && B"),
        ("A && B || A && C", "A && (B || C)"),
        ("A || A && B", "A"),
        ("defined(A) && IS_MODULE(A)", "0"),
        ("A ? B : C || D", "A ? B : C || D"),
        ("2 - 2 || A", "A"),
    ] {
        assert_eq!(Cond::parse(text).to_string(), simple, "{text}");
    }
}

#[test]
fn a_whole_config_decides_as_the_preprocessor_does() {
    for (text, known, holds) in [
        ("N * 2 > 0x10 || A", "N=9", true),
        ("N * 2 > 0x10 || A", "N=8", false),
        ("N * 2 > 0x10 || A", "A_MODULE=1", false),
        ("defined(A) && !A", "A=0", true),
        ("IS_ENABLED(A)", "A=0", false),
        ("IS_ENABLED(A) && !defined(A)", "A_MODULE=1", true),
        ("IS_REACHABLE(A)", "A_MODULE=1", false),
        ("IS_REACHABLE(A)", "A_MODULE=1;MODULE=1", true),
        ("SUM * 2 == 5", "SUM=1 + 2", true),
        ("V >= VERSION(5, 4)", "V=1300;VERSION(a,b)=((a) * 256 + (b))", true),
        ("MAX(MAX(1, 7), 3) == 7", "MAX(a,b)=((a) > (b) ? (a) : (b))", true),
        ("HAS(X)", "HAS(f)=HAS_##f;HAS_X=1", true),
        ("N > 0u", "N=-1", true),
        ("N > 0", "N=-1", false),
        ("SELF", "SELF=SELF", false),
        ("defined A + defined B == 2", "A=;B=", true),
        ("N && 10 / N", "", false),
        ("NAME == \"x\"", "NAME=\"x\"", true),
        ("AT_RUN_TIME(FLAG) && AT_RUN_TIME(!FLAG)", "", true),
        ("AT_RUN_TIME(FLAG)", "FLAG=IS_ENABLED(A)", false),
        ("AT_RUN_TIME(ALL == -1)", "ALL=0xFFFFFFFF", true),
        ("AT_RUN_TIME(!FLAG)", "FLAG=(p->x)", true),
    ] {
        assert_eq!(resolve(text, known, false), holds.into(), "{text} with {known}");
    }
}

#[test]
fn what_cannot_be_evaluated_is_unknown() {
    let doubling: String = (0..40).map(|n| format!("M{n}=M{0}+M{0};", n + 1)).collect();
    let deep = format!("{}A{}", "(".repeat(5000), ")".repeat(5000));
    for text in ["__has_include(<a.h>)", "A +", "1 / 0", "", "M0", &deep] {
        assert!(matches!(resolve(text, &doubling, false), Cond::Unknown(_)), "{text}");
    }
}

#[test]
fn a_partial_config_leaves_what_matters() {
    assert_eq!(resolve("A && (B || N > M)", "A=1;B=0;M=3", true).to_string(), "N > 3");
    assert_eq!(resolve("FAST", "FAST=IS_ENABLED(A)", true).to_string(), "IS_ENABLED(A)");
}

#[test]
fn requirements_are_the_plain_conjuncts() {
    let cond = Cond::parse("defined(A) && !B && IS_MODULE(C) && N == 4 && (D || E) && M > 2");
    let found: Vec<_> = cond.requirements().iter().map(|(k, v)| format!("{k}={v}")).collect();
    assert_eq!(found, ["A=y", "B=n", "C=m", "N=4"]);
}

#[test]
fn the_solver_changes_the_least() {
    let current =
        |name: &str| Some(if name == "ON" { Value::Text("1".into()) } else { Value::Off });
    for (text, expected) in [
        ("A && B || C", "C=y"),
        ("A && !ON", "A=y ON=n"),
        ("ON && IS_MODULE(A)", "A=m"),
        ("N > 8 && N < 10", "N=9"),
        ("A || B || C", "A=y"),
        ("ON", ""),
    ] {
        let Solution::Changes(changes) = solve(&Cond::parse(text), &current) else {
            panic!("{text}")
        };
        let found: Vec<_> = changes.iter().map(|(k, v)| format!("{k}={v}")).collect();
        assert_eq!(found.join(" "), expected);
    }
    assert!(!is_satisfiable(&Cond::parse("N == 1 && N == 2")));
    assert!(!is_satisfiable(&Cond::parse("A && !defined(A)")));
    assert!(is_satisfiable(&Cond::parse("N * N == 49")));
}

/// A random expression, and its truth under each of the 27 settings of A, B and C to n, m or y.
fn random(rng: &mut fastrand::Rng, depth: u32) -> (String, u32) {
    const EVERY: u32 = (1 << 27) - 1;
    if depth == 0 || rng.u8(..5) == 0 {
        let (option, kind) = (rng.u32(..3), rng.usize(..4));
        let (form, states): (_, &[u32]) =
            [("defined", &[2][..]), ("IS_ENABLED", &[1, 2]), ("IS_MODULE", &[1]), ("", &[2])][kind];
        let rows = (0..27).filter(|row| states.contains(&(row / 3u32.pow(option) % 3)));
        return (
            format!("{form}({})", ["A", "B", "C"][option as usize]),
            rows.map(|r| 1 << r).sum(),
        );
    }
    let ((a, x), (b, y)) = (random(rng, depth - 1), random(rng, depth - 1));
    match rng.u8(..5) {
        0 => (format!("!({a})"), !x & EVERY),
        1 | 2 => (format!("({a} && {b})"), x & y),
        _ => (format!("({a} || {b})"), x | y),
    }
}

#[test]
fn simplifying_printing_and_solving_keep_the_truth_table() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let (text, table) = random(&mut rng, 4);
        let printed = Cond::parse(&text).to_string();
        for row in 0..27 {
            let setting = |(at, name)| match row / 3u32.pow(at) % 3 {
                0 => String::new(),
                1 => format!("{name}_MODULE=1;"),
                _ => format!("{name}=1;"),
            };
            let known: String = [(0, "A"), (1, "B"), (2, "C")].map(setting).concat();
            let holds = table >> row & 1 == 1;
            assert_eq!(resolve(&printed, &known, false), holds.into(), "{text} with {known}");
        }
        assert!(table == 0 || is_satisfiable(&Cond::parse(&text)), "{text}");
    }
}
