//! curl under its compilation database, against gcc.

use std::process::Command;

use crate::support::kernel::{download, score_under};
use crate::support::{Run, Sandbox, tool};

#[test]
#[ignore = "downloads Debian's source of curl"]
fn curl_agrees_with_gcc_wherever_its_build_directory_is() {
    let sandbox = Sandbox::new();
    let work = sandbox.path("work");
    download("curl", &sandbox);
    sandbox.write("work/.gitignore", "/build\n");

    let builds = [work.join("build"), sandbox.path("outside")];
    for build in &builds {
        let mut cmake = Command::new("cmake");
        cmake.arg("-S").arg(&work).arg("-B").arg(build).args([
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            "-DBUILD_TESTING=OFF",
            "-DCURL_DISABLE_LDAP=ON",
            "-DCURL_DISABLE_FTP=ON",
        ]);
        Run::of(&mut cmake).success();
    }
    let databases = builds.map(|build| build.join("compile_commands.json"));
    let truth = sandbox.path("truth");
    let mut gcc = Command::new("python3");
    Run::of(gcc.arg(tool("gcc-truth")).args([&work, &databases[0], &truth]).arg("lib")).success();

    for database in &databases {
        let scores = score_under(&sandbox, database, &truth, &["lib"], &["--macros"]);
        let [functions_precision, functions_recall, precision, recall] = scores;
        assert!(functions_precision.min(precision) >= 0.99, "{database:?}: {scores:?}");
        assert!(functions_recall.min(recall) >= 0.997, "{database:?}: {scores:?}");
    }
}
