//! What an embedder sees of the machine that a virtual sandbox shares with its host commands.

use std::fs;

use sandbox::{Access, Builder, Config, Permissions, Sandbox};

use crate::{open, printed, serve};

#[test(needs = [LANDLOCK])]
fn a_fork_shares_tmp_and_a_snapshot_brings_its_own_along() {
    let project = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(project.path(), Access::ReadOnly);
    let mut plain = open(config.clone());
    printed(&mut plain, "echo stored > /tmp/a");

    let mut sandbox = open(config.clone().host_command("cat"));
    sandbox.restore(&plain.snapshot().unwrap()).unwrap();
    let mut fork = sandbox.fork().unwrap();
    printed(&mut fork, "echo forked >> /tmp/a");
    assert_eq!(printed(&mut sandbox, "cat /tmp/a"), "stored\nforked\n");
    drop(sandbox);
    assert_eq!(printed(&mut fork, "cat /tmp/a"), "stored\nforked\n");
}

#[test(needs = [LANDLOCK])]
fn every_program_must_be_permitted_as_such() {
    let project = tempfile::tempdir().unwrap();
    let opens = |asked: &str, permitted: &str| {
        let permissions = Permissions::new()
            .allow_mounts_under(project.path(), Access::ReadOnly)
            .allow_host_command(permitted);
        let config = Config::new().workspace(project.path(), Access::ReadOnly);
        config.host_command(asked).open(permissions).is_ok()
    };
    assert!(!opens("*", "sh"));
    assert!(opens("*", "*"));
    assert!(opens("sh", "*"));
}

#[test(needs = [LANDLOCK, OVERLAYS])]
fn an_idle_sandbox_holds_no_mount() {
    let project = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(project.path(), Access::Overlay);
    let mut sandbox = open(config.host_command("sleep"));
    let changes = sandbox.changes_dir().unwrap().to_owned();
    let is_mounted = || {
        let mut names = fs::read_dir(&changes)
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        names.any(|name| name.to_string_lossy().starts_with("holder"))
    };
    printed(&mut sandbox, "sleep 0; echo > new");
    assert!(!is_mounted());
    let job = sandbox
        .spawn(sandbox::Request::script("sleep 600"))
        .unwrap();
    printed(&mut sandbox, "test -e new");
    assert!(is_mounted());
    job.kill();
    job.wait().unwrap();
    assert!(!is_mounted());
}

#[test(needs = [LANDLOCK, program("python3")])]
fn a_server_in_the_sandbox_is_sent_no_secret() {
    let project = tempfile::tempdir().unwrap();
    let address = serve();
    let (_, port) = address.split_once(':').unwrap();
    let script = format!(
        r#"python3 -c '
import socket
server = socket.create_server(("127.0.0.1", {port}))
client, _ = server.accept()
request = client.recv(9999)
client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + request)' &
        until curl -s {address}; do sleep 0.02; done"#
    );
    let config = Config::new()
        .workspace(project.path(), Access::ReadOnly)
        .host_command("python3");
    let permissions = Permissions::new()
        .allow_mounts_under(project.path(), Access::ReadOnly)
        .allow_host_command("python3");
    let builder = Builder::new(config, permissions).secret_header(&address, "X-Key", "fake");
    let request = printed(&mut builder.open().unwrap(), &script);
    assert!(request.starts_with("GET / "), "{request}");
    assert!(!request.contains("fake"), "{request}");
}
