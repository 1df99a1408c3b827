//! Where a chunk declares or uses a name, and what the name means there.

use mortise_conditions::Cond;
use mortise_cpp::{Origin, Symbol};

use crate::choices::Choices;
use crate::compilation::MAX_READINGS;
use crate::reading::Reading;
use crate::{Compilation, FileId, VisitId, parser};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// A global. `file` tells apart static ones of the same name.
    Variable {
        file: Option<FileId>,
    },
    Function,
    Enumerator,
    /// `record` is the struct or union that it names or points to.
    Typedef {
        record: Option<Symbol>,
    },
    /// The name after `struct`, `union` or `enum`.
    Tag,
    /// `record` is `None` if the type is not known.
    Member {
        record: Option<Symbol>,
    },
    Macro(Option<Origin>),
    /// Nothing in the unit declares it, so a header is probably missing.
    Undeclared,
}

/// If a written name is expanded several times, the greatest of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Address,
    Call,
    Write,
    /// An `extern` declaration or a prototype.
    Declare,
    Define,
}

#[derive(Clone)]
pub struct Mention {
    pub name: Symbol,
    pub line: u32,
    pub meaning: Meaning,
    pub access: Access,
    /// The macro that is written on the line, if the name comes from its body.
    pub through: Option<Symbol>,
    /// The condition for it to be compiled and reached, given that its unit is compiled.
    pub condition: Cond,
}

impl Compilation<'_> {
    /// The mentions of one name in a chunk, or else the declarations of all names. Also returns
    /// whether no limit cut the search short.
    pub fn mentions(
        &self,
        visit: VisitId,
        chunk: usize,
        wanted: Option<Symbol>,
    ) -> (Vec<Mention>, bool) {
        let (mut choices, mut all) = (Choices::default(), Vec::new());
        for _ in 0..MAX_READINGS {
            let Ok(mut reading) = self.read_chunk(visit, chunk, &mut choices) else { break };
            let mut found = parser::mentions(self, &mut reading, visit, wanted);
            found.extend(macro_uses(&reading, wanted));
            let outer = self.unit.regions.condition(reading.region, self.environment);
            all.extend(
                merged(found)
                    .map(|it| Mention { condition: outer.clone().and(it.condition), ..it }),
            );
            if !choices.advance() {
                return (all, true);
            }
        }
        (all, false)
    }
}

fn macro_uses(reading: &Reading, wanted: Option<Symbol>) -> impl Iterator<Item = (u32, Mention)> {
    let own = reading.expansions.iter().filter(move |it| Some(it.definition.name) == wanted);
    own.map(|it| {
        let access = if it.definition.parameters.is_some() { Access::Call } else { Access::Read };
        (
            it.name.place,
            reading.mention(it.name, Meaning::Macro(it.definition.origin), access, Cond::True),
        )
    })
}

/// Keeps one mention for each meaning of each written name.
fn merged(mut found: Vec<(u32, Mention)>) -> impl Iterator<Item = Mention> {
    const VAGUE: Meaning = Meaning::Member { record: None };
    found.sort_by_key(|(place, it)| (*place, it.meaning == VAGUE, std::cmp::Reverse(it.access)));
    found.dedup_by(|(place, later), (kept_place, kept)| {
        let is_same = (place, later.name) == (kept_place, kept.name)
            && [kept.meaning, VAGUE].contains(&later.meaning);
        if is_same {
            kept.condition = kept.condition.clone().or(later.condition.clone());
        }
        is_same
    });
    found.into_iter().map(|(_, it)| it)
}

impl Reading {
    pub(crate) fn mention(
        &self,
        token: mortise_cpp::Token,
        meaning: Meaning,
        access: Access,
        reach: Cond,
    ) -> Mention {
        let place = self.places[token.place as usize];
        let (through, condition) = (
            (token.expansion != 0).then_some(place.symbol),
            self.tags.condition(token.tag).clone().and(reach),
        );
        Mention { name: token.symbol, line: place.line, meaning, access, through, condition }
    }
}
