//! The files that a change touches, from git or from a patch, each with its two versions.

use crag_graph_core::index::IndexReader;
use crag_graph_core::{Error, Result, paths};
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{DiffOptions, Line};
use mortise_text::decode_source;

use crate::environment::Environment;

pub struct Edit {
    pub path: String,
    /// The text that is on the disk. It is empty if the file is not there.
    pub current: String,
    /// The text before the change, or after it if it is not `is_applied`.
    pub other: String,
    pub is_applied: bool,
}

fn text_of(content: &[u8]) -> String {
    decode_source(content).lines().flat_map(|it| [it, "\n"]).collect()
}

fn current(workspace: &dyn Environment, path: &str) -> String {
    text_of(&workspace.read(path).unwrap_or_default())
}

/// How the working tree differs from a revision.
pub fn since(
    workspace: &dyn Environment,
    index: &IndexReader,
    revision: &str,
) -> Result<Vec<Edit>> {
    let sources = index.known_files("").into_iter().filter(|(_, it)| it.outlined.is_some());
    let changes = workspace
        .git_changes(revision, &Vec::from_iter(sources.map(|(path, _)| path.to_string())))?;
    let edit = |(path, before): (String, Option<Vec<u8>>)| Edit {
        current: current(workspace, &path),
        other: text_of(&before.unwrap_or_default()),
        is_applied: true,
        path,
    };
    Ok(changes.into_iter().map(edit).filter(|it| it.current != it.other).collect())
}

/// The edits of a unified diff, which may or may not have been applied.
pub fn of_patch(workspace: &dyn Environment, patch: &str) -> Result<Vec<Edit>> {
    let patch = text_of(patch.as_bytes());
    let options = if patch.lines().any(|it| it.starts_with("diff --git ")) {
        ParseOptions::gitdiff()
    } else {
        ParseOptions::unidiff()
    };
    let files: Vec<FilePatch<str>> =
        PatchSet::parse(&patch, options).collect::<Result<_, _>>().map_err(|error| {
            Error::invalid(format!(
                "diff is no unified diff: {error}. Pass the text that `git diff` prints."
            ))
        })?;
    files.iter().filter_map(|it| edit_of(workspace, it).transpose()).collect()
}

fn edit_of(workspace: &dyn Environment, file: &FilePatch<str>) -> Result<Option<Edit>> {
    let Some(patch) = file.patch().as_text().filter(|it| !it.hunks().is_empty()) else {
        return Ok(None);
    };
    let names: Vec<&str> = match file.operation() {
        FileOperation::Create(name) | FileOperation::Delete(name) => vec![name],
        FileOperation::Modify { original: from, modified: to }
        | FileOperation::Rename { from, to }
        | FileOperation::Copy { from, to } => vec![to, from],
    };
    let without_side =
        |name: &str| name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name).to_owned();
    let forms = names.iter().flat_map(|&it| {
        [without_side(it), it.to_owned(), it.split_once('/').map_or(it, |it| it.1).to_owned()]
    });
    let forms: Vec<String> =
        forms.filter_map(|it| paths::relative_to(workspace.root(), &it)).collect();
    let path = forms.iter().find(|it| workspace.read_start(it, 1).is_ok()).or(forms.first());
    let path = path
        .ok_or_else(|| {
            Error::invalid(format!("diff changes {}, which is outside the workspace.", names[0]))
        })?
        .clone();
    let current = current(workspace, &path);
    // A patch that only adds lines fits again after it is applied, and one that only removes lines fits in reverse before.
    let [forward, backward] = [patch, &patch.reverse()].map(|it| diffy::apply(&current, it).ok());
    let (other, is_applied) = match (forward, backward) {
        (Some(after), Some(before)) if before.len() < after.len() => (before, true),
        (Some(after), _) => (after, false),
        (None, Some(before)) => (before, true),
        (None, None) => {
            return Err(Error::invalid(format!(
                "diff fits {path} neither as it is nor in reverse. Make the patch again, or pass base."
            )));
        }
    };
    Ok(Some(Edit { path, current, other, is_applied }))
}

impl Edit {
    /// The changed lines of the current text. Where it has none, the line before the change stands for it.
    pub fn places(&self) -> Vec<u32> {
        let patch = DiffOptions::new().set_context_len(0).create_patch(&self.current, &self.other);
        let lines = patch
            .hunks()
            .iter()
            .map(|it| it.old_range())
            .flat_map(|it| it.start()..it.end().max(it.start() + 1));
        lines.map(|it| it.max(1) as u32).collect()
    }

    /// The lines that only the current text has, and those that only the other has. Blank ones do not count.
    pub fn changed_lines(&self) -> [Vec<u32>; 2] {
        let patch = DiffOptions::new().set_context_len(0).create_patch(&self.current, &self.other);
        let mut changed = [Vec::new(), Vec::new()];
        for hunk in patch.hunks() {
            let mut next = [hunk.old_range().start(), hunk.new_range().start()];
            for line in hunk.lines() {
                let (side, text) = match line {
                    Line::Delete(text) => (0, text),
                    Line::Insert(text) => (1, text),
                    Line::Context(_) => continue,
                };
                changed[side].extend((!text.trim().is_empty()).then_some(next[side] as u32));
                next[side] += 1;
            }
        }
        changed
    }
}
