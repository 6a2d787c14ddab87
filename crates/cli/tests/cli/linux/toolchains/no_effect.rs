use serde_json::{Value, json};

use super::python::make_wheel;
use crate::Finished;
use crate::linux::machine::{Finish, Machine, NPM, VENV, search_path, text};

fn denials(machine: &Machine, options: &[&str], script: &str) -> Value {
    let ran = machine
        .script(&[&["--json"], options].concat(), script)
        .succeeded();
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["denials"].take()
}

fn through_shims(machine: &Machine, script: &str) -> Finished {
    machine.sandbox(&["shim", "install"]).finish().succeeded();
    let shims = machine.home.join(".local/share/sandbox/shims");
    let mut command = machine.command(&["bash", "-c", script]);
    command.env("npm_config_update_notifier", "false");
    command
        .env("PATH", format!("{}:{}", text(&shims), search_path()))
        .finish()
}

fn a_change_to_the_private_home_is_a_denial(machine: &Machine) {
    machine.write("../.gitconfig", "[user]\nname = Me\n");
    for (script, path, intent) in [
        (
            "git config --global alias.s status",
            ".gitconfig",
            "settings",
        ),
        ("echo 'PATH=x' >> ~/.bashrc", ".bashrc", "settings"),
        (
            "mkdir -p ~/.local/bin; echo > ~/.local/bin/tool",
            ".local/bin",
            "install",
        ),
        ("echo newer > ~/.local/bin/tool", ".local/bin", "install"),
    ] {
        let path = machine.home.join(path);
        let remedy = json!({"action": "run_outside"});
        let expected =
            json!([{"kind": "no-effect", "path": path, "intent": intent, "remedy": remedy}]);
        assert_eq!(denials(machine, &[], script), expected, "{script}");
    }
    assert_eq!(
        denials(
            machine,
            &[],
            "mkdir ~/.cache; git config --global user.name"
        ),
        json!([])
    );
}
on!(a_change_to_the_private_home_is_a_denial: landlock_as_user, fallback; needs = [system("git")]);

fn a_granted_change_takes_effect(machine: &Machine) {
    machine.write("../go/bin/old", "");
    let script = "echo built > ~/go/bin/tool";
    assert_eq!(
        denials(machine, &["--allow-write", "~/go/bin"], script),
        json!([])
    );
    assert_eq!(machine.read("../go/bin/tool"), "built\n");
}
on!(a_granted_change_takes_effect: landlock_as_user, fallback);

fn a_shim_fails_if_its_setting_did_not_change(machine: &Machine) {
    machine.write("package.json", "{}");
    let set = "npm config set fund false";
    through_shims(machine, set).failed(1, "`SANDBOX_BYPASS=1 COMMAND`");
    assert!(!machine.home.join(".npmrc").exists());
    through_shims(machine, &format!("SANDBOX_BYPASS=1 {set}")).succeeded();
    assert_eq!(machine.read("../.npmrc"), "fund=false\n");
    through_shims(machine, "npm config get fund").gave("false\n");
}
on!(a_shim_fails_if_its_setting_did_not_change: landlock_as_user; needs = [NPM]);

fn a_shim_fails_if_its_install_stayed_inside(machine: &Machine) {
    let install = format!("python3 -m pip install --user {}", make_wheel(machine));
    // The second time, pip finds the package there and changes nothing.
    for _ in 0..2 {
        through_shims(machine, &install).failed(1, "installed nothing in");
    }
    through_shims(machine, &format!("SANDBOX_BYPASS=1 {install}")).succeeded();
    through_shims(machine, "mkdir ../other; cd ../other; python3 -m tiny").gave("tiny\n");
}
on!(a_shim_fails_if_its_install_stayed_inside: landlock_as_user; needs = [VENV]);

fn hooks_that_were_not_set_up_are_reported(machine: &Machine) {
    // Like husky, it hides its failure.
    let installer = "[ \"$HUSKY\" = 0 ] && exit; git config core.hooksPath .husky/_ 2> /dev/null && mkdir -p .husky/_ && touch .husky/_/h; true";
    let manifest =
        json!({"scripts": {"prepare": "npm run husky", "husky": installer, "test": "true"}});
    machine.write("package.json", &manifest.to_string());
    machine.host("git init -q");
    let message = "set up no git hooks";
    through_shims(machine, "npm install --offline").failed(0, message);
    through_shims(machine, "npm run husky").failed(1, message);
    assert!(!through_shims(machine, "npm test").stderr.contains(message));

    through_shims(machine, "SANDBOX_BYPASS=1 npm run husky").succeeded();
    assert_eq!(machine.host("git config core.hooksPath"), ".husky/_\n");
    let again = through_shims(machine, "npm install --offline").succeeded();
    assert!(!again.stderr.contains("sandbox:"), "{again:?}");
}
on!(hooks_that_were_not_set_up_are_reported: landlock_as_user; needs = [NPM, system("git")]);

fn pip_finds_local_packages_and_never_seems_to_install_for_the_user(machine: &Machine) {
    let wheel = make_wheel(machine);
    let other = machine.write("../wheels/taxes.pdf", "");
    let folder = text(other.parent().unwrap());
    machine.host(&format!(
        "mv {wheel} {folder}; echo 'find-links = {folder}' >> ~/.config/pip/pip.conf"
    ));
    for _ in 0..2 {
        through_shims(machine, "python3 -m pip install tiny").failed(1, "installed nothing");
    }
    let list = format!("python3 -c 'import os, tiny; print(*os.listdir(\"{folder}\"))'");
    through_shims(machine, &list).gave(&format!("tiny\n{wheel}\n"));
    let in_virtualenv =
        "python3 -m venv .venv; PATH=${PATH%%:*}:$PWD/.venv/bin:$PATH pip install tiny";
    through_shims(machine, in_virtualenv).succeeded();
}
on!(pip_finds_local_packages_and_never_seems_to_install_for_the_user: landlock_as_user; needs = [VENV]);
