//! Owners, groups, extended attributes, holes and large files.

use harness::needs::Need;

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

const ROOT: Need = Need::Probe {
    what: "root, to give files to other users",
    script: "file=$(mktemp); chown 4242:4243 \"$file\"; status=$?; rm \"$file\"; exit $status",
};

#[test(needs = [EVERY_BACKEND, system("python3")])]
fn attributes_and_holes_are_kept() {
    assert_prints(
        r#"echo 1 > a; echo 2 > b; echo 3 > c; truncate -s 1G holes
        python3 -c 'import os; [os.setxattr(name, "user.k", name.encode()) for name in "abc"]'
        call 'echo more >> a; sed -i s/2/two/ b; mv c moved; echo end >> holes; truncate -s 1G new'
        refusals
        python3 -c 'import os; print([(os.listxattr(name), os.getxattr(name, "user.k")) for name in ["a", "b", "moved"]])'
        stat -c %s holes new; tail -c 4 holes; [ "$(du -sk | cut -f1)" -lt 999 ] && echo small"#,
        &[
            "[(['user.k'], b'a'), (['user.k'], b'b'), (['user.k'], b'c')]",
            "1073741828",
            "1073741824",
            "end",
            "small",
        ],
    );
}

#[test(needs = [EVERY_BACKEND, ROOT])]
fn files_of_another_owner_or_group_can_be_changed_and_keep_them() {
    assert_prints(
        "mkdir -m 2775 d; echo 1 > a; echo 2 > b; echo 3 > d/c; echo 4 > same; echo fake > .env; chgrp -R 4243 a d same .env; chown 4242:4243 b
        call 'echo more >> a; mv b moved; sed -i s/3/x/ d/c; touch d/new'
        grep -rl fake ~/session; echo host > same; call 'cat same'; changes diff --stat | tail -1
        refusals; stat -c '%n %u:%g' a moved d/c d/new same; stat -c %a d",
        &[
            "host",
            " 4 files changed, 2 insertions(+), 1 deletion(-)",
            "a 0:4243",
            "moved 4242:4243",
            "d/c 0:4243",
            "d/new 0:4243",
            "same 0:4243",
            "2775",
        ],
    );
}

#[test(needs = [EVERY_BACKEND, ROOT])]
fn too_many_files_of_another_group_are_refused_up_front() {
    assert_prints_on(
        &["bwrap", "landlock"],
        "fallocate -l 257M big; call 'echo ran'; chgrp 4243 big
        call 'echo ran' 2>&1 | grep -o 'One is.*4243'",
        &["ran", "One is \"big\", of owner 0 and group 4243"],
    );
}

/// To read it once would take an hour.
#[test(needs = [EVERY_BACKEND])]
fn a_huge_file_is_deleted_without_being_read() {
    assert_prints(
        "truncate -s 4T huge; call 'rm huge'; changes diff; refusals; ls",
        &[
            "diff --git a/huge b/huge",
            "deleted file mode 100644",
            "index 0000000..0000000",
            "Binary files a/huge and /dev/null differ",
        ],
    );
}

#[test(needs = [system("git"), system("prlimit")])]
fn a_diff_needs_less_memory_than_its_files() {
    assert_prints_on(
        &["virtual"],
        r#"seq 450000 > lines; head -c 40M /dev/zero | tr '\0' x > line; cp -r . ~/copy
        call "sed -i '5d; 200000,200100d; 399999s/$/x/' lines; echo end >> line; head -c 40M /dev/zero > binary"
        limited() { prlimit --data=36000000 "$SANDBOX" changes "$@" --session ~/session; }
        limited diff --stat | tail -1; limited diff | git -C ~/copy apply
        limited apply 2>&1; diff -r . ~/copy"#,
        &[
            " 3 files changed, 2 insertions(+), 104 deletions(-)",
            "sandbox: applied: 1 added, 2 modified, 0 deleted",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn applied_files_are_new_but_keep_their_order() {
    assert_prints(
        "call 'touch -d 2001-01-03 a.c; touch -d 2001-01-02 a.o; touch -d 2001-01-04 b.o'; touch -d '1 minute ago' built
        refusals; ls -t | xargs",
        &["b.o a.c a.o built"],
    );
}

#[test(needs = [EVERY_BACKEND, ROOT])]
fn a_large_file_of_another_group_follows_the_host() {
    assert_prints_on(
        &["landlock"],
        "truncate -s 70M big; chgrp 4243 big; call :; echo end >> big; call 'tail -c 4 big'; refusals",
        &["end"],
    );
}
