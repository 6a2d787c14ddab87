//! `apply` touches only what the sandbox saw, and the view agrees with it.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

#[test(needs = [EVERY_BACKEND])]
fn a_folder_that_is_moved_in_during_a_call_is_not_deleted() {
    assert_prints(
        "mkdir d ~/notes; echo 1 > d/a; echo only > ~/notes/n
        meanwhile 'rm -r d; pause' 'mv ~/notes d'
        changes apply > /dev/null; show",
        &["d/notes/n:only"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_folder_that_is_swapped_during_a_call_is_not_overwritten() {
    let swaps = [
        "mv d ~/old; mv ~/other d",
        "mv d ~/old; mv ~/other d; touch d/x; rm d/x",
    ];
    for swap in swaps {
        assert_prints(
            &format!(
                "mkdir -p d/s ~/other/s; echo 1 | tee d/a d/s/b > /dev/null; echo only | tee ~/other/{{a,s/b}} > /dev/null
                meanwhile 'echo 2 > d/a; rm d/s/b; pause' '{swap}'
                refusals; show"
            ),
            &[
                "d/a: the host has changed it too",
                "d/s/b: the host has changed it too",
                "d/a:only",
                "d/s/b:only",
            ],
        );
    }
}

#[test(needs = [EVERY_BACKEND])]
fn a_host_folder_that_a_file_or_a_deletion_hid_was_not_seen() {
    let hidings = [
        "echo old > e; call 'rm e'; rm e",
        "call 'echo own > e'",
        "meanwhile 'pause; rm e' 'echo old > e'; rm e",
    ];
    for hiding in hidings {
        assert_prints(
            &format!(
                "{hiding}; mkdir -p e/s; echo only | tee e/x e/s/z > /dev/null
                call 'rm -f e; mkdir -p e/s; echo new | tee e/y e/s/z > /dev/null'
                refusals; show"
            ),
            &[
                "e/s/z: the host has changed it too",
                "e/s/z:only",
                "e/x:only",
                "e/y:new",
            ],
        );
    }
}

#[test(needs = [EVERY_BACKEND])]
fn what_the_host_deletes_during_a_call_does_not_come_back() {
    assert_prints(
        "mkdir d; echo 1 | tee a b d/c > /dev/null
        meanwhile 'echo 2 >> a; sed -i s/1/2/ b; echo 2 > d/new; echo fine > new; pause' 'rm -r a b d'
        refusals; show",
        &[
            "a: the host has changed it too",
            "b: the host has changed it too",
            "d: the host has changed it too",
            "d/new: it goes together with d",
            "new:fine",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_hosts_work_on_other_files_is_no_conflict() {
    assert_prints(
        "mkdir -p d/s; echo 1 | tee d/a d/b d/s/c > /dev/null
        meanwhile 'echo 2 > d/a; rm d/s/c; echo 2 > d/s/new; pause' 'echo 3 | tee top d/s/x d/t > /dev/null; mv d/t d/b'
        refusals; show",
        &["d/a:2", "d/b:3", "d/s/new:2", "d/s/x:3", "top:3"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_a_command_left_unchanged_follows_the_host() {
    assert_prints(
        "mkdir d gone; echo 1 | tee a b c d/e gone/f > /dev/null
        call 'sed -i s/x/y/ a gone/f; echo 2 >> b; touch -d 2001-01-01 c; rm -r d; mkdir d'
        call 'echo 1 > b; date -r c +%Y'
        echo 3 | tee a b c d/new > /dev/null; rm -r gone
        call 'grep -r ^ | sort; ls'; changes diff --stat",
        &[
            "2001",
            "a:3",
            "b:3",
            "c:3",
            "d/new:3",
            "a",
            "b",
            "c",
            "d",
            " d/e | 1 -",
            " 1 file changed, 1 deletion(-)",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn changes_in_a_folder_that_both_sides_made_count() {
    assert_prints(
        "call 'mkdir d; echo mine > d/own; echo mine > d/both'
        mkdir d; echo 1 | tee d/deleted d/edited d/both > /dev/null
        call 'rm d/deleted; echo 2 >> d/edited'
        refusals; show",
        &[
            "d/both: the host has changed it too",
            "d/both:1",
            "d/edited:1",
            "d/edited:2",
            "d/own:mine",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_conflict_that_the_user_settles_lets_the_work_go_on() {
    assert_prints(
        "echo 1 > a; call 'echo 2 > a'; echo 3 > a
        refusals
        sandbox changes diff --session ~/session 2> /dev/null | git apply
        call 'echo 4 >> a'; refusals; show",
        &["a: the host has changed it too", "a:2", "a:4"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_deleted_name_is_not_listed_once_its_folder_leaves_the_host() {
    assert_prints_on(
        &["bwrap", "landlock"],
        "mkdir d; echo 1 > d/a; BACKEND=virtual call 'rm d/a; echo 2 > d/b'
        rm -r d; call 'ls d; rm -r d'",
        &["b"],
    );
}

#[test(needs = [system("git")])]
fn a_patch_settles_a_conflict_whatever_the_files_mode() {
    assert_prints_on(
        &["virtual"],
        "umask 022; echo 1 > a; chmod 664 a; call 'echo 2 > a'; echo 3 > a
        sandbox changes diff --session ~/session 2> /dev/null | git apply; refusals; show",
        &["a:2"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_folder_that_arrives_under_a_deleted_name_was_never_seen() {
    assert_prints(
        "mkdir d; echo 1 > d/a; call 'echo 2 > d/a'; rm -r d; echo file > d; call 'rm -r d'
        rm d; mkdir d; echo only > d/b; call :; changes apply > /dev/null; show",
        &["d/b:only"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_folder_that_the_host_has_replaced_by_a_file_is_in_conflict() {
    assert_prints(
        "mkdir d; call 'echo 1 > d/a'; rmdir d; echo file > d; refusals; show",
        &[
            "d: the host has changed it too",
            "d/a: it goes together with d",
            "d:file",
        ],
    );
}
