//! The HTTP routes that the code serves, and their handlers.

use super::{Symbol, SymbolKind};
use crate::graph::{CallGraph, FunctionId};
use crate::index::FileId;
use crate::index::mentions::MentionKind;
use crate::index::postings::Routed;
use crate::paths;

#[derive(Clone)]
pub struct Route {
    /// It is `*` for any method.
    pub method: String,
    pub path: String,
    pub file: FileId,
    pub line: u32,
}

impl CallGraph {
    /// The live routes outside the tests, by file and line.
    pub fn routes(&self) -> &[Route] {
        self.symbols.routes.get_or_init(|| {
            let mut posted = self.index.postings::<Routed>("").to_vec();
            posted.retain(|(file, it)| {
                !paths::is_test(&self.index.path(*file))
                    && self.preprocessor.state(*file, &[it.guard]).is_live()
            });
            posted.sort_by_cached_key(|(file, it)| (self.index.order_of(*file), it.line));
            let (mut routes, mut prefix) = (Vec::new(), None::<(Symbol, String)>);
            for (file, Routed { route, line, .. }) in posted {
                let (method, path) = route.split_once(' ').unwrap_or_default();
                // A class's annotation puts its path before those of its methods.
                if let Some(class) =
                    self.decorated_on(file, line).filter(|it| it.kind == SymbolKind::Type)
                {
                    prefix = Some((class, path.trim_end_matches('/').to_owned()));
                }
                let outer = prefix.as_ref().filter(|(class, _)| {
                    class.file == file && class.spans(line) && class.line < line
                });
                let path = outer.map_or(path.to_owned(), |(_, outer)| {
                    format!("{outer}{}", path.trim_end_matches('/'))
                });
                routes.push(Route { method: method.to_owned(), path, file, line });
            }
            routes
        })
    }

    fn decorated_on(&self, file: FileId, line: u32) -> Option<Symbol> {
        let is_decorated = |it: &Symbol| {
            line < it.line
                || (line == it.line && self.source_line(file, line).starts_with(['@', '#', '[']))
        };
        self.symbols_on(file, line..=line).into_iter().rfind(is_decorated)
    }

    /// The definition that the route decorates, or else the last function that is named after it.
    pub fn handler(&self, Route { file, line, .. }: &Route) -> Option<Symbol> {
        self.decorated_on(*file, *line).or_else(|| {
            let mentions = self.index.mentions(*file);
            let near =
                mentions.all.iter().filter(|it| it.line == *line && it.kind == MentionKind::Read);
            let denoted = near.flat_map(|it| {
                let (receiver, name) = mentions.parts(it);
                self.denotation(FunctionId { file: *file, index: it.within }, receiver, name).exact
            });
            let symbols: Vec<Symbol> = denoted.map(|it| self.symbol(it)).collect();
            [SymbolKind::Function, SymbolKind::Type]
                .iter()
                .find_map(|kind| symbols.iter().rfind(|it| it.kind == *kind))
                .cloned()
        })
    }

    /// The routes that may serve a request such as `/users/7` or `GET /users/{id}`, best first. It is
    /// `None` if the text is no request.
    pub fn routes_for(&self, request: &str) -> Option<Vec<&Route>> {
        let (method, path) = request.trim().split_once(' ').unwrap_or(("", request.trim()));
        let is_request = path.starts_with('/')
            && !path.contains(' ')
            && method.bytes().all(|it| it.is_ascii_uppercase());
        let parts = |path: &str| -> Vec<String> {
            path.split('?')
                .next()
                .unwrap_or_default()
                .split('/')
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect()
        };
        let wanted = is_request.then(|| parts(path))?;
        // A router may be mounted under a prefix, so a route that fits the end counts too.
        let fit = |route: &Route| {
            let own = parts(&route.path);
            let tail = &wanted[wanted.len().checked_sub(own.len())?..];
            let is_parameter = |it: &str| it.starts_with([':', '{', '<', '*', '(', '[']);
            let fixed = own.iter().zip(tail).filter(|(own, wanted)| own == wanted).count();
            let fits = own.iter().zip(tail).all(|(own, wanted)| own == wanted || is_parameter(own));
            let has_method = method.is_empty() || ["*", method].contains(&&*route.method);
            (fits && has_method && (fixed > 0 || own.len() == wanted.len()))
                .then_some((own.len(), fixed))
        };
        let fitting: Vec<_> = self.routes().iter().filter_map(|it| Some((fit(it)?, it))).collect();
        let best = fitting.iter().map(|it| it.0).max();
        Some(fitting.into_iter().filter(|it| Some(it.0) == best).map(|it| it.1).collect())
    }
}
