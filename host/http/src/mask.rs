//! Overwrites secrets that a server echoes, before the guest can see them.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem::Finder;

/// Shorter secrets are not masked, since they could match ordinary words and corrupt the response.
const MIN_SECRET_BYTES: usize = 8;

#[derive(Clone, Default)]
pub struct Mask {
    spellings: BTreeSet<String>,
}

impl Mask {
    /// Adds `secret` in its raw, URL-encoded, JSON-escaped and HTML-escaped forms.
    pub fn add(&mut self, secret: &str) {
        if secret.len() < MIN_SECRET_BYTES {
            return;
        }
        let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let quoted = serde_json::Value::from(secret).to_string();
        let json = &quoted[1..quoted.len() - 1];
        let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.spellings.extend([
            secret.to_owned(),
            form.replace('+', "%20"),
            form,
            json.replace('/', "\\/"),
            json.to_owned(),
            html.replace('"', "&quot;").replace('\'', "&#39;"),
            html,
        ]);
    }

    /// Adds a password, and its form in Basic authentication.
    pub fn add_login(&mut self, username: &str, password: &str) {
        let encoded = STANDARD_NO_PAD.encode(format!("{username}:{password}"));
        for secret in [password, &encoded, &format!("Basic {encoded}")] {
            self.add(secret);
        }
    }

    /// Masks the secrets in `bytes`, and returns whether it found any.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        // All are found before any is overwritten, since one secret may lie inside another.
        let mut found = Vec::new();
        for spelling in &self.spellings {
            found.extend(Finder::new(spelling).find_iter(bytes).map(|at| at..at + spelling.len()));
        }
        found.iter().for_each(|range| bytes[range.clone()].fill(b'*'));
        !found.is_empty()
    }

    pub fn apply_to_text(&self, text: &mut String) -> bool {
        let mut bytes = std::mem::take(text).into_bytes();
        let has_found = self.apply(&mut bytes);
        *text = String::from_utf8_lossy(&bytes).into_owned();
        has_found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(password: &str, text: &str) -> String {
        let (mut mask, mut text) = (Mask::default(), text.to_owned());
        mask.add_login("ada", password);
        mask.apply_to_text(&mut text);
        text
    }

    #[test]
    fn every_spelling_of_a_secret_is_overwritten() {
        for spelling in [
            r#"a b/"<c>d"#,
            "a+b%2F%22%3Cc%3Ed",
            r#"a b\/\"<c>d"#,
            "a b/&quot;&lt;c&gt;d",
            "YWRhOmEgYi8iPGM+ZA",
        ] {
            let stars = "*".repeat(spelling.len());
            assert_eq!(
                masked(r#"a b/"<c>d"#, &format!("é{spelling}.{spelling}")),
                format!("é{stars}.{stars}")
            );
        }
    }

    #[test]
    fn a_short_password_is_overwritten_only_as_it_was_sent() {
        assert_eq!(masked("int", "int a; YWRhOmludA=="), "int a; **********==");
    }
}
