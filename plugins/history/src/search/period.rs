//! The day or month that a question names, as in "what broke in March 2026".

use chrono::{Datelike, Month, NaiveDate};

use crate::time::{self, Time};

/// People speak of a day for about this many days afterwards.
const DAYS_AFTER: i64 = 7;

#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    year: Option<i32>,
    month: u32,
    day: Option<u32>,
    /// The words that spell it, in lower case.
    pub words: Vec<String>,
}

impl Period {
    /// Finds a month's name that has a day or a year beside it, or that follows `in`.
    pub fn find(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let words: Vec<&str> =
            text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        (0..words.len()).find_map(|at| {
            let month: Month = words[at].parse().ok()?;
            let near = &words[at.saturating_sub(2)..words.len().min(at + 3)];
            let year = near.iter().find_map(|it| {
                Some((*it, it.parse().ok().filter(|it| (1970..2200).contains(it))?))
            });
            let day = near.iter().find_map(|it| {
                let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| it.strip_suffix(end));
                Some((*it, digits.unwrap_or(it).parse().ok().filter(|it| (1..=31).contains(it))?))
            });
            let is_after = |leads: &[&str]| {
                near.iter().take_while(|it| **it != words[at]).any(|it| leads.contains(it))
            };
            let is_date = year.is_some()
                || is_after(&["in", "during"])
                || (day.is_some() && is_after(&["on", "of"]));
            let spelt = [Some(words[at]), year.map(|it| it.0), day.map(|it| it.0)];
            is_date.then(|| Self {
                year: year.map(|it| it.1),
                month: month.number_from_month(),
                day: day.map(|it| it.1),
                words: spelt.into_iter().flatten().map(str::to_owned).collect(),
            })
        })
    }

    /// How well a time fits, from 0 to 1.
    pub fn fit(&self, time: Time) -> f32 {
        let date = time::in_utc(time).date_naive();
        let year = self.year.unwrap_or(date.year());
        let named = self.day.and_then(|day| NaiveDate::from_ymd_opt(year, self.month, day));
        let is_in_month = (date.year(), date.month()) == (year, self.month);
        match named.map(|named| (date - named).num_days()) {
            Some(-1..=DAYS_AFTER) => 1.0,
            Some(_) if is_in_month => 0.33,
            None if is_in_month => 0.67,
            _ => 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_is_a_date_only_beside_a_number_or_after_in() {
        let third = time::parse("2026-05-03T10:00:00Z").unwrap();
        for (text, fit) in [
            ("what broke on 1 May, 2026?", Some(1.0)),
            ("the crash of May 20th", Some(0.33)),
            ("deploys in may", Some(0.67)),
            ("May 2025 outage", Some(0.0)),
            ("retry may fail 3 times", None),
        ] {
            assert_eq!(Period::find(text).map(|it| it.fit(third)), fit, "{text}");
        }
    }
}
