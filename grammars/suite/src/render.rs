//! An outline as text: the imports, and then each definition above what it uses.

use std::fmt::Write;

use mortise_conditions::Cond;
use mortise_sdk::outline::{Definition, DependencyKind, GuardId, Outline, UsageKind};

/// A call is `name()`, a reference `&name`, a macro `name!`, and a condition is in brackets.
pub fn render(outline: &Outline) -> String {
    let mut page = Page { outline, texts: outline.texts(), text: String::new() };
    page.dependencies();
    page.usages(0);
    for (id, definition) in (1..).zip(&outline.definitions) {
        page.definition(definition);
        page.usages(id);
    }
    page.text
}

struct Page<'a> {
    outline: &'a Outline,
    texts: Vec<&'a str>,
    text: String,
}

impl Page<'_> {
    /// Puts `before` and `after` around a string of the outline, unless it is empty.
    fn around(&self, before: &str, text: u32, after: &str) -> String {
        if text == 0 { String::new() } else { [before, self.texts[text as usize], after].concat() }
    }

    /// A route with its links written out in braces, down to some depth.
    fn route(&self, text: &str, depth: u32) -> String {
        let mut pieces = text.split('#');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |route, piece| {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
            match piece[..piece.len() - rest.len()].parse::<usize>() {
                Ok(_) if depth == 0 => format!("{route}…{rest}"),
                Ok(index) => {
                    format!("{route}{{{}}}{rest}", self.route(self.texts[index], depth - 1))
                }
                Err(_) => format!("{route}#{piece}"),
            }
        })
    }

    fn condition(&self, mut guard: GuardId) -> String {
        let mut parts = Vec::new();
        while let Some(own) = guard.checked_sub(1).map(|it| &self.outline.guards[it as usize]) {
            parts.insert(0, Cond::parse(self.texts[own.expression as usize]));
            guard = own.parent;
        }
        if parts.is_empty() { String::new() } else { format!(" [{}]", Cond::all(parts)) }
    }

    fn dependencies(&mut self) {
        for item in &self.outline.dependencies {
            let kind = match item.kind {
                DependencyKind::QuotedInclude | DependencyKind::SystemInclude => "include",
                DependencyKind::Import => "import",
                DependencyKind::Submodule => "submodule",
            };
            let [path, name, alias] = [(" ", item.path), (" : ", item.name), (" as ", item.alias)]
                .map(|(before, text)| self.around(before, text, ""));
            let condition = self.condition(item.guard);
            _ = writeln!(self.text, "{kind}{path}{name}{alias}{condition}");
        }
    }

    fn definition(&mut self, item: &Definition) {
        let kind = format!("{:?}", item.kind).replace("DefinitionKind::", "").to_lowercase();
        let outer = item.within.checked_sub(1).map(|it| self.outline.definitions[it as usize].name);
        let parts = [
            format!("{}-{} ", item.first_line, item.last_line),
            if item.is_private { format!("private {kind} ") } else { format!("{kind} ") },
            self.around("", item.owner, "."),
            self.around("", item.name, ""),
            self.around(" in ", outer.unwrap_or(0), ""),
            self.route(&self.around(" -> ", item.value, ""), 2),
            self.condition(item.guard),
            self.around("  `", item.signature, "`"),
            self.around("  # ", item.comment, ""),
        ];
        _ = writeln!(self.text, "{}", parts.concat());
    }

    fn usages(&mut self, within: u32) {
        let outer =
            within.checked_sub(1).map_or(0, |it| self.outline.definitions[it as usize].guard);
        for usage in
            self.outline.usages.iter().filter(|usage| usage.within == within && usage.name != 0)
        {
            let (before, after) = match usage.kind {
                UsageKind::Call | UsageKind::MemberCall => ("", "()"),
                UsageKind::Macro => ("", "!"),
                UsageKind::Reference => ("&", ""),
            };
            let receiver = self.route(
                self.texts[usage.qualifier as usize].split(' ').next().unwrap_or_default(),
                2,
            );
            let name = [
                &*receiver,
                if receiver.is_empty() { "" } else { "." },
                self.texts[usage.name as usize],
            ]
            .concat();
            let condition = self.condition(if usage.guard == outer { 0 } else { usage.guard });
            _ = writeln!(self.text, "    {} {before}{name}{after}{condition}", usage.line);
        }
    }
}
