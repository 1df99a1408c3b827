//! Updates the index to match the files.

use serde::{Deserialize, Serialize};

use super::changes::{Changed, Changes, FileRole};
use super::unread::{self, WordScan};
use super::writer::{Unoutlined, Writer};
use super::{Meta, Progress, build, links, packages, put, retry, scripts};
use crate::ports::{FileEntry, ParsedFile, Workspace};
use crate::{Error, ErrorKind, Result, paths};

const MAX_SCRIPT_BYTES: u64 = 4 << 20;

/// What an update must leave ready.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Need {
    /// The graph. A first index leaves its search terms until something needs them.
    Graph,
    /// The graph and the search terms.
    Search,
    /// Both, made afresh.
    Rebuild,
}

impl Need {
    pub fn is_met_by(self, meta: &Meta) -> bool {
        meta.unfinished.is_none() && (self == Self::Graph || meta.pending_terms() == 0)
    }
}

/// The options of one update.
#[derive(Clone, Copy)]
pub struct UpdateRequest<'a> {
    /// The paths to check, if the caller knows that nothing else has changed.
    pub changed: Option<&'a [String]>,
    pub need: Need,
    /// Whether to retry the files that had a transient failure.
    pub retry: bool,
}

pub fn update(workspace: &dyn Workspace, request: UpdateRequest) -> Result<Meta> {
    let grammars = workspace.grammars()?;
    let digests: String = grammars.iter().map(|grammar| grammar.digest.as_str()).collect();
    let digest = xxhash_rust::xxh3::xxh3_64(digests.as_bytes());
    let rebuilds = request.need == Need::Rebuild;
    let open = || -> Result<_> {
        let tables = workspace.graph_tables()?;
        let meta = Meta::read(&*tables)?.filter(|it| it.grammars == digest && !rebuilds);
        Ok((tables, meta))
    };
    let ((mut tables, mut meta), mut checkout) = (open()?, None);
    if meta.is_none() && !rebuilds {
        drop(tables);
        // A copy only saves time, so if it fails the tree is indexed in full.
        checkout = workspace.inherit_graph_tables().unwrap_or_default();
        (tables, meta) = open()?;
    }
    let (tables, checkout) = (&*tables, checkout.filter(|_| meta.is_some()));
    let is_whole = checkout.is_none() && meta.as_ref().is_some_and(|it| it.unfinished.is_none());
    let request = UpdateRequest { changed: request.changed.filter(|_| is_whole), ..request };
    let defers_terms = request.need == Need::Graph && !is_whole;
    let mut writer = Writer::open(workspace, tables, meta, digest, defers_terms)?;
    if checkout.is_some() {
        writer.meta = writer.meta.with_new_epoch();
    }
    let was_failing = writer.meta.failing != 0;

    let source_patterns: Vec<String> =
        grammars.into_iter().flat_map(|grammar| grammar.patterns).collect();
    let mut changes = Changes::find(
        workspace,
        tables,
        &mut writer,
        request,
        &source_patterns,
        checkout.as_deref(),
    )?;
    writer.meta.listing = None;
    let mut next_files = workspace.outline(&changes.sources.keys().cloned().collect::<Vec<_>>())?;
    let progress = Progress { done: 0, total: changes.sources.len() as u64 };

    // The plan goes into the first commit, so that no commit records a build file that the plan
    // lacks.
    let mut unread_build_files = Vec::new();
    if changes.affect_plan(tables)? {
        workspace.progress(0, progress.total, "reading build files");
        unread_build_files = build::replan(workspace, tables, changes.paths(tables)?, &mut writer)?;
        changes.add_build_files(tables, &unread_build_files)?;
    }
    for (path, known) in &changes.gone {
        writer.remove(path, known);
    }
    if let Some(followed) = &changes.links {
        writer.meta.has_links = !followed.is_empty();
        writer.changes.push(put(super::META, links::KEY, followed));
    }

    let mut update = Update { workspace, writer, progress };
    for (count, (path, file)) in changes.others.iter().enumerate() {
        match update.script(file) {
            Some(parsed) => update.add_source(file, parsed),
            None => update.add_other(file, unread_build_files.binary_search(path).is_ok()),
        }
        update.end_step_if_full()?;
        if count % 1000 == 999 {
            workspace.progress(0, progress.total, "searching files that no grammar reads");
        }
    }
    loop {
        let files = next_files();
        if files.is_empty() {
            break;
        }
        for parsed in files {
            if let Some(file) = changes.sources.get(&parsed.path) {
                update.add_source(file, parsed);
            }
            update.progress.done += 1;
            update.end_step_if_full()?;
        }
        workspace.progress(update.progress.done, progress.total, "indexing source files");
    }
    let mut writer = update.writer;
    writer.meta.unfinished = None;
    writer.meta.listing = changes.listing;
    writer.commit()?;
    writer.merge_segments()?;
    if request.need != Need::Graph {
        writer.post_terms(0..writer.meta.segments.len())?;
    }
    if was_failing && writer.meta.failing == 0 {
        retry::reset(workspace)?;
    }
    Ok(writer.meta)
}

