//! Whatever stops a command, each file that it replaces has its old content or its new, and no draft is left.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use harness::needs::Need;
use vbash::{Access, ByteSize, Exit, Policy, Resource, Sandbox, Vbash};

use crate::{printed, with};

/// `f` and `g` are longer than what is copied in one step.
const FILES: &str = r#"pad=$(printf 'padding %.0s' {1..120})
    seq -f "%.0f $pad" 300 > f; seq -f "$pad %.0f" 400 > g; touch -d 2020-01-01 f g"#;
/// Each command, after what it needs. It may also use /tmp/other, which is in memory.
const COMMANDS: &[(&str, &str)] = &[
    ("", "sort -o f f"),
    ("ln f hard", "sort -r -o f f g"),
    ("ln f hard", "cp g f"),
    ("ln g hard", "cp f g"),
    ("truncate -s 1M holes; ln holes hard", "cp g holes"),
    ("ln -s f soft", "shuf --random-source g -o soft f"),
    ("", "sponge f < g"),
    ("", "sponge -a f < g"),
    ("", "uniq g f"),
    ("", "iconv -t utf-16 -o f f"),
    ("", "sed -i.bak s/^/x/ f"),
    ("", "awk -i inplace '{ print NR, $0 }' f"),
    ("sed 's/ /: /' f > y.yaml", "yq -i '.a = 1' y.yaml"),
    ("sed 9d f | diff f - > p; true", "patch -s f p"),
    ("ln f hard; printf '9d\\nw\\n' > script", "ed -s f < script"),
    (
        "printf '%s\\n' '*** Begin Patch' '*** Update File: f' +new '*** Update File: g' '*** Move to: d/h' '*** End Patch' > p",
        "apply_patch < p",
    ),
    ("", "unix2dos -q f"),
    ("", "gzip f"),
    ("gzip -k f; echo old > f", "gunzip -f f.gz"),
    ("zip -q0 a.zip f; ln a.zip hard", "zip -q0m a.zip g"),
    ("zip -q a.zip f; echo old > f", "unzip -qo a.zip"),
    ("tar cf a.tar f", "tar cf a.tar g"),
    ("tar cf a.tar f", "tar rf a.tar --remove-files g"),
    ("tar cf a.tar f; tar cf b.tar g", "tar Af a.tar b.tar"),
    ("tar cf a.tar f g; ln a.tar hard", "tar --delete -f a.tar f"),
    ("tar cf a.tar f; echo old > f", "tar xf a.tar"),
    ("tar cf a.tar f; echo old > f", "tar --overwrite -xf a.tar"),
    ("", "cp g f"),
    ("", "cp --remove-destination g f"),
    ("", "install g f"),
    ("cp g /tmp/other", "mv /tmp/other/g f"),
    ("cp g /tmp/other", "mv -b /tmp/other/g f"),
    (
        "mkdir -p /tmp/other/d/e; cp f g /tmp/other/d/e; cp f /tmp/other/d",
        "mv /tmp/other/d d",
    ),
    ("mkdir d; cp f g d", "mv d e"),
];

/// Each file's checksum and size, by path.
type Files = BTreeMap<String, String>;

fn files(bash: &mut Vbash) -> Files {
    let listing = printed(bash, "find . /tmp/other -type f -exec cksum {} +");
    let lines = listing.lines().map(|line| line.rsplit_once(' ').unwrap());
    lines.map(|(sum, path)| (path.into(), sum.into())).collect()
}

/// A sandbox whose workspace holds the files. /tmp/other is filled anew, since an overlay has its own.
fn prepared(setup: &str, access: Access, policy: Policy) -> (Vbash, tempfile::TempDir) {
    let host = tempfile::tempdir().unwrap();
    let mut maker = with(Policy::new().workspace(host.path(), Access::ReadWrite));
    printed(&mut maker, &format!("mkdir /tmp/other; {FILES}\n{setup}"));
    printed(
        &mut maker,
        "tar cf other.tar --mtime 2020-01-01 -C /tmp other",
    );
    let mut bash = with(policy.workspace(host.path(), access));
    printed(&mut bash, "tar xf other.tar -C /tmp");
    (bash, host)
}

