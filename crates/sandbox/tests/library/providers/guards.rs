//! The guards that go by names hold in a provider, until a grant lifts them.

use std::sync::{Arc, Mutex};

use sandbox::{Access, Builder, Config, Denial, Error, Guard, Handle, Permissions, Sandbox};
use serde_json::{Value, json};

use super::{Store, assert_fails, builder, gate, mounted};
use crate::{assert_mentions, from_json, printed};

fn project() -> Arc<Store> {
    Store::with(&[
        (".env", "KEY=fake\n"),
        (".npmrc", "fund=false\n//r/:_authToken=fake\n"),
        ("app/.aws/credentials", "fake\n"),
        ("cert.pem", "-----BEGIN CERTIFICATE-----\n"),
        ("key.pem", "-----BEGIN PRIVATE KEY-----\nfake\n"),
        ("private/notes", "hush\n"),
        (".git/config", "[core]\n"),
        (".git/HEAD", "ref: refs/heads/main\n"),
        (".github/workflows/ci.yml", "on: push\n"),
    ])
}

fn opened(config: Value) -> Handle {
    builder(from_json(config), project()).open().unwrap()
}

#[test]
fn secrets_are_masked() {
    let mut sandbox = mounted(&project());
    assert_eq!(
        printed(&mut sandbox, "cd /data; cat .env; stat -c %s .env key.pem"),
        "0\n0\n"
    );
    let (path, guard) = ("/data/.env".into(), Guard::SecretFile);
    assert_eq!(sandbox.denials(), [Denial::Read { path, guard }]);
    assert_eq!(
        printed(&mut sandbox, "cat .npmrc cert.pem | grep -c ."),
        "2\n"
    );
    assert!(sandbox.files().read(b"/data/.env").is_err());
    assert_mentions(
        sandbox.explain(Some("/data/.env".as_ref())).unwrap(),
        "masked",
    );

    let search = "grep -rl fake /data | wc -l";
    assert_eq!(printed(&mut sandbox, search), "0\n");
    assert_eq!(
        printed(&mut opened(json!({"allow-read": ["/data/.env"]})), search),
        "1\n"
    );
    assert_eq!(
        printed(&mut opened(json!({"allow-env": true})), search),
        "4\n"
    );
}

#[test]
fn guarded_paths_change_only_with_a_grant() {
    for (script, grant) in [
        ("echo x > .env", ".env"),
        ("mv .env plain", ".env"),
        ("rm .env", ".env"),
        ("mv app/.aws app/plain", "app/.aws/credentials"),
        (
            "sed -i s/push/pull/ .github/workflows/ci.yml",
            ".github/workflows/ci.yml",
        ),
        ("mv .github plain", ".github"),
        ("echo x > .mcp.json", ".mcp.json"),
        ("mkdir d; echo x > d/tasks.json; mv d .vscode", ".vscode"),
        ("echo x >> .git/config", ".git/config"),
        (
            "mkdir .git/hooks && echo x > .git/hooks/pre-commit",
            ".git/hooks",
        ),
    ] {
        let script = format!("cd /data; {script}");
        let mut sandbox = mounted(&project());
        assert_fails(&mut sandbox, &script, "Read-only file system");
        assert!(
            matches!(sandbox.denials(), [Denial::Write { .. }, ..]),
            "{script}"
        );
        printed(
            &mut opened(json!({"allow-write": [format!("/data/{grant}")]})),
            &script,
        );
    }
    let mut readable = opened(json!({"allow-read": ["/data/.env"]}));
    assert_fails(
        &mut readable,
        "echo x > /data/.env",
        "Read-only file system",
    );
}

#[test]
fn git_sets_only_harmless_keys() {
    let mut sandbox = mounted(&Store::with(&[]));
    printed(
        &mut sandbox,
        "cd /data; git init -q; git config user.name A",
    );
    assert_fails(
        &mut sandbox,
        "git config core.fsmonitor evil",
        "run no program",
    );
}

#[test]
fn deny_hides_more() {
    let script = "cat /data/private/notes; ls /data/private";
    assert_eq!(printed(&mut mounted(&project()), script), "hush\nnotes\n");
    for glob in ["private", "/data/private"] {
        let mut sandbox = opened(json!({"deny": [glob]}));
        assert_eq!(printed(&mut sandbox, script), "");
        for change in ["mv /data/private /data/p", "echo > /data/private/new"] {
            assert_fails(&mut sandbox, change, "Read-only file system");
        }
    }
}

#[test]
fn a_call_reads_back_only_the_secret_that_it_made() {
    let mut sandbox = mounted(&Store::with(&[("real/.env", "fake\n")]));
    let script = "cd /data; mkdir d; echo own > d/.env; cat d/.env; mv d e; mv real d; cat d/.env";
    assert_eq!(printed(&mut sandbox, script), "own\n");
    assert_eq!(printed(&mut sandbox, "cat e/.env"), "");
}

#[test]
fn a_tenant_lifts_a_guard_only_where_that_is_permitted() {
    let open = |permissions| {
        let config: Config = from_json(json!({"allow-read": ["/data/.env"]}));
        let builder = Builder::new(config, permissions);
        builder
            .provider("/data", project(), Access::ReadOnly)
            .open()
    };
    assert!(matches!(
        open(Permissions::new()),
        Err(Error::NotPermitted { .. })
    ));
    let mut sandbox = open(Permissions::new().allow_lifting_guards()).unwrap();
    assert_eq!(printed(&mut sandbox, "cat /data/.env"), "KEY=fake\n");
}

#[test]
fn nothing_slips_into_a_folder_while_it_moves() {
    let store = Store::with(&[("d/plain", "")]);
    let (open, wait) = gate();
    let open = Mutex::new(Some(open));
    let outside = Arc::downgrade(&store);
    store.before(move |request| {
        match request {
            // The folder has been judged by now.
            "rename d" => {
                outside.upgrade().unwrap().put("judged", b"");
                wait();
            }
            "stat go" => drop(open.lock().unwrap().take()),
            _ => {}
        }
        Ok(())
    });
    let script = "cd /data; rm d/plain; mv d .vscode & until [ -e judged ]; do :; done
        timeout 0.2 sh -c 'echo evil > d/tasks.json'; [ -e go ]; wait; ls -A . .vscode";
    assert_eq!(
        printed(&mut mounted(&store), script),
        ".:\n.vscode\njudged\n\n.vscode:\n"
    );
}
