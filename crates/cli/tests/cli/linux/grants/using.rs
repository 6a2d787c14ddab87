//! Saved grants in runs, in remedies and in `explain`.

use super::{allow, cli, listing, paste};
use crate::linux::machine::{Finish, Machine, text};
use crate::linux::server::Server;

const REPOSITORY: &str = "git init -q; git config user.name A; git config user.email a@a.test";

fn grants_hold_for_their_project_alone(machine: &Machine) {
    let server = Server::start();
    machine.write(".env", "masked ");
    let near = machine.write("../sibling/a", "near ");
    let other = machine.write("../other/package.json", "{}");
    allow(machine, &["net", &server.address]);
    allow(machine, &["read", ".env", "../sibling"]);
    allow(machine, &["--global", "env", "APP_TOKEN"]);

    let script = format!(
        "cat .env {}; curl -sf {}; echo \" $APP_TOKEN\"",
        text(&near),
        server.url()
    );
    let run = |options: &[&str]| {
        let mut command = machine.run(&[options, &["-c", &script]].concat());
        command.env("APP_TOKEN", "fake").finish()
    };
    run(&[]).gave("masked near hello fake\n");
    run(&["--allow-net-out=a.test", "--allow-env=B"]).gave("masked near hello fake\n");
    run(&["--offline"]).gave("masked near  fake\n");
    run(&["--deny", ".env"]).gave("near hello fake\n");
    run(&["--no-saved-grants"]).gave(" \n");
    run(&["--workspace", text(other.parent().unwrap())]).gave(" fake\n");

    let on_virtual = ["run", "--workspace", ".", "-c", "cat .env"];
    let ran = cli(machine, &on_virtual).gave("");
    assert!(!ran.stderr.contains("sandbox allow"), "{ran:?}");
}
on!(grants_hold_for_their_project_alone: landlock_as_user, bwrap; needs = [system("curl")]);

fn a_saved_write_grant_yields_to_the_workspaces_access(machine: &Machine) {
    let file = machine.write("out/file", "old");
    allow(machine, &["write", "out", "~"]);
    let script = format!("echo a > out/file; echo b > {}; true", text(&file));
    for workspace in [".:ro", ".:overlay"] {
        machine
            .script(&["--workspace", workspace], &script)
            .succeeded();
        assert_eq!(machine.read("out/file"), "old", "{workspace}");
    }
    machine.script(&[], &script).succeeded();
    assert_eq!(machine.read("out/file"), "b\n");
}
on!(a_saved_write_grant_yields_to_the_workspaces_access: landlock_as_user, bwrap);

fn a_path_that_has_changed_neither_stops_a_run_nor_widens(machine: &Machine) {
    machine.write("../gone/a", "");
    machine.write("config/.env", "granted");
    machine.write("private/.env", "other secret");
    let diary = machine.write("../diary", "dear diary");
    machine.write("data", "");
    allow(machine, &["read", "../gone", "config/.env", "data"]);
    machine.host("rm -r ../gone config data; ln -s private config; ln -s ../diary data");

    let script = format!("cat config/.env data {}; echo ran", text(&diary));
    let ran = machine.script(&[], &script).gave("ran\n");
    let warnings = ran
        .stderr
        .lines()
        .filter(|line| line.contains("has become a link"));
    assert_eq!(paste(machine, &Vec::from_iter(warnings).join("\n")), 2);
    cli(machine, &["revoke", "read", "../gone"]).succeeded();
    assert!(!listing(machine).contains("read"));
}
on!(a_path_that_has_changed_neither_stops_a_run_nor_widens: landlock_as_user, bwrap);

