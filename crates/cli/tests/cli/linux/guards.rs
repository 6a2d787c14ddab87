//! The guards that depend on the user's home, on the policy file, or on a run that is killed. The
//! contract suite has the others.

use std::fs;
use std::os::unix::net::UnixListener;
use std::process::{Child, Stdio};

use super::machine::{Finish, Machine, Setup, text, wait_until};

fn only_a_project_can_be_the_workspace(machine: &Machine) {
    let tools = machine.write("../tools/x", "").with_file_name("");
    let run = |folder: &str| {
        machine.write(&format!("{folder}/marker"), "");
        let mut command = machine.run(&["--workspace", folder, "-c", "true"]);
        command
            .env("PATH", format!("{}:.:/usr/bin:/bin", text(&tools)))
            .finish()
    };
    for folder in [
        "..",
        "../.config",
        "../.config/nvim",
        "../.local/share",
        "../.cargo",
        "../tools",
    ] {
        run(folder).failed(125, "run from the project's folder");
    }
    machine
        .script(&["--workspace", "/"], "true")
        .failed(125, "run from the project's folder");
    for folder in [".", "../.cache/build", "../tools/src"] {
        run(folder).succeeded();
    }
}
on!(only_a_project_can_be_the_workspace: every_backend);

fn credentials_within_a_grant_are_hidden(machine: &Machine) {
    for name in [
        "../.ssh/config",
        "../.npmrc",
        "../.codex/auth.json",
        "../notes",
    ] {
        machine.write(name, "x");
    }
    let read = |home: &str| {
        format!("cd {home}; cat .ssh/config .npmrc .codex/auth.json notes; ls .ssh; true")
    };
    assert_eq!(machine.host(&read("~")), "xxxxconfig\n");
    machine.script(&["--mount", "~:/h"], &read("/h")).gave("x");
    machine
        .script(&["--allow-read", "~"], &read(text(&machine.home)))
        .gave("x");
    machine
        .script(
            &["--workspace", "../.."],
            &format!("{}; true", read("home")),
        )
        .gave("");
    machine
        .script(&["--allow-read", "~/.ssh/config"], "true")
        .failed(125, "holds credentials");
}
on!(credentials_within_a_grant_are_hidden: every_backend);

fn a_writable_home_keeps_what_runs_at_login(machine: &Machine) {
    machine.write("../.bashrc", "");
    let plant = "cd /h; touch notes; echo x >> .bashrc; mkdir .ssh; echo x > .ssh/authorized_keys";
    machine.script(&["--mount", "~:/h:rw"], plant);
    machine.host("cd; test -e notes; test ! -s .bashrc; test ! -e .ssh");
    machine
        .script(
            &["--mount", "~:/h:rw", "--allow-write", "~/.bashrc"],
            "echo x >> /h/.bashrc",
        )
        .succeeded();
}
on!(a_writable_home_keeps_what_runs_at_login: every_backend);

fn a_granted_path_in_home_also_shows_in_the_sandboxs(machine: &Machine) {
    machine.write("../.claude/.credentials.json", "login");
    let script = "cat ~/.claude/.credentials.json && echo saved > ~/.claude/settings.json";
    machine.script(&[], script).failed(1, "No such file");
    let granted = machine
        .script(&["--allow-write=~/.claude"], script)
        .gave("login");
    assert_eq!(
        (granted.stderr, machine.read("../.claude/settings.json")),
        ("".into(), "saved\n".into())
    );
}
on!(a_granted_path_in_home_also_shows_in_the_sandboxs: virtual_shell, landlock_as_user, bwrap, fallback);

fn the_users_own_git_config_decides_too(machine: &Machine) {
    machine.write("../.gitconfig", "[include]\npath = ~/project/mine.inc\n");
    machine.write("mine.inc", "[core]\nhooksPath = ~/project/my-hooks\n");
    machine.write("my-hooks/pre-commit", "");
    machine.assert_blocks(&[], "echo >> mine.inc");
    machine.assert_blocks(&[], "touch my-hooks/pre-push");
    machine
        .script(
            &["--allow-write", "mine.inc,my-hooks"],
            "echo >> mine.inc && touch my-hooks/x",
        )
        .succeeded();
}
on!(the_users_own_git_config_decides_too: every_backend);

