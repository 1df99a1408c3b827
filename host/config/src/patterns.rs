//! Glob patterns for file names. A leading `!` excludes, and the last match wins.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use globset::{Glob, GlobSet};

const PATTERNS: usize = 1024;

pub struct Patterns {
    globs: Vec<Glob>,
    is_negated: Vec<bool>,
    /// Built on first use, to keep it out of start-up.
    set: OnceLock<GlobSet>,
}

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self> {
        ensure!(
            patterns.len() <= PATTERNS && patterns.iter().all(|pattern| pattern.len() <= 255),
            "there may be at most {PATTERNS} patterns, of 255 bytes each"
        );
        let globs = patterns.iter().map(|it| Glob::new(it.strip_prefix('!').unwrap_or(it)));
        let is_negated = patterns.iter().map(|pattern| pattern.starts_with('!')).collect();
        Ok(Self { globs: globs.collect::<Result<_, _>>()?, is_negated, set: OnceLock::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    pub fn matches(&self, file_name: &str) -> bool {
        let set = self.set.get_or_init(|| GlobSet::new(&self.globs).unwrap_or_default());
        set.matches(Path::new(file_name)).last().is_some_and(|&last| !self.is_negated[last])
    }
}
