//! What `allow` and `revoke` take, refuse and store.

use std::fs;
use std::process::Stdio;

use super::{allow, cli, global_file, listing, paste};
use crate::linux::machine::{Finish, Machine, text};

fn a_bad_value_is_refused_with_the_cause(machine: &Machine) {
    machine.write("../.ssh/id_rsa", "fake");
    machine.write("a", "");
    machine.write("new\nline", "");
    machine.host("ln -s .. up; ln -s /nowhere dangling");
    for (words, cause) in [
        (&["nett", "a.test"][..], "possible values"),
        (&["net"], "at least one HOST"),
        (
            &["net", "https://me:hunter2@a.test:8443/x"],
            "host alone: a.test:8443",
        ),
        (&["net", "good.test", "a.test:http"], "port"),
        (&["net", "5432"], "localhost:PORT"),
        (&["net", "a.test,"], "not a host"),
        (&["net", "*"], "not a host"),
        (&["token", "*.a.test"], "wildcard"),
        (&["env", "A=hunter2"], "name alone"),
        (&["env", "AWS_*"], "no `$` or wildcard"),
        (&["gap", "isolaton"], "the gaps are isolation"),
        (&["git-write", "yes"], "takes no value"),
        (&["read", ".evn"], "does not exist"),
        (&["read", "a,a"], "put spaces"),
        (&["read", ""], "empty"),
        (&["read", "/"], "below `/`"),
        (&["read", "new\nline"], "control character"),
        (&["write", "../absent"], "does not exist"),
        (&["read", "~/.ssh/id_rsa"], "credentials"),
        (&["read", "up"], "a command could have made"),
        (&["write", "dangling"], "a command could have made"),
    ] {
        let refused = cli(machine, &[&["allow"], words].concat()).failed(125, cause);
        assert!(!refused.stderr.contains("hunter2"), "{refused:?}");
    }
    assert_eq!(listing(machine).matches("nothing is saved").count(), 2);
}
on!(a_bad_value_is_refused_with_the_cause: landlock);

fn paths_are_saved_whole_from_a_subfolder(machine: &Machine) {
    machine.write("package.json", "{}");
    machine.write("../notes", "home\n");
    machine.write("../odd/a, b's", "comma\n");
    machine.write("src/.env", "near\n");
    let sandbox = &machine.sandbox;
    machine.host(&format!(
        r#"echo bytes > ../odd/$'\xff'; cd src
        {sandbox} allow read .env '~/notes' "../../odd/a, b's" ../../odd/$'\xff'"#
    ));
    let script = "cat src/.env ../notes ../odd/*";
    machine
        .script(&[], script)
        .gave("near\nhome\ncomma\nbytes\n");

    // Each line of the listing is what `revoke` takes.
    for line in listing(machine)
        .lines()
        .filter(|line| line.starts_with(' '))
    {
        machine.host(&format!("{sandbox} revoke {line}"));
    }
    assert_eq!(machine.script(&[], script).stdout, "");
}
on!(paths_are_saved_whole_from_a_subfolder: landlock_as_user);

fn revoking_says_what_is_saved_where(machine: &Machine) {
    allow(machine, &["--global", "net", "a.test,b.test"]);
    allow(machine, &["net", "b.test:443", "C.test"]);
    cli(machine, &["revoke", "net", "c.test", "d.test"]).failed(125, "revoked nothing");
    cli(machine, &["revoke", "net", "c.test"]).succeeded();
    cli(machine, &["revoke", "net", "c.test"]).failed(125, "is not saved");

    let global = cli(machine, &["revoke", "net", "a.test"]).failed(125, "but for all projects");
    assert_eq!(paste(machine, &global.stderr), 1);
    let wider = cli(machine, &["revoke", "net", "b.test:443"]).failed(0, "is still saved");
    assert_eq!(paste(machine, &wider.stderr), 1);
    assert_eq!(listing(machine).matches("nothing is saved").count(), 2);

    let mut at_home = machine.sandbox(&["allow", "net", "a.test"]);
    let refused = at_home.current_dir(&machine.home).finish();
    refused.failed(125, "sandbox allow --global net a.test");
}
on!(revoking_says_what_is_saved_where: landlock);

