//! Finds a shortest chain of calls whose conditions can all hold at once.
//!
//! The search goes from both ends, and each round extends the end that costs less. Most functions
//! have few callers or few callees, so the two meet long before either has seen much of the tree.

use std::collections::VecDeque;

use mortise_conditions::Cond;
use rustc_hash::FxHashMap;

use super::{CallGraph, Follow, FunctionId, Link, Selection, Wanted};

/// A search stops after as much work as expanding this many chunks.
pub(super) const MAX_WORK: usize = 50_000;
/// It also stops after it has reached this many functions.
pub(super) const MAX_REACHED: usize = 60_000;
/// A function is reached under at most this many different conditions.
const MAX_CONDITIONS: usize = 6;
const MAX_ABANDONED: usize = 64;

/// A link, and the definition that it was followed to.
pub type Hop = (Link, Option<FunctionId>);

/// A function, the condition of the path to it, and the node and the hop before it.
type Node = (FunctionId, Cond, Option<(usize, Hop)>);

#[derive(Clone, Default)]
pub struct PathOutcome {
    pub hops: Option<Vec<Hop>>,
    /// Whether the search stopped early, so that a path may still exist.
    pub hit_limit: bool,
    /// Whether there is a chain of calls, if conditions are ignored.
    pub has_chain: bool,
    /// The functions that were reached from the start, nearest first.
    pub reached: Vec<FunctionId>,
}

/// The functions that one end of a search has reached.
#[derive(Default)]
struct Side {
    /// For each function, its distance and the hop towards this side's end.
    reached: FxHashMap<FunctionId, (usize, Option<Hop>)>,
    frontier: Vec<FunctionId>,
    depth: usize,
}

struct Search<'a> {
    graph: &'a CallGraph,
    to: &'a Selection,
    follow: Follow,
    allows_guesses: bool,
    /// The value of the graph's counter at which to give up.
    last_work: usize,
    has_skipped_guess: bool,
    outcome: PathOutcome,
}

impl CallGraph {
    pub fn find_path(&self, from: &Selection, to: &Selection, follow: Follow) -> PathOutcome {
        let key = (from.clone(), to.clone(), follow);
        self.abandoned_paths.get(&key).unwrap_or_else(|| {
            let outcome = self.find_path_within(from, to, follow, MAX_WORK);
            if outcome.hit_limit {
                self.abandoned_paths.limit(MAX_ABANDONED);
                self.abandoned_paths.put(key, outcome.clone());
            }
            outcome
        })
    }

    /// Like [`CallGraph::find_path`], but it gives up early. This is for a hint, not for an answer.
    pub fn find_nearby_path(
        &self,
        from: &Selection,
        to: &Selection,
        follow: Follow,
    ) -> PathOutcome {
        self.find_path_within(from, to, follow, MAX_WORK / 100)
    }

    fn find_path_within(
        &self,
        from: &Selection,
        to: &Selection,
        follow: Follow,
        work: usize,
    ) -> PathOutcome {
        let (last_work, outcome) = (self.preprocessor.work() + work, PathOutcome::default());
        let mut search = Search {
            graph: self,
            to,
            follow,
            allows_guesses: false,
            last_work,
            has_skipped_guess: false,
            outcome,
        };
        let starts: Vec<_> = from
            .definitions()
            .into_iter()
            .filter(|&it| self.state_of(it).is_live())
            .map(|it| self.without_alias(it))
            .collect();
        let mut hops = search.meet(&starts);
        if hops.is_none() && search.has_skipped_guess {
            search.allows_guesses = true;
            hops = search.meet(&starts);
        }
        search.outcome.has_chain = hops.is_some();
        // Conditions are ignored at first, since the shortest path is nearly always feasible.
        let is_feasible = |hops: &Vec<Hop>| {
            self.preprocessor.is_possible(&Cond::all(hops.iter().map(|hop| self.needs_of(hop))))
        };
        search.outcome.hops =
            hops.and_then(
                |hops| if is_feasible(&hops) { Some(hops) } else { search.feasible(&starts) },
            );
        search.outcome
    }

