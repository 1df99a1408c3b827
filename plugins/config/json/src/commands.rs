//! A compilation database, as CMake, Bear and Meson write it.

use jsonc_parser::ast::{Array, Object, Value as Json};
use jsonc_parser::common::Ranged;
use mortise_compiler_flags::{self as flags, Dialect, Flag};
use mortise_config_text::{self as text, diagnostic, malformed};
use mortise_sdk::config::{Configuration, Refusal, Unit};
use mortise_text::path;

use crate::Lines;

pub fn read(entries: &Array, lines: &Lines) -> Result<Configuration, Refusal> {
    if entries.elements.is_empty() {
        return Ok(text::configuration(Vec::new(), Vec::new()));
    }
    let (mut units, mut warnings) = (Vec::new(), Vec::new());
    for entry in &entries.elements {
        let line = lines.at(entry.start());
        let (unit, response_file) = unit(entry).map_err(|cause| malformed(line, cause))?;
        if let Some(file) = response_file.filter(|_| warnings.is_empty()) {
            let message =
                format!("response files such as {file} were not read: their flags are missing");
            warnings.push(diagnostic(line, message));
        }
        units.push(unit);
    }
    Ok(Configuration { defines: Vec::new(), units, warnings })
}

/// Parses one entry. Also returns the name of its response file (`@file`), if it has one.
fn unit(entry: &Json) -> Result<(Unit, Option<String>), &'static str> {
    const NO_FILE: &str = "this entry has no \"file\": a list must be a compile_commands.json, \
                           and options go in an object, such as {\"CONFIG_A\": \"y\"}";
    let entry = entry.as_object().ok_or(NO_FILE)?;
    let file = string(entry, "file").ok_or(NO_FILE)?;
    let directory = string(entry, "directory").unwrap_or("");
    let is_windows = flags::is_for_windows(directory, file);
    let arguments = arguments(entry, is_windows)?;
    let locate = |file: &str| match is_windows {
        true => path::join(&directory.replace('\\', "/"), &file.replace('\\', "/")),
        false => path::join(directory, file),
    };
    let (mut defines, mut directories, mut forced_includes) = (Vec::new(), Vec::new(), Vec::new());
    for flag in flags::read(&arguments, Dialect::of(&arguments)) {
        match flag {
            Flag::IncludeDirectory(search, path) => directories.push((search, locate(&path))),
            Flag::ForcedInclude(path) => forced_includes.push(locate(&path)),
            _ => defines.extend(text::define_of(&flag)),
        }
    }
    directories.sort_by_key(|(search, _)| *search);
    let include_directories = directories.into_iter().map(|(_, path)| path).collect();
    let unit = Unit { file: locate(file), defines, include_directories, forced_includes };
    Ok((unit, arguments.into_iter().find(|argument| argument.starts_with('@'))))
}

fn arguments(entry: &Object, is_windows: bool) -> Result<Vec<String>, &'static str> {
    if let Some(list) = entry.get_array("arguments") {
        let text = |argument: &Json| Some(argument.as_string_lit()?.value.to_string());
        let arguments: Option<_> = list.elements.iter().map(text).collect();
        return arguments.ok_or("\"arguments\" holds something other than strings: quote each one");
    }
    let command = string(entry, "command")
        .ok_or("this entry has neither \"command\" nor \"arguments\": generate the file again")?;
    let split = if is_windows { flags::split_windows } else { flags::split_posix };
    split(command).ok_or("this entry's \"command\" has a quote that is never closed: close it")
}

fn string<'a>(entry: &'a Object, key: &str) -> Option<&'a str> {
    entry.get_string(key).map(|string| &*string.value)
}
