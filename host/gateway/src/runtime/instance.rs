//! Instances of the three worlds.
//!
//! A call takes its instance by value and hands it back only if the guest returned, so one that
//! trapped, ran out of time or was cancelled cannot be used again.

use std::pin::Pin;
use std::sync::Arc;

use wasmtime::component::{InstancePre, ResourceTable};
use wasmtime::{Engine, PoolConcurrencyLimitError, Store, Trap, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::memory::{MemoryBudget, OutOfMemory};
use super::outbound::Outbound;
use super::output::Output;
use super::ticker::TICK;
use super::{
    Deadline, Exports, Linked, Program, address_space, cpu_time, values, wasi_config, wasi_files,
};
use crate::imports::Access;
use mortise_bindings::config::Configuration;
use mortise_bindings::config_parser::ConfigParser;
use mortise_bindings::grammar::Grammar;
use mortise_bindings::outlines::Outline;
use mortise_bindings::tool_plugin::{ToolPlugin, ToolPluginPre};
use mortise_bindings::tools::{Audience, Reply};
use mortise_bindings::{parse_config, parse_source};

const HANDLES: usize = 1024;
const RANDOM_BYTES: u64 = 1 << 20;

/// A parser that sleeps uses no CPU time, so it also has a wall-clock limit of this multiple of its
/// CPU limit.
const PARSER_CLOCK_FACTOR: u32 = 30;

pub(super) struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    memory: MemoryBudget,
    /// The host state, present while a tool plugin runs. The other worlds import nothing that needs
    /// it.
    access: Option<Access>,
    http: WasiHttpCtx,
    outbound: Outbound,
    pub(super) open_paths: wasi_files::OpenPaths,
}

/// A WASI context with nothing but clocks, random numbers and a place to print.
fn closed_wasi(output: &Output) -> WasiCtxBuilder {
    let mut wasi = WasiCtx::builder();
    wasi.stdout(output.clone())
        .stderr(output.clone())
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .max_random_size(RANDOM_BYTES);
    wasi
}

impl State {
    /// Returns the future that a guest awaits between two time slices.
    fn pause(&self) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        let call = self.access.as_ref().map(|access| &access.call);
        let shared = call.filter(|call| call.caller.identity.is_some() && !call.is_job);
        match shared.and_then(|call| call.caller.share.next_slice(TICK)) {
            Some(resume_at) => Box::pin(tokio::time::sleep_until(resume_at)),
            // tokio's own yield lets it look for input and timers before the guest goes on.
            None => Box::pin(tokio::task::yield_now()),
        }
    }

    /// Returns the call's deadline.
    fn begin(&mut self, access: Access) -> Arc<Deadline> {
        self.outbound = Outbound::during(&access.call);
        self.access.insert(access).call.deadline.clone()
    }

    /// Appends why an HTTP request failed or a file was not found, since the guest could not see it.
    fn explain(&self, message: String) -> String {
        let access = self.access.as_ref().filter(|_| self.open_paths.has_found_none);
        let lacks_files = access.map(|it| it.call.plugin.permissions.grants.lacks_files());
        self.outbound
            .last_failure()
            .into_iter()
            .chain(lacks_files)
            .fold(message, |text, cause| text + "\n" + &cause)
    }

    pub(super) fn access(&mut self) -> &mut Access {
        self.access.as_mut().expect("a tool plugin runs only inside a call")
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.outbound, table: &mut self.table, ctx: &mut self.http }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// A guest whose exports are a `W`. It is instantiated inside its first call, so that a start
/// function is under that call's limits.
pub struct Instance<W> {
    store: Store<State>,
    exports: Option<W>,
    supervisor: Supervisor,
}

pub enum Tools {
    Contract(ToolPlugin),
    /// The exports of a plain component.
    Functions(wasmtime::component::Instance),
}

/// The pre-linked component from which [`Tools`] is instantiated.
pub(super) enum ToolsPre {
    Contract(ToolPluginPre<State>),
    Functions(InstancePre<State>),
}

impl ToolsPre {
    async fn instantiate_async(&self, store: &mut Store<State>) -> wasmtime::Result<Tools> {
        Ok(match self {
            Self::Contract(pre) => Tools::Contract(pre.instantiate_async(store).await?),
            Self::Functions(pre) => Tools::Functions(pre.instantiate_async(store).await?),
        })
    }
}

pub type ToolInstance = Instance<Tools>;
pub type ConfigParserInstance = Instance<ConfigParser>;
pub type GrammarInstance = Instance<Grammar>;

/// Why a guest did not return.
pub struct GuestError {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// The input caused the failure, so a retry would fail too.
    Input,
    Timeout,
    /// The system or the host lacked something, such as memory, a file descriptor or an instance.
    ResourceExhaustion,
}

