//! `get_outline`, and what is used without being called by name.

use expect_test::expect;
use serde_json::json;

use crate::support::Tree;

#[test]
fn a_file_is_a_tree_of_signatures() {
    let tree = Tree::new(
        "#define LIMIT 3
typedef struct { / int x, y; /* both */ / } point_t;
enum { A = 1, / B };
static int count = 4;
int shared(void);
#ifdef CONFIG_X
struct extra { int z; };
static int f(int a) / { / return a; / }
#endif
--- b.py
LIMIT = 3
class Cart:
    def __init__(self):
        self.items = []
    def total(self, rate: int) -> int:
        return sum(self.items)
",
    );
    let outline = |path: &str| tree.text("get_outline", json!({"path": path})) + "\n";
    let before = outline("a.c") + &outline("b.py");
    tree.load("Y=y");
    expect![[r#"
        a.c
        1 #define LIMIT
        2-4 typedef … point_t
          3 int x, y
        5 A
        6 B
        7 static int count
        8 int shared(void)
        10 struct extra  if defined(CONFIG_X)
          10 int z  if defined(CONFIG_X)
        11-14 static int f(int a)  if defined(CONFIG_X)
        b.py
        1 LIMIT
        2-6 class Cart
          3-4 def __init__(self)
            4 self.items
          5-6 def total(self, rate: int) -> int
        a.c  (3 symbols hidden by the config)
        1 #define LIMIT
        2-4 typedef … point_t
          3 int x, y
        5 A
        6 B
        7 static int count
        8 int shared(void)
        Config: .config
        error: c.py names no one source file. Paths are relative to /tree.
    "#]]
    .assert_eq(&(before + &outline("a.c") + &outline("c.py")));
}

const ROUTES: &str = r#"--- py/app.py
@app.get("/ping")
def ping():
    return helper()
def helper(): pass
urlpatterns = [path("users/<int:id>/", helper)]
requests.get("/elsewhere", timeout=1)
if __name__ == "__main__":
    ping()
--- py/test_app.py
import pytest
from app import helper
@pytest.fixture
def client():
    return helper()
def test_ping(client):
    client.get("/ping")
--- js/app.js
function list(req, res) { const reply = () => res.send(); reply(); }
router.post('/items/:id', auth, list);
--- go/main.go
package main
func health() {}
func main() { mux.HandleFunc("GET /health", health) }
--- java/Pets.java
@RequestMapping("/pets")
class Pets {
    @GetMapping(value = "/{id}")
    Pet one(int id) { return null; }
}
--- rust/main.rs
#[get("/hello")]
fn hello() {}
fn bye() {}
fn main() { Router::new().route("/bye", get(bye)); }
"#;

#[test]
fn a_map_has_parts_entry_points_routes_and_tests() {
    expect![[r#"
        The workspace: 6 source files (python 2, go 1, java 1, javascript 1, rust 1), 12 functions
        Parts (files, functions):
          go/main.go  2
          java/Pets.java  1
          js/app.js  2
          py/app.py  2
          py/test_app.py  2
          rust/main.rs  3
        Most used (files with the name):
          helper  py/app.py:4  2
        Entry points:
          go/main.go:3, py/app.py:7, rust/main.rs:4
        Routes:
          GET /health → health  go/main.go:3
          * /pets → Pets  java/Pets.java:1
          GET /pets/{id} → Pets.one  java/Pets.java:3
          POST /items/:id → list  js/app.js:2
          GET /ping → ping  py/app.py:1
          * /users/<int:id>/ → helper  py/app.py:5
          GET /hello → hello  rust/main.rs:1
          * /bye → bye  rust/main.rs:4
        Tests (files, functions):
          py/  1, 2"#]]
    .assert_eq(&Tree::new(ROUTES).text("get_outline", json!({})));
}

#[test]
fn a_map_stays_within_its_budget() {
    let file = |at: usize| {
        format!(
            "--- part{}/module{at}.py / from part0.module0 import f0 / def f{at}(): f0() / ",
            at % 40
        )
    };
    let tree = Tree::new(&(0..400).map(file).collect::<String>());
    for budget in [150, 600, 3000] {
        let map = tree.text("get_outline", json!({"max_tokens": budget}));
        assert!((budget..=3 * budget).contains(&map.len()), "{budget}: {map}");
    }
}

#[test]
fn a_route_is_found_by_its_path() {
    let tree = Tree::new(ROUTES);
    for (request, handler) in [
        ("/ping", "ping"),
        ("/users/7", "helper"),
        ("POST /api/items/3", "list"),
        ("/health", "health"),
        ("/pets/1", "one"),
        ("/hello", "hello"),
        ("/bye", "bye"),
    ] {
        assert_eq!(
            tree.value("find_references", json!({"symbol": request}))["definitions"][0]["name"],
            handler
        );
        assert_eq!(
            tree.value("query_graph", json!({"query": request}))["results"][0]["name"],
            handler
        );
    }
    assert!(tree.error("find_references", json!({"symbol": "/elsewhere"})).starts_with("No route"));
}

#[test]
fn the_usual_frameworks_have_routes() {
    for (file, source, request) in [
        ("flask.py", "@app.route('/a/<id>', methods=['GET'])\ndef serve(id): pass", "/a/1"),
        ("fastapi.py", "@router.post('/a/{id}')\nasync def serve(id): pass", "POST /a/1"),
        ("fastify.js", "function serve() {}\nfastify.get('/a/:id', serve)", "GET /a/1"),
        ("nest.ts", "@Controller('a')\nclass A {\n  @Get(':id')\n  serve() {}\n}", "GET /a/1"),
        ("gin.go", "package a\nfunc serve() {}\nfunc f() { r.GET(\"/a/:id\", serve) }", "GET /a/1"),
        (
            "chi.go",
            "package a\nfunc serve() {}\nfunc f() { r.Get(\"/a/{id}\", serve) }",
            "GET /a/1",
        ),
        (
            "Rest.java",
            "@Path(\"/a\")\nclass A {\n  @GET\n  @Path(\"/{id}\")\n  void serve() {}\n}",
            "/a/1",
        ),
        ("rocket.rs", "#[get(\"/a/<id>\")]\nfn serve() {}", "GET /a/1"),
    ] {
        let found = Tree::new(&format!("--- {file}\n{source}\n"))
            .value("find_references", json!({"symbol": request}));
        assert_eq!(found["definitions"][0]["name"], "serve", "{file}");
    }
}

#[test]
fn what_is_not_called_by_name_says_what_registers_it() {
    let tree = Tree::new(&format!(
        "static int start(void) {{ return 0; }} / module_init(start); / {ROUTES}"
    ));
    let callers = ["ping", "one", "health", "start", "list.reply"]
        .map(|it| tree.text("get_callers", json!({"func": it})));
    let fixture = tree.text("find_references", json!({"symbol": "client"}));
    expect![[r#"
        ping  py/app.py:2
        Registered by py/app.py:1  @app.get("/ping")
        1 call to it
        └─ app.py  py/app.py:8  | ping()

        Pets.one  java/Pets.java:4
        Registered by java/Pets.java:3  @GetMapping(value = "/{id}")
        0 calls to it

        health  go/main.go:2
        Registered by go/main.go:3  func main() { mux.HandleFunc("GET /health", health) }
        0 calls to it
        Not linked: 1 reference. include_indirect follows them.

        start  a.c:1
        Registered by a.c:2  module_init(start);
        0 calls to it
        Not linked: 1 reference. include_indirect follows them.

        list.reply  js/app.js:1
        1 call to it
        └─ list  js/app.js:1  | function list(req, res) { const reply = () => res.send(); reply(); }

        client  py/test_app.py:4  [function]
        Registered by py/test_app.py:3  @pytest.fixture
        1 use
        test_ping
          py/test_app.py:6 [reference] def test_ping(client):"#]]
    .assert_eq(&format!("{}\n\n{fixture}", callers.join("\n\n")));
}

#[test]
fn a_script_gets_the_export_as_a_value() {
    let export = Tree::new("void f(void) { g(); }").value("export_graph", json!({}));
    assert_eq!([&export["functions"][0]["name"], &export["calls"][0]["name"]], ["f", "g"]);
}
