//! What needs the host's programs.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sandbox::{
    Access, Backend, Builder, Config, Error, Limit, Mount, Permissions, Policy, Remedy, Sandbox,
    lock,
};
use serde_json::json;

use crate::{assert_mentions, from_json, open, printed, serve};

#[test(needs = [BWRAP, LANDLOCK])]
fn one_config_gives_the_same_answer_and_session_on_every_backend() {
    let project = tempfile::tempdir().unwrap();
    let session = tempfile::tempdir().unwrap();
    fs::write(project.path().join("a.rs"), "fn a\nfn b\n").unwrap();
    fs::write(project.path().join("b.rs"), "fn c\n").unwrap();
    let pipeline = r#"grep -rn "fn " . | cut -d: -f1 | sort | uniq -c | sort -rn | head"#;

    for backend in [Backend::Virtual, Backend::Bwrap, Backend::Landlock] {
        let config = Config::new()
            .backend(backend)
            .workspace(project.path(), Access::ReadOnly)
            .session(session.path());
        printed(
            &mut open(config.clone()),
            &format!("count() {{ {pipeline}; }}"),
        );
        let counts = printed(&mut open(config), "count");
        assert_eq!(counts, "      2 ./a.rs\n      1 ./b.rs\n", "{backend}");
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn every_way_to_run_the_hosts_programs_checks_the_lock() {
    let project = tempfile::tempdir().unwrap();
    let dependency = project.path().join("node_modules/index.js");
    fs::create_dir(dependency.parent().unwrap()).unwrap();
    fs::write(&dependency, "one").unwrap();
    let config = Config::new().workspace(project.path(), Access::ReadOnly);
    let policy = Policy::new().workspace(project.path(), Access::ReadOnly);
    let errors = || {
        [
            config
                .clone()
                .backend(Backend::Bwrap)
                .open(Permissions::all())
                .err(),
            config
                .clone()
                .backend(Backend::Landlock)
                .open(Permissions::all())
                .err(),
            config
                .clone()
                .host_command("sh")
                .open(Permissions::all())
                .err(),
            bwrap::Bwrap::new(policy.clone()).err(),
            landlock_run::Landlock::new(policy.clone()).err(),
        ]
    };

    lock::create(project.path(), &|_, _| {}).unwrap();
    assert!(errors().iter().all(Option::is_none), "{:?}", errors());

    fs::write(&dependency, "tampered").unwrap();
    for error in errors() {
        let error = error.unwrap();
        assert_eq!(error.remedies(), [Remedy::Lock]);
        assert_mentions(error, "modified: node_modules/index.js");
    }
}

#[test(needs = [BWRAP])]
fn the_warning_follows_the_network_that_commands_get() {
    let server = serve();
    let connect = format!(": 3<> /dev/tcp/{}", server.replace(':', "/"));
    for (more, is_open) in [
        (json!({}), true),
        (json!({"offline": true}), false),
        (json!({"allow-net-out": []}), false),
        (json!({"allow-net-out": false}), false),
    ] {
        let preset = from_json(json!({"backend": "bwrap", "preset": "trusted-maintenance"}));
        let warnings = Arc::new(Mutex::new(String::new()));
        let noted = warnings.clone();
        let mut sandbox = Builder::new(from_json(more).over(preset), Permissions::all())
            .on_warning(move |warning| noted.lock().unwrap().push_str(warning))
            .open()
            .unwrap();
        assert_eq!(sandbox.exec(&connect).unwrap().exit.success(), is_open);
        assert_eq!(warnings.lock().unwrap().contains("unrestricted"), is_open);
    }
}

#[test(needs = [LANDLOCK])]
fn a_ceiling_holds_on_a_backend_that_has_no_limits_of_its_own() {
    let time = |permissions: Permissions| {
        let config = Config::new().backend(Backend::Landlock);
        let sandbox = config
            .open(permissions.allow_backend(Backend::Landlock))
            .unwrap();
        sandbox.policy().limits.time
    };
    assert_eq!(time(Permissions::all()), Limit::Default);
    assert_eq!(
        time(Permissions::new()),
        Limit::Max(Duration::from_secs(30))
    );
}

#[test(needs = [LANDLOCK, system("curl")])]
fn a_host_commands_denial_is_the_calls() {
    let project = tempfile::tempdir().unwrap();
    let server = serve();
    let config = Config::new()
        .workspace(project.path(), Access::ReadOnly)
        .host_command("curl");
    let permissions = Permissions::new()
        .allow_mounts_under(project.path(), Access::ReadOnly)
        .allow_host_command("curl")
        .allow_net_out(server.parse().unwrap());
    let script = format!("curl -sf --noproxy '' {server}");

    let mut closed = config.clone().open(permissions.clone()).unwrap();
    let denials = closed.exec(&format!("{script}; {script}")).unwrap().denials;
    assert_eq!(denials.len(), 1, "{denials:?}");
    assert_eq!(denials[0].subject(), server);
    assert_eq!(closed.exec("true").unwrap().denials, []);

    let mut granted = config
        .allow_net_out(server.parse().unwrap())
        .open(permissions)
        .unwrap();
    assert_eq!(printed(&mut granted, &script), "hello");
}

#[test(needs = [LANDLOCK])]
fn a_mount_cannot_seem_removed_while_host_commands_keep_it() {
    let project = tempfile::tempdir().unwrap();
    let data = tempfile::tempdir().unwrap();
    let config = Config::new()
        .workspace(project.path(), Access::ReadOnly)
        .mount(data.path(), "/data", Access::ReadOnly);
    open(config.clone()).remove_mount("/data").unwrap();

    let mut sandbox = open(config.host_command("sh"));
    assert!(matches!(
        sandbox.remove_mount("/data"),
        Err(Error::Refused { .. })
    ));
    let more = Mount::new(data.path(), "/more", Access::ReadOnly);
    assert!(matches!(
        sandbox.add_mount(more),
        Err(Error::Refused { .. })
    ));
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS])]
fn first_files_keep_a_sessions_work_on_every_backend() {
    let project = tempfile::tempdir().unwrap();
    let session = tempfile::tempdir().unwrap();
    let config = Config::new()
        .workspace(project.path(), Access::Overlay)
        .session(session.path())
        .file("note", "first");
    printed(&mut open(config.clone()), "echo work > note; mkdir sub");

    for backend in [Backend::Landlock, Backend::Bwrap, Backend::Virtual] {
        let reopen = || open(config.clone().backend(backend));
        assert_eq!(printed(&mut reopen(), "cat note; cd sub"), "work\n");
        assert_eq!(printed(&mut reopen(), "ls"), "", "{backend}");
    }
}

