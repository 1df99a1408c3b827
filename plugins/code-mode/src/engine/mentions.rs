//! Finds the globals that a source can reach. Creating all of them would dominate the time of a
//! short run.

use std::collections::HashSet;
use std::ffi::c_int;

use rquickjs::{Ctx, qjs};

/// With one of these, code can reach a global without naming it.
const REFLECTIVE: [&str; 5] = ["Function", "constructor", "eval", "globalThis", "this"];

type Add = unsafe extern "C" fn(*mut qjs::JSContext) -> c_int;

/// The optional parts of QuickJS: a global that each makes, and what in a source may need it.
const BUILT_INS: [(&str, &[&str], Add); 9] = [
    ("Date", &["Date"], qjs::JS_AddIntrinsicDate),
    ("RegExp", &["/", "RegExp", "match", "search"], qjs::JS_AddIntrinsicRegExp),
    ("JSON", &["JSON"], qjs::JS_AddIntrinsicJSON),
    ("Proxy", &["Proxy"], qjs::JS_AddIntrinsicProxy),
    ("Map", &["Map", "Set"], qjs::JS_AddIntrinsicMapSet),
    (
        "ArrayBuffer",
        &["ArrayBuffer", "DataView", "8Array", "16Array", "32Array", "64Array", "ClampedArray"],
        qjs::JS_AddIntrinsicTypedArrays,
    ),
    ("WeakRef", &["WeakRef", "FinalizationRegistry"], qjs::JS_AddIntrinsicWeakRef),
    ("atob", &["atob", "btoa", "DOMException"], qjs::JS_AddIntrinsicAToB),
    ("performance", &["performance"], qjs::JS_AddPerformance),
];

pub struct Mentions<'a> {
    source: &'a str,
    words: HashSet<&'a str>,
    is_reflective: bool,
}

impl<'a> Mentions<'a> {
    pub fn of(source: &'a str) -> Self {
        let words: HashSet<_> =
            source.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').collect();
        // A name can be written with escapes.
        let is_reflective =
            source.contains("\\u") || REFLECTIVE.iter().any(|it| words.contains(it));
        Self { source, words, is_reflective }
    }

    pub fn has(&self, name: &str) -> bool {
        self.is_reflective || self.words.contains(name)
    }

    pub fn add_built_ins(&self, ctx: &Ctx<'_>) -> rquickjs::Result<()> {
        for (global, signs, add) in BUILT_INS {
            let is_needed = self.is_reflective || signs.iter().any(|it| self.source.contains(it));
            // SAFETY: the context is entered, and has its base objects.
            if is_needed
                && !ctx.globals().contains_key(global)?
                && unsafe { add(ctx.as_raw().as_ptr()) } != 0
            {
                return Err(rquickjs::Error::Exception);
            }
        }
        Ok(())
    }
}