fn each_denial_ends_in_the_line_that_fixes_it(machine: &Machine) {
    machine.host(REPOSITORY);
    machine.write("a, b's/.env", "one ");
    machine.write("-x/.env", "two ");
    let server = Server::start();
    let script = format!(
        "cat \"a, b's/.env\" ./-x/.env; curl -sf --noproxy '' {}; git commit -q --allow-empty -m a",
        server.url()
    );
    let denied = machine.script(&[], &script);
    assert!(denied.stderr.contains(&server.grant()), "{denied:?}");
    assert_eq!(paste(machine, &denied.stderr), 4, "{denied:?}");
    let allowed = machine.script(&[], &script).gave("one two hello");
    assert_eq!(allowed.stderr, "");
}
on!(each_denial_ends_in_the_line_that_fixes_it: landlock_as_user, bwrap; needs = [system("curl"), system("git")]);

fn the_line_fits_the_run(machine: &Machine) {
    machine.write("../other/.env", "other");
    let elsewhere = ["--workspace", "../other"];
    assert_eq!(
        paste(machine, &machine.script(&elsewhere, "cat .env").stderr),
        1
    );
    machine.script(&elsewhere, "cat .env").gave("other");

    // Saving would not help these.
    machine.write(".env", "own");
    for option in ["--no-saved-grants", "--deny=.env"] {
        let ran = machine.script(&[option], "cat .env");
        assert!(ran.stderr.ends_with("--allow-read .env\n"), "{ran:?}");
    }
}
on!(the_line_fits_the_run: landlock);

fn a_shim_uses_them_and_names_no_flag(machine: &Machine) {
    machine.write(".env", "shown");
    cli(machine, &["shim", "install"]).succeeded();
    let script =
        r#"PATH=~/.local/share/sandbox/shims:$PATH; python3 -c 'print(open(".env").read())'"#;
    let denied = machine.command(&["bash", "-c", script]).finish().gave("\n");
    let line = "secret file; allow it with: sandbox allow read .env\n";
    assert!(denied.stderr.ends_with(line), "{denied:?}");
    paste(machine, &denied.stderr);
    assert_eq!(machine.host(script), "shown\n");
}
on!(a_shim_uses_them_and_names_no_flag: landlock; needs = [system("python3")]);

fn one_line_accepts_the_gaps_for_good(machine: &Machine) {
    let refused =
        cli(machine, &["run", "true"]).failed(125, "sandbox allow --global gap isolation");
    assert_eq!(paste(machine, &refused.stderr), 1);
    cli(machine, &["run", "true"]).succeeded();
}
on!(one_line_accepts_the_gaps_for_good: fallback);

fn explain_names_each_origin_and_fix(machine: &Machine) {
    for name in ["flag", "file", "own", "all", "none"] {
        machine.write(&format!("../{name}/a"), "");
    }
    machine.write("../.ssh/id_rsa", "fake");
    machine.write("policy.toml", "allow-read = ['../file']");
    allow(machine, &["read", "../own"]);
    allow(machine, &["--global", "read", "../all"]);
    allow(machine, &["net", "*.a.test"]);
    allow(machine, &["--global", "env", "APP_TOKEN"]);
    let explain = |words: &[&str]| {
        let options = ["explain", "--policy=policy.toml", "--allow-read=../flag"];
        cli(machine, &[&options, words].concat()).succeeded().stdout
    };

    let whole = explain(&[]);
    for (subject, origin) in [
        ("../flag/a", "/flag (from a flag)"),
        ("../file/a", "/file (from the policy file policy.toml)"),
        ("../own/a", "/own (saved for this project)"),
        ("../all/a", "/all (global, saved for all projects)"),
        ("x.a.test", "net '*.a.test' (saved for this project)"),
        ("APP_TOKEN", "env APP_TOKEN (global"),
    ] {
        let one = explain(&[subject]);
        assert!(
            whole.contains(origin) && one.contains(origin),
            "{whole}\n{one}"
        );
        assert_eq!(one.lines().count(), 3, "{one}");
    }
    assert!(explain(&["--offline", "x.a.test"]).contains("not used, since the sandbox is offline"));
    assert!(!explain(&["~/.ssh/id_rsa"]).contains("allow it"));
    assert_eq!(paste(machine, &explain(&["../none"])), 1);
    assert!(explain(&["../none"]).contains("is read-only"));
}
on!(explain_names_each_origin_and_fix: landlock);
