//! The four projects that the servers have indexed, and what their files and git say of them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::Run;

pub const PROJECTS: [&str; 4] = ["bulk", "my docs", "shop", "web"];

/// A file from the top of the sample, such as `shop/src/cart.c`, and a line in it.
pub type Place = (String, u64);

pub static TOP: LazyLock<PathBuf> = LazyLock::new(|| {
    let top = Path::new(env!("CARGO_TARGET_TMPDIR")).join("opengrok-sample");
    _ = fs::remove_dir_all(&top);
    for project in ["shop", "web"] {
        fs::create_dir_all(top.join(project)).unwrap();
        let history = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("../tests/e2e/opengrok/sample/{project}.fast-import"));
        Run::of(git_in(&top.join(project)).args(["init", "-q", "-b", "main"])).success();
        Run::of(git_in(&top.join(project)).arg("fast-import").stdin(File::open(history).unwrap()))
            .success();
        Run::of(git_in(&top.join(project)).args(["reset", "--hard"])).success();
    }
    let write = |path: &str, text: String| {
        fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
        fs::write(top.join(path), text).unwrap();
    };
    for n in 0..140 {
        write(
            &format!("bulk/gen/part{n:03}.c"),
            format!("int part{n:03}(void)\n{{\n\treturn widget({n});\n}}\n"),
        );
    }
    let calls: String = (0..25).map(|n| format!("\twidget({n});\n")).collect();
    write("bulk/many.c", format!("int widget(int n);\n\nvoid many(void)\n{{\n{calls}}}\n"));
    write(
        "bulk/min.js",
        (0..4000).map(|n| format!("var v{n}={n};")).collect::<String>() + "var needle=1;\n",
    );
    write("my docs/guide.txt", "Call cart_total before checkout.\n".to_owned());
    top
});

fn git_in(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory).envs([
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("TZ", "UTC"),
    ]);
    git
}

/// The lines that git prints in `shop`.
pub fn git(arguments: &[&str]) -> Vec<String> {
    let output =
        Run::of(git_in(&TOP.join("shop")).args(["-c", "core.quotePath=false"]).args(arguments))
            .success();
    output.lines().map(str::to_owned).collect()
}

/// Bytes that are not UTF-8 become U+FFFD, as they do in the plugin.
pub fn text(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(TOP.join(path)).unwrap()).into_owned()
}

/// Every file below `directory`, sorted.
pub fn files(directory: &str) -> Vec<String> {
    let walk =
        ignore::WalkBuilder::new(TOP.join(directory)).standard_filters(false).hidden(true).build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    let mut files: Vec<_> =
        paths.map(|path| path.strip_prefix(&*TOP).unwrap().to_str().unwrap().to_owned()).collect();
    files.sort();
    files
}

pub fn grep(directory: &str, is_match: impl Fn(&str) -> bool) -> Vec<Place> {
    let mut places = Vec::new();
    for path in files(directory).into_iter().filter(|path| !path.ends_with(".bin")) {
        places.extend(
            (1..)
                .zip(text(&path).lines())
                .filter(|(_, line)| is_match(line))
                .map(|(number, _)| (path.clone(), number)),
        );
    }
    places
}

pub fn holding(directory: &str, words: &str) -> Vec<Place> {
    grep(directory, |line| line.contains(words))
}

/// The number of the first line that holds the words.
pub fn line_of(path: &str, words: &str) -> u64 {
    1 + text(path).lines().position(|line| line.contains(words)).unwrap() as u64
}

pub fn lines(path: &str, first: u64, last: u64) -> String {
    text(path).lines().take(last as usize).skip(first as usize - 1).collect::<Vec<_>>().join("\n")
}
