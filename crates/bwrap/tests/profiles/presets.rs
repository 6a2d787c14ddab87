//! What each preset shows and hides.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::{env, fs};

use bwrap::wrap::wrap_command;
use bwrap::{Availability, Preset, TmpBacking};

use crate::folders::{Folders, printed};

#[test(needs = [BWRAP, system("cc"), system("awk")])]
fn public_bot_runs_ordinary_tools_and_shows_little_else() {
    let folders = Folders::new();
    let profile = folders.public_bot().build().unwrap();
    assert_eq!(profile.preset(), Preset::PublicBot);
    let tools = "echo 'int main() {}' > a.c && cc a.c && ./a.out && awk 'BEGIN { print 1 }' && whoami && echo $PWD ~";
    assert_eq!(
        printed(&profile, tools),
        "1\nsandbox\n/workspace /home/sandbox\n"
    );
    assert!(folders.folder("workspace").join("a.out").exists());
    printed(
        &profile,
        "! test -e /var && ! test -e /etc/shadow && ! test -w /usr && ! test -w / && ls /home | grep -x sandbox",
    );
    assert!(env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert_eq!(printed(&profile, "echo \"$CARGO_MANIFEST_DIR\""), "\n");
}

#[test(needs = [BWRAP])]
fn tmp_is_in_memory_or_bound() {
    let folders = Folders::new();
    let in_memory = folders.public_bot().build().unwrap();
    assert_eq!(
        [(); 2].map(|()| printed(&in_memory, "ls /tmp; touch /tmp/x")),
        ["", ""]
    );
    let bound = folders
        .public_bot()
        .with_tmp_backing(TmpBacking::BindHost(folders.folder("tmp")))
        .build()
        .unwrap();
    assert_eq!(
        [(); 2].map(|()| printed(&bound, "ls /tmp; touch /tmp/x")),
        ["", "x\n"]
    );
    assert!(folders.folder("tmp").join("x").exists());
}

#[test(needs = [BWRAP])]
fn only_trusted_maintenance_has_the_network() {
    let folders = Folders::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "(: < /dev/tcp/127.0.0.1/{}) 2> /dev/null && echo open || echo closed",
        server.local_addr().unwrap().port()
    );
    assert_eq!(
        folders.both().map(|profile| printed(&profile, &connect)),
        ["closed\n", "open\n"]
    );
}

#[test(needs = [BWRAP])]
fn trusted_maintenance_reads_the_host_and_writes_its_own_folders() {
    let folders = Folders::new();
    let socket = folders.folder("service").join("socket");
    let _listener = UnixListener::bind(&socket).unwrap();
    let profile = folders.trusted_maintenance().build().unwrap();
    assert_eq!(
        printed(&profile, "pwd").trim(),
        folders.folder("workspace").to_str().unwrap()
    );
    printed(
        &profile,
        "touch a ~/b \"$XDG_CACHE_HOME/c\" \"$XDG_STATE_HOME/d\" /tmp/e; test -d /var/lib && ! test -w /var/lib",
    );
    for path in [
        "workspace/a",
        "home/b",
        "cache/cache/c",
        "cache/state/d",
        "cache/tmp/e",
    ] {
        assert!(folders.root.path().join(path).exists(), "{path}");
    }
    let hidden = format!(
        "ls -A /home; ls -A /root; ! test -s /etc/shadow && ! test -e /run/user && ! test -e {socket:?}"
    );
    assert_eq!(printed(&profile, &hidden), "sandbox\n");
}

#[test(needs = [BWRAP, system("unshare")])]
fn both_have_their_own_namespaces_no_capabilities_and_a_filter() {
    let folders = Folders::new();
    for profile in folders.both() {
        for kind in ["pid", "ipc", "uts"] {
            let link = format!("/proc/self/ns/{kind}");
            assert_ne!(
                printed(&profile, &format!("readlink {link}")).trim(),
                fs::read_link(link).unwrap().to_str().unwrap()
            );
        }
        let status = "grep -E '^(CapEff|Seccomp):' /proc/self/status; ! test -w /proc/sys/kernel/hostname && ! unshare -U true";
        let expected = "CapEff:\t0000000000000000\nSeccomp:\t2\n";
        assert_eq!(printed(&profile, status), expected);
        let wrapped = wrap_command(&profile, status, None).unwrap();
        let output = Command::new(wrapped.program())
            .args(wrapped.args())
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stdout == expected.as_bytes(),
            "{output:?}"
        );
    }
}

/// Run by the next test, with a `PATH` of its choosing.
#[test(needs = [BWRAP])]
fn path_holds_only_folders_that_show() {
    let folders = Folders::new();
    for profile in folders.both() {
        let check = r#"IFS=:; for entry in $PATH; do [[ $entry == /* && -d $entry && ! -w $entry ]] || exit; done
                       echo "$PATH""#;
        print!("PATH={}", printed(&profile, check));
    }
}

#[test(needs = [BWRAP])]
fn path_loses_relative_personal_and_hidden_entries() {
    let folders = Folders::new();
    let personal = folders.folder("home/bin");
    let path = format!(
        "{}:.:src:/var/lib:/usr/sbin:{}",
        personal.display(),
        env::var("PATH").unwrap()
    );
    let mut test = Command::new(env::current_exe().unwrap());
    let output = test
        .args(["--nocapture", "path_holds_only"])
        .env("PATH", path)
        .env("HOME", folders.folder("home"))
        .output()
        .unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let paths: Vec<&str> = report.split("PATH=").skip(1).collect();
    assert!(
        output.status.success()
            && paths[0].starts_with("/usr/sbin:")
            && paths[1].starts_with("/var/lib:/usr/sbin:"),
        "{report}"
    );
}

#[test(needs = [BWRAP])]
fn availability_is_unknown_until_detected() {
    let _folders = Folders::new();
    assert_eq!(
        (Availability::default(), Availability::detect()),
        (Availability::Unknown, Availability::Available)
    );
}
