//! `changes list`

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

/// `list` hides what differs from run to run.
const REPOSITORY: &str = r#"list() { changes list "$@" | sed -E 's/\b[0-9a-f]{7}\b/ID/g; s/^[0-9]+ files/N files/'; }
    echo 0 > a; git init -q; git add .; git commit -qm first; git branch old
"#;

#[test(needs = [EVERY_BACKEND])]
fn commits_stand_in_for_the_files_of_git() {
    let script = r#"git gc -q
        call 'git checkout -qb fix; echo 1 > a; git commit -qam one; mkdir -p d/e; echo 2 > d/b; git add d
            git commit -qm "$(printf "two \033[2K\n\nbody")"; git tag v1; git branch -qD old'
        list; changes list | grep -c "^  $(call 'git rev-parse --short=7 HEAD') two"
        list a; changes apply > /dev/null; list
        call 'git commit -q --allow-empty -m three'; list"#;
    assert_prints(
        &[REPOSITORY, script].concat(),
        &[
            "M a",
            "A d/b",
            "A d/e/",
            "HEAD: main -> fix",
            "branch fix: new, at ID",
            r"  ID two \u{1b}[2K",
            "  ID one",
            "branch old: deleted, was ID",
            "tag v1: new, at ID",
            "N files of git's history",
            "1",
            "M a",
            "branch fix: ID -> ID",
            "  ID three",
            "N files of git's history",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn packed_commits_and_hooks_are_listed() {
    let script = r#"call 'git commit -q --allow-empty -m one; git commit -q --allow-empty -m two; git gc -q
            echo x > .git/hooks/pre-commit' --allow-write .git/hooks
        list"#;
    assert_prints_on(
        &["bwrap", "landlock"],
        &[REPOSITORY, script].concat(),
        &[
            "A .git/hooks/pre-commit",
            "branch main: ID -> ID",
            "  ID two",
            "  ID one",
            "N files of git's history",
        ],
    );
}

#[test(needs = [system("git")])]
fn the_list_is_given_as_json() {
    let script = r#"echo '*.o' > .git/info/exclude
        call 'git commit -q --allow-empty -m one; echo 1 > a; touch x.o "$(printf "b\377")"'; echo 2 > a
        changes list --json | sandbox run -c 'jq -cS ".changes[], .ignored, .history.conflicts,
            (.references[] | .repository, .name, .commits[].subject, .new == .commits[0].id)"'"#;
    assert_prints_on(
        &["virtual"],
        &[REPOSITORY, script].concat(),
        &[
            r#"{"conflict":true,"folder":false,"ignored":false,"kind":"modified","path":"a"}"#,
            "{\"conflict\":false,\"folder\":false,\"ignored\":false,\"kind\":\"added\",\"path\":\"b\u{fffd}\",\"path_bytes\":[98,255]}",
            r#"{"files":1,"host_files":0,"paths":[{"path":"x.o"}]}"#,
            "0",
            r#"{"path":".git"}"#,
            r#""refs/heads/main""#,
            r#""one""#,
            "true",
        ],
    );
}
