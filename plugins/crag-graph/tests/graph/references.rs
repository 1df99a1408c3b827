//! `find_references`, and the other tools on symbols that are no functions.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::Tree;

/// Each reference as `line:kind`, with its file unless that is `a.…`, and `?` if it is doubtful.
#[track_caller]
fn uses(tree: &Tree, arguments: Value) -> String {
    let arguments = if arguments.is_string() { json!({"symbol": arguments}) } else { arguments };
    let row = |it: &Value| {
        let file = it["file"]
            .as_str()
            .filter(|it| !it.starts_with("a."))
            .map_or(String::new(), |it| format!("{it}:"));
        format!(
            "{file}{}:{}{}",
            it["line"],
            it["kind"].as_str().unwrap(),
            if it["doubt"].is_null() { "" } else { "?" }
        )
    };
    tree.value("find_references", arguments)["references"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn check(fixture: &str, cases: &[(&str, &str)]) {
    let tree = Tree::new(fixture);
    let found: Vec<_> =
        cases.iter().map(|(symbol, _)| (*symbol, uses(&tree, json!(symbol)))).collect();
    assert_eq!(found, Vec::from_iter(cases.iter().map(|(symbol, it)| (*symbol, it.to_string()))));
}

const LINK: &str = r#"#include "link.h"
struct timer { int state; };
int ticks;
void up(link_t *l) { l->state = UP; ticks++; }
int is_up(struct link *l) { return l->state == UP; /* ticks */ }
void stop(struct timer *t, int ticks) { t->state = ticks; }
void reset(struct link *l) { SET(l->state, 0); l->tx = LIMIT; }
struct link first = { .state = DOWN, .open = up };
int *where(void) { return &ticks; }
void odd(void) { mystery()->state = 1; *first.count = 1; first.slots[1] = 2; }
void gone(struct link *l) { DROP(l); }
long at = __builtin_offsetof(struct link, state);
#ifdef CONFIG_DEBUG
void debug(struct link *l) { l->state = 0; }
#endif
#if LIMIT > 1
#endif
--- link.h
enum phase { DOWN, UP };
struct link {
	enum phase state;
	union { int tx, rx; };
	int *count, slots[4];
	void (*open)(struct link *);
};
typedef struct link link_t;
extern int ticks;
#define LIMIT 3
#define SET(x, v) (*(volatile int *)&(x) = (v))
#define DROP(l) ((l)->state = DOWN)
"#;

#[test]
fn c_has_members_globals_types_enumerators_and_macros() {
    check(
        LINK,
        &[
            (
                "link.state",
                "4:write 5:read 7:write 8:write 11:write 12:reference 14:write 10:write? link.h:12:reference?",
            ),
            ("timer.state", "6:write 10:write? link.h:12:reference?"),
            ("link_t->tx", "7:write"),
            ("link.count", "10:read"),
            ("link.slots", "10:write"),
            ("link.open", "8:implementation"),
            ("ticks", "4:write 9:reference"),
            (
                "struct link",
                "5:type 7:type 8:type 11:type 12:type 14:type link.h:6:type link.h:8:type",
            ),
            ("link_t", "4:type"),
            ("UP", "4:read 5:read"),
            ("LIMIT", "7:read 16:read"),
            ("SET", "7:call"),
            ("up", "8:reference"),
            ("link.h:4:rx", ""),
        ],
    );
}

#[test]
fn the_config_and_the_kind_narrow_the_list() {
    let tree = Tree::new(LINK);
    tree.load("NET=y");
    expect![[r#"
        link.state  link.h:3  [field]
        4 uses, and 1 marked ? that may be; the config hides code with the name in 1 file
        up
          a.c:4 void up(link_t *l) { l->state = UP; ticks++; }
        reset
          a.c:7 void reset(struct link *l) { SET(l->state, 0); l->tx = LIMIT; }
        first
          a.c:8 struct link first = { .state = DOWN, .open = up };
        gone
          a.c:11 [write in DROP] void gone(struct link *l) { DROP(l); }
        odd
          a.c:10 [write? unknown receiver] void odd(void) { mystery()->state = 1; *first.count = 1; first.slots[1] = 2; }
        Config: .config"#]].assert_eq(&tree.text("find_references", json!({"symbol": "link.state", "kind": "write"})));
    let all =
        uses(&tree, json!({"symbol": "link.state", "kind": "write", "include_inactive": true}));
    assert!(all.contains("14:write"), "{all}");
}

#[test]
fn statics_of_one_name_are_told_apart() {
    check(
        "static int n; / int f(void) { return n; } / --- b.c / static int n; / void g(void) { n = 1; }",
        &[("n", "2:read b.c:2:write"), ("b.c:n", "b.c:2:write")],
    );
}

#[test]
fn python_follows_imports_types_and_scopes() {
    check(
        r#"--- shop.py
LIMIT = 3
class Ticket:
    seat: int
    def __init__(self, price):
        self.price = price
class Pass(Ticket):
    def renew(self):
        self.price += LIMIT
class Bus:
    seat = 0
def bump():
    global LIMIT
    LIMIT = 4
--- a.py
from shop import Ticket as T, Bus
import shop
def show(t: T, bus: Bus, other, LIMIT):
    t.seat = bus.seat  # Ticket
    return other.seat, LIMIT, shop.LIMIT, "seat"
made = T(seat=1)
"#,
        &[
            ("Ticket", "1:import 3:type 6:call shop.py:6:implementation"),
            ("Ticket.seat", "4:write 6:write 5:read?"),
            ("Ticket.price", "shop.py:5:write shop.py:8:write"),
            ("LIMIT", "5:read shop.py:8:read shop.py:13:write"),
        ],
    );
}

#[test]
fn go_has_method_sets_embedding_and_keyed_literals() {
    check(
        "--- go.mod / module a / --- a.go / package a
type Store interface { Get() int; Put(int) }
type Disk struct{ size int }
func (d Disk) Get() int { return d.size }
func (d *Disk) Put(n int) { d.size = n }
type Cached struct{ Disk }
type Other struct{ size int }
func (Other) Get(key int) int { return Max }
func (Other) Put(int) {}
const ( / Max = iota / Min / )
var all = []Disk{{size: Min}}
func use(s Store, c Cached) int { return s.Get() + c.size }
var one = Other{size: 1}
",
        &[
            ("Store", "3:implementation 6:implementation 15:type"),
            ("Store.Get", "4:implementation 15:call"),
            ("Disk.Get", "15:call?"),
            ("Disk.size", "4:read 5:write 14:write 15:read"),
            ("Min", "14:read"),
        ],
    );
}

#[test]
fn typescript_has_aliases_enums_and_re_exports() {
    check(
        "--- lib.ts
export enum Color { Red, Green = 2 }
export type Id = string | number;
export interface Options { size: number; on(id: Id): void }
export default class Box implements Options { size = 1; on(id: Id) {} }
--- index.ts
export { Color as Hue } from './lib';
--- a.ts
import Crate, { Options } from './lib';
import { Hue } from './index';
const given: Options = { size: Hue.Red, on() {} };
const { size } = given;
new Crate().on(size);
let callback: (it: Options) => void;
",
        &[
            ("Color", "2:import 3:type index.ts:1:import"),
            ("Color.Red", "3:read"),
            ("Id", "lib.ts:3:type lib.ts:4:type"),
            ("Options", "1:import 3:implementation 6:type lib.ts:4:implementation"),
            ("Options.size", "3:write 4:read lib.ts:4:implementation"),
            ("Box", "1:import 5:call"),
        ],
    );
}

#[test]
fn every_language_finds_a_member() {
    for (file, source) in [
        ("rs", "struct Car { speed: u8 } / fn go(car: &mut Car) { / car.speed = 1; }"),
        ("java", "class Car { int speed; } / class B { void go(Car car) { / car.speed = 1; } }"),
        (
            "cs",
            "class Car { public int speed; } / class B { void Go(Car car) { / car.speed = 1; } }",
        ),
        ("cpp", "struct Car { int speed; }; / void go(Car *car) { / car->speed = 1; }"),
        ("kt", "class Car(var speed: Int) / fun go(car: Car) { / car.speed = 1 / }"),
        ("swift", "class Car { var speed: Int = 0 } / func go(car: Car) { / car.speed = 1 / }"),
        (
            "php",
            "<?php class Car { public $speed; } / function go(Car $car) { / $car->speed = 1; }",
        ),
        ("js", "class Car { speed = 0; / go() { / this.speed = 1; } }"),
        ("rb", "class Car / def go / @speed = 1 / end / end"),
    ] {
        let tree = Tree::new(&format!("--- a.{file} / {source} / "));
        assert_eq!(uses(&tree, json!("Car.speed")), "3:write", "{file}");
    }
}

#[test]
fn paths_and_tests_filter_references_and_callers() {
    let calls = "from a import f / def g(): /     f() / ";
    let tree = Tree::new(&format!(
        "--- a.py / def f(): pass / --- app/b.py / {calls}--- tests/c.py / {calls}"
    ));
    for (filter, file) in [
        (json!({"tests": "exclude"}), "app/b.py"),
        (json!({"tests": "only"}), "tests/c.py"),
        (json!({"path_prefix": ["app"]}), "app/b.py"),
    ] {
        let (mut by_symbol, mut by_function) = (filter.clone(), filter);
        (by_symbol["symbol"], by_function["func"]) = (json!("f"), json!("f"));
        assert_eq!(uses(&tree, by_symbol), format!("{file}:1:import {file}:3:call"));
        assert_eq!(tree.ends("get_callers", by_function), format!("g@{file}:2"));
    }
}

#[test]
fn a_name_in_very_many_files_is_paged_without_loss() {
    let users: String = (0..230)
        .map(|it| format!("--- u{it:03}.c / extern int n; int f{it}(void) {{ return n; }} / "))
        .collect();
    let (tree, mut seen, mut cursor) = (Tree::new(&format!("int n; / {users}")), 0, json!(""));
    while !cursor.is_null() {
        let mut page =
            tree.value("find_references", json!({"symbol": "n", "limit": 100, "cursor": cursor}));
        assert_eq!(page["references"][0]["file"], format!("u{seen:03}.c"));
        (seen, cursor) =
            (seen + page["references"].as_array().unwrap().len(), page["next_cursor"].take());
    }
    assert_eq!(seen, 230);
}

#[test]
fn the_other_tools_take_any_symbol_or_name_the_right_call() {
    let tree = Tree::new(LINK);
    let ask = |tool: &str, key: &str, name: &str| tree.text(tool, json!({key: name})) + "\n";
    let answers = [
        ask("get_function", "func", "struct link"),
        ask("get_function", "func", "LIMIT"),
        ask("get_callers", "func", "ticks"),
        ask("get_callees", "func", "link.state"),
        ask("query_graph", "query", "link_t"),
        ask("find_references", "symbol", "link.stat"),
        tree.text("query_graph", json!({"query": "up", "details": 1, "limit": 1})),
    ];
    // The end of a cursor differs from one index to the next.
    let answers = answers.join("\n").replace('\t', " ");
    expect![[r#"
        link  link.h:2  [type]
        2 struct link {
        3  enum phase state;
        4  union { int tx, rx; };
        5  int *count, slots[4];
        6  void (*open)(struct link *);
        7 };

        LIMIT  link.h:10  [macro]
        10 #define LIMIT 3

        error: ticks is no function: it is the variable at a.c:3. find_references symbol=ticks lists its uses, and get_function shows it.

        error: link.state is no function: it is the field at link.h:3. find_references symbol=link.state lists its uses, and get_function shows it.

        link_t  link.h:8  [type]
          typedef struct link link_t

        error: No symbol matches `link.stat`. Try query_graph to search by words.

        up  a.c:4
        4 void up(link_t *l) { l->state = UP; ticks++; }
          Used by: first a.c:8
        More: cursor=1"#]].assert_eq(answers.rsplit_once('@').unwrap().0);
}
