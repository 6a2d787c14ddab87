//! The builder's setters, and the errors that keep a command from starting.

use std::fs;
use std::path::Path;
use std::process::Command;

use bwrap::blocking::build_command_wrap;
use bwrap::wrap::wrap_command;
use bwrap::{Bind, Builder, Error, Symlink};

use crate::folders::{Folders, printed};

#[test(needs = [BWRAP])]
fn every_setter_takes_effect() {
    let folders = Folders::new();
    folders.folder("workspace/build");
    folders.file("workspace/build/old", "");
    let builder = (folders
        .public_bot()
        .with_workspace_destination("/src")
        .with_writable_workspace(false))
    .with_home_destination("/me")
    .with_cache_destination("/var/cache/app")
    .with_read_only_mounts([Bind::new(folders.folder("replaced"), "/replaced")])
    .with_read_only_mounts([Bind::new(folders.folder("in"), "/in")])
    .with_writable_mounts([Bind::new(folders.folder("out"), "/out")])
    .with_tmpfs_overlays(["/src/build"])
    .with_file_overlays([Bind::new(folders.file("hosts", "overlay\n"), "/etc/hosts")])
    .with_symlinks([Symlink::new("/in", "/link")])
    .with_credential_files([Bind::new(
        folders.file("token", "fake\n"),
        "/me/.config/../.app/token",
    )])
    .with_env([("WORD", "a b\n$x")]);
    let script = r#"set -e; echo $PWD $HOME $XDG_CACHE_HOME "$WORD"; ls build; touch build/new /out/made; readlink /link
                    cat /etc/hosts ~/.app/token
                    ! test -w . && ! test -w /in && ! test -w ~/.app/token && ! test -e /replaced"#;
    assert_eq!(
        printed(&builder.build().unwrap(), script),
        "/src /me /var/cache/app/cache a b\n$x\n/in\noverlay\nfake\n"
    );
    assert!(
        folders.folder("out").join("made").exists()
            && !folders.folder("workspace/build").join("new").exists()
    );
}

#[test(needs = [BWRAP])]
fn without_a_visible_bash_commands_run_in_sh() {
    let folders = Folders::new();
    let bash = Path::new("/bin/bash").canonicalize().unwrap();
    let profile = folders
        .public_bot()
        .with_file_overlays([Bind::new(folders.file("empty", ""), bash)])
        .build()
        .unwrap();
    assert!(printed(&profile, "echo $0").ends_with("/sh\n"));
    assert!(printed(&folders.public_bot().build().unwrap(), "echo $0").ends_with("/bash\n"));
}

#[test(needs = [BWRAP])]
fn no_value_is_on_a_command_line() {
    let folders = Folders::new();
    let profile = folders
        .public_bot()
        .with_env([("TOKEN", "fake-secret")])
        .build()
        .unwrap();
    let script =
        r#"grep -l "$TOKEN" /proc/1/cmdline /proc/1/environ /proc/$$/cmdline; echo "$TOKEN$OUTER""#;
    assert_eq!(printed(&profile, script), "fake-secret\n");
    let wrapped = wrap_command(&profile, script, None).unwrap();
    assert!(!format!("{wrapped:?}{profile:?}").contains("fake-secret"));
    for _reused in 0..2 {
        let output = Command::new(wrapped.program())
            .args(wrapped.args())
            .env("OUTER", "fake-secret")
            .output()
            .unwrap();
        assert_eq!(output.stdout, b"fake-secret\n");
    }
}