/// Tries `attempt` with ever later stops, until the command finishes. It gives the files, and whether it did.
fn check_each_stop(command: &str, before: &Files, attempt: impl Fn(u32) -> (Files, bool)) -> usize {
    let mut stopped = Vec::new();
    let after = loop {
        match attempt(stopped.len() as u32) {
            (after, true) => break after,
            (left, false) => stopped.push(left),
        }
    };
    assert_ne!(&after, before, "{command}");
    for (step, left) in stopped.iter().enumerate() {
        let context = format!("{command}, at step {step}: {left:?}");
        let is_done = after.iter().all(|(path, sum)| left.get(path) == Some(sum));
        for (path, sum) in left {
            let is_whole = before.get(path) == Some(sum) || after.get(path) == Some(sum);
            assert!(is_whole, "{path} is cut or left over: {context}");
        }
        for path in before.keys() {
            assert!(
                left.contains_key(path) || is_done,
                "{path} is lost: {context}"
            );
        }
    }
    stopped.len()
}

/// Checks each command on the workspace. `attempt` makes the policy and the script of a step.
fn check_on_workspace(access: Access, attempt: impl Fn(&str, u32) -> (Policy, String)) {
    let mut unstopped = Vec::new();
    for (setup, command) in COMMANDS {
        let before = files(&mut prepared(setup, access, Policy::new()).0);
        let stops = check_each_stop(command, &before, |step| {
            let (policy, script) = attempt(command, step);
            let (mut bash, _host) = prepared(setup, access, policy);
            let output = bash.exec(&script).unwrap();
            let is_expected = matches!(
                output.exit,
                Exit::Code(0 | 137) | Exit::Limit(Resource::Disk)
            );
            assert!(is_expected, "{script}: {}", output.stderr_text());
            (files(&mut bash), output.exit.success())
        });
        if stops == 0 {
            unstopped.push(*command);
        }
    }
    // On a plain mount that one is a rename.
    unstopped.retain(|&command| command != "mv d e" || access == Access::Overlay);
    assert_eq!(unstopped, [""; 0]);
}

fn disk_limit(command: &str, step: u32) -> (Policy, String) {
    let limit = ByteSize(1000 + u64::from(step) * 140_000);
    (Policy::new().max_disk(limit), command.into())
}

#[test]
fn the_disk_limit_leaves_a_mounts_files_whole() {
    check_on_workspace(Access::ReadWrite, disk_limit);
}

#[test]
fn the_disk_limit_leaves_an_overlays_files_whole() {
    check_on_workspace(Access::Overlay, disk_limit);
}

#[test]
fn a_signal_leaves_the_files_whole() {
    // Processes take turns, so the signal comes after the same amount of work on every run.
    check_on_workspace(Access::ReadWrite, |command, step| {
        let turns = (1 << step) - 1;
        let delay = format!("for ((i = 0; i < {turns} * 200; i++)); do :; done");
        let script = format!("{command} & {delay}; kill -KILL $! 2> /dev/null; wait $!");
        (Policy::new(), script)
    });
}

#[test]
fn the_memory_limit_leaves_in_memory_files_whole() {
    const LIMIT: u64 = 8 << 20;
    for (setup, command) in COMMANDS
        .iter()
        .filter(|(_, command)| !command.starts_with("mv"))
    {
        let mut full = with(Policy::new().max_memory(ByteSize(LIMIT)));
        printed(&mut full, &format!("mkdir /tmp/other; {FILES}\n{setup}"));
        let before = files(&mut full);
        let filling = full.exec("cat /dev/zero > /tmp/ballast").unwrap();
        assert_eq!(filling.exit, Exit::Limit(Resource::Memory));
        let stops = check_each_stop(command, &before, |step| {
            let mut bash = full.fork();
            printed(
                &mut bash,
                &format!("truncate -s -{} /tmp/ballast", step * 140_000),
            );
            let output = bash.exec(command).unwrap();
            let is_expected = matches!(output.exit, Exit::Code(0) | Exit::Limit(Resource::Memory));
            assert!(is_expected, "{command}: {}", output.stderr_text());
            printed(&mut bash, "rm /tmp/ballast");
            (files(&mut bash), output.exit.success())
        });
        // What gzip writes may fit into the last gap.
        assert!(stops > 0 || *command == "gzip f", "{command}");
    }
}

#[test]
fn a_rewritten_host_file_keeps_its_links_mode_and_readers() {
    let setup = "ln f hard; ln -s g soft; chmod 640 f g; seq 3 > small";
    let (mut bash, host) = prepared(setup, Access::ReadWrite, Policy::new());
    let inode = |name| fs::metadata(host.path().join(name)).unwrap().ino();
    let inodes = ["f", "small"].map(inode);
    let script = "sort -ro f f; sort -ro small small; sort -ro soft g
        cmp f hard; sort -rc f; sort -rc g; stat -c '%a %F' f g soft
        { sort -o g g; cmp - g; } < g";
    assert_eq!(
        printed(&mut bash, &format!("set -e; {script}")),
        "640 regular file\n640 regular file\n777 symbolic link\n"
    );
    assert_eq!(["f", "small"].map(inode), inodes);
}

