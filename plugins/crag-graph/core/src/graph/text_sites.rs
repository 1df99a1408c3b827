//! The sites that only the text shows: macros that are used without parentheses, and included
//! files that are not indexed.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sites::{Cause, Leads, Site};
use super::{CallGraph, FunctionId};
use crate::index::postings::{InMacro, Included, IncludedSource, Used};
use crate::index::unread::unread_with;
use crate::index::{DefinitionKind, FileId, UsageKind};
use crate::paths;

/// A macro's arguments are looked for on this many lines, starting at its name.
const ARGUMENT_LINES: u32 = 6;
const MAX_PASSES: usize = 24;

pub type Lines = Rc<[(FileId, u32)]>;

impl CallGraph {
    /// Whether an object-like macro can do anything but rename what is called or stored. The index
    /// has those uses already.
    pub(super) fn may_be_bare(&self, file: FileId, by: &InMacro) -> bool {
        !by.is_alias
            && !self.preprocessor.is_left_out(file)
            && !self.preprocessor.is_ruled_out(file, by.guard)
    }

    /// Searches the files that can see these object-like macros, each given with its file.
    pub(super) fn bare_uses(&self, macros: &[(Rc<str>, FileId)]) -> Vec<Site> {
        let mut sites = Vec::new();
        let mut by_file = FxHashMap::<FileId, Vec<&Rc<str>>>::default();
        let new = macros.iter().filter(|it| self.bare_uses.get(*it).is_none());
        for (name, header) in new {
            self.preprocessor
                .users_of(*header)
                .iter()
                .for_each(|&file| by_file.entry(file).or_default().push(name));
        }
        let mut found = FxHashMap::<&Rc<str>, Vec<(FileId, u32)>>::default();
        self.preprocessor.add_work(by_file.len() / 4);
        for (file, names) in by_file {
            let Some(text) = self.index.text(file) else { continue };
            // Each name takes a pass of its own, unless one pass over the words costs less.
            let present = (names.len() > MAX_PASSES).then(|| words_of(&text));
            for name in names
                .into_iter()
                .filter(|it| present.as_ref().is_none_or(|all| all.contains(it.as_bytes())))
            {
                let lines = lines_with(&text, name).into_iter().map(|line| (file, line));
                found.entry(name).or_default().extend(lines);
            }
        }
        for key @ (name, _) in macros {
            let lines = self
                .bare_uses
                .get_or(key.clone(), || found.get(name).cloned().unwrap_or_default().into());
            sites.extend(
                lines.iter().filter_map(|&(file, line)| {
                    self.site_at(file, line, Cause::Macro(name.clone()))
                }),
            );
        }
        sites
    }

    /// The site for a line, unless it is part of a `#define`.
    fn site_at(&self, file: FileId, line: u32, cause: Cause) -> Option<Site> {
        let around = self
            .index
            .definitions_on(file, line, line)
            .into_iter()
            .max_by_key(|(_, it)| it.first_line);
        let within = around.map_or(
            self.index.body(file).definitions.len().saturating_sub(1) as u32,
            |(index, _)| index,
        );
        let holder = self.definition(FunctionId { file, index: within });
        let guard = self.index.guard_of_line(file, line);
        let used = Used {
            kind: UsageKind::Macro,
            line,
            guard,
            within,
            within_kind: holder.kind,
            within_guard: holder.guard,
        };
        let is_code =
            holder.kind == DefinitionKind::Function || !self.chunks_on(file, line, line).is_empty();
        is_code.then_some(Site { file, used, cause })
    }

