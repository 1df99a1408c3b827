//! A cursor, or the JSON inside one.

#![no_main]

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use crag_graph::fuzz::Page;
use opengrok::fuzz::{Field, Kind, Position, Query, Scope, Search};
use opengrok::fuzz::{read_cursor, served, write_cursor};
use serde_json::json;

const LISTING: u32 = 0xc0ffee;

const TWO_FILES: &[u8] =
    br#"{"time": 1, "resultCount": 30, "results": {"/shop/a.c": [], "/shop/b.h": []}}"#;

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    check_graph(&text, 1 + data.len());
    check_graph(&text, usize::MAX);
    check_opengrok(Some(text.into_owned()));
    // Few changes to base64 leave JSON.
    check_opengrok(Some(BASE64_URL_SAFE_NO_PAD.encode(data)));
}

fn check_graph(cursor: &str, limit: usize) {
    let page = |cursor: &str| serde_json::from_value::<Page>(json!({"cursor": cursor})).unwrap();
    let Ok(window) = page(cursor).window_of(LISTING, limit) else { return };
    for total in [0, 100, usize::MAX] {
        let shown = window.of(total);
        assert!(shown.start <= shown.end && shown.end <= total && shown.len() <= limit);
        match window.next_cursor(total) {
            Some(next) => {
                assert_eq!(page(&next).window_of(LISTING, limit).unwrap().start, shown.end);
                assert!(!shown.is_empty() && page(&next).window_of(LISTING + 1, limit).is_err());
            }
            None => assert_eq!(shown.end, total),
        }
    }
}

fn check_opengrok(cursor: Option<String>) {
    if let Ok(Some(lines)) = read_cursor::<(u32, u32)>(Kind::File, &cursor) {
        assert_eq!(
            read_cursor(Kind::File, &Some(write_cursor(Kind::File, lines))),
            Ok(Some(lines))
        );
    }
    if let Ok(Some(_)) = read_cursor::<usize>(Kind::Directory, &cursor) {
        assert!(read_cursor::<usize>(Kind::Symbols, &cursor).is_err());
    }
    let Ok(Some(position)) = read_cursor::<Position>(Kind::Search, &cursor) else { return };
    check_written(&position);
    let scope = Scope::default();
    let plain = Search::new(Query::exact(Field::Full, "cart".to_owned()), &scope);
    for search in [plain.unwrap(), Search::by_name("*.c", &scope).unwrap()] {
        let walk = served(TWO_FILES, "cart\n", async |_| search.walk(position.clone(), 3).await);
        let Ok(results) = walk else { continue };
        assert!(results.files.len() <= 3);
        for next in (1..=3).filter_map(|shown| results.after(shown)) {
            assert!(next.0 >= position.0, "the next page is before this one");
            check_written(next);
        }
    }
}

fn check_written(position: &Position) {
    let written = write_cursor(Kind::Search, position);
    let read = read_cursor::<Position>(Kind::Search, &Some(written.clone()));
    assert_eq!(write_cursor(Kind::Search, read.unwrap().unwrap()), written);
}
