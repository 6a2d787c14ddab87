//! `sandbox shim`

use super::machine::{Finish, Machine, Setup, text};
use super::server::Server;
use crate::Finished;

/// A machine with shims, and with stand-ins for npm and node that run their first argument as a script.
fn shimmed() -> Machine {
    let machine = Machine::new(Setup::landlock());
    for tool in ["npm", "node"] {
        machine.write(
            &format!("../tools/{tool}"),
            "#!/bin/sh\nscript=$1; shift; eval \"$script\"\n",
        );
    }
    machine.host("chmod +x ../tools/*");
    let advice = machine
        .sandbox(&["shim", "install"])
        .env("XDG_DATA_HOME", machine.home.join("it's data"))
        .finish()
        .succeeded();
    machine.write(
        "../profile",
        &format!(
            "export XDG_DATA_HOME=~/\"it's data\" PATH=~/tools:$PATH\n{}",
            advice.stdout.lines().last().unwrap()
        ),
    );
    machine
}

/// Runs a line as a user who followed the advice of `shim install`.
fn type_in(machine: &Machine, line: &str) -> Finished {
    machine
        .command(&[
            "bash",
            "-c",
            &format!(
                ". ~/profile; {}",
                line.replace("SANDBOX ", &format!("{} ", machine.sandbox))
            ),
        ])
        .finish()
}

#[test(needs = [LANDLOCK])]
fn a_shim_runs_the_real_tool_in_one_sandbox() {
    let machine = shimmed();
    type_in(
        &machine,
        r#"npm 'printf "%s|" "$SANDBOX_ACTIVE" "$@"' -- --help '' "a b" '$x'"#,
    )
    .gave("landlock|--|--help||a b|$x|");
    type_in(&machine, "npm 'exit 7'").failed(7, "");
    let secret = machine.write("../secret", "x");
    type_in(
        &machine,
        &format!("cat {0} && ! npm 'cat {0}'", text(&secret)),
    )
    .gave("x");

    let same_sandbox = "npm 'touch /tmp/mark; node \"ls /tmp/mark\"'";
    type_in(&machine, same_sandbox).gave("/tmp/mark\n");
    let reachable = format!("--mount {0}:{0}", machine.sandbox);
    let nested = format!(
        "SANDBOX run {reachable} sh -c 'touch /tmp/mark; SANDBOX shim exec -- node \"ls /tmp/mark\"'"
    );
    type_in(&machine, &nested).gave("/tmp/mark\n");
}

#[test(needs = [LANDLOCK, system("curl")])]
fn a_package_manager_reaches_only_its_own_registry() {
    let (machine, registry, other) = (shimmed(), Server::start(), Server::start());
    machine.write("../.npmrc", &format!("registry={}\n", registry.url()));
    let fetch =
        |tool, server: &Server| type_in(&machine, &format!("{tool} 'curl -fsS {}'", server.url()));
    fetch("npm", &registry).gave("hello");
    assert_ne!(fetch("node", &registry).status, 0);
    assert!(fetch("npm", &other).stderr.contains("sandbox allow net"));

    machine.write(".npmrc", &format!("@scope:registry={}\n", other.url()));
    assert!(fetch("npm", &other).stderr.contains("sandbox shim trust"));
    assert_eq!(other.requests(), "");
    type_in(&machine, "SANDBOX shim trust").succeeded();
    fetch("npm", &other).gave("hello");
}

#[test(needs = [LANDLOCK])]
fn verify_says_which_tool_is_bypassed_and_why() {
    let machine = shimmed();
    assert!(
        type_in(&machine, "SANDBOX shim verify")
            .succeeded()
            .stdout
            .contains("npm      sandboxed")
    );
    for (before, why) in [
        (
            "PATH=~/tools:$PATH",
            "/tools/npm comes before the shim on PATH",
        ),
        ("PATH=${PATH#*:}", "shims is not on PATH"),
        ("export SANDBOX_ACTIVE=1", "SANDBOX_ACTIVE is set"),
        (
            "sed -i \"s|exec '|&/moved|\" \"${PATH%%:*}/npm\"",
            "runs another copy of sandbox",
        ),
        ("SANDBOX shim uninstall", "it has no shim"),
    ] {
        let ran = type_in(&machine, &format!("{before}; SANDBOX shim verify")).failed(1, "");
        assert!(
            ran.stdout
                .lines()
                .any(|line| line.starts_with("npm ") && line.contains(why)),
            "{ran:?}"
        );
    }
    type_in(&machine, "npm 'echo \"[$SANDBOX_ACTIVE]\"'").gave("[]\n");
}
