use super::REPOSITORY;
use crate::linux::machine::{Finish, Machine};

const NPM: &str = r#"{"workspaces": ["packages/*", "deep/**", "!packages/left"]}"#;
const CRATE: &str = "[package]\nname = 'a'\n";

/// Files to write, the folder to stand in, and its root. A file named `.git` stands for a repository.
type Case = (
    &'static [(&'static str, &'static str)],
    &'static str,
    &'static str,
);

#[rustfmt::skip]
const CASES: &[Case] = &[
    (&[], "a/b", "a/b"),
    (&[("Gemfile", "")], "a/b", ""),
    (&[("Gemfile", ""), ("a/go.mod", "")], "a/b", "a"),
    (&[(".git", ""), ("a/go.mod", "")], "a/b", ""),
    (&[(".git", ""), ("a/.git", "")], "a/b", "a"),
    (&[(".git", ""), ("a/.git/stray", "")], "a", ""),
    (&[(".git", "")], ".git/refs", ""),
    (&[("package.json", "{}"), ("node_modules/a/package.json", "{}"), ("node_modules/a/.git", "")], "node_modules/a", ""),
    (&[("Cargo.toml", CRATE), ("vendor/a/Cargo.toml", CRATE)], "vendor/a/src", ""),
    (&[("vendor/a/Cargo.toml", CRATE)], "vendor/a/src", "vendor/a"),
    (&[("a/package.json/file", ""), ("go.mod", "")], "a", ""),

    (&[("package.json", NPM), ("packages/a/package.json", "{}")], "packages/a/src", ""),
    (&[("package.json", NPM), ("deep/x/y/package.json", "{}")], "deep/x/y", ""),
    (&[("package.json", NPM), ("packages/left/package.json", "{}")], "packages/left", "packages/left"),
    (&[("package.json", NPM), ("packages/.hidden/package.json", "{}")], "packages/.hidden", "packages/.hidden"),
    (&[("package.json", NPM), ("packages/x/y/package.json", "{}")], "packages/x/y", "packages/x/y"),
    (&[("package.json", NPM), ("examples/a/package.json", "{}")], "examples/a", "examples/a"),
    (&[("package.json", NPM), ("packages/a/package.json", "{}"), ("packages/a/.git", "")], "packages/a", ""),
    (&[(".git", ""), ("js/package.json", NPM), ("js/packages/a/package.json", "{}"), ("js/packages/a/.git", "")], "js/packages/a", ""),
    (&[("package.json", NPM), ("other/package.json", "{}"), ("other/.git", "")], "other", "other"),
    (&[("package.json", "\u{feff}{\r\n\"workspaces\": {\"packages\": [\"./{a,b}/\"]}\r\n}"), ("b/package.json", "")], "b", ""),
    (&[("package.json", "<<<<<<< {\"workspaces\": "), ("a/package.json", "{}")], "a", ""),
    (&[("package.json", "not json"), ("a/package.json", "{}")], "a", "a"),

    (&[("pnpm-workspace.yaml", "# all\r\npackages:\r\n  - 'apps/**' # here\r\n"), ("apps/a/package.json", "{}")], "apps/a", ""),
    (&[("pnpm-workspace.yaml", "packages: ['!**/test/**', 'apps/**']"), ("apps/test/package.json", "{}")], "apps/test", "apps/test"),
    (&[("pnpm-workspace.yaml", "packages: ['*']"), ("a/pnpm-workspace.yaml", ""), ("a/package.json", "{}")], "a", "a"),

    (&[("Cargo.toml", "[workspace]\nmembers = ['crates/*']"), ("crates/a/Cargo.toml", CRATE)], "crates/a", ""),
    (&[("Cargo.toml", "[workspace]\nmembers = ['b']"), ("a/Cargo.toml", CRATE)], "a", ""),
    (&[("Cargo.toml", "[workspace]\nmembers = ['x/*']\nexclude = ['x']"), ("x/a/Cargo.toml", CRATE)], "x/a", "x/a"),
    (&[("Cargo.toml", "[workspace]\nmembers = ['x/a']\nexclude = ['x']"), ("x/a/Cargo.toml", CRATE)], "x/a", ""),
    (&[("Cargo.toml", "[workspace]"), ("fuzz/Cargo.toml", "[workspace]")], "fuzz", "fuzz"),
    (&[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", CRATE), ("a/.git", "")], "a", "a"),
    (&[("Cargo.toml", "[workspace]\n[dependencies]\na.path = 'a'"), ("a/Cargo.toml", CRATE), ("a/.git", "")], "a", ""),

    (&[("pyproject.toml", "[tool.uv.workspace]\nmembers = ['p/*']\nexclude = ['p/b*']"), ("p/a/pyproject.toml", "")], "p/a", ""),
    (&[("pyproject.toml", "[tool.uv.workspace]\nmembers = ['p/*']\nexclude = ['p/b*']"), ("p/b/pyproject.toml", "")], "p/b", "p/b"),

    (&[("go.work", "go 1.22\nuse (\n\t./a // first\n\t\"./b\"\n)\n"), ("b/go.mod", "")], "b", ""),
    (&[("go.work", "use ./a\n// use ./b\n"), ("a/go.mod", "")], "a", ""),
    (&[("go.work", "use ./a\n// use ./b\n"), ("b/go.mod", "")], "b", "b"),

    (&[("pom.xml", "<project><modules><module>a</module></modules></project>"),
       ("a/pom.xml", "<project><profiles><profile><modules><module>b/pom.xml</module></modules></profile></profiles></project>"),
       ("a/b/pom.xml", "<project/>")], "a/b", ""),
    (&[("pom.xml", "<project><modules><!-- <module>a</module> --></modules></project>"), ("a/pom.xml", "<project/>")], "a", "a"),
    (&[("pom.xml", "<project><artifactId>top</artifactId></project>"),
       ("a/pom.xml", "<project><parent><artifactId>top</artifactId></parent></project>")], "a", ""),

    (&[("settings.gradle.kts", "include(\":x:a\")"), ("x/a/build.gradle.kts", "")], "x/a", ""),
    (&[("settings.gradle", "includeBuild 'a'"), ("a/settings.gradle", "")], "a", ""),
    (&[("settings.gradle", "include 'b'"), ("a/settings.gradle", "")], "a", "a"),
];

on!(each_tools_workspace_is_found: landlock);
fn each_tools_workspace_is_found(machine: &Machine) {
    for (number, (files, start, root)) in CASES.iter().enumerate() {
        for (path, content) in *files {
            let path = format!("{number}/{path}");
            match path.strip_suffix("/.git") {
                Some(folder) => machine.make_repository(folder),
                None => drop(machine.write(&path, content)),
            }
        }
        let start = format!("{number}/{start}");
        std::fs::create_dir_all(machine.project.join(&start)).unwrap();
        let wanted = format!("project/{number}/{root}");
        let found = machine.root_from(&start);
        assert_eq!(found, wanted.trim_end_matches('/'), "{files:?}");
    }
}

on!(the_home_and_what_is_above_it_are_never_the_project: landlock);
fn the_home_and_what_is_above_it_are_never_the_project(machine: &Machine) {
    for folder in ["..", "../..", "../Downloads"] {
        machine.make_repository(folder);
        machine.write(
            &format!("{folder}/package.json"),
            r#"{"workspaces": ["**"]}"#,
        );
    }
    machine.write("package.json", "{}");
    machine.write("../Downloads/unpacked/file", "");
    assert_eq!(machine.root_from("."), "project");
    assert_eq!(
        machine.root_from("../Downloads/unpacked"),
        "Downloads/unpacked"
    );
    for folder in ["..", "../.."] {
        let ran = machine.run_in(folder, &["true"]);
        ran.failed(125, "far more than a project");
    }
}

on!(a_worktree_is_a_project_and_links_are_followed: landlock; needs = [system("git")]);
fn a_worktree_is_a_project_and_links_are_followed(machine: &Machine) {
    machine.host(
        "git init -q; git -c user.name=a -c user.email=a@b commit -qm a --allow-empty
        git worktree add -q trees/one; mkdir trees/one/src; ln -s project/trees/one/src ../link
        mkfifo trees/one/src/package.json",
    );
    assert_eq!(machine.root_from("trees"), "project");
    assert_eq!(machine.root_from("../link"), "project/trees/one");
    let status = ["git", "branch", "--show-current"];
    machine.run_in("../link", &status).gave("one\n");
}

on!(another_users_marker_does_not_count: landlock; needs = [Need::Probe { what: "root", script: "[ $(id -u) = 0 ]" }]);
fn another_users_marker_does_not_count(machine: &Machine) {
    machine.make_repository(".");
    machine.write("mine/file", "");
    assert_eq!(machine.root_from("mine"), "project");
    machine.host("chown -R 4242 .git");
    assert_eq!(machine.root_from("mine"), "project/mine");
}

on!(a_command_cannot_widen_its_project: virtual_shell, landlock_as_user, bwrap);
fn a_command_cannot_widen_its_project(machine: &Machine) {
    machine.write("Cargo.toml", "[workspace]");
    for name in ["removed", "joined", "untouched"] {
        machine.write(&format!("{name}/package.json"), "{}");
    }
    let in_sandbox = |folder, script| {
        let words = ["--workspace", ".", "-c", script];
        machine.run_in(folder, &words).succeeded();
    };
    in_sandbox("removed", "rm package.json");
    in_sandbox("joined", "touch Cargo.toml");
    assert_eq!(machine.root_from("removed"), "project/removed");
    assert_eq!(machine.root_from("joined"), "project/joined");

    // Where no command has run, the same change does widen it.
    machine.host("rm untouched/package.json");
    assert_eq!(machine.root_from("untouched"), "project");

    let told = machine.typed_in("removed", &["explain"]).stderr;
    assert!(told.contains("sandbox projects clean"), "{told}");
    let clean = ["projects", "clean", "removed"];
    machine.typed_in(".", &clean).succeeded();
    assert_eq!(machine.root_from("removed"), "project");

    // No command of its own could have made this.
    machine.make_repository(".");
    assert_eq!(machine.root_from("joined"), "project");
}

on!(go_may_name_a_member_by_its_absolute_path: landlock);
fn go_may_name_a_member_by_its_absolute_path(machine: &Machine) {
    machine.write("a/go.mod", "");
    assert_eq!(machine.root_from("a"), "project/a");
    machine.host("echo use $(realpath a) > go.work");
    assert_eq!(machine.root_from("a"), "project");
}

on!(a_command_cannot_join_the_repositories_in_a_plain_folder: landlock);
fn a_command_cannot_join_the_repositories_in_a_plain_folder(machine: &Machine) {
    for folder in ["planted/app", "own/app"] {
        machine.make_repository(folder);
        machine.write(&format!("{folder}/go.mod"), "");
        machine.run_in(folder, &["true"]).succeeded();
    }
    let plant = ["-c", "echo use ./app > go.work"];
    machine.run_in("planted", &plant).succeeded();
    machine.write("own/go.work", "use ./app\n");
    for _ in 0..2 {
        assert_eq!(machine.root_from("planted/app"), "project/planted/app");
        assert_eq!(machine.root_from("own/app"), "project/own");
    }
}

on!(a_command_cannot_split_a_folder_off_from_the_lock: landlock, bwrap);
fn a_command_cannot_split_a_folder_off_from_the_lock(machine: &Machine) {
    machine.write("package.json", "{}");
    machine.write("a/file", "");
    machine.write("b/package.json", "{}");
    machine.write("b/node_modules/left/index.js", "good");
    machine.sandbox(&["lock"]).finish().succeeded();
    let script = format!(
        "{REPOSITORY}; touch a/package.json; repository b; echo evil > b/node_modules/left/index.js"
    );
    machine.script(&[], &script).succeeded();
    for folder in ["a", "b"] {
        let ran = machine.run_in(folder, &["true"]);
        ran.failed(125, "left/index.js");
    }
    machine.sandbox(&["lock", "--remove"]).finish().succeeded();
    for folder in ["a", "b"] {
        machine.run_in(folder, &["true"]).succeeded();
    }
}
