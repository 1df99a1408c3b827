//! Encodes one outline as stored records and postings.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::encode_scope::{self, Poster, is_function};
use super::postings::{
    Alias, Defined, InMacro, Included, IncludedSource, MacroChange, MacroEvent, Named, Positional,
    Posting, Stored, Tested, Used,
};
use super::segment::{NameList, SegmentBuilder};
use super::terms::{Description, describe};
use super::{
    Body, Definition, DefinitionKind, Dialect, FileId, Guard, Head, Include, IncludeKind, Region,
    Text, Usage, UsageKind, macro_bodies,
};
use crate::paths;
use crate::ports::outline::{self, DependencyKind, GuardKind, MacroKind, Outline};

/// The qualifier of a reference in braces that no designator precedes.
const POSITIONAL: &str = "{";
const MAX_RESERVED: usize = 1 << 20;

static OPTION_PREFIX: LazyLock<Finder> = LazyLock::new(|| Finder::new("CONFIG_"));

pub struct Encoded<'a> {
    pub descriptions: Vec<Description<'a>>,
    pub head: Head,
    pub body: Body,
    pub mentions: super::mentions::Mentions,
    pub functions: u32,
    pub calls: u32,
}

/// Encodes an outline. A grammar is untrusted, so this returns `None` if any index is out of range.
pub fn encode<'a>(
    path: &str,
    file: FileId,
    (language, outline): (&str, &'a Outline),
    postings: &mut SegmentBuilder,
) -> Option<Encoded<'a>> {
    let texts = outline.texts();
    if !is_valid(outline, texts.len()) {
        return None;
    }
    let mut encoder = Encoder { file, outline, texts, postings };
    let head = Head { dialect: Dialect::of(language), ..head(outline, &encoder.texts) };
    let body = encoder.body(path, language);
    encoder.post_definitions(&body);
    encoder.post_usages(&body);
    encoder.post_directives(path, &head);
    if let Some(scope) = &body.scope {
        Poster { path, file, body: &body, scope, postings: encoder.postings }.post(outline);
    }
    let mentions =
        super::mentions::encode(file, (outline, &encoder.texts), &body, encoder.postings);
    let functions = head.functions.iter().map(|(_, count)| count).sum();
    let is_call = |usage: &&Usage| match body.scope {
        Some(_) => matches!(usage.kind, UsageKind::Call | UsageKind::MemberCall),
        None => {
            usage.kind == UsageKind::Call
                && body.definitions[usage.within as usize].kind == DefinitionKind::Function
        }
    };
    Some(Encoded {
        descriptions: describe(outline, &encoder.texts),
        functions,
        calls: body.usages.iter().filter(is_call).count() as u32,
        head,
        body,
        mentions,
    })
}

fn is_valid(outline: &Outline, texts: usize) -> bool {
    let fits = |used: &[u32], guard: u32| {
        used.iter().all(|&text| (text as usize) < texts) && guard as usize <= outline.guards.len()
    };
    outline
        .guards
        .iter()
        .zip(1..)
        .all(|(guard, id)| fits(&[guard.expression], 0) && guard.parent < id)
        && outline.regions.iter().all(|item| fits(&[], item.guard))
        && outline.definitions.iter().zip(1..).all(|(item, id)| {
            fits(&[item.name, item.owner, item.value, item.signature, item.comment], item.guard)
                && item.within < id
        })
        && outline.usages.iter().chain(&outline.mentions).all(|item| {
            fits(&[item.name, item.qualifier], item.guard)
                && item.within as usize <= outline.definitions.len()
        })
        && outline
            .dependencies
            .iter()
            .all(|item| fits(&[item.path, item.name, item.alias], item.guard))
        && outline.macros.iter().all(|item| fits(&[item.name, item.body], item.guard))
}

struct Encoder<'a, 'p> {
    file: FileId,
    outline: &'a Outline,
    texts: Vec<&'a str>,
    postings: &'p mut SegmentBuilder,
}

