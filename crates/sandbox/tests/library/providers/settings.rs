//! Where a provider may be mounted, and how it is told of.

use sandbox::tools::Tool;
use sandbox::{Access, Builder, CancelHandle, Config, Key, Permissions, Remedy, Sandbox};
use serde_json::json;

use super::{Store, builder, mounted};
use crate::{assert_mentions, from_json, printed};

#[test]
fn a_bad_place_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (guest, access, problem) in [
        ("relative", Access::ReadOnly, "must be absolute"),
        ("/", Access::ReadOnly, "below `/`"),
        ("/a/../b", Access::ReadOnly, "free of `..`"),
        ("/other", Access::Overlay, "cannot be an overlay"),
        ("/data/", Access::ReadOnly, "would hold the mount at /data"),
        (
            "/data/in",
            Access::ReadOnly,
            "would hold the mount at /data/in",
        ),
        (
            "/mnt/host",
            Access::ReadOnly,
            "would hold the mount at /mnt/host",
        ),
        (
            "/mnt",
            Access::ReadOnly,
            "would hold the mount at /mnt/host",
        ),
    ] {
        let config = Config::new().mount(folder.path(), "/mnt/host", Access::ReadOnly);
        let builder = builder(config, Store::with(&[])).provider(guest, Store::with(&[]), access);
        assert_mentions(builder.open().unwrap_err(), problem);
    }
}

#[test]
fn real_programs_refuse_a_provider() {
    for (config, remedy) in [
        (
            json!({"backend": "landlock"}),
            Remedy::set(Key::Backend, "virtual"),
        ),
        (
            json!({"backend": "bwrap"}),
            Remedy::set(Key::Backend, "virtual"),
        ),
        (
            json!({"host-command": ["make"]}),
            Remedy::Unset {
                key: Key::HostCommand,
            },
        ),
    ] {
        let error = builder(from_json(config), Store::with(&[]))
            .open()
            .unwrap_err();
        assert_eq!(error.remedies(), [remedy]);
    }
}

#[test]
fn forks_share_a_provider_and_a_snapshot_holds_none() {
    let store = Store::with(&[("d/f", "x")]);
    let mut sandbox = mounted(&store);
    printed(
        sandbox.try_fork().unwrap().as_mut(),
        "echo forked > /data/d/f",
    );
    assert_eq!(printed(&mut sandbox, "cd /data/d; cat f"), "forked\n");

    let snapshot = sandbox.snapshot().unwrap();
    let mut restored = builder(Config::new(), store)
        .restore(&*snapshot)
        .open()
        .unwrap();
    assert_eq!(printed(&mut restored, "cat f"), "forked\n");
    let plain = Builder::new(Config::new(), Permissions::all()).restore(snapshot);
    printed(&mut plain.open().unwrap(), "[ ! -e /data ]");
}

#[test]
fn files_move_between_two_providers() {
    let (first, second) = (Store::with(&[("d/f", "x")]), Store::flat(&[]));
    let builder = builder(Config::new(), first.clone());
    let builder = builder.provider("/mnt/second", second.clone(), Access::ReadWrite);
    printed(&mut builder.open().unwrap(), "mv /data/d /mnt/second");
    assert_eq!(
        (first.paths(), second.paths()),
        (vec![], vec!["d/f".into()])
    );
}

#[test]
fn the_user_and_the_model_are_told_of_it_and_the_tools_work_in_it() {
    let store = Store::with(&[]);
    let mut sandbox = mounted(&store);
    assert_mentions(
        sandbox.explain(None).unwrap(),
        "writable  /data (a provider's mount)",
    );
    assert_mentions(Tool::Bash.description(&sandbox), "\n/data ");
    let mut call = |tool: Tool, arguments| {
        let arguments = serde_json::from_value(arguments).unwrap();
        tool.call(&mut sandbox, arguments, &CancelHandle::new())
            .unwrap()
            .text
    };
    call(
        Tool::WriteFile,
        json!({"path": "/data/d/f", "content": "old\n"}),
    );
    call(
        Tool::EditFile,
        json!({"path": "/data/d/f", "old_text": "old", "new_text": "new"}),
    );
    assert_mentions(call(Tool::ReadFile, json!({"path": "/data/d/f"})), "new");
    assert_eq!(store.text("d/f").unwrap(), "new\n");
}

#[test]
fn the_virtual_backend_alone_takes_both_kinds_of_files() {
    let builder = vbash::Vbash::builder()
        .provider(
            "/data",
            Store::with(&[("f", "provided\n")]),
            Access::ReadOnly,
        )
        .lazy_file("lazy", || Ok(b"lazy\n".to_vec()));
    let mut bash = builder.clone().build().unwrap();
    assert_eq!(
        printed(&mut bash, "cat /data/f lazy; rm lazy; cd /"),
        "provided\nlazy\n"
    );
    assert_mentions(bash.unmount("/data").unwrap_err(), "cannot be unmounted");
    let mut restored = builder.restore(&bash.snapshot().unwrap()).unwrap();
    assert_eq!(
        printed(&mut restored, "cat /data/f ~/lazy"),
        "provided\nlazy\n"
    );
}
