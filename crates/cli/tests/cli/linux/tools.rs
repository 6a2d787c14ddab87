//! Everyday development work runs with no flag but its registry's.

use std::process::Command;

use super::machine::{Finish, Machine, NPM, SYSTEM_BWRAP, VENV, search_path, text};
use super::network::behind;
use super::server::Server;

const GRANT: &str = "--allow-net-out=registry.test";

fn system_features_work(machine: &Machine) {
    machine.write(
        "main.c",
        "#include <stdio.h>\nint main(void) { puts(\"compiled\"); }\n",
    );
    machine.write("features.py", include_str!("features.py"));
    let script = "cc main.c && ./a.out && python3 features.py && (echo reopened > /dev/stderr) 2>&1 | awk '{ print $1 }'";
    machine
        .script(&[], script)
        .gave("compiled\nall work\nreopened\n");
}
on!(system_features_work: every_setup; needs = [system("cc"), system("python3"), system("awk")]);

fn a_redirected_stream_can_be_reopened(machine: &Machine) {
    let run = machine.run_words().join(" ");
    machine.write("../input", "input");
    machine.host(&format!(
        "{run} -c 'echo logged > /dev/stderr; ! echo x 2> /dev/null > /dev/stdin' 2> ../log < ../input"
    ));
    assert_eq!(
        (machine.read("../log"), machine.read("../input")),
        ("logged\n".into(), "input".into())
    );
}
on!(a_redirected_stream_can_be_reopened: landlock_setups);

fn pip_installs_into_a_venv(machine: &Machine) {
    let registry = Server::start();
    machine.write("../wheel/tiny.py", "NAME = 'tiny'\n");
    machine.write(
        "../wheel/tiny-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
    );
    machine.write(
        "../wheel/tiny-1.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    machine.write("../wheel/tiny-1.dist-info/RECORD", "");
    machine.host("cd ../wheel; python3 -m zipfile -c ../tiny.whl *");
    registry.serve(
        "/simple/tiny/",
        r#"<!DOCTYPE html><a href="/tiny-1-py3-none-any.whl">tiny-1-py3-none-any.whl</a>"#,
    );
    registry.serve(
        "/tiny-1-py3-none-any.whl",
        std::fs::read(machine.home.join("tiny.whl")).unwrap(),
    );
    let settings = "[global]\nindex-url = http://me:fake-secret@registry.test/simple\ntrusted-host = registry.test\n";
    machine.write("../.config/pip/pip.conf", settings);

    let script = "python3 -m venv .venv && .venv/bin/pip -q install tiny && .venv/bin/python -c 'import tiny; print(tiny.NAME)'";
    behind(&registry, &mut machine.run(&[GRANT, "-c", script]))
        .finish()
        .gave("tiny\n");
    // The proxy adds `me:fake-secret`.
    let login = "\nauthorization: basic bwu6zmfrzs1zzwnyzxq=";
    assert!(registry.requests().contains(login));
}
on!(pip_installs_into_a_venv: landlock, fallback_abi_4_as_user; needs = [VENV]);

fn cargo_builds_with_a_dependency(machine: &Machine) {
    let registry = Server::start();
    machine.write(
        "../tiny-1.0.0/Cargo.toml",
        "[package]\nname = 'tiny'\nversion = '1.0.0'\n",
    );
    machine.write(
        "../tiny-1.0.0/src/lib.rs",
        "pub const NAME: &str = \"tiny\";",
    );
    let checksum =
        machine.host("cd; tar -czf tiny.crate tiny-1.0.0; sha256sum tiny.crate | head -c 64");
    registry.serve("/config.json", r#"{"dl": "http://registry.test/crates"}"#);
    registry.serve(
        "/ti/ny/tiny",
        format!(
            r#"{{"name":"tiny","vers":"1.0.0","deps":[],"features":{{}},"cksum":"{checksum}"}}"#
        ),
    );
    registry.serve(
        "/crates/tiny/1.0.0/download",
        std::fs::read(machine.home.join("tiny.crate")).unwrap(),
    );
    let mirror = "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+http://registry.test/'\n";
    machine.write("../.cargo/config.toml", mirror);
    machine.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ntiny = '1'\n",
    );
    machine.write("src/main.rs", "fn main() { println!(\"{}\", tiny::NAME); }");

    // Root's toolchain may be out of an ordinary user's reach, so it is mounted in the scratch home.
    let installed = Command::new("rustc")
        .args(["--print", "sysroot"])
        .finish()
        .succeeded()
        .stdout;
    let toolchain = machine
        .write("../.rustup/toolchains/stable/.keep", "")
        .with_file_name("");
    let mount = r#"if [ "$(id -u)" = 0 ]
                   then exec unshare --mount sh -c 'mount --bind "$0" "$1"; shift; exec "$@"' "$0" "$@"
                   else rm -r "$1"; ln -s "$0" "${1%/}"; shift; exec "$@"; fi"#;
    let outer = ["sh", "-c", mount, installed.trim(), text(&toolchain)];
    let mut command = machine.command_within(
        &outer,
        &[&machine.run_words()[..], &[GRANT, "cargo", "run", "-q"]].concat(),
    );
    command.env(
        "PATH",
        format!("{}:{}", text(&toolchain.join("bin")), search_path()),
    );
    behind(&registry, &mut command).finish().gave("tiny\n");
}
on!(cargo_builds_with_a_dependency: landlock_setups; needs = [program("rustc"), system("cc")]);

fn git_and_npm_use_the_proxy(machine: &Machine) {
    let registry = Server::start();
    let listing = format!("{}\trefs/heads/main\n", "1".repeat(40));
    registry.serve("/repo/info/refs", listing.clone());
    registry.serve("/-/ping", "{}");
    let script =
        "git ls-remote http://registry.test/repo && npm ping --registry http://registry.test/";
    behind(&registry, &mut machine.run(&[GRANT, "-c", script]))
        .finish()
        .gave(&listing);
}
on!(git_and_npm_use_the_proxy: landlock; needs = [NPM, system("git")]);

fn a_linked_resolv_conf_can_be_read(machine: &Machine) {
    let real = machine.write("../../resolve/stub.conf", "# the stub\n");
    let outer = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--tmpfs",
        "/etc",
        "--symlink",
        text(&real),
        "/etc/resolv.conf",
    ];
    let words = [
        &machine.run_words()[..],
        &["--allow-net-out", "cat", "/etc/resolv.conf"],
    ]
    .concat();
    machine
        .command_within(&outer, &words)
        .finish()
        .gave("# the stub\n");
}
on!(a_linked_resolv_conf_can_be_read: landlock, landlock_as_user, fallback; needs = [SYSTEM_BWRAP]);
