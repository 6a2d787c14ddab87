//! `Config` as data.

use std::fs;

use sandbox::{Access, Allowed, Config, Key, Permissions, Remedy, Sandbox};
use serde_json::json;

use crate::{assert_mentions, from_json, open, printed};

fn every_key() -> serde_json::Value {
    json!({
        "backend": "bwrap", "preset": "public-bot", "session": "/s", "audit": "/l", "accept-gap": ["isolation"],
        "workspace": "/w:overlay", "mount": ["/a:/b:rw"], "allow-net-out": ["*.a.test:443"],
        "offline": true, "env": {"A": "é"}, "allow-env": true, "allow-git-write": true,
        "no-saved-grants": true,
        "host-command": ["cargo"], "timeout": 1.5, "max-memory": "none", "max-output": "1K",
        "max-captured-output": 10, "max-processes": 3, "max-commands": 4, "files": {"/f": [0, 255]},
        "cwd": "/c", "username": "u", "hostname": "h", "fixed-clock": "2030-01-31T12:00:00Z",
        "random-seed": 7, "allow-read": ["/r"], "allow-write": ["/x"], "deny": ["*.db"], "max-disk": "2G",
        "secret-header": ["a.test:8443 X-Token: a ${B}"],
    })
}

#[test]
fn every_key_survives_serialisation() {
    for config in [from_json(every_key()), Config::new()] {
        let written = json!(config);
        let keys = |object: &serde_json::Value| -> Vec<String> {
            object.as_object().unwrap().keys().cloned().collect()
        };
        assert_eq!(keys(&written), keys(&every_key()));
        assert_eq!(from_json(written), config);
    }
}

#[test]
fn every_key_survives_being_laid_over_or_under() {
    let full = from_json(every_key());
    assert_eq!(full.clone().over(Config::new()), full);
    assert_eq!(Config::new().over(full.clone()), full);
}

#[test]
fn the_upper_config_wins_and_lists_add_up() {
    let lower = from_json(
        json!({"offline": true, "timeout": 1, "mount": ["a:/x", "b:/y"], "env": ["A=1", "B=1"]}),
    );
    let upper = from_json(
        json!({"allow-net-out": ["a.test"], "timeout": 2, "mount": ["c:/x"], "env": {"B": "2"}}),
    );
    let expected = json!({"allow-net-out": ["a.test"], "timeout": 2, "mount": ["b:/y", "c:/x"], "env": ["A=1", "B=2"]});
    assert_eq!(upper.over(lower), from_json(expected));
}

#[test]
fn a_policy_file_and_json_read_the_same_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my pölicy.toml");
    let toml = "\u{feff}version = 1\r\nworkspace = 'a b:RO'\r\nallow-env = false\r\nfixed-clock = 2030-01-31T13:00:00+01:00\r\n";
    fs::write(&file, toml).unwrap();
    let json = json!({
        "version": 1, "workspace": {"path": folder.path().join("a b"), "access": "ro"},
        "allow-env": [], "fixed-clock": "2030-01-31T12:00:00Z",
    });
    let config = Config::load(file).unwrap();
    assert_eq!(
        config,
        Config::from_json(&format!("\u{feff}{json}\r\n")).unwrap()
    );
    assert_eq!(config.allow_env, Some(Allowed::none()));
}

#[test]
fn a_mistake_names_its_key() {
    for (text, cause) in [
        (r#"{"timeuot": 1}"#, "unknown field `timeuot`"),
        (r#"{"timeout": "soon"}"#, "timeout: `soon` is not a time"),
        (r#"{"mount": ["a"]}"#, "mount[0]: `a` is not HOST:GUEST"),
        (
            r#"{"allow-net-out": "a.test"}"#,
            "allow-net-out: invalid type",
        ),
        (
            r#"{"allow-net-out": ["http://a"]}"#,
            "allow-net-out[0]: `http://a` is not a host",
        ),
        (r#"{"fixed-clock": "noon"}"#, "fixed-clock: "),
        (r#"{"version": 2, "newer": 1}"#, "its version is 2"),
        ("[]", "expected a map"),
    ] {
        assert_mentions(Config::from_json(text).unwrap_err(), cause);
    }
}

#[test]
fn the_virtual_keys_take_effect() {
    let config = from_json(json!({
        "files": {"note": "text"}, "cwd": "/work", "username": "ada", "hostname": "box",
        "fixed-clock": "2030-01-31T12:00:00Z", "random-seed": 7, "max-captured-output": 40,
    }));
    let mut sandbox = open(config.clone());
    let facts = printed(
        &mut sandbox,
        "echo $(cat /work/note) $USER $(hostname) $(date +%FT%T)",
    );
    assert_eq!(facts, "text ada box 2030-01-31T12:00:00\n");
    assert!(sandbox.exec("seq 100").unwrap().stdout_truncated);

    let random = || printed(&mut open(config.clone()), "echo $SRANDOM $SRANDOM");
    assert_eq!(random(), random());
}

#[test]
fn a_key_that_the_backend_would_ignore_is_refused_with_its_remedy() {
    let unset = |key| Remedy::Unset { key };
    for (config, remedy) in [
        (
            json!({"preset": "public-bot"}),
            Remedy::set(Key::Backend, "bwrap"),
        ),
        (
            json!({"host-command": ["a"]}),
            Remedy::Set {
                key: Key::Workspace,
                value: None,
            },
        ),
        (
            json!({"backend": "bwrap", "host-command": ["a"]}),
            unset(Key::HostCommand),
        ),
        (
            json!({"backend": "landlock", "random-seed": 1}),
            unset(Key::RandomSeed),
        ),
    ] {
        let error = from_json(config).open(Permissions::all()).unwrap_err();
        assert_eq!(error.remedies(), [remedy], "{error}");
        assert!(!error.to_string().contains("--"), "{error}");
    }
}

#[test]
fn the_virtual_backend_explains_its_grants() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::new()
        .mount(folder.path(), "/data", Access::ReadOnly)
        .allow_net_out("*.a.test:443".parse().unwrap());
    let sandbox = open(config);
    let explain = |subject: &str| sandbox.explain(Some(subject.as_ref())).unwrap();

    assert_mentions(
        sandbox.explain(None).unwrap(),
        "limits: time 30s, memory 1G",
    );
    assert_mentions(
        explain(folder.path().join("new").to_str().unwrap()),
        "is read-only",
    );
    assert_mentions(explain("Cargo.toml"), "is out of reach");
    assert_mentions(
        explain("x.a.test"),
        "is allowed by *.a.test:443, as long as",
    );
    assert_mentions(
        explain("x.a.test:80"),
        "adding `x.a.test:80` to `allow-net-out`",
    );
}
