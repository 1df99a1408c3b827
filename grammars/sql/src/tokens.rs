//! A tokenizer for any dialect of SQL.

#[derive(Clone, Copy)]
pub struct Token<'s> {
    /// A name with its qualifiers and quotes, a string, a `$tag$`, or one sign.
    pub text: &'s str,
    pub start: usize,
    pub line: u32,
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether the token is one of the space-separated `words`, ignoring case.
    pub fn is_one_of(&self, words: &str) -> bool {
        words.split(' ').any(|word| word.eq_ignore_ascii_case(self.text))
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|letter: char| letter.is_alphabetic() || "_\"`[".contains(letter))
    }

    pub fn is_dollar_quote(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('$') && self.text.ends_with('$')
    }
}

/// Splits the source into tokens, skipping comments.
pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut line) = (Vec::<Token>::new(), 0, 1);
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        let through = |skip: usize, closer: &str| {
            rest[skip..].find(closer).map_or(rest.len(), |at| skip + at + closer.len())
        };
        let (length, is_token) = match first {
            _ if first.is_whitespace() => (first.len_utf8(), false),
            '-' if rest.starts_with("--") => (through(2, "\n"), false),
            '/' if rest.starts_with("/*") => (through(2, "*/"), false),
            '\'' => (through(1, "'"), true),
            '$' => {
                let tag = rest[1..].trim_start_matches(is_in_word);
                (rest.len() - tag.len() + usize::from(tag.starts_with('$')), true)
            }
            _ => (name_length(rest).max(first.len_utf8()), true),
        };
        let text = &rest[..length];
        if is_token {
            let starts_line = tokens.last().is_none_or(|last| last.line < line);
            tokens.push(Token { text, start, line, starts_line });
        }
        line += text.bytes().filter(|&byte| byte == b'\n').count() as u32;
        start += length;
    }
    tokens
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn name_length(text: &str) -> usize {
    // The longest quoted name, in bytes. No database allows more than 255 characters.
    const MAX_QUOTED: usize = 1024;
    let mut rest = text;
    loop {
        let quoted = |closer: u8| {
            let length = rest.bytes().skip(1).take(MAX_QUOTED).position(|byte| byte == closer)?;
            Some(&rest[length + 2..])
        };
        let after = match rest.bytes().next() {
            Some(quote @ (b'"' | b'`')) => quoted(quote),
            Some(b'[') => quoted(b']'),
            _ => None,
        };
        let after = after.unwrap_or_else(|| rest.trim_start_matches(is_in_word));
        match after.strip_prefix('.').filter(|_| after.len() < rest.len()) {
            Some(member) => rest = member,
            None => return text.len() - after.len(),
        }
    }
}
