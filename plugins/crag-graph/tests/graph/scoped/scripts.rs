//! JavaScript and TypeScript.

use crate::support::Tree;

#[test]
fn imports_are_followed_through_barrels_defaults_and_renames() {
    Tree::new(r#"--- src/lib/index.ts
export * from "./math";
export { shout as yell } from "./text.js";
--- src/lib/math.ts
export function add() {}
export default function total() {}
--- src/lib/text.ts
export const shout = () => {};
--- src/other.ts
export function add() {}
--- src/main.ts
import { add, yell } from "./lib";
import sum from "./lib/math";
import * as text from "./lib/text";
import { join } from "node:path";
export function main() {
  add();
  yell();
  sum();
  text.shout();
  join();
}
"#)
    .calls("main", "add@src/lib/math.ts shout@src/lib/text.ts total@src/lib/math.ts shout@src/lib/text.ts node:path.join")
    .called_by("src/other.ts:add", "");
}

#[test]
fn manifests_say_where_other_imports_lead() {
    let tree = Tree::new(
        r#"--- app/tsconfig.json
{ // as editors save it
  "compilerOptions": { "baseUrl": ".", "paths": { "@/*": ["src/*"], } } }
--- app/src/db.ts
export function open() {}
--- packages/log/package.json
{ "name": "@acme/log", "main": "dist/index.js" }
--- packages/log/src/index.ts
export function info() {}
--- app/src/main.ts
import { open } from "@/db";
import { info } from "@acme/log";
function main() {
  open();
  info();
}
"#,
    );
    tree.calls("main", "open@app/src/db.ts info@packages/log/src/index.ts");
    tree.remove("packages/log/package.json");
    tree.calls("main", "open@app/src/db.ts @acme.log.info");
}

#[test]
fn require_and_module_exports_are_imports() {
    Tree::new(
        r#"--- store.js
class Store { constructor() {} save() {} }
module.exports = Store;
--- util.js
function pad() {}
exports.trim = function () {};
module.exports.pad = pad;
--- main.js
const Store = require("./store");
const { pad } = require("./util");
const util = require("./util");
function main() {
  const store = new Store();
  store.save();
  pad();
  util.trim();
}
"#,
    )
    .calls("main", "Store.constructor@store.js Store.save@store.js pad@util.js trim@util.js");
}

#[test]
fn an_interface_leads_to_what_implements_it() {
    Tree::new(
        r#"--- a.ts
export interface Sink { write(): void }
class Base { constructor() {} }
export class Disk extends Base implements Sink {
  constructor() { super(); }
  write() {}
}
class Other { write() {} }
class Log {
  constructor(private sink: Sink) {}
  flush() { this.sink.write(); }
}
"#,
    )
    .calls("flush", "Sink.write@a.ts|Disk.write@a.ts")
    .calls("Disk", "Base.constructor@a.ts");
}

#[test]
fn a_component_in_jsx_is_a_call() {
    Tree::new(
        r#"--- Button.tsx
export default function Button() { return <b />; }
--- App.tsx
import Key from "./Button";
export const App = () => <div><Key /></div>;
"#,
    )
    .calls("App", "Button@Button.tsx");
}

#[test]
fn a_static_member_and_an_instances_may_share_a_name() {
    Tree::new(
        "--- a.ts
class Quiet { hum() {} }
class Loud { hum() {} }
class Bell {
  static make(): Quiet { return new Quiet(); }
  make(): Loud { return new Loud(); }
}
function onClass() { Bell.make().hum(); }
function onInstance(bell: Bell) { bell.make().hum(); }
",
    )
    .calls("onClass", "Quiet.hum@a.ts Bell.make@a.ts")
    .calls("onInstance", "Loud.hum@a.ts Bell.make@a.ts");
}
