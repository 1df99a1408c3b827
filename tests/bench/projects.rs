//! Real projects at pinned versions, fetched into cargo's target directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::succeed;
use crate::peers;
use crate::support::Sandbox;

pub struct Project {
    pub name: &'static str,
    pub language: &'static str,
    registry: Registry,
    package: &'static str,
    version: &'static str,
    /// The directory of the package that is the workspace.
    root: &'static str,
    /// What is kept of that directory. Everything, if this is empty.
    parts: &'static [&'static str],
}

enum Registry {
    PyPi,
    Npm,
    Go,
    Crates,
    Maven,
}

pub const DOCUTILS: Project = Project::new("docutils", "python", Registry::PyPi, "0.21.2");

pub const SQLPARSE: Project = Project::new("sqlparse", "python", Registry::PyPi, "0.5.3");
pub const RXJS: Project =
    Project { root: "src", ..Project::new("rxjs", "typescript", Registry::Npm, "7.8.1") };
pub const GOLDMARK: Project = Project {
    package: "github.com/yuin/goldmark",
    ..Project::new("goldmark", "go", Registry::Go, "v1.7.8")
};
pub const PFLAG: Project = Project {
    package: "github.com/spf13/pflag",
    ..Project::new("pflag", "go", Registry::Go, "v1.0.5")
};

pub const GO_GIT: Project = Project {
    package: "github.com/go-git/go-git/v5",
    ..Project::new("go-git", "go", Registry::Go, "v5.12.0")
};
pub const ETHERS: Project =
    Project { root: "src.ts", ..Project::new("ethers", "typescript", Registry::Npm, "6.13.4") };
pub const COLLECTIONS: Project = Project {
    package: "org.apache.commons:commons-collections4",
    ..Project::new("commons-collections4", "java", Registry::Maven, "4.4")
};
pub const REGEX: Project = Project::new("regex-automata", "rust", Registry::Crates, "0.4.7");

pub const ALL: [Project; 5] = [
    DOCUTILS,
    Project { root: "src", ..Project::new("matrix-js-sdk", "typescript", Registry::Npm, "34.0.0") },
    Project {
        package: "google.golang.org/grpc",
        ..Project::new("grpc-go", "go", Registry::Go, "v1.64.0")
    },
    Project::new("cargo", "rust", Registry::Crates, "0.80.0"),
    // C++ has no registry, and Debian keeps no old versions. This crate holds RocksDB's source.
    Project {
        package: "librocksdb-sys",
        root: "rocksdb",
        parts: &["cache", "db", "file", "include", "memtable", "options", "table", "util"],
        ..Project::new("rocksdb", "cpp", Registry::Crates, "6.20.3")
    },
];

impl Project {
    const fn new(
        name: &'static str,
        language: &'static str,
        registry: Registry,
        version: &'static str,
    ) -> Self {
        Self { name, language, registry, package: name, version, root: "", parts: &[] }
    }

    /// A sandbox whose workspace is a copy of the project.
    pub fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::with_empty_cache();
        self.copy_to(&sandbox.path("work"));
        sandbox
    }

    pub fn copy_to(&self, directory: &Path) {
        fs::create_dir_all(directory).unwrap();
        let parts = if self.parts.is_empty() { &["."] } else { self.parts };
        let root = self.fetched().join(self.root);
        succeed(Command::new("cp").arg("-R").args(parts).arg(directory).current_dir(root));
        succeed(&mut Command::new("sync"));
    }

    fn fetched(&self) -> PathBuf {
        let projects = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects");
        let kept = projects.join(format!("{}-{}", self.name, self.version));
        if !kept.exists() {
            println!("  fetching {} {}", self.package, self.version);
            fs::create_dir_all(&projects).unwrap();
            let scratch = tempfile::tempdir_in(projects).unwrap();
            fs::rename(self.download(scratch.path()), &kept).unwrap();
        }
        kept
    }

    /// Gives the unpacked package, somewhere in `scratch`.
    fn download(&self, scratch: &Path) -> PathBuf {
        let Self { package, version, .. } = self;
        let run = |command: &mut Command| succeed(command.current_dir(scratch));
        let pinned = format!("{package}@{version}");
        let archive = match self.registry {
            Registry::PyPi => {
                // Only the source distribution has the tests.
                run(Command::new(peers::python_environment("pip").join("bin/pip"))
                    .args(["download", "--no-deps", "--no-binary", package])
                    .arg(format!("{package}=={version}")));
                scratch.join(format!("{package}-{version}.tar.gz"))
            }
            Registry::Npm => scratch.join(run(Command::new("npm").args(["pack", &pinned])).trim()),
            Registry::Go => {
                run(Command::new("go")
                    .args(["mod", "download", "-modcacherw", &pinned])
                    .env("GOMODCACHE", scratch));
                return scratch.join(pinned);
            }
            Registry::Maven => {
                let artifact = format!("-Dartifact={package}:{version}:jar:sources");
                run(Command::new("mvn").args([
                    "-q",
                    "dependency:copy",
                    &artifact,
                    "-DoutputDirectory=.",
                ]));
                let jar = format!("{}-{version}-sources.jar", self.name);
                run(Command::new("unzip").args(["-q", &jar, "-d", "unpacked"]));
                return scratch.join("unpacked");
            }
            Registry::Crates => {
                run(Command::new("cargo").args(["info", &pinned]));
                cached_crate(&format!("{package}-{version}.crate"))
            }
        };
        let unpacked = scratch.join("unpacked");
        fs::create_dir(&unpacked).unwrap();
        run(Command::new("tar").arg("-xf").arg(archive).args([
            "--strip-components=1",
            "-C",
            "unpacked",
        ]));
        unpacked
    }
}

fn cached_crate(file_name: &str) -> PathBuf {
    let home = std::env::var_os("CARGO_HOME").expect("cargo sets this for what it runs");
    let registries = fs::read_dir(Path::new(&home).join("registry/cache")).unwrap();
    let mut places = registries.map(|registry| registry.unwrap().path().join(file_name));
    places.find(|place| place.exists()).expect("`cargo info` downloads the crate")
}