impl From<GuestError> for String {
    fn from(fault: GuestError) -> Self {
        fault.message
    }
}

struct Supervisor {
    program: Arc<Program>,
    linked: Arc<Linked>,
    output: Output,
}

impl<W> Instance<W> {
    pub async fn new(program: &Arc<Program>, deadline: &Deadline) -> Result<Self, GuestError> {
        let linked = program.linked(deadline).await;
        let linked =
            linked.map_err(|message| GuestError { message, cause: Cause::ResourceExhaustion })?;
        let output = Output::default();
        let wasi = closed_wasi(&output).build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLES);
        let memory = MemoryBudget { left: program.limits.memory_bytes };

        let (http, outbound, open_paths) = Default::default();
        let mut store = Store::new(
            linked.engine(),
            State { wasi, table, memory, access: None, http, outbound, open_paths },
        );
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(program.limits.transfer_bytes());
        store.epoch_deadline_callback(|store| {
            Ok(UpdateDeadline::YieldCustom(1, store.data().pause()))
        });
        let supervisor = Supervisor { program: program.clone(), linked, output };
        Ok(Self { store, exports: None, supervisor })
    }

    pub(super) fn plugin(&self) -> &str {
        &self.supervisor.program.name
    }

    pub(super) fn is_of(&self, program: &Arc<Program>) -> bool {
        Arc::ptr_eq(&self.supervisor.program, program)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.supervisor.program.limits.memory_bytes - self.store.data().memory.left
    }
}

/// Runs `$call` on the exports, instantiating them first if this is the first call.
macro_rules! enter {
    ($instance:ident, $world:ident, $deadline:expr, $late:expr, |$exports:ident, $store:ident| $call:expr) => {{
        let Instance { store: $store, exports, supervisor } = &mut $instance;
        $store.set_epoch_deadline(1);
        let work = async {
            let $exports = match (exports, &supervisor.linked.exports) {
                (Some(ready), _) => ready,
                (empty, Exports::$world(pre)) => {
                    empty.insert(pre.instantiate_async(&mut *$store).await?)
                }
                _ => wasmtime::bail!("it belongs to another world"),
            };
            $call.await
        };
        supervisor.run($deadline, $late, work).await
    }};
}

impl ToolInstance {
    pub async fn call(
        mut self,
        access: Access,
        tool: &str,
        arguments: String,
        audience: Audience,
    ) -> Result<(Self, Result<Reply, String>), String> {
        let program = self.supervisor.program.clone();
        if program.package.functions.is_some() && self.exports.is_none() {
            let mut wasi = closed_wasi(&self.supervisor.output);
            wasi.envs(&wasi_config::variables(&access.call.plugin));
            wasi_files::preopen(&access.call, &mut wasi)
                .map_err(|error| format!("cannot open the files of {}: {error:#}", program.name))?;
            self.store.data_mut().wasi = wasi.build();
        }
        let deadline = self.store.data_mut().begin(access);
        let tool = program.package.own_name(tool);
        let reply = enter!(self, Tools, &deadline, DeadlineKind::Call, |tools, store| async {
            match (tools, program.package.functions.as_ref().and_then(|it| it.get(tool))) {
                (Tools::Contract(plugin), _) => {
                    plugin.mortise_plugin_tools().call_call(store, tool, &arguments, audience).await
                }
                (Tools::Functions(instance), Some(export)) => {
                    values::call(store, instance, export, &arguments).await
                }
                (Tools::Functions(_), None) => wasmtime::bail!("it exports no function {tool}"),
            }
        });
        let state = self.store.data_mut();
        let reply = reply.map_err(|fault| state.explain(fault.message))?;
        let reply = reply.map_err(|message| state.explain(message));
        (state.access, state.outbound) = (None, Outbound::default());
        Ok((self, reply))
    }

    pub async fn run_job(
        mut self,
        access: Access,
        name: &str,
        arguments: String,
    ) -> Result<String, String> {
        let deadline = self.store.data_mut().begin(access);
        enter!(self, Tools, &deadline, DeadlineKind::Job, |tools, store| async {
            let Tools::Contract(plugin) = tools else { wasmtime::bail!("it exports no jobs") };
            plugin.mortise_plugin_tools().call_run_job(store, name, &arguments).await
        })?
    }
}

impl ConfigParserInstance {
    pub async fn parse(
        mut self,
        file_name: &str,
        content: &[u8],
    ) -> Result<Result<Configuration, parse_config::Refusal>, GuestError> {
        let deadline = self.supervisor.parser_deadline();
        enter!(self, ConfigParser, &deadline, DeadlineKind::Parse, |parser, store| {
            parser.mortise_plugin_parse_config().call_parse(store, file_name, content)
        })
    }
}

