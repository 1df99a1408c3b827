//! Prints the figures, and keeps those that have a target in `recorded.toml`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use crate::guard::{Figure, Target};

/// The values of each topic's figures.
type Records = BTreeMap<String, BTreeMap<String, f64>>;

pub struct Report {
    recorded: Records,
    measured: Records,
    topic: String,
    missed: Vec<String>,
    regressed: Vec<String>,
}

fn records_path() -> PathBuf {
    crate::support::data("../bench/recorded.toml")
}

impl Report {
    pub fn new() -> Self {
        let recorded = toml::from_str(&fs::read_to_string(records_path()).unwrap()).unwrap();
        let (measured, topic, missed, regressed) = Default::default();
        Self { recorded, measured, topic, missed, regressed }
    }

    pub fn start(&mut self, topic: &str) {
        println!("\n{topic}");
        self.topic = topic.to_owned();
    }

    pub fn figure(&self, what: &str, value: impl Display) {
        println!("  {what:<58} {value:>12}");
    }

    pub fn time(&self, what: &str, time: Duration) {
        self.figure(what, format!("{time:.1?}"));
    }

    pub fn share(&self, what: &str, fraction: &Value) {
        self.figure(what, format!("{:.1}%", 100.0 * fraction.as_f64().unwrap()));
    }

    pub fn score(&mut self, what: &str, value: &Value, least: f64) {
        self.check(what, Figure::Score(value.as_f64().unwrap()), Target::AtLeast(least));
    }

    /// Reports a time, which should be at most `percent` of the time of a first index.
    pub fn part_of_index(&mut self, what: &str, time: Duration, index: Duration, percent: f64) {
        self.time(what, time);
        let share = Figure::Percent(100.0 * time.div_duration_f64(index));
        self.check(&format!("{what}: of the first index"), share, Target::AtMost(percent));
    }

    /// Reports how many times longer the peer took.
    pub fn faster(&mut self, what: &str, [ours, theirs]: [Duration; 2], least: f64) {
        let ratio = Figure::Ratio(theirs.div_duration_f64(ours));
        self.check(&format!("{what}: times faster"), ratio, Target::AtLeast(least));
    }

    /// Reports a figure that has a target. If none is recorded, the target stands in for that.
    pub fn check(&mut self, what: &str, figure: Figure, target: Target) {
        let (value, verdict) = (figure.show(figure.value()), target.describe(figure));
        println!("  {what:<58} {value:>12}   target {verdict}");
        let line = format!("{}: {what} is {value}", self.topic);
        if !target.is_met_by(figure.value()) {
            self.missed.push(format!("{line}; target {verdict}"));
        }
        let recorded = self.recorded.get(&self.topic).and_then(|it| it.get(what)).copied();
        let before = recorded.unwrap_or(target.bound());
        if figure.has_regressed(before, target) {
            let source = if recorded.is_some() { "recorded" } else { "its target" };
            self.regressed.push(format!("{line}; {source}: {}", figure.show(before)));
        }
        let topic = self.measured.entry(self.topic.clone()).or_default();
        let rounded = (figure.value() * 1e4).round() / 1e4;
        assert!(topic.insert(what.to_owned(), rounded).is_none(), "two figures are named {what}");
    }

    /// Replaces the records of the topics that were run.
    pub fn record(&mut self) {
        self.recorded.append(&mut self.measured);
        fs::write(records_path(), toml::to_string(&self.recorded).unwrap()).unwrap();
        self.regressed.clear();
    }

    /// Prints the summary, and returns whether no figure has regressed.
    pub fn finish(self) -> bool {
        println!("\nTargets that are missed: {}", self.missed.len());
        self.missed.iter().for_each(|line| println!("  {line}"));
        println!("Figures that are clearly worse than recorded: {}", self.regressed.len());
        self.regressed.iter().for_each(|line| println!("  {line}"));
        self.regressed.is_empty()
    }
}
