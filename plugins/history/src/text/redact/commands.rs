//! Passwords that follow a short option, such as `-p`, whose meaning depends on the program.

use std::ops::Range;
use std::sync::LazyLock;

use super::cues::Cue;
use super::values::Value;

/// How far after a program's name its options are looked for.
const LINE_BYTES: usize = 400;

#[derive(Clone, Copy)]
enum Form {
    /// `-pSECRET`. With a space, the next word is something else.
    Attached,
    /// `-p SECRET`, or attached.
    Argument,
    /// `-u USER:SECRET`, with this separator.
    AfterUser(char),
    /// The last word of the line.
    Last,
}

const OPTIONS: [(&str, &str, Form); 12] = [
    ("mysql,mariadb,7z ,7za ", " -p", Form::Attached),
    ("sshpass, login ,mongo", " -p", Form::Argument),
    ("redis-cli,valkey-cli", " -a", Form::Argument),
    ("sqlcmd,zip ,mosquitto_,ipmitool", " -P", Form::Argument),
    ("ldapsearch,ldapadd,ldapmodify,ldapwhoami", " -w", Form::Argument),
    ("curl ", " -u", Form::AfterUser(':')),
    ("curl ", " --user ", Form::AfterUser(':')),
    ("curl ", " --proxy-user ", Form::AfterUser(':')),
    ("curl ", " -b", Form::AfterUser('=')),
    ("smbclient,rpcclient", " -U", Form::AfterUser('%')),
    ("openssl ", " pass:", Form::Attached),
    ("htpasswd", " -b", Form::Last),
];

static PROGRAMS: LazyLock<Vec<(&str, &str, Form)>> = LazyLock::new(|| {
    let each = OPTIONS.iter();
    each.flat_map(|&(names, option, form)| names.split(',').map(move |it| (it, option, form)))
        .collect()
});

pub fn cues() -> Vec<&'static str> {
    PROGRAMS.iter().map(|it| it.0).collect()
}

pub fn find(text: &str, cues: &[Cue], found: &mut Vec<Range<usize>>) {
    for Cue { range: program, number } in cues {
        let (_, option, form) = PROGRAMS[*number];
        let command = command_at(text, program.start);
        let Some(at) = command.find(option).map(|at| program.start + at + option.len()) else {
            continue;
        };
        let next = super::run(text, at, |it| it == b' ');
        let start = match form {
            Form::Attached => at,
            Form::Argument | Form::AfterUser(_) => next,
            Form::Last => program.start + command.trim_end().rfind(' ').map_or(0, |at| at + 1),
        };
        let is_literal = |it: &Value| !it.is_placeholder() && !it.text.starts_with('-');
        let Some(value) = Value::at(text, start, b"").filter(is_literal) else { continue };
        let whole = value.whole(text);
        match form {
            Form::AfterUser(separator) => {
                let secret = value.text.split_once(separator).map(|(_, secret)| secret);
                let secret = secret.filter(|it| !it.is_empty() && !it.starts_with(['$', '<', '{']));
                found.extend(secret.map(|it| whole.start + value.text.len() - it.len()..whole.end));
            }
            // `docker run mysql -p3306:3306` publishes a port.
            _ if value.text.contains(':') && !value.text.contains(char::is_alphabetic) => {}
            // `mysqld -port` is a long option.
            Form::Attached if value.text.starts_with("ort") => {}
            _ => found.push(whole),
        }
    }
}

/// The rest of the command, which a backslash continues on the next line.
fn command_at(text: &str, start: usize) -> &str {
    let rest = &text[start..text.floor_char_boundary(start + LINE_BYTES)];
    let is_end = |&(at, _): &(usize, &str)| !rest[..at].trim_end_matches('\r').ends_with('\\');
    let line = rest.match_indices('\n').find(is_end).map_or(rest, |(at, _)| &rest[..at]);
    [" && ", " | ", "; "].iter().fold(line, |line, end| line.split(end).next().unwrap_or(line))
}