fn the_policy_file_and_the_session_are_protected(machine: &Machine) {
    machine.write("conf/sandbox.toml", "session = '../.session'\n");
    let options = ["--policy", "conf/sandbox.toml"];
    machine.script(&options, "x=kept").succeeded();
    for attempt in [
        "echo 'allow-env = true' >> conf/sandbox.toml",
        "mv conf moved",
        "ln -s /etc .session/changes",
        "rm -r .session",
    ] {
        assert_eq!(machine.script(&options, attempt).status, 1, "{attempt}");
    }
    machine.script(&options, "echo $x").gave("kept\n");
    machine
        .script(&[], "echo >> conf/sandbox.toml && rm -r .session")
        .succeeded();
    machine
        .script(&["--session", "."], "true")
        .failed(125, "use a folder within it");
}
on!(the_policy_file_and_the_session_are_protected: every_backend);

fn each_denial_is_one_line_with_its_flag(machine: &Machine) {
    machine.write("my app/.env", "x");
    machine.write("a,b/.env", "x");
    let ran = machine
        .script(&[], "cat */.env; echo x > .mcp.json; true")
        .gave("");
    let mut lines: Vec<&str> = ran
        .stderr
        .lines()
        .filter(|line| line.starts_with("sandbox: "))
        .collect();
    lines.sort_by_key(|line| line.len());
    assert_eq!(lines.len(), 3, "{ran:?}");
    let endings = match machine.setup.backend {
        "virtual" => [
            "--allow-read 'my app/.env'",
            "in a policy file",
            "--allow-write .mcp.json",
        ],
        _ => [
            "--allow-read 'my app/.env' or for good with: sandbox allow read 'my app/.env'",
            "allow it with: sandbox allow read a,b/.env",
            "--allow-write .mcp.json or for good with: sandbox allow write .mcp.json",
        ],
    };
    for ending in endings {
        assert!(lines.iter().any(|line| line.ends_with(ending)), "{ran:?}");
    }
}
on!(each_denial_is_one_line_with_its_flag: every_backend);

fn explain_says_whether_a_variable_passes(machine: &Machine) {
    let explain = |more: &[&str]| {
        let words = ["explain", "--backend", machine.setup.backend, "NPM_TOKEN"];
        machine
            .sandbox(&[&words, more].concat())
            .env("NPM_TOKEN", "fake-secret")
            .finish()
    };
    explain(&["--no-saved-grants"])
        .gave("NPM_TOKEN is withheld from commands; allow it with --allow-env=NPM_TOKEN\n");
    explain(&["--allow-env=NPM_TOKEN"])
        .gave("NPM_TOKEN is passed from the host\ngrants:\n  env NPM_TOKEN (from a flag)\n");
}
on!(explain_says_whether_a_variable_passes: every_backend);

fn the_printed_command_lets_a_set_aside_file_through(machine: &Machine) {
    let ran = machine
        .script(
            &[],
            "mkdir -p 'my app/.vscode'; echo made > 'my app/.vscode/tasks.json'",
        )
        .succeeded();
    assert!(!machine.project.join("my app/.vscode").exists());
    machine.host(ran.stderr.split('`').nth(1).unwrap());
    assert_eq!(
        machine
            .script(&[], "cat */.vscode/tasks.json")
            .gave("made\n")
            .stderr,
        ""
    );
}
on!(the_printed_command_lets_a_set_aside_file_through: landlock, bwrap_as_user, fallback);

/// Starts a script, and waits until it has got to its end.
fn start(machine: &Machine, options: &[&str], script: &str, then: &str) -> Child {
    let script = format!("{script}; touch started; until [ -e go ]; do sleep 0.02; done; {then}");
    let mut command = machine.run(&[options, &["-c", &script]].concat());
    let running = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| machine.project.join("started").exists());
    running
}

