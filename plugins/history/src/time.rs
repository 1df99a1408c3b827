//! Timestamps, which are stored as milliseconds since 1970 and shown in UTC.

use std::time::UNIX_EPOCH;

use chrono::{DateTime, SecondsFormat, Utc};

/// Milliseconds since the Unix epoch.
pub type Time = i64;

pub const DAY: Time = 86_400_000;
/// The last millisecond of the year 9999.
const LATEST: Time = 253_402_300_799_999;

pub fn now() -> Time {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Time)
}

pub fn in_utc(time: Time) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(time.clamp(0, LATEST)).unwrap_or_default()
}

/// Formats a time as `2026-12-25T04:04:34.385000+00:00`.
pub fn show(time: Time) -> String {
    in_utc(time).to_rfc3339_opts(SecondsFormat::Micros, false)
}

/// Formats a time as `2026-12-25`.
pub fn date(time: Time) -> String {
    in_utc(time).date_naive().to_string()
}

/// Parses RFC 3339. The offset may lack its colon, and a time without an offset is in UTC.
pub fn parse(text: &str) -> Option<Time> {
    let parsed: DateTime<Utc> = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
    // chrono accepts short years, and would read `01-02-03` as a day in the year 1.
    Some(parsed.timestamp_millis()).filter(|time| *time >= 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_parsed_in_any_zone() {
        let time = 1_798_171_474_385;
        assert_eq!(show(time), "2026-12-25T04:04:34.385000+00:00");
        for text in [
            &show(time),
            "2026-12-25T04:04:34.385Z",
            "2026-12-25T04:04:34.385",
            "2026-12-25 04:04:34.385",
            "2026-12-24T22:34:34.385-05:30",
            "2026-12-25T05:04:34.385+0100",
        ] {
            assert_eq!(parse(text), Some(time), "{text}");
        }
    }

    #[test]
    fn only_the_years_1970_to_9999_are_used() {
        for text in ["", "yesterday", "01-02-03T00:00:00Z", "2026-02-30T00:00:00Z"] {
            assert_eq!(parse(text), None, "{text}");
        }
        assert_eq!(parse("9999-12-31T23:59:59.999Z"), Some(LATEST));
        assert_eq!([date(-1), date(i64::MAX)], ["1970-01-01", "9999-12-31"]);
    }
}
