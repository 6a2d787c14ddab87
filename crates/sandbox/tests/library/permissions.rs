//! A tenant's `Config` gets no more than the embedder permits.

use std::fs;
use std::time::Duration;

use sandbox::{
    Access, ByteSize, Config, Error, Exit, Key, Limit, Mount, Permissions, Resource, Sandbox,
};
use serde_json::{Value, json};

use crate::{SECRET_NAME, assert_mentions, from_json, printed, serve};

/// The key that `permissions` refuses in `config`.
#[track_caller]
fn refused_key(config: &Value, permissions: &Permissions) -> Key {
    let error = from_json(config.clone())
        .open(permissions.clone())
        .unwrap_err();
    let Error::NotPermitted { key, .. } = error else {
        panic!("{config}: {error}");
    };
    assert_mentions(error, &format!("`{key}`"));
    key
}

#[test]
fn each_key_that_reaches_the_host_is_refused_by_name() {
    for config in [
        json!({"backend": "landlock"}),
        json!({"preset": "trusted-maintenance"}),
        json!({"session": "."}),
        json!({"accept-gap": ["isolation"]}),
        json!({"workspace": ".:ro"}),
        json!({"mount": [".:/m"]}),
        json!({"allow-read": ["."]}),
        json!({"allow-write": ["."]}),
        json!({"max-disk": "9G"}),
        json!({"allow-net-out": true}),
        json!({"allow-net-out": ["a.test"]}),
        json!({"allow-env": true}),
        json!({"allow-env": [SECRET_NAME]}),
        json!({"allow-git-write": true}),
        json!({"host-command": ["sh"]}),
        json!({"timeout": "none"}),
        json!({"timeout": 31}),
        json!({"max-memory": "2G"}),
        json!({"max-processes": 257}),
        json!({"max-captured-output": "none"}),
    ] {
        let asked = config.as_object().unwrap().keys().next().unwrap();
        assert_eq!(refused_key(&config, &Permissions::new()).name(), asked);
    }
}

#[test]
fn only_a_permitted_variable_passes() {
    let permissions = Permissions::new().allow_env(SECRET_NAME);
    let mut sandbox = Config::new()
        .allow_env(SECRET_NAME)
        .open(permissions.clone())
        .unwrap();
    assert_eq!(printed(&mut sandbox, "echo $FAKE_TOKEN"), "fake-secret\n");

    let mut unasked = Config::new().open(permissions.clone()).unwrap();
    assert_eq!(printed(&mut unasked, "echo $FAKE_TOKEN"), "\n");
    for more in [json!(true), json!([SECRET_NAME, "PATH"])] {
        assert_eq!(
            refused_key(&json!({"allow-env": more}), &permissions),
            Key::AllowEnv
        );
    }
}

#[test]
fn only_a_permitted_host_is_reached() {
    let server = serve();
    let permissions = Permissions::new().allow_net_out(server.parse().unwrap());
    let config = from_json(json!({"allow-net-out": [server]}));
    let mut sandbox = config.open(permissions.clone()).unwrap();
    assert_eq!(printed(&mut sandbox, &format!("curl -s {server}")), "hello");

    for more in [json!(true), json!(["127.0.0.1"]), json!([server, "a.test"])] {
        assert_eq!(
            refused_key(&json!({"allow-net-out": more}), &permissions),
            Key::AllowNetOut
        );
    }
}

#[test]
fn a_name_under_a_permitted_wildcard_keeps_to_public_addresses() {
    let verdict = |permitted: &str| {
        let permissions = Permissions::new().allow_net_out(permitted.parse().unwrap());
        let config = from_json(json!({"allow-net-out": ["db.a.test"]}));
        let sandbox = config.open(permissions).unwrap();
        sandbox.explain(Some("db.a.test".as_ref())).unwrap()
    };
    assert!(verdict("*.a.test").ends_with("as long as its addresses are public"));
    assert!(verdict("db.a.test").ends_with("is allowed by db.a.test"));
}

#[test]
fn a_presets_open_network_needs_its_own_permission() {
    let permissions = Permissions::new()
        .allow_backend(sandbox::Backend::Bwrap)
        .allow_trusted_maintenance();
    let config = json!({"backend": "bwrap", "preset": "trusted-maintenance"});
    assert_eq!(refused_key(&config, &permissions), Key::AllowNetOut);
}

