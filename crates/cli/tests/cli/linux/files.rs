//! Files and variables: what shows, what is hidden, and what lasts.

use std::os::unix::net::UnixListener;
use std::process::Stdio;

use super::machine::{Finish, Machine, SYSTEM_BWRAP, text, wait_until};

fn only_the_workspace_is_in_reach(machine: &Machine) {
    let notes = machine.write("../notes.txt", "private");
    machine
        .script(&[], "echo kept > made; echo x > \"$TMPDIR/scratch\"")
        .succeeded();
    assert_eq!(machine.read("made"), "kept\n");
    machine.assert_blocks(&[], &format!("cat {}", text(&notes)));
    machine.assert_blocks(&[], &format!("ln -sf {} link && cat link", text(&notes)));
    machine.assert_blocks(&["--workspace", ".:ro"], "touch made-too");
    assert_eq!(machine.host("ls -A \"$TMPDIR\""), "");
}
on!(only_the_workspace_is_in_reach: every_setup);

fn root_cannot_use_its_ownership(machine: &Machine) {
    let fake = machine.write("../shadow", "fake-secret");
    let outer = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--ro-bind",
        text(&fake),
        "/etc/shadow",
    ];
    let read = ["sh", "-c", "cat /etc/shadow; true"];
    machine
        .command_within(&outer, &read)
        .finish()
        .gave("fake-secret");
    machine
        .command_within(&outer, &[&machine.run_words()[..], &read].concat())
        .finish()
        .gave("");
    machine
        .script(&[], "grep CapEff /proc/self/status")
        .gave("CapEff:\t0000000000000000\n");
    if machine.setup.has_namespaces {
        machine
            .script(&[], "! test -w /proc/sys/kernel/hostname && ! test -w /usr")
            .succeeded();
    }
}
on!(root_cannot_use_its_ownership: landlock, fallback; needs = [SYSTEM_BWRAP]);

fn secret_files_are_masked_at_any_depth(machine: &Machine) {
    for path in [
        ".env",
        "a/b/.env.production",
        "node_modules/x/.env",
        "config/real",
        ".env.example",
    ] {
        machine.write(path, "x");
    }
    machine.host("ln -s config/real .env.local");
    let read_all = "cat .env a/b/.env.production .env.local config/real";
    machine.script(&[], read_all).gave("");
    machine.script(&["--allow-env"], read_all).gave("xxxx");
    machine
        .script(&[], "cat .env.example node_modules/x/.env")
        .gave("xx");
    machine
        .script(
            &[],
            "! echo y > .env && ! mv .env moved && ! ln .env linked",
        )
        .succeeded();

    machine.script(&[], "chmod 300 a").succeeded();
    machine
        .script(&[], "chmod 700 a; cat a/b/.env.production; true")
        .gave("");
    assert_eq!(
        machine.host("chmod 700 a; cat .env a/b/.env.production"),
        "xx"
    );
}
on!(secret_files_are_masked_at_any_depth: setups_with_mounts);

fn saving_a_secret_file_stops_the_command(machine: &Machine) {
    machine.write(".env", "old");
    let running = machine
        .run(&["-c", "touch started; sleep 100"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| machine.project.join("started").exists());
    machine.host("echo new > saved; mv saved .env");
    let output = running.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains(".env: it was replaced"),
        "{output:?}"
    );
}
on!(saving_a_secret_file_stops_the_command: landlock, bwrap_as_user);

fn secret_variables_are_withheld(machine: &Machine) {
    let show = |options: &[&str]| {
        let mut command = machine.run(
            &[
                options,
                &["-c", "echo $EDITOR,$NPM_TOKEN,$SSH_AUTH_SOCK,$DATABASE_URL"],
            ]
            .concat(),
        );
        command
            .envs([
                ("EDITOR", "vi"),
                ("NPM_TOKEN", "a"),
                ("SSH_AUTH_SOCK", "b"),
                ("DATABASE_URL", "pg://u:p@db"),
            ])
            .finish()
    };
    let ordinary = if machine.setup.backend == "landlock" {
        "vi"
    } else {
        ""
    };
    show(&[]).gave(&format!("{ordinary},,,\n"));
    show(&["--allow-env=NPM_TOKEN"]).gave(&format!("{ordinary},a,,\n"));
    show(&["--allow-env"]).gave("vi,a,b,pg://u:p@db\n");

    // The sandbox's own parent has them all.
    let search = "cat /proc/$PPID/environ 2>/dev/null | grep -c fake-secret; true";
    machine
        .run(&["-c", search])
        .env("NPM_TOKEN", "fake-secret")
        .finish()
        .gave("0\n");
    let unconfined = ["sh", "-c", "sh -c \"$0\"; true", search];
    machine
        .command(&unconfined)
        .env("NPM_TOKEN", "fake-secret")
        .finish()
        .gave("1\n");
}
on!(secret_variables_are_withheld: every_setup);

