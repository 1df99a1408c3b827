//! Go, Rust and C++.

use crate::support::Tree;

#[test]
fn go_packages_are_directories_and_interfaces_need_no_naming() {
    Tree::new(
        r#"--- go.mod
module example.com/app
--- store/store.go
package store
type Store interface {
	Load()
	Save()
}
type base struct{}
func (b *base) Close() {}
type Disk struct{ base }
func New() (*Disk, error) { return open(), nil }
--- store/disk.go
package store
func open() *Disk { return nil }
func (d *Disk) Load() {}
func (d *Disk) Save() {}
type Half struct{}
func (h Half) Save() {}
--- other/other.go
package other
func New() {}
--- main.go
package main
import (
	"fmt"
	"example.com/app/store"
)
func main() {
	disk, _ := store.New()
	disk.Close()
	fmt.Println()
}
func keep(s store.Store) { s.Save() }
"#,
    )
    .calls("main", "New@store/store.go base.Close@store/store.go fmt.Println")
    .calls("store.New", "open@store/disk.go")
    .calls("keep", "Store.Save@store/store.go|Disk.Save@store/disk.go");
}

#[test]
fn rust_paths_walk_the_modules_of_each_crate() {
    Tree::new(
        r#"--- core/Cargo.toml
[package]
name = "my-core"
--- core/src/lib.rs
mod parse;
pub mod net;
pub use parse::parse;
fn log() {}
--- core/src/parse.rs
pub fn parse() { crate::log(); }
--- core/src/net/mod.rs
mod socket;
pub use self::socket::*;
fn retry() {}
--- core/src/net/socket.rs
pub fn connect() {
    super::retry();
    super::super::log();
}
#[cfg(test)]
mod tests {
    use super::*;
    fn check() { connect(); }
}
--- app/src/main.rs
use my_core::{net, parse as read};
fn main() {
    read();
    println!("{:?}", net::connect());
    std::process::exit(0);
}
"#,
    )
    .calls("main", "parse@core/src/parse.rs connect@core/src/net/socket.rs std.process.exit")
    .calls("parse", "log@core/src/lib.rs")
    .calls("connect", "retry@core/src/net/mod.rs log@core/src/lib.rs")
    .calls("check", "connect@core/src/net/socket.rs");
}

#[test]
fn rust_methods_are_found_in_every_impl_of_their_type() {
    Tree::new(
        r#"--- src/lib.rs
mod more;
pub struct Pool { inner: std::sync::Arc<Inner> }
pub struct Inner;
pub trait Run { fn run(&self); fn twice(&self) { self.run(); } }
impl Inner { fn get(&self) {} }
impl Pool {
    fn new() -> Result<Self, ()> { Err(()) }
    fn get(&self) { self.inner.get(); }
}
fn start(names: Vec<u8>) {
    let pool = Pool::new()
        .unwrap();
    pool.drain();
    pool.twice();
    names.get(0);
}
--- src/more.rs
use crate::{Pool, Run};
impl Pool { pub fn drain(&self) { Self::get(self); } }
impl Run for Pool { fn run(&self) {} }
"#,
    )
    .calls("Pool::get", "Inner.get@src/lib.rs")
    .calls("drain", "Pool.get@src/lib.rs")
    .calls("twice", "Run.run@src/lib.rs|Pool.run@src/more.rs")
    .calls(
        "start",
        "Pool.new@src/lib.rs Result.unwrap Pool.drain@src/more.rs Run.twice@src/lib.rs Vec.get",
    );
}

#[test]
fn cpp_joins_headers_with_sources_and_links_with_c() {
    Tree::new(
        r#"--- db.h
#define CHECK(x) fail()
namespace db {
class Table {
 public:
  Table();
  virtual void Put();
  void Flush();
};
class Cached : public Table { void Put() override {} };
void Open();
}
--- db.cc
#include "db.h"
namespace db {
Table::Table() {}
void Table::Put() {}
void Table::Flush() {
  Put();
  CHECK(1);
  sync_all();
}
void Open() {}
}
namespace net { void Open() {} }
--- sync.c
void sync_all(void) {}
--- main.cc
#include "db.h"
int main() {
  db::Open();
  auto* table = new db::Table();
  table->Flush();
}
"#,
    )
    .calls("Table::Flush", "db.Table.Put@db.cc|db.Cached.Put@db.h sync_all@sync.c fail")
    .calls("main", "db.Open@db.cc db.Table.Table@db.cc db.Table.Flush@db.cc")
    .called_by("net::Open", "");
}
