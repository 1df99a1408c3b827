//! Keys and tokens of well-known shapes.

use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Kind, Redactor};

use super::cues::Cue;

/// No key that `leakguard` knows is shorter.
const SHORTEST_KEY: usize = 20;

#[derive(Clone, Copy)]
enum Shape {
    /// The prefix, followed by at least this many letters, digits, `-` and `_`.
    Token(usize),
    /// Like `Token`, but `.` is allowed too.
    Dotted(usize),
    /// Exactly 16 capitals and digits.
    AwsKey,
    /// The prefix is a label and is kept. The secret follows it, after any quotes, spaces, `=` and
    /// `:`.
    Labelled(usize),
    PrivateKey,
    /// What follows `user:` in a URL.
    Password,
}

/// Prefixes of secrets that `leakguard` does not know, or matches too narrowly.
const SHAPES: [(&str, Shape); 9] = [
    (
        "sk- sk_live_ sk_test_ rk_live_ whsec_ gsk_ xai- pplx- glpat- glrt- xoxb- xoxp- xoxa- xoxs- xoxr- xapp-",
        Shape::Token(20),
    ),
    (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ npm_ pypi- hf_ AIza dop_v1_ shpat_ lin_api_ AGE-SECRET-KEY-",
        Shape::Token(30),
    ),
    (
        "GOCSPX- dckr_pat_ tskey- gldt- glsa_ glc_ shpss_ shpca_ sntrys_ sntryu_ sbp_ pscale_pw_ \
         pscale_tkn_ PMAK- NRAK- rubygems_ ATATT3 sq0atp- sq0csp- xkeysib- ntn_ nfp_ figd_ r8_",
        Shape::Token(24),
    ),
    ("eyJ ya29. SG. hvs.", Shape::Dotted(40)),
    ("AKIA ASIA", Shape::AwsKey),
    ("Bearer bearer hooks.slack.com/services/", Shape::Labelled(20)),
    ("Basic", Shape::Labelled(12)),
    ("-----BEGIN", Shape::PrivateKey),
    ("://", Shape::Password),
];

static STARTS: LazyLock<Vec<(&str, Shape)>> = LazyLock::new(|| {
    SHAPES
        .iter()
        .flat_map(|&(starts, shape)| starts.split(' ').map(move |it| (it, shape)))
        .collect()
});

pub fn cues() -> Vec<&'static str> {
    STARTS.iter().map(|it| it.0).collect()
}

thread_local! {
    static RULES: Redactor = Redactor::only(&[
        Kind::AwsAccessKey,
        Kind::DiscordToken,
        Kind::GitHubToken,
        Kind::GoogleApiKey,
        Kind::Jwt,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::TelegramToken,
    ]);
}

pub fn find(text: &str, cues: &[Cue], found: &mut Vec<Range<usize>>) {
    let mut looked = 0;
    for Cue { range, number } in cues {
        // Looking again inside a long run would take quadratic time.
        if range.start >= looked
            && let Some(secret) =
                secret_at(text.as_bytes(), range.clone(), STARTS[*number].1, &mut looked)
        {
            looked = secret.end;
            found.push(secret);
        }
    }
    // Each `leakguard` rule is a separate pass, so it is given only the words that could be keys.
    let is_in_key = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
    let mut start = 0;
    while start + SHORTEST_KEY <= text.len() {
        let window = &text.as_bytes()[start..start + SHORTEST_KEY];
        if let Some(gap) = window.iter().rposition(|&byte| !is_in_key(byte)) {
            start += gap + 1;
            continue;
        }
        let end = super::run(text, start, is_in_key);
        if super::values::looks_random(&text[start..end]) {
            let keys = RULES.with(|rules| rules.find(&text[start..end]));
            found.extend(keys.into_iter().map(|key| start + key.start..start + key.end));
        }
        start = end;
    }
}

