//! Host trees and files that are large enough for workers. They give what a copy in memory does.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use crate::{Finished, run};

fn write(root: &Path, name: &str, content: impl AsRef<[u8]>) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// The workers have started by the time that a walk reaches `z`.
fn long_tree() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for number in 0..300 {
        let word = if number % 7 == 0 { "needle" } else { "hay" };
        let name = format!("d{}/e{}/f{number}.txt", number % 3, number % 4 / 3);
        write(root.path(), &name, format!("first\n{word} {number}\n"));
    }
    for number in 0..40 {
        write(root.path(), &format!("s/{number}/f"), "hay\n");
    }
    root
}

fn on(root: &Path, options: &[&str], script: &str) -> Finished {
    let mount = format!("{}:/host", root.display());
    let fixed = ["--backend", "virtual", "--mount", &mount, "-c", script];
    run(&[options, &fixed].concat())
}

fn assert_same_as_in_memory(root: &Path, commands: &[&str]) {
    let mut script = String::from("cp -a /host /tmp/copy\n");
    for command in commands {
        script += &format!(
            "on() {{ cd $1; {{ {command}; echo status $?; }} > /tmp/$2 2>&1; }}
            on /host a; on /tmp/copy b
            [ $(wc -l < /tmp/a) -gt 1 ] || {{ echo printed nothing; declare -f on; }}
            cmp /tmp/a /tmp/b || declare -f on\n"
        );
    }
    assert_eq!(on(root, &[], &script).printed(), "");
}

#[test]
fn a_tree_gives_what_its_copy_in_memory_does() {
    let tree = long_tree();
    let root = tree.path();
    let hay = "hay hay hay hay\n".repeat(20_000);
    write(root, "z/binary", "hay\0needle\n");
    write(root, "z/empty", "");
    write(root, "z/large with", format!("{hay}needle"));
    write(root, "z/large without", &hay);
    write(root, "z/marked", "\u{feff}needle\n");
    write(root, "z/utf16", b"\xff\xfen\0e\0e\0d\0l\0e\0\n\0");
    write(root, "z/sub/.ignore", "left out\n");
    write(root, "z/sub/left out", "needle\n");
    symlink("../d0", root.join("z/link")).unwrap();
    symlink("missing", root.join("z/dangling")).unwrap();
    assert_same_as_in_memory(
        root,
        &[
            "grep -rn '^needle'",
            "grep -Rc needle .",
            "grep -rL needle --exclude-dir=e1 .",
            "grep -rvc hay",
            "rg -n '^needle' .",
            "rg -L -c --include-zero needle .",
            "rg --files-without-match needle .",
            "rg --files",
            "fd -e txt",
            "find . -type f -size -2 -printf '%p %s\\n'",
            "ls -lR | grep ^- | awk '{ print $5, $9 }'",
            "tar cf - . | tar xOf - | cksum",
        ],
    );
}

#[test]
fn the_guards_hold_deep_in_a_walk() {
    let tree = long_tree();
    let root = tree.path();
    write(root, "z/a/.env", "KEY=hidden-by-name\n");
    write(root, "z/b/.env", "KEY=hidden-by-other-name\n");
    fs::hard_link(root.join("z/b/.env"), root.join("z/b/alias")).unwrap();
    write(root, "z/c/plain", "KEY=hidden-by-link\n");
    symlink("plain", root.join("z/c/.env")).unwrap();
    write(root, "z/denied/file", "hidden-folder\n");
    write(root, "z/e/denied", "hidden-file\n");
    // An archive stores the file with two names once.
    for (command, unguarded) in [
        ("grep -r hidden-", "6\n"),
        ("rg -uu hidden- .", "6\n"),
        ("tar cf - . | tar xOf -", "5\n"),
    ] {
        let script = format!("cd /host; {command} | grep -c hidden-");
        let guarded = on(root, &["--deny", "denied"], &script);
        assert_eq!(guarded.stdout, "0\n", "{command}");
        assert!(guarded.stderr.contains(".env"), "{guarded:?}");
        assert_eq!(on(root, &["--allow-env"], &script).stdout, unguarded);
    }
    let script = "find /host -path '*/denied/*' | wc -l";
    assert_eq!(on(root, &["--deny", "denied"], script).stdout, "0\n");
    assert_eq!(on(root, &[], script).stdout, "1\n");
}

#[test]
fn a_mount_covers_what_lies_beneath_it_deep_in_a_walk() {
    let tree = long_tree();
    write(tree.path(), "z/point/file", "place: beneath\n");
    let other = tempfile::tempdir().unwrap();
    write(other.path(), "file", "place: above\n");
    let mount = format!("{}:/host/z/point", other.path().display());
    let script = "grep -rh place: /host";
    let covered = on(tree.path(), &["--mount", &mount], script);
    assert_eq!(covered.printed(), "place: above\n");
    assert_eq!(on(tree.path(), &[], script).printed(), "place: beneath\n");
}

#[test]
fn grep_knows_its_output_deep_in_a_walk() {
    let tree = long_tree();
    let workspace = tree.path().to_str().unwrap();
    let script = "grep -r absent . > z";
    let finished = run(&[
        "--backend",
        "virtual",
        "--workspace",
        workspace,
        "-c",
        script,
    ]);
    assert_eq!(finished.status, 2);
    assert!(
        finished
            .stderr
            .contains("./z: input file is also the output")
    );
}

#[test]
fn find_sees_what_its_commands_change_deep_in_a_walk() {
    let tree = long_tree();
    let workspace = tree.path().to_str().unwrap();
    let script = r"find . -path ./s/10/f -exec touch s/11/late \; -o -name late -print";
    let fixed = ["--backend", "virtual", "--workspace", workspace];
    let finished = run(&[&fixed[..], &["-c", script]].concat());
    assert_eq!(finished.printed(), "./s/11/late\n");
}

#[test]
fn a_file_in_parts_gives_what_its_copy_in_memory_does() {
    let root = tempfile::tempdir().unwrap();
    let line = |number: usize| format!("{number} {}\n", "-".repeat(number * 31 % 400));
    let text: String = (0..12_000).map(line).collect();
    let (start, end) = text.split_at(1 << 20);
    write(root.path(), "plain", text.trim_end());
    write(root.path(), "binary", [start, "\0", end].concat());
    write(
        root.path(),
        "long",
        [start, &"7".repeat(400_000), end].concat(),
    );
    write(
        root.path(),
        "dense",
        [start, &"\n".repeat(40_000), end].concat(),
    );
    assert_same_as_in_memory(
        root.path(),
        &[
            "grep -nb '7 ' plain long",
            "grep -vc '7 ' plain binary",
            "grep -n -B1 ' ' binary",
            "rg -n ' ' binary",
            "grep -c '^$' dense",
            "grep -n -B3 -A2 '[05] ' plain",
            "grep -n -B500 '000 ' plain",
            "rg -n '11999|^9 ' plain binary",
            "{ read -r; grep -b -m1 '^9000 '; head -n 1; } < plain",
        ],
    );
}
