//! The C compiler that the `cc` crate runs for wasm32-wasip2: a clang, with the headers of
//! wasi-libc. The parsers link against Rust's own libc.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

const VERSIONED_CLANGS: [&str; 4] = ["clang-22", "clang-21", "clang-20", "clang-19"];

/// Homebrew keeps LLVM off the `PATH`, where Apple's clang is, which cannot make WebAssembly.
const LLVM_PREFIXES: [&str; 5] = [
    "/opt/homebrew/opt/llvm",
    "/usr/local/opt/llvm",
    "/home/linuxbrew/.linuxbrew/opt/llvm",
    "/opt/wasi-sdk",
    "C:/Program Files/LLVM",
];

const SYSROOTS: [&str; 6] = [
    "/usr",
    "/usr/share/wasi-sysroot",
    "/opt/homebrew/share/wasi-sysroot",
    "/usr/local/share/wasi-sysroot",
    "/home/linuxbrew/.linuxbrew/share/wasi-sysroot",
    "/opt/wasi-sdk/share/wasi-sysroot",
];

fn main() -> ExitCode {
    compile(env::args_os().skip(1).collect()).unwrap_or_else(|lack| {
        eprintln!("mortise's grammars need {lack}");
        ExitCode::FAILURE
    })
}

fn compile(arguments: Vec<OsString>) -> Result<ExitCode, String> {
    let clang = find_clang().ok_or(
        "clang: install it (apt install clang-19, or brew install llvm), \
         or name it in CC_wasm32_wasip2",
    )?;
    let headers = find_headers().ok_or(
        "wasi-libc: install it (apt install wasi-libc, or brew install wasi-libc), \
         or name wasi-sdk in WASI_SDK_PATH",
    )?;
    let status = Command::new(&clang)
        .args(["-DNDEBUG", "-nostdlibinc", "-isystem"])
        .arg(headers)
        .args(flags_for_package(&clang, &arguments))
        .args(arguments)
        .status()
        .map_err(|error| format!("{}, which cannot be run: {error}", clang.display()))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn find_clang() -> Option<PathBuf> {
    let program = |directory: &Path, name: &str| {
        Some(directory.join(format!("{name}{EXE_SUFFIX}"))).filter(|it| it.is_file())
    };
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &str| env::split_paths(&path).find_map(|it| program(&it, name));
    let under = |prefix: &Path| program(&prefix.join("bin"), "clang");
    variable("CC_wasm32_wasip2")
        .or_else(|| under(&variable("WASI_SDK_PATH")?))
        .or_else(|| VERSIONED_CLANGS.into_iter().find_map(on_path))
        .or_else(|| LLVM_PREFIXES.into_iter().map(Path::new).find_map(under))
        .or_else(|| on_path("clang"))
}

fn find_headers() -> Option<PathBuf> {
    let of_sdk = variable("WASI_SDK_PATH").map(|it| it.join("share/wasi-sysroot"));
    (variable("WASI_SYSROOT").into_iter().chain(of_sdk).chain(SYSROOTS.map(PathBuf::from)))
        .flat_map(|root| ["wasm32-wasip2", "wasm32-wasi"].map(|it| root.join("include").join(it)))
        .find(|directory| directory.join("stdlib.h").is_file())
}

fn flags_for_package(clang: &Path, arguments: &[OsString]) -> &'static [&'static str] {
    const NO_PASS: [&str; 2] = ["-mllvm", "-wasm-disable-fix-irreducible-control-flow-pass"];
    let accepts = |flags: &[&str]| {
        let mut trial = Command::new(clang);
        trial.arg("--target=wasm32").args(flags).args(["-x", "c", "-S", "-o", "-", "-"]);
        trial.stdin(Stdio::null()).output().is_ok_and(|it| it.status.success())
    };
    let is_parser = arguments.last().is_some_and(|it| Path::new(it).ends_with("parser.c"));
    match env::var("CARGO_PKG_NAME").as_deref() {
        // Before clang 23, this pass takes minutes and gigabytes on two lexers that do not need it.
        Ok("tree-sitter-powershell" | "tree-sitter-swift") if accepts(&NO_PASS) => &NO_PASS,
        // Its lexer turns off optimization if it sees clang, and is then a sixth of the parse.
        Ok("tree-sitter-cpp") if is_parser => &["-U__clang__"],
        _ => &[],
    }
}
