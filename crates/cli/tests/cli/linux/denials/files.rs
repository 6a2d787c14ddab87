//! Refused reads and writes, of a command that hides its errors.

use super::remedies;
use crate::Finished;
use crate::linux::machine::{Finish, Machine, text};

fn in_subfolder(machine: &Machine, options: &[&str], script: &str) -> Finished {
    let script = format!("({script}) > /dev/null 2>&1");
    let mut command = machine.run(&[options, &["--json", "-c", &script]].concat());
    command.current_dir(machine.project.join("app")).finish()
}

fn git_is_heard_wherever_its_errors_go(machine: &Machine) {
    machine.write("app/page", "text");
    machine.write(".env", "KEY=fake");
    machine.host("git init -q; git config user.name N; git config user.email n@example.test");
    machine.host("git commit -q --allow-empty -m first");
    let root = text(&machine.project);

    let ran = in_subfolder(machine, &[], "git status && git log && git diff");
    assert_eq!(remedies(&ran.succeeded(), "denials"), [""; 0]);
    for script in [
        "git add page",
        "git commit --allow-empty -m x",
        "git stash -u",
        "git tag x",
    ] {
        let ran = in_subfolder(machine, &[], script);
        assert_eq!(
            remedies(&ran, "denials"),
            ["write allow-git-write"],
            "{ran:?}"
        );
        in_subfolder(machine, &["--allow-git-write"], script).succeeded();
    }

    let script = "git config user.name Other";
    let ran = in_subfolder(machine, &[], script);
    let [denial] = &remedies(&ran, "denials")[..] else {
        panic!("{ran:?}");
    };
    let path = denial.strip_prefix("write allow-write ").unwrap();
    in_subfolder(machine, &["--allow-write", path], script).succeeded();
    assert_eq!(machine.host("git config user.name"), "Other\n");

    let ran = in_subfolder(machine, &[], "cat ../.env");
    assert_eq!(
        remedies(&ran, "denials"),
        [format!("read allow-read {root}/.env")]
    );
}
on!(git_is_heard_wherever_its_errors_go: setups_with_mounts; needs = [system("git")]);

fn a_write_outside_is_named(machine: &Machine) {
    let tools = machine.write("../tools/old", "");
    let tools = text(tools.parent().unwrap());
    let script = format!("touch {tools}/new");
    let ran = machine.script(&["--json", "--allow-read", tools], &script);
    assert_eq!(
        remedies(&ran, "denials"),
        [format!("write allow-write {tools}")]
    );
    machine
        .script(&["--allow-write", tools], &script)
        .succeeded();
}
on!(a_write_outside_is_named: setups_with_mounts; needs = []);
