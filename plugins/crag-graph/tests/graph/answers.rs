//! What each tool says.

use expect_test::expect;
use serde_json::json;

use crate::support::Tree;

const RADIO: &str = "--- Makefile
obj-y += main.o
obj-$(CONFIG_RADIO) += radio.o
--- Kconfig
config RADIO
\tbool \"Radio\"
config BANDS
\tint \"Bands\"
config MESH
\tbool \"Mesh\"
--- main.c
#define TRACE(x) record(x)
struct ops ops = { .open = radio_open };
/* Checks the password of a user. */
static int auth_user(int id) { return id; }
void start(struct ops *o)
{
\tauth_user(1);
#ifdef CONFIG_RADIO
\tscan();
#else
\tidle();
#endif
\tTRACE(o->open());
}
int main(void) { start(&ops); }
--- radio.c
#if CONFIG_BANDS > 1
#define DUAL 1
#endif
void tune(int band) {}
int radio_open(void) { tune(0); }
void scan(void)
{
\ttune(2);
#if DUAL
\tif (IS_ENABLED(CONFIG_MESH))
\t\tjoin_mesh();
#endif
}
";

fn radio(settings: &str) -> Tree {
    let tree = Tree::new(RADIO);
    tree.load(settings);
    tree
}

#[test]
fn callers_have_every_field() {
    expect![[r#"
        {
          "definitions": [
            {
              "name": "scan",
              "file": "radio.c",
              "line": 6,
              "end_line": 13,
              "signature": "void scan(void)",
              "condition": "IS_ENABLED(CONFIG_RADIO)",
              "active_conditions": {
                "CONFIG_RADIO": "y"
              },
              "state": "active"
            }
          ],
          "callers": [
            {
              "name": "start",
              "file": "main.c",
              "line": 5,
              "call_file": "main.c",
              "call_line": 9,
              "source": "scan();",
              "depth": 1,
              "via": "scan",
              "kind": "call",
              "condition": "defined(CONFIG_RADIO)",
              "active_conditions": {
                "CONFIG_RADIO": "y"
              },
              "state": "active"
            }
          ],
          "total": 1,
          "hidden": 0,
          "not_linked": {
            "references": 0,
            "indirect_calls": 0,
            "unknown_receivers": 0
          },
          "next_cursor": null,
          "filtered_by": ".config"
        }"#]]
    .assert_eq(&format!("{:#}", radio("RADIO=y").value("get_callers", json!({"func": "scan"}))));
}

#[test]
fn callers_and_callees_read_as_trees() {
    let tree = radio("RADIO=y");
    expect![[r#"
        tune  radio.c:4  if IS_ENABLED(CONFIG_RADIO)
        4 calls to it within 3 steps
        ├─ radio_open  radio.c:5  if IS_ENABLED(CONFIG_RADIO)  | int radio_open(void) { tune(0); }
        └─ scan  radio.c:8  if IS_ENABLED(CONFIG_RADIO)  | tune(2);
           └─ start  main.c:9  if defined(CONFIG_RADIO)  | scan();
              └─ main  main.c:15  | int main(void) { start(&ops); }
        Config: .config
        Not linked: 1 reference and 1 indirect call. include_indirect follows them."#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "tune", "depth": 3})));
    expect![[r#"
        start  main.c:5
        6 calls from it within 2 steps, 2 of them inactive
        ├─ auth_user  main.c:4  at line 7
        ├─ scan  radio.c:6  at line 9  if defined(CONFIG_RADIO)
        │  ├─ tune  radio.c:4  at line 8  if IS_ENABLED(CONFIG_RADIO)
        │  └─ join_mesh  (not in the tree)  at line 11  (inactive)  if IS_ENABLED(CONFIG_RADIO) && DUAL && IS_ENABLED(CONFIG_MESH)
        ├─ idle  (not in the tree)  at line 11  (inactive)  if !defined(CONFIG_RADIO)
        └─ TRACE  [macro]  at line 13
           └─ record  (not in the tree)
        Config: .config
        Not linked: 1 indirect call. include_indirect follows them."#]].assert_eq(&tree.text("get_callees", json!({"func": "start", "depth": 2, "include_inactive": true})));
}

#[test]
fn indirect_links_are_labelled_apart() {
    let tree = radio("RADIO=y");
    assert_eq!(tree.callers("radio_open"), "");
    expect![[r#"
        radio_open  radio.c:5  if IS_ENABLED(CONFIG_RADIO)
        2 calls to it
        ├─ ops  main.c:2  [reference]  | struct ops ops = { .open = radio_open };
        └─ start  main.c:13  [indirect]  | TRACE(o->open());
        Config: .config"#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "radio_open", "include_indirect": true})));
    expect![[r#"
        start  main.c:5
        4 calls from it, 1 more hidden by the config
        ├─ auth_user  main.c:4  at line 7
        ├─ scan  radio.c:6  at line 9  if defined(CONFIG_RADIO)
        ├─ radio_open  radio.c:5  at line 13  [indirect]
        └─ TRACE  [macro]  at line 13
           └─ record  (not in the tree)
        Config: .config"#]]
    .assert_eq(&tree.text("get_callees", json!({"func": "start", "include_indirect": true})));
    expect![[r#"
        record  (not defined in the tree)
        1 call to it
        └─ start  main.c:13  [through the macro TRACE]  | TRACE(o->open());
        Config: .config"#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "record", "include_indirect": true})));
}

#[test]
fn a_dead_name_is_an_answer_and_an_unknown_one_has_suggestions() {
    let tree = radio("");
    expect![[r#"
        scan  radio.c:6  (inactive)  if IS_ENABLED(CONFIG_RADIO)
        0 calls to it, 1 more hidden by the config
        Config: .config
        Note: scan is not compiled under this config. explain_condition says what to turn on."#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "scan"})));
    expect!["error: No function `radio_opne` is defined or called in this workspace. Did you mean radio_open?"].assert_eq(&tree.text("get_callers", json!({"func": "radio_opne"})));
    expect!["error: No function matches `main.c:scan`. Did you mean radio.c:scan?"]
        .assert_eq(&tree.text("get_callers", json!({"func": "main.c:scan"})));
    expect![[r#"
        Config: MESH=m RADOI=y (other names are unknown, and their code shows as maybe)
        Warning: No condition mentions RADOI. Did you mean RADIO?"#]]
    .assert_eq(
        &tree.text("preprocess_config", json!({"define_overrides": {"RADOI": "y", "MESH": "m"}})),
    );
    expect![[
        r#"error: define_overrides: "A=y" is not a name; write a pair such as {"WIFI": "y"}"#
    ]]
    .assert_eq(&tree.text("preprocess_config", json!({"define_overrides": {"A=y": true}})));
}

#[test]
fn a_path_that_is_not_live_says_what_it_needs() {
    let ends = json!({"A": "main", "B": "join_mesh"});
    expect![[r#"
        3 calls, if IS_BUILTIN(CONFIG_RADIO) && DUAL && IS_ENABLED(CONFIG_MESH)
        main
        → start  main.c:5  at main.c:15
        → scan  radio.c:6  at main.c:9  if defined(CONFIG_RADIO)
        → join_mesh  (not in the tree)  at radio.c:11  if IS_ENABLED(CONFIG_RADIO) && DUAL && IS_ENABLED(CONFIG_MESH)
        Config: .config
        Not linked: 1 indirect call. include_indirect follows them."#]].assert_eq(&radio("RADIO=y BANDS=2 MESH=y").text("get_call_path", ends.clone()));
    let path = radio("").value("get_call_path", ends);
    assert_eq!((&path["found"], &path["path"]), (&json!(false), &json!([])));
    expect!["IS_BUILTIN(CONFIG_RADIO) && DUAL && IS_ENABLED(CONFIG_MESH)"]
        .assert_eq(path["needs"].as_str().unwrap());
}

#[test]
fn conditions_that_contradict_each_other_are_no_path() {
    let source = "void a(void) { / #ifdef X / b(); / #endif / DETOUR / } / void b(void) { / #ifndef X / z(); / #endif / }
        void c(void) { d(); } / void d(void) { b(); }";
    let ends = json!({"A": "a", "B": "z"});
    let direct = Tree::new(&source.replace("DETOUR", ""));
    for _ in 0..2 {
        let path = direct.value("get_call_path", ends.clone());
        assert_eq!((&path["found"], &path["needs"]), (&json!(false), &json!(null)));
        direct.load("");
    }
    let detour = Tree::new(&source.replace("DETOUR", "c();")).value("get_call_path", ends);
    let names: Vec<_> = detour["path"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edge| edge["name"].as_str().unwrap())
        .collect();
    assert_eq!((names, &detour["condition"]), (vec!["c", "d", "b", "z"], &json!("!defined(X)")));
}

#[test]
fn an_explanation_names_each_line_and_the_changes_that_work() {
    let (tree, line) = (radio(""), json!({"file": "radio.c", "line": 11}));
    expect![[r#"
        radio.c:11 is not compiled.
        Condition: IS_ENABLED(CONFIG_RADIO) && DUAL && IS_ENABLED(CONFIG_MESH)
          NO  Makefile:2  IS_ENABLED(CONFIG_RADIO)
          NO  radio.c:2  #define DUAL 1, if CONFIG_BANDS > 1
          NO  radio.c:9  DUAL
          NO  radio.c:10  IS_ENABLED(CONFIG_MESH)
        Enable with: CONFIG_BANDS=2 CONFIG_MESH=y CONFIG_RADIO=y
        Config: .config"#]]
    .assert_eq(&tree.text("explain_condition", line.clone()));
    let mut changed = line.clone();
    changed["define_overrides"] = tree.value("explain_condition", line)["enable_with"].clone();
    assert_eq!(tree.value("explain_condition", changed)["state"], "active");
    expect!["error: radio.c has 13 lines, so there is no line 99"]
        .assert_eq(&tree.text("explain_condition", json!({"file": "radio.c", "line": 99})));
}

#[test]
fn a_place_from_a_reply_names_its_function() {
    let tree = radio("RADIO=y");
    let text = |tool, func| tree.text(tool, json!({"func": func}));
    for place in ["radio.c:6", "radio.c:8"] {
        assert_eq!(text("get_callers", place), text("get_callers", "scan"), "{place}");
    }
    assert!(text("get_callers", "radio.c:2").contains("Line 2 of radio.c is in no function"));
    let by_line = tree.text("explain_condition", json!({"file": "radio.c", "line": 11}));
    assert_eq!(text("explain_condition", "radio.c:11"), by_line);
}

#[test]
fn an_explanation_says_when_no_config_is_loaded() {
    let says_so = |tree: &Tree, func: &str| {
        tree.text("explain_condition", json!({"func": func})).contains("No config is loaded")
    };
    let tree = Tree::new(RADIO);
    assert!(says_so(&tree, "scan"));
    assert!(!says_so(&tree, "start"));
    assert!(!says_so(tree.load(""), "scan"));
}

#[test]
fn source_comes_without_its_dead_lines() {
    expect![[r#"
        scan  radio.c:6  if IS_ENABLED(CONFIG_RADIO)
        6	void scan(void)
        7	{
        8		tune(2);
        9	#if DUAL
        10		if (IS_ENABLED(CONFIG_MESH))
        12	#endif
        13	}
        Not compiled, and left out: 11
        Config: .config"#]]
    .assert_eq(&radio("RADIO=y BANDS=2").text("get_function", json!({"func": "scan"})));
}

#[test]
fn a_diff_lists_what_only_one_config_has() {
    let sides = json!({"a": {}, "b": {"define_overrides": {"RADIO": "y"}}});
    expect![[r#"
        1 option change from a to b, largest first:
          CONFIG_RADIO: n → y
            turns on 1 file, 3 functions: radio.c
        Only in a (.config): 0 files, 0 functions, 1 call
          call start → idle  main.c:11
        Only in b (.config RADIO=y): 1 file, 3 functions, 3 calls
          file radio.c
          function tune  radio.c:4
          function radio_open  radio.c:5
          function scan  radio.c:6
          call start → scan  main.c:9
          call radio_open → tune  radio.c:5
          call scan → tune  radio.c:8
        Not linked: what macros make or drop, since only written calls are compared. Pass func to expand the macros around one function."#]]
    .assert_eq(&radio("").text("diff_configs", sides.clone()));
    let mut around = sides;
    around["func"] = "scan".into();
    expect![[r#"
        Only in a (.config): 0 files, 0 functions, 0 calls
        Only in b (.config RADIO=y): 1 file, 1 function, 2 calls
          file radio.c
          function scan  radio.c:6
          call start → scan  main.c:9
          call scan → tune  radio.c:8"#]]
    .assert_eq(&radio("").text("diff_configs", around));
}

#[test]
fn search_goes_by_name_parts_comments_paths_and_options() {
    let tree = radio("RADIO=y");
    let best = |query: &str| {
        tree.value("query_graph", json!({"query": query}))["results"][0]["name"].clone()
    };
    let found =
        ["tune", "authentication of users", "checking passwords", "open the radio", "adio_op"]
            .map(best);
    assert_eq!(found, ["tune", "auth_user", "auth_user", "radio_open", "radio_open"]);
    let optional = Tree::new("void f(void) {} / #ifdef CONFIG_MESH / void g(void) {} / #endif");
    assert_eq!(optional.value("query_graph", json!({"query": "mesh"}))["results"][0]["name"], "g");
    expect![[r#"
        Nothing that is compiled matches.
        1 more hidden by the config; include_inactive lists them.
        Config: .config
        Note: scan is defined, but not compiled. explain_condition says what to turn on."#]]
    .assert_eq(&radio("").text("query_graph", json!({"query": "scan"})));
}

#[test]
fn diagrams_carry_conditions_and_keep_text_as_text() {
    let tree = Tree::new(
        "--- a \"b\".c / void f(void) { / #if A < 2 || B / g(); / #endif / h(); } / void g(void) {}",
    );
    expect![[r#"
        digraph calls {
          rankdir=LR; fontname=Helvetica; fontsize=11; color=gray70;
          node [shape=box, style=rounded, fontname=Helvetica]; edge [fontname=Helvetica, fontsize=9];
          { node [color=gray60, fontcolor=gray40];
            n2 [label="h"];
          }
          subgraph cluster_1 { label="a \"b\".c";
            n0 [label="f"];
            n1 [label="g"];
          }
          n0 -> n1 [label="A < 2 || B"];
          n0 -> n2;
        }"#]].assert_eq(&tree.text("export_graph", json!({"format": "dot", "func": "f"})));
    expect![[r#"
        flowchart LR
            n2["h"]
          subgraph f1["a #34;b#34;.c"]
            n0["f"]
            n1["g"]
          end
          n0 -->|"A #60; 2 #124;#124; B"| n1
          n0 --> n2"#]]
    .assert_eq(&tree.text("export_graph", json!({"format": "mermaid"})));
    let json: serde_json::Value =
        serde_json::from_str(&tree.text("export_graph", json!({"format": "json"}))).unwrap();
    assert_eq!(
        (&json["functions"][1]["name"], &json["calls"][0]["condition"]),
        (&json!("g"), &json!("A < 2 || B"))
    );
}

#[test]
fn pages_give_each_item_once_and_a_stale_cursor_is_refused() {
    let tree =
        Tree::new(&(0..25).map(|n| format!("void f{n}(void) {{ g(); }}\n")).collect::<String>());
    let (mut arguments, mut lines) = (json!({"func": "g", "limit": 10}), Vec::new());
    loop {
        let page = tree.value("get_callers", arguments.clone());
        assert_eq!(page["total"], 25);
        lines.extend(
            page["callers"]
                .as_array()
                .unwrap()
                .iter()
                .map(|edge| edge["call_line"].as_u64().unwrap()),
        );
        if page["next_cursor"].is_null() {
            break;
        }
        arguments["cursor"] = page["next_cursor"].clone();
    }
    assert_eq!(lines, (1..=25).collect::<Vec<_>>());
    tree.write("b.c", "void h(void) { g(); }");
    assert!(tree.text("get_callers", arguments).contains("Start again without it"));
}

#[test]
fn configure_gives_statistics_and_config_files() {
    let tree = radio("");
    tree.write("boards/tiny_defconfig", "CONFIG_RADIO=y\n");
    expect![[r#"
        /tree: 2 files (c 2), 6 functions, 8 calls
        Config: .config (3 live functions)
        Config files for preprocess_config: .config, boards/tiny_defconfig"#]]
    .assert_eq(&tree.text("configure", json!({})));
}
