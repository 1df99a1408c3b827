//! How the graph's time and memory grow when a generated tree is ten times as large.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::guard::Figure::Ratio;
use crate::guard::Target::AtMost;
use crate::measure::{succeed, timed_with_peak};
use crate::report::Report;
use crate::support::Sandbox;

const GROWTH: usize = 10;
/// Sorting, and caches that no longer fit the CPU's, add a little to a linear cost.
const MOST: f64 = 13.0;

const HEADER: &str = "--- m.h
#define CALL(x) do { lock(); x##_run(); } while (0)
#define MAKE(x) void x##_run(void) { target(); }
struct ops { void (*run)(void); int count; };
";

/// In a fixture, `--- path` starts a file or adds to it. `{n}` is an item's number, and `{m}` that
/// of an earlier one.
struct Part {
    name: &'static str,
    usual_size: usize,
    once: &'static str,
    each: &'static str,
    call: &'static str,
    /// What the answer must hold for the last item.
    expected: &'static str,
}

const EXPORT: &str = "export_graph format=tsv";

const PARTS: [Part; 12] = [
    Part {
        name: "macro expansion",
        usual_size: 2000,
        once: HEADER,
        each: "--- f{n}.c\n#include \"m.h\"\nMAKE(a{n})\nvoid f{n}(void) { CALL(a{n}); }\n",
        call: EXPORT,
        expected: "f{n}\ta{n}_run",
    },
    Part {
        name: "a table of pasted names",
        usual_size: 2000,
        once: "--- a.c\n#define CALL(x) x##_run()\nvoid f(void) {\n#include \"body.h\"\n}\n",
        each: "--- body.h\nint v{n}; CALL(a{n});\n",
        call: "get_callees func=f limit=1000000 --json",
        expected: "\"a{n}_run\"",
    },
    Part {
        name: "calls through pointers",
        usual_size: 2000,
        once: "--- m.h\nstruct ops { void (*run)(void); };\n--- a.c\n#include \"m.h\"\nvoid go(struct ops *o) { o->run(); }\n",
        each: "--- f{n}.c\n#include \"m.h\"\nstatic void r{n}(void) {}\nstruct ops o{n} = { .run = r{n} };\n",
        call: "get_callees func=go include_indirect=true --json",
        expected: "\"r{n}\"",
    },
    Part {
        name: "references",
        usual_size: 2000,
        once: HEADER,
        each: "--- f{n}.c\n#include \"m.h\"\nint r{n}(struct ops *o) { return o->count++; }\n",
        call: "find_references symbol=ops.count --json",
        expected: "\"f{n}.c\"",
    },
    Part {
        name: "assembly",
        usual_size: 10_000,
        once: "--- a.S\n.macro FN name\n.globl \\name\n\\name:\n.endm\n",
        each: "--- a.S\nFN f{n}\ncall f{m}\nret\n",
        call: EXPORT,
        expected: "f{n}\tf{m}",
    },
    Part {
        name: "Kconfig",
        usual_size: 10_000,
        once: "--- Kconfig\nmainmenu \"x\"\nconfig O0\n def_bool y\n--- a_defconfig\nCONFIG_O1=y\n",
        each: "--- Kconfig\nconfig O{n}\n bool \"o\"\n default y\n depends on O{m}\n select S{n}\nconfig S{n}\n bool\n",
        call: "preprocess_config config_path=a_defconfig --json",
        expected: "\"CONFIG_S{n}\"",
    },
    Part {
        name: "CMake of ESP-IDF",
        usual_size: 400,
        once:
            "--- tools/cmake/project.cmake\n--- Kconfig\nsource \"$COMPONENT_KCONFIGS_SOURCE_FILE\"
--- CMakeLists.txt\ninclude($ENV{IDF_PATH}/tools/cmake/project.cmake)\nproject(app)
--- sdkconfig.defaults\nCONFIG_C1=y\n",
        each: "--- components/c{n}/Kconfig\nconfig C{n}\n bool \"c\"\n default y
--- components/c{n}/CMakeLists.txt\nif(CONFIG_C{n})\nset(all a.c)\nendif()
idf_component_register(SRCS ${all} INCLUDE_DIRS .)\n--- components/c{n}/a.c\nvoid a{n}(void) {}\n",
        call: "export_graph format=tsv config_path=sdkconfig.defaults",
        expected: "\ta{n}",
    },
    Part {
        name: "a compilation database",
        usual_size: 1500,
        once: HEADER,
        each: "--- f{n}.c\n#include <m.h>\n#ifdef ON\nvoid f{n}(void) { CALL(a); }\n#endif\n",
        call: "export_graph format=tsv config_path=compile_commands.json",
        expected: "f{n}\ta_run",
    },
    Part {
        name: "inference in Python",
        usual_size: 800,
        once: "--- m0.py\nclass C0:\n def own0(self): pass\ndef make0(): return C0()\n",
        each: "--- m{n}.py\nfrom m{m} import make{m}\nclass C{n}:\n def own{n}(self): pass
def make{n}(): return C{n}()\ndef use{n}(): make{m}().own{m}()\n",
        call: EXPORT,
        expected: "own{m}",
    },
    Part {
        name: "packages of npm",
        usual_size: 600,
        once: "--- tsconfig.json\n{}\n",
        each: "--- p{n}/package.json\n{\"name\": \"@x/p{n}\", \"exports\": \"./i.ts\"}
--- p{n}/tsconfig.json\n{\"extends\": \"../tsconfig.json\"}
--- p{n}/i.ts\nimport { f{m} as g } from '@x/p{m}'\nexport function f{n}() { g() }\n",
        call: EXPORT,
        expected: "f{n}\tf{m}",
    },
    Part {
        name: "impact",
        usual_size: 800,
        once: "--- base.py\ndef core(): pass\n",
        each: "--- test_m{n}.py\nfrom base import core\ndef h{n}(): core()\ndef test_{n}(): h{n}()\n",
        call: "get_impact symbol=core --json",
        expected: "\"test_{n}\"",
    },
    Part {
        name: "impact among namesakes",
        usual_size: 400,
        once: "--- base.py\ndef core(): pass\n",
        each: "--- m{n}.py\nfrom base import core\nclass A:\n def run(self): core()
--- test_m{n}.py\ndef test_{n}(it): it.run()\n",
        call: "get_impact symbol=core --json",
        expected: "\"test_{n}\"",
    },
];

pub fn run(report: &mut Report) {
    let sandbox = Sandbox::with_empty_cache();
    for part in &PARTS {
        // The smallest tree gives the cost of starting, which is taken off the others.
        let [(start, base), usual, large] = [2, part.usual_size, GROWTH * part.usual_size]
            .map(|size| measure(&sandbox, part, size));
        let name = part.name;
        report.figure(name, format!("{:.0?}, {:.0} MB", large.0, large.1));
        let time = (large.0 - start).div_duration_f64(usual.0 - start);
        report.check(&format!("{name}: times as long"), Ratio(time), AtMost(MOST));
        let memory = (large.1 - base) / (usual.1 - base);
        report.check(&format!("{name}: times the memory"), Ratio(memory), AtMost(MOST));
    }
}

/// The least time of three first calls on a new tree, and the peak memory of that call.
fn measure(sandbox: &Sandbox, part: &Part, size: usize) -> (Duration, f64) {
    let work = sandbox.path("work");
    let numbered = |text: &str, n: usize| {
        text.replace("{n}", &n.to_string()).replace("{m}", &(n / 2).to_string())
    };
    fs::remove_dir_all(&work).unwrap();
    let fixture: String = [part.once.to_owned()]
        .into_iter()
        .chain((1..=size).map(|n| numbered(part.each, n)))
        .collect();
    let mut files = std::collections::BTreeMap::<&str, String>::new();
    for (path, content) in fixture.split("--- ").filter_map(|it| it.split_once('\n')) {
        files.entry(path).or_default().push_str(content);
    }
    files.iter().for_each(|(path, content)| _ = sandbox.write(&format!("work/{path}"), content));
    if part.call.contains("compile_commands.json") {
        let entry = |file| json!({"directory": work, "file": file, "command": format!("cc -I. -DON={file} {file}")});
        let entries: Vec<_> = files.keys().filter(|it| it.ends_with(".c")).map(entry).collect();
        sandbox.write("work/compile_commands.json", json!(entries).to_string());
    }

    let arguments: Vec<&str> = ["call"].into_iter().chain(part.call.split(' ')).collect();
    let answer = succeed(&mut sandbox.command(&arguments));
    assert!(answer.contains(&numbered(part.expected, size)), "{}: {answer:.2000}", part.name);
    let first_call = |_| {
        fs::remove_dir_all(work.join(".crag-mcp")).unwrap();
        timed_with_peak(&sandbox.command(&arguments))
    };
    (0..3).map(first_call).min_by_key(|(time, _)| *time).unwrap()
}
