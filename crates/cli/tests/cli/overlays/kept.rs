//! An overlay without a session, and a project that has moved.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

const ALONE: &str = r#"alone() { sandbox run --backend "$BACKEND" --workspace .:overlay -c "$1" 2>&1 | sed 's/changes.[0-9-]*$/RUN/'; }
    latest() { sandbox changes "$@" 2>&1 | sed 's/changes.[0-9-]*$/RUN/'; }
    runs=~/.local/share/sandbox/changes
"#;

#[test(needs = [EVERY_BACKEND])]
fn changes_without_a_session_are_kept_and_found() {
    assert_prints(
        &format!(
            "{ALONE} mkdir d ~/other; alone 'echo 1 > first' > /dev/null; alone 'ls; echo 2 > second'
            alone 'touch d'; ls $runs | wc -l
            (cd ~/other; latest apply); (cd d; latest apply); latest apply | tail -1; show"
        ),
        &[
            "d",
            "sandbox: the overlay's changes are kept for 30 days; see them with `sandbox changes diff`, and take them with `sandbox changes apply`",
            "sandbox: to go on from them, pass --session ~/.local/share/sandbox/RUN",
            "2",
            "sandbox: no changes are kept for this folder, unless they are in a session; pass --session DIR",
            "sandbox: this is the latest run; an earlier one has changes too: --session ~/.local/share/sandbox/RUN",
            "sandbox: applied: 1 added, 0 modified, 0 deleted",
            "sandbox: applied: 0 added, 0 modified, 0 deleted",
            "second:2",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_changes_of_a_killed_run_are_found() {
    assert_prints(
        &format!(
            r#"{ALONE} mkfifo ~/up
            ("$SANDBOX" run --backend "$BACKEND" --workspace .:overlay -c 'echo work > a; echo; sleep 600' > ~/up &
            read < ~/up; kill -KILL $!; wait) 2> /dev/null; latest apply; show"#
        ),
        &["sandbox: applied: 1 added, 0 modified, 0 deleted", "a:work"],
    );
}

#[test(needs = [system("git")])]
fn a_hint_that_is_pasted_acts_on_its_own_session() {
    assert_prints_on(
        &["virtual"],
        &format!(
            r#"{ALONE} alone 'echo 1 > other' > /dev/null; named=~/"it's named"
            sandbox run --backend virtual --workspace .:overlay --session "$named" -c 'echo 1 > a'; echo 2 > a
            hint() {{ sandbox changes apply --session "$named" "$@" 2>&1 | tail -1 | cut -d'`' -f4; }}
            hint a; eval "$(hint)"; sandbox changes list --session "$named"; latest list"#
        ),
        &[
            r"sandbox changes discard --session '~/it'\''s named' PATH...",
            "A other",
        ],
    );
}

#[test(needs = [system("git")])]
fn kept_changes_expire_unless_they_are_in_use() {
    assert_prints_on(
        &["virtual"],
        &format!(
            "{ALONE} for name in old used locked; do alone 'touch a' > /dev/null; mv $runs/[1-9]* $runs/0-$name; done
            touch -d '31 days ago' $runs/*/ $runs/*/changes/0; touch -d '29 days ago' $runs/0-used/changes/0
            exec 3< $runs/0-locked/in-use; flock 3; alone :; ls $runs"
        ),
        &["0-locked", "0-used"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_session_follows_its_project() {
    for move_it in ["mv project moved", "cp -r project moved; rm -r project"] {
        assert_prints(
            &format!(
                "echo 1 > a; call 'echo 2 >> a'; cd; {move_it}; cd moved; call 'cat a; echo 3 > b' 2> /dev/null; refusals; show"
            ),
            &["1", "2", "a:1", "a:2", "b:3"],
        );
    }
    assert_prints(
        "call 'echo 1 > a'; cd; mv project moved; cd moved; changes apply; show",
        &[
            "sandbox: the changes have followed the move to \"~/moved\"",
            "sandbox: applied: 1 added, 0 modified, 0 deleted",
            "a:1",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn another_folder_gets_the_changes_only_when_asked() {
    assert_prints(
        "call 'echo 1 > a'; cd; rmdir project; mkdir other; cd other
        call ls 2> /dev/null; changes apply; changes attach .; call ls; refusals; show",
        &[
            "sandbox: the changes are to ~/project, which is gone; if it was moved, run `sandbox changes attach --session ~/session NEW-FOLDER`",
            "status 125",
            "a",
            "a:1",
        ],
    );
}

#[test(needs = [system("git")])]
fn kept_changes_follow_their_own_folder_and_no_copy_of_it() {
    assert_prints_on(
        &["virtual"],
        &format!(
            "{ALONE} echo 1 > a; cp -r . ~/copy; alone 'echo 2 > a' > /dev/null; cd; mv project moved
            cd copy; latest apply | cut -d, -f1; cd ../moved; latest apply; cat a ../copy/a"
        ),
        &[
            "sandbox: no changes are kept for this folder",
            "sandbox: the changes have followed the move to \"~/moved\"",
            "sandbox: applied: 0 added, 1 modified, 0 deleted",
            "2",
            "1",
        ],
    );
}