fn no_grant_uncovers_credentials(machine: &Machine) {
    let key = machine.write("../.ssh/id_ed25519", "fake-secret");
    let notes = machine.write("../notes.txt", "granted");
    let home = format!("{0}:{0}", text(&machine.home));
    machine
        .script(&["--mount", &home], &format!("cat {}", text(&notes)))
        .gave("granted");
    machine.assert_blocks(&["--mount", &home], &format!("cat {}", text(&key)));
    machine
        .script(&["--mount", &format!("{0}:{0}", text(&key))], "true")
        .failed(125, "holds credentials");
    for workspace in ["/", ".."] {
        machine
            .script(&["--workspace", workspace], "true")
            .failed(125, "run from the project's folder");
    }
}
on!(no_grant_uncovers_credentials: every_setup);

fn a_writable_grant_reaches_neither_credentials_nor_locks(machine: &Machine) {
    let home = format!("{}:/granted:rw", text(&machine.home));
    machine.write("../.password-store/.git/config", "fake-secret");
    machine
        .script(&["--mount", &home], "ls -A /granted/.password-store")
        .gave("");
    let attempts =
        "cd /granted; touch allowed && ! mkdir -p .local/share/sandbox/locks && ! mv .local moved";
    machine.script(&["--mount", &home], attempts).succeeded();
    machine
        .host("test -e ../allowed; mkdir -p ../.local/share/sandbox/locks; mv ../.local ../moved");
}
on!(a_writable_grant_reaches_neither_credentials_nor_locks: landlock_as_user, bwrap);

fn a_host_socket_in_the_workspace_is_closed(machine: &Machine) {
    let _listener = UnixListener::bind(machine.project.join("service.sock")).unwrap();
    machine.assert_blocks(
        &[],
        "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"service.sock\")'",
    );
    drop(UnixListener::bind(machine.project.join("stale.sock")).unwrap());
    wait_until(|| machine.script(&[], "rm stale.sock").status == 0);
}
on!(a_host_socket_in_the_workspace_is_closed: every_setup; needs = [system("python3")]);

fn each_project_keeps_a_private_home(machine: &Machine) {
    machine.write(
        "../.npmrc",
        "registry=https://npm.test/\n//npm.test/:_authToken=fake-secret\n",
    );
    machine.write("../other/file", "");
    machine
        .script(&[], "cat ~/.npmrc; echo cached > ~/cache")
        .gave("registry=https://npm.test/\n");
    machine.script(&[], "cat ~/cache").gave("cached\n");
    machine
        .script(&["--workspace", "../other"], "test ! -e ~/cache")
        .succeeded();
    assert!(!machine.home.join("cache").exists());

    // A link in the private home must not turn the next copy of the settings against the user's files.
    let victim = machine.write("../victim", "intact");
    machine
        .script(&[], &format!("ln -sf {} ~/.npmrc", text(&victim)))
        .succeeded();
    machine
        .script(&[], "cat ~/.npmrc")
        .gave("registry=https://npm.test/\n");
    assert_eq!(machine.read("../victim"), "intact");
}
on!(each_project_keeps_a_private_home: landlock_setups);

fn a_certificate_that_the_settings_name_shows(machine: &Machine) {
    let certificate = machine.write("../certificates/company.pem", "public");
    let read = format!("cat {}", text(&certificate));
    machine.assert_blocks(&[], &read);
    machine.write("../.npmrc", &format!("cafile={}\r\n", text(&certificate)));
    machine.script(&[], &read).gave("public");
}
on!(a_certificate_that_the_settings_name_shows: landlock);

fn toolchains_in_home_are_read_only(machine: &Machine) {
    machine.write(
        "../elsewhere/versions/v1/bin/managed",
        "#!/bin/sh\necho managed\n",
    );
    machine.write(
        "../apps/tool/bin/linked",
        "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"\n",
    );
    machine.write("../apps/tool/lib/data", "linked\n");
    let secret = machine.write("../documents/secret", "x");
    machine.host(
        "cd; chmod +x elsewhere/versions/v1/bin/* apps/tool/bin/*; ln -s elsewhere .nvm
         mkdir -p .local/bin; ln -s ~/apps/tool/bin/linked .local/bin; ln -s ~/documents project/planted",
    );
    let path = format!(
        "{0}/.nvm/versions/v1/bin:{0}/.local/bin:{0}/project/planted:{0}:/usr/bin:/bin",
        text(&machine.home)
    );
    let script = format!(
        "managed; linked; ! touch \"$NVM_DIR/x\" && ! cat {}",
        text(&secret)
    );
    machine
        .run(&["-c", &script])
        .env("PATH", path)
        .finish()
        .gave("managed\nlinked\n");
}
on!(toolchains_in_home_are_read_only: landlock_setups);

fn a_mount_leaves_nothing_in_the_workspace(machine: &Machine) {
    let data = machine.write("../data.txt", "data");
    let workspace = if machine.setup.backend == "bwrap" {
        "/workspace"
    } else {
        text(&machine.project)
    };
    let mount = format!("{}:{workspace}/data.txt", text(&data));
    machine
        .script(&["--mount", &mount], "true")
        .failed(125, "create it first");
    machine
        .script(&["--mount", &mount, "--workspace", ".:ro"], "cat data.txt")
        .gave("data");
    machine
        .script(
            &["--mount", &format!("{}:/usr/share/new/data", text(&data))],
            "cat /usr/share/new/data",
        )
        .gave("data");
    assert_eq!(machine.host("ls -A"), "");
}
on!(a_mount_leaves_nothing_in_the_workspace: landlock_as_user, bwrap);
