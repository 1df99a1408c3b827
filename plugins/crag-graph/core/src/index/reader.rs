//! Reads the index, with caches that survive between calls and, where possible, across edits.

use std::any::Any;
use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_frontend::{Library, Source};
use mortise_kbuild::{Flag, Reason};
use rustc_hash::FxHashMap;

use super::build::{self, Listed, Summary};
use super::external::{Externals, is_external};
use super::kconfig::KconfigCache;
use super::made::MadeDefinitions;
use super::plans::ConfiguredPlan;
use super::postings::{Key, Posting};
use super::roots::Root;
use super::segment::{self, NameList};
use super::{Body, Dialect, FileId, FileRecord, Guard, GuardId, Head, Meta};
use crate::gaps::Gaps;
use crate::memo::Memo;
use crate::ports::Tables;
use crate::{Error, Result, index};

/// A written condition lists at most this many guards. The state of the code still uses them all.
pub const MAX_TERMS: usize = 48;
pub(super) const MAX_BODIES: usize = 1024;
/// Past this size, the scanned C files are dropped and read again as they are needed.
const MAX_LIBRARY_BYTES: usize = 192 << 20;
const MAX_CACHED_POSTINGS: usize = 2_000_000;

/// A caching reader of the index. A failed read returns an empty result and records the error, so
/// that evaluation needs no error path. The caller must check for it with [`IndexReader::detach`].
#[derive(Default)]
pub struct IndexReader {
    tables: RefCell<Option<Rc<dyn Tables>>>,
    first_error: RefCell<Option<Error>>,
    meta: RefCell<Meta>,
    pub externals: Externals,
    pub gaps: Gaps,
    pub roots: Vec<Root>,
    // These are valid until the next commit.
    paths: Memo<FileId, Option<Rc<str>>>,
    ids: Memo<String, Option<FileId>>,
    pub(super) packages: RefCell<Option<Rc<super::packages::Packages>>>,
    // These are valid until the build plan changes.
    summary: RefCell<Option<Rc<Summary>>>,
    listed: Memo<FileId, Option<Rc<Listed>>>,
    flag_sets: Memo<u32, Rc<[Flag]>>,
    /// Every listed source, once something has needed most of them.
    all_listed: RefCell<Option<FxHashMap<String, Rc<Listed>>>>,
    pub(super) plans: Memo<u64, Rc<ConfiguredPlan>>,
    pub(super) kconfig: KconfigCache,
    // These are valid until the index is rebuilt.
    heads: Memo<FileId, Rc<ParsedHead>>,
    bodies: Memo<FileId, Rc<Body>>,
    pub(super) lines: Memo<FileId, Rc<super::lines::Lines>>,
    pub(super) mentions: Memo<FileId, Rc<super::mentions::Mentions>>,
    postings: Memo<Key, CachedPostings>,
    cached_postings: Cell<usize>,
    library: RefCell<Rc<Library>>,
    pub(crate) made: MadeDefinitions,
}

#[derive(Clone)]
struct CachedPostings {
    generation: u64,
    /// Files from this id on were added later.
    next_file: FileId,
    list: Rc<dyn Any>,
}

/// A [`Head`] whose guard expressions are parsed on first use.
pub struct ParsedHead {
    head: Head,
    expressions: Vec<OnceCell<Cond>>,
}

impl Deref for ParsedHead {
    type Target = Head;

    fn deref(&self) -> &Head {
        &self.head
    }
}

impl From<Head> for ParsedHead {
    fn from(head: Head) -> Self {
        Self { expressions: vec![OnceCell::new(); head.guards.len()], head }
    }
}

impl ParsedHead {
    pub fn guard(&self, id: GuardId) -> Option<&Guard> {
        self.guards.get((id as usize).checked_sub(1)?).filter(|guard| guard.parent < id)
    }

