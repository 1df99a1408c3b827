//! Converts between the SDK's types, which are generated from WIT, and the core's own.
//!
//! Every conversion takes its argument by value, so no string or stored value is copied.

use crag_graph_core::ports::{self, outline as core_outline};
use crag_graph_core::{Error, ErrorKind};
use mortise_conditions::Value;
use mortise_sdk::{self as sdk, outline as sdk_outline};

/// Maps each variant of one enum to the variant of the same name in another.
macro_rules! same_variant {
    ($value:expr, $from:ty => $to:ty: $($variant:ident)|+) => {
        match $value { $(<$from>::$variant => <$to>::$variant),+ }
    };
}

/// Converts a list of outline records, given the variants of their `kind` and their other fields.
macro_rules! records {
    ($list:expr, $record:ident { $kind:ident: $($variant:ident)|+, $($field:ident),+ }) => {
        each($list, |item| core_outline::$record {
            kind: same_variant!(item.kind, sdk_outline::$kind => core_outline::$kind: $($variant)|+),
            $($field: item.$field),+
        })
    };
}

/// `collect` reuses the list's allocation when both item types have the same size and alignment.
pub(crate) fn each<A, B>(list: Vec<A>, convert: impl FnMut(A) -> B) -> Vec<B> {
    list.into_iter().map(convert).collect()
}

pub(crate) fn error(error: impl Into<sdk::Error>) -> Error {
    let sdk::Error { kind, message } = error.into();
    let kind = same_variant!(kind, sdk::ErrorKind => ErrorKind:
        Denied | NotFound | TooLarge | Invalid | Conflict | Damaged | Failed);
    Error { kind, message }
}

pub(crate) fn error_to_sdk(Error { kind, message }: Error) -> sdk::Error {
    let kind = same_variant!(kind, ErrorKind => sdk::ErrorKind:
        Denied | NotFound | TooLarge | Invalid | Conflict | Damaged | Failed);
    sdk::Error { kind, message }
}

pub(crate) fn cell_to_sdk(ports::Cell { table, key, value }: ports::Cell) -> sdk::store::Cell {
    sdk::store::Cell { table, key, value }
}

pub(crate) fn table_entry(entry: sdk::store::Entry) -> ports::TableEntry {
    ports::TableEntry { key: entry.key, value: entry.value }
}

pub(crate) fn file_entry(entry: sdk::files::Entry) -> ports::FileEntry {
    let kind =
        same_variant!(entry.kind, sdk::files::Kind => ports::FileKind: File | Directory | Other);
    ports::FileEntry { path: entry.path, kind, size: entry.size, stamp: entry.stamp }
}

pub(crate) fn listing(listing: sdk::files::Listing) -> ports::Listing {
    let problem = |sdk::files::Problem { path, reason }| ports::WalkProblem { path, reason };
    ports::Listing {
        entries: each(listing.entries, file_entry),
        problems: each(listing.problems, problem),
    }
}

pub(crate) fn grammar(parser: sdk::plugins::Parser) -> ports::Grammar {
    ports::Grammar { name: parser.name, digest: parser.digest, patterns: parser.patterns }
}

pub(crate) fn parsed_source(source: sdk::plugins::ParsedSource) -> ports::ParsedSource {
    ports::ParsedSource { language: source.language, outline: outline(source.outline) }
}

pub(crate) fn parsed_file(file: sdk::plugins::ParsedFile) -> ports::ParsedFile {
    let outcome = file.outcome.map(parsed_source).map_err(error);
    ports::ParsedFile { path: file.path, stamp: file.stamp, outcome }
}

pub fn outline(outline: sdk_outline::Outline) -> core_outline::Outline {
    let mut converted = core_outline::Outline {
        mentions: Vec::new(),
        scoping: outline.scoping.map(|scoping| core_outline::Scoping {
            reach: same_variant!(scoping.reach, sdk_outline::Reach => core_outline::Reach:
                File | Directory | Workspace | Linker),
            has_implicit_self: scoping.has_implicit_self,
            ignores_case: scoping.ignores_case,
        }),
        strings: outline.strings,
        guards: records!(
            outline.guards,
            Guard { GuardKind: Directive | Branch, parent, expression, line }
        ),
        regions: each(outline.regions, |sdk_outline::Region { guard, first_line, last_line }| {
            core_outline::Region { guard, first_line, last_line }
        }),
        definitions: records!(
            outline.definitions,
            Definition {
                DefinitionKind: Function | Method | Constructor | Macro | Variable | Class,
                name,
                owner,
                within,
                value,
                signature,
                comment,
                is_private,
                line,
                first_line,
                last_line,
                guard
            }
        ),
        usages: records!(
            outline.usages,
            Usage {
                UsageKind: Call | MemberCall | Macro | Reference,
                name,
                qualifier,
                within,
                line,
                guard
            }
        ),
        dependencies: records!(
            outline.dependencies,
            Dependency {
                DependencyKind: QuotedInclude | SystemInclude | Import | Submodule,
                path,
                name,
                alias,
                line,
                guard
            }
        ),
        macros: records!(
            outline.macros,
            MacroEvent { MacroKind: Object | Function | Undefine, name, body, line, guard }
        ),
    };
    converted.mentions = converted.usages.extract_if(.., |it| it.name == 0).collect();
    converted
}

pub fn parsed_config(parsed: sdk::plugins::ParsedConfig) -> ports::ParsedConfig {
    let sdk::config::Configuration { defines, units, warnings } = parsed.configuration;
    let unit = |unit: sdk::config::Unit| ports::ParsedUnit {
        file: unit.file,
        defines: each(unit.defines, define),
        include_directories: unit.include_directories,
        forced_includes: unit.forced_includes,
    };
    let warning = |sdk::config::Diagnostic { line, message }| ports::Diagnostic { line, message };
    ports::ParsedConfig {
        format: parsed.format,
        defines: each(defines, define),
        units: each(units, unit),
        warnings: each(warnings, warning),
    }
}

fn define(define: sdk::config::Define) -> (String, Value) {
    let value = match define.value {
        sdk::config::Value::Text(text) => Value::Text(text.into()),
        sdk::config::Value::Module => Value::Module,
        sdk::config::Value::Off => Value::Off,
    };
    (define.name, value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A large tree has tens of millions of these records, so a second allocation would show.
    #[test]
    fn an_outline_is_converted_in_place() {
        let source = b"#include <a.h>\n#define A 1\n#if A\nvoid f(void) { g(); }\n#endif\n";
        macro_rules! addresses {
            ($outline:expr) => {
                addresses!($outline, strings guards regions definitions usages dependencies macros)
            };
            ($outline:expr, $($list:ident)+) => {
                [$(($outline.$list.as_ptr().addr(), $outline.$list.is_empty())),+]
            };
        }
        let parsed = grammar_c::parse("a.c", source).unwrap();
        let before = addresses!(parsed);
        assert!(before.iter().all(|&(_, is_empty)| !is_empty));
        let converted = outline(parsed);
        assert_eq!(addresses!(converted), before);
    }
}
