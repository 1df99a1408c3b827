//! What a makefile sees around it: options, what its parents exported, and Kbuild's own names.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_make::{Context, Kind, Makefile, Origin, Value, Word};
use mortise_text::path;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::Files;
use crate::options::Options;
use crate::{Given, uboot};

/// What `$(build)` expands to, so that a recipe's `$(MAKE) $(build)=dir` can be recognised.
pub const BUILD: &str = "kbuild-directory";

/// The settings that are shared by all makefiles of one Kbuild tree.
pub struct Project<'a> {
    pub files: &'a Files<'a>,
    pub options: Options,
    /// The directory in which make runs. The paths in makefiles are relative to it.
    pub base: String,
    pub top: String,
    pub is_busybox: bool,
    /// The makefile of U-Boot's early stages. Other trees have none.
    pub stage_makefile: Option<String>,
    pub given: &'a Given,
}

impl Project<'_> {
    /// Converts a path from a makefile into a workspace-relative one.
    pub fn locate(&self, path: &str) -> String {
        path::join(&self.base, path)
    }

    /// The value of an option in a makefile, or `None` if `name` is not one.
    fn option(&self, name: &str) -> Option<Value> {
        match self.given.strings.as_ref().filter(|_| self.options.is_string(name)) {
            Some(strings) => Some(strings.get(name).map_or_else(Value::default, |text| {
                Value::text(&format!("\"{}\"", text.trim_matches('"')))
            })),
            None => uboot::variable(self, name).or_else(|| self.options.value(name)),
        }
    }

    /// Converts a workspace-relative path into one that is relative to make's directory.
    pub fn relative<'p>(&self, path: &'p str) -> &'p str {
        let rest = path.strip_prefix(&self.base).unwrap_or(path).trim_start_matches('/');
        if rest.is_empty() { "." } else { rest }
    }
}

#[derive(Default)]
pub struct Exports {
    pub parent: Option<Rc<Exports>>,
    pub variables: FxHashMap<Rc<str>, Value>,
}

impl Exports {
    fn get(&self, name: &str) -> Option<&Value> {
        self.variables.get(name).or_else(|| self.parent.as_ref()?.get(name))
    }
}

pub struct Scope<'a> {
    project: &'a Project<'a>,
    directory: &'a str,
    exports: &'a Exports,
    pub included: RefCell<Vec<Rc<str>>>,
    /// The sources that `$(wildcard …)` found.
    pub globbed: RefCell<FxHashSet<String>>,
    /// The `include`s that could not be read, which may have listed more files.
    pub missing_includes: RefCell<Vec<(Origin, Word)>>,
}

impl<'a> Scope<'a> {
    pub fn new(project: &'a Project, directory: &'a str, exports: &'a Exports) -> Self {
        Self {
            project,
            directory,
            exports,
            included: RefCell::default(),
            globbed: RefCell::default(),
            missing_includes: RefCell::default(),
        }
    }
}

