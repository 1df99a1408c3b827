//! Looks up what is on a line of a file, in logarithmic time.

use std::rc::Rc;

use super::{Body, Definition, DefinitionKind, FileId, GuardId, IndexReader};

pub struct Lines {
    /// The definitions other than macros, by their first lines. Each has the greatest last line of
    /// itself and of all before it.
    definitions: Vec<(u32, Definition, u32)>,
    /// The lines at which the innermost guard changes, with that guard.
    guards: Vec<(u32, GuardId)>,
}

impl Lines {
    fn new(body: &Body) -> Self {
        // The last definition stands for the file.
        let own = (0..).zip(body.definitions.split_last().map_or(&[][..], |(_, rest)| rest));
        let mut definitions: Vec<_> = own
            .filter(|(_, it)| it.kind != DefinitionKind::Macro)
            .map(|(index, it)| (index, *it, 0))
            .collect();
        definitions.sort_by_key(|(_, it, _)| it.first_line);
        let mut reach = 0;
        for (_, definition, own_reach) in &mut definitions {
            reach = reach.max(definition.last_line);
            *own_reach = reach;
        }
        let mut regions = body.regions.clone();
        regions.sort_by_key(|it| (it.first_line, std::cmp::Reverse(it.last_line), it.guard));
        let (mut guards, mut open) = (Vec::new(), Vec::<super::Region>::new());
        for next in regions.into_iter().map(Some).chain([None]) {
            while let Some(closed) =
                open.pop_if(|it| next.is_none_or(|next| it.last_line < next.first_line))
            {
                let line = guards.last().map_or(0, |(line, _)| *line).max(closed.last_line + 1);
                guards.push((line, open.last().map_or(0, |it| it.guard)));
            }
            guards.extend(next.map(|it| (it.first_line, it.guard)));
            open.extend(next);
        }
        Self { definitions, guards }
    }
}

impl IndexReader {
    fn lines(&self, file: FileId) -> Rc<Lines> {
        self.lines.limit(super::reader::MAX_BODIES);
        self.lines.get_or(file, || Rc::new(Lines::new(&self.body(file))))
    }

    /// The functions and tables that overlap some lines, with their indexes.
    pub(crate) fn definitions_on(
        &self,
        file: FileId,
        first_line: u32,
        last_line: u32,
    ) -> Vec<(u32, Definition)> {
        let all = &self.lines(file).definitions;
        let rest = &all[all.partition_point(|(.., reach)| *reach < first_line)..];
        let started = rest.iter().take_while(|(_, it, _)| it.first_line <= last_line);
        started
            .filter(|(_, it, _)| it.last_line >= first_line)
            .map(|&(index, it, _)| (index, it))
            .collect()
    }

    /// The innermost guard around a whole line.
    pub fn guard_of_line(&self, file: FileId, line: u32) -> GuardId {
        let guards = &self.lines(file).guards;
        guards[..guards.partition_point(|(start, _)| *start <= line)]
            .last()
            .map_or(0, |(_, guard)| *guard)
    }
}