#[test]
fn a_mount_stays_under_its_prefix_and_within_its_access() {
    let top = tempfile::tempdir().unwrap();
    let shared = top.path().join("shared");
    fs::create_dir(&shared).unwrap();
    fs::create_dir(top.path().join("shared-not")).unwrap();
    fs::write(shared.join("file"), "text").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(top.path(), shared.join("link")).unwrap();
    let permissions = Permissions::new().allow_mounts_under(&shared, Access::Overlay);
    let mounting = |path: &str, access: &str| json!({"mount": [{"host": top.path().join(path), "guest": "/m", "access": access}]});

    for access in ["ro", "overlay"] {
        let mut sandbox = from_json(mounting("shared", access))
            .open(permissions.clone())
            .unwrap();
        assert_eq!(printed(&mut sandbox, "cat /m/file"), "text");
    }
    assert_eq!(
        refused_key(&mounting("shared", "rw"), &permissions),
        Key::Mount
    );
    // A path that is missing gets the same answer, so nothing is learnt of it.
    let mut outside = vec!["", "shared-not", "shared/..", "missing"];
    if cfg!(unix) {
        outside.push("shared/link");
    }
    for path in outside {
        assert_eq!(
            refused_key(&mounting(path, "ro"), &permissions),
            Key::Mount,
            "{path}"
        );
    }

    let empty_prefix = Permissions::new().allow_mounts_under("", Access::ReadWrite);
    assert_eq!(
        refused_key(&mounting("shared", "ro"), &empty_prefix),
        Key::Mount
    );
}

#[test]
fn a_later_mount_is_held_to_the_permissions_on_a_fork_too() {
    let top = tempfile::tempdir().unwrap();
    let permissions = Permissions::new().allow_mounts_under(top.path(), Access::ReadOnly);
    let mut fork = Config::new().open(permissions).unwrap().try_fork().unwrap();

    for mount in [
        Mount::new(".", "/m", Access::ReadOnly),
        Mount::new(top.path(), "/m", Access::ReadWrite),
    ] {
        assert!(matches!(
            fork.add_mount(mount),
            Err(Error::NotPermitted { .. })
        ));
    }
    fork.add_mount(Mount::new(top.path(), "/m", Access::ReadOnly))
        .unwrap();
    printed(fork.as_mut(), "test -d /m");
}

#[test]
fn a_session_is_made_only_under_its_prefix() {
    let top = tempfile::tempdir().unwrap();
    let permissions = Permissions::new().allow_sessions_under(top.path().join("mine"));
    let session = |path: &str| json!({"session": top.path().join(path)});

    for path in ["other", "mine/new/../../other"] {
        assert_eq!(refused_key(&session(path), &permissions), Key::Session);
    }
    assert_eq!(fs::read_dir(top.path()).unwrap().count(), 0);

    from_json(session("mine/one")).open(permissions).unwrap();
    assert!(top.path().join("mine/one/session").exists());
}

#[test]
fn a_tenant_cannot_write_where_sessions_are_kept() {
    let top = tempfile::tempdir().unwrap();
    for folder in ["project", "sessions/one"] {
        fs::create_dir_all(top.path().join(folder)).unwrap();
    }
    let without_sessions = Permissions::new().allow_mounts_under(top.path(), Access::ReadWrite);
    let permissions = without_sessions
        .clone()
        .allow_sessions_under(top.path().join("sessions"));
    let mounting = |path: &str, access: &str| json!({"workspace": {"path": top.path().join(path), "access": access}});

    for (path, access) in [
        ("", "rw"),
        ("", "overlay"),
        ("sessions", "rw"),
        ("sessions/one", "rw"),
    ] {
        let config = mounting(path, access);
        assert_eq!(refused_key(&config, &permissions), Key::Workspace);
        from_json(config).open(without_sessions.clone()).unwrap();
    }
    for (path, access) in [("project", "rw"), ("", "ro")] {
        from_json(mounting(path, access))
            .open(permissions.clone())
            .unwrap();
    }
}

#[test]
fn a_tenant_cannot_lift_a_guard_by_mounting_what_it_guards() {
    let top = tempfile::tempdir().unwrap();
    let permissions = Permissions::new()
        .allow_backend(sandbox::Backend::Bwrap)
        .allow_mounts_under(top.path(), Access::ReadWrite);
    let mounting = |path: &str, access: &str| json!({"backend": "bwrap", "mount": [{"host": top.path().join(path), "guest": "/m", "access": access}]});

    for (path, access) in [
        (".git", "rw"),
        ("a/.git/hooks", "rw"),
        ("a/.env.local", "ro"),
    ] {
        let config = mounting(path, access);
        assert_eq!(refused_key(&config, &permissions), Key::Mount);
        let named = permissions
            .clone()
            .allow_mounts_under(top.path().join(path), Access::ReadWrite);
        named.check(&from_json(config)).unwrap();
    }
    permissions
        .check(&from_json(mounting(".git", "ro")))
        .unwrap();
}

#[test]
fn the_embedders_own_mounts_are_permitted_only_as_they_are() {
    let top = tempfile::tempdir().unwrap();
    let own = Config::new().workspace(top.path(), Access::Overlay);
    let permissions = Permissions::up_to(&own);
    Config::new()
        .over(own.clone())
        .open(permissions.clone())
        .unwrap();

    let writable = Config::new().workspace(top.path(), Access::ReadWrite);
    assert_eq!(
        refused_key(&json!(writable.over(own)), &permissions),
        Key::Workspace
    );
}

