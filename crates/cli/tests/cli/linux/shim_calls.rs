//! How a shim runs each kind of command line.

use super::machine::{Finish, Machine, Setup};
use super::server::Server;
use crate::Finished;

/// Says whether it can read a file in the home, which no sandbox shows.
const WHERE: &str = "#!/usr/bin/env python3
import os, sys
print('host' if os.path.exists(os.environ['PRIVATE']) else 'confined')
";

/// An ordinary user's machine with shims, and with `~/bin` on `PATH`.
pub(super) fn laptop() -> Machine {
    let machine = Machine::new(Setup::landlock_as_user());
    machine.write("../private.txt", "private\n");
    machine.write("../Downloads/.keep", "");
    machine.write("../bin/.keep", "");
    let advice = machine.sandbox(&["shim", "install"]).finish().succeeded();
    let profile = format!(
        "export PRIVATE=~/private.txt PATH=~/bin:$PATH\nsandbox() {{ {} \"$@\"; }}\n{}",
        machine.sandbox,
        advice.stdout.lines().last().unwrap()
    );
    machine.write("../profile", &profile);
    machine
}

pub(super) fn program(machine: &Machine, path: &str, text: &str) {
    machine.write(path, text);
    machine.host(&format!("chmod +x '{path}'"));
}

fn typed(machine: &Machine, line: &str) -> Finished {
    let script = format!(". ~/profile; {line}");
    machine.command(&["bash", "-c", &script]).finish()
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn only_installed_tools_have_a_shim() {
    let machine = laptop();
    let tool = "#!/bin/sh\ntest -e \"$PRIVATE\" && echo host || echo confined";
    typed(&machine, "command -v composer").failed(1, "");

    for name in ["composer", "pnpx", "python3.99"] {
        program(&machine, &format!("../bin/{name}"), tool);
    }
    let all = "composer; pnpx; python3.99";
    typed(&machine, all).gave("host\nhost\nhost\n");
    let told = typed(&machine, "sandbox shim verify").failed(1, "").stdout;
    assert!(
        told.contains("python3.99 BYPASSED: it has no shim"),
        "{told}"
    );
    typed(&machine, "sandbox shim install").succeeded();
    typed(&machine, all).gave("confined\nconfined\nconfined\n");

    typed(&machine, "rm ~/bin/composer; composer").failed(127, "composer is not installed");
    typed(&machine, "sandbox shim install; command -v composer").failed(1, "");
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_shim_starts_where_the_user_stands() {
    let machine = laptop();
    machine.write("package.json", "{}");
    machine.write("src/.keep", "");
    let line =
        "cd src; python3 -c 'print(open(\"../package.json\").read()); open(\"made\", \"w\")'";
    typed(&machine, line).gave("{}\n");
    assert!(machine.project.join("src/made").exists());

    for place in [
        "cd ~",
        "cd /",
        "cd ~/bin",
        "mkdir gone; cd gone; rmdir ../gone",
    ] {
        typed(&machine, &format!("{place}; python3 -c 'print(1)'")).gave("1\n");
    }
    typed(&machine, "cd; python3 -c 'open(\"lost\", \"w\")'").failed(1, "in no project");
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_named_script_is_readable_and_nothing_else_is() {
    let machine = laptop();
    let show = "import sys\nfor name in sys.argv[1:]: print(open(name).read())\nprint('ran')";
    machine.write("../Downloads/x.py", show);
    machine.write("../Downloads/beside.py", "print('beside')");
    machine.host("ln -s Downloads/x.py ../link.py");
    for line in [
        "python3 -u ../Downloads/x.py",
        "python3 ~/link.py",
        "cd ~/Downloads; python3 x.py",
    ] {
        typed(&machine, line).gave("ran\n");
    }
    let beside = "python3 ~/Downloads/x.py ~/Downloads/beside.py";
    typed(&machine, beside).failed(1, "without the files beside it");

    let secret = "#!/bin/sh\nprint('leaked')";
    for name in [".env", "../other/.env", "../.ssh/x.py", "../other/z.py"] {
        machine.write(name, secret);
    }
    machine.write("../other/notes", "print('leaked')");
    machine.write("../other/__main__.py", secret);
    machine.host("ln -s ../other/z.py planted.py");
    for name in ".env ../other/.env ../.ssh/x.py planted.py ../other/notes ../other".split(' ') {
        assert_eq!(machine.host(&format!("python3 {name}")), "leaked\n");
        let ran = typed(&machine, &format!("python3 {name}"));
        assert!(
            ran.stdout.is_empty() && ran.status != 125,
            "{name}: {ran:?}"
        );
    }
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_global_tool_is_not_captured_but_the_projects_scripts_are() {
    let machine = laptop();
    for path in "../bin/x ../Downloads/y own.py node_modules/.bin/z ../other/bin/theirs".split(' ')
    {
        program(&machine, path, WHERE);
    }
    let with_option = WHERE.replace("env python3", "env -S python3 -u");
    program(&machine, "../bin/optioned", &with_option);
    machine.host("ln -s ../bin/x planted; ln -s ../project/own.py ../bin/linked");

    for line in [
        "x",
        "optioned",
        "timeout 60 x",
        "cd; bin/x",
        "PATH=$PATH:~/other/bin theirs",
    ] {
        typed(&machine, line).gave("host\n");
    }
    for line in [
        "./own.py",
        "~/Downloads/y",
        "PATH=$PWD/node_modules/.bin:$PATH; cd; z",
        "./planted",
        "cd; linked",
        "python3 -i ~/bin/x",
        "timeout 60 python3 ~/bin/x",
        "(cd ~/other; python3 -c pass); PATH=$PATH:~/other/bin theirs",
        "sandbox allow write ~/bin > /dev/null; cd; x",
    ] {
        typed(&machine, line).gave("confined\n");
    }
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_global_tool_gets_a_safe_interpreter_and_its_children_get_shims() {
    let machine = laptop();
    program(&machine, "own.py", WHERE);
    let parent = format!("{WHERE}sys.stdout.flush(); os.system('./own.py')");
    program(&machine, "../bin/x", &parent);
    typed(&machine, "x").gave("host\nconfined\n");

    program(&machine, "../bin/y", WHERE);
    program(&machine, ".venv/bin/python3", "#!/bin/sh\necho planted");
    let after_shims = |folder| format!("PATH=${{PATH%%:*}}:{folder}:${{PATH#*:}}; y");
    typed(&machine, &after_shims("$PWD/.venv/bin")).gave("host\n");

    // As pyenv does for the system's version, it runs the first other one on PATH.
    let manager = r#"#!/bin/bash
        exec "$(PATH=${PATH/${0%/*}:}; command -v python3)" "$@""#;
    program(&machine, "../manager/shims/python3", manager);
    let line = after_shims("~/manager/shims").replace("; y", "; timeout 60 y; ./own.py");
    typed(&machine, &line).gave("host\nconfined\n");
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_package_manager_is_one_however_it_is_started() {
    let machine = laptop();
    let registry = Server::start();
    let url = registry.url();
    machine.write(
        "../.config/pip/pip.conf",
        &format!("[global]\nindex-url = {url}\n"),
    );
    let fetch =
        format!("{WHERE}import urllib.request as web\nprint(web.urlopen('{url}').read().decode())");
    machine.write("pip.py", &fetch);
    machine.write("other.py", &fetch);
    program(&machine, "../bin/pip", &fetch);

    for line in [
        "python3 -m pip",
        "python3 -Bm pip",
        "python3 -mpip",
        "~/bin/pip",
    ] {
        typed(&machine, line).gave("confined\nhello\n");
    }
    for line in [
        "python3 -m other",
        "python3 other.py -m pip",
        "python3 pip.py",
    ] {
        typed(&machine, line).failed(1, "sandbox allow net 127.0.0.1:");
    }
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn one_variable_bypasses_the_shims_once() {
    let machine = laptop();
    program(&machine, "own.py", WHERE);
    let line = "SANDBOX_BYPASS=1 python3 -c 'import os; os.system(\"./own.py\")'; ./own.py";
    let ran = typed(&machine, line).gave("host\nconfined\n");
    assert_eq!(
        ran.stderr.matches("outside the sandbox").count(),
        1,
        "{ran:?}"
    );

    typed(&machine, "SANDBOX_BYPASS=0 ./own.py").gave("confined\n");
    let inside = "python3 -c 'import os; os.system(\"SANDBOX_BYPASS=1 ./own.py\")'";
    typed(&machine, inside).gave("confined\n");
    let told = typed(&machine, "export SANDBOX_BYPASS=1; sandbox shim verify").failed(1, "");
    assert!(
        told.stdout.contains("SANDBOX_BYPASS is exported"),
        "{told:?}"
    );
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn verify_runs_a_shim() {
    let machine = laptop();
    let told = typed(&machine, "sandbox shim verify").succeeded().stdout;
    assert!(told.ends_with("it is confined\n"), "{told}");

    // Each still looks like a shim.
    let spoil = "sed -i '2a exit 0' \"${PATH%%:*}\"/*; sandbox shim verify";
    let told = typed(&machine, spoil).failed(1, "").stdout;
    assert!(told.contains("FAILED: ran the shim"), "{told}");
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn ordinary_use_is_as_without_shims() {
    let machine = laptop();
    for line in [
        "seq 3 | python3 -c 'import sys; print(sys.stdin.read()[::-1])' | cat",
        r"python3 -c 'import sys; print(ascii(sys.argv))' $'\xff' '' --",
        "python3 -c 'import os; os.kill(os.getpid(), 15)'; echo $?",
        "python3 -m venv --clear --without-pip .venv; readlink .venv/bin/python3",
        "for n in $(seq 12); do python3 -c 'print(1)' & done | wc -l",
        "python3 --version",
        "python3 <(echo 'import sys; print(len(open(sys.argv[1]).read()))') <(seq 99999) <(yes)",
    ] {
        let expected = machine.command(&["bash", "-c", line]).finish().stdout;
        assert!(!expected.is_empty(), "{line}");
        typed(&machine, line).gave(&expected);
    }
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_moved_binary_is_named() {
    let machine = laptop();
    let copy = format!("cp {} ~/copy", machine.sandbox);
    let line = format!("{copy}; ~/copy shim install; rm ~/copy; python3 -c pass");
    typed(&machine, &line).failed(125, "/copy, which is gone; run `sandbox shim install`");
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_new_project_can_be_made_from_the_home() {
    let machine = laptop();
    let tool = "#!/bin/sh\ntest -e \"$PRIVATE\" && echo host || echo confined";
    for name in ["cargo", "go"] {
        program(&machine, &format!("../bin/{name}"), tool);
    }
    typed(&machine, "sandbox shim install; cargo build").succeeded();
    typed(&machine, "go env GOPATH; cd; cargo new fresh").gave("host\nhost\n");
    for line in [
        "cargo new fresh",
        "cd; cargo new bin",
        "cd; cargo new project/x",
        "go env",
    ] {
        typed(&machine, line).gave("confined\n");
    }
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_tool_is_found_by_a_link_that_passes_a_hidden_folder() {
    let machine = laptop();
    machine.write("../hidden/file", "");
    program(
        &machine,
        "../real/tool",
        "#!/bin/sh\necho ran; ls -A \"$1\"",
    );
    machine.host("ln -s ~/hidden/../real/tool ~/bin/composer");
    let line = "sandbox shim install > /dev/null; composer ~/hidden";
    typed(&machine, line).gave("ran\n");
}

#[test(needs = [system("python3"), Setup::landlock_as_user().need()])]
fn a_person_is_told_when_a_script_saw_their_folder_empty() {
    let machine = laptop();
    let on_terminal = |folder: &str, arguments: &str| {
        let spawn = "/usr/bin/python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])'";
        let line = format!("cd {folder}; {spawn} python3 {arguments}");
        typed(&machine, &line).stdout
    };
    let list = "-c 'import os; print(os.listdir())'";
    assert!(on_terminal("~/Downloads", list).contains("saw it empty"));
    assert_eq!(on_terminal("~/project", list), "[]\r\n");
    assert!(!on_terminal("~/Downloads", "-V").contains("sandbox"));
}
