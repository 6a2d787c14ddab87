//! Which interpreter runs, where the host has one too.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use harness::needs::{LANDLOCK, Need, PYTHON, system};
use harness::python::data_home;

use super::User;

const BOTH: Need = Need::All(&[PYTHON, LANDLOCK, system("python3")]);

/// Only the host's Python sees the host's files.
const WHICH: &str = "#!/usr/bin/env python3
import os
print('host' if os.path.exists('/etc/passwd') else 'built in')
";

/// A user with the runtime, and a project that has the script `which.py` and a virtualenv's link.
fn with_project() -> User {
    let user = User::new();
    fs::create_dir_all(user.folder()).unwrap();
    let runtime = data_home().unwrap().join("sandbox/python/python.runtime");
    fs::copy(runtime, user.folder().join("python.runtime")).unwrap();

    let project = user.0.path().join("project");
    fs::create_dir_all(project.join(".venv/bin")).unwrap();
    symlink("/usr/bin/python3", project.join(".venv/bin/python")).unwrap();
    fs::write(project.join("which.py"), WHICH).unwrap();
    fs::set_permissions(project.join("which.py"), fs::Permissions::from_mode(0o755)).unwrap();
    user
}

fn printed(user: &User, host_command: &str, script: &str) -> String {
    let options = ["--workspace", "project:ro", "--host-command", host_command];
    user.run(&[&["run"], &options[..], &["-c", script]].concat())
        .printed()
}

#[test(needs = [BOTH])]
fn a_host_command_wins_whether_it_is_named_or_not() {
    let user = with_project();
    let script = "python3 which.py; ./which.py; /usr/bin/python3 which.py";
    assert_eq!(printed(&user, "sleep", script), "built in\n".repeat(3));
    assert_eq!(printed(&user, "python3", script), "host\n".repeat(3));
    assert_eq!(printed(&user, "*", script), "host\n".repeat(3));
}

#[test(needs = [BOTH])]
fn beside_the_hosts_python_there_is_no_second_one() {
    let user = with_project();
    let script =
        "compgen -c python | sort -u; ls /usr/bin | grep -c ^python; sqlite3 :memory: 'select 7'";
    assert_eq!(printed(&user, "python3", script), "python3\n1\n7\n");
    assert_eq!(
        printed(&user, "sleep", script),
        "python\npython3\npython3.14\n3\n7\n"
    );
}

#[test(needs = [BOTH])]
fn with_any_host_command_a_virtualenv_keeps_the_hosts_python() {
    let user = with_project();
    let script = ".venv/bin/python which.py";
    assert_eq!(printed(&user, "sleep", script), "host\n");
    let alone = user.run(&["run", "--workspace", "project:ro", "-c", script]);
    assert_eq!(alone.printed(), "built in\n");
}
