//! `sandbox analyze`

use serde_json::{Value, json};

use crate::{Finished, sandbox};

fn analyze(args: &[&str]) -> Finished {
    Finished::of(sandbox().arg("analyze").args(args))
}

fn analysis(script: &str) -> Value {
    serde_json::from_str(&analyze(&["--json", "-c", script]).printed()).unwrap()
}

fn column(analysis: &Value, list: &str, pointer: &str) -> Vec<Value> {
    analysis[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(pointer).unwrap().clone())
        .collect()
}

#[test]
fn it_lists_commands_and_targets_by_line() {
    let printed = analyze(&[
        "-c",
        "grep -r 'a b' . > found\n$tool \"$x\" 2>&1 | tee ~/log\ncargo test",
    ])
    .printed();
    let expected = r#"1: runs    grep -r "a b" .
1: writes  found
2: runs    <unknown: $tool> <unknown: "$x">
2: runs    tee <unknown: ~/log>
2: writes  <unknown: ~/log>
3: runs    cargo test
3: unknown what cargo runs and writes
"#;
    assert_eq!(printed, expected);
}

#[test]
fn a_command_is_found_wherever_it_stands() {
    for script in [
        "if false; then rm f; fi",
        "f() { rm f; }",
        "x=$(rm f)",
        "echo `rm f`",
        "cat <(rm f)",
        "echo ${x:-$(rm f)}",
        "cat <<E\n$(rm f)\nE",
        "[[ $(rm f) ]]",
        "case $(rm f) in *) esac",
        "a=(\"$(rm f)\")",
        "coproc rm f",
        "eval 'rm f'",
        "trap 'rm f' EXIT",
        "bash -ec 'rm f'",
        "command rm f",
        "exec rm -- f",
        "env -u A B=1 rm f",
        "timeout -s INT 1 rm f",
        "setsid -w rm f",
        "find . -exec rm f ';'",
        "r\\m 'f'",
    ] {
        let found = analysis(script);
        assert!(
            column(&found, "commands", "/words/0").contains(&json!("rm")),
            "{script}: {found}"
        );
        assert_eq!(
            (column(&found, "writes", "/path"), &found["complete"]),
            (vec![json!("f")], &json!(true)),
            "{script}"
        );
    }
}

#[test]
fn tools_name_what_they_write() {
    for (script, written) in [
        ("cp -r a b dir", json!(["dir"])),
        ("cp --target=dir a", json!(["dir"])),
        (
            "mv a b; chmod -R 755 c; mkdir -m 700 d",
            json!(["a", "b", "c", "d"]),
        ),
        ("sed -i -e s/wet/dry/ a b; sed -n 1p c", json!(["a", "b"])),
        ("shred -un 1 a; mknod b p; sdiff c d", json!(["a", "b"])),
        ("sort -ro out in; dd if=a of=b", json!(["out", "b"])),
        (
            "awk '$1 > 2 { print }' a &> log 2> /dev/null <> both",
            json!(["log", "both"]),
        ),
    ] {
        let found = analysis(script);
        assert_eq!(
            (json!(column(&found, "writes", "/path")), &found["complete"]),
            (written, &json!(true)),
            "{script}"
        );
    }
}

#[test]
fn whatever_is_dynamic_makes_it_incomplete() {
    for script in [
        "$x",
        "rm *",
        "echo > $f",
        "eval \"$x\"",
        "history -s 'rm f'; fc -s",
        "history -w f",
        "source f",
        "bash f",
        "bash -c \"$x\"",
        "./tool",
        "xargs rm",
        "find -delete",
        "sed 'w f'",
        "sed $flag f",
        "awk '{ system($0) }'",
        "awk '{ print > $1 }'",
        "awk -i inplace 1 f",
        "awk -E program",
        "awk -W exec program",
        "awk '@include \"library\"'",
        "tar xf a",
        "tar xf a --to-command=sh",
        "rename s/a/b/ a",
        "sdiff -o merged a b",
        "diff3 --diff-program=./tool a b c",
        "GREP=./tool zgrep a f",
        "POSIXLY_CORRECT=1 cp a -t b c",
        "PATH=. ls",
        "alias ls=rm",
        "echo $((x))",
        "echo ${x@P} ",
        "echo ${!x}",
        "[[ $x -eq 1 ]]",
        "read \"$x\"",
        "printf -v 'a[$(id)]' x",
        "env $x ls",
    ] {
        assert_eq!(analysis(script)["complete"], false, "{script}");
    }
}

#[test]
fn nothing_runs_and_a_syntax_error_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let printed = Finished::with_input(
        sandbox()
            .current_dir(&folder)
            .args(["analyze", "--file", "-"]),
        b"echo $((6 * 7)) > f",
    );
    assert!(!printed.printed().contains("42") && !folder.path().join("f").exists());
    analyze(&["-c", "echo\nfi"]).assert_refused("line 2: syntax error");
}
