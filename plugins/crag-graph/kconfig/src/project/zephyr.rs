//! Zephyr's Kconfig depends on the board, and on files that CMake generates.

use mortise_text::path;

use super::Project;
use crate::tree::Tree;

/// The board that a `Kconfig.NAME` or, before Zephyr 3.7, a `NAME_defconfig` is for.
fn boards_in(tree: &dyn Tree, directory: &str) -> Vec<String> {
    let names = tree.list(directory);
    let is_old = names.iter().any(|it| it == "Kconfig.board");
    let board = |name: &String| match is_old {
        true => name.strip_suffix("_defconfig").map(str::to_owned),
        false => name.strip_prefix("Kconfig.").map(str::to_owned),
    };
    names.iter().filter_map(board).filter(|it| !matches!(&**it, "defconfig" | "sysbuild")).collect()
}

/// Each board, with its directory.
pub fn boards(project: &Project, tree: &dyn Tree) -> Vec<(String, String)> {
    let mut directories = Vec::new();
    for root in [&project.application, &project.base] {
        for marker in ["*/board.yml", "*/*/board.yml", "*/*/*/board.yml", "*/*/Kconfig.board"] {
            directories.extend(tree.glob(root, &format!("boards/{marker}")));
        }
    }
    let of = |marker: &String| {
        let directory = path::directory(marker).to_owned();
        boards_in(tree, &directory).into_iter().map(move |board| (board, directory.clone()))
    };
    directories.iter().flat_map(of).collect()
}

/// Turns `nrf52840dk_nrf52840_defconfig` into `nrf52840dk/nrf52840`.
pub fn board_of_path(tree: &dyn Tree, path: &str) -> Option<String> {
    let stem = path::file_name(path).strip_suffix("_defconfig")?;
    let boards = boards_in(tree, path::directory(path)).into_iter();
    let board = boards.filter(|it| stem.starts_with(it.as_str())).max_by_key(String::len)?;
    Some(format!("{board}{}", stem[board.len()..].replacen('_', "/", 1)))
}

/// The first SoC in a `board.yml`, which a board's name alone stands for.
fn first_soc(tree: &dyn Tree, directory: &str) -> Option<String> {
    let text = tree.text(&path::join(directory, "board.yml"))?;
    let name = text.split_once("socs:")?.1.split_once("name:")?.1.split_whitespace().next()?;
    Some(name.trim_matches(['"', '\'']).to_owned())
}

pub fn set_up(project: &mut Project, tree: &dyn Tree) -> Option<()> {
    let (base, application) = (project.base.clone(), project.application.clone());
    let (generated, own) = (project.generated_path(""), path::join(&application, "Kconfig"));
    if tree.exists(&own) {
        project.entry = own;
    }
    let [socs, architectures] = ["soc", "arch"].map(|it| path::join(&base, it));
    project.set(&[
        ("ZEPHYR_BASE", &base),
        ("APPLICATION_SOURCE_DIR", &application),
        ("APP_DIR", &application),
    ]);
    project.set(&[
        ("KCONFIG_BINARY_DIR", &generated),
        ("PROJECT_BINARY_DIR", &generated),
        ("CMAKE_BINARY_DIR", &generated),
    ]);
    project.set(&[
        ("ARCH", "*"),
        ("ARCH_DIR", &architectures),
        ("SOC_DIR", &socs),
        ("HWM_SCHEME", "v2"),
    ]);
    project.set(&[("ZEPHYR_TOOLCHAIN_VARIANT", "zephyr"), ("TOOLCHAIN_KCONFIG_DIR", &generated)]);

    let markers =
        ["*/soc.yml", "*/*/soc.yml", "*/*/*/soc.yml"].map(|it| tree.glob(&socs, it)).concat();
    for name in ["Kconfig", "Kconfig.soc", "Kconfig.defconfig"] {
        let paths = markers.iter().map(|it| path::join(path::directory(it), name));
        project.generate_list(&format!("soc/{name}"), paths);
    }
    project.generate_list("arch/Kconfig", tree.glob(&architectures, "*/Kconfig"));
    project.generate_list("Kconfig.modules", []);

    let Some(target) = project.target.clone() else { return Some(()) };
    let (name, qualifiers) = target.split_once('/').unwrap_or((&target, ""));
    let (board, revision) = name.split_once('@').unwrap_or((name, ""));
    let (_, directory) = boards(project, tree).into_iter().find(|it| it.0 == board)?;
    let qualifiers = match qualifiers.strip_prefix('/').unwrap_or(qualifiers) {
        whole if whole == qualifiers && !whole.is_empty() => whole.to_owned(),
        rest => format!("{}/{rest}", first_soc(tree, &directory).unwrap_or_default()),
    };
    let qualifiers = qualifiers.trim_matches('/');
    project.target = Some(format!("{board}/{qualifiers}").trim_end_matches('/').to_owned());
    // Earlier versions have the slash in the variable, and later ones in Kconfig.
    let texts = ["Kconfig.v2", "Kconfig"].map(|it| tree.text(&format!("{base}/boards/{it}")));
    let has_slash = texts.iter().flatten().any(|it| it.contains("$(BOARD)/$(BOARD_QUALIFIERS)"));
    let qualifiers = if has_slash { qualifiers.to_owned() } else { format!("/{qualifiers}") };
    project.set(&[
        ("BOARD", board),
        ("BOARD_REVISION", revision),
        ("BOARD_QUALIFIERS", &qualifiers),
    ]);
    project.set(&[("BOARD_DIR", &directory), ("KCONFIG_BOARD_DIR", &directory)]);
    if tree.exists(&path::join(&directory, "Kconfig.board")) {
        project.set(&[("HWM_SCHEME", "v1")]);
    }
    Some(())
}

/// An application's `prj.conf` comes after the board's defconfig, and before `boards/BOARD.conf`.
pub fn companions(project: &Project, tree: &dyn Tree, path: &str) -> [Vec<String>; 2] {
    let target = project.target.as_deref().unwrap_or_default();
    let mut stems =
        vec![target.split('/').next().unwrap_or_default().to_owned(), target.replace('/', "_")];
    stems.dedup();
    let directory = project.board_directory().unwrap_or_default();
    let is_main = path::file_name(path).starts_with("prj") && tree.exists(directory);
    let each =
        |name: &dyn Fn(&String) -> String| stems.iter().filter(|_| is_main).map(name).collect();
    [
        each(&|stem| format!("{directory}/{stem}_defconfig")),
        each(&|stem| format!("{}/boards/{stem}.conf", path::directory(path))),
    ]
}
