//! Call and import graphs. The server finds candidate files, and our grammars parse them.

pub mod calls;
pub mod definition;
pub mod dependencies;
mod imports;
