//! The folder that commands start in.

use std::fs;

use sandbox::{Access, Backend, Config, Permissions, Sandbox};

use crate::{assert_mentions, open, printed};

#[test(needs = [BWRAP, LANDLOCK])]
fn a_sandbox_outlives_the_folder_that_it_started_in() {
    for backend in [Backend::Virtual, Backend::Bwrap, Backend::Landlock] {
        let project = tempfile::tempdir().unwrap();
        fs::create_dir(project.path().join("sub")).unwrap();
        let mut config = Config::new()
            .backend(backend)
            .workspace(project.path(), Access::ReadWrite)
            .file("first", "text");
        config.cwd = Some("sub".into());
        let mut sandbox = open(config);
        assert!(project.path().join("sub/first").exists(), "{backend}");
        assert_eq!(printed(&mut sandbox, "cat first; cd ..; rm -r sub"), "text");

        sandbox.files().write(b"second", b"more").unwrap();
        assert_eq!(printed(&mut sandbox, "cat second"), "more");
    }
}

#[test(needs = [LANDLOCK])]
fn without_a_workspace_only_the_user_may_name_a_host_folder() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap();
    fs::write(path.join("private"), "").unwrap();
    let scratch = Config::new().backend(Backend::Landlock);
    printed(&mut open(scratch.clone()), "touch new");

    let config = scratch.start_in(&path);
    let shown = printed(&mut open(config.clone()), "pwd; ls -A; ! touch new");
    assert_eq!(shown, format!("{}\n", path.display()));
    let tenants = config.open(Permissions::new().allow_backend(Backend::Landlock));
    assert_mentions(tenants.err().unwrap(), "`cwd` names a folder within");
}
