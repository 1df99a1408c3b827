//! Runs components: the engine, the compile cache, instances and their limits.

pub mod bindings;
mod cache;
mod deadline;
mod instance;
mod limits;
mod outbound;
mod output;
mod ticker;
mod values;
mod warm;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use mortise_manifest::World;
use tokio::sync::watch;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use crate::capabilities::Access;
use crate::config::Config;
use crate::packages::Package;
use bindings::config_parser::ConfigParserPre;
use bindings::grammar::GrammarPre;
use bindings::tool_plugin::{ToolPlugin, ToolPluginPre};
pub use cache::remove_damaged_code;
pub use deadline::Deadline;
pub use instance::{ConfigParserInstance, Fault, GrammarInstance, ToolInstance};
use instance::{State, ToolsPre};
pub use limits::Limits;
use ticker::Ticker;
pub use warm::{WarmGrammars, WarmTools};

/// Instances that may be alive at once, in the whole process: for one person, and for a team.
const INSTANCES: u32 = 192;
const SHARED_INSTANCES: u32 = 2048;

/// What is wiped by hand when an instance ends. That is cheaper than faulting it in again.
const KEPT_RESIDENT: usize = 1 << 20;

pub struct Runtime {
    cache_directory: PathBuf,
    instances: u32,
    /// Made on first use: listing tools needs none of it.
    machinery: OnceLock<Result<Machinery, String>>,
}

struct Machinery {
    engine: Engine,
    ticker: Ticker,
}

/// A component with its limits. It is compiled when it is first needed.
pub struct Program {
    pub name: String,
    pub package: Package,
    pub limits: Limits,
    runtime: Arc<Runtime>,
    compilation: OnceLock<Compilation>,
}

/// Holds nothing until the compiler is done.
type Compilation = watch::Receiver<Option<Result<Arc<Linked>, String>>>;

struct Linked {
    exports: Exports,
    ticker: Ticker,
}

enum Exports {
    Tools(ToolsPre),
    ConfigParser(ConfigParserPre<State>),
    Grammar(GrammarPre<State>),
}

impl Runtime {
    pub fn new(config: &Config) -> Arc<Self> {
        let instances = if config.is_shared { SHARED_INSTANCES } else { INSTANCES };
        Arc::new(Self {
            cache_directory: cache::directory(&config.home),
            instances,
            machinery: OnceLock::new(),
        })
    }

    fn link(&self, package: &Package) -> Result<Linked> {
        let machinery = self.machinery.get_or_init(|| {
            // The pool reserves much address space, which a `ulimit -v` may not allow.
            let engine = engine(Some(self.instances))
                .or_else(|_| engine(None))
                .map_err(|it| format!("{it:#}"))?;
            Ok(Machinery { ticker: Ticker::start(engine.clone()), engine })
        });
        let Machinery { engine, ticker } =
            machinery.as_ref().map_err(|error| anyhow!("{error}"))?;

        let component = cache::load(engine, &self.cache_directory, package)?;
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        if package.imports_http {
            wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        }
        if package.manifest.world == World::ToolPlugin {
            ToolPlugin::add_to_linker::<_, HasSelf<Access>>(&mut linker, State::access)?;
        }
        let pre = linker.instantiate_pre(&component)?;
        let exports = match package.manifest.world {
            World::ToolPlugin if package.functions.is_some() => {
                Exports::Tools(ToolsPre::Functions(pre))
            }
            World::ToolPlugin => Exports::Tools(ToolsPre::Contract(ToolPluginPre::new(pre)?)),
            World::ConfigParser => Exports::ConfigParser(ConfigParserPre::new(pre)?),
            World::Grammar => Exports::Grammar(GrammarPre::new(pre)?),
        };
        Ok(Linked { exports, ticker: ticker.clone() })
    }
}

impl Program {
    pub fn new(runtime: &Arc<Runtime>, name: &str, package: Package, limits: Limits) -> Arc<Self> {
        let (name, runtime) = (name.to_owned(), runtime.clone());
        Arc::new(Self { name, package, limits, runtime, compilation: OnceLock::new() })
    }

    /// Compiles it now, and checks that it imports and exports what its world allows.
    pub fn prepare(&self) -> Result<()> {
        self.runtime
            .link(&self.package)
            .map(drop)
            .with_context(|| format!("cannot load {}", self.name))
    }

    /// Compiles once, however many ask or give up. The wait is not counted against `deadline`.
    async fn linked(self: &Arc<Self>, deadline: &Deadline) -> Result<Arc<Linked>, String> {
        let compilation = self.compilation.get_or_init(|| {
            let (done, compilation) = watch::channel(None);
            let program = self.clone();
            tokio::task::spawn_blocking(move || {
                let linked = program.runtime.link(&program.package).map(Arc::new);
                let name = &program.name;
                done.send_replace(Some(linked.map_err(|it| format!("cannot load {name}: {it:#}"))));
            });
            compilation
        });
        if compilation.borrow().is_none() {
            let _pause = deadline.pause();
            let _ = compilation.clone().wait_for(Option::is_some).await;
        }
        let linked = compilation.borrow().clone();
        linked.unwrap_or_else(|| Err(format!("cannot load {}: the compiler failed", self.name)))
    }
}

fn engine(pooled: Option<u32>) -> wasmtime::Result<Engine> {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true).max_wasm_stack(4 << 20).async_stack_size(6 << 20);
    if std::env::var_os("MORTISE_PERF_MAP").is_some() {
        config.profiler(wasmtime::ProfilingStrategy::PerfMap);
    }
    if let Some(instances) = pooled {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_component_instances(instances)
            .total_stacks(instances)
            .total_memories(instances)
            .total_tables(instances * 4)
            .total_core_instances(instances * 32)
            .max_memories_per_component(8)
            .max_memories_per_module(8)
            .max_tables_per_component(16)
            .max_tables_per_module(8)
            .table_elements(limits::TABLE_ELEMENTS)
            .max_unused_warm_slots(8)
            .linear_memory_keep_resident(KEPT_RESIDENT)
            .table_keep_resident(KEPT_RESIDENT)
            .pagemap_scan(Enabled::Auto);
        config.allocation_strategy(pool);
    }
    Engine::new(&config)
}
