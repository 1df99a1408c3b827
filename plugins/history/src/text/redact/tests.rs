use super::{MARK, secrets};

/// The share of the secrets that are taken out, and of the plain lines that stay whole. Each
/// sample is one line, with `⏎` for a line break and its made-up secrets between `«` and `»`.
fn measure(samples: &str) -> ((usize, usize), (usize, usize)) {
    let (mut taken, mut kept) = ((0, 0), (0, 0));
    for sample in samples.lines().filter(|line| !line.is_empty() && !line.starts_with("## ")) {
        let sample = sample.replace('⏎', "\n");
        let text = sample.replace(['«', '»'], "");
        let (redacted, parts) = (secrets(&text), sample.split(['«', '»']).collect::<Vec<_>>());
        let (count, is_right) = match parts.len() {
            1 => (&mut kept, redacted == text),
            _ => (&mut taken, parts.iter().skip(1).step_by(2).all(|it| !redacted.contains(it))),
        };
        *count = (count.0 + usize::from(is_right), count.1 + 1);
        if !is_right {
            println!("{sample:?} gives {redacted:?}");
        }
    }
    println!("secrets taken out: {taken:?}; plain lines kept: {kept:?}");
    (taken, kept)
}

#[test]
fn the_samples_that_the_rules_were_written_for_are_all_right() {
    let (taken, kept) = measure(include_str!("samples/tuning.txt"));
    assert_eq!((taken.0, kept.0), (taken.1, kept.1));
}

#[test]
fn four_in_five_of_the_held_out_samples_are_right_both_ways() {
    let (taken, kept) = measure(include_str!("samples/held-out.txt"));
    assert!(taken.0 * 5 >= taken.1 * 4 && kept.0 * 5 >= kept.1 * 4);
}

#[test]
fn the_label_and_the_surroundings_stay() {
    let long = "a1B2".repeat(500);
    for (before, secret, after) in [
        ("export DB_PASSWORD=", "p@ss,w0rd!", " && make"),
        ("{\"client_secret\": \"", "é and spaces", "\", \"id\": 7}"),
        ("https://a.example/?api_key=", "9f8e7d6c5b4a", "&page=2"),
        ("mysql -u root -p", "MadeUpPw55", " shop"),
        ("token: ", &long, "\nnext"),
    ] {
        assert_eq!(secrets(&format!("{before}{secret}{after}")), format!("{before}{MARK}{after}"));
    }
}

#[test]
fn any_mixture_of_labels_and_punctuation_is_handled() {
    let pieces: Vec<_> = "password|token|Cookie|mysql| -p|curl | -u|=|:| |\n|\"|'|\\|é|a1|<|>|;|value|*|Bearer |://|@"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(16);
    for _ in 0..20_000 {
        let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let redacted = secrets(&text);
        assert!(redacted == text || redacted.contains(MARK), "{text:?}");
    }
}
