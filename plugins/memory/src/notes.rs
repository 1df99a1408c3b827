//! The formats of the two files, and how each is trimmed when it is full.

use std::time::{Duration, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The start of a template, which marks a file that has not been written yet.
pub const STUB: &str = "<!-- OPENGROK_STUB:";

const CUT: &str = "\n<!-- Cut here. The whole text is in the archive beside this file. -->\n";
const MOVED: &str = "<!-- Older entries are in the archive beside this file. -->\n";

/// The newest entries of the log, which always stay.
const KEPT_ENTRIES: usize = 2;
const DEAD_ENDS: [&str; 7] =
    ["dead end", "dead-end", "no results", "no matches", "not found", "nothing found", "ruled out"];
const CONCLUSIONS: [&str; 6] = ["root cause", "conclusion", "confirmed", "found", "fix", "answer"];

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Note {
    #[serde(rename = "active-task.md")]
    Task,
    #[serde(rename = "investigation-log.md")]
    Log,
}

impl Note {
    pub const BOTH: [Self; 2] = [Self::Task, Self::Log];

    pub fn file(self) -> &'static str {
        match self {
            Self::Task => "active-task.md",
            Self::Log => "investigation-log.md",
        }
    }

    pub fn uri(self) -> String {
        format!("opengrok-memory://{}", self.file())
    }

    pub fn limit(self) -> usize {
        match self {
            Self::Task => 4096,
            Self::Log => 32_768,
        }
    }

    pub fn template(self) -> String {
        let body = match self {
            Self::Task => {
                "task:\nstarted:\nlast_symbol:\nlast_file:\nnext_step:\nopen_questions:\nstatus:\n"
            }
            Self::Log => {
                "Each entry starts at a line such as `## 2026-01-31 09:00: What was found`.\n"
            }
        };
        format!("{STUB} this file counts as empty until something is added to it. -->\n{body}")
    }

    /// The note in a file's text. Returns `None` if the file is blank or still the template.
    pub fn content(self, text: &str) -> Option<String> {
        Some(self.without_template(text)).filter(|text| !text.trim().is_empty())
    }

    /// Removes the template's lines from a file that starts as the template does. Any other file is
    /// unchanged.
    fn without_template(self, text: &str) -> String {
        let Some(rest) = text.strip_prefix(STUB) else { return text.to_owned() };
        let (rest, template) = (rest.split_once("-->").map_or(rest, |(_, it)| it), self.template());
        let is_typed = |line: &&str| {
            line.trim().is_empty() || !template.lines().any(|known| known == line.trim())
        };
        rest.split_inclusive('\n').filter(is_typed).collect::<String>().trim_start().to_owned()
    }

    /// Appends `content` to `old`, ignoring the size limit.
    pub fn joined(self, old: &str, content: &str, now: Duration) -> String {
        let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
        let needs_heading = self == Self::Log && entries(content).1.is_empty();
        let heading = if needs_heading { heading(now, "Note") } else { String::new() };
        [old, gap, &heading, content].concat()
    }

    /// Trims `text` to the size limit. Its last `new_bytes` have just been added, and are trimmed
    /// last.
    pub fn trimmed(self, text: &str, new_bytes: usize) -> String {
        let (old, new) = text.split_at(text.len() - new_bytes);
        match (self, self.limit().checked_sub(new_bytes)) {
            _ if text.len() <= self.limit() => text.to_owned(),
            (Self::Task, Some(available)) if available >= CUT.len() => {
                truncate_with_marker(old, available) + new
            }
            (Self::Task, _) => truncate_with_marker(&[new, CUT].concat(), self.limit()),
            (Self::Log, _) => trim_log(text, self.limit()),
        }
    }
}

pub fn heading(now: Duration, title: &str) -> String {
    let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + now).to_string();
    format!("## {} {}: {title}\n", &time[..10], &time[11..16])
}

/// Truncates `text` to `available` bytes, including a marker that says so.
fn truncate_with_marker(text: &str, available: usize) -> String {
    match available.checked_sub(CUT.len()) {
        _ if text.len() <= available => text.to_owned(),
        Some(available) => [&text[..text.floor_char_boundary(available)], CUT].concat(),
        None => String::new(),
    }
}

/// What comes before the first entry of a log, and its entries.
pub fn entries(log: &str) -> (&str, Vec<&str>) {
    let is_first_in_line = |at: &usize| *at == 0 || log[..*at].ends_with(['\n', '\r']);
    let mut starts: Vec<_> =
        log.match_indices("## ").map(|(at, _)| at).filter(is_first_in_line).collect();
    starts.push(log.len());
    (&log[..starts[0]], starts.windows(2).map(|pair| &log[pair[0]..pair[1]]).collect())
}

/// The log's preamble, if it has one, followed by its entries.
pub fn parts(log: &str) -> Vec<&str> {
    let (preamble, mut parts) = entries(log.strip_prefix(MOVED).unwrap_or(log));
    if !preamble.trim().is_empty() {
        parts.insert(0, preamble);
    }
    parts
}