    fn needs_of(&self, (link, target): &Hop) -> Cond {
        let places = self
            .locations(link)
            .into_iter()
            .chain(target.map(|id| (id.file, self.definition(id).guard)));
        let is_decided =
            link.residual.is_true() && target.is_none_or(|it| self.residual_of(it).is_true());
        if is_decided {
            Cond::True
        } else {
            Cond::all(places.map(|(file, guard)| self.preprocessor.still_open(file, &[guard])))
        }
    }

    /// The selection of one function, to find its callers.
    pub(super) fn selection_of(&self, function: FunctionId) -> Selection {
        Selection {
            name: self.name_of(function),
            functions: vec![function],
            ..Selection::default()
        }
    }

    /// The hops that end at a selection, from functions.
    pub(super) fn hops_into(&self, selection: &Selection, follow: Follow) -> Vec<Hop> {
        let links = self.links_to(selection, Wanted::all(follow)).links.into_iter();
        let hop = |link: Link| {
            let meant = self.bound_definitions(&link);
            let target = meant.iter().find(|it| selection.contains(it)).or(meant.first()).copied();
            (link, target)
        };
        links
            .filter(|it| it.caller_is_function || self.index.head(it.caller.file).has_scope)
            .map(hop)
            .collect()
    }
}

impl Search<'_> {
    fn is_spent(&mut self, reached: usize) -> bool {
        self.outcome.hit_limit |=
            self.graph.preprocessor.work() > self.last_work || reached > MAX_REACHED;
        self.outcome.hit_limit
    }

    fn allows(&mut self, link: &Link) -> bool {
        self.has_skipped_guess |= link.is_guess;
        link.state.is_live() && (self.allows_guesses || !link.is_guess)
    }

    /// The hops out of a function. One whose target is `None` ends the path.
    fn hops_from(&mut self, function: FunctionId) -> Vec<(Hop, Option<FunctionId>)> {
        let (graph, to, mut hops) = (self.graph, self.to, Vec::new());
        if let Some(link) = graph.macro_use_in(function, to) {
            let target = graph.bound_definitions(&link).first().copied();
            return vec![((link, target), None)];
        }
        for link in graph.links_from(function, self.follow).into_iter().filter(|it| self.allows(it))
        {
            let targets = graph.targets(&link);
            let may_be_undefined =
                to.functions.is_empty() || (to.is_whole_name && link.resolution.is_none());
            if targets.is_empty()
                && may_be_undefined
                && *link.callee == *to.name
                && graph.is_of_owner(&link, to)
            {
                hops.push(((link.clone(), None), None));
            }
            for target in targets {
                let real = graph.without_alias(target);
                let is_end = to.functions.contains(&target) || to.functions.contains(&real);
                hops.push(((link.clone(), Some(target)), (!is_end).then_some(real)));
            }
        }
        hops
    }

    fn meet(&mut self, starts: &[FunctionId]) -> Option<Vec<Hop>> {
        let graph = self.graph;
        let mut forward = Side {
            reached: starts.iter().map(|&it| (it, (0, None))).collect(),
            frontier: starts.to_vec(),
            depth: 0,
        };
        let mut backward = Side::default();
        self.outcome.reached = starts.to_vec();
        while !forward.frontier.is_empty() && (backward.depth == 0 || !backward.frontier.is_empty())
        {
            let targets: Vec<Selection> = match backward.depth {
                0 => vec![self.to.clone()],
                _ => backward.frontier.iter().map(|&it| graph.selection_of(it)).collect(),
            };
            let pointers = |it| {
                if self.follow == Follow::Indirect { graph.cost_of_pointer_calls(it) } else { 0 }
            };
            let forward_cost: usize = forward.frontier.iter().map(|&it| 2 + pointers(it)).sum();
            let backward_cost: usize = targets.iter().map(|it| 2 + graph.cost_of_callers(it)).sum();
            // A macro has no callers, so the search must leave it forwards.
            let must_go_forward = forward.depth == 0 && starts.iter().any(|&it| graph.is_macro(it));
            let meeting = match forward_cost <= backward_cost || must_go_forward {
                true => self.go_forward(&mut forward, &backward),
                false => self.go_backward(&targets, &mut backward, &forward),
            };
            if let Some((middle, last)) = meeting {
                let before =
                    std::iter::successors(forward.reached[&middle].1.clone(), |(link, _)| {
                        forward.reached.get(&link.caller)?.1.clone()
                    });
                let mut hops: Vec<Hop> = before.take(forward.depth + 1).collect();
                hops.reverse();
                let next = |hop: &Hop| {
                    backward
                        .reached
                        .get(&graph.without_alias(hop.1?))
                        .filter(|_| !self.to.contains(&hop.1.unwrap_or(middle)))?
                        .1
                        .clone()
                };
                hops.extend(std::iter::successors(Some(last), next).take(backward.depth + 1));
                return Some(hops);
            }
            if self.outcome.hit_limit {
                break;
            }
        }
        None
    }

    /// Returns a function that the start reaches, and the hop from it towards the end.
    fn go_forward(&mut self, forward: &mut Side, backward: &Side) -> Option<(FunctionId, Hop)> {
        forward.depth += 1;
        for function in std::mem::take(&mut forward.frontier) {
            for (hop, next) in self.hops_from(function) {
                // Both sides are complete to their depths, so the first meeting is a shortest one.
                let Some(next) = next.filter(|it| !backward.reached.contains_key(it)) else {
                    return Some((function, hop));
                };
                forward.reached.entry(next).or_insert_with(|| {
                    forward.frontier.push(next);
                    self.outcome.reached.push(next);
                    (forward.depth, Some(hop))
                });
            }
            if self.is_spent(forward.reached.len()) {
                break;
            }
        }
        None
    }

    fn go_backward(
        &mut self,
        targets: &[Selection],
        backward: &mut Side,
        forward: &Side,
    ) -> Option<(FunctionId, Hop)> {
        backward.depth += 1;
        backward.frontier.clear();
        for target in targets {
            for hop in self
                .graph
                .hops_into(target, self.follow)
                .into_iter()
                .filter(|(link, _)| self.allows(link))
            {
                let caller = hop.0.caller;
                if forward.reached.contains_key(&caller) {
                    return Some((caller, hop));
                }
                backward.reached.entry(caller).or_insert_with(|| {
                    backward.frontier.push(caller);
                    (backward.depth, Some(hop))
                });
            }
            if self.is_spent(backward.reached.len()) {
                break;
            }
        }
        None
    }

    /// Searches forwards only, and keeps the condition of each path.
    fn feasible(&mut self, starts: &[FunctionId]) -> Option<Vec<Hop>> {
        let mut nodes: Vec<Node> = starts.iter().map(|&it| (it, Cond::True, None)).collect();
        let mut ways: FxHashMap<FunctionId, Vec<Cond>> =
            starts.iter().map(|&it| (it, vec![Cond::True])).collect();
        let (mut queue, mut has_dropped) = (VecDeque::from_iter(0..nodes.len()), false);
        while let Some(at) = queue.pop_front().filter(|_| !self.is_spent(nodes.len())) {
            for (hop, next) in self.hops_from(nodes[at].0) {
                let needs = nodes[at].1.clone().and(self.graph.needs_of(&hop));

                if needs != nodes[at].1 && !self.graph.preprocessor.is_possible(&needs) {
                    continue;
                }
                let Some(next) = next else {
                    let earlier = std::iter::successors(nodes[at].2.as_ref(), |(before, _)| {
                        nodes[*before].2.as_ref()
                    });
                    let mut hops: Vec<Hop> =
                        [hop].into_iter().chain(earlier.map(|(_, hop)| hop.clone())).collect();
                    hops.reverse();
                    return Some(hops);
                };
                let known = ways.entry(next).or_default();
                if !known.iter().any(|way| needs.implies(way)) {
                    has_dropped |= known.len() == MAX_CONDITIONS;
                    if known.len() < MAX_CONDITIONS {
                        known.push(needs.clone());
                        queue.push_back(nodes.len());
                        nodes.push((next, needs, Some((at, hop))));
                    }
                }
            }
        }
        self.outcome.hit_limit |= has_dropped;
        None
    }
}
