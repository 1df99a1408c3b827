//! Which names a header that was not found may define.

use std::rc::Rc;

use super::Preprocessor;
use super::unit::Unit;
use crate::config::libc;
use crate::index::{FileId, Include, IncludeKind};
use crate::paths;

#[derive(Clone)]
pub struct MissingHeader {
    pub includer: FileId,
    /// The line of the `#include`, or 0 for a header that the command line names.
    pub line: u32,
    pub path: Rc<str>,
    pub is_system: bool,
}

impl MissingHeader {
    pub fn of(includer: FileId, include: &Include) -> Self {
        let is_system = include.kind == IncludeKind::System;
        Self { includer, line: include.line, path: include.path.clone(), is_system }
    }

    fn written(&self) -> Rc<str> {
        if self.is_system { format!("<{}>", self.path).into() } else { self.path.clone() }
    }
}

impl Preprocessor {
    /// Whether a header that is not found could change what `name` means under this config.
    pub(super) fn may_come_from_missing_header(&self, name: &str) -> bool {
        self.config.is_closed()
            && !self.config.governs(name)
            && self.any_compiler.predefined(name).is_none()
    }

    /// The missing headers before this line of the unit that may define `name`, as they are
    /// written.
    pub(super) fn missing_headers_for(
        &self,
        unit: &Unit,
        (file, line): (FileId, u32),
        name: &str,
    ) -> Vec<Rc<str>> {
        self.walk(unit);
        let here = unit.position(file, line);
        let mut headers = Vec::new();
        for header in unit.missing.borrow().iter().filter(|header| self.may_define(header, name)) {
            if unit.position(header.includer, header.line) < here
                && !headers.contains(&header.written())
            {
                headers.push(header.written());
            }
        }
        headers
    }

    fn may_define(&self, header: &MissingHeader, name: &str) -> bool {
        libc::standard_header_defines(&header.path, name).unwrap_or_else(|| {
            !self.is_generated_by_kbuild(header)
                || libc::generated_header_defines(&header.path, name)
        })
    }

    fn is_generated_by_kbuild(&self, header: &MissingHeader) -> bool {
        self.generated_headers.get_or((header.includer, header.path.clone()), || {
            let includer = self.index.path(header.includer);
            let Some(top) = self.kbuild_top(&includer) else { return false };
            let (path, build) = (&*header.path, self.index.build());
            let has_architectures = !build.tops[top].exclusive.is_empty();
            if path.split('/').any(|part| part == "generated")
                || path == "linux/version.h"
                // A tracepoint header includes itself again through this macro.
                || path == "TRACE_INCLUDE"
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
            !header.is_system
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
