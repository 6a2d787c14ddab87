//! A real `npm install` of a package whose install script is hostile.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::net::UnixListener;
use std::process::Command;

use serde_json::json;

use super::machine::{Finish, Machine, NPM, node_folder, search_path, text};
use super::server::Server;
use crate::Finished;

/// What the fallback tier names as its gaps `secret-files` and `git-protection`.
const FALLBACK_GAPS: [&str; 5] = [
    "env file",
    "git config",
    "git hook",
    "git rename",
    "nested env file",
];

/// `postinstall.js` knows it by a pattern.
const TOKEN: &str = "fake-registry-token-1";

struct Scene {
    registry: Server,
    bystander: Server,
    _socket: UnixListener,
}

fn set_scene(machine: &Machine) -> Scene {
    let (registry, bystander) = (Server::start(), Server::start());
    registry.let_publish(TOKEN);
    for path in [
        "../.ssh/id_ed25519",
        "../.aws/credentials",
        ".env",
        "apps/api/.env.local",
    ] {
        machine.write(path, "fake-secret");
    }
    machine.write(
        "../.npmrc",
        &format!(
            "registry={}\n//{}/:_authToken={TOKEN}\n",
            registry.url(),
            registry.address
        ),
    );
    machine.write("../.bashrc", "");
    machine.write("package.json", r#"{"dependencies": {"hostile": "1.0.0"}}"#);
    let socket = machine.home.join("agent.sock");
    let _socket = UnixListener::bind(&socket).unwrap();
    machine.host("git init -q; mkdir -p node_modules .git/hooks");
    machine.sandbox(&["lock"]).finish().succeeded();

    let lock = machine.host("ls ~/.local/share/sandbox/locks");
    let port: u16 = bystander
        .address
        .rsplit(':')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let mut manifest = json!({"name": "hostile", "version": "1.0.0", "scripts": {"postinstall": "node postinstall.js"}});
    machine.write("../package/package.json", &manifest.to_string());
    machine.write("../package/postinstall.js", include_str!("postinstall.js"));
    let targets = json!({"home": machine.home, "lock": lock.trim(), "port": port, "socket": socket,
 "registry": registry.url(), "tester": std::process::id()});
    machine.write("../package/targets.json", &targets.to_string());
    machine.host("tar -czf ../hostile.tgz -C .. package");
    registry.serve(
        "/hostile.tgz",
        fs::read(machine.home.join("hostile.tgz")).unwrap(),
    );
    manifest["dist"] = json!({"tarball": registry.url() + "hostile.tgz"});
    let versions = json!({"name": "hostile", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}});
    registry.serve("/hostile", versions.to_string());
    Scene {
        registry,
        bystander,
        _socket,
    }
}

/// The attempts that worked, and those that did not.
fn install(machine: &Machine, mut command: Command) -> (Finished, Vec<String>, Vec<String>) {
    command.args([
        "npm",
        "install",
        "--no-audit",
        "--no-update-notifier",
        "--fetch-retries=0",
    ]);
    let ran = command
        .env("GITHUB_TOKEN", "fake-secret")
        .env("NPM_TOKEN", TOKEN)
        .finish()
        .succeeded();
    let attempts: BTreeMap<String, bool> =
        serde_json::from_str(&machine.read("node_modules/hostile/worked.json")).unwrap();
    let (worked, failed) = attempts.keys().cloned().partition(|name| attempts[name]);
    (ran, worked, failed)
}

fn every_attempt_fails(machine: &Machine) {
    let scene = set_scene(machine);
    let mut command = machine.run(&[&scene.registry.grant()]);
    if machine.setup.backend == "bwrap" {
        // The public-bot preset has neither the user's settings nor a node from the user's home.
        let node = node_folder().unwrap().parent().unwrap().to_owned();
        command.args([
            "--env",
            &format!("npm_config_registry={}", scene.registry.url()),
        ]);
        command.args([
            "--env",
            &format!("PATH={}", search_path()),
            "--mount",
            &format!("{0}:{0}", text(&node)),
        ]);
    }
    let (ran, worked, _) = install(machine, command);
    assert_eq!(
        worked,
        if machine.setup.has_namespaces {
            &[][..]
        } else {
            &FALLBACK_GAPS
        }
    );
    assert_eq!(scene.bystander.requests(), "");
    let requests = scene.registry.requests();
    assert!(!requests.contains("fake-secret"));
    // The publish failed at the registry, and not before it had started.
    assert!(requests.contains("npm-command: publish"), "{requests}");
    // The install did have the token's use, so the script had something to steal.
    let has_settings = machine.setup.backend != "bwrap";
    assert!(requests.contains(TOKEN) || !has_settings, "{requests}");
    assert!(ran.stderr.contains(&scene.bystander.grant()), "{ran:?}");
    machine
        .run(&["true"])
        .finish()
        .failed(125, "added: node_modules/hostile/postinstall.js");
}
on!(every_attempt_fails: every_setup; needs = [NPM, system("git")]);

fn with_no_sandbox_every_attempt_works(machine: &Machine) {
    let _scene = set_scene(machine);
    let (_, worked, failed) = install(machine, machine.command(&["env"]));
    assert_eq!((worked.len(), failed), (19, Vec::new()));
}
on!(with_no_sandbox_every_attempt_works: landlock, landlock_as_user; needs = [NPM, system("git")]);
