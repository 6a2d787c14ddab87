//! Whatever a command does to an overlay, the next one runs, and the changes can be had.

use harness::needs::Need;

use super::{ALL, EVERY_BACKEND, assert_prints, assert_prints_on, assert_prints_through};

/// Root would pass every check of permissions.
const AS_A_USER: [&str; 3] = ["unshare", "--map-user=1000", "--map-group=1000"];
const WITH_MOUNTS: [&str; 3] = ["unshare", "--map-root-user", "--mount"];

pub const SMALL_DISKS: Need = Need::Probe {
    what: "a user namespace whose tmpfs can hold an overlay's changes (Linux 6.6)",
    script: r#"PATH=/usr/bin:/bin; unshare --map-root-user --mount sh -ec '
        mount -t tmpfs none /tmp; cd /tmp; mkdir -p lower/a/b upper work merged
        mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work overlay merged
        rm -r merged/a'"#,
};

#[test(needs = [EVERY_BACKEND, SMALL_DISKS])]
fn a_full_disk_can_be_freed_and_applied() {
    let fills = [
        "head -c 9M /dev/zero >> junk/all",
        "for i in {1..200}; do : > junk/$RANDOM$i; done",
    ];
    for fill in fills {
        assert_prints_through(
            &WITH_MOUNTS,
            &ALL,
            &format!(
                "mkdir ~/session; mount -t tmpfs -o size=1M,nr_inodes=100 none ~/session
                echo 1 > a; echo 1 > b; call 'echo 2 >> a; mkdir junk'
                for round in 1 2 3; do call '{fill}; echo filled' 2> /dev/null; done
                refusals a; call 'rm -r junk; echo 2 >> b' 2> /dev/null; refusals; show"
            ),
            &["filled", "filled", "filled", "a:1", "a:2", "b:1", "b:2"],
        );
    }
}

#[test(needs = [EVERY_BACKEND, SMALL_DISKS])]
fn a_rename_stays_when_the_hosts_disk_is_full() {
    assert_prints_through(
        &WITH_MOUNTS,
        &ALL,
        "mount -t tmpfs -o size=1M none ~/project; cd ~/project; seq 100000 > a; call 'mv a b'
        refusals; ls -A; mount -o remount,size=2M ~/project; refusals; ls -A",
        &[
            "a: it goes together with b",
            "b: No space left on device (os error 28)",
            "a",
            "b",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_a_command_closes_can_be_reviewed_and_applied() {
    assert_prints_through(
        &AS_A_USER,
        &ALL,
        "mkdir old; echo 1 > old/a
        call 'mkdir -p new/s ro; echo 2 | tee -a old/a new/s/b ro/c ro/d > /dev/null; chmod 0 new/s/b new/s new old; chmod 555 ro; chmod 0 .'
        call 'stat -c %a new old; cat new/s/b' 2>&1 | grep -o '^0\\|denied'
        changes diff | grep -c '^+2'; refusals ro/c; changes discard ro/d; refusals
        stat -c %a new old ro; chmod -R u+rwX .; show",
        &["0", "0", "denied", "4", "0", "0", "555", "new/s/b:2", "old/a:1", "old/a:2", "ro/c:2"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn folders_nested_past_the_limit_on_descriptors_can_be_discarded() {
    assert_prints(
        r#"call 'mkdir -p $(printf d/%.0s {1..400})'; (ulimit -n 200; changes discard); call 'ls; echo ran'"#,
        &["ran"],
    );
}

#[test(needs = [EVERY_BACKEND, SMALL_DISKS])]
fn a_session_where_overlayfs_cannot_write_is_refused_but_for_the_virtual_backend() {
    let places = [
        ("mount -t ramfs none ~/session", "no extended attributes"),
        (
            "mkdir ~/l ~/u ~/w; mount -t overlay -o userxattr,lowerdir=$HOME/l,upperdir=$HOME/u,workdir=$HOME/w none ~/session",
            "on overlayfs itself",
        ),
    ];
    for (mount, cause) in places {
        assert_prints_through(
            &WITH_MOUNTS,
            &["bwrap", "landlock"],
            &format!(
                "mkdir ~/session d; {mount}; echo 1 > d/a; call 'echo ran' 2>&1 | grep -o 'ran$\\|{cause}'
                BACKEND=virtual call 'mv d e; ls'; refusals; show"
            ),
            &[cause, "e", "e/a:1"],
        );
    }
}

#[test(needs = [EVERY_BACKEND])]
fn what_the_host_has_closed_is_no_obstacle() {
    assert_prints_through(
        &AS_A_USER,
        &ALL,
        "mkdir -p ro/open gone; echo 1 | tee ro/a ro/open/b gone/c closed > /dev/null; chmod 555 ro gone; chmod 0 closed
        call 'echo 2 > ro/open/b; chmod u+w gone; rm -rf gone closed'
        changes diff | grep closed | tail -1; refusals; show",
        &["Binary files a/closed and /dev/null differ", "ro/a:1", "ro/open/b:2"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_session_in_the_workspace_stays_out_of_sight() {
    assert_prints_on(
        &["virtual"],
        "inner() { sandbox \"$@\" --session tmp/s; }; inner run --workspace .:overlay -c 'rm -r tmp; touch a'
        inner changes discard tmp; inner run --workspace .:overlay -c 'ls tmp/s | grep -c changes'",
        &["0"],
    );
}