impl<'a> Encoder<'a, '_> {
    fn text(&self, text: outline::TextId) -> &'a str {
        self.texts[text as usize]
    }

    /// The index of a usage's definition. Usages at file scope get an extra one that stands for the
    /// file.
    fn within(&self, usage: &outline::Usage) -> u32 {
        usage.within.checked_sub(1).unwrap_or(self.outline.definitions.len() as u32)
    }

    fn body(&self, path: &str, language: &str) -> Body {
        let mut strings = String::with_capacity(self.outline.strings.len().min(MAX_RESERVED));
        strings.push_str(paths::file_name(path));
        let file_name = Text { start: 0, length: strings.len() as u32 };
        let mut kept = vec![Text::default(); self.texts.len()];
        let mut keep = |text: outline::TextId| {
            let (slot, text) = (&mut kept[text as usize], self.text(text));
            if slot.length == 0 && !text.is_empty() {
                *slot = Text { start: strings.len() as u32, length: text.len() as u32 };
                strings.push_str(text);
            }
            *slot
        };
        let mut given: Vec<&outline::Usage> = self.outline.usages.iter().collect();
        given.sort_by_key(|usage| (self.within(usage), usage.line));
        let usages = given.iter().map(|item| Usage {
            kind: usage_kind(item.kind),
            name: keep(item.name),
            within: self.within(item),
            line: item.line,
            guard: item.guard,
        });
        let usages = usages.collect();
        let scope = self.outline.scoping.map(|scoping| {
            encode_scope::scope((self.outline, &self.texts), (language, scoping), &given, &mut keep)
        });
        let definitions = self.outline.definitions.iter().map(|item| Definition {
            kind: match item.kind {
                kind if is_function(kind) => DefinitionKind::Function,
                outline::DefinitionKind::Macro => DefinitionKind::Macro,
                _ => DefinitionKind::Data,
            },
            name: keep(item.name),
            owner: keep(item.owner),
            signature: keep(item.signature),
            line: item.line,
            first_line: item.first_line,
            last_line: item.last_line,
            guard: item.guard,
        });
        let definitions = definitions
            .chain([Definition { name: file_name, line: 1, ..Definition::default() }])
            .collect();
        let regions = (self.outline.regions.iter()).map(|item| Region {
            guard: item.guard,
            first_line: item.first_line,
            last_line: item.last_line,
        });
        Body { strings, definitions, usages, regions: regions.collect(), scope }
    }

    fn links_with_c(&self) -> bool {
        self.outline.scoping.is_none_or(|scoping| scoping.reach == outline::Reach::Linker)
    }

    fn post_definitions(&mut self, body: &Body) {
        for ((index, given), stored) in (0..).zip(&self.outline.definitions).zip(&body.definitions)
        {
            let (name, kind) = (self.text(given.name), stored.kind);
            let is_free_function = given.kind == outline::DefinitionKind::Function
                && given.owner == 0
                && given.within == 0;
            // C can call a function that another language gives C's linkage.
            let is_exported = is_free_function
                && !self.links_with_c()
                && self.text(given.signature).contains("extern \"C\"");
            if !is_exported
                && (!self.links_with_c() || !(is_free_function || kind == DefinitionKind::Macro))
            {
                continue;
            }
            let is_weak = !given.is_private && is_weak(self.text(given.signature));
            let signature = self.text(given.signature);
            let has_macro_header =
                kind == DefinitionKind::Function && has_macro_header(name, signature);
            let (guard, is_private) = (given.guard, given.is_private && !is_exported);
            let defined = Defined { kind, index, guard, is_private, is_weak, has_macro_header };
            // Under C's rules, a function's value is the function that it is another name for.
            if body.scope.is_none() && kind == DefinitionKind::Function && given.value != 0 {
                let alias =
                    Alias { name: name.into(), target: self.text(given.value).into(), guard };
                self.postings.post(name, self.file, &alias);
                self.postings.post(&alias.target, self.file, &alias);
            }
            self.postings.post(name, self.file, &defined);
            if kind == DefinitionKind::Function {
                self.postings.list_name(NameList::Functions, name);
            }
        }
    }

    fn post_usages(&mut self, body: &Body) {
        if !self.links_with_c() {
            return;
        }
        let mut usages: Vec<&outline::Usage> = self.outline.usages.iter().collect();
        if body.scope.is_some() {
            // In C++, only what looks like a macro is posted under C's rules.
            usages.retain(|usage| {
                usage.qualifier == 0
                    && !self.text(usage.name).bytes().any(|byte| byte.is_ascii_lowercase())
            });
        }
        usages.sort_unstable_by_key(|usage| u64::from(usage.name) << 32 | u64::from(usage.line));
        let used = |encoder: &Self, usage: &outline::Usage| {
            let within = encoder.within(usage);
            let Definition { kind: within_kind, guard: within_guard, .. } =
                body.definitions[within as usize];
            let (kind, line, guard) = (usage_kind(usage.kind), usage.line, usage.guard);
            Used { kind, line, guard, within, within_kind, within_guard }
        };
        for same in usages.chunk_by(|a, b| a.name == b.name) {
            let key = Used::key(self.text(same[0].name));
            for usage in same {
                self.postings.add(key, self.file, &used(self, usage));
            }
        }
        let mut stores: Vec<_> = self
            .outline
            .usages
            .iter()
            .filter(|it| it.kind == outline::UsageKind::Reference)
            .collect();
        stores.retain(|usage| body.scope.is_none() && usage.qualifier != 0);
        stores.dedup_by_key(|usage| (usage.within, usage.qualifier, usage.guard));
        for usage in stores {
            match self.text(usage.qualifier) {
                POSITIONAL => self.postings.post("", self.file, &Positional(used(self, usage))),
                member => self.postings.post(member, self.file, &Stored(used(self, usage))),
            }
        }
    }

    fn post_directives(&mut self, path: &str, head: &Head) {
        self.postings.post(paths::file_name(path), self.file, &Named);
        for (index, include) in (0..).zip(&head.includes) {
            let file_name = paths::file_name(&include.path);
            self.postings.post(file_name, self.file, &Included { index });
            if !paths::is_header(file_name) {
                self.postings.post(
                    "",
                    self.file,
                    &IncludedSource { file_name: file_name.to_owned() },
                );
            }
        }
        let mut tested: Vec<&str> = self
            .outline
            .guards
            .iter()
            .flat_map(|guard| names_in(self.text(guard.expression)))
            .collect();
        for event in &self.outline.macros {
            let body = self.text(event.body);
            let change = macro_change(event.kind, if head.dialect.is_some() { "" } else { body });
            if head.dialect.is_some_and(|it| it != Dialect::Assembly) {
                let (name, is_object) = (self.text(event.name), event.kind == MacroKind::Object);
                let by = InMacro {
                    name,
                    is_object,
                    is_alias: false,
                    is_member: false,
                    is_outer: false,
                    guard: event.guard,
                };
                macro_bodies::post(self.file, by, body, self.postings);
            }
            let key = <MacroEvent>::key(self.text(event.name));
            self.postings.add(
                key,
                self.file,
                &MacroEvent { change, line: event.line, guard: event.guard },
            );
            if !body.starts_with('0') && OPTION_PREFIX.find(body.as_bytes()).is_some() {
                tested.extend(names_in(body).filter(|name| name.starts_with("CONFIG_")));
            }
        }
        tested.sort_unstable();
        tested.dedup();
        for name in tested {
            self.postings.post(name, self.file, &Tested);
            self.postings.list_name(NameList::Tested, name);
        }
    }
}

