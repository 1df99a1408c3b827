//! Programs that are built beside the kernel: `hostprogs` and `userprogs`.

use mortise_conditions::Cond;
use mortise_make::Machine;
use mortise_text::path;
use rustc_hash::{FxHashMap, FxHashSet};

/// The programs in these lists are built whenever the directory is.
pub const ALWAYS_BUILT: [&str; 4] =
    ["hostprogs-always-y", "hostprogs-always-m", "userprogs-always-y", "userprogs-always-m"];
/// The programs in these lists are built only if a target needs them.
const ON_DEMAND: [&str; 4] = ["hostprogs", "hostprogs-y", "hostprogs-m", "userprogs"];

/// The programs that one makefile declares. Paths are relative to the workspace.
#[derive(Default)]
pub struct Programs {
    /// Each program's objects, and when they are part of it.
    programs: FxHashMap<String, Vec<(String, Cond)>>,
    objects: FxHashSet<String>,
}

impl Programs {
    pub fn read(machine: &mut Machine, directory: &str) -> Self {
        let mut found = Self::default();
        for list in ALWAYS_BUILT.into_iter().chain(ON_DEMAND) {
            if !machine.is_assigned(list) {
                continue;
            }
            for name in machine.value(list).words() {
                let members = machine.value(&format!("{}-objs", name.text));
                let members = members.words().iter();
                let mut objects: Vec<_> = members
                    .map(|it| (path::join(directory, &it.text), it.condition.clone()))
                    .collect();
                let program = path::join(directory, &name.text);
                if objects.is_empty() {
                    objects.push((format!("{program}.o"), Cond::True));
                }
                found.objects.extend(objects.iter().map(|(object, _)| object.clone()));
                found.programs.insert(program, objects);
            }
        }
        found
    }

    pub fn objects_of(&self, program: &str) -> &[(String, Cond)] {
        self.programs.get(program).map_or(&[], Vec::as_slice)
    }

    pub fn has_object(&self, object: &str) -> bool {
        self.objects.contains(object)
    }
}
