//! The front end's preprocessor, against `gcc -E`.

mod random;
mod support;
mod units;