    /// The sites in included files that no grammar takes, such as `devices.inc`. Such a file may
    /// hold functions, or be a part of one, so both its own lines and each `#include` count.
    pub(super) fn included_sites(&self, name: &str, leads: &Leads) -> Vec<Site> {
        let mut sites = Vec::new();
        if self.unindexed_includes().is_empty() {
            return sites;
        }
        let words = leads.names().map(|it| &**it).chain((!name.is_empty()).then_some(name));
        for (word, file) in words
            .flat_map(|word| self.included_files_with(word).into_iter().map(move |it| (word, it)))
        {
            let lines = self.index.text(file).map_or(Vec::new(), |text| lines_with(&text, word));
            sites.extend(
                lines.into_iter().filter_map(|line| self.site_at(file, line, Cause::Pasted)),
            );
            let includes = self.preprocessor.inclusions(file).into_iter();
            sites.extend(
                includes.filter_map(|it| self.site_at(it.includer, it.line, Cause::Pasted)),
            );
        }
        sites
    }

    /// The names of the files that something includes, and that are not C by their ending.
    pub(super) fn unindexed_includes(&self) -> &FxHashSet<String> {
        self.unindexed_includes.get_or_init(|| {
            let included = self.index.postings::<IncludedSource>("");
            let is_c = |file: FileId| self.index.head(file).dialect.is_some();
            let is_foreign = |name: &str| name.contains('.') && !mortise_kbuild::is_source(name);
            included
                .iter()
                .filter(|(file, it)| is_foreign(&it.file_name) && is_c(*file))
                .map(|(_, it)| it.file_name.clone())
                .collect()
        })
    }

    fn included_files_with(&self, word: &str) -> Vec<FileId> {
        self.included_words
            .get(word)
            .unwrap_or_else(|| self.included_words.set(word.into(), self.find_included_files(word)))
    }

    fn find_included_files(&self, word: &str) -> Vec<FileId> {
        let unread = self.index.read(|tables| unread_with(tables, &self.index.meta(), word));
        let included = unread
            .iter()
            .filter(|it| self.unindexed_includes().contains(paths::file_name(&it.path)));
        included.filter_map(|it| self.index.externals.load(&it.path)).collect()
    }

    /// Whether one of `starts` is written near a site, so that it may be an argument there. If it
    /// is only a part of `whole`, the rest must be written there too.
    pub(super) fn has_argument(&self, site: &Site, starts: &[&str], whole: &str) -> bool {
        let is_written = self.read_arguments(site, |words| {
            let has_end =
                || words.iter().any(|it| it.len() < whole.len() && whole.as_bytes().ends_with(it));
            starts.iter().any(|start| {
                words.contains(&start.as_bytes()) && (start.len() >= whole.len() || has_end())
            })
        });
        is_written == Some(true) || self.includes_list(site)
    }

    /// Reads the words that may be the arguments at a site.
    pub(super) fn read_arguments<T>(
        &self,
        site: &Site,
        read: impl FnOnce(&[&[u8]]) -> T,
    ) -> Option<T> {
        let source = self.index.source(site.file)?;
        Some(read(&source.words_on(site.used.line, site.used.line + ARGUMENT_LINES)))
    }

    /// Whether a site is the `#include` of a list.
    pub(super) fn includes_list(&self, site: &Site) -> bool {
        let head = self.index.head(site.file);
        let list = head.includes.iter().find(|it| it.line == site.used.line);
        list.is_some_and(|it| {
            !self.index.postings::<Included>(paths::file_name(&it.path)).is_empty()
        })
    }
}

fn words_of(text: &[u8]) -> FxHashSet<&[u8]> {
    text.split(|&byte| !mortise_cpp::runs::is_word_byte(byte))
        .filter(|word| !word.is_empty())
        .collect()
}

/// The lines on which `word` occurs as a whole word.
fn lines_with(text: &[u8], word: &str) -> Vec<u32> {
    let is_word_byte =
        |at: usize| text.get(at).is_some_and(|&it| mortise_cpp::runs::is_word_byte(it));
    let (mut lines, mut line, mut counted) = (Vec::new(), 1, 0);
    for at in memchr::memmem::find_iter(text, word)
        .filter(|&at| !is_word_byte(at.wrapping_sub(1)) && !is_word_byte(at + word.len()))
    {
        line += memchr::memchr_iter(b'\n', &text[counted..at]).count() as u32;
        counted = at;
        lines.push(line);
    }
    lines.dedup();
    lines
}
