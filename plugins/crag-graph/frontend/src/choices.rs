//! Plans the readings of a chunk whose macros or `#if`s the config leaves open.
//!
//! Each reading takes one alternative of every choice. Readings go on until every alternative has
//! been taken once, which needs far fewer than there are combinations.

use std::collections::VecDeque;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Choice {
    /// Whether a condition holds. Groups that test the same thing are decided alike.
    Branch(Cond),
    /// Which definition a macro has, after the directive at this time.
    Macro(Symbol, u32),
}

type Picks = FxHashMap<Choice, usize>;

#[derive(Default)]
pub(crate) struct Choices {
    picks: Picks,
    taken: FxHashSet<(Choice, usize)>,
    /// The alternatives that this reading passed over.
    passed_over: Vec<(Choice, usize)>,
    seen: FxHashSet<(Choice, usize)>,
    /// The alternatives still to take, each with the picks of a reading that led to it.
    waiting: VecDeque<(Choice, usize, Rc<Picks>)>,
}

impl Choices {
    /// Picks one of the `possible` alternatives, which must not be empty.
    pub fn pick(&mut self, choice: &Choice, possible: &[usize]) -> usize {
        let planned = self.picks.get(choice).filter(|it| possible.contains(it));
        let picked = planned.copied().unwrap_or(possible[0]);
        self.taken.insert((choice.clone(), picked));
        for &other in possible.iter().filter(|&&it| it != picked) {
            if self.seen.insert((choice.clone(), other)) {
                self.passed_over.push((choice.clone(), other));
            }
        }
        picked
    }

    /// Plans the next reading. Returns `false` if every alternative has been taken.
    pub fn advance(&mut self) -> bool {
        let picks = Rc::new(std::mem::take(&mut self.picks));
        self.waiting.extend(
            self.passed_over.drain(..).map(|(choice, index)| (choice, index, picks.clone())),
        );
        self.waiting.retain(|(choice, index, _)| !self.taken.contains(&(choice.clone(), *index)));
        let Some((first, index, path)) = self.waiting.pop_front() else { return false };
        self.picks = (*path).clone();
        // Other alternatives ride along, unless that would change the way to the first.
        let mut planned = Picks::from_iter([(first, index)]);
        for (choice, index, own_path) in &self.waiting {
            if Rc::ptr_eq(own_path, &path) {
                planned.entry(choice.clone()).or_insert(*index);
            }
        }
        self.picks.extend(planned);
        true
    }
}
