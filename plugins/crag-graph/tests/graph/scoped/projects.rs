//! What manifests say about imports and features.

use serde_json::json;

use crate::support::Tree;

#[test]
fn a_cargo_dependency_may_be_renamed() {
    Tree::new(
        r#"--- Cargo.toml
[workspace.dependencies]
geo = { package = "atlas-geo", path = "geo" }
--- app/Cargo.toml
[package]
name = "app"
[dependencies]
geo.workspace = true
si = { package = "atlas-units", path = "../units" }
--- app/src/main.rs
fn main() { si::metres(); geo::area(); }
--- geo/Cargo.toml
[package]
name = "atlas-geo"
--- geo/src/lib.rs
pub fn area() {}
--- units/Cargo.toml
[package]
name = "atlas-units"
--- units/src/lib.rs
pub fn metres() {}
"#,
    )
    .calls("main", "metres@units/src/lib.rs area@geo/src/lib.rs");
}

#[test]
fn features_are_on_by_default_or_through_others() {
    let tree = Tree::new(
        r#"--- Cargo.toml
[package]
name = "a"
[features]
default = ["std"]
std = []
full = ["tls"]
tls = []
json = []
--- src/lib.rs
fn target() {}
#[cfg(feature = "std")] fn with_std() { target() }
#[cfg(feature = "tls")] fn with_tls() { target() }
#[cfg(feature = "json")] fn with_json() { target() }
"#,
    );
    let callers = |overrides| {
        tree.edges("get_callers", json!({"func": "target", "define_overrides": overrides}))
    };
    assert_eq!(callers(json!({"feature": "full"})), "with_std@src/lib.rs with_tls@src/lib.rs");
    assert_eq!(
        callers(json!({"feature": "json", "default_features": false})),
        "with_json@src/lib.rs"
    );
}

#[test]
fn typescript_projects_and_packages_lead_to_their_source() {
    Tree::new(
        r#"--- tsconfig.base.json
{ "compilerOptions": { "paths": { "~/*": ["${configDir}/src/*"] } } }
--- app/tsconfig.json
{ "extends": "../tsconfig.base.json", "references": [{ "path": "../core" }] }
--- app/src/db.ts
export function open() {}
--- app/src/main.ts
import { open } from "~/db";
import { walk } from "@acme/core/tree";
function main() { open(); walk(); }
--- core/tsconfig.json
{ "compilerOptions": { "rootDir": "code", "outDir": "made" } }
--- core/package.json
{ "name": "@acme/core", "exports": { "./tree": { "import": "./made/walker.js" } } }
--- core/code/walker.ts
export function walk() {}
"#,
    )
    .calls("main", "open@app/src/db.ts walk@core/code/walker.ts");
}

#[test]
fn go_modules_are_found_through_a_workspace_and_replace() {
    Tree::new(
        r#"--- go.work
use (
  ./app
  ./lib
)
--- app/go.mod
module example.org/app
replace example.org/upstream => ../fork
--- app/main.go
package main
import ("example.org/lib"; "example.org/upstream")
func main() { lib.Near(); upstream.Far() }
--- lib/go.mod
module example.org/lib
--- lib/a.go
package lib
func Near() {}
--- fork/go.mod
module example.org/fork
--- fork/a.go
package upstream
func Far() {}
"#,
    )
    .calls("main", "Near@lib/a.go Far@fork/a.go");
}
