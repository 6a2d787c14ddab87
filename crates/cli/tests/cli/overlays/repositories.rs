//! A repository's history goes through or stays.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

const LINUX: [&str; 2] = ["bwrap", "landlock"];
const START: &str = r#"echo a > a; echo b > b; git init -q; git add .; git commit -qm one
    work() { call "$1"; }
    commit='git -c user.name=A -c user.email=a@example.invalid commit -q'
    state() { git fsck --no-dangling --no-progress; git log --format=%s | xargs; git status --short; }
"#;

#[test(needs = [EVERY_BACKEND])]
fn a_commit_stays_whole_when_the_host_has_staged_something() {
    assert_prints(
        &format!(
            r#"{START} work "echo fix >> a; $commit -am fix"
            echo mine >> b; git add b; count=$(git count-objects)
            refusals | grep -v 'goes together with .git/index\|more, for the same'; state
            [ "$count" = "$(git count-objects)" ] || echo objects were added
            git reset -q; refusals | grep -c 'changed it too'"#
        ),
        &[
            ".git/index: the host has changed it too",
            "one",
            " M a",
            "M  b",
            "1",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_commit_stays_with_a_file_that_it_changes_unless_it_is_named() {
    assert_prints(
        &format!(
            r#"{START} work "echo fix >> a; $commit -am fix"; echo mine > a
            changes apply > /dev/null; state; refusals .git; state"#
        ),
        &["one", " M a", "fix one", " M a"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_changes_nothing_in_git_is_no_conflict() {
    let refresh = "touch -d 2001-01-01 a b; git status -s";
    for host in [
        refresh,
        "git gc -q",
        "git update-index --split-index",
        "git update-index --index-version 4",
    ] {
        assert_prints(
            &format!(r#"{START} work "echo fix >> a; $commit -am fix"; {host}; refusals; state"#),
            &["fix one"],
        );
    }
    assert_prints(
        &format!(
            r#"{START} meanwhile "echo fix >> a; $commit -am fix; pause" 'touch -d 2001-01-01 b; git status -s'
            refusals; state"#
        ),
        &["fix one"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_sandbox_sees_the_hosts_commits_after_its_own_status() {
    assert_prints(
        &format!(
            r#"{START} touch -d 2001-01-01 a; work 'git status -s; git add a'
            echo mine >> b; git commit -qam mine; work 'git status -s; git log --format=%s'; changes diff --stat"#
        ),
        &["mine", "one"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_branch_that_the_host_moved_and_packed_is_not_overwritten() {
    assert_prints(
        &format!(
            r#"{START} git config core.logAllRefUpdates false; rm -r .git/logs; git pack-refs --all
            work "$commit --allow-empty -m theirs"
            git commit -q --allow-empty -m mine; git pack-refs --all
            refusals | grep 'changed it too'; state"#
        ),
        &[
            ".git/refs/heads/main: the host has changed it too",
            "mine one",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_split_index_is_applied_with_its_shared_part() {
    assert_prints_on(
        &LINUX,
        &format!(
            r#"{START} git config core.splitIndex true; git update-index --split-index
            work "touch c d e f; git rm -q b; git add .; $commit -m more"
            touch -d 2001-01-01 a; git status -s; refusals; state
            work "echo 2 > c; $commit -am last"; git rm -q d; refusals | grep 'changed it too'"#
        ),
        &["more one", ".git/index: the host has changed it too"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn large_files_and_tables_of_references_go_with_the_commit() {
    assert_prints_on(
        &LINUX,
        &format!(
            r#"{START} work "mkdir -p .git/lfs/objects/ab/cd .git/reftable; echo big > .git/lfs/objects/ab/cd/abcd
                echo t | tee .git/reftable/{{1.ref,tables.list}} > /dev/null; echo fix >> a; $commit -am fix"
            present() {{ find .git/lfs .git/reftable -type f 2> /dev/null | wc -l; }}
            touch .git/index.lock; refusals | grep locked; present
            rm .git/index.lock; refusals .git/index; present; state"#
        ),
        &[
            ".git/index: a git on the host has locked it",
            "0",
            "3",
            "fix one",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_submodules_commit_is_applied() {
    assert_prints_on(
        &LINUX,
        &format!(
            r#"{START} git clone -q . ~/library
            git -c protocol.file.allow=always submodule -q add ~/library libs/x; git commit -qm two
            work "cd libs/x; echo fix >> a; $commit -am fix; cd ../..; $commit -am three"
            refusals; state; cd libs/x; state"#
        ),
        &["three two one", "fix one"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_part_of_a_repository_cannot_be_discarded() {
    assert_prints(
        &format!(
            r#"{START} work "echo fix >> a; $commit -am fix"
            changes discard .git/index; changes discard .git; refusals; state"#
        ),
        &[
            "sandbox: to drop only a part of .git would damage that repository; name the whole of it",
            "status 125",
            "one",
            " M a",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_lock_of_a_killed_git_neither_lasts_nor_is_applied() {
    assert_prints_on(
        &LINUX,
        &format!(
            r#"{START} work "touch .git/index.lock .git/refs/heads/main.lock"
            work "echo fix >> a; $commit -am fix; touch .git/index.lock"; refusals; find . -name '*.lock'; state"#
        ),
        &["fix one"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn an_object_that_the_host_prunes_meanwhile_comes_with_the_commit() {
    assert_prints(
        &format!(
            r#"{START} echo n > n; git add n; git reset -q; find .git/objects -type f -exec touch -d '3 weeks ago' {{}} +
            work "git add n; $commit -m two"; work :; git gc -q; refusals; state"#
        ),
        &["two one"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn no_object_is_deleted_that_the_host_may_need() {
    assert_prints_on(
        &LINUX,
        &format!(
            r#"{START} git branch side $(git commit-tree -m side HEAD^{{tree}})
            work 'git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now'
            git tag keep side; refusals; state; git log --format=%s keep; git branch"#
        ),
        &["one", "side", "* main"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_deleted_reference_stays_deleted_when_the_host_packs_it() {
    assert_prints(
        &format!(
            r#"{START} echo more >> a; git stash -q; git tag -am text first; git tag -am text second
            work 'git stash pop -q'; git gc -q; refusals; git for-each-ref --format='%(refname) %(*subject)'; state"#
        ),
        &[
            "refs/heads/main ",
            "refs/tags/first one",
            "refs/tags/second one",
            "one",
            " M a",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_project_stays_with_its_submodule_and_that_with_its_files() {
    for (name, host) in [
        ("lib", "echo mine > b; git add b"),
        ("lib", "echo mine > a"),
        ("libs/hooks", ":"),
    ] {
        assert_prints_on(
            &["landlock"],
            &format!(
                r#"{START} git clone -q . ~/library
                git -c protocol.file.allow=always submodule -q add ~/library {name}; git commit -qm two
                work "cd {name}; echo fix >> a; $commit -am fix; cd - > /dev/null; $commit -am three"
                (cd {name}; {host}); changes apply | tail -1; git log -1 --format=%s; git -C {name} log -1 --format=%s"#
            ),
            &["status 1", "two", "one"],
        );
    }
}

#[test(needs = [EVERY_BACKEND, system("git")])]
fn commits_that_are_in_conflict_can_be_fetched() {
    assert_prints(
        &format!(
            r#"{START} work "git checkout -qb agent; echo fix >> a; $commit -am fix"; echo mine >> b; git commit -qam mine
            changes apply | grep -c 'git bundle'
            sandbox run --workspace .:overlay --session ~/session git bundle create -q - HEAD > ~/work.bundle
            git fetch -q ~/work.bundle HEAD:rescued; git log --format=%s rescued | xargs"#
        ),
        &["1", "fix one"],
    );
}
