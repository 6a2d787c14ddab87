//! A command that replaces a file, on a disk that has no room for the result.

use std::process::Command;

use harness::needs::Need;

use crate::Finished;

pub(crate) const SMALL_DISK: Need = Need::Probe {
    what: "a user namespace that can mount tmpfs",
    script: "unshare --map-root-user --mount mount -t tmpfs none /tmp",
};

/// It frees more and more room until the command succeeds, and tells how each try went.
const TRIES: &str = r#"sandbox=$0 command=$1
    mount -t tmpfs -o size=2M none "$PWD" && cd "$PWD" || exit
    seq 9000 > f; seq 15000 > g; sed 's/.*/k&: 1/;2000q' f > y.yaml; cp f linked; ln linked other
    truncate -s 100K holes; ln holes holes2
    tar cf a.tar g; sed 5d f | diff f - > p
    show() { ls -A | grep -vx ballast | xargs cksum; }
    before=$(show)
    cat /dev/zero > ballast 2> /dev/null
    until "$sandbox" run --workspace . -c "$command" 2> /dev/null; do
        if [ "$(show)" = "$before" ]; then echo kept; else echo damaged; fi
        [ -s ballast ] || exit
        truncate -s -40K ballast
    done | uniq
    [ "$(show)" = "$before" ] || echo changed"#;

#[test(needs = [SMALL_DISK])]
fn a_full_disk_leaves_the_old_content() {
    let commands = [
        "sort -ro f f",
        "sort -ro linked f g",
        "cp g holes",
        "sponge -a f < g",
        "sed -i s/^/x/ f",
        "awk -i inplace '{ print NR, $0 }' f",
        "yq -i '.k1 = 2' y.yaml",
        "patch -s f p",
        "printf '9d\\nw\\nQ\\n' | ed -s f > /dev/null",
        "printf '%s\\n' '*** Begin Patch' '*** Update File: f' +x '*** Update File: g' +y '*** End Patch' | apply_patch > /dev/null",
        "unix2dos -q f",
        "gzip f",
        "tar rf a.tar f",
        "tar czf a.tar f",
        "tar --delete -f a.tar g",
        "install g f",
        "cp g /tmp; mv /tmp/g f",
    ];
    for command in commands {
        let folder = tempfile::tempdir().unwrap();
        let mut tries = Command::new("unshare");
        tries.args(["--map-root-user", "--mount", "bash", "-c", TRIES]);
        tries.args([env!("CARGO_BIN_EXE_sandbox"), command]);
        let printed = Finished::of(tries.current_dir(folder.path())).printed();
        assert_eq!(printed, "kept\nchanged\n", "{command}");
    }
}