impl GrammarInstance {
    pub async fn parse(
        mut self,
        file_name: &str,
        content: &[u8],
    ) -> Result<(Self, Result<Outline, parse_source::Refusal>), GuestError> {
        let deadline = self.supervisor.parser_deadline();
        let outline = enter!(self, Grammar, &deadline, DeadlineKind::Parse, |grammar, store| {
            grammar.mortise_plugin_parse_source().call_parse(store, file_name, content)
        })?;
        Ok((self, outline))
    }
}

/// Which kind of deadline a guest runs under.
enum DeadlineKind {
    Call,
    Job,
    Parse,
}

impl Supervisor {
    fn parser_deadline(&self) -> Arc<Deadline> {
        Deadline::new(self.program.limits.time * PARSER_CLOCK_FACTOR, None)
    }

    async fn run<T>(
        &self,
        deadline: &Deadline,
        late: DeadlineKind,
        work: impl Future<Output = wasmtime::Result<T>>,
    ) -> Result<T, GuestError> {
        let _ticking = self.linked.ticker.keep_ticking();
        let (outcome, allowed) = if let DeadlineKind::Parse = late {
            let allowed = self.program.limits.time;
            (deadline.limit(cpu_time::limit(allowed, work)).await.flatten(), allowed)
        } else {
            (deadline.limit(work).await, deadline.allowed())
        };
        let name = &self.program.name;
        let printed = self.output.take();
        if !printed.is_empty() {
            tracing::info!(target: super::PRINTED_TARGET, "{name} printed: {printed}");
        }
        let seconds = allowed.as_secs_f64();
        let (message, cause) = match (outcome, late) {
            (Some(Ok(value)), _) => return Ok(value),
            (Some(Err(error)), _) => {
                let is_resource_exhaustion = error.is::<PoolConcurrencyLimitError>()
                    || address_space::is_resource_exhaustion(&error);
                let cause =
                    if is_resource_exhaustion { Cause::ResourceExhaustion } else { Cause::Input };
                (self.explain(&error, &printed), cause)
            }
            (None, DeadlineKind::Call | DeadlineKind::Parse) => (
                format!(
                    "{name} was stopped at its time limit of {seconds} s\n\
                 to allow more, raise `seconds` under [plugins.{name}.limits] in mortise.toml"
                ),
                Cause::Timeout,
            ),
            (None, DeadlineKind::Job) => (
                format!(
                    "{name} was stopped after {seconds} s without progress\n\
                 to allow more, raise `stall_seconds` under [jobs] in mortise.toml"
                ),
                Cause::Timeout,
            ),
        };
        Err(GuestError { message, cause })
    }

    fn explain(&self, error: &wasmtime::Error, printed: &str) -> String {
        let Program { name, limits, package, .. } = &*self.program;
        tracing::debug!("{name}: {error:?}");
        if error.is::<OutOfMemory>() {
            return format!(
                "{name} was stopped at its memory limit of {} MiB\n\
                 to allow more, raise `memory_mb` under [plugins.{name}.limits] in mortise.toml",
                limits.memory_bytes >> 20
            );
        }
        if address_space::is_resource_exhaustion(error) {
            let advice = address_space::limit().map(|bytes| {
                format!("\nto allow more, raise `ulimit -v`, which is {} now", bytes >> 10)
            });
            let (cause, advice) = (error.root_cause(), advice.unwrap_or_default());
            return format!("{name} could not get memory from the system: {cause}{advice}");
        }
        if error.downcast_ref::<Trap>() == Some(&Trap::StackOverflow) {
            return format!("{name} was stopped at its stack limit: calls or data nest too deep");
        }
        let version = &package.manifest.version;
        let cause = match error.downcast_ref::<Trap>() {
            Some(trap) => trap.to_string(),
            None => error.root_cause().to_string(),
        };
        // The guest has no environment, so Rust's advice to set RUST_BACKTRACE is no use.
        let words = printed.lines().filter(|line| !line.contains("RUST_BACKTRACE"));
        words.fold(format!("{name} {version} crashed: {cause}"), |text, line| text + "\n" + line)
    }
}

impl Linked {
    fn engine(&self) -> &Engine {
        match &self.exports {
            Exports::Tools(ToolsPre::Contract(pre)) => pre.engine(),
            Exports::Tools(ToolsPre::Functions(pre)) => pre.engine(),
            Exports::ConfigParser(pre) => pre.engine(),
            Exports::Grammar(pre) => pre.engine(),
        }
    }
}
