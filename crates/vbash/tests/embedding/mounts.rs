//! Host mounts: nothing outside one is reachable, and a read-only one never changes.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use vbash::{Access, ByteSize, Exit, Policy, Resource, Sandbox, Vbash};

use crate::{assert_mentions, complaint, printed, with};

/// `shared/file`, and `secret` beside that folder.
struct Host {
    root: tempfile::TempDir,
    shared: PathBuf,
}

impl Host {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let shared = root.path().join("shared");
        fs::create_dir(&shared).unwrap();
        fs::write(shared.join("file"), "old\n").unwrap();
        fs::write(root.path().join("secret"), "secret\n").unwrap();
        Self { root, shared }
    }

    fn policy(&self, access: Access) -> Policy {
        Policy::new().mount(&self.shared, "/mnt", access)
    }

    fn describe(&self) -> String {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().unwrap();
            format!(
                "{:?} {:?} {:?} {:?}",
                entry.file_name(),
                metadata.permissions(),
                metadata.modified(),
                fs::read(entry.path()).ok()
            )
        };
        fs::read_dir(&self.shared)
            .unwrap()
            .flatten()
            .map(describe)
            .collect()
    }
}

#[test]
fn a_mount_must_resolve_under_an_allowed_prefix() {
    let host = Host::new();
    symlink(host.root.path(), host.shared.join("up")).unwrap();
    assert_mentions(
        Vbash::builder()
            .policy(host.policy(Access::ReadOnly))
            .build()
            .err()
            .unwrap(),
        "allowed mount prefix",
    );
    let mut bash = Vbash::builder()
        .allow_mounts_under(&host.shared)
        .build()
        .unwrap();
    for outside in [host.shared.join(".."), host.shared.join("up")] {
        assert_mentions(
            bash.mount(outside, "/mnt", Access::ReadOnly).unwrap_err(),
            "allowed mount prefix",
        );
    }
    printed(&mut bash, "mkdir /mnt; touch /mnt/covered");
    bash.mount(&host.shared, "/mnt", Access::ReadOnly).unwrap();
    assert_eq!(printed(&mut bash, "ls /mnt"), "file\nup\n");
    bash.unmount("/mnt").unwrap();
    assert_eq!(printed(&mut bash, "ls /mnt"), "covered\n");
}

#[test]
fn no_write_reaches_a_read_only_mount() {
    let writes = [
        "echo x > file",
        "echo x >> file",
        "exec 3<> file && echo x >&3",
        "touch new",
        "touch -d 2001-01-01 file",
        "rm file",
        "mv file new",
        "ln file new",
        "ln -s file new",
        "mkdir new",
        "chmod 700 file",
        "sed -i s/old/x/ file",
        "truncate -s 0 file",
        "shred file",
        "shred -u file",
        "gzip file",
        "awk 'BEGIN { print > \"file\" }'",
    ];
    for write in writes {
        let (host, script) = (Host::new(), format!("cd /mnt; {write}"));
        let before = host.describe();
        assert_mentions(
            complaint(&mut with(host.policy(Access::ReadOnly)), &script),
            "Read-only file system",
        );
        printed(&mut with(host.policy(Access::Overlay)), &script);
        assert_eq!(host.describe(), before, "{write}");
        printed(&mut with(host.policy(Access::ReadWrite)), &script);
        assert_ne!(host.describe(), before, "{write}");
    }
}

#[test]
fn dots_and_links_do_not_leave_a_mount() {
    for access in [Access::ReadWrite, Access::Overlay] {
        let host = Host::new();
        let secret = host.root.path().join("secret");
        symlink("../secret", host.shared.join("relative")).unwrap();
        symlink(&secret, host.shared.join("absolute")).unwrap();
        assert_eq!(
            fs::read_to_string(host.shared.join("relative")).unwrap(),
            "secret\n"
        );
        let mut bash = with(host.policy(access));
        printed(&mut bash, "cd /mnt; ln -s .. planted");
        for path in ["../secret", "relative", "absolute", "planted/secret"] {
            assert_mentions(complaint(&mut bash, &format!("cat {path}")), "No such file");
            assert_mentions(complaint(&mut bash, &format!("chmod 777 {path}")), path);
        }
        printed(
            &mut bash,
            "echo mine > relative; mv file ../moved; ln relative twin",
        );
        assert_mentions(complaint(&mut bash, "ln /moved hard"), "cross-device");
        assert_eq!(fs::read_to_string(&secret).unwrap(), "secret\n");
        assert_eq!(fs::read_dir(host.root.path()).unwrap().count(), 2);
    }
}

