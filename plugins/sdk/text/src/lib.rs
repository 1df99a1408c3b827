//! Text utilities that the host and the plugins share. Nothing here does I/O or depends on WIT.

mod decode;
pub mod path;
pub mod suggest;

pub use decode::{decode, decode_lossless, decode_source};
