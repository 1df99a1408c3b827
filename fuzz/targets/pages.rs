//! A reply of OpenGrok's, given for each kind of request. Its halves are two revisions of a file.

#![no_main]

use opengrok::fuzz::{Field, Query, Results, Scope, Search, Sort, hunks, served};

const SOURCE: &str = "int cart;\n";

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    served(data, SOURCE, async |file| {
        file.project.server.health().await;
        _ = file.project.server.catalog().await;
        _ = file.commits(0, 10, true).await;
        _ = file.tags().await;
        if let Ok(lines) = file.blame(None).await {
            assert_eq!(lines.len(), 1);
        }
        if let Ok(entries) = file.list().await {
            assert!(entries.is_sorted_by_key(|it| !it.is_directory));
        }
    });

    let scope = Scope::default();
    let mut sorted = Search::new(Query::exact(Field::Full, "cart".to_owned()), &scope).unwrap();
    // An older server's API cannot sort, so its page is read.
    sorted.sort = Sort::Fullpath;
    let plain = Search::new(Query::exact(Field::Full, "cart".to_owned()), &scope).unwrap();
    for search in [sorted, plain, Search::by_name("*.c", &scope).unwrap()] {
        if let Ok(results) = served(data, SOURCE, async |_| search.first(3).await) {
            check_results(&results);
        }
    }

    let text = String::from_utf8_lossy(data);
    let (old, new) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert_eq!(patched(old, hunks(old, new).iter().map(|hunk| &*hunk.text)), new);
}

fn check_results(results: &Results) {
    assert!(results.files.len() <= 3);
    for line in results.files.iter().flat_map(|it| &it.lines) {
        assert!(line.text.get(line.mark.clone()).is_some(), "{:?} {:?}", line.text, line.mark);
    }
}

/// Applies hunks, each of which must fit exactly.
fn patched<'a>(old: &str, hunks: impl Iterator<Item = &'a str>) -> String {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let (mut new, mut at) = (String::new(), 0);
    for hunk in hunks {
        let (head, body) = hunk.split_once('\n').unwrap();
        let numbers: Vec<usize> =
            head.split([' ', '-', '+', ',']).filter_map(|it| it.parse().ok()).collect();
        // A side without lines names the line before.
        let start = numbers[0] - usize::from(numbers[1] > 0);
        new += &old[at..start].concat();
        at = start;
        let mut lines = body.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            let lacks_end = lines.next_if(|next| next.starts_with('\\')).is_some();
            let (sign, content) = line[..line.len() - usize::from(lacks_end)].split_at(1);
            if sign != "+" {
                assert_eq!(old[at], content, "{hunk}");
                at += 1;
            }
            if sign != "-" {
                new += content;
            }
        }
        assert_eq!(at, start + numbers[1], "{hunk}");
    }
    new + &old[at..].concat()
}