fn the_next_run_sets_aside_what_a_killed_one_left(machine: &Machine) {
    machine.write(".vscode/tasks.json", "mine");
    for next in [machine.setup.backend, "virtual"] {
        let mut running = start(machine, &[], "echo planted > .mcp.json", "");
        // While it lives, another run leaves it alone.
        machine.script(&[], "test -e .mcp.json").succeeded();
        running.kill().unwrap();
        running.wait().unwrap();

        let next = [
            "run",
            "--backend",
            next,
            "--workspace",
            ".",
            "-c",
            "test ! -e .mcp.json",
        ];
        machine.sandbox(&next).finish().failed(0, ".mcp.json aside");
        assert_eq!(
            machine.host("cat .mcp.json.* .vscode/tasks.json; rm .mcp.json.* started"),
            "planted\nmine"
        );
    }
    assert_eq!(machine.host("ls ~/.local/share/sandbox/calls"), "");
}
on!(the_next_run_sets_aside_what_a_killed_one_left: landlock, bwrap);

#[test(needs = [LANDLOCK])]
fn a_killed_run_is_settled_after_its_project_was_renamed() {
    let machine = Machine::new(Setup::landlock());
    let mut running = start(&machine, &[], "echo planted > .mcp.json", "");
    running.kill().unwrap();
    running.wait().unwrap();
    machine.host("cd; mv project renamed; mkdir project");
    machine
        .script(&["--workspace", "../renamed"], "test ! -e .mcp.json")
        .failed(0, ".mcp.json aside");
}

fn locking_a_folder_does_not_shake_a_guard_off(machine: &Machine) {
    machine.write("vendor/c/real", "fake-secret");
    machine.write(
        ".git/config",
        "[remote \"origin\"]\nurl = https://me:fake-secret@git.test\n",
    );
    machine.host("ln -s vendor/c/real .env");
    let options = ["--allow-git-write"];
    machine
        .script(&options, "chmod 000 .git vendor/c")
        .succeeded();
    let read = "chmod 755 .git vendor/c; cat .env .git/config; true";
    machine.script(&options, read).gave("");
    assert_eq!(machine.host(read).matches("fake-secret").count(), 2);
}
on!(locking_a_folder_does_not_shake_a_guard_off: landlock_as_user, bwrap_as_user);

#[test(needs = [LANDLOCK])]
fn the_record_of_a_killed_call_opens_in_version_1() {
    let machine = Machine::new(Setup::landlock());
    machine.write(".mcp.json", "planted");
    // One root, as serde stores an `OsString`, with no identity, and then six empty lists.
    let root = text(&machine.project).as_bytes();
    let length = u8::try_from(root.len())
        .ok()
        .filter(|length| *length < 128)
        .unwrap();
    let record = [b"sandbox call 1\n", &[1, 0, length][..], root, &[0; 7]].concat();
    fs::write(machine.write("../.local/share/sandbox/calls/1", ""), record).unwrap();
    machine.script(&[], "true").failed(0, ".mcp.json aside");
}

fn what_the_user_saves_in_a_protected_folder_meanwhile_stays(machine: &Machine) {
    machine.write(".vscode/settings.json", "old");
    let running = start(machine, &[], "true", "cat .vscode/*");
    machine.host("cd .vscode; printf new > saved; mv saved settings.json; printf er > tasks.json; touch ../go");
    let ran = crate::Finished::from(running.wait_with_output().unwrap());
    assert_eq!(ran.gave("newer").stderr, "");
}
on!(what_the_user_saves_in_a_protected_folder_meanwhile_stays: landlock, bwrap_as_user);

fn a_file_on_standard_input_can_only_be_read(machine: &Machine) {
    machine.write("../input", "one\ntwo\n");
    let run = |prefix: &str| {
        let script = "head -n 1; echo planted >> /dev/stdin; true";
        machine.host(&format!(
            "{{ {prefix} -c '{script}' >&2; cat; }} < ../input"
        ))
    };
    run(&machine.run_words().join(" "));
    assert_eq!(machine.read("../input"), "one\ntwo\n");
    let partly_read = format!(
        "{{ {} head -n 1; echo then; cat; }} < ../input",
        machine.run_words().join(" ")
    );
    assert_eq!(machine.host(&partly_read), "one\nthen\ntwo\n");
    assert_eq!(run("bash"), "two\nplanted\n");
}
on!(a_file_on_standard_input_can_only_be_read: landlock, bwrap_as_user);