    pub fn expression(&self, id: GuardId) -> Cond {
        let parsed = |guard: &Guard| {
            self.expressions[id as usize - 1].get_or_init(|| Cond::parse(&guard.expression))
        };
        self.guard(id).map_or(Cond::True, |guard| parsed(guard).clone())
    }
}

impl IndexReader {
    /// Reads from `tables` until [`IndexReader::detach`]. After a rebuild, use a new reader
    /// instead.
    pub fn attach(&self, tables: Rc<dyn Tables>, meta: Meta) {
        if meta.generation != self.meta().generation {
            self.paths.clear();
            self.ids.clear();
            self.packages.take();
        }
        if meta.pending_terms() != self.meta().pending_terms() {
            self.postings.clear();
        }
        if meta.plan_generation != self.meta().plan_generation {
            self.summary.take();
            self.listed.clear();
            self.flag_sets.clear();
            self.all_listed.take();
            self.plans.clear();
            self.kconfig.clear();
        }
        self.meta.replace(meta);
        self.tables.replace(Some(tables));
    }

    /// Fails if any read since [`IndexReader::attach`] failed. The reader must then be discarded.
    pub fn detach(&self) -> Result<()> {
        self.tables.take();
        let of_roots: Vec<Result<()>> = self.roots.iter().map(|it| it.reader.detach()).collect();
        self.first_error.take().map_or(Ok(()), Err).and(of_roots.into_iter().collect())
    }

