//! Offers one file to the grammars or the config parsers.

use std::sync::Arc;

use crate::runtime::{
    Cause, ConfigParserInstance, Deadline, GrammarInstance, GuestError, WarmGrammars,
};
use crate::{Caller, Plugin};
use mortise_bindings::plugins::{ParsedConfig, ParsedSource};
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_bindings::{parse_config, parse_source};

pub const SOURCE_BYTES: u64 = 32 << 20;

pub async fn parse_config(
    mut parsers: Vec<Arc<Plugin>>,
    path: &str,
    content: &[u8],
    deadline: &Deadline,
) -> Result<ParsedConfig> {
    let name = file_name(path);
    parsers.sort_by_key(|parser| !parser.patterns.matches(name));
    let mut failure = None;
    for parser in &parsers {
        let outcome = async {
            ConfigParserInstance::new(&parser.program, deadline).await?.parse(name, content).await
        };
        match outcome.await {
            Ok(Ok(configuration)) => {
                return Ok(ParsedConfig { format: reads(parser), configuration });
            }
            Ok(Err(parse_config::Refusal::OtherFormat)) => {}
            Ok(Err(parse_config::Refusal::Malformed(fault))) => {
                let line =
                    if fault.line == 0 { String::new() } else { format!(" line {}:", fault.line) };
                return Err(Error::invalid(format_args!("{path}:{line} {}", fault.message)));
            }
            // A broken parser must not stop the right parser from seeing the file.
            Err(GuestError { message, .. }) => {
                failure = failure.or(Some(Error::failed(format_args!("{path}: {message}"))))
            }
        }
    }
    Err(failure.unwrap_or_else(|| {
        let formats: Vec<_> = parsers.iter().map(|parser| reads(parser)).collect();
        Error::invalid(format_args!(
            "{path} is in none of the known config formats: {}",
            formats.join(", ")
        ))
    }))
}

/// Why a source file has no outline.
pub struct ParseFailure {
    pub error: Error,
    pub cause: Cause,
}

impl From<GuestError> for ParseFailure {
    fn from(fault: GuestError) -> Self {
        Self { error: Error::failed(fault.message), cause: fault.cause }
    }
}

impl From<Error> for ParseFailure {
    /// Classifies an error. `failed` is a system error, such as a bad read. The other kinds are
    /// caused by the file.
    fn from(error: Error) -> Self {
        let cause =
            if error.kind == ErrorKind::Failed { Cause::ResourceExhaustion } else { Cause::Input };
        Self { error, cause }
    }
}

/// The grammars, with the instances that one thread has borrowed from its caller or started.
pub struct Grammars {
    plugins: Vec<Arc<Plugin>>,
    caller: Arc<Caller>,
    /// One instance for each entry of `plugins`, in the same order.
    instances: Vec<Option<GrammarInstance>>,
}

impl Grammars {
    pub fn new(plugins: Vec<Arc<Plugin>>, caller: &Arc<Caller>) -> Self {
        let instances = plugins.iter().map(|_| None).collect();
        Self { plugins, caller: caller.clone(), instances }
    }

    /// Returns the instances to the caller's pool, for its next batch or call.
    pub fn return_instances(&mut self) {
        for instance in self.instances.iter_mut().filter_map(Option::take) {
            self.caller.grammars.keep(instance);
        }
    }

    /// Frees its own instances and the caller's idle ones.
    pub fn free_instances(&mut self) {
        self.instances.fill_with(|| None);
        self.caller.grammars.clear();
    }

    pub async fn parse(
        &mut self,
        path: &str,
        content: &[u8],
        deadline: &Deadline,
    ) -> Result<ParsedSource, ParseFailure> {
        let name = file_name(path);
        if content.len() as u64 > SOURCE_BYTES {
            return Err(Error::too_large(format_args!(
                "{path} is larger than the limit of 32 MiB"
            ))
            .into());
        }
        let grammars = self.plugins.iter().zip(&mut self.instances);
        for (grammar, held) in grammars.filter(|(it, _)| it.patterns.matches(name)) {
            let instance = match held.take().or_else(|| self.caller.grammars.take(&grammar.program))
            {
                Some(instance) => instance,
                None => GrammarInstance::new(&grammar.program, deadline).await?,
            };
            let (instance, outcome) = instance.parse(name, content).await?;
            *held = Some(instance).filter(WarmGrammars::is_worth_keeping);
            match outcome {
                Ok(outline) => return Ok(ParsedSource { language: reads(grammar), outline }),
                Err(parse_source::Refusal::OtherLanguage) => {}
                Err(parse_source::Refusal::Skipped(reason)) => {
                    return Err(Error::invalid(reason).into());
                }
            }
        }
        Err(Error::invalid(format_args!("no grammar takes {name}")).into())
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn reads(parser: &Plugin) -> String {
    parser.manifest().reads.as_ref().map(|reads| reads.name.clone()).unwrap_or_default()
}
