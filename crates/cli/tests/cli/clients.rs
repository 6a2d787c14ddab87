//! `sandbox mcp` under the official client, and `sandbox shell` on a terminal.

use std::process::Command;

use harness::needs::Need;

use crate::{Finished, sandbox};

const MCP: Need = Need::Probe {
    what: "Python's mcp, from `scripts/setup --tests`",
    script: "../../target/python/bin/python -c 'import mcp'",
};
const PEXPECT: Need = Need::Probe {
    what: "Python's pexpect, from `scripts/setup --tests`",
    script: "../../target/python/bin/python -c 'import pexpect'",
};
#[cfg(target_os = "linux")]
const WORKDAY: Need = Need::All(&[
    MCP,
    harness::needs::system("git"),
    harness::needs::system("curl"),
    harness::needs::system("python3"),
    harness::needs::system("npm"),
    Need::Probe {
        what: "the packages that `scripts/setup --tests` fetches",
        script: "test -e ../../target/packages/fetched",
    },
]);

/// Runs a script beside this file with the packages that `scripts/setup --tests` installs.
fn drive(script: &str, backend: &str) {
    let (package, folder) = (env!("CARGO_MANIFEST_DIR"), tempfile::tempdir().unwrap());
    let python = format!("{package}/../../target/python/bin/python");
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

#[test(needs = [MCP])]
fn the_official_client_drives_the_mcp_server_on_virtual() {
    drive("mcp_client.py", "virtual");
}

#[cfg(target_os = "linux")]
#[test(needs = [MCP, BWRAP, OVERLAYS])]
fn the_official_client_drives_the_mcp_server_on_bwrap() {
    drive("mcp_client.py", "bwrap");
}

#[cfg(target_os = "linux")]
#[test(needs = [MCP, LANDLOCK, OVERLAYS])]
fn the_official_client_drives_the_mcp_server_on_landlock() {
    drive("mcp_client.py", "landlock");
}

#[cfg(target_os = "linux")]
#[test(needs = [WORKDAY, LANDLOCK, OVERLAYS])]
fn an_agent_does_a_days_work_on_virtual() {
    drive("mcp_workday.py", "virtual");
}

#[cfg(target_os = "linux")]
#[test(needs = [WORKDAY, BWRAP, OVERLAYS])]
fn an_agent_does_a_days_work_on_bwrap() {
    drive("mcp_workday.py", "bwrap");
}

#[cfg(target_os = "linux")]
#[test(needs = [WORKDAY, LANDLOCK, OVERLAYS])]
fn an_agent_does_a_days_work_on_landlock() {
    drive("mcp_workday.py", "landlock");
}

#[test(needs = [PEXPECT])]
fn the_shell_works_on_a_terminal_on_virtual() {
    drive("shell_user.py", "virtual");
}

#[cfg(target_os = "linux")]
#[test(needs = [PEXPECT, BWRAP, system("awk")])]
fn the_shell_works_on_a_terminal_on_bwrap() {
    drive("shell_user.py", "bwrap");
}

#[cfg(target_os = "linux")]
#[test(needs = [PEXPECT, LANDLOCK, system("awk")])]
fn the_shell_works_on_a_terminal_on_landlock() {
    drive("shell_user.py", "landlock");
}

#[test]
fn without_a_terminal_the_shell_reads_a_script() {
    let finished = Finished::with_input(
        sandbox().arg("shell"),
        b"read -r line\nhello\necho $line; exit 4\n",
    );
    assert_eq!((finished.status, &*finished.stdout), (4, "hello\n"));
}

#[test(needs = [program("bash")])]
fn bash_completes_with_the_generated_script() {
    let script = Finished::of(sandbox().args(["completions", "bash"])).printed()
        + "COMP_WORDS=(sandbox run --max-m) COMP_CWORD=2; _sandbox sandbox --max-m run; echo ${COMPREPLY[@]}";
    assert_eq!(
        Finished::with_input(&mut Command::new("bash"), script.as_bytes()).printed(),
        "--max-memory\n"
    );
}
