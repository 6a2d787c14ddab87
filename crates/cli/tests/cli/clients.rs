//! `sandbox mcp` under the official client, and `sandbox shell` on a terminal.

use std::process::Command;

use crate::{Finished, sandbox};

/// Runs a script beside this file with the packages that `scripts/setup --tests` installs.
fn drive(script: &str, backend: &str) {
    let (package, folder) = (env!("CARGO_MANIFEST_DIR"), tempfile::tempdir().unwrap());
    let python = format!("{package}/../../target/python/bin/python");
    assert!(
        std::fs::exists(&python).unwrap(),
        "run scripts/setup --tests first"
    );
    std::fs::create_dir(folder.path().join("project")).unwrap();
    let mut command = Command::new(python);
    command
        .arg(format!("{package}/tests/cli/{script}"))
        .args([env!("CARGO_BIN_EXE_sandbox"), backend]);
    let finished = Finished::of(
        command
            .current_dir(&folder)
            .env("XDG_DATA_HOME", folder.path().join("data")),
    );
    assert_eq!(finished.status, 0, "{}", finished.stderr);
}

macro_rules! on_backend {
    ($module:ident $backend:literal) => {
        mod $module {
            #[test]
            fn the_official_client_drives_the_mcp_server() {
                super::drive("mcp_client.py", $backend);
            }

            #[test]
            fn the_shell_works_on_a_terminal() {
                super::drive("shell_user.py", $backend);
            }
        }
    };
}

on_backend!(virtual_shell "virtual");
#[cfg(target_os = "linux")]
on_backend!(bwrap "bwrap");
#[cfg(target_os = "linux")]
on_backend!(landlock "landlock");

#[test]
fn without_a_terminal_the_shell_reads_a_script() {
    let finished = Finished::with_input(
        sandbox().arg("shell"),
        b"read -r line\nhello\necho $line; exit 4\n",
    );
    assert_eq!((finished.status, &*finished.stdout), (4, "hello\n"));
}

#[test]
fn bash_completes_with_the_generated_script() {
    let script = Finished::of(sandbox().args(["completions", "bash"])).printed()
        + "COMP_WORDS=(sandbox run --max-m) COMP_CWORD=2; _sandbox sandbox --max-m run; echo ${COMPREPLY[@]}";
    assert_eq!(
        Finished::with_input(&mut Command::new("bash"), script.as_bytes()).printed(),
        "--max-memory\n"
    );
}
