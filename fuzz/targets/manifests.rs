//! A component, a manifest or a saved script.

#![no_main]

// Linking the gateway would build wasmtime.
#[allow(dead_code, reason = "the gateway reads the other fields")]
#[path = "../../host/gateway/src/scripts/header.rs"]
mod header;

use mortise_config::packages::section::{Contents, parse_manifest};
use mortise_config::packages::{check, declarations, schema};
use mortise_fuzz::{unix_text, with_crlf};
use mortise_manifest::{Manifest, SECTION};
use serde_json::Value;

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

libfuzzer_sys::fuzz_target!(|data: &[u8]| check_all(data));

fn check_all(data: &[u8]) {
    check_component(data);
    check_component(&[EMPTY_COMPONENT, data].concat());
    check_manifest(data);
    check_script(&String::from_utf8_lossy(data));
    if let Some(code) = unix_text(data) {
        let read = |code: &str| format!("{:?}", header::parse(code).ok());
        assert_eq!(read(&with_crlf(code)), read(code));
    }
}

fn check_component(component: &[u8]) {
    let Ok(contents) = Contents::read(component) else { return };
    for range in &contents.manifests {
        // Packing overwrites an old section's name, which it takes to be right before the data.
        assert!(component[..range.start].ends_with(SECTION.as_bytes()));
        assert!(range.end <= component.len());
    }
    _ = contents.manifest(component);
}

fn check_manifest(json: &[u8]) {
    let Ok(manifest) = parse_manifest(json) else { return };
    let component = component_with(json);
    let embedded = Contents::read(&component).unwrap().manifest(&component).unwrap();
    assert_eq!(embedded.as_ref(), Some(&manifest));

    let passes =
        |it: &Manifest| check::manifest(it).and_then(|()| declarations::check(it, false)).is_ok();
    let rewritten = parse_manifest(&serde_json::to_vec(&manifest).unwrap()).unwrap();
    assert_eq!(passes(&rewritten), passes(&manifest));

    for input in manifest.tools.iter().map(|tool| &tool.input_schema) {
        if schema::check_input(input).is_ok() {
            schema::check_input(&Value::Object(schema::published(input))).unwrap();
        }
    }
}

fn component_with(manifest: &[u8]) -> Vec<u8> {
    let body = [&[SECTION.len() as u8][..], SECTION.as_bytes(), manifest].concat();
    // The id of a custom section, and its size in LEB128, which may be padded.
    let size = |shift: u32| (body.len() >> shift) as u8 | 0x80;
    let head = [0, size(0), size(7), size(14), size(21), 0];
    [EMPTY_COMPONENT, &head[..], &body[..]].concat()
}

fn check_script(code: &str) {
    let is_declared = header::is_declared(code);
    let Ok(parsed) = header::parse(code) else { return };
    assert!(is_declared && !parsed.description.is_empty());
    let input = &parsed.input_schema;
    for name in input["required"].as_array().into_iter().flatten() {
        assert!(input["properties"].get(name.as_str().unwrap()).is_some(), "{input}");
    }
    if schema::check_input(input).is_ok() {
        jsonschema::validator_for(input).expect("a script that is listed can be called");
    }
}
