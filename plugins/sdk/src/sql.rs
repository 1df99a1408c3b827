//! The `sql` capability, with values made from and read as Rust's types.

#[cfg(target_arch = "wasm32")]
pub use crate::bindings::tool::mortise::plugin::sql::{Database, sources};
pub use crate::bindings::tool::mortise::plugin::sql::{Rows, Source, Statement, Value};
#[cfg(not(target_arch = "wasm32"))]
pub use crate::native::sql::{Database, sources};

/// The parameters of a statement: `values![1, "a", None::<i64>]`.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::sql::Value::from($value)),*] };
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),*;)*) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

value_from! {
    Integer: i64, i32, u32, u8, bool;
    Real: f64;
    Text: String, &String, &str;
    Blob: Vec<u8>, &[u8];
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Statement {
    pub fn new(text: impl Into<String>, parameters: Vec<Value>) -> Self {
        Self { text: text.into(), parameters }
    }
}

impl Rows {
    pub fn rows(&mut self) -> impl Iterator<Item = Row<'_>> {
        self.values.chunks_mut(self.columns.len().max(1)).map(|values| Row(values.iter_mut()))
    }
}

/// A row whose values are consumed from left to right. A value of the wrong type reads as zero, or
/// as empty.
pub struct Row<'a>(std::slice::IterMut<'a, Value>);

impl Row<'_> {
    pub fn value(&mut self) -> Value {
        self.0.next().map_or(Value::Null, |value| std::mem::replace(value, Value::Null))
    }

    pub fn integer(&mut self) -> i64 {
        match self.value() {
            Value::Integer(number) => number,
            Value::Real(number) => number as i64,
            _ => 0,
        }
    }

    pub fn real(&mut self) -> f64 {
        match self.value() {
            Value::Integer(number) => number as f64,
            Value::Real(number) => number,
            _ => 0.0,
        }
    }

    pub fn text(&mut self) -> String {
        match self.value() {
            Value::Text(text) => text,
            Value::Blob(bytes) => String::from_utf8_lossy(&bytes).into(),
            _ => String::new(),
        }
    }

    pub fn blob(&mut self) -> Vec<u8> {
        match self.value() {
            Value::Text(text) => text.into_bytes(),
            Value::Blob(bytes) => bytes,
            _ => Vec::new(),
        }
    }
}
