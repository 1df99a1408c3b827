//! The front end's preprocessor, against `gcc -E`.

mod lexer;
mod random;
mod support;
mod units;
