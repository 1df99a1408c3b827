//! Each server has its own loaded config, and each answer names it.

use serde_json::json;

use crate::asking::branch;
use crate::support::Tree;

fn boards() -> Tree {
    Tree::new(&(branch("CONFIG_A") + "--- on.config / CONFIG_A=y / --- off.config / CONFIG_B=y"))
}

#[test]
fn one_server_does_not_change_the_answers_of_another() {
    let first = boards();
    let second = first.use_config("on.config").other_server();
    assert_eq!(second.arms(), "on");
    second.use_config("off.config");
    assert_eq!([first.arms(), second.arms()], ["on", "off"]);
    // Reading its own file again is no new choice, so later servers still start from the other.
    first.write("on.config", "CONFIG_A=y\nCONFIG_C=y\n");
    assert_eq!([first.arms(), first.other_server().arms()], ["on", "off"]);
}

#[test]
fn an_answer_names_the_config_that_filtered_it() {
    let tree = boards();
    assert_eq!(tree.value("get_callees", json!({"func": "f"})).get("filtered_by"), None);
    tree.use_config("on.config");
    assert!(tree.text("get_function", json!({"func": "f"})).ends_with("Config: on.config"));
    let arguments =
        json!({"func": "f", "config_path": "off.config", "define_overrides": {"A": "y"}});
    assert_eq!(tree.value("get_callees", arguments)["filtered_by"], "off.config A=y");
}

#[test]
fn a_config_outside_the_workspace_is_read_again_and_never_copied_into_it() {
    let tree = boards();
    tree.write("/out/.config", "CONFIG_A=y\n");
    assert_eq!(tree.use_config("/out/.config").arms(), "on");
    tree.write("/out/.config", "CONFIG_B=y\n");
    assert_eq!([tree.arms(), tree.other_server().arms()], ["off", "off"]);
    tree.remove("/out/.config");
    assert!(tree.notes("get_callees", "f").contains("as it was loaded"));
    assert!(
        tree.other_server()
            .text("get_callees", json!({"func": "f"}))
            .contains("cannot be read now")
    );
}
