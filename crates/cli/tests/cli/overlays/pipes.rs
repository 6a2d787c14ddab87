//! Named pipes work in a writable mount and in an overlay, and none is left on the host.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

/// `direct` works on the host's files, and `pipes` lists the host's pipes.
const START: &str = r#"options=
    direct() { sandbox run --backend "$BACKEND" --workspace . --timeout 60 $options "${@:2}" -c "$1"; }
    overlaid() { call "$1" --timeout 60 $options; }
    pipes() { find . -type p | sort; }
"#;

const USE: &str = r#"'mkdir -p d/e; mkfifo -m 640 p d/e/q; test -p p && stat -c "%F %a" p; ls -l p | cut -c1-10
    find . -type p | sort; mkfifo p 2> /dev/null || echo taken
    seq 100000 > p & wc -l < p; wait
    mv p d/r; mv d f; ln f/r s; cat f/r & echo linked > s; wait
    exec 3<> f/e/q; echo one >&3; echo two >&3; read -r a <&3; read -r b <&3; echo $b $a; exec 3>&-
    rmdir f/e 2> /dev/null || echo not empty
    echo text > file; mv file s; cat s; mv f/r s; test -p s && echo replaced
    rm s; rm -r f; mkdir f; mkfifo f/left; find . | sort | xargs'"#;

const USED: [&str; 12] = [
    "fifo 640",
    "prw-r-----",
    "./d/e/q",
    "./p",
    "taken",
    "100000",
    "linked",
    "two one",
    "not empty",
    "text",
    "replaced",
    ". ./f ./f/left",
];

#[test(needs = [EVERY_BACKEND])]
fn a_pipe_works_like_any_other_and_does_not_reach_the_host() {
    for steps in [
        format!("direct {USE}; pipes"),
        format!("overlaid {USE}; changes diff; changes apply | grep -v ^sandbox:.applied; pipes"),
    ] {
        assert_prints(&format!("{START} {steps}"), &USED);
        let script = format!("{START} options='--host-command git'; {steps}");
        assert_prints_on(&["virtual"], &script, &USED);
    }
}

#[test(needs = [EVERY_BACKEND])]
fn a_pipe_in_an_overlay_lasts_from_call_to_call() {
    assert_prints(
        &format!(
            r#"{START} overlaid 'mkfifo p; echo n > n'; overlaid 'echo later > p & cat p; wait; ls -A / | grep pipe; ls'
            changes apply; ls"#
        ),
        &[
            "later",
            "n",
            "p",
            "sandbox: applied: 1 added, 0 modified, 0 deleted",
            "n",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_file_that_a_pipe_replaced_is_deleted() {
    assert_prints(
        &format!("{START} echo a > a; overlaid 'rm a; mkfifo a'; changes apply; ls"),
        &["sandbox: applied: 0 added, 0 modified, 1 deleted"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_users_own_pipes_stay() {
    assert_prints(
        &format!(
            r#"{START} mkdir -p node_modules/old; mkfifo mine moved node_modules/mine
            direct 'mv moved here; mkdir node_modules/new; mkfifo p node_modules/{{p,old/p,new/p}}'; pipes"#
        ),
        &["./here", "./mine", "./node_modules/mine"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_virtual_shell_opens_no_pipe_of_the_hosts_and_makes_none_where_a_guard_holds() {
    for options in ["''", "'--host-command git'"] {
        let script = format!(
            r#"{START} options={options}; mkfifo mine; git init -q
            for run in direct overlaid; do $run 'cat mine; mkfifo own; echo own > own & cat own' 2>&1; done
            direct 'mkfifo .git/hooks/pre-push .envrc; ls -A' 2> /dev/null | xargs"#
        );
        let refused = "cat: mine: Permission denied";
        let expected = [refused, "own", refused, "own", ".git mine"];
        assert_prints_on(&["virtual"], &script, &expected);
    }
}

#[test(needs = [EVERY_BACKEND])]
fn the_virtual_shell_and_a_host_command_share_a_pipe() {
    let script = format!(
        r#"{START} options='--host-command dd'
        for run in direct overlaid; do for p in p /tmp/p; do
            $run "mkfifo $p; dd if=$p status=none & echo to > $p; wait
                echo from | dd of=$p status=none & cat $p; wait"
        done; done | paste -sd ' '; pipes"#
    );
    assert_prints_on(&["virtual"], &script, &[&["to from"; 4].join(" ")]);
}

#[test(needs = [EVERY_BACKEND])]
fn a_pipe_stays_while_its_own_call_runs_and_goes_after_a_kill() {
    let script = format!(
        r#"{START} await() {{ until [ -e "$1" ]; do sleep 0.05; done; }}
        direct 'touch first; until [ -e second ]; do sleep 0.05; done' & first=$!; await first
        "$SANDBOX" run --backend "$BACKEND" --workspace . -c 'mkfifo p; touch second; sleep 60' & second=$!
        wait $first; pipes; kill -9 $second; wait $second 2> /dev/null
        for attempt in $(seq 100); do direct :; [ -p p ] || break; done; pipes; echo end"#
    );
    assert_prints_on(&["bwrap", "landlock"], &script, &["./p", "end"]);
}
