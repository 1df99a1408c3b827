//! Helpers for text, and for the dates that OpenGrok writes.

use std::time::{Duration, UNIX_EPOCH};

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Truncates text to `max` characters. If any are lost, the last one is `…`.
pub fn truncate_chars(text: &str, max: usize) -> String {
    match text.chars().nth(max) {
        Some(_) => text.chars().take(max.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

pub fn one_line(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Quotes and truncates a caller's input for an error message.
pub fn quoted(text: &str) -> String {
    format!("{:?}", truncate_chars(text, 200))
}

/// Shortens a long line to the part around the byte offset `at`.
pub fn around(line: &str, at: usize) -> String {
    const WIDTH: usize = 300;
    if line.len() <= WIDTH {
        return line.to_owned();
    }
    let start = line.floor_char_boundary(at.saturating_sub(WIDTH / 3).min(line.len() - WIDTH));
    let end = line.floor_char_boundary(start + WIDTH);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn short_revision(revision: &str) -> &str {
    let is_hash = revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    revision.get(..8).filter(|_| is_hash).unwrap_or(revision)
}

/// Removes the e-mail address from `Name <address>`.
pub fn author_name(author: &str) -> &str {
    author.split('<').next().map(str::trim).filter(|name| !name.is_empty()).unwrap_or(author)
}

pub fn is_day(date: &str) -> bool {
    humantime::parse_rfc3339(&format!("{date}T00:00:00Z")).is_ok()
}

/// The UTC day, as YYYY-MM-DD.
pub fn day_of(since_epoch: Duration) -> String {
    const YEAR_9999: Duration = Duration::from_secs(253_370_764_800);
    humantime::format_rfc3339(UNIX_EPOCH + since_epoch.min(YEAR_9999)).to_string()[..10].to_owned()
}

/// Converts `06-Jan-2026` or `Tue Jan 06 04:30:00 UTC 2026` to YYYY-MM-DD. Anything else is
/// unchanged.
pub fn day_in(date: &str) -> String {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let date = one_line(date);
    let parts = match (
        &date.split('-').collect::<Vec<_>>()[..],
        &date.split(' ').collect::<Vec<_>>()[..],
    ) {
        (_, &[_, month, day, _, _, year]) | (&[day, month, year], _) => Some((year, month, day)),
        _ => None,
    };
    let day = parts.and_then(|(year, month, day)| {
        let month = MONTHS.iter().position(|name| month.starts_with(name))? + 1;
        Some(format!("{year}-{month:02}-{day:0>2}"))
    });
    day.unwrap_or(date)
}

#[test]
fn dates_become_days() {
    for date in
        ["06-Jan-2026", "Tue Jan 06 04:30:00 GMT-05:00 2026", "Tue\u{a0}Jan 06 04:30:00 UTC 2026"]
    {
        assert_eq!(day_in(date), "2026-01-06");
    }
    assert_eq!(day_of(Duration::from_millis(1_767_673_800_000)), "2026-01-06");
    assert_eq!(day_in("Today"), "Today");
}