fn macro_change<S>(kind: MacroKind, body: S) -> MacroChange<S> {
    match kind {
        MacroKind::Object => MacroChange::Object(body),
        MacroKind::Function => MacroChange::Function(body),
        MacroKind::Undefine => MacroChange::Undefine,
    }
}

fn head(outline: &Outline, texts: &[&str]) -> Head {
    let guards = outline.guards.iter().map(|guard| Guard {
        parent: guard.parent,
        expression: texts[guard.expression as usize].into(),
        line: guard.line,
        is_branch: guard.kind == GuardKind::Branch,
    });
    let mut includes = Vec::new();
    for item in &outline.dependencies {
        let include = |path: &str, kind| Include {
            path: path.into(),
            kind,
            line: item.line,
            guard: item.guard,
        };
        let path = texts[item.path as usize];
        match item.kind {
            DependencyKind::SystemInclude => includes.push(include(path, IncludeKind::System)),
            DependencyKind::QuotedInclude => includes.push(include(path, IncludeKind::Quoted)),
            DependencyKind::Submodule => {
                includes.extend(path.split('|').map(|path| include(path, IncludeKind::Submodule)))
            }
            DependencyKind::Import => {}
        }
    }
    let mut functions = BTreeMap::new();
    (outline.definitions.iter().filter(|item| is_function(item.kind)))
        .for_each(|function| *functions.entry(function.guard).or_default() += 1);
    Head {
        guards: guards.collect(),
        includes,
        functions: functions.into_iter().collect(),
        dialect: None,
        has_scope: outline.scoping.is_some(),
    }
}

fn usage_kind(kind: outline::UsageKind) -> UsageKind {
    match kind {
        outline::UsageKind::Call => UsageKind::Call,
        outline::UsageKind::MemberCall => UsageKind::MemberCall,
        outline::UsageKind::Macro => UsageKind::Macro,
        outline::UsageKind::Reference => UsageKind::Reference,
    }
}

/// Whether the signature has the name only as an argument of a macro, or not at all.
fn has_macro_header(name: &str, signature: &str) -> bool {
    let follows_name = |open: usize| {
        let gap = signature[..open].trim_end_matches([' ', ')']).len()..=open;
        gap.into_iter().any(|end| signature[..end].ends_with(name))
    };
    let mut parentheses = memchr::memchr_iter(b'(', signature.as_bytes()).peekable();
    parentheses.peek().is_some() && !parentheses.any(follows_name)
}

fn is_weak(signature: &str) -> bool {
    names_in(signature).any(|word| word.trim_matches('_').eq_ignore_ascii_case("weak"))
}

pub fn names_in(expression: &str) -> impl Iterator<Item = &str> {
    let is_operator = |word: &str| {
        matches!(
            word,
            "defined" | "AT_RUN_TIME" | "IS_ENABLED" | "IS_BUILTIN" | "IS_MODULE" | "IS_REACHABLE"
        )
    };
    (expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(move |word| word.starts_with(|c: char| !c.is_ascii_digit()) && !is_operator(word))
}
