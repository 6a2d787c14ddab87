//! A rename goes through or stays.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

#[test(needs = [EVERY_BACKEND])]
fn a_rename_stays_if_either_name_is_in_conflict() {
    for script in ["mv a b", "mv a b; echo more >> b", "mv a b; echo new > a"] {
        assert_prints(
            &format!(
                "echo precious > a; echo 1 > other; call '{script}; rm other'; echo host > b; refusals; show"
            ),
            &[
                "a: it goes together with b",
                "b: the host has changed it too",
                "a:precious",
                "b:host",
            ],
        );
    }
    assert_prints(
        "echo precious > a; call 'mv a b'; echo host > a; refusals; show",
        &[
            "a: the host has changed it too",
            "b: it goes together with a",
            "a:host",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_folder_is_renamed_whole() {
    assert_prints(
        "mkdir -p d/s; echo 1 > d/a; echo 2 > d/s/b; touch d/empty
        call 'mv d e'; echo host > d/s/new
        changes apply > /dev/null; find . -type f | sort
        rm d/s/new; refusals e/a; find . -type f | sort",
        &[
            "./d/a",
            "./d/empty",
            "./d/s/b",
            "./d/s/new",
            "./e/a",
            "./e/empty",
            "./e/s/b",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn to_name_half_of_a_rename_takes_all_of_it() {
    assert_prints(
        "echo A > a; echo B > b; echo C > c; echo D > d
        call 'mv a t; mv b a; mv t b; mv c c2; mv d d2; echo later > x'
        refusals a c d2; show",
        &["a:B", "b:A", "c2:C", "d2:D"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn to_discard_the_new_name_brings_the_old_one_back() {
    assert_prints(
        "echo precious > a; call 'mv a b; echo 1 > c'; changes discard b; refusals; show",
        &["a:precious", "c:1"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_rename_to_what_the_host_would_run_stays_until_it_is_named() {
    assert_prints(
        "echo 'echo hi' > a; call 'mv a .envrc'; refusals | cut -d: -f1; show; refusals .envrc; show",
        &[".envrc", "a", "a:echo hi", ".envrc:echo hi"],
    );
}

#[test(needs = [system("git")])]
fn a_backup_is_no_rename() {
    assert_prints_on(
        &["virtual"],
        "seq 9 > a; call 'cp a a.bak; echo 10 >> a'; refusals a; ls; wc -l < a",
        &["a", "10"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn to_discard_a_folders_new_name_brings_all_of_it_back() {
    assert_prints(
        "mkdir -p pkg/empty; echo 1 > pkg/a; touch pkg/init; call 'mv pkg lib; touch other'
        changes discard lib; refusals; find . | sort | xargs",
        &[". ./other ./pkg ./pkg/a ./pkg/empty ./pkg/init"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn half_of_a_swap_cannot_be_discarded() {
    assert_prints(
        "echo A > a; echo B > b; call 'mv a t; mv b a; mv t b; echo C > c'
        changes discard b; changes discard a b; refusals; show",
        &[
            "sandbox: b holds what was in a, which has been replaced; name that too, or remove the former with a command",
            "status 125",
            "a:A",
            "b:B",
            "c:C",
        ],
    );
}

#[test(needs = [system("git")])]
fn a_shared_line_deletes_no_file_that_was_not_named() {
    assert_prints_on(
        &["virtual"],
        r"printf '#!/bin/sh\ndeploy\n' > old; call '{ head -1 old; seq 200; } > new; rm old'; refusals new; ls",
        &["new", "old"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_file_is_moved_to_another_overlay_whole() {
    assert_prints(
        "mkdir ~/m; echo precious > f; call 'mv f /m/f' --mount ~/m:/m:overlay; echo host > ~/m/f
        refusals; ls; rm ~/m/f; refusals f; ls; cat ~/m/f",
        &[
            "f: it goes together with ~/m/f",
            "~/m/f: the host has changed it too",
            "f",
            "precious",
        ],
    );
    assert_prints(
        "mkdir ~/m; echo precious > f; call 'mv f /m/f' --mount ~/m:/m:overlay; changes discard ~/m/f; refusals; show",
        &["f:precious"],
    );
}