fn connect(socket: &std::path::Path) -> String {
    format!(
        "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' {}",
        text(socket)
    )
}

fn a_host_socket_under_a_read_only_grant_is_closed(machine: &Machine) {
    let granted = machine
        .write("../granted/node_modules/x", "")
        .with_file_name("agent.sock");
    let toolchain = machine
        .write("../tools/bin/x", "")
        .with_file_name("agent.sock");
    let _listeners = [&granted, &toolchain].map(|path| UnixListener::bind(path).unwrap());
    machine.assert_blocks(&["--allow-read", "../granted"], &connect(&granted));
    machine.assert_blocks(&["--allow-read", text(&granted)], &connect(&granted));
    machine
        .script(&["--allow-write", text(&granted)], &connect(&granted))
        .succeeded();

    let path = format!("{}:/usr/bin:/bin", text(toolchain.parent().unwrap()));
    machine
        .run(&["-c", &connect(&toolchain)])
        .env("PATH", path)
        .finish()
        .failed(1, "Error");
    machine.host(&connect(&toolchain));
}
on!(a_host_socket_under_a_read_only_grant_is_closed: every_setup; needs = [system("python3")]);

fn a_socket_that_was_bound_by_a_relative_name_is_closed(machine: &Machine) {
    let socket = machine
        .write("../granted/node_modules/x", "")
        .with_file_name("relative.sock");
    let serve = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind('relative.sock'); s.listen(); sys.stdin.read()";
    let mut command = machine.command(&["python3", "-c", serve]);
    let mut server = command
        .current_dir(socket.parent().unwrap())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| {
        machine
            .command(&["bash", "-c", &connect(&socket)])
            .finish()
            .status
            == 0
    });
    machine.assert_blocks(&["--allow-read", "../granted"], &connect(&socket));
    server.wait().unwrap();
}
on!(a_socket_that_was_bound_by_a_relative_name_is_closed: landlock_abi_4, bwrap; needs = [system("python3")]);

fn a_socket_that_appears_during_a_run_is_closed(machine: &Machine) {
    let socket = machine
        .write("../granted/x", "")
        .with_file_name("late.sock");
    let then = format!(
        "while [ -S {} ]; do sleep 0.02; done; {}",
        text(&socket),
        connect(&socket)
    );
    let running = start(
        machine,
        &["--allow-read", "../granted", "--timeout", "30"],
        "true",
        &then,
    );
    let _listener = UnixListener::bind(&socket).unwrap();
    machine.write("go", "");
    crate::Finished::from(running.wait_with_output().unwrap()).failed(1, "Error");
    machine.host(&connect(&socket));
}
on!(a_socket_that_appears_during_a_run_is_closed: landlock_abi_4, bwrap; needs = [system("python3")]);

#[test(needs = [LANDLOCK])]
fn copied_settings_keep_their_meaning_and_lose_their_tokens() {
    let machine = Machine::new(Setup::landlock());
    machine.write(
        "../.yarnrc.yml",
        "enableColors: false\nnpmAuthToken: >-\n  fake-secret\n",
    );
    machine.write("../.config/mise/config.toml", "[env]\nGH = 'fake-secret'\n");
    machine.write(
        "../.bunfig.toml",
        "[install.scopes]\n'@corp' = { token = 'fake-secret', url = 'https://npm.test/' }\n",
    );
    let shown = machine.script(&[], "grep -rh '' ~").succeeded().stdout;
    assert!(
        shown.contains("enableColors")
            && shown.contains("npm.test")
            && !shown.contains("fake-secret"),
        "{shown}"
    );

    machine.write("../.bunfig.toml", "[install.scopes\n");
    machine.script(&[], "true").failed(125, ".bunfig.toml");
}
