//! Emulates a legacy program's command line when mortise is invoked under that program's name.

mod opengrok;

use clap::{Arg, ArgAction, ArgGroup};

use super::{Arguments, Command, serve};
use mortise_config::packages;

/// Parses the legacy command line, or returns `None` under any other name. Only a bundled plugin
/// can claim a name.
pub fn arguments() -> Option<Arguments> {
    let (program, manifest) = packages::invoked_as()?.clone();
    let only = [vec![manifest.name], manifest.companions].concat();
    if program.name == opengrok::NAME {
        return Some(opengrok::arguments(only));
    }
    let flags = program.flags.iter().map(|flag| {
        Arg::new(&flag.name).long(&flag.name).help(&flag.description).action(ArgAction::SetTrue)
    });
    let given = clap::Command::new(program.name)
        .about(format!(
            "{}. With no flag, it serves MCP on stdin and stdout.",
            manifest.description
        ))
        .version(env!("CARGO_PKG_VERSION"))
        .args(flags)
        .group(ArgGroup::new("one").args(program.flags.iter().map(|flag| &flag.name)))
        .get_matches();
    let flag = program.flags.into_iter().find(|flag| given.get_flag(&flag.name));
    let command = flag.map_or(Command::Serve(serve::Arguments::on_stdio()), Command::Flag);
    Some(Arguments { command, config: None, only, log_format: None })
}
