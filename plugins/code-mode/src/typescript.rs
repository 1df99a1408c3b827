//! TypeScript to JavaScript, by blanking out the types. Every line keeps its number.

use std::ops::Range;

use tree_sitter::{Node, Parser};

/// Nodes that consist entirely of type syntax.
const TYPES: [&str; 8] = [
    "accessibility_modifier",
    "asserts_annotation",
    "implements_clause",
    "override_modifier",
    "type_annotation",
    "type_arguments",
    "type_parameters",
    "type_predicate_annotation",
];

/// Statements and members that only declare.
const DECLARATIONS: [&str; 7] = [
    "abstract_method_signature",
    "ambient_declaration",
    "function_signature",
    "index_signature",
    "interface_declaration",
    "method_signature",
    "type_alias_declaration",
];

/// Nodes in which a `?`, a `!`, `readonly` or `abstract` is TypeScript syntax.
const MARKED: [&str; 7] = [
    "abstract_class_declaration",
    "method_definition",
    "non_null_expression",
    "optional_parameter",
    "public_field_definition",
    "required_parameter",
    "variable_declarator",
];

pub struct Stripped {
    pub code: String,
    /// Whether the code parsed without errors. Even if it did not, the recognized types are
    /// removed.
    pub is_well_formed: bool,
}

/// Whether the code may contain `f<T>(x)`, which is valid JavaScript with another meaning. Other
/// TypeScript fails to compile.
pub fn may_pass_for_javascript(code: &str) -> bool {
    let ends_type = |it: char| it.is_alphanumeric() || "_]}>'\"".contains(it);
    code.match_indices(">(").any(|(at, _)| code[..at].ends_with(ends_type))
}

pub fn strip(code: &str) -> Option<Stripped> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()).ok()?;
    let tree = parser.parse(code, None)?;
    let mut edits = Edits { code, made: Vec::new() };
    let mut pending = vec![(tree.root_node(), "")];
    while let Some((node, parent)) = pending.pop() {
        let inner = edits.visit(node, parent);
        pending.extend(inner.into_iter().map(|child| (child, node.kind())));
    }
    Some(Stripped { is_well_formed: !tree.root_node().has_error(), code: edits.apply() })
}

struct Edits<'a> {
    code: &'a str,
    /// Each range is replaced by its text, followed by the newlines that the range contained.
    made: Vec<(Range<usize>, String)>,
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