struct Update<'a> {
    workspace: &'a dyn Workspace,
    writer: Writer<'a>,
    progress: Progress,
}

impl Update<'_> {
    fn end_step_if_full(&mut self) -> Result<()> {
        if self.writer.is_step_full() {
            self.writer.meta.unfinished = Some(self.progress);
            self.writer.commit()?;
        }
        Ok(())
    }

    /// Replaces a file's outline. The old one is removed even if parsing failed, since it would
    /// give wrong lines and calls.
    fn add_source(&mut self, file: &Changed, parsed: ParsedFile) {
        let Changed { entry, old, .. } = file;
        old.iter().for_each(|old| self.writer.remove(&entry.path, old));
        let is_transient = parsed.stamp == 0;
        let (reason, message) = match parsed.outcome {
            Ok(source) => {
                if self.writer.add(&entry.path, parsed.stamp, &source) {
                    return;
                }
                let language = source.language;
                let message = format!("the {language} grammar gave an outline that makes no sense");
                ("failed to parse", message)
            }
            Err(error) if is_transient => ("failed, and will be tried again", error.message),
            Err(error) if error.message.contains("larger than") => ("too large", error.message),
            Err(error) if error.message == "minified" => ("minified", error.message),
            Err(error) => ("failed to parse", error.message),
        };
        let found = self.search(entry, reason.to_owned(), false);
        self.writer.add_unoutlined(Unoutlined {
            is_listed: true,
            skipped: Some(message),
            is_failing: found.is_failing || is_transient,
            ..found
        });
    }

    /// Outlines a file that has no ending, if its first line names a language that a grammar reads.
    fn script(&self, file: &Changed) -> Option<ParsedFile> {
        let FileEntry { path, size, stamp, .. } = &file.entry;
        if file.role != FileRole::Unknown
            || paths::file_name(path).contains('.')
            || *size > MAX_SCRIPT_BYTES
        {
            return None;
        }
        let name = scripts::name_for_grammar(
            path,
            &self.workspace.read_start(path, scripts::FIRST_LINE_BYTES).ok()?,
        );
        let source = name
            .contains('.')
            .then(|| self.workspace.parse_source(&name, &self.workspace.read(path).ok()?).ok())??;
        Some(ParsedFile { path: path.clone(), stamp: *stamp, outcome: Ok(source) })
    }

    fn add_other(&mut self, file: &Changed, plan_lacks_it: bool) {
        let Changed { entry, old, role, skipped } = file;
        let path = &entry.path;
        old.iter().for_each(|old| self.writer.remove(path, old));
        let mut found = match role {
            FileRole::BehindLink => self.search(entry, "behind a symlink".to_owned(), true),
            FileRole::Unsearched { reason, is_transient } => Unoutlined {
                reason: reason.clone(),
                words: None,
                is_failing: *is_transient,
                ..Unoutlined::without_words(entry)
            },
            FileRole::Empty => Unoutlined::without_words(entry),
            FileRole::Listed | FileRole::Unknown => {
                self.search(entry, unread::unknown_kind(path), false)
            }
        };
        if *role == FileRole::Listed && packages::is_manifest(path) {
            let content = self.workspace.read(path);
            found.is_failing |= content.as_ref().is_err_and(is_transient);
            let manifest = packages::read(path, &content.unwrap_or_default());
            self.writer.changes.push(put(packages::TABLE, path.as_bytes(), &manifest));
        }
        self.writer.add_unoutlined(Unoutlined {
            is_listed: *role == FileRole::Listed,
            skipped: skipped.clone(),
            is_failing: found.is_failing || plan_lacks_it,
            ..found
        });
    }

    fn search<'e>(&self, entry: &'e FileEntry, reason: String, is_linked: bool) -> Unoutlined<'e> {
        let Self { workspace, .. } = self;
        let linked = is_linked.then(|| format!("{}/{}", workspace.root(), entry.path));
        let read = |length| workspace.read_start(linked.as_ref().unwrap_or(&entry.path), length);
        let (words, reason, is_failing) = match unread::search(&entry.path, entry.size, read) {
            Ok(WordScan::Words(words)) => (Some(words), reason, false),
            Ok(WordScan::TooLarge) => (None, "too large to search".to_owned(), false),
            Err(error) => (None, "cannot be read".to_owned(), is_transient(&error)),
        };
        Unoutlined { words, reason, is_failing, ..Unoutlined::without_words(entry) }
    }
}

/// Whether a retry may succeed. The other kinds of error will recur until the file changes.
pub(super) fn is_transient(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Failed | ErrorKind::NotFound)
}
