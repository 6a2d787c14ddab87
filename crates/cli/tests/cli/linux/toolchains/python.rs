use crate::linux::machine::{Finish, Machine, VENV, search_path, text};

const WHEEL: &str = "tiny-1-py3-none-any.whl";

pub(super) fn make_wheel(machine: &Machine) -> &'static str {
    machine.write("../wheel/tiny.py", "print('tiny')\n");
    machine.write(
        "../wheel/tiny-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
    );
    machine.write(
        "../wheel/tiny-1.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    machine.write("../wheel/tiny-1.dist-info/RECORD", "");
    machine.write(
        "../.config/pip/pip.conf",
        "[global]\nno-index = true\nbreak-system-packages = true\n",
    );
    machine.host(&format!(
        "cd ../wheel; python3 -m zipfile -c ../project/{WHEEL} *"
    ));
    WHEEL
}

fn an_outside_virtualenv_names_its_one_grant(machine: &Machine) {
    let wheel = make_wheel(machine);
    machine.host("python3 -m venv ~/env");
    let environment = machine.home.join("env");
    let activated = |words: &[&str]| {
        let mut command = machine.run(words);
        command.env(
            "PATH",
            format!("{}/bin:{}", text(&environment), search_path()),
        );
        command.env("VIRTUAL_ENV", &environment).finish()
    };
    let grant = format!("sandbox allow write {}", text(&environment));
    activated(&["pip", "install", wheel]).failed(1, &grant);
    machine
        .sandbox(&["allow", "write", text(&environment)])
        .finish()
        .succeeded();
    activated(&["pip", "install", wheel]).succeeded();
    assert_eq!(machine.host("~/env/bin/python -m tiny"), "tiny\n");
}
on!(an_outside_virtualenv_names_its_one_grant: landlock_as_user; needs = [VENV]);

fn pipenvs_environment_is_shown_to_its_project_alone(machine: &Machine) {
    machine.write("Pipfile", "");
    for (name, project) in [("own", text(&machine.project)), ("other", "/elsewhere")] {
        machine.write(
            &format!("../.local/share/virtualenvs/{name}/pyvenv.cfg"),
            "home = /usr/bin\n",
        );
        machine.write(
            &format!("../.local/share/virtualenvs/{name}/.project"),
            project,
        );
    }
    let own = "~/.local/share/virtualenvs/own";
    machine
        .script(&[], &format!("ls {own}/../; ! touch {own}/new"))
        .gave("own\n");
    machine
        .script(&["--allow-write", own], &format!("touch {own}/new"))
        .gave("");
    machine.host(&format!("test -e {own}/new; rm -r {own}"));
}
on!(pipenvs_environment_is_shown_to_its_project_alone: landlock_as_user);

fn a_store_is_unshared_once_even_after_a_kill(machine: &Machine) {
    let stored = machine.write("../store/a.py", "stored\n");
    machine.host(&format!(
        "mkdir -p .venv/lib/python3/site-packages; cd .venv/lib/python3/site-packages
        ln {} a.py; echo half > .sandbox-copy-$(stat -c %i a.py)",
        text(&stored)
    ));
    let script = "cd .venv/lib/*/site-packages; echo changed >> a.py; ls -A; cat a.py";
    machine.script(&[], script).gave("a.py\nstored\nchanged\n");
    assert_eq!(machine.read("../store/a.py"), "stored\n");
}
on!(a_store_is_unshared_once_even_after_a_kill: landlock_as_user; needs = [VENV]);
