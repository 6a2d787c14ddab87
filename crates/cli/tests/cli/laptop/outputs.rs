//! What a tool was told to write outside the project arrives, or its shim says why not.

use std::path::Path;

use crate::Finished;
use crate::linux::machine::{Finish, Machine, Setup, text};

/// A machine with shims, whose `go` and `mvn` write to the path that they are given last.
fn shimmed() -> Machine {
    let machine = Machine::new(Setup::landlock());
    let script = "#!/bin/bash\nlast=${!#}; last=${last#*=}; mkdir -p \"$(dirname \"$last\")\"; echo built > \"$last\"\n";
    for tool in ["go", "mvn"] {
        machine.write(&format!("../tools/{tool}"), script);
    }
    machine.write("../other/go.mod", "");
    machine.host(&format!(
        "chmod +x ~/tools/*; PATH=~/tools:$PATH {} shim install",
        machine.sandbox
    ));
    machine
}

fn type_in(machine: &Machine, line: &str) -> Finished {
    let line = format!("PATH=~/.local/share/sandbox/shims:~/tools:$PATH; {line}");
    machine.command(&["bash", "-c", &line]).finish()
}

#[test(needs = [LANDLOCK])]
fn a_file_in_the_private_tmp_is_kept_or_the_tool_fails() {
    let machine = shimmed();
    let placeholder = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let older = text(placeholder.path());
    let new = format!("{older}.new");
    type_in(
        &machine,
        &format!("go build --output={new} && cat {new} && rm {new}"),
    )
    .gave("built\n");
    type_in(&machine, &format!("go run {older} && cat {older}")).gave("built\n");

    let line = format!("echo mine > {older}; go run {older}");
    type_in(&machine, &line).failed(1, &format!("sandbox allow write {older}"));
    assert_eq!(machine.read(older), "mine\n");
    type_in(&machine, &format!("go build -o {older} && cat {older}")).gave("built\n");

    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let folder = text(folder.path());
    let line = format!("go build -o {folder}/app");
    type_in(&machine, &line).failed(1, &format!("sandbox allow write {folder}"));
    machine
        .sandbox(&["allow", "write", folder])
        .finish()
        .succeeded();
    type_in(&machine, &line).succeeded();
    assert!(Path::new(folder).join("app").exists());

    let kept = type_in(&machine, "go build -o $PWD/app && cat app").gave("built\n");
    assert_eq!(kept.stderr, "");
}

#[test(needs = [LANDLOCK])]
fn a_file_that_cannot_be_created_names_its_fix() {
    let machine = shimmed();
    type_in(&machine, "go build -o ~/app").failed(1, "SANDBOX_BYPASS=1");

    let other = machine.home.join("other");
    let line = "go build -o ../other/app";
    type_in(&machine, line).failed(1, &format!("sandbox allow write {}", text(&other)));
    machine
        .sandbox(&["allow", "write", text(&other)])
        .finish()
        .succeeded();
    assert_eq!(type_in(&machine, line).succeeded().stderr, "");
    assert_eq!(machine.read("../other/app"), "built\n");
}

#[test(needs = [LANDLOCK])]
fn maven_is_said_to_install_for_one_project() {
    let machine = shimmed();
    type_in(&machine, "mvn install").failed(0, "for this project alone");
    assert_eq!(type_in(&machine, "mvn test").succeeded().stderr, "");
}
