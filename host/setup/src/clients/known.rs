//! The clients, and where each keeps a user's MCP servers.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use mortise_config::home;

pub struct Client {
    /// What `--client` takes.
    pub name: &'static str,
    pub title: &'static str,
    /// One of these on the `PATH` shows that it is installed.
    programs: &'static [&'static str],
    /// The environment variable that overrides the directory.
    variable: Option<&'static str>,
    /// The first that exists is used. `config/` is `XDG_CONFIG_HOME`, and `apps/` is where this
    /// system's desktop programs keep their settings.
    directories: &'static [&'static str],
    /// How the name of its MSIX package starts, on Windows.
    package: Option<&'static str>,
    /// The configuration files in that directory. The first that exists is the one edited.
    files: &'static [&'static str],
    /// Files that the client does not read, where a legacy server's set-up may have written its
    /// entry.
    legacy_paths: &'static [&'static str],
    /// The settings file of an editor's extensions, relative to the client's directory.
    extensions: Option<&'static str>,
    /// The key that holds the servers.
    pub section: &'static str,
    pub shape: Shape,
}

/// How an entry is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    Typed,
    Codex,
    Copilot,
    OpenCode,
}

const USUAL: Client = Client {
    name: "",
    title: "",
    programs: &[],
    variable: None,
    directories: &[],
    package: None,
    files: &["mcp.json"],
    legacy_paths: &[],
    extensions: None,
    section: "mcpServers",
    shape: Shape::Plain,
};

pub static ALL: [Client; 11] = [
    Client {
        name: "claude-code",
        title: "Claude Code",
        programs: &["claude"],
        variable: Some("CLAUDE_CONFIG_DIR"),
        directories: &["~/"],
        files: &[".claude.json"],
        shape: Shape::Typed,
        ..USUAL
    },
    Client {
        name: "codex",
        title: "Codex",
        programs: &["codex"],
        variable: Some("CODEX_HOME"),
        directories: &["~/.codex"],
        files: &["config.toml"],
        legacy_paths: &["~/.config/codex/config.toml", "apps/codex/config.toml"],
        section: "mcp_servers",
        shape: Shape::Codex,
        ..USUAL
    },
    Client {
        name: "opencode",
        title: "OpenCode",
        programs: &["opencode"],
        directories: &["config/opencode"],
        files: &["opencode.json", "opencode.jsonc", "config.json"],
        section: "mcp",
        shape: Shape::OpenCode,
        ..USUAL
    },
    Client {
        name: "gemini",
        title: "Gemini CLI",
        programs: &["gemini"],
        variable: Some("GEMINI_CLI_HOME"),
        directories: &["~/"],
        files: &[".gemini/settings.json"],
        ..USUAL
    },
    Client {
        name: "vscode",
        title: "VS Code",
        programs: &["code"],
        directories: &[
            "apps/Code/User",
            "apps/Code - Insiders/User",
            "apps/VSCodium/User",
            "~/.vscode-server/data/User",
        ],
        extensions: Some("settings.json"),
        section: "servers",
        shape: Shape::Typed,
        ..USUAL
    },
    Client {
        name: "cursor",
        title: "Cursor",
        programs: &["cursor", "cursor-agent"],
        directories: &["~/.cursor"],
        ..USUAL
    },
    Client {
        name: "copilot",
        title: "Copilot CLI",
        programs: &["copilot"],
        variable: Some("COPILOT_HOME"),
        directories: &["~/.copilot"],
        files: &["mcp-config.json"],
        shape: Shape::Copilot,
        ..USUAL
    },
    Client {
        name: "claude-desktop",
        title: "Claude Desktop",
        directories: &["apps/Claude"],
        package: Some("Claude_"),
        files: &["claude_desktop_config.json"],
        ..USUAL
    },
    Client {
        name: "windsurf",
        title: "Windsurf",
        programs: &["windsurf"],
        directories: &["~/.codeium/windsurf"],
        files: &["mcp_config.json"],
        ..USUAL
    },
    Client {
        name: "hermes",
        title: "Hermes",
        programs: &["hermes"],
        variable: Some("HERMES_HOME"),
        directories: &["~/.hermes"],
        files: &["config.yaml"],
        section: "mcp_servers",
        ..USUAL
    },
    Client {
        name: "zed",
        title: "Zed",
        programs: &["zed", "zeditor"],
        directories: &[match (cfg!(windows), cfg!(target_os = "macos")) {
            (true, _) => "apps/Zed",
            (_, true) => "~/.config/zed",
            _ => "config/zed",
        }],
        files: &["settings.json"],
        section: "context_servers",
        ..USUAL
    },
];

