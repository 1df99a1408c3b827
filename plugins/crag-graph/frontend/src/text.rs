//! The expanded text of a unit or of some of its lines.

use mortise_cpp::{Kind, Macro, Token, TooLarge};

use crate::choices::Choices;
use crate::reading::{Reader, Span};
use crate::{Compilation, VisitId};

impl Compilation<'_> {
    /// The tokens of the whole unit, as `cc -E` gives them.
    pub fn preprocess(&self) -> Result<Vec<Token>, TooLarge> {
        let outermost = (0..).zip(&self.unit.visits).filter(|(_, it)| it.included_at.is_none());
        let spans: Vec<_> =
            outermost.map(|(visit, _)| Span { visit, bytes: 0..u32::MAX, line: 1 }).collect();
        Ok(Reader::new(self, &mut Choices::default()).read_all(&spans)?.tokens)
    }

    /// Expands some lines, and returns each one that is not empty with its number. A macro with
    /// several possible definitions gets its latest. Those that `is_kept` accepts are not expanded.
    pub fn expanded_lines(
        &self,
        visit: VisitId,
        (first_line, last_line): (u32, u32),
        is_kept: &dyn Fn(&Macro) -> bool,
    ) -> Result<Vec<(u32, String)>, TooLarge> {
        let span = self.lines(visit, first_line, last_line);
        let mut choices = Choices::default();
        let mut reader = Reader::new(self, &mut choices);
        reader.is_kept = Some(is_kept);
        let reading = reader.read(&span)?;
        let (mut lines, mut previous) = (Vec::<(u32, String)>::new(), Kind::Punctuator);
        for token in &reading.tokens {
            let line = reading.places[token.place as usize].line;
            // An argument may be written on a later line, and the macro's body goes on after it.
            if lines.last().is_none_or(|(last, _)| line > *last) {
                lines.push((line, String::new()));
            }
            let Some((_, text)) = lines.last_mut() else { continue };
            let would_join = previous != Kind::Punctuator && token.kind != Kind::Punctuator;
            if !text.is_empty() && (token.is_spaced() || would_join) {
                text.push(' ');
            }
            text.push_str(token.symbol.as_str());
            previous = token.kind;
        }
        Ok(lines)
    }
}