#[test(needs = [LANDLOCK])]
fn tenants_of_one_project_share_no_home() {
    let project = tempfile::tempdir().unwrap();
    let tenant = Permissions::new()
        .allow_backend(Backend::Landlock)
        .allow_host_command("sh")
        .allow_mounts_under(project.path(), Access::ReadOnly);
    let config = Config::new().workspace(project.path(), Access::ReadOnly);
    let count = "sh -c 'echo >> ~/calls; wc -l < ~/calls'";

    for config in [
        config.clone().backend(Backend::Landlock),
        config.clone().host_command("sh"),
    ] {
        let mut sandbox = config.open(tenant.clone()).unwrap();
        assert_eq!(printed(&mut sandbox, count), "1\n");
        assert_eq!(printed(&mut sandbox, count), "2\n");
        let home = printed(&mut sandbox, "sh -c 'printf %s ~'");
        drop(sandbox);
        assert!(!fs::exists(home).unwrap());
    }
    for expected in ["1\n", "2\n"] {
        let sharing = tenant.clone().allow_project_home();
        let mut sandbox = config.clone().host_command("sh").open(sharing).unwrap();
        assert_eq!(printed(&mut sandbox, count), expected);
    }
}

#[test(needs = [LANDLOCK])]
fn an_explanation_covers_the_host_commands() {
    let project = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(project.path(), Access::ReadOnly);
    let subject = Some("/etc/passwd".as_ref());
    assert!(
        !open(config.clone())
            .explain(subject)
            .unwrap()
            .contains("is read-only")
    );

    let sandbox = open(config.host_command("sh"));
    let explained = sandbox.explain(subject).unwrap();
    assert_mentions(
        explained,
        "for the host commands sh:\n/etc/passwd is read-only",
    );
    assert_mentions(sandbox.enforcement().layers.join(", "), "Landlock ABI");
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS, system("git")])]
fn a_tenant_learns_the_users_name_only_if_permitted() {
    for backend in [Backend::Virtual, Backend::Bwrap, Backend::Landlock] {
        let project = tempfile::tempdir().unwrap();
        let config = Config::new()
            .backend(backend)
            .workspace(project.path(), Access::Overlay);
        let name = |permissions| {
            let mut sandbox = config.clone().open(permissions).unwrap();
            printed(&mut sandbox, "git config user.name || true")
        };
        let tenant = Permissions::up_to(&config);
        assert_eq!(name(tenant.clone()), "", "{backend}");
        assert_eq!(name(tenant.allow_git_settings()), "Operator\n", "{backend}");
    }
}

#[test(needs = [BWRAP])]
fn denials_do_not_show_a_tenant_the_hosts_servers() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("server.sock");
    let _on_socket = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let on_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = on_port.local_addr().unwrap().port();
    let socket = socket.display();
    let script = format!(": < /dev/tcp/127.0.0.1/{port}; echo cannot connect to {socket} >&2");
    let config = Config::new().backend(Backend::Bwrap);
    let denials = |permissions| {
        let mut sandbox = config.clone().open(permissions).unwrap();
        sandbox.exec(&script).unwrap().denials.len()
    };
    assert_eq!(denials(Permissions::all()), 2);
    assert_eq!(denials(Permissions::up_to(&config)), 0);
}

#[test(needs = [BWRAP, system("git")])]
fn a_tenant_gets_the_users_git_settings_only_if_permitted() {
    for backend in [Backend::Virtual, Backend::Bwrap] {
        let project = tempfile::tempdir().unwrap();
        let config = Config::new()
            .backend(backend)
            .workspace(project.path(), Access::ReadWrite);
        let setting = |permissions| {
            let mut sandbox = config.clone().open(permissions).unwrap();
            let script = "test -d .git || git init -q; git config core.safecrlf || true";
            printed(&mut sandbox, script)
        };
        let tenant = Permissions::up_to(&config);
        assert_eq!(setting(tenant.clone()), "");
        assert_eq!(setting(tenant.allow_git_settings()), "warn\n");
    }
}
