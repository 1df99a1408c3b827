//! Which names a header that was not found may define.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use mortise_frontend::Position;

use super::Preprocessor;
use super::environment::MissingHeader;
use crate::config::libc;
use crate::gaps::Gap;
use crate::index::postings::MacroEvent;
use crate::paths;

impl Preprocessor {
    /// Whether a header that is not found could change what `name` means under this config.
    pub(super) fn may_come_from_missing_header(&self, name: &str) -> bool {
        self.config.is_closed()
            && !self.config.governs(name)
            && self.any_compiler.predefined(name).is_none()
    }

    /// If a header that was not read may define `name` before `position`, the condition that it does.
    pub(super) fn doubt(
        &self,
        name: Symbol,
        missing: &[MissingHeader],
        position: Position,
    ) -> Option<Cond> {
        if !self.config.is_closed() {
            return self.is_set_by_open_architecture(name).then_some(Cond::True);
        }
        let written = |MissingHeader { header, .. }: &MissingHeader| -> Rc<str> {
            if header.is_quoted {
                header.path.as_str().into()
            } else {
                format!("<{:?}>", header.path).into()
            }
        };
        let earlier = missing.iter().filter(|it| !it.position.is_after(position));
        let headers: Vec<_> = earlier.filter(|it| self.may_define(it, name)).map(written).collect();
        (!headers.is_empty()).then(|| self.index.gaps.leaf(Gap::MissingHeaders(headers)))
    }

    /// Whether the headers of some architecture define `name`, while none is chosen.
    fn is_set_by_open_architecture(&self, name: Symbol) -> bool {
        self.architecture_names.get_or(name, || {
            let is_open = |&(file, _): &(_, MacroEvent)| {
                let holds = self.directory_condition(&self.index.path(file));
                !matches!(
                    self.resolve_options(&holds, super::Mode::Configured),
                    Cond::True | Cond::False
                )
            };
            self.index.postings::<MacroEvent>(name.as_str()).iter().any(is_open)
        })
    }

    fn may_define(&self, missing: &MissingHeader, name: Symbol) -> bool {
        self.missing_names.get_or((missing.includer, missing.header.path, name), || {
            let (path, name) = (missing.header.path.as_str(), name.as_str());
            let defines = libc::standard_header_defines(path, name).unwrap_or_else(|| {
                match self.is_in_cmake_tree(missing.includer) {
                    true if !missing.header.is_quoted || path.starts_with("sys/") => {
                        libc::toolchain_header_defines(name)
                    }
                    _ => {
                        !self.is_generated_by_kbuild(missing)
                            || libc::generated_header_defines(path, name)
                    }
                }
            });
            defines && self.may_come_from_missing_header(name)
        })
    }

    fn is_generated_by_kbuild(
        &self,
        &MissingHeader { includer, header, .. }: &MissingHeader,
    ) -> bool {
        self.generated_headers.get_or((includer, header.path), || {
            let includer = self.index.path(includer);
            let Some(top) = self.kbuild_top(&includer) else { return false };
            let (path, build) = (header.path.as_str(), self.build());
            let has_architectures = !build.tops[top].exclusive.is_empty();
            if path.split('/').any(|part| part == "generated")
                || path == "linux/version.h"
                || (has_architectures
                    && (path.starts_with("asm/") || path.starts_with("uapi/asm/")))
            {
                return true;
            }
            // A makefile above the includer has a rule for it, as for `crc32table.h` and
            // `x509.asn1.h`.
            let name = paths::file_name(path);
            let name =
                if name.ends_with(".asn1.h") { paths::without_extension(name) } else { name };
            header.is_quoted
                && includer.match_indices('/').map(|(at, _)| &includer[..at]).chain([""]).any(
                    |directory| {
                        ["Makefile", "Kbuild", "Kbuild.src"].iter().any(|makefile| {
                            let makefile =
                                paths::join_in_tree(directory, makefile).unwrap_or_default();
                            let content = self.index.externals.read(&makefile).unwrap_or_default();
                            memchr::memmem::find(&content, name.as_bytes()).is_some()
                        })
                    },
                )
        })
    }
}