fn concurrent_saves_lose_nothing(machine: &Machine) {
    let start = |number| {
        let mut command = machine.sandbox(&["allow", "net", &format!("h{number}.test")]);
        command.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut child in Vec::from_iter((0..24).map(start)) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(listing(machine).matches(".test").count(), 24);
}
on!(concurrent_saves_lose_nothing: landlock);

fn the_first_format_opens(machine: &Machine) {
    allow(machine, &["--global", "git-write"]);
    let fixture = include_str!("../../../fixtures/grants-v1.json");
    fs::write(global_file(machine), fixture).unwrap();
    let expected = r"saved for all projects:
  net '*.example.test:443'
  read /usr
  write $'/gone\xff' (it does not exist now)
  env APP_TOKEN (it is not set now)
  gap max-commands
  token registry.example.test
  git-write
";
    cli(machine, &["allow", "--global"]).gave(expected);
    let mut run = machine.run(&["printenv", "APP_TOKEN"]);
    run.env("APP_TOKEN", "fake").finish().gave("fake\n");
}
on!(the_first_format_opens: landlock);

fn a_damaged_or_newer_file_is_named_and_kept(machine: &Machine) {
    allow(machine, &["--global", "git-write"]);
    let file = global_file(machine);
    for (content, cause) in [
        ("", "damaged"),
        (
            r#"{"version": 1, "grants": [{"kind": "read", "value": "."}]}"#,
            "damaged",
        ),
        (r#"{"version": 2, "other": 1}"#, "newer release"),
    ] {
        fs::write(&file, content).unwrap();
        for words in [
            &["allow"][..],
            &["allow", "--global", "env", "A"],
            &["run", "true"],
        ] {
            cli(machine, words)
                .failed(125, cause)
                .failed(125, text(&file));
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
        cli(machine, &["run", "--no-saved-grants", "true"]).succeeded();
    }
}
on!(a_damaged_or_newer_file_is_named_and_kept: landlock);

fn allow_fails_inside_a_sandbox(machine: &Machine) {
    let sandbox = machine.sandbox.as_str();
    for start in ["", "env -u SANDBOX_ACTIVE"] {
        for words in ["allow --global net a.test", "revoke git-write", "allow"] {
            let script = format!("{start} {sandbox} {words}");
            let ran = machine.script(&["--allow-read", sandbox], &script);
            ran.failed(125, "inside a sandbox");
        }
    }
    allow(machine, &["--global", "net", "a.test"]);
}
on!(allow_fails_inside_a_sandbox: landlock_as_user, fallback, bwrap);

fn no_grant_reaches_the_saved_grants(machine: &Machine) {
    allow(machine, &["--global", "env", "MARK_OF_THE_FILE"]);
    let file = global_file(machine);
    let before = fs::read(&file).unwrap();
    let (file, home) = (text(&file), text(&machine.home));
    cli(machine, &["allow", "read", file]).failed(125, "own state");

    for wide in [format!("{home}/.local"), home.to_owned()] {
        allow(machine, &["write", &wide]);
        let script = format!(
            "cat {file} ~/.local/share/sandbox/grants/global
            echo >> {file}; echo >> ~/.local/share/sandbox/grants/global; rm -f {file}
            mv {home}/.local/share/sandbox {home}/.local/a; mv {home}/.local/share {home}/.local/b
            echo written > {home}/.local/proof && cat {home}/.local/proof"
        );
        let options: &[&str] = match machine.setup.backend {
            "virtual" => &["--allow-write", &wide],
            _ => &[],
        };
        machine.script(options, &script).gave("written\n");
        assert_eq!(fs::read(file).unwrap(), before);
    }
}
on!(no_grant_reaches_the_saved_grants: virtual_shell, landlock_as_user, bwrap);

fn a_link_to_the_state_cannot_be_replaced(machine: &Machine) {
    machine.host("mkdir ../.local ../../tmp/data; ln -s ../../tmp/data ../.local/share");
    allow(machine, &["write", "~/.local"]);
    let local = machine.home.join(".local");
    let script = format!("cd {}; rm share", text(&local));
    let options: &[&str] = match machine.setup.backend {
        "virtual" => &["--allow-write", "~/.local"],
        _ => &[],
    };
    machine.assert_blocks(options, &script);
}
on!(a_link_to_the_state_cannot_be_replaced: virtual_shell, landlock_as_user, fallback, bwrap);

fn without_mounts_no_saved_grant_opens_the_state(machine: &Machine) {
    allow(machine, &["--global", "gap", "credentials"]);
    allow(machine, &["write", "~/.local"]);
    let script = format!("echo >> {}", text(&global_file(machine)));
    let flagged = machine.script(&["--allow-write", "~/.local"], &script);
    flagged.failed(125, "cannot enforce");
    let saved = machine.assert_blocks(&[], &script);
    assert!(saved.stderr.contains("held back"), "{saved:?}");
}
on!(without_mounts_no_saved_grant_opens_the_state: fallback);
