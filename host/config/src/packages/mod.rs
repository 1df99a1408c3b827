//! Finds plugin packages: in the binary, a pin, a file that `mortise.toml` names, or the grammar
//! directory. It also validates, packs and signs them.

pub mod check;
mod component_store;
pub mod declarations;
pub mod development;
pub mod directory;
pub mod functions;
pub mod mounts;
mod narrow;
pub mod pack;
mod prefix;
pub mod requests;
pub mod schema;
pub mod section;
pub mod signatures;
pub mod unknown_sections;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use mortise_manifest::{DirectoryRequest, Manifest, Program, SECTION, Servers, World};

pub use check::visible;
pub use component_store::ComponentStore;
use functions::Export;
use section::Contents;
pub use section::digest;

const NAME: &str = "mortise";
pub const COMPONENT_BYTES: u64 = 256 << 20;

/// A plugin that the build script has put into the binary.
pub struct Bundled {
    pub name: &'static str,
    pub manifest: &'static str,
    pub digest: &'static str,
}

/// Each bundled plugin, and each one's compressed component.
type Bundle = (&'static [Bundled], &'static [&'static [u8]]);

static BUNDLE: OnceLock<Bundle> = OnceLock::new();

/// Registers the bundled plugins. The binary calls this first. Only the binary embeds them, so that
/// editing a plugin recompiles no library.
pub fn set_bundle(plugins: &'static [Bundled], components: &'static [&'static [u8]]) {
    BUNDLE.get_or_init(|| (plugins, components));
}

fn bundle() -> Bundle {
    BUNDLE.get().copied().unwrap_or_default()
}

/// A component that has been identified, and not yet compiled.
#[derive(Clone)]
pub struct Package {
    pub manifest: Manifest,
    pub digest: String,
    /// False if the manifest was derived from the component's types.
    pub has_own_manifest: bool,
    /// Whether it is a bundled plugin or another version of one, and so has the same privileges.
    pub has_bundled_name: bool,
    /// Whether it is in this binary, or is pinned as a release of one that is.
    is_bundled: bool,
    pub imports_http: bool,
    /// For a plain component, the function behind each tool.
    pub functions: Option<HashMap<String, Export>>,
    /// The functions of a plain component that cannot be tools, each with the reason.
    pub skipped: Vec<String>,
    /// The prefix that has been added to the component's tool names.
    prefix: String,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Bundled(&'static [u8]),
    File(PathBuf),
    Memory(Arc<[u8]>),
}

impl Package {
    fn new(manifest: Manifest, digest: String, source: Source) -> Self {
        let (skipped, prefix) = Default::default();
        Self {
            has_bundled_name: is_bundled_name(&manifest.name),
            is_bundled: matches!(source, Source::Bundled(_)),
            manifest,
            digest,
            has_own_manifest: true,
            imports_http: false,
            functions: None,
            skipped,
            prefix,
            source,
        }
    }

    pub fn bundled() -> impl Iterator<Item = Self> {
        bundle().0.iter().zip(bundle().1).map(|(bundled, packed)| {
            let manifest =
                serde_json::from_str(bundled.manifest).expect("the build script wrote it");
            Self::new(manifest, bundled.digest.to_owned(), Source::Bundled(packed))
        })
    }

    pub fn bundled_as(name: &str) -> Option<Self> {
        is_bundled_name(name).then(|| Self::bundled().find(|it| it.manifest.name == name))?
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        let bytes = read(path)?;
        Self::stored(&bytes, digest(&bytes), &name_from_path(path), path.to_owned())
            .with_context(|| path.display().to_string())
    }

    /// Identifies a component. `name` is used only if it has no manifest.
    pub fn from_bytes(bytes: Vec<u8>, name: &str) -> Result<Self> {
        let bytes: Arc<[u8]> = bytes.into();
        Self::identify(&bytes, digest(&bytes), name, Source::Memory(bytes.clone()))
    }

    fn stored(bytes: &[u8], digest: String, name: &str, path: PathBuf) -> Result<Self> {
        Self::identify(bytes, digest, name, Source::File(path))
    }

    fn identify(bytes: &[u8], digest: String, name: &str, source: Source) -> Result<Self> {
        let contents = Contents::read(bytes)?;
        let imports = |package| contents.imports.iter().any(|name| name.starts_with(package));
        let imports_http = imports("wasi:http/");
        let package = |manifest| Self { imports_http, ..Self::new(manifest, digest, source) };
        match (contents.manifest(bytes)?, world_of(&contents)) {
            (Some(manifest), Some(_)) => Ok(package(manifest)),
            (None, Some(_)) => bail!(
                "it must have one custom section named {SECTION}; `mortise plugin pack` adds it"
            ),
            (written, None) => {
                let derived = functions::derive(bytes).context("the component is damaged")?;
                let has_own_manifest = written.is_some();
                let mut manifest =
                    written.unwrap_or_else(|| plain_manifest(name, imports_http, &derived));
                let files = &mut manifest.capabilities.files;
                if files.is_empty() && imports("wasi:filesystem/") {
                    let path = || requests::WILDCARD.to_owned();
                    *files = [true, false]
                        .map(|writable| DirectoryRequest { path: path(), writable })
                        .into();
                }
                Self { has_own_manifest, ..package(manifest) }.plain(derived)
            }
        }
    }

    /// Fills in the tools from the component's exported functions, for a manifest that lists none.
    fn plain(mut self, derived: functions::Functions) -> Result<Self> {
        let functions::Functions { tools, skipped, .. } = derived;
        ensure!(
            self.manifest.world == World::ToolPlugin,
            "it does not export its manifest's world"
        );
        ensure!(
            !tools.is_empty(),
            "it exports no function that can be a tool{}",
            skipped.iter().take(5).flat_map(|it| ["\n", it]).collect::<String>()
        );
        if self.manifest.tools.is_empty() {
            self.manifest.tools = tools.iter().map(|(tool, _)| tool.clone()).collect();
        }
        let functions: HashMap<_, _> =
            tools.into_iter().map(|(tool, it)| (tool.name, it)).collect();
        for name in self.manifest.tools.iter().map(|tool| &tool.name) {
            ensure!(functions.contains_key(name), "it exports no function for its tool {name:?}");
        }
        Ok(Self { functions: Some(functions), skipped, ..self })
    }

    pub fn file(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) => Some(path),
            _ => None,
        }
    }

    pub fn is_bundled(&self) -> bool {
        self.is_bundled
    }

    /// Whether this binary holds the very same bytes.
    pub fn is_embedded(&self) -> bool {
        bundle().0.iter().any(|bundled| bundled.digest == self.digest)
    }

    /// Rejects a manifest that could mislead a client or the host.
    pub fn check(&self) -> Result<()> {
        check::manifest(&self.manifest)?;
        declarations::check(&self.manifest, self.has_bundled_name)
    }

    /// Returns the exact bytes from which the manifest and the digest were read.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match &self.source {
            Source::Bundled(packed) => Ok(zstd::decode_all(*packed)?),
            Source::Memory(bytes) => Ok(bytes.to_vec()),
            Source::File(path) => {
                let bytes = read(path)?;
                ensure!(
                    digest(&bytes) == self.digest,
                    "{} has changed since mortise started; restart mortise",
                    path.display()
                );
                Ok(bytes)
            }
        }
    }
}

