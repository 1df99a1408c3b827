//! The `CMakeLists.txt` of a component of ESP-IDF, and of a directory of Zephyr. What follows a
//! form feed is the component's manifest.

#![no_main]

use mortise_cmake::{Build, Sdk, Setting};
use mortise_fuzz::with_bom;
use mortise_kbuild::{Plan, Tree};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(text: &str) {
    for sdk in [Sdk::EspIdf, Sdk::Zephyr] {
        let found = plan(text, sdk);
        for source in found.sources.values() {
            assert!(source.flag_sets.iter().all(|&set| (set as usize) < found.flag_sets.len()));
        }
        assert_eq!(plan(&with_bom(text), sdk), found);
    }
}

fn plan(list: &str, sdk: Sdk) -> Plan {
    let setting = |name: &str| match name {
        "CONFIG_ON" => Setting::Text("1".to_owned()),
        "CONFIG_OPEN" => Setting::Unknown,
        _ => Setting::Unset,
    };
    let paths = ["CMakeLists.txt", "a.c", "b.c"].map(|it| format!("/t/main/{it}")).into();
    let build = Build { sdk, base: None, application: "/t", board: None, setting: &setting };
    mortise_cmake::plan(&Files { paths, list }, &build)
}

struct Files<'a> {
    paths: Vec<String>,
    list: &'a str,
}

impl Tree for Files<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let (list, manifest) = self.list.split_once('\x0c').unwrap_or((self.list, ""));
        match path {
            "/t/main/CMakeLists.txt" => Some(list.into()),
            "/t/main/idf_component.yml" => Some(manifest.into()),
            _ => None,
        }
    }
}
