//! Answers the commands of `$(shell,…)` without running them, as a current GNU toolchain would.

use crate::macros::Text;
use crate::value::Certainty;

pub const ASSUMED_TOOLCHAIN: &str = "gcc 14.2";
pub const COMPILER: &str = "gcc";
pub const LINKER: &str = "ld";

/// What some scripts of Linux and U-Boot print.
const OUTPUTS: [(&str, &str); 8] = [
    ("/cc-version.sh", "GCC 140200"),
    ("/as-version.sh", "GNU 24400"),
    ("/ld-version.sh", "BFD 24400"),
    ("/gcc-version.sh", "140200"),
    ("/clang-version.sh", "0"),
    ("/lld-version.sh", "0"),
    ("-print-file-name=", "plugin"),
    ("echo __XTENSA_", "0"),
];

/// A test that has one of these fails with gcc: it asks for LLVM, or for a separate package.
const FAILING: [&str; 15] = [
    "-mllvm",
    "-fsanitize=kernel-memory",
    "-fsanitize=kcfi",
    "-fsanitize=cfi",
    "-fsanitize=array-bounds",
    "-frandomize-layout",
    "-fcoverage-mcdc",
    "-Wunreachable-code-fallthrough",
    "removed-from-clang",
    "-D__SIZEOF_INT128__=0",
    "__counted_by",
    "grep -q clang",
    "grep -qi llvm",
    "plugin-version.h",
    "-Qunused-arguments",
];

pub fn shell(command: Text) -> Text {
    let Text { text, certainty } = command;
    let answer = |text: &str, own: Certainty| Text::new(text, own.max(certainty));
    if let Some((test, [then, otherwise])) = as_if_success(&text) {
        return match succeeds(test) {
            Some((true, own)) => answer(then, own),
            Some((false, own)) => answer(otherwise, own),
            None => answer(otherwise, Certainty::Unknown),
        };
    }
    if let Some((words, place)) =
        text.strip_prefix("set -- ").and_then(|it| it.split_once(" && echo $"))
    {
        let index = place.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
        let word = index.and_then(|index| words.split_whitespace().nth(index));
        return answer(word.unwrap_or_default(), Certainty::Certain);
    }
    if let Some((_, output)) = OUTPUTS.iter().find(|(script, _)| text.contains(script)) {
        return answer(output, Certainty::Assumed);
    }
    match text.strip_prefix("echo ").filter(|it| !it.contains(['|', '$', '`', ';', '&', '>'])) {
        Some(words) => answer(words.trim().trim_matches(['"', '\'']), Certainty::Certain),
        None => answer("0", Certainty::Unknown),
    }
}

/// Recognises the command that `$(if-success,test,then,otherwise)` expands to.
fn as_if_success(command: &str) -> Option<(&str, [&str; 2])> {
    let (test, rest) = command.strip_prefix('{')?.rsplit_once("; } >/dev/null 2>&1 && echo \"")?;
    let (then, otherwise) = rest.strip_suffix('"')?.split_once("\" || echo \"")?;
    Some((test.trim(), [then, otherwise]))
}

fn succeeds(test: &str) -> Option<(bool, Certainty)> {
    let words: Vec<&str> = test.split_whitespace().map(|it| it.trim_matches('"')).collect();
    let uses_toolchain = || {
        let is_tool = |word: &&str| matches!(*word, COMPILER | LINKER | "$CC" | "objcopy");
        words.iter().any(is_tool) || test.contains("tools-support-relr")
    };
    Some(match words[..] {
        ["true"] => (true, Certainty::Certain),
        ["false"] => (false, Certainty::Certain),
        ["test", a, "=", b] => (a == b, Certainty::Certain),
        ["test", a, "!=", b] => (a != b, Certainty::Certain),
        ["test", option @ ("-z" | "-n"), first, ..] => {
            (first.is_empty() == (option == "-z"), Certainty::Certain)
        }
        _ if FAILING.iter().any(|it| test.contains(it)) => (false, Certainty::Assumed),
        _ if uses_toolchain() => (true, Certainty::Assumed),
        _ => return None,
    })
}
