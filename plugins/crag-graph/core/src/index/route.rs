//! The syntax of a route, such as `pool.get(#4).sock`. `wit/outline.wit` defines it.

/// The name of a usage that calls a value, such as a parameter or an entry of a table.
pub const VALUE: &str = "@value";
/// In the place of a local's name, this marks a call that is not written, such as a loop's.
pub const IMPLICIT: &str = "@implicit";
/// The outermost namespace, as in C++'s `::close`.
pub const GLOBAL: &str = "@global";
/// The arguments of the step from a type to its instances.
pub const NEW: &str = "new";

#[derive(Clone, Copy, PartialEq)]
pub enum Step<'r> {
    /// The start of the route, or a member.
    Name(&'r str),
    /// What stands between a pair of parentheses.
    Call(&'r str),
}

pub fn steps(route: &str) -> impl Iterator<Item = Step<'_>> {
    route.split('.').flat_map(|part| {
        let mut pieces = part.split('(');
        let name = pieces.next().map(Step::Name);
        name.into_iter().chain(pieces.map(|it| Step::Call(it.trim_end_matches(')'))))
    })
}

/// Each argument's label, which may be empty, and its link.
pub fn entries(arguments: &str) -> impl Iterator<Item = (&str, &str)> {
    arguments
        .split(',')
        .filter(move |_| !arguments.is_empty())
        .map(|it| it.split_once('=').unwrap_or(("", it)))
}

/// The index of the string that a link such as `#4` names.
pub fn link(text: &str) -> Option<u32> {
    text.strip_prefix('#')?.parse().ok()
}

/// All the links in a text.
pub fn links(text: &str) -> impl Iterator<Item = u32> {
    let number = |rest: &str| {
        rest[..rest.len() - rest.trim_start_matches(|it: char| it.is_ascii_digit()).len()]
            .parse()
            .ok()
    };
    text.split('#').skip(1).filter_map(number)
}

/// The dotted name that a route starts with, such as `a.Base` in `a.Base.@of(#4)`.
pub fn head(route: &str) -> &str {
    let name = route.split('(').next().unwrap_or_default();
    name.split(".@").next().unwrap_or_default().trim()
}

/// Splits the bases of a class.
pub fn bases(routes: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let separates = move |letter| {
        is_inside = letter == '(' || (is_inside && letter != ')');
        letter == ',' && !is_inside
    };
    routes.split(separates).map(str::trim).filter(|it| !it.is_empty())
}

/// The parts of a usage's qualifier.
pub struct Qualifier<'r> {
    /// It is empty for a bare name.
    pub receiver: &'r str,
    pub arguments: &'r str,
    /// The name of the local that the receiver is, if it is one.
    pub local: &'r str,
}

impl<'r> Qualifier<'r> {
    pub fn of(text: &'r str) -> Self {
        let mut parts = text.split(' ');
        let [receiver, arguments, local] = [(); 3].map(|()| parts.next().unwrap_or_default());
        Self { receiver, arguments, local }
    }
}
