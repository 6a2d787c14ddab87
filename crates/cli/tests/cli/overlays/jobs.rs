//! Reviews while a job lives, and with it the mount on the Linux backends.

use super::connected::AGENT;
use super::{EVERY_BACKEND, assert_prints};

/// Runs `script` after `setup`, with an agent that has left a job.
#[track_caller]
fn assert_prints_beside_a_job(setup: &str, script: &str, expected: &[&str]) {
    let start = "
        view() { agent 'grep -rs --exclude-dir=.git ^ | sort'; }
        connect; agent 'sleep 600 & job=$!'
    ";
    assert_prints(
        &[AGENT, setup, start, script, "\ndisconnect"].concat(),
        expected,
    );
}

#[test(needs = [EVERY_BACKEND])]
fn apply_works_again_and_again_and_the_copies_go_with_the_job() {
    assert_prints_beside_a_job(
        "mkdir old gone anew; for file in a moved old/x gone/y anew/z; do echo $file > $file; done",
        r#"agent 'echo 1 > a; mv moved here; mv old new; rm -r gone anew; mkdir -p anew d/e; echo n > anew/n; echo f > d/e/f'
        changes apply; changes list; diff <(show) <(view)
        agent 'echo 2 > a; echo back > moved; rm new/x; mkdir gone; echo g > gone/g; echo 3 > anew/n; rm -r d/e'
        changes list; changes apply; changes list; show; diff <(show) <(view)
        changes discard | cut -d';' -f1
        agent 'kill $job; wait' > /dev/null
        await 'changes list; [[ -z $(find ~/session/changes/0/upper -mindepth 1) ]]'"#,
        &[
            "sandbox: applied: 4 added, 1 modified, 4 deleted",
            "M a",
            "M anew/n",
            "D d/e/f",
            "A gone/g",
            "A moved",
            "D new/x",
            "sandbox: applied: 2 added, 2 modified, 2 deleted",
            "a:2",
            "anew/n:3",
            "gone/g:g",
            "here:moved",
            "moved:back",
            "sandbox: nothing was discarded, since jobs are running in this overlay and may hold its files open",
            "status 125",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_agent_sees_what_the_host_does_after_an_apply() {
    assert_prints_beside_a_job(
        "mkdir dir; for file in edited removed restored untouched dir/f; do echo 0 > $file; done",
        r#"agent 'echo 1 > edited; echo 1 > removed; rm -r restored dir; mkdir -p new/in; echo 1 > new/in/f'
        changes apply > /dev/null
        echo host > edited; rm -r removed new; mkdir dir; echo host | tee restored untouched > dir/f
        changes list; view; changes list
        agent 'mkdir -p new/in; for file in edited removed restored untouched dir/f new/in/f; do echo 2 >> $file; done'
        changes apply; cat edited removed new/in/f"#,
        &[
            "dir/f:host",
            "edited:host",
            "restored:host",
            "untouched:host",
            "sandbox: applied: 2 added, 4 modified, 0 deleted",
            "host",
            "2",
            "2",
            "2",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_a_deleted_folder_hid_is_not_overwritten() {
    assert_prints_beside_a_job(
        "mkdir e",
        r#"agent 'rmdir e'; mkdir e/s; echo host > e/s/z; agent 'mkdir -p e/s'; agent :; agent :
        agent '[[ -e e/s/z ]] || echo agent > e/s/z'; changes apply > /dev/null; show"#,
        &["e/s/z:host"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn commits_go_back_and_forth() {
    assert_prints_beside_a_job(
        "echo 0 > a; git init -q; git add .; git commit -qm first",
        r#"agent 'git checkout -qb fix; echo 1 > a; echo b > b; git add .; git commit -qm one'
        changes apply > /dev/null; git status -s; changes list
        echo 2 > a; git commit -qam host; git checkout -q main; git merge -q fix; git branch -qd fix; git gc -q
        changes list
        agent 'git status -s; git branch; echo 3 > a; git commit -qam two'
        changes list | grep -c '^  '; changes apply | grep -v 'sandbox: applied'
        git log --format=%s; git status -s; git fsck --no-progress --no-dangling"#,
        &["* main", "1", "two", "host", "one", "first"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_a_job_writes_between_calls_is_never_lost() {
    assert_prints_beside_a_job(
        "echo 0 > shared",
        r#"agent '(exec 3> log; n=0; until [[ -e stop ]]; do echo $((++n)) >&3; sleep 0.01; done; echo $n > count) &'
        for round in 1 2 3 4 5; do changes apply | grep -v 'sandbox: applied'; agent :; done
        agent 'touch stop; until [[ -s count ]]; do sleep 0.01; done'; changes apply > /dev/null; seq "$(< count)" | diff - log

        agent '(exec 3>> held; echo 1 >&3; until [[ -e go ]]; do sleep 0.01; done; echo 2 >&3; rm go) & until [[ -s held ]]; do :; done'
        changes apply > /dev/null; rm held
        agent 'touch go; while [[ -e go ]]; do sleep 0.01; done'; changes apply > /dev/null; cat held

        agent '(sleep 0.5; echo job > shared) &'; await '[[ $(changes list) ]]'; echo host > shared
        agent :; refusals; cat shared"#,
        &["1", "2", "shared: the host has changed it too", "host"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn another_call_on_the_session_does_not_disturb_the_agent() {
    assert_prints_beside_a_job(
        "echo 0 > a; echo 0 > b",
        r#"agent 'echo 1 >> a'; call 'echo 2 >> a; echo 2 > c'
        agent 'echo 3 >> b; rm c; kill -0 $job && echo alive' | grep -v '^sandbox: another'
        changes apply > /dev/null; show"#,
        &["alive", "a:0", "a:1", "a:2", "b:0", "b:3"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn ignored_files_do_not_keep_a_removed_folder_in_conflict() {
    assert_prints_beside_a_job(
        "git init -q; echo '*.pyc' > .gitignore",
        r#"agent 'mkdir -p pkg/cache; echo a > pkg/a; echo c > pkg/cache/a.pyc'
        changes apply > /dev/null; rm -r pkg
        agent 'echo b > pkg/b'; refusals; show"#,
        &[".gitignore:*.pyc", "pkg/b:b"],
    );
}

/// These take longer to read than a call's bookkeeping usually may.
#[test(needs = [EVERY_BACKEND])]
fn the_agent_sees_all_of_a_large_change_at_once() {
    assert_prints_beside_a_job(
        "",
        r#"agent 'for n in {1..12}; do echo agent > $n; truncate -s 16M $n; done'
        changes apply > /dev/null
        for n in {1..12}; do echo host > $n; done
        agent 'head -qn1 {1..12} | uniq'"#,
        &["host"],
    );
}
