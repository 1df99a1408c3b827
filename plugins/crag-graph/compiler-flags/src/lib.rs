//! Parses the arguments of a C compiler that affect its preprocessor.

use mortise_text::path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flag {
    /// The name of a function-like macro keeps its parameter list.
    Define {
        name: String,
        body: String,
    },
    Undefine(String),
    IncludeDirectory(Search, String),
    ForcedInclude(String),
}

/// The groups of include directories, in the order in which they are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Search {
    Quoted,
    Ordinary,
    System,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Gcc,
    /// Also accepts `/D`, which any other compiler reads as a path.
    Msvc,
}

impl Dialect {
    /// Detects the dialect from the compiler's name, which may follow a launcher such as ccache.
    pub fn of(command: &[String]) -> Self {
        let is_msvc = |argument: &String| {
            let program =
                argument.rsplit(['/', '\\']).next().unwrap_or(argument).to_ascii_lowercase();
            matches!(
                program.trim_end_matches(".exe"),
                "cl" | "clang-cl" | "icx-cl" | "--driver-mode=cl"
            )
        };
        if command.iter().take(3).any(is_msvc) { Self::Msvc } else { Self::Gcc }
    }
}

/// Whether an entry of a compilation database was written on Windows.
pub fn is_for_windows(directory: &str, file: &str) -> bool {
    [directory, file].iter().any(|it| path::has_drive(it) || it.starts_with(r"\\"))
}

type Reader = fn(&str) -> Option<Flag>;

const GCC: [(&str, Reader); 12] = [
    ("-D", define),
    ("-U", undefine),
    ("-I", |path| directory(Search::Ordinary, path)),
    ("-iquote", |path| directory(Search::Quoted, path)),
    ("-isystem", |path| directory(Search::System, path)),
    ("-idirafter", |path| directory(Search::Last, path)),
    ("-include-pch", |_| None),
    ("-include", forced),
    ("--include", |path| forced(path.trim_start_matches('='))),
    ("-imacros", forced),
    ("--define-macro", |text| define(text.trim_start_matches('='))),
    ("--undefine-macro", |name| undefine(name.trim_start_matches('='))),
];

const MSVC: [(&str, Reader); 7] = [
    ("/D", define),
    ("/U", undefine),
    ("/I", |path| directory(Search::Ordinary, path)),
    ("/FI", forced),
    ("-FI", forced),
    ("/external:I", |path| directory(Search::System, path)),
    ("-external:I", |path| directory(Search::System, path)),
];

/// The flags among `arguments`, in order.
pub fn read<T: AsRef<str>>(arguments: &[T], dialect: Dialect) -> Vec<Flag> {
    let mut arguments = arguments
        .iter()
        .map(AsRef::as_ref)
        .filter(|argument| !matches!(*argument, "-Xpreprocessor" | "-Xclang"))
        .flat_map(|argument| match argument.strip_prefix("-Wp,") {
            Some(list) => list.split(',').collect(),
            None => vec![argument],
        });
    let mut flags = Vec::new();
    while let Some(argument) = arguments.next() {
        let mut options = GCC.iter().chain(MSVC.iter().filter(|_| dialect == Dialect::Msvc));
        if let Some((option, read)) = options.find(|(option, _)| argument.starts_with(option)) {
            let glued = Some(&argument[option.len()..]).filter(|value| !value.is_empty());
            flags.extend(glued.or_else(|| arguments.next()).and_then(read));
        }
    }
    flags
}

/// Whether the argument may start a gcc preprocessor flag. This is a cheap test, before unquoting.
pub fn may_be_flag(argument: &str) -> bool {
    let argument = argument.trim_start_matches(['"', '\'']);
    argument.starts_with("-Wp,") || GCC.iter().any(|(option, _)| argument.starts_with(option))
}

/// Whether the argument is an option of gcc's whose value is the next argument.
pub fn wants_value(argument: &str) -> bool {
    GCC.iter().any(|(option, _)| argument == *option)
}

/// Splits a command as a POSIX shell does. Returns `None` if a quote is not closed.
pub fn split_posix(command: &str) -> Option<Vec<String>> {
    shlex::split(command)
}

/// Splits a command as Windows programs do: a backslash escapes only before a quote.
pub fn split_windows(command: &str) -> Option<Vec<String>> {
    let mut arguments = Vec::new();
    let mut current: Option<String> = None;
    let (mut quoted, mut backslashes) = (false, 0);
    for c in command.chars() {
        if c.is_whitespace() && !quoted {
            arguments.extend(current.take());
        } else if c == '"' {
            let text = current.get_or_insert_default();
            text.truncate(text.len() - usize::div_ceil(backslashes, 2));
            if backslashes % 2 == 1 { text.push('"') } else { quoted = !quoted }
        } else {
            current.get_or_insert_default().push(c);
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    arguments.extend(current);
    (!quoted).then_some(arguments)
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn define(text: &str) -> Option<Flag> {
    let (name, body) = text.split_once('=').unwrap_or((text, "1"));
    is_identifier(name.split_once('(').map_or(name, |(name, _)| name))
        .then(|| Flag::Define { name: name.to_owned(), body: body.to_owned() })
}

fn undefine(name: &str) -> Option<Flag> {
    is_identifier(name).then(|| Flag::Undefine(name.to_owned()))
}

fn directory(search: Search, path: &str) -> Option<Flag> {
    (path != "-").then(|| Flag::IncludeDirectory(search, path.to_owned()))
}

fn forced(path: &str) -> Option<Flag> {
    Some(Flag::ForcedInclude(path.to_owned()))
}