static HOME: LazyLock<PathBuf> = LazyLock::new(|| env::home_dir().unwrap_or_default());

impl Client {
    pub fn is_installed(&self) -> bool {
        let file = self.file();
        file.exists()
            || self.packaged_directory(&self.directory()).is_some()
            || file.parent().is_some_and(|it| it != *HOME && it.is_dir())
            || self.programs.iter().any(|name| find_program(name).is_some())
    }

    /// Returns the file to which a new entry is written.
    pub fn file(&self) -> PathBuf {
        let directory = self.directory();
        first_that_exists(self.files.iter().map(|name| directory.join(name)))
    }

    /// The file of instructions that the agent reads in every project, if the client has one.
    pub fn instruction_file(&self) -> Option<PathBuf> {
        let directory = self.directory();
        Some(directory.join(match self.name {
            "claude-code" if directory == *HOME => ".claude/CLAUDE.md",
            "claude-code" => "CLAUDE.md",
            "codex" | "opencode" => "AGENTS.md",
            "gemini" => "GEMINI.md",
            "copilot" => "copilot-instructions.md",
            "windsurf" => "memories/global_rules.md",
            _ => return None,
        }))
    }

    /// Returns the existing files that the client reads.
    pub fn files_in_use(&self) -> Vec<PathBuf> {
        let directory = self.directory();
        self.files.iter().map(|name| directory.join(name)).filter(|path| path.exists()).collect()
    }

    pub(super) fn legacy_files(&self) -> Vec<PathBuf> {
        let mut seen: Vec<_> =
            self.files_in_use().iter().flat_map(|it| home::canonicalize(it)).collect();
        let own = seen.len();
        for path in self.legacy_paths.iter().flat_map(|it| home::canonicalize(&expand_path(it))) {
            if !seen.contains(&path) {
                seen.push(path);
            }
        }
        seen.split_off(own)
    }

    pub fn extension_settings(&self) -> Option<PathBuf> {
        self.extensions.map(|name| self.directory().join(name))
    }

    fn directory(&self) -> PathBuf {
        let usual = || first_that_exists(self.directories.iter().map(|it| expand_path(it)));
        self.variable
            .and_then(variable)
            .or_else(|| self.packaged_directory(&usual()))
            .unwrap_or_else(usual)
    }

    /// The directory of a client's MSIX build. Windows gives such a program a private copy of
    /// `%APPDATA%`, and shows it a file of the `usual` directory only while it has no copy of that.
    fn packaged_directory(&self, usual: &Path) -> Option<PathBuf> {
        let (prefix, name) = (self.package.filter(|_| cfg!(windows))?, usual.file_name()?);
        let packages = variable("LOCALAPPDATA")?.join("Packages").read_dir().ok()?.flatten();
        let own = packages.filter(|it| it.file_name().to_string_lossy().starts_with(prefix));
        let directories = own.map(|it| it.path().join("LocalCache").join("Roaming").join(name));
        let has_file = |directory: &Path| directory.join(self.files[0]).exists();
        directories
            .max_by_key(|it| (has_file(it), it.exists()))
            .filter(|it| has_file(it) || !has_file(usual))
    }
}

/// Finds a program on the `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ""] } else { &[""] };
    let path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&path).filter(|it| it.is_absolute());
    directories
        .flat_map(|directory| endings.iter().map(move |it| directory.join(format!("{name}{it}"))))
        .find(|path| path.is_file())
}

/// Returns the first path that exists, or else the first path.
fn first_that_exists(mut paths: impl Iterator<Item = PathBuf> + Clone) -> PathBuf {
    paths.clone().find(|path| path.exists()).or_else(|| paths.next()).unwrap_or_default()
}

fn expand_path(template: &str) -> PathBuf {
    let config = || variable("XDG_CONFIG_HOME").unwrap_or_else(|| HOME.join(".config"));
    let (start, rest) = template.split_once('/').unwrap_or_default();
    let start = match (start, env::consts::OS) {
        ("~", _) => HOME.clone(),
        ("apps", "macos") => HOME.join("Library/Application Support"),
        ("apps", "windows") => variable("APPDATA").unwrap_or_else(|| HOME.join("AppData/Roaming")),
        _ => config(),
    };
    start.join(rest).components().collect()
}

pub(super) fn variable(name: &str) -> Option<PathBuf> {
    let value = PathBuf::from(env::var_os(name)?);
    std::path::absolute(home::expand_tilde(&value)).ok()
}