fn trim_log(log: &str, limit: usize) -> String {
    let (preamble, mut entries) = entries(log);
    let Some(newest) = entries.pop() else { return truncate_with_marker(log, limit) };
    let preamble = preamble.replace(MOVED, "");
    let older = entries.len().saturating_sub(KEPT_ENTRIES - 1);
    let mut size = MOVED.len() + preamble.len() + entries.concat().len() + newest.len();

    // The sort is stable, so among entries of equal priority the oldest is removed first.
    let mut order: Vec<_> = (0..older).collect();
    order.sort_by_cached_key(|&index| priority(entries[index]));
    for index in order {
        if size > limit {
            size -= std::mem::take(&mut entries[index]).len();
        }
    }
    // If the last two entries alone exceed the limit, each gets at least half of it.
    let mark = if older > 0 || log.starts_with(MOVED) { MOVED } else { "" };
    let (available, earlier) = (limit - mark.len(), entries.concat());
    let newest =
        truncate_with_marker(newest, available.saturating_sub(earlier.len()).max(available / 2));
    let earlier = truncate_with_marker(&earlier, available - newest.len());
    [
        mark,
        &truncate_with_marker(&preamble, available - newest.len() - earlier.len()),
        &earlier,
        &newest,
    ]
    .concat()
}

fn priority(entry: &str) -> u8 {
    let entry = entry.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| entry.contains(word));
    match (has(&CONCLUSIONS[..3]), has(&DEAD_ENDS), has(&CONCLUSIONS)) {
        (true, ..) | (_, false, true) => 2,
        (_, true, _) => 0,
        _ => 1,
    }
}

/// The value of a `key: value` line of the task.
pub fn field<'a>(task: &'a str, key: &str) -> Option<&'a str> {
    let mut fields = task.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
    Some(value.trim()).filter(|value| !value.is_empty())
}

pub fn first_line(text: &str, characters: usize) -> String {
    text.trim_start()
        .split(['\n', '\r'])
        .next()
        .unwrap_or_default()
        .trim_end()
        .chars()
        .take(characters)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Duration = Duration::from_secs(1_800_000_000);

    impl Note {
        /// The file after an append, and whether it was trimmed.
        fn appended(self, old: &str, content: &str, now: Duration) -> (String, bool) {
            let whole = self.joined(old, content, now);
            (self.trimmed(&whole, content.len()), whole.len() > self.limit())
        }
    }

    #[test]
    fn what_is_typed_into_a_template_is_its_content() {
        for note in Note::BOTH {
            let template = note.template();
            assert_eq!(note.without_template(&template.replace('\n', "\r\n")), "");
            assert_eq!(note.without_template(&(template + "mine\n\nmore")), "mine\n\nmore");
        }
        let filled = Note::Task.template().replace("task:", "task: mine");
        assert_eq!(Note::Task.without_template(&filled), "task: mine\n");
    }

    #[test]
    fn an_entry_without_a_heading_gets_the_time() {
        assert_eq!(
            Note::Log.appended("a", "b ## c", NOW).0,
            "a\n## 2027-01-15 08:00: Note\nb ## c"
        );
        assert_eq!(Note::Log.appended("", "## b", NOW).0, "## b");
        assert_eq!(Note::Task.appended("a", "b", NOW).0, "a\nb");
    }

    #[test]
    fn the_task_loses_the_end_of_its_old_text() {
        let (task, is_trimmed) = Note::Task.appended(&"é".repeat(2048), "status: done", NOW);
        assert!(
            is_trimmed && task.starts_with("éé") && task.ends_with(&[CUT, "status: done"].concat())
        );
    }

    #[test]
    fn the_log_gives_up_dead_ends_before_conclusions() {
        let entry = |title: &str| format!("## {title}\n{}\n", "x".repeat(9000));
        let titles = |log: &str| -> Vec<_> {
            entries(log).1.iter().map(|it| first_line(&it[3..], 20)).collect()
        };
        let mut log =
            ["# Mine\n".into(), entry("root cause"), entry("a look"), entry("dead end")].concat();
        log = Note::Log.appended(&log, &entry("not found"), NOW).0;
        assert_eq!(titles(&log), ["root cause", "dead end", "not found"]);
        log = Note::Log.appended(&log, &entry("later"), NOW).0;
        assert_eq!(titles(&log), ["root cause", "not found", "later"]);
        assert!(log.starts_with(&[MOVED, "# Mine\n## root"].concat()));
    }

    #[test]
    fn any_append_fits_keeps_its_start_and_marks_a_loss() {
        let mut random = fastrand::Rng::with_seed(8);
        for note in Note::BOTH {
            let mut text = String::new();
            for number in 0..300 {
                let size = random.usize(..note.limit()) >> random.u8(..6);
                let content = format!("## {number}\n{}", "é".repeat(size));
                let (new, is_trimmed) = note.appended(&text, &content, NOW);
                assert!(new.len() <= note.limit() && new.contains(&format!("## {number}\n")));
                assert!(if is_trimmed { new.contains("<!--") } else { new.starts_with(&text) });
                assert!(
                    note == Note::Task
                        || number == 0
                        || new.contains(&format!("## {}\n", number - 1))
                );
                text = new;
            }
        }
    }
}
