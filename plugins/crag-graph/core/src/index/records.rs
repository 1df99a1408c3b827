//! The stored form of the index's state and of each file.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::META;
use super::scope::Scope;
use super::segment::Segment;
use crate::Result;
use crate::ports::Tables;

/// The version of the stored format. An index with any other version is rebuilt.
const FORMAT: u8 = 12;

pub type FileId = u32;
/// A 1-based index into [`Head::guards`]. 0 means unconditional.
pub type GuardId = u32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Meta {
    format: u8,
    /// A random number that changes with each rebuild.
    pub epoch: u64,
    /// The number of commits since the last rebuild.
    pub generation: u64,
    /// The generation in which a build file last changed.
    pub plan_generation: u64,
    /// A digest of the grammars that made the outlines.
    pub grammars: u64,
    pub next_file: FileId,
    pub next_segment: u32,
    pub segments: Vec<Segment>,
    pub functions: u64,
    pub calls: u64,
    /// The number of files in each language.
    pub languages: BTreeMap<String, u64>,
    /// A digest of the files that need a retry, or 0 if there are none.
    pub failing: u64,
    /// Whether any symlink was followed.
    pub has_links: bool,
    /// The digest of the last walk of the whole tree, unless a later update has changed the index.
    pub listing: Option<u64>,
    /// The progress of an update that takes several commits, until its last one.
    pub unfinished: Option<Progress>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    /// Files read so far.
    pub done: u64,
    pub total: u64,
}

impl Meta {
    pub fn new(grammars: u64) -> Self {
        Self { format: FORMAT, grammars, ..Self::default() }.with_new_epoch()
    }

    pub fn with_new_epoch(self) -> Self {
        Self { epoch: RandomState::new().hash_one(self.grammars), ..self }
    }

    /// How many segments' search terms are still to be posted.
    pub fn pending_terms(&self) -> usize {
        self.segments.iter().filter(|it| it.terms.is_none()).count()
    }

    /// Returns `None` if there is no index, or if it has another format.
    pub fn read(tables: &dyn Tables) -> Result<Option<Self>> {
        let bytes = tables.get(META, b"")?.filter(|bytes| bytes.first() == Some(&FORMAT));
        Ok(bytes.and_then(|bytes| super::decode(&bytes).ok()))
    }
}

/// A file that the last update saw.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileRecord {
    pub stamp: u64,
    pub outlined: Option<OutlineSummary>,
    /// The id under which its words are posted, if it was not parsed.
    pub words: Option<FileId>,
    /// Whether it had a transient failure, and needs a retry.
    pub is_failing: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OutlineSummary {
    pub id: FileId,
    pub language: String,
    pub functions: u32,
    pub calls: u32,
}

/// The part of a file's outline that the preprocessor needs. It is small, since one answer may read
/// thousands.
#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    pub guards: Vec<Guard>,
    pub includes: Vec<Include>,
    /// How many functions each guard has.
    pub functions: Vec<(GuardId, u32)>,
    /// Whether its language has scopes, so that [`Body::scope`] is set.
    pub has_scope: bool,
    /// It is `None` for a language that the C preprocessor does not read.
    pub dialect: Option<Dialect>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    C,
    Cpp,
    Assembly,
}

impl Dialect {
    pub fn of(language: &str) -> Option<Self> {
        match language {
            "c" => Some(Self::C),
            "cpp" => Some(Self::Cpp),
            "assembly" => Some(Self::Assembly),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Guard {
    pub parent: GuardId,
    pub expression: Rc<str>,
    pub line: u32,
    pub is_branch: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Include {
    pub path: Rc<str>,
    pub kind: IncludeKind,
    pub line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum IncludeKind {
    System,
    Quoted,
    /// One possible path of a submodule's file. The include path is not searched for it.
    Submodule,
}

/// The part of a file's outline that holds its definitions and usages.
#[derive(Default, Serialize, Deserialize)]
pub struct Body {
    pub strings: String,
    pub definitions: Vec<Definition>,
    /// The usages, sorted by `within`.
    pub usages: Vec<Usage>,
    pub regions: Vec<Region>,
    /// Scope information, which every language but C has.
    pub scope: Option<Scope>,
}

/// A slice of [`Body::strings`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    pub start: u32,
    pub length: u32,
}

impl Body {
    pub fn text(&self, text: Text) -> &str {
        let start = text.start as usize;
        self.strings.get(start..start.saturating_add(text.length as usize)).unwrap_or_default()
    }

    pub fn usages_in(&self, definition: u32) -> &[Usage] {
        &self.usages[self.usage_range(definition)]
    }

    /// The usages of a definition that are on some lines.
    pub fn usages_on(&self, definition: u32, first_line: u32, last_line: u32) -> &[Usage] {
        let all = self.usages_in(definition);
        let rest = &all[all.partition_point(|usage| usage.line < first_line)..];
        &rest[..rest.partition_point(|usage| usage.line <= last_line)]
    }

    pub fn usage_range(&self, definition: u32) -> std::ops::Range<usize> {
        let start = self.usages.partition_point(|usage| usage.within < definition);
        start..start + self.usages[start..].partition_point(|usage| usage.within == definition)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DefinitionKind {
    Function,
    Macro,
    /// A variable, a type, or the file itself.
    #[default]
    Data,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: Text,
    pub owner: Text,
    pub signature: Text,
    pub line: u32,
    pub first_line: u32,
    pub last_line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UsageKind {
    Call,
    MemberCall,
    Macro,
    Reference,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    pub kind: UsageKind,
    pub name: Text,
    /// An index into [`Body::definitions`].
    pub within: u32,
    pub line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Region {
    pub guard: GuardId,
    pub first_line: u32,
    pub last_line: u32,
}
