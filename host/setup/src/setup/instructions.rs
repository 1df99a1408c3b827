//! The marked passage in a client's instruction file, which tells the agent when to use mortise.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mortise_config::{Home, file, home};
use mortise_manifest::Manifest;

use super::record::Write;
use crate::clients::Client;

const START: &str = "<!-- mortise:start -->";
const END: &str = "<!-- mortise:end -->";

pub struct Passage {
    pub path: PathBuf,
    text: String,
}

impl Passage {
    /// It has the instructions of the plugins that index a workspace, and is `None` without any.
    pub fn new<'a>(path: PathBuf, plugins: impl Iterator<Item = &'a Manifest>) -> Option<Self> {
        let indexers = plugins.filter(|it| it.capabilities.workspaces && it.index_tool.is_some());
        let text =
            indexers.filter_map(|it| it.instructions.as_deref()).collect::<Vec<_>>().join("\n\n");
        (!text.is_empty()).then(|| Self {
            path,
            text: format!("{START}\n## The tools of mortise\n\n{text}\n{END}"),
        })
    }

    fn current(&self) -> Result<String> {
        let bytes = if self.path.exists() { file::read(&self.path)? } else { Vec::new() };
        String::from_utf8(bytes).with_context(|| format!("{} is not UTF-8", self.path.display()))
    }

    pub fn is_there(&self) -> bool {
        self.current().is_ok_and(|it| it.contains(START))
    }

    /// The file's text with the passage, or `None` if it has just that already.
    pub fn edited(&self) -> Result<Option<String>> {
        let old = self.current()?;
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let text = self.text.replace('\n', line_end);
        let new = match old.split_once(START) {
            Some((before, rest)) => {
                let lacks_end = || format!("{} has {START} without {END}", self.path.display());
                format!("{before}{text}{}", rest.split_once(END).with_context(lacks_end)?.1)
            }
            None if old.is_empty() => text + line_end,
            None => format!(
                "{old}{}{text}{line_end}",
                line_end.repeat(if old.ends_with('\n') { 1 } else { 2 })
            ),
        };
        Ok((new != old).then_some(new))
    }

    pub fn save(&self, home: &Home, client: &Client) -> Result<()> {
        let Some(text) = self.edited()? else { return Ok(()) };
        let is_read_only = self.path.metadata().is_ok_and(|it| it.permissions().readonly());
        ensure!(!is_read_only, "{} is read-only", self.path.display());
        Write::new(&self.path, Some(client.name), self.current()?.as_bytes(), text.as_bytes())
            .perform(home, || home::replace(&self.path, text.as_bytes()))
    }
}

/// A file's content without the passage, and without the empty line before it.
pub fn without_passage(path: &Path, content: &[u8]) -> Result<Vec<u8>> {
    let Some((before, rest)) = str::from_utf8(content).ok().and_then(|it| it.split_once(START))
    else {
        return Ok(content.to_owned());
    };
    let lacks_end = || format!("{} has {START} without {END}", path.display());
    let (line_end, after) = (
        if rest.contains("\r\n") { "\r\n" } else { "\n" },
        rest.split_once(END).with_context(lacks_end)?.1,
    );
    let before =
        before.strip_suffix(line_end).filter(|it| it.ends_with(line_end)).unwrap_or(before);
    Ok([before, after.strip_prefix(line_end).unwrap_or(after)].concat().into_bytes())
}