/// If mortise was invoked under a legacy program's name, returns that program and the manifest of
/// the plugin that replaces it.
pub fn invoked_as() -> Option<&'static (Program, Manifest)> {
    static FOUND: LazyLock<Option<(Program, Manifest)>> = LazyLock::new(|| {
        let path = PathBuf::from(std::env::args_os().next()?);
        let name = path.file_stem()?.to_str().filter(|&name| name != NAME)?;
        Package::bundled().find_map(|Package { manifest, .. }| {
            Some((manifest.programs.iter().find(|it| it.name == name)?.clone(), manifest))
        })
    });
    FOUND.as_ref()
}

pub fn own_name() -> &'static str {
    invoked_as().map_or(NAME, |(program, _)| &program.name)
}

pub fn is_bundled_name(name: &str) -> bool {
    bundle().0.iter().any(|bundled| bundled.name == name)
}

/// Returns the WIT world that the component implements, or `None` for a plain component.
fn world_of(contents: &Contents) -> Option<World> {
    contents.exports.iter().find_map(|name| {
        match name.strip_prefix("mortise:plugin/")?.split('@').next()? {
            "tools" => Some(World::ToolPlugin),
            "parse-config" => Some(World::ConfigParser),
            "parse-source" => Some(World::Grammar),
            _ => None,
        }
    })
}

/// Builds a manifest for a component that has none. It requests only access that the operator must
/// grant explicitly.
fn plain_manifest(name: &str, imports_http: bool, derived: &functions::Functions) -> Manifest {
    let version = derived.version.as_deref().unwrap_or("0.0.0");
    let mut manifest = Manifest::new(World::ToolPlugin, name, version, "A plain component");
    if imports_http {
        manifest.capabilities.http = vec![requests::WILDCARD.to_owned()];
        manifest.capabilities.servers = Some(Servers::default());
    }
    manifest
}

/// Derives a plugin name from a file name.
pub fn name_from_path(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let stem = file.split('.').next().unwrap_or_default().chars().take(48);
    stem.map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = std::fs::metadata(path).with_context(cannot_read)?;
    ensure!(metadata.is_file(), "{} is not a file", path.display());
    ensure!(metadata.len() <= COMPONENT_BYTES, "{} is larger than 256 MiB", path.display());
    std::fs::read(path).with_context(cannot_read)
}