fn secret_at(
    text: &[u8],
    start: Range<usize>,
    shape: Shape,
    looked: &mut usize,
) -> Option<Range<usize>> {
    let run = |from: usize, also: &[u8]| {
        let fits = |byte: &&u8| byte.is_ascii_alphanumeric() || also.contains(byte);
        from..from + text[from..].iter().take_while(fits).count()
    };
    // A name such as `sk-learn-compatible-estimator` is no key.
    let is_random = |range: &Range<usize>| {
        let bytes = &text[range.clone()];
        let has = |test: fn(&u8) -> bool| bytes.iter().any(test);
        has(u8::is_ascii_digit)
            || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase))
            || !has(u8::is_ascii_punctuation)
    };
    // In text that was escaped twice, a line ends in `\n`.
    let before = &text[..start.start];
    let starts_word =
        before.last().is_none_or(|it| !it.is_ascii_alphanumeric()) || before.ends_with(b"\\n");
    match shape {
        Shape::Token(least) | Shape::Dotted(least) if starts_word => {
            let body =
                run(start.end, if matches!(shape, Shape::Token(_)) { b"-_" } else { b"-_." });
            let end =
                body.end - text[body.clone()].iter().rev().take_while(|&&it| it == b'.').count();
            *looked = if body.len() > 256 { body.end } else { *looked };
            (body.len() >= least && is_random(&body)).then_some(start.start..end)
        }
        Shape::AwsKey if starts_word => {
            let body = run(start.end, b"");
            (body.len() == 16 && !text[body.clone()].iter().any(u8::is_ascii_lowercase))
                .then_some(start.start..body.end)
        }
        Shape::Labelled(least) => {
            let gap =
                text[start.end..].iter().take(6).take_while(|it| b" \"'=:".contains(it)).count();
            let body = run(start.end + gap, b"-_.+/=~");
            let (bytes, is_apart) = (&text[body.clone()], gap > 0 || text[start.end - 1] == b'/');
            let is_value = bytes.iter().any(|it| it.is_ascii_digit() || *it == b'=')
                && bytes.iter().any(u8::is_ascii_alphabetic);
            *looked = if body.len() > 256 { body.end } else { *looked };
            (is_apart && body.len() >= least && is_value).then_some(body)
        }
        Shape::PrivateKey => {
            let label = run(start.end, b" ");
            memchr::memmem::find(&text[label.clone()], b"PRIVATE KEY")?;
            // Output may have been cut before the key's end, and may number its lines.
            let end =
                memchr::memmem::find(&text[label.end..], b"-----END").map(|at| label.end + at + 8);
            Some(start.start..end.map_or(text.len(), |end| run(run(end, b" ").end, b"-").end))
        }
        Shape::Password => {
            let user = run(start.end, b"-_.%+");
            let rest = text[user.end..].strip_prefix(b":")?;
            let length = rest
                .iter()
                .take(256)
                .take_while(|it| it.is_ascii_graphic() && !b"/\"'<>".contains(it))
                .count();
            let at = memchr::memrchr(b'@', &rest[..length]).filter(|&at| at > 0)?;
            Some(user.end + 1..user.end + 1 + at)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::text::redact::{MARK, secrets};

    /// Generates a fake key at run time, so that secret scanners do not flag this file.
    fn random(length: usize) -> String {
        "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".chars().cycle().take(length).collect()
    }

    #[test]
    fn each_shape_is_taken_out_and_its_surroundings_stay() {
        let key = format!(
            "-----BEGIN RSA {0} KEY-----\n2: {1}\n-----END RSA {0} KEY-----",
            "PRIVATE",
            random(64)
        );
        for (before, secret, after) in [
            ("key ", format!("sk-ant-api03-{}", random(40)), " ok"),
            ("\"", format!("ghp_{}", random(36)), "\""),
            ("id=", format!("AKIA{}", random(16).to_uppercase()), ","),
            ("a\\n", format!("xoxb-12-{}", random(24)), ""),
            ("jwt ", format!("eyJ{0}.eyJ{0}.{0}", random(20)), "."),
            ("Authorization: Bearer ", random(32), "\n"),
            ("Authorization: Basic ", format!("{}==", random(14)), ""),
            ("aws_secret_access_key = ", format!("{}/+x", random(37)), ""),
            ("export STRIPE_API_KEY='", random(24), "'"),
            ("postgres://app:", "p@ss!word".to_owned(), "@db:5432/shop"),
            ("bot ", format!("123456789:{}", random(35)), " ok"),
            ("1: ", key, "\nrest é"),
        ] {
            assert_eq!(
                secrets(&format!("{before}{secret}{after}")),
                format!("{before}{MARK}{after}")
            );
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "a task-runner-with-a-very-long-name-2 and sk-learn-compatible-estimator-api",
            "Bearer authentication/authorization, Basic configuration",
            "http://localhost:3000/a@b and git@example.com:a/b",
            "npm_config_registry_with_a_very_long_suffix, GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
            "-----BEGIN CERTIFICATE----- ASIA PACIFIC",
        ] {
            assert_eq!(secrets(text), text);
        }
    }
}
