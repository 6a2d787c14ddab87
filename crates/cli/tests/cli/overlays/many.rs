//! An overlay with more changes than the bookkeeping around a call looks at.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

/// The pause lets the folders' times grow old enough to be trusted.
const MANY: &str = r#"mkdir -p d e/f; for i in {100..349}; do echo old > d/$i; done
    for name in same undone gone e/f/deep; do echo old > $name; done; sleep 0.03
    call 'echo old > same; echo longer > undone; rm gone; echo 1 > e/new; for f in d/*; do echo longer > $f; done'
    "#;

#[test(needs = [EVERY_BACKEND])]
fn what_commands_left_as_it_was_follows_an_edit_in_place() {
    assert_prints(
        &format!("{MANY} call :; echo host > same; call 'cat same'"),
        &["host"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_the_host_has_made_too_follows_it() {
    assert_prints(
        &format!(
            "{MANY} rm d/100 gone; echo longer > d/100; echo 1 > e/new; call :
            for name in d/100 gone e/new; do echo host > $name; done; call 'cat d/100 gone e/new'"
        ),
        &["host", "host", "host"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_later_calls_changes_are_recorded_wherever_they_are() {
    assert_prints(
        &format!(
            "{MANY} call 'echo mine > e/f/deep; echo mine > d/new; mv d/101 e/moved'
            changes list | grep -v '^M d/'; echo host > e/f/deep; changes list | grep conflict"
        ),
        &[
            "D d/101",
            "A d/new",
            "M e/f/deep",
            "A e/moved",
            "A e/new",
            "D gone",
            "M undone",
            "M e/f/deep (conflict)",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_change_that_is_undone_in_place_follows_the_host_again() {
    // The first two are not among the latest changes.
    assert_prints(
        &format!(
            "{MANY} call :; names='undone d/100 d/349'
            call \"for name in $names; do echo old > \\$name; done\"
            for name in $names; do echo host > $name; done; call \"cat $names\""
        ),
        &["host", "host", "host"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_change_that_is_undone_through_another_name_follows_the_host_again() {
    assert_prints(
        &format!(
            "{MANY} call 'ln d/100 link'; changes list > /dev/null
            call 'echo old > link'; echo host > d/100; call 'cat d/100'"
        ),
        &["host"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_change_that_is_undone_in_place_follows_the_hosts_deletion() {
    assert_prints(
        "echo old | tee file > kept; call 'echo new > file'; rm file; sleep 0.03; call :
        call 'echo old > file'; call ls",
        &["kept"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn an_early_change_that_the_host_made_too_and_then_edited_is_not_applied() {
    assert_prints(
        &format!(
            "{MANY} call :; echo longer > d/100; call :; echo host > d/100; refusals d/100; cat d/100"
        ),
        &["d/100: the host has changed it too", "host"],
    );
}

#[test(needs = [system("git")])]
fn a_damaged_watch_only_makes_a_call_look_at_everything() {
    assert_prints_on(
        &["virtual"],
        &format!(
            "{MANY} truncate -s -1 ~/session/changes/0/watch; echo host > same; call 'cat same'"
        ),
        &["host"],
    );
}

#[test(needs = [system("git")])]
fn a_large_baseline_is_appended_to_and_its_damage_is_told() {
    let script = r#"mkdir d; touch d/kept; call 'cd d; touch {1..1100}; cd ..'
        baseline=~/session/changes/0/baseline; read -r inode size < <(stat -c '%i %s' $baseline)
        call 'touch d/more'
        (( $(stat -c "%i == $inode && %s > $size && %s < $size + 2000" $baseline) )) && echo appended
        changes list | wc -l
        printf XX | dd of=$baseline bs=1 seek=$((size / 2)) conv=notrunc status=none
        call 'echo runs'; changes apply; ls d"#;
    assert_prints_on(
        &["virtual"],
        script,
        &[
            "appended",
            "1101",
            "runs",
            "sandbox: ~/session/changes/0/baseline is damaged: a checksum does not match",
            "status 125",
            "kept",
        ],
    );
}

#[test(needs = [system("git")])]
fn more_files_than_are_held_open_at_once_are_applied() {
    assert_prints_on(
        &["virtual"],
        r#"mkdir d e; for i in {1..70}; do echo old > d/$i; echo $i > e/$i; done
        call 'for f in d/*; do echo new > $f; done; rm -r e'; refusals; ls -A; cat d/* | uniq -c"#,
        &["d", "     70 new"],
    );
}