    pub fn meta(&self) -> Ref<'_, Meta> {
        self.meta.borrow()
    }

    pub fn read<T: Default>(&self, read: impl FnOnce(&dyn Tables) -> Result<T>) -> T {
        let Some(tables) =
            self.tables.borrow().clone().filter(|_| self.first_error.borrow().is_none())
        else {
            return T::default();
        };
        read(&*tables).unwrap_or_else(|error| {
            self.first_error.replace(Some(error));
            T::default()
        })
    }

    fn known_path(&self, file: FileId) -> Option<Rc<str>> {
        self.paths.get_or(file, || match self.in_root(file) {
            Some((root, own)) => root.reader.known_path(own).map(|it| root.absolute(&it).into()),
            None => self.read(|tables| index::get(tables, index::FILES, &file.to_be_bytes())),
        })
    }

    pub fn path(&self, file: FileId) -> Rc<str> {
        if is_external(file) {
            return self.externals.path(file);
        }
        self.known_path(file).unwrap_or_default()
    }

    pub fn file_at(&self, path: &str) -> Option<FileId> {
        if let Some((root, own)) = self.root_of(path) {
            return root.reader.file_at(&own).map(|it| root.id(it));
        }
        self.ids.get(path).unwrap_or_else(|| {
            let known: Option<FileRecord> =
                self.read(|tables| index::get(tables, index::PATHS, path.as_bytes()));
            self.ids
                .set(path.to_owned(), known.and_then(|known| known.outlined).map(|file| file.id))
        })
    }

    /// Whether the workspace has this source, build file or manifest.
    pub(crate) fn is_recorded(&self, path: &str) -> bool {
        self.read(|tables| tables.get(index::PATHS, path.as_bytes())).is_some()
    }

    pub fn has_directory(&self, path: &str) -> bool {
        let (start, end) = (format!("{path}/"), format!("{path}0"));
        !self
            .read(|tables| tables.scan(index::PATHS, start.as_bytes(), Some(end.as_bytes()), 1))
            .is_empty()
    }

    /// The recorded files whose paths start with `prefix`, in order.
    pub fn known_files(&self, prefix: &str) -> Vec<(Rc<str>, FileRecord)> {
        self.read(|tables| {
            let mut files = Vec::new();
            tables.each_with_prefix(index::PATHS, prefix.as_bytes(), |entry| {
                let (path, known): (Rc<str>, FileRecord) =
                    (String::from_utf8_lossy(&entry.key).into(), index::decode(&entry.value)?);
                if let Some(file) = &known.outlined {
                    self.paths.set(file.id, Some(path.clone()));
                }
                files.push((path, known));
                Ok(())
            })?;
            Ok(files)
        })
    }

    pub fn head(&self, file: FileId) -> Rc<ParsedHead> {
        if is_external(file) {
            return Rc::new(Head { dialect: Some(Dialect::C), ..Head::default() }.into());
        }
        self.heads.get_or(file, || Rc::new(self.record::<Head>(index::HEADS, file).into()))
    }

    /// Reads all heads in one pass, for an answer that needs most of them.
    pub(crate) fn load_heads(&self) {
        self.read(|tables| {
            tables.each_with_prefix(index::HEADS, b"", |entry| {
                let file = entry
                    .key
                    .try_into()
                    .map(FileId::from_be_bytes)
                    .map_err(|_| index::damaged())?;
                if self.heads.get(&file).is_none() {
                    self.heads.put(file, Rc::new(index::decode::<Head>(&entry.value)?.into()));
                }
                Ok(())
            })
        });
    }

    pub fn body(&self, file: FileId) -> Rc<Body> {
        if is_external(file) {
            return Rc::default();
        }
        self.bodies.limit(MAX_BODIES);
        self.bodies.get_or(file, || Rc::new(self.record(index::BODIES, file)))
    }

    /// The C files that have been scanned. A unit keeps the library that it was made with.
    pub(crate) fn library(&self) -> Rc<Library> {
        let mut library = self.library.borrow_mut();
        if library.size() > MAX_LIBRARY_BYTES {
            *library = Rc::default();
        }
        library.clone()
    }

    pub(crate) fn source(&self, file: FileId) -> Option<Rc<Source>> {
        self.library().load(file, || self.text(file))
    }

    pub(super) fn record<T: Default + serde::de::DeserializeOwned>(
        &self,
        table: &str,
        file: FileId,
    ) -> T {
        if let Some((root, own)) = self.in_root(file) {
            return root.reader.record(table, own);
        }
        self.read(|tables| {
            index::get(tables, table, &file.to_be_bytes())?.ok_or_else(index::damaged)
        })
    }

    /// A guard and those around it, outermost first.
    pub fn guard_chain(&self, file: FileId, guard: GuardId) -> Vec<GuardId> {
        self.guards_until(file, guard, |_| false)
    }

    /// The innermost `MAX_TERMS` guards around `guard`, outermost first. Each `#elif` lengthens
    /// the chain, so reading all of it for every branch would take quadratic time.
    pub fn nearest_guards(&self, file: FileId, guard: GuardId) -> Vec<GuardId> {
        let mut counts = 0..MAX_TERMS;
        self.guards_until(file, guard, |_| counts.next().is_none())
    }

    /// The guards around `guard`, outermost first, stopping before the nearest one that `is_end`
    /// accepts.
    pub fn guards_until(
        &self,
        file: FileId,
        guard: GuardId,
        mut is_end: impl FnMut(GuardId) -> bool,
    ) -> Vec<GuardId> {
        if guard == 0 {
            return Vec::new();
        }
        let head = self.head(file);
        let outward =
            std::iter::successors(Some(guard), |&id| head.guard(id).map(|guard| guard.parent));
        let mut chain: Vec<GuardId> = outward.take_while(|&id| id != 0 && !is_end(id)).collect();
        chain.reverse();
        chain
    }

    /// The postings of the files that exist now, grouped by file.
    pub fn postings<P: Posting + Clone>(&self, name: &str) -> Rc<Vec<(FileId, P)>> {
        let (key, meta) = (P::key(name), self.meta());
        let cached = self.postings.get(&key).and_then(|cached| {
            Some((
                cached.generation,
                cached.next_file,
                cached.list.downcast::<Vec<(FileId, P)>>().ok()?,
            ))
        });
        let is_new = cached.is_none();
        let (mut list, known_below) = match cached {
            Some((generation, _, list)) if generation == meta.generation => return list,
            Some((_, next_file, list)) => (list.to_vec(), next_file),
            None => (Vec::new(), 0),
        };
        let mut newer = Vec::new();
        let segments = meta.segments.iter().filter(|segment| segment.file_bound > known_below);
        for id in segments.filter_map(|it| if P::IS_TERM { it.terms } else { Some(it.id) }) {
            self.read(|tables| segment::look_up(tables, id, key, &mut newer));
        }
        list.extend(newer.into_iter().filter(|(file, _)| *file >= known_below));
        // Only a segment that has lost files can hold postings that are stale.
        let may_be_gone = |file: FileId| {
            let segment = meta.segments.iter().find(|segment| file < segment.file_bound);
            file < known_below || segment.is_none_or(|segment| segment.removed_files > 0)
        };
        list.retain(|&(file, _)| !may_be_gone(file) || self.known_path(file).is_some());

        for root in self.roots.iter().filter(|_| is_new) {
            list.extend(
                root.reader
                    .postings::<P>(name)
                    .iter()
                    .map(|(file, it)| (root.id(*file), it.clone())),
            );
        }

        if self.cached_postings.replace(self.cached_postings.get() + list.len() + 4)
            > MAX_CACHED_POSTINGS
        {
            self.postings.clear();
            self.cached_postings.set(0);
        }
        let list = Rc::new(list);
        self.postings.set(
            key,
            CachedPostings {
                generation: meta.generation,
                next_file: meta.next_file,
                list: list.clone(),
            },
        );
        list
    }

    /// Each segment's list of names, one on each line. Names may repeat, or no longer exist.
    pub fn names(&self, list: NameList) -> Vec<String> {
        self.meta()
            .segments
            .iter()
            .map(|segment| self.read(|tables| segment::names(tables, segment.id, list)))
            .collect()
    }

    /// The stored plan. Under a config, use the preprocessor's.
    pub fn build(&self) -> Rc<Summary> {
        let read = || Rc::new(self.with_builds_of_roots(self.read(build::summary)));
        self.summary.borrow_mut().get_or_insert_with(read).clone()
    }

    pub(crate) fn listed(&self, file: FileId) -> Option<Rc<Listed>> {
        self.listed.get_or(file, || match (self.in_root(file), &*self.all_listed.borrow()) {
            (Some((root, own)), _) => root.reader.listed(own).map(|it| Rc::new(root.listed(&it))),
            (None, Some(all)) => all.get(&*self.path(file)).cloned(),
            (None, None) => {
                self.read(|tables| build::listed(tables, &self.path(file))).map(Rc::new)
            }
        })
    }

    /// Reads the whole plan in one pass, for an answer that needs most of it.
    pub(crate) fn load_listed(&self) {
        let read =
            || self.listed_with("").into_iter().map(|(path, it)| (path, Rc::new(it))).collect();
        self.all_listed.borrow_mut().get_or_insert_with(read);
    }

    /// The workspace's listed sources whose conditions have this text.
    pub(crate) fn listed_with(&self, text: &str) -> Vec<(String, Listed)> {
        self.read(|tables| build::listed_with(tables, text))
    }

    pub(crate) fn reasons(&self, file: FileId) -> Vec<Reason> {
        match self.in_root(file) {
            Some((root, own)) => {
                root.reader.reasons(own).into_iter().map(|it| root.reason(it)).collect()
            }
            None => self.read(|tables| build::reasons(tables, &self.path(file))),
        }
    }

    pub(crate) fn flag_set(&self, id: u32) -> Rc<[Flag]> {
        self.flag_sets.get_or(id, || match self.in_root(id) {
            Some((root, own)) => root.reader.flag_set(own).iter().map(|it| root.flag(it)).collect(),
            None => self.read(|tables| build::flag_set(tables, id)).into(),
        })
    }
}
