//! Preprocesses files on disk, both with the front end and with gcc.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use mortise_conditions::{Cond, Meaning, is_compiler_query};
use mortise_cpp::{Macro, Symbol, tokenize};
use mortise_frontend::{
    Compilation, Declarations, Environment, FileId, Header, Include, Included, Initial, Library,
    Position, Source, Unit,
};

/// Returns what gcc prints and what it warns of, or `None` if it rejects the input.
fn gcc(arguments: &[&str], input: &str) -> Option<(String, String)> {
    let mut command = Command::new("gcc");
    command.args(["-E", "-P", "-x", "c"]).args(arguments).env("LC_ALL", "C");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    output.status.success().then(|| (text(&output.stdout), text(&output.stderr)))
}

/// A build with the macros and the search path that gcc reports for some flags.
pub struct Build {
    flags: Vec<String>,
    predefined: HashMap<Symbol, Rc<Macro>>,
    search: Vec<PathBuf>,
    paths: RefCell<Vec<PathBuf>>,
    library: Library,
}

impl Build {
    pub fn new(flags: &[&str]) -> Self {
        let (macros, log) = gcc(&[flags, &["-dM", "-v", "-"]].concat(), "").unwrap();
        let definition = |line: &str| {
            let text = line.strip_prefix("#define ").unwrap();
            let (name, rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
            (Symbol::new(name), Rc::new(Macro::parse(Symbol::new(name), rest.as_bytes(), None)))
        };
        let listed = log
            .split("<...> search starts here:")
            .nth(1)
            .unwrap()
            .split("End of search")
            .next()
            .unwrap();
        Self {
            flags: flags.iter().map(|&it| it.to_owned()).collect(),
            predefined: macros.lines().map(definition).collect(),
            search: listed.split_whitespace().map(PathBuf::from).collect(),
            paths: RefCell::default(),
            library: Library::default(),
        }
    }

    fn id(&self, path: PathBuf) -> FileId {
        let mut paths = self.paths.borrow_mut();
        let known = paths.iter().position(|it| *it == path);
        known.unwrap_or_else(|| {
            paths.push(path);
            paths.len() - 1
        }) as FileId
    }

    fn find(&self, includer: FileId, header: Header) -> Option<PathBuf> {
        let includer = self.paths.borrow()[includer as usize].clone();
        let own =
            self.search.iter().position(|it| includer.starts_with(it)).filter(|_| header.is_next);
        let beside = includer.parent().filter(|_| header.is_quoted && !header.is_next);
        let directories = beside
            .into_iter()
            .chain(self.search[own.map_or(0, |it| it + 1)..].iter().map(PathBuf::as_path));
        directories.map(|it| it.join(header.path.as_str())).find(|it| it.is_file())
    }

    /// The front end's tokens, or `None` if it stopped a macro bomb.
    pub fn ours(&self, path: &Path) -> Option<Vec<String>> {
        let unit = Unit::new(self.id(path.to_owned()), self);
        let compilation = Compilation {
            unit: &unit,
            declarations: &Declarations::default(),
            library: &self.library,
            environment: self,
        };
        Some(without_pragmas(
            compilation.preprocess().ok()?.iter().map(|it| it.symbol.as_str().to_owned()).collect(),
        ))
    }

    /// gcc's tokens, or `None` if it rejects the file.
    pub fn theirs(&self, path: &Path) -> Option<Vec<String>> {
        let flags: Vec<&str> =
            self.flags.iter().map(String::as_str).chain(["-w", path.to_str().unwrap()]).collect();
        let (text, _) = gcc(&flags, "")?;
        let code = text.lines().filter(|line| !line.trim_start().starts_with("#pragma"));
        Some(
            code.flat_map(|line| tokenize(line.as_bytes()))
                .map(|it| it.symbol.as_str().to_owned())
                .collect(),
        )
    }

    /// Compares token for token, and returns how many there are.
    #[track_caller]
    pub fn compare(&self, path: &Path) -> usize {
        let (ours, theirs) =
            (self.ours(path).unwrap(), self.theirs(path).expect("gcc accepts the file"));
        let same = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
        let around = |tokens: &[String]| {
            tokens[same.saturating_sub(20)..tokens.len().min(same + 20)].join(" ")
        };
        assert_eq!(around(&ours), around(&theirs), "at token {same} of {}", path.display());
        same
    }
}

/// gcc turns `_Pragma("…")` into a line of its own.
fn without_pragmas(tokens: Vec<String>) -> Vec<String> {
    let mut to_skip = 0;
    let is_kept = |token: &String| {
        to_skip = if token == "_Pragma" { 4 } else { 0.max(to_skip - 1) };
        to_skip == 0
    };
    tokens.into_iter().filter(is_kept).collect()
}

impl Environment for Build {
    fn source(&self, file: FileId) -> Option<Rc<Source>> {
        self.library.load(file, || std::fs::read(&*self.path(file)).ok())
    }

    fn path(&self, file: FileId) -> Rc<str> {
        self.paths.borrow()[file as usize].to_str().unwrap().into()
    }

    fn forced_includes(&self) -> Vec<FileId> {
        Vec::new()
    }

    fn include(&self, include: &Include) -> Included {
        Included::File(self.id(self.find(include.includer, include.header).unwrap()))
    }

    fn unknown_include(&self, operand: &str, _: Position) {
        panic!("#include {operand} was not understood");
    }

    fn initial(&self, name: Symbol) -> Initial {
        let is_clangs =
            matches!(name.as_str(), "__has_feature" | "__has_extension" | "__has_warning");
        match self.predefined.get(&name) {
            Some(definition) => Initial::Macro(definition.clone()),
            None if is_compiler_query(name.as_str()) && !is_clangs => {
                Initial::new(name, vec![(Cond::True, Meaning::Object("?".into()))])
            }
            None => Initial::Undefined,
        }
    }

    fn imposed(&self, _: Symbol, _: FileId) -> Option<Initial> {
        None
    }

    fn may_impose_on(&self, _: FileId) -> bool {
        false
    }

    fn doubt(&self, _: Symbol, _: Position) -> Option<Cond> {
        None
    }

    fn ask_compiler(&self, operator: &str, operand: &str) -> Option<Cond> {
        let (answer, _) = gcc(&["-"], &format!("#if {operator}({operand})\nyes\n#endif\n"))?;
        Some(answer.contains("yes").into())
    }

    fn has_include(&self, includer: FileId, header: Header) -> Option<bool> {
        Some(self.find(includer, header).is_some())
    }

    fn is_closed(&self) -> bool {
        true
    }

    fn is_function(&self, _: Symbol) -> bool {
        false
    }

    fn past_limit(&self, limit: &'static str, _: usize) -> Cond {
        panic!("{limit}");
    }
}
