//! Resolves each `#include` to a file.

use std::rc::Rc;

use mortise_cpp::Symbol;
use mortise_frontend::Header;
use mortise_kbuild::{Effect, Flag};
use rustc_hash::FxHashSet;

use super::unit::{Unit, UnitId};
use super::{Mode, Preprocessor};
use crate::config::database::Command;
use crate::index::postings::Named;
use crate::index::{FileId, Include, IncludeKind};
use crate::paths::{self, is_absolute};

/// The headers that Kconfig makes from a config.
const KCONFIG_HEADERS: [&str; 2] = ["autoconf.h", "sdkconfig.h"];

/// What Kbuild's flags say about includes.
#[derive(Default)]
pub struct SearchPath {
    directories: Vec<String>,
    /// Pairs of prefixes, such as `asm/` and `asm-generic/`, to try last.
    aliases: Vec<(String, String)>,
    forced: Vec<String>,
}

/// The files that an include may resolve to.
pub enum IncludeTargets {
    Found(FileId),
    /// The search path does not have it, and these are the nearest files with that name, if any.
    Nearest(Vec<FileId>),
}

impl IncludeTargets {
    pub fn files(&self) -> &[FileId] {
        match self {
            Self::Found(file) => std::slice::from_ref(file),
            Self::Nearest(files) => files,
        }
    }
}

impl Preprocessor {
    /// The file that an include means, where that is the same in every unit.
    pub(super) fn common_target(&self, file: FileId, header: Header) -> Option<FileId> {
        self.common_includes.get_or((file, header), || {
            let path = self.index.path(file);
            let beside = || self.file_in(paths::directory(&path), header.path.as_str());
            let from_top = || self.find_from_top(self.kbuild_top(&path)?, header.path);
            match header {
                Header { is_next: true, .. } => None,
                Header { is_quoted: true, .. } => beside().or_else(from_top),
                _ => from_top(),
            }
        })
    }

    /// The Kbuild tree whose flags apply to this path. There is none under a compilation database.
    pub(crate) fn kbuild_top(&self, path: &str) -> Option<usize> {
        self.config.database().map_or_else(|| self.top_of(path), |_| None)
    }

    fn find_from_top(&self, top: usize, included: Symbol) -> Option<FileId> {
        self.top_includes
            .get_or((top, included), || self.find_on(&self.top_search_path(top), included.as_str()))
    }

    fn top_search_path(&self, top: usize) -> Rc<SearchPath> {
        self.search_paths.get_or(top, || {
            let mut search = SearchPath::default();
            // If no architecture is chosen, following all of them would mix their macros.
            self.extend_search(&mut search, &self.build().tops[top].flags, true);
            Rc::new(search)
        })
    }

