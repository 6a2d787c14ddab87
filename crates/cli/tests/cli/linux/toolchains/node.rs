use super::{TOOLS, with_tools};
use crate::Finished;
use crate::linux::machine::{Finish, Machine, NPM};

/// Makes `left.tgz` and `right.tgz`, each with a program of its name.
fn pack(machine: &Machine) {
    machine.write("package.json", r#"{"name": "app"}"#);
    for name in ["left", "right"] {
        let manifest = format!(r#"{{"name": "{name}", "version": "1.0.0", "bin": "index.js"}}"#);
        machine.write("../package/package.json", &manifest);
        machine.write(
            "../package/index.js",
            &format!("#!/usr/bin/env node\nconsole.log('{name}')\n"),
        );
        machine.host(&format!("tar -C .. -czf {name}.tgz package"));
    }
}

fn outside(machine: &Machine, script: &str) -> Finished {
    with_tools(machine.command(&["bash", "-ec", script]))
        .finish()
        .succeeded()
}

fn pnpm_works_on_both_sides_and_the_store_is_safe(machine: &Machine) {
    pack(machine);
    let tampered = "grep -rl tampered ~/.local/share/pnpm/store | wc -l";
    let tamper = "echo // tampered >> node_modules/left/index.js";
    outside(
        machine,
        "pnpm add --package-import-method=hardlink ./left.tgz",
    );
    let script = format!("{tamper} && pnpm add ./right.tgz");
    with_tools(machine.run(&["-c", &script]))
        .finish()
        .succeeded();
    outside(machine, tampered).gave("0\n");
    assert!(!machine.project.join(".pnpm-store").exists());
    outside(machine, "pnpm remove right");

    // With no sandbox, the same line does change the store.
    outside(
        machine,
        "rm -r node_modules; pnpm install --package-import-method=hardlink",
    );
    outside(machine, &format!("{tamper}; {tampered}")).gave("1\n");
}
on!(pnpm_works_on_both_sides_and_the_store_is_safe: landlock; needs = [NPM, TOOLS]);

fn the_hosts_pnpm_takes_over_an_install(machine: &Machine) {
    pack(machine);
    with_tools(machine.run(&["pnpm", "add", "./left.tgz"]))
        .finish()
        .succeeded();
    outside(machine, "pnpm add ./right.tgz > /dev/null; pnpm exec left").gave("left\n");
}
on!(the_hosts_pnpm_takes_over_an_install: landlock; needs = [NPM, TOOLS]);

fn yarn_runs_what_the_host_installed(machine: &Machine) {
    pack(machine);
    machine.write("yarn.lock", "");
    machine.write("../.yarnrc.yml", "enableTelemetry: false\n");
    machine.write(".yarnrc.yml", "npmAuthToken: ${NPM_TOKEN}\n");
    outside(machine, "NPM_TOKEN=fake-secret yarn add left@./left.tgz");
    let script = "yarn run left && ! env | grep fake-secret";
    let mut command = with_tools(machine.run(&["-c", script]));
    command
        .env("NPM_TOKEN", "fake-secret")
        .finish()
        .gave("left\n");
}
on!(yarn_runs_what_the_host_installed: landlock, fallback; needs = [NPM, TOOLS]);