impl Edits<'_> {
    /// Returns the nodes to look at next.
    fn visit<'t>(&mut self, node: Node<'t>, parent: &str) -> Vec<Node<'t>> {
        let (kind, mut inner) = (node.kind(), children(node));
        let has = |kind: &str| inner.iter().any(|child| child.kind() == kind);
        let is_mark =
            matches!(kind, "?" | "!" | "readonly" | "abstract") && MARKED.contains(&parent);
        let is_declaration = DECLARATIONS.contains(&kind)
            || (kind == "import_statement" && has("type"))
            || (kind == "public_field_definition" && (has("declare") || has("abstract")));
        if is_declaration || is_mark || TYPES.contains(&kind) {
            self.replace(node.byte_range(), if is_declaration { ";" } else { " " });
            return Vec::new();
        }
        match kind {
            "as_expression" | "satisfies_expression" => {
                self.replace(inner[0].end_byte()..node.end_byte(), " ");
                inner.truncate(1);
            }
            "required_parameter" if has("this") => {
                let comma = node.next_sibling().filter(|it| it.kind() == ",");
                self.replace(node.start_byte()..comma.unwrap_or(node).end_byte(), " ");
                inner.clear();
            }
            // No line may end before the arrow, so the parenthesis moves up to it.
            "arrow_function" => {
                let field = |name| node.child_by_field_name(name);
                if let Some((parameters, returns)) = field("parameters").zip(field("return_type")) {
                    let (end, last) = (parameters.end_byte(), returns.end_byte());
                    self.replace(end.saturating_sub(1)..end, " ");
                    self.replace(last..last, ")");
                }
            }
            "method_definition" => _ = self.assign_parameter_properties(node),
            "enum_declaration" => return self.enumeration(node).unwrap_or_default(),
            _ => {}
        }
        inner
    }

    /// `constructor(private a)` also means `this.a = a`.
    fn assign_parameter_properties(&mut self, method: Node<'_>) -> Option<()> {
        let is_modifier =
            |it: &Node<'_>| matches!(it.kind(), "accessibility_modifier" | "readonly");
        let assignments: String = children(method.child_by_field_name("parameters")?)
            .into_iter()
            .filter(|parameter| children(*parameter).iter().any(is_modifier))
            .filter_map(|parameter| parameter.child_by_field_name("pattern"))
            .map(|name| format!(";this.{0}={0};", &self.code[name.byte_range()]))
            .collect();
        let body = children(method.child_by_field_name("body")?);
        let calls_super = |it: &&Node<'_>| self.code[it.byte_range()].starts_with("super(");
        let at = body.iter().find(calls_super).or(body.first())?.end_byte();
        self.replace(at..at, &assignments);
        Some(())
    }

    /// Each member becomes a constant, which later ones can use, and a property of the object.
    fn enumeration<'t>(&mut self, node: Node<'t>) -> Option<Vec<Node<'t>>> {
        let name = &self.code[node.child_by_field_name("name")?.byte_range()];
        let body = node.child_by_field_name("body")?;
        let opening = format!(
            "var {name} = {{}}; {{ let $last = -1; const $add = (key, value) => {{ \
             if (typeof value == 'number') {name}[value] = key; return {name}[key] = $last = value }};"
        );
        self.replace(node.start_byte()..body.start_byte() + 1, &opening);
        let mut values = Vec::new();
        for member in
            children(body).into_iter().filter(|it| !matches!(it.kind(), "{" | "}" | "comment"))
        {
            if member.kind() == "," {
                self.replace(member.byte_range(), " ");
                continue;
            }
            let key = member.child_by_field_name("name").unwrap_or(member);
            let text = &self.code[key.byte_range()];
            let start = match key.kind() {
                "string" => format!("$add({text}, "),
                _ => format!("const {text} = $add('{text}', "),
            };
            match member.child_by_field_name("value") {
                Some(value) => {
                    self.replace(member.start_byte()..value.start_byte(), &start);
                    self.replace(value.end_byte()..value.end_byte(), ");");
                    values.push(value);
                }
                None => self.replace(member.byte_range(), &format!("{start}$last + 1);")),
            }
        }
        Some(values)
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        // In broken code, a name that is copied may span lines.
        self.made.push((range, text.replace('\n', " ")));
    }

    fn apply(mut self) -> String {
        self.made.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut done) = (String::with_capacity(self.code.len()), 0);
        for (range, text) in &self.made {
            // A broken parse can give ranges that overlap.
            let (Some(kept), Some(gone)) =
                (self.code.get(done..range.start), self.code.get(range.clone()))
            else {
                continue;
            };
            result.extend([kept, text]);
            result.extend(gone.matches('\n'));
            done = range.end;
        }
        result + &self.code[done..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_go_and_all_else_stays() {
        for (code, expected) in [
            ("const a: Map<string, number[]> = new Map<string, number[]>()", "consta=newMap()"),
            (
                "interface A { b: 1 }\ntype C = A | 2\nreturn (x as A).b! satisfies 1",
                ";;return(x).b",
            ),
            (
                "function f<T>(this: A, a?: T, b: 1 = 1): a is T { return !a }",
                "functionf(a,b=1){return!a}",
            ),
            ("const f = async (a: A): Promise<B> => a ? b : c", "constf=async(a)=>a?b:c"),
            ("let a!: 1; a?.b; <T>c; declare const d: 1;", "leta;a?.b;c;;"),
            ("import type { A } from 'a';\n'a: b' + `${c as D}`", ";'a:b'+`${c}`"),
            (
                "class A<T> extends B<T> implements C { private readonly d?: T; constructor(public e: 1) { super(); } }",
                "classAextendsB{d;constructor(e){super();;this.e=e;}}",
            ),
        ] {
            let stripped = strip(code).unwrap();
            assert!(stripped.is_well_formed, "{code}");
            assert_eq!(stripped.code.split_whitespace().collect::<String>(), expected);
            assert_eq!(stripped.code.lines().count(), code.lines().count());
        }
    }

    #[test]
    fn no_line_ends_before_an_arrow() {
        assert_eq!(strip("(a): {\n b: 1\n} => a").unwrap().code, "(a  \n\n) => a");
    }

    #[test]
    fn broken_code_keeps_its_lines() {
        let sample = "enum E { A = 1, 'é' }\nclass A { constructor(private é: 1) {} }\n\
                      const f = <T,>(a: T): {\n b: T } => a as any;\n";
        let (mut random, characters) =
            (fastrand::Rng::with_seed(8), Vec::from_iter(sample.chars()));
        for _ in 0..300 {
            let code: String = characters.iter().filter(|_| random.u8(..12) > 0).collect();
            let lines = |text: &str| text.matches('\n').count();
            assert_eq!(lines(&strip(&code).unwrap().code), lines(&code), "{code}");
        }
    }
}
