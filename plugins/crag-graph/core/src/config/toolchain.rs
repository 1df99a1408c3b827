//! Which compiler a command runs, for which target, and where its own headers are.
//!
//! The compiler is never run, since a repository could name any program. Everything comes from
//! the command's words and from the directories around the compiler.

use mortise_compiler_flags::Dialect;
use serde::{Deserialize, Serialize};

use crate::paths::{self, is_absolute, join};
use crate::ports::Files;

const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    Gcc,
    Clang,
    Msvc,
}

/// What is known about a compiler. The default value stands for an unknown one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Toolchain {
    pub family: Option<Family>,
    /// The leading parts of its version, as far as they are known.
    pub version: Vec<u32>,
    /// The target triple, such as `x86_64-linux-gnu`. It is empty if unknown.
    pub triple: String,
    pub is_cpp: bool,
    /// The options that change what it predefines, such as `-mavx2`, `-O2` and `-std=c11`.
    pub options: Vec<String>,
    /// The compiler's built-in include directories, in search order.
    pub system_directories: Vec<String>,
    /// Whether the system directories were found and hold the C library's headers.
    pub has_system_headers: bool,
}

/// The parts of a command that decide its [`Toolchain`].
#[derive(PartialEq, Eq, Hash)]
pub struct Invocation {
    program: String,
    is_msvc: bool,
    is_cpp: bool,
    target: Option<String>,
    sysroot: Option<String>,
    options: Vec<String>,
}

impl Invocation {
    pub fn new(arguments: &[String], file: &str, directory: &str) -> Self {
        let is_launcher = |word: &&String| LAUNCHERS.contains(&paths::file_name(word));
        let program = arguments.iter().find(|word| !is_launcher(word));
        let program = program.map_or(String::new(), |word| word.replace('\\', "/"));
        let value = |names: &[&str]| {
            arguments.iter().enumerate().rev().find_map(|(at, word)| {
                match names.iter().find_map(|name| word.strip_prefix(name))? {
                    "" => arguments.get(at + 1).cloned(),
                    rest => rest.strip_prefix('=').map(str::to_owned),
                }
            })
        };
        let matters = |word: &&String| {
            ["-m", "-O", "-std=", "-nostd", "-fsanitize="].iter().any(|it| word.starts_with(it))
                || ["-ansi", "-pthread", "-ffreestanding", "-ffast-math"].contains(&word.as_str())
        };
        let is_cpp = match value(&["-x"]) {
            Some(language) => language.contains("++"),
            None => paths::is_cpp_source(file) || program.contains("++"),
        };
        Self {
            is_msvc: Dialect::of(arguments) == Dialect::Msvc,
            is_cpp,
            target: value(&["--target", "-target"]),
            sysroot: value(&["--sysroot", "-isysroot"]).map(|path| join(directory, &path)),
            options: arguments.iter().filter(matters).cloned().collect(),
            program: if program.contains('/') { join(directory, &program) } else { program },
        }
    }

    /// Identifies the toolchain, and adds the files that the result depends on to `inputs`.
    pub fn toolchain(&self, files: &dyn Files, inputs: &mut Vec<(String, u64)>) -> Toolchain {
        let mut toolchain = Toolchain {
            is_cpp: self.is_cpp,
            options: self.options.clone(),
            ..Toolchain::default()
        };
        let name = paths::file_name(&self.program).trim_end_matches(".exe");
        if self.is_msvc {
            toolchain.family = (!name.contains('-')).then_some(Family::Msvc);
            toolchain.triple = "unknown-windows-msvc".to_owned();
            return toolchain;
        }
        // A name may have a triple and a version, as in `arm-none-eabi-gcc-12`.
        let (name, suffix) = (name.rsplit_once('-'))
            .filter(|(_, suffix)| !version(suffix).is_empty())
            .unwrap_or((name, ""));
        let (prefix, driver) = name.rsplit_once('-').unwrap_or(("", name));
        let program = match is_absolute(&self.program) {
            true => self.program.clone(),
            false => format!("/usr/bin/{}", self.program),
        };
        let stamp = |path: &str| files.stat(path).map_or(0, |entry| entry.stamp);
        let (bin, own_stamp) = (paths::directory(&program), stamp(&program));
        // `cc` is a link to the real compiler, and so has its stamp.
        let is_same_as = |name: &str| own_stamp != 0 && stamp(&join(bin, name)) == own_stamp;
        toolchain.family = match driver {
            "clang" | "clang++" => Some(Family::Clang),
            "gcc" | "g++" | "cc" | "c++" if is_same_as("clang") => Some(Family::Clang),
            "gcc" | "g++" => Some(Family::Gcc),
            "cc" | "c++" if is_same_as("gcc") || is_same_as("g++") => Some(Family::Gcc),
            _ => None,
        };
        toolchain.version = version(suffix);
        let named = self.target.as_deref().or(prefix.contains('-').then_some(prefix));
        toolchain.triple = named.unwrap_or_default().to_owned();
        if toolchain.family.is_some() {
            if !inputs.iter().any(|(path, _)| *path == program) {
                inputs.push((program.clone(), own_stamp));
            }
            if own_stamp != 0 {
                let installation = Installation { files, prefix: paths::directory(bin) };
                self.find_headers(&installation, &mut toolchain, &is_same_as);
            }
        }
        toolchain
    }

