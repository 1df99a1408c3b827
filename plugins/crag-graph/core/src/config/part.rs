//! Reading one of the files that make up a config.

use mortise_conditions::Value;

use super::database::{self, CompileEntry};
use super::{Setting, secrets};
use crate::paths::{self, is_absolute, join};
use crate::ports::{Diagnostic, ParsedConfig, Workspace};
use crate::{Error, Result};

/// The usual names of Kconfig files that hold only some of the options.
const FRAGMENT_NAMES: [&str; 8] = [
    "*defconfig",
    "*.conf",
    "*.cfg",
    "*.fragment",
    "*.frag",
    "*.defaults",
    "sdkconfig.defaults.*",
    "sdkconfig.ci*",
];
const WHOLE_NAMES: [&str; 3] = [".config", "sdkconfig", "auto.conf"];
/// A defconfig and the files that it includes may be this many.
const MAX_INCLUDED: usize = 64;

#[derive(Default)]
pub struct Part {
    /// The path is relative if the file is in the workspace, and otherwise absolute.
    pub path: String,
    /// The absolute path and the stamp of the file, and of those that it includes.
    pub inputs: Vec<(String, u64)>,
    pub format: String,
    /// The settings, in the order in which they are written.
    pub defines: Vec<(String, Setting)>,
    pub entries: Vec<CompileEntry>,
    pub warnings: Vec<String>,
    has_heading: bool,
}

pub(super) fn setting((name, value): (String, Value)) -> (String, Setting) {
    (name, value.into())
}

/// Whether a file may hold secrets, so that no answer may quote it.
pub fn is_private(path: &str) -> bool {
    is_absolute(path) || secrets::is_secret_name(paths::file_name(path))
}

impl Part {
    pub fn read(workspace: &dyn Workspace, path: &str) -> Result<Self> {
        let mut part = Self { path: path.to_owned(), ..Self::default() };
        let content = part.open(workspace, path)?;
        // A parser plugin has no file access, so it could not follow response files or find a
        // toolchain.
        match database::entries(&content, paths::directory(&join(workspace.root(), path))) {
            Some(entries) => (part.format, part.entries) = ("json".to_owned(), entries),
            None => part.add_with_includes(workspace, path, &content)?,
        }
        part.has_heading = has_heading(&content);
        Ok(part)
    }

    /// An application's `sdkconfig.defaults`. Like `idf.py`, it takes a missing one as empty.
    pub fn defaults_of_idf(workspace: &dyn Workspace) -> Result<Self> {
        const NAME: &str = "sdkconfig.defaults";
        let absolute = join(workspace.root(), NAME);
        if workspace.files().stat(&absolute).is_ok() {
            return Self::read(workspace, NAME);
        }
        let (path, format) = ("ESP-IDF's defaults".to_owned(), "kconfig".to_owned());
        Ok(Self { path, format, inputs: vec![(absolute, 0)], ..Self::default() })
    }

    fn open(&mut self, workspace: &dyn Workspace, path: &str) -> Result<Vec<u8>> {
        secrets::refuse_environment(path)?;
        let (files, absolute) = (workspace.files(), join(workspace.root(), path));
        self.inputs.push((absolute.clone(), files.stat(&absolute)?.stamp));
        files.read(&absolute)
    }

    /// U-Boot runs a defconfig through the C preprocessor, so that it can include others.
    fn add_with_includes(
        &mut self,
        workspace: &dyn Workspace,
        path: &str,
        content: &[u8],
    ) -> Result<()> {
        let text = mortise_text::decode_source(content);
        if !paths::matches_any(path, &["*defconfig", "?*.config"])
            || !text.lines().any(|it| included(it).is_some())
        {
            return self.add(workspace, path, content);
        }
        let mut piece = String::new();
        for (number, line) in (1..).zip(text.lines().chain(["#include <>"])) {
            let Some(name) = included(line) else {
                piece.extend([line, "\n"]);
                continue;
            };
            if piece.contains("CONFIG_") {
                self.add(workspace, path, piece.as_bytes())?;
            }
            piece = "\n".repeat(number);
            if !name.is_empty() {
                let other = find_included(workspace, path, name)
                    .filter(|_| self.inputs.len() < MAX_INCLUDED);
                let other = other.ok_or_else(|| Error::invalid(format!(
                    "{path}: line {number}: the included file was not found, or more than {MAX_INCLUDED} are included"
                )))?;
                let content = self.open(workspace, &other)?;
                self.add_with_includes(workspace, &other, &content)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, workspace: &dyn Workspace, path: &str, content: &[u8]) -> Result<()> {
        let is_private = is_private(path);
        let parsed = workspace.parse_config(paths::file_name(path), content);
        let parsed = parsed.map_err(|error| match is_private {
            true => secrets::without_quotation(error, path),
            false => error,
        })?;
        let ParsedConfig { format, defines, units, warnings } = parsed;
        let located = |warning: Diagnostic| match warning.line {
            0 if is_private && defines.is_empty() => "it sets nothing".to_owned(),
            line if is_private => format!("line {line} was not fully read. {}", secrets::WHY),
            0 => warning.message,
            line => format!("line {line}: {}", warning.message),
        };
        self.format = format;
        self.warnings.extend(warnings.into_iter().map(located));
        self.defines.extend(defines.into_iter().map(setting));
        self.entries.extend(units.into_iter().map(CompileEntry::from));
        Ok(())
    }

    /// Whether it leaves the options that it does not name to Kconfig.
    pub fn is_fragment(&self, has_kconfig: bool) -> bool {
        let is_whole = self.has_heading || WHOLE_NAMES.contains(&paths::file_name(&self.path));
        self.format == "kconfig" && !is_whole && (has_kconfig || is_named_like_fragment(&self.path))
    }
}

fn included(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix("#include")?.trim_start();
    rest.strip_prefix(['<', '"'])?.split(['>', '"']).next()
}

/// Looks beside the includer, and then from each directory above it. Only a config is included.
fn find_included(workspace: &dyn Workspace, includer: &str, name: &str) -> Option<String> {
    let name = paths::join_in_tree("", name)
        .filter(|it| paths::matches_any(it, &["*defconfig", "*.config"]))?;
    let above = std::iter::successors(Some(paths::directory(includer)), |it| {
        (!it.is_empty()).then(|| paths::directory(it))
    });
    let exists = |path: &String| workspace.files().stat(&join(workspace.root(), path)).is_ok();
    above.take(5).map(|directory| join(directory, &name)).find(exists)
}

pub(super) fn is_named_like_fragment(path: &str) -> bool {
    // Linux keeps fragments such as `debug.config` in `kernel/configs` and `arch/*/configs`.
    let directory = paths::directory(path);
    let is_in_kernel_configs = paths::ends_with(directory, "kernel/configs")
        || (paths::file_name(directory) == "configs"
            && paths::file_name(paths::directory(paths::directory(directory))) == "arch");
    paths::file_name(path) != "auto.conf"
        && (is_in_kernel_configs || paths::matches_any(path, &FRAGMENT_NAMES))
}

/// Whether the file starts with the heading that Kconfig writes above a whole config. ESP-IDF has
/// another above a minimal one.
fn has_heading(content: &[u8]) -> bool {
    let text = mortise_text::decode_source(content);
    let mut heading =
        text.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
    heading.any(|line| line.contains("Automatically generated") || line.contains("Kconfiglib"))
}
