//! Runs components: the engine, the compile cache, instances and their limits.

mod address_space;
mod cache;
mod cpu_time;
mod deadline;
mod instance;
mod memory;
mod outbound;
mod output;
mod ticker;
mod values;
mod warm;
mod wasi_config;
mod wasi_files;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use mortise_manifest::World;
use parking_lot::Mutex;
use tokio::sync::watch;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use crate::imports::Access;
pub use address_space::{limit_malloc_arenas, threads_within_limit};
pub use cache::remove_damaged_code;
pub use deadline::Deadline;
pub use instance::{Cause, ConfigParserInstance, GrammarInstance, GuestError, ToolInstance};
use instance::{State, ToolsPre};
use mortise_bindings::config_parser::ConfigParserPre;
use mortise_bindings::grammar::GrammarPre;
use mortise_bindings::tool_plugin::{ToolPlugin, ToolPluginPre};
use mortise_config::Config;
use mortise_config::Limits;
use mortise_config::packages::Package;
use ticker::Ticker;
pub use warm::{WarmGrammars, WarmTools};

/// The target in the log of what a guest prints.
pub const PRINTED_TARGET: &str = "mortise_guest";

/// The maximum number of live instances in the process, for a single user and for a shared host.
const INSTANCES: u32 = 192;
const SHARED_INSTANCES: u32 = 2048;

/// How much of an instance's memory is zeroed and kept resident when it ends. That is cheaper than
/// faulting it in again.
const KEPT_RESIDENT: usize = 1 << 20;

/// Under an address space limit, a memory's initial reservation and the amount added when it is
/// moved.
const COMPACT_RESERVATION: u64 = 16 << 20;
const COMPACT_GROWTH: u64 = 64 << 20;
const COMPACT_GUARD: u64 = 64 << 10;

/// How the memories of instances are laid out.
#[derive(Clone, Copy)]
enum Layout {
    /// Each memory reserves 4 GiB, which avoids bounds checks. This many are reserved up front.
    Pooled(u32),
    /// Each memory reserves 4 GiB when it is created.
    OnDemand,
    /// Each memory reserves little more than it uses. Every access is bounds-checked, which is
    /// slower.
    Compact,
}

pub struct Runtime {
    cache_directory: PathBuf,
    instances: u32,
    /// Created on first use, since listing tools does not need it.
    engine_state: OnceLock<Result<EngineState, String>>,
}

struct EngineState {
    engine: Engine,
    ticker: Ticker,
}

/// A component with its limits. It is compiled when it is first needed.
pub struct Program {
    pub name: String,
    pub package: Package,
    pub limits: Limits,
    runtime: Arc<Runtime>,
    compilation: Mutex<Option<Compilation>>,
}

/// The result of a compilation, or `None` while it is running.
type Compilation = watch::Receiver<Option<Result<Arc<Linked>, LoadFailure>>>;

/// A failed load. It is retried later, since the cause may be transient, such as a lack of memory.
#[derive(Clone)]
struct LoadFailure {
    message: String,
    retry_at: Instant,
}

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
            engine_state: OnceLock::new(),
        })
    }

    fn link(&self, package: &Package) -> Result<Linked> {
        let engine_state = self.engine_state.get_or_init(|| {
            // The pool reserves much address space, which a `ulimit -v` may not allow.
            let fallback = address_space::limit().map_or(Layout::OnDemand, |_| Layout::Compact);
            let engine = engine(Layout::Pooled(self.instances))
                .or_else(|_| engine(fallback))
                .map_err(|it| format!("{it:#}"))?;
            Ok(EngineState { ticker: Ticker::start(engine.clone()), engine })
        });
        let EngineState { engine, ticker } =
            engine_state.as_ref().map_err(|error| anyhow!("{error}"))?;

        let component = cache::load(engine, &self.cache_directory, package)?;
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        if package.imports_http {
            wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        }
        if package.manifest.world == World::ToolPlugin {
            ToolPlugin::add_to_linker::<_, HasSelf<Access>>(&mut linker, State::access)?;
            mortise_bindings::git::add_to_linker::<_, HasSelf<Access>>(&mut linker, State::access)?;
        }
        if package.functions.is_some() {
            wasi_files::guard(&mut linker)?;
            let imports = component.component_type();
            for (name, _) in imports.imports(engine).filter(|it| it.0.starts_with("wasi:config/")) {
                wasi_config::add_to_linker(&mut linker, name)?;
            }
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
        Arc::new(Self { name, package, limits, runtime, compilation: Mutex::default() })
    }

    /// Compiles it now, and checks that it imports and exports what its world allows.
    pub fn prepare(&self) -> Result<()> {
        self.runtime
            .link(&self.package)
            .map(drop)
            .with_context(|| format!("cannot load {}", self.name))
    }

    /// Compiles and links the component once, however many callers wait or cancel. The wait is not
    /// counted against `deadline`.
    async fn linked(self: &Arc<Self>, deadline: &Deadline) -> Result<Arc<Linked>, String> {
        let mut compilation = {
            let mut known = self.compilation.lock();
            known.take_if(|known| {
                matches!(&*known.borrow(), Some(Err(failure)) if failure.retry_at <= Instant::now())
            });
            known.get_or_insert_with(|| self.compile()).clone()
        };
        if compilation.borrow().is_none() {
            let _pause = deadline.pause();
            let _ = compilation.wait_for(Option::is_some).await;
        }
        let linked = compilation.borrow().clone();
        let linked =
            linked.ok_or_else(|| format!("cannot load {}: the compiler failed", self.name));
        linked?.map_err(|failure| failure.message)
    }

    fn compile(self: &Arc<Self>) -> Compilation {
        let ((done, compilation), program) = (watch::channel(None), self.clone());
        tokio::task::spawn_blocking(move || {
            let start = Instant::now();
            let linked = program.runtime.link(&program.package).map_err(|error| LoadFailure {
                message: format!("cannot load {}: {error:#}", program.name),
                // With this backoff, retrying a broken plugin uses at most a tenth of the time.
                retry_at: Instant::now() + (start.elapsed() * 10).max(Duration::from_secs(1)),
            });
            done.send_replace(Some(linked.map(Arc::new)));
        });
        compilation
    }
}

fn engine(layout: Layout) -> wasmtime::Result<Engine> {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true).max_wasm_stack(4 << 20).async_stack_size(6 << 20);
    if std::env::var_os("MORTISE_PERF_MAP").is_some() {
        config.profiler(wasmtime::ProfilingStrategy::PerfMap);
    }
    if let Layout::Compact = layout {
        config
            .memory_reservation(COMPACT_RESERVATION)
            .memory_reservation_for_growth(COMPACT_GROWTH)
            .memory_guard_size(COMPACT_GUARD);
    }
    if let Layout::Pooled(instances) = layout {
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
            .table_elements(memory::TABLE_ELEMENTS)
            .max_unused_warm_slots(8)
            .linear_memory_keep_resident(KEPT_RESIDENT)
            .table_keep_resident(KEPT_RESIDENT)
            .pagemap_scan(Enabled::Auto);
        config.allocation_strategy(pool);
    }
    Engine::new(&config)
}