#[test]
fn a_folder_swapped_for_a_link_during_use_reveals_nothing() {
    let (host, is_done) = (Host::new(), AtomicBool::new(false));
    let [place, folder, link] = ["place", "folder", "link"].map(|name| host.shared.join(name));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("secret"), "harmless\n").unwrap();
    symlink(host.root.path(), &link).unwrap();
    let seen = std::thread::scope(|scope| {
        scope.spawn(|| {
            for next in [&folder, &link]
                .iter()
                .cycle()
                .take_while(|_| !is_done.load(Ordering::Relaxed))
            {
                fs::rename(next, &place)
                    .and_then(|()| fs::rename(&place, next))
                    .unwrap();
            }
        });
        let script = "for ((n = 0; n < 200;)); do cat /mnt/place/secret 2> /dev/null && ((++n)); done | sort -u";
        let output = with(host.policy(Access::ReadOnly)).exec(script);
        is_done.store(true, Ordering::Relaxed);
        output.unwrap()
    });
    assert_eq!(seen.stdout_text(), "harmless\n");
}

#[test]
fn a_file_larger_than_the_budget_is_read_on_demand() {
    let host = Host::new();
    fs::File::create(host.shared.join("big"))
        .unwrap()
        .set_len(64 << 20)
        .unwrap();
    let mut bash = with(host.policy(Access::ReadOnly).max_memory(ByteSize::mib(4)));
    assert_eq!(printed(&mut bash, "cat /mnt/big | wc -c"), "67108864\n");
}

#[test]
fn an_edit_that_hits_a_limit_leaves_the_file_whole() {
    let host = Host::new();
    fs::write(host.shared.join("file"), "first\nsecond\n").unwrap();
    let before = host.describe();
    let mut bash = with(host.policy(Access::ReadWrite).max_memory(ByteSize::mib(4)));
    let output = bash
        .exec("sed -i 's/first/1/; 2{:a; s/.*/&&/; ba}' /mnt/file")
        .unwrap();
    assert_eq!(
        (output.exit, host.describe()),
        (Exit::Limit(Resource::Memory), before)
    );
    assert_eq!(
        printed(&mut bash, "sed -i s/first/1/ /mnt/file; cat /mnt/*"),
        "1\nsecond\n"
    );
}

#[test]
fn the_host_gets_no_set_id_file_and_no_pipe() {
    let host = Host::new();
    let mut bash = with(host.policy(Access::ReadWrite));
    printed(&mut bash, "touch own; chmod 4755 own; mkfifo pipe");
    assert_mentions(
        complaint(&mut bash, "chmod 4755 /mnt/file"),
        "Operation not permitted",
    );
    printed(&mut bash, "mkfifo /mnt/pipe; test -p /mnt/pipe");
    assert!(!host.shared.join("pipe").exists());
    assert_eq!(
        fs::metadata(host.shared.join("file"))
            .unwrap()
            .permissions()
            .mode()
            & 0o7000,
        0
    );
}

#[test]
fn files_that_are_read_ahead_give_what_the_same_files_in_memory_do() {
    let host = Host::new();
    let fill = "for d in {1..9}; do mkdir -p $d/5x; for f in {1..90}; do seq $d $((f * f)) > $d/$f; done; ln -s 1 $d/7x; done";
    let read = "grep -rn '77$' --exclude='*3' . | cksum; tar c --mtime=@0 --mode=755 [1-9] | cksum";
    let mut bash = with(host.policy(Access::ReadWrite));
    let in_memory = printed(&mut bash, &format!("{fill}; {read}"));
    assert_eq!(
        printed(&mut bash, &format!("cd /mnt; {fill}; {read}")),
        in_memory
    );
}