const ATTRIBUTES: Need = Need::Probe {
    what: "python3, and a temporary folder that takes extended attributes",
    script: r#"python3 -c 'import os, tempfile; f = tempfile.TemporaryFile(); os.setxattr(f.fileno(), "user.a", b"")'"#,
};

#[test(needs = [ATTRIBUTES])]
fn a_rewritten_host_file_keeps_its_extended_attributes() {
    let (mut bash, host) = prepared("", Access::ReadWrite, Policy::new());
    let python = |code: &str| {
        let mut python = Command::new("python3");
        python.args(["-c", &format!("import os; {code}")]);
        assert!(python.current_dir(&host).status().unwrap().success());
    };
    python("os.setxattr('f', 'user.note', b'kept')");
    printed(&mut bash, "sort -ro f f && sort -rc f");
    python("assert os.getxattr('f', 'user.note') == b'kept'");
}

#[test]
fn a_file_that_is_mounted_alone_can_be_rewritten() {
    let host = tempfile::tempdir().unwrap();
    let file = host.path().join("f");
    fs::write(&file, "b\na\n").unwrap();
    let mut bash = with(Policy::new().mount(&file, "/data/f", Access::ReadWrite));
    printed(&mut bash, "sort -o /data/f /data/f");
    assert_eq!(fs::read_to_string(&file).unwrap(), "a\nb\n");
}

#[cfg(feature = "http")]
#[test]
fn a_download_that_fails_leaves_the_old_file() {
    let server = crate::server::Server::start();
    let network = vbash::Network::Hosts(vec![server.host().parse().unwrap()]);
    let policy = Policy::new().network(network).env("A", server.host());
    let mut bash = with(policy.max_memory(ByteSize::mib(8)));
    for command in ["curl -sfo f", "wget -qO f"] {
        for path in ["endless", "missing"] {
            let script = format!("echo old > f; {command} $A/{path}");
            assert!(!bash.exec(&script).unwrap().exit.success());
            assert_eq!(printed(&mut bash, "ls -A; cat f"), "f\nold\n");
        }
        assert_eq!(
            printed(&mut bash, &format!("{command} $A/; cat f")),
            "hello\n"
        );
    }
}

#[test]
fn a_file_is_not_put_onto_itself_through_two_mounts() {
    let commands = [
        "cp $A/f $B/f",
        "cp --remove-destination $A/f $B/f",
        "cp --remove-destination $A/alias $B/f",
        "cp -b $A/f $B/f",
        "cp -a $A/alias $B/f",
        "cp -r $A/d $B/d",
        "cp -r $A/d $B/d/sub",
        "mv $A/f $B/f",
        "mv -b $A/f $B/f",
        "mv $A/alias $B/f",
        "mv $A/d $B",
        "mv $A/d $B/d",
        "install $A/f $B/f",
        "ln -sf $A/f $B/f",
        "split $A/xaa $B/x",
        "zstd -f --rm $A/f -o $B/f",
    ];
    let setup = "echo 1 > f; echo 2 > xaa; ln -s f alias; mkdir -p d/sub/d; echo 3 > d/e";
    let places = [
        (Access::ReadWrite, "/second"),
        (Access::ReadOnly, "/second"),
        (Access::Overlay, "."),
    ];
    for (access, other) in places {
        for command in commands {
            let host = tempfile::tempdir().unwrap();
            let plain = Policy::new().workspace(host.path(), Access::ReadWrite);
            printed(&mut with(plain), setup);
            let mut policy = Policy::new().workspace(host.path(), access);
            if other == "/second" {
                policy = policy.mount(host.path(), other, Access::ReadWrite);
            }
            let mut bash = with(policy.env("A", ".").env("B", other));
            let message = crate::complaint(&mut bash, command);
            let causes = ["same file", "itself", "overwrite"];
            assert!(
                causes.iter().any(|cause| message.contains(cause)),
                "{command}: {message}"
            );
            assert_eq!(
                printed(&mut bash, "cat f alias xaa d/e"),
                "1\n1\n2\n3\n",
                "{command}"
            );
        }
    }
}

#[test]
fn no_listing_shows_the_draft_of_a_running_command() {
    for access in [Access::ReadWrite, Access::Overlay] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("g"), "old\n").unwrap();
        fs::write(folder.path().join(".vbash-mine"), "").unwrap();
        let mut bash = with(Policy::new().workspace(folder.path(), access));
        let script = "{ sleep .2; find . -type f; } | uniq - g; cat g";
        assert_eq!(printed(&mut bash, script), "./.vbash-mine\n./g\n");
    }
}