#[test(needs = [BWRAP])]
fn bad_settings_fail_at_build() {
    let folders = Folders::new();
    let (file, folder) = (folders.file("file", ""), folders.folder("folder"));
    let mount = |source: &Path, destination| {
        folders
            .public_bot()
            .with_read_only_mounts([Bind::new(source, destination)])
    };
    for (builder, message) in [
        (
            Builder::public_bot(&file, &folder, &folder, None),
            "not a folder",
        ),
        (
            Builder::public_bot(&folder, folder.join("missing"), &folder, None),
            "home",
        ),
        (mount(&folder.join("missing"), "/data"), "No such file"),
        (mount(&folder, "data"), "absolute path"),
        (mount(&folder, "/data/.."), "below `/`"),
        (
            mount(&folder, "/workspace/"),
            "something else is mounted there",
        ),
    ] {
        assert!(
            matches!(builder.build(), Err(error @ Error::InvalidPath { .. }) if error.to_string().contains(message)),
            "{message}"
        );
    }
    let credential = |source: &Path, destination| {
        folders
            .public_bot()
            .with_credential_files([Bind::new(source, destination)])
            .build()
    };
    assert!(matches!(
        credential(&folder, "/home/sandbox/key"),
        Err(Error::CredentialNotAFile(_))
    ));
    for outside in [
        "/home/sandbox/../../etc/key",
        "/home/sandbox-other/key",
        "/home/sandbox",
        "key",
    ] {
        assert!(
            matches!(
                credential(&file, outside),
                Err(Error::CredentialDestination(_))
            ),
            "{outside}"
        );
    }
    assert!(matches!(
        folders.public_bot().with_env([("A=B", "")]).build(),
        Err(Error::InvalidVariable(_))
    ));
}

#[test(needs = [BWRAP])]
fn the_working_folder_is_checked_before_spawning() {
    let folders = Folders::new();
    let (profile, inner) = (
        folders.public_bot().build().unwrap(),
        folders.folder("workspace/inner"),
    );
    for (workdir, expected) in [
        (&*inner, "/workspace/inner\n"),
        ("inner".as_ref(), "/workspace/inner\n"),
        ("/tmp".as_ref(), "/tmp\n"),
    ] {
        assert_eq!(
            build_command_wrap(&profile, "pwd", Some(workdir))
                .unwrap()
                .output()
                .unwrap()
                .stdout,
            expected.as_bytes()
        );
    }
    for workdir in [
        "missing".as_ref(),
        &*folders.folder("unmounted"),
        &*folders.file("workspace/file", ""),
    ] {
        assert!(
            matches!(
                wrap_command(&profile, "pwd", Some(workdir)),
                Err(Error::InvalidWorkdir(_))
            ),
            "{workdir:?}"
        );
    }
}

#[test(needs = [BWRAP])]
fn a_failed_set_up_is_not_the_commands_status() {
    let folders = Folders::new();
    let profile = folders
        .public_bot()
        .with_read_only_mounts([Bind::new(folders.folder("data"), "/data")])
        .build()
        .unwrap();
    let wrapped = wrap_command(&profile, "exit 1", None).unwrap();
    let status = || {
        Command::new(wrapped.program())
            .args(wrapped.args())
            .output()
            .unwrap()
            .status
            .code()
    };
    let output = || {
        build_command_wrap(&profile, "exit 1", None)
            .unwrap()
            .output()
    };
    assert_eq!(
        (status(), output().unwrap().status.code()),
        (Some(1), Some(1))
    );

    fs::remove_dir(folders.folder("data")).unwrap();
    assert_eq!(status(), Some(125));
    assert!(matches!(output(), Err(Error::Setup(message)) if message.contains("data")));
}

#[test(needs = [BWRAP])]
fn a_planted_link_cannot_redirect_a_later_mount() {
    let folders = Folders::new();
    let mounts = [Bind::new(folders.folder("workspace/data"), "/data")];
    let profile = folders
        .public_bot()
        .with_read_only_mounts(mounts)
        .build()
        .unwrap();
    printed(
        &profile,
        &format!("rmdir data; ln -s {:?} data", folders.folder("private")),
    );
    let outcome = build_command_wrap(&profile, "true", None).unwrap().output();
    assert!(matches!(outcome, Err(Error::Setup(message)) if message.contains("symbolic link")));
}