#[test]
fn where_the_embedder_has_no_limit_a_tenant_may_choose_any() {
    let own = Config::new().backend(sandbox::Backend::Bwrap);
    let tenant = Config::new().timeout(Duration::from_secs(3600));
    let on_virtual = Permissions::up_to(&Config::new());
    assert_eq!(refused_key(&json!(tenant), &on_virtual), Key::Timeout);
    Permissions::up_to(&own).check(&tenant.over(own)).unwrap();
}

#[test]
fn a_limit_that_is_left_out_stays_under_the_ceiling() {
    let permissions = Permissions::new()
        .timeout(Duration::from_secs(600))
        .max_memory(ByteSize::mib(64))
        .max_commands(10);
    let mut sandbox = Config::new().open(permissions.clone()).unwrap();
    let limits = sandbox.policy().limits;
    assert_eq!(limits.time, Limit::Max(Duration::from_secs(30)));
    assert_eq!(limits.memory, Limit::Max(ByteSize::mib(64)));
    let exit = sandbox.exec("for i in {1..99}; do :; done").unwrap().exit;
    assert_eq!(exit, Exit::Limit(Resource::Commands));

    let at_ceiling = from_json(json!({"timeout": "10m"}))
        .open(permissions.clone())
        .unwrap();
    assert_eq!(
        at_ceiling.policy().limits.time,
        Limit::Max(Duration::from_secs(600))
    );
    assert_eq!(
        refused_key(&json!({"max-commands": "none"}), &permissions),
        Key::MaxCommands
    );
}

#[test]
fn a_tenant_may_narrow_the_embedders_own_config_and_not_widen_it() {
    let own = json!({"allow-net-out": ["*.a.test"], "timeout": 60, "max-output": "1K"});
    let permissions = Permissions::up_to(&from_json(own.clone()));
    let over_own = |tenant: Value| json!(from_json(tenant).over(from_json(own.clone())));

    for modest in [
        json!({}),
        json!({"allow-net-out": ["x.a.test:443"], "timeout": 45}),
    ] {
        from_json(over_own(modest))
            .open(permissions.clone())
            .unwrap();
    }
    for (greedy, key) in [
        (json!({"allow-net-out": ["b.test"]}), Key::AllowNetOut),
        (json!({"timeout": 61}), Key::Timeout),
        (json!({"max-output": "none"}), Key::MaxOutput),
        (json!({"max-memory": "none"}), Key::MaxMemory),
        (json!({"backend": "bwrap"}), Key::Backend),
    ] {
        assert_eq!(refused_key(&over_own(greedy), &permissions), key);
    }
}

#[test]
fn the_virtual_backend_alone_refuses_a_deserialised_policy_that_reaches_the_host() {
    for (data, key) in [
        (json!({"env": {"pass": "all"}}), "`env.pass`"),
        (
            json!({"env": {"pass": {"named": [SECRET_NAME]}}}),
            "`env.pass`",
        ),
        (
            json!({"network": "any", "env": {"pass": "all"}}),
            "`network`",
        ),
    ] {
        let policy: sandbox::Policy = serde_json::from_value(data).unwrap();
        let build = |policy| vbash::Vbash::builder().policy(policy).build();
        assert_mentions(build(policy.clone()).unwrap_err(), key);

        let mut vouched_for = build(policy.trusted()).unwrap();
        assert_eq!(
            printed(&mut vouched_for, "echo $FAKE_TOKEN"),
            "fake-secret\n"
        );
    }
}

#[test]
fn a_tenant_cannot_lift_a_guard_by_naming_its_path() {
    let top = tempfile::tempdir().unwrap();
    let project = top.path().canonicalize().unwrap();
    for name in [".env", ".github/workflows/ci.yml", "private/notes", "src/a"] {
        fs::create_dir_all(project.join(name).parent().unwrap()).unwrap();
        fs::write(project.join(name), "x").unwrap();
    }
    let permissions = Permissions::new().allow_mounts_under(&project, Access::ReadWrite);
    let own = || {
        Config::new()
            .workspace(&project, Access::ReadWrite)
            .deny("/private")
    };
    for (config, key) in [
        (own().allow_read(project.join(".env")), Key::AllowRead),
        (
            own().allow_read(project.join("private/notes")),
            Key::AllowRead,
        ),
        (own().allow_write(project.join(".github")), Key::AllowWrite),
        (
            own().allow_write(project.join(".git/hooks")),
            Key::AllowWrite,
        ),
        (
            own().mount(project.join(".env"), "/m", Access::ReadOnly),
            Key::Mount,
        ),
        (
            own().mount(project.join(".github"), "/m", Access::ReadWrite),
            Key::Mount,
        ),
    ] {
        let refusal = config.clone().open(permissions.clone()).unwrap_err();
        assert!(
            matches!(refusal, Error::NotPermitted { key: refused, .. } if refused == key),
            "{refusal}"
        );
        config
            .open(permissions.clone().allow_lifting_guards())
            .unwrap();
    }
    own()
        .allow_write(project.join("src"))
        .open(permissions)
        .unwrap();
}
