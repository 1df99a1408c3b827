mod language;
mod random;
mod support;