    /// What Kbuild's flags for the unit's source file add.
    fn own_search_path<'u>(&self, unit: &'u Unit) -> &'u SearchPath {
        unit.search.get_or_init(|| {
            let mut search = SearchPath::default();
            for &set in self.listed(unit.id.root).iter().flat_map(|listed| &listed.flag_sets) {
                self.extend_search(&mut search, &self.flag_set(set), false);
            }
            search
        })
    }

    fn extend_search(&self, search: &mut SearchPath, flags: &[Flag], only_certain: bool) {
        for flag in flags
            .iter()
            .filter(|flag| !matches!(flag.effect, Effect::Define { .. } | Effect::Undefine(_)))
        {
            let holds = self.resolve_options(&flag.condition, Mode::Configured);
            match &flag.effect {
                _ if holds.is_false() || (only_certain && !holds.is_true()) => {}
                Effect::IncludeDirectory(directory) => search.directories.push(directory.clone()),
                Effect::IncludeAlias { from, to } if holds.is_true() && self.config.is_closed() => {
                    search.aliases.push((from.clone(), to.clone()));
                }
                Effect::ForcedInclude(path) => search.forced.push(path.clone()),
                _ => {}
            }
        }
    }

    pub(super) fn command(&self, unit: UnitId) -> Option<&Command> {
        self.config.database()?.commands.get(unit.command as usize)
    }

    /// The headers that `-include` puts before the unit's first line, each with its file if found.
    pub(super) fn forced_includes(&self, unit: &Unit) -> Vec<(Rc<str>, Option<FileId>)> {
        if let Some(command) = self.command(unit.id) {
            let find = |path: &String| {
                let directories =
                    [&command.directory].into_iter().chain(directories(command, true));
                (
                    path.as_str().into(),
                    directories.into_iter().find_map(|it| self.file_in(it, path)),
                )
            };
            return command.forced_includes.iter().map(find).collect();
        }
        let top = self.top_of(&self.index.path(unit.id.root)).map(|top| self.top_search_path(top));
        let (top, own) = (top.unwrap_or_default(), self.own_search_path(unit));
        let find = |path: &String| {
            let on_path = || self.find_on(&top, path).or_else(|| self.find_on(own, path));
            (path.as_str().into(), self.index.file_at(path).or_else(on_path))
        };
        top.forced.iter().chain(&own.forced).map(find).collect()
    }

    /// Joins a path as the index would have it: relative in the workspace, and absolute in a root.
    fn located(&self, directory: &str, path: &str) -> Option<String> {
        match is_absolute(path) || is_absolute(directory) {
            true => Some(
                self.index.shortened(&paths::join(directory, &paths::with_forward_slashes(path))),
            ),
            false => paths::join_in_tree(directory, path),
        }
    }

    fn indexed_in(&self, directory: &str, path: &str) -> Option<FileId> {
        let path = self.located(directory, path)?;
        self.generated_header(&path).or_else(|| self.index.file_at(&path))
    }

    /// Finds `path` relative to `directory`. A header outside the index counts only under a
    /// compilation database, since otherwise a generated one on disk may belong to another config.
    pub(super) fn file_in(&self, directory: &str, path: &str) -> Option<FileId> {
        match self.config.database() {
            Some(database) if is_absolute(path) => {
                self.index.file_on_disk("", &database.locate(&self.index.externals.root(), path))
            }
            Some(_) => self.index.file_on_disk(directory, &path.replace('\\', "/")),
            None if paths::is_header(path) || is_absolute(path) => self.indexed_in(directory, path),
            None => {
                let path = self.located(directory, path)?;
                self.index.file_on_disk(paths::directory(&path), paths::file_name(&path))
            }
        }
    }

    fn find_on(&self, search: &SearchPath, included: &str) -> Option<FileId> {
        let find = |path: &str| {
            search.directories.iter().find_map(|directory| self.file_in(directory, path))
        };
        let by_alias =
            |(from, to): &(String, String)| find(&format!("{to}{}", included.strip_prefix(from)?));
        find(included).or_else(|| search.aliases.iter().find_map(by_alias))
    }

    fn find_by_command(&self, unit: UnitId, includer: FileId, header: Header) -> Option<FileId> {
        let (command, path) = (self.command(unit)?, header.path.as_str());
        let find = |skipped| {
            directories(command, header.is_quoted)
                .skip(skipped)
                .find_map(|it| self.file_in(it, path))
        };
        if !header.is_next {
            return self.command_includes.get_or((unit.command, header), || find(0));
        }
        // The search goes on after the directory in which the includer was found.
        let (own, all) =
            (self.index.path(includer), directories(command, header.is_quoted).enumerate());
        let holding = all.filter(|(_, it)| paths::is_within(&own, it));
        let innermost = holding.max_by_key(|(index, it)| {
            (paths::join(it, path) == *own, it.len(), std::cmp::Reverse(*index))
        });
        find(innermost.map_or(0, |(index, _)| index + 1))
    }

    /// The files that one of the includes in `file`'s outline may resolve to in this unit.
    pub(super) fn included(&self, unit: &Unit, file: FileId, include: &Include) -> IncludeTargets {
        match header_of(include) {
            Some(header) => self.find_header(unit, file, header),
            None => IncludeTargets::Nearest(Vec::from_iter(
                self.indexed_in(paths::directory(&self.index.path(file)), &include.path),
            )),
        }
    }

    /// Whether the compiler would find the header, if that is known.
    pub(super) fn has_header(&self, unit: &Unit, file: FileId, header: Header) -> Option<bool> {
        let top = self.kbuild_top(&self.index.path(file)).filter(|_| self.is_in_cmake_tree(file));
        if let Some(top) = top.filter(|_| self.find_by_flags(unit, file, header).is_none()) {
            // A file of that name may belong to a component that is left out, or to another chip.
            let build = self.build();
            let offers = |flag: &&Flag| matches!(&flag.effect, Effect::IncludeDirectory(it) if self.file_in(it, header.path.as_str()).is_some());
            let is_off =
                |it: &Flag| self.resolve_options(&it.condition, Mode::Configured).is_false();
            let mut offered = build.tops[top].flags.iter().filter(offers).peekable();
            return (offered.peek().is_some() && offered.all(is_off)).then_some(false);
        }
        match self.find_header(unit, file, header) {
            IncludeTargets::Found(_) => Some(true),
            IncludeTargets::Nearest(_) => {
                self.compiler(unit.id).has_system_headers().then_some(false)
            }
        }
    }

    fn find_by_flags(&self, unit: &Unit, file: FileId, header: Header) -> Option<FileId> {
        let included = header.path.as_str();
        let on_own_path = || {
            let may_exist = !paths::is_header(included)
                || !self.index.postings::<Named>(paths::file_name(included)).is_empty();
            let own = (self.config.database().is_none() && may_exist)
                .then(|| self.own_search_path(unit))?;
            if !header.is_next {
                return self.find_on(own, included);
            }
            let top =
                self.top_of(&self.index.path(unit.id.root)).map(|it| self.top_search_path(it));
            let directories =
                own.directories.iter().chain(top.iter().flat_map(|it| &it.directories));
            let all: Vec<FileId> =
                directories.filter_map(|it| self.file_in(it, included)).collect();
            all.get(all.iter().rposition(|&it| it == file).map_or(0, |it| it + 1)).copied()
        };
        self.common_target(file, header)
            .or_else(|| self.find_by_command(unit.id, file, header))
            .or_else(on_own_path)
    }

    pub(super) fn find_header(&self, unit: &Unit, file: FileId, header: Header) -> IncludeTargets {
        if let Some(found) = self.find_by_flags(unit, file, header) {
            return IncludeTargets::Found(found);
        }
        let included = header.path.as_str();
        let named = self.index.postings::<Named>(paths::file_name(included));
        let (from, has_database) = (self.index.path(file), self.config.database().is_some());
        if !header.is_quoted && (has_database || self.top_of(&from).is_some()) {
            return IncludeTargets::Nearest(Vec::new());
        }
        let files = named.iter().map(|&(other, _)| (other, self.index.path(other)));
        let fitting = files.filter(|(other, path)| *other != file && fits(path, included));
        let ranked: Vec<(usize, FileId)> =
            fitting.map(|(other, path)| (paths::shared_depth(&from, &path), other)).collect();
        let best = ranked.iter().map(|(shared_depth, _)| *shared_depth).max();
        let nearest = ranked.iter().filter(|(shared_depth, _)| Some(*shared_depth) == best);
        match nearest.map(|(_, other)| *other).collect::<Vec<_>>()[..] {
            // With no flags to go by, the one nearest file is the best that can be known.
            [only] if !has_database => IncludeTargets::Found(only),
            ref several => IncludeTargets::Nearest(several.to_vec()),
        }
    }

    /// Whether the loaded config replaces a missing header of this name, such as `autoconf.h`.
    pub(super) fn is_config_header_name(&self, included: &str) -> bool {
        let (name, file) = (paths::file_name(included), self.config.file.as_ref());
        file.filter(|file| file.database.is_none()).is_some_and(|file| {
            KCONFIG_HEADERS.contains(&name)
                || file.source.paths.iter().any(|it| name == paths::file_name(it))
        })
    }

    /// Whether `header` was generated for another config, and so is replaced by the loaded one. A
    /// header that merely shares the name, such as a library's own `config.h`, defines different
    /// macros.
    pub(super) fn is_replaced_by_config(&self, header: FileId) -> bool {
        self.replaced_headers.get_or(header, || {
            let path = self.index.path(header);
            let config = self.config.file.as_ref().filter(|_| self.is_config_header_name(&path));
            let Some((config, source)) =
                config.and_then(|it| Some((it, self.index.source(header)?)))
            else {
                return false;
            };
            let own: FxHashSet<Symbol> = source.macro_names().collect();
            let shared = own.iter().filter(|name| self.config.governs(name.as_str())).count();
            let is_generated = paths::file_name(paths::directory(&path)) == "generated";
            config.source.paths.iter().all(|it| **it != *path)
                && (is_generated || 2 * shared >= own.len().min(config.defines.len()).max(1))
        })
    }
}

fn directories(command: &Command, is_quoted: bool) -> impl Iterator<Item = &String> {
    command.quote_directories.iter().filter(move |_| is_quoted).chain(&command.include_directories)
}

/// The header that an include names. A submodule has none.
pub(super) fn header_of(include: &Include) -> Option<Header> {
    let (path, is_quoted) = (Symbol::new(&*include.path), include.kind == IncludeKind::Quoted);
    (include.kind != IncludeKind::Submodule).then_some(Header { path, is_quoted, is_next: false })
}

/// Whether an include of `included` could resolve to `path`, given a suitable search path.
pub(super) fn fits(path: &str, included: &str) -> bool {
    paths::ends_with(path, included.trim_start_matches(['.', '/']))
        || (is_absolute(included) && paths::ends_with(included, path))
}