    fn find_headers(
        &self,
        installation: &Installation,
        toolchain: &mut Toolchain,
        is_same_as: &dyn Fn(&str) -> bool,
    ) {
        let Installation { prefix, .. } = *installation;
        let (native, is_gcc) =
            (installation.native_triple(), toolchain.family == Some(Family::Gcc));
        if toolchain.triple.is_empty() {
            toolchain.triple = native.clone().unwrap_or_default();
        }
        let triple = toolchain.triple.clone();
        let is_meant = |found: &str| match toolchain.version.first() {
            Some(major) if is_gcc => version(found).first() == Some(major),
            _ => is_same_as(&format!("gcc-{found}")) || is_same_as(&format!("g++-{found}")),
        };
        let gcc = installation.gcc_directory(&triple, is_meant);
        let gcc_version = gcc.as_deref().map_or("", paths::file_name);
        let own = match &gcc {
            Some(directory) if is_gcc => Some(directory.clone()),
            _ if is_gcc => None,
            _ => installation.clang_directory(toolchain.version.first()),
        };
        if let Some(own) = &own {
            toolchain.version = version(paths::file_name(own));
        }

        let has = |option: &str| self.options.iter().any(|it| it == option);
        let multiarch = triple.replace("-pc-", "-").replace("-unknown-", "-");
        let is_native = native.is_some_and(|it| it.replace("-pc-", "-") == multiarch);
        let sysroot = self.sysroot.as_deref().or(is_native.then_some(""));
        let mut directories = Vec::new();
        if self.is_cpp && !has("-nostdinc++") {
            for include in [format!("{prefix}/include"), format!("{prefix}/{triple}/include")] {
                directories.extend([
                    format!("{include}/c++/{gcc_version}"),
                    format!("{include}/c++/{gcc_version}/{triple}"),
                    format!("{include}/{multiarch}/c++/{gcc_version}"),
                ]);
            }
        }
        directories.extend(own.iter().map(|own| format!("{own}/include")));
        directories.extend(sysroot.map(|root| format!("{root}/usr/local/include")));
        directories.extend(own.iter().map(|own| format!("{own}/include-fixed")));
        directories.extend(["sys-include", "include"].map(|it| format!("{prefix}/{triple}/{it}")));
        let own_sysroot = format!("{prefix}/{triple}/sysroot");
        let root = sysroot.unwrap_or(&own_sysroot);
        directories
            .extend([format!("{root}/usr/include/{multiarch}"), format!("{root}/usr/include")]);
        directories.extend((!root.is_empty()).then(|| format!("{root}/include")));
        let exists = |path: &str| installation.files.stat(path).is_ok();
        directories.retain(|path| !triple.is_empty() && !has("-nostdinc") && exists(path));
        toolchain.has_system_headers =
            directories.iter().any(|path| exists(&join(path, "stdio.h")));
        toolchain.system_directories = directories.iter().map(|path| join("", path)).collect();
    }
}

/// The directory above a compiler's `bin`, such as `/usr`.
struct Installation<'a> {
    files: &'a dyn Files,
    prefix: &'a str,
}

impl Installation<'_> {
    fn names(&self, directory: &str) -> Vec<String> {
        self.files.list(directory).unwrap_or_default().into_iter().map(|entry| entry.path).collect()
    }

    /// The target of a compiler without a prefix. Cross compilers may be installed beside it, and
    /// many of them have `PREFIX/TRIPLE/include`.
    fn native_triple(&self) -> Option<String> {
        let prefix = if self.prefix.is_empty() { "/usr" } else { self.prefix };
        let in_prefix = |prefix: &str| {
            let mut triples = self.names(&format!("{prefix}/lib/gcc"));
            triples.extend(self.names(&format!("{prefix}/lib64/gcc")));
            triples.sort_unstable();
            triples.dedup();
            let stamp = |path: String| self.files.stat(&path).ok().map(|it| it.stamp);
            let plain = stamp(format!("{prefix}/bin/gcc"));
            let signs: [&dyn Fn(&String) -> bool; 3] = [
                &|it| plain.is_some() && stamp(format!("{prefix}/bin/{it}-gcc")) == plain,
                &|it| stamp(format!("{prefix}/{it}/include")).is_none(),
                &|it| it.contains("linux"),
            ];
            for is_native in signs {
                if triples.len() > 1 && triples.iter().any(is_native) {
                    triples.retain(is_native);
                }
            }
            (triples.len() == 1).then(|| triples.remove(0))
        };
        // Clang is often installed apart, and compiles for the system's own target.
        in_prefix(prefix).or_else(|| in_prefix("/usr").filter(|it| it.contains("linux")))
    }

    /// Finds a directory such as `/usr/lib/gcc/x86_64-linux-gnu/12`, for the wanted or the latest
    /// version.
    fn gcc_directory(&self, triple: &str, is_meant: impl Fn(&str) -> bool) -> Option<String> {
        let parents = ["lib/gcc", "lib64/gcc", "lib/gcc-cross"];
        let found =
            parents.iter().flat_map(|it| self.versions(&format!("{}/{it}/{triple}", self.prefix)));
        found.max_by_key(|path| (is_meant(paths::file_name(path)), version(paths::file_name(path))))
    }

    fn clang_directory(&self, major: Option<&u32>) -> Option<String> {
        let found = self.versions(&format!("{}/lib/clang", self.prefix)).into_iter();
        found.max_by_key(|path| {
            let found = version(paths::file_name(path));
            (found.first() == major, found)
        })
    }

    fn versions(&self, directory: &str) -> Vec<String> {
        let names = self.names(directory).into_iter().filter(|name| !version(name).is_empty());
        names.map(|name| format!("{directory}/{name}")).collect()
    }
}

fn version(text: &str) -> Vec<u32> {
    text.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}