impl Context for Scope<'_> {
    fn variable(&self, name: &str, used_at: &Origin) -> Option<Value> {
        let project = self.project;
        let path = |text: &str| Value::one_of([Word::new(text, Kind::Plain, Cond::True)]);
        Some(match name {
            "src" | "obj" => path(project.relative(self.directory)),
            "srctree" | "objtree" | "abs_srctree" | "abs_objtree" | "srcroot" => path("."),
            "PWD" | "CURDIR" => path(project.relative(&project.top)),
            "build" => path(BUILD),
            // A top Makefile runs make again, and skips its body, until these say that it has.
            "sub_make_done" => path("1"),
            "MAKEFLAGS" => Value::text("rR --no-print-directory"),
            // Makefiles use its last word to find their own directory.
            "MAKEFILE_LIST" => path(project.relative(&used_at.file)),
            _ => match (self.exports.get(name), name) {
                (Some(value), _) => value.clone(),
                (None, "KERNELRELEASE" | "VERSION" | "PATCHLEVEL" | "SUBLEVEL") => {
                    Value::one_of([Word::new(format!("$({name})"), Kind::Number, Cond::True)])
                }
                _ => return project.option(name),
            },
        })
    }

    fn is_fixed(&self, name: &str) -> bool {
        match name {
            "src" | "obj" | "srctree" | "objtree" | "abs_srctree" | "abs_objtree" | "srcroot" => {
                true
            }
            "build" | "KERNELRELEASE" | "PWD" | "autoconf_is_old" => true,
            "ARCH" | "SRCARCH" | "SUBARCH" => self.exports.get(name).is_some(),
            _ => false,
        }
    }

    /// Tests of the toolchain, which no config decides.
    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let argument = |index: usize| arguments.get(index).cloned().unwrap_or_default();
        let (then, otherwise) = match name {
            "cc-option" | "as-option" | "ld-option" | "cc-disable-warning" => {
                (argument(0), argument(1))
            }
            "as-instr" | "try-run" => (argument(1), argument(2)),
            "cc-ifversion" | "ld-ifversion" => (argument(2), argument(3)),
            "cc-option-yn" => (Value::text("y"), Value::text("n")),
            "gcc-min-version" => return at_least("CONFIG_GCC_VERSION", &argument(0)),
            "clang-min-version" => return at_least("CONFIG_CLANG_VERSION", &argument(0)),
            _ => return None,
        };
        let mut test = format!("$(call {name},");
        for word in arguments.first()?.words() {
            test.extend([if test.ends_with(',') { "" } else { " " }, &word.text]);
        }
        Some(Value::choose(&Cond::Unknown((test + ")").into()), then, otherwise))
    }

    fn include(&self, file: &Word, is_optional: bool, at: &Origin) -> Option<Rc<Makefile>> {
        // Keep the config symbolic, even in a tree that was built in place and has a `.config`.
        let name = path::split(&file.text).1;
        if name.starts_with('.') || name.starts_with("auto.conf") || name.starts_with("autoconf.mk")
        {
            return None;
        }
        // The rules of this file are built in, and U-Boot's stage makefile includes it.
        if name.starts_with("Makefile.lib") && self.project.stage_makefile.is_some() {
            return None;
        }
        let files = self.project.files;
        let found = file.is_plain().then(|| files.included(&self.project.locate(&file.text)));
        let found =
            found.flatten().or_else(|| files.included(&path::join(self.directory, &file.text)));
        // U-Boot's `config.mk` files hold flags, and list no sources.
        let may_exist = !is_optional || (!file.is_plain() && name != "config.mk");
        if found.is_none() && may_exist && !file.text.contains("scripts/") {
            self.missing_includes.borrow_mut().push((at.clone(), file.clone()));
        }
        self.included.borrow_mut().extend(found.as_ref().map(|makefile| makefile.path.clone()));
        found
    }

    fn wildcard(&self, pattern: &str) -> Option<Vec<String>> {
        let (files, located) = (self.project.files, self.project.locate(pattern));
        if !pattern.contains(['*', '?', '[']) {
            let name = path::split(pattern).1;
            // Every build has a config by the time that it compiles anything.
            let is_there = matches!(name, ".config" | "auto.conf")
                || files.exists(&located)
                || !files.under(&located).is_empty();
            let would_be_listed = name.starts_with("Makefile") || name.starts_with("Kbuild");
            return (is_there || would_be_listed)
                .then(|| is_there.then(|| pattern.to_owned()).into_iter().collect());
        }
        // These record the commands of an earlier build.
        if pattern.ends_with(".cmd") {
            return Some(Vec::new());
        }
        // Only sources are sure to be among the tree's paths, and only a directory's own matter.
        let (directory, name) = path::split(pattern);
        if !name.ends_with(".c") || name.contains(['?', '[']) || directory.contains(['*', '?', '['])
        {
            return None;
        }
        self.globbed.borrow_mut().extend(files.glob(&located).cloned());
        let start = &pattern[..pattern.len() - name.len()];
        Some(files.glob(&located).map(|found| [start, path::split(found).1].concat()).collect())
    }
}

/// `y` if the option's number is at least `version`.
fn at_least(option: &str, version: &Value) -> Option<Value> {
    let [version] = version.words() else { return None };
    let version: u32 = version.text.parse().ok()?;
    Some(Value::text("y").under(&Cond::parse(&format!("{option} >= {version}"))))
}
