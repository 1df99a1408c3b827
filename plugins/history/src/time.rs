//! Times are milliseconds since 1970, and are shown in UTC.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub type Time = i64;

pub const DAY: Time = 86_400_000;
/// The last that has a year of four digits.
const LATEST: Time = 253_402_300_799_999;

pub fn now() -> Time {
    since_epoch(SystemTime::now())
}

fn since_epoch(time: SystemTime) -> Time {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Time)
}

/// Such as `2026-12-25T04:04:34.385000+00:00`.
pub fn show(time: Time) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(time.clamp(0, LATEST) as u64);
    humantime::format_rfc3339_micros(time).to_string().replace('Z', "+00:00")
}

pub fn date(time: Time) -> String {
    show(time)[.."YYYY-MM-DD".len()].to_owned()
}

/// RFC 3339, also with no colon in the offset. Without an offset, it is UTC.
pub fn parse(text: &str) -> Option<Time> {
    let offset_at = text.rfind(['+', '-']).filter(|&at| at >= "YYYY-MM-DDThh:mm:ss".len());
    let (local, offset) = match offset_at.map(|at| text.split_at(at)) {
        Some((local, offset)) => {
            let (hours, minutes) = offset[1..].split_at_checked(2)?;
            let minutes = minutes.strip_prefix(':').unwrap_or(minutes);
            let minutes = Time::from(hours.parse::<u8>().ok()?) * 60
                + Time::from(minutes.parse::<u8>().ok()?);
            (local, if offset.starts_with('-') { -minutes } else { minutes })
        }
        None => (text, 0),
    };
    Some(since_epoch(humantime::parse_rfc3339_weak(local).ok()?) - offset * 60_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_reads_back_in_any_zone() {
        let time = 1_798_171_474_385;
        assert_eq!(show(time), "2026-12-25T04:04:34.385000+00:00");
        for text in [
            &show(time),
            "2026-12-25T04:04:34.385Z",
            "2026-12-24T22:34:34.385-05:30",
            "2026-12-25T05:04:34.385+0100",
        ] {
            assert_eq!(parse(text), Some(time), "{text}");
        }
        assert_eq!((parse("yesterday"), date(i64::MAX)), (None, "9999-12-31".to_owned()));
    }
}
