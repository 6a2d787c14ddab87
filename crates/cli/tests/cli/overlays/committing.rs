//! Committing in an overlay takes no option, and is done under the user's name.

use super::{ALL, EVERY_BACKEND, assert_prints, assert_prints_on};

/// `work` runs a script from the project's top, and stops at its first failure.
const START: &str = r#"mkdir src; echo a > a; echo s > src/s; git init -q; git add .; git commit -qm one
    options=
    work() { call "top=\${top-\$PWD}; cd \"\$top\"; (set -e; $1)" $options "${@:2}"; }
    state() { git fsck --no-dangling --no-progress; git status --short; }
"#;

/// On each backend, and with real git as a host command.
#[track_caller]
fn assert_every_git_prints(script: &str, expected: &[&str]) {
    assert_prints_on(&ALL, &format!("{START}{script}"), expected);
    let script = format!("{START} options='--host-command git'; {script}");
    assert_prints_on(&["virtual"], &script, expected);
}

#[test(needs = [EVERY_BACKEND])]
fn everyday_git_works_and_leaves_the_host_clean() {
    assert_every_git_prints(
        r#"work 'git checkout -qb fix; echo b > b; git add b; git commit -qm tow; git commit -q --amend -m two
            cd src; echo t >> s; git stash -q; git switch -qc side main; git stash pop -q
            git commit -qam three; git tag -a v1 -m v1; git tag light'
        work 'git rebase -q fix; git switch -q main; git merge -q --no-ff --no-edit side
            git branch -m side old; git branch -d old fix > /dev/null'
        git log --all --format=%s
        refusals; state; git log --topo-order --format='%an %ae %cn %s'; git branch; git tag"#,
        &[
            "one",
            "A a@example.invalid A Merge branch 'side'",
            "A a@example.invalid A three",
            "A a@example.invalid A two",
            "A a@example.invalid A one",
            "* main",
            "light",
            "v1",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_rebase_stops_at_a_conflict_and_either_git_goes_on() {
    let conflict = r#"git switch -qc side; echo side > a; git commit -qam side --author "O'Hara <o@example.invalid>"
        echo b > b; git add b; git commit -qm more; git switch -q main; echo main > a; git commit -qam main
        work 'git rebase main side > /dev/null 2>&1 || git status -s'
    "#;
    let end =
        "refusals; state; git log --format='%an %s' | paste -sd,; git branch --show-current; cat a";
    let resolved = "A more,O'Hara side,A main,A one";
    for (steps, log, content) in [
        (
            "work 'echo both > a; git add a; git rebase --continue > /dev/null 2>&1'",
            resolved,
            "both",
        ),
        (
            "work 'echo both > a; git add a'; refusals; GIT_EDITOR=: git rebase --continue > /dev/null 2>&1",
            resolved,
            "both",
        ),
        (
            "work 'git rebase --skip > /dev/null 2>&1'",
            "A more,A main,A one",
            "main",
        ),
        (
            "work 'git rebase --abort'",
            "A more,O'Hara side,A one",
            "side",
        ),
    ] {
        let script = format!("{conflict} {steps}; {end}");
        assert_every_git_prints(&script, &["UU a", log, "side", content]);
    }
}

#[test(needs = [EVERY_BACKEND])]
fn new_repositories_are_applied_with_their_commits() {
    assert_every_git_prints(
        r#"work 'git clone -q . copy; git init -q new
            for name in copy new; do echo n > $name/n; git -C $name add n; git -C $name commit -qm $name; done'
        refusals
        for name in copy new; do (cd $name; state; git log -1 --format='%an %s%d'); done"#,
        &["A copy (HEAD -> main)", "A new (HEAD -> main)"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_name_and_the_address_are_those_of_the_hosts_git() {
    let include = |condition: &str| {
        format!(
            "git config -f ~/more user.email b@example.invalid; git config --global '{condition}.path' ~/more"
        )
    };
    let other = "A b@example.invalid A b@example.invalid";
    let usual = "A a@example.invalid A a@example.invalid";
    for (setting, expected) in [
        (include("include"), other),
        (include("includeIf.gitdir:~/project/"), other),
        (include("includeIf.gitdir:~/elsewhere/"), usual),
        (include("includeIf.onbranch:topic/"), other),
        (include("includeIf.onbranch:main"), usual),
        (
            include("includeIf.hasconfig:remote.*.url:https://work.invalid/**")
                + "; git remote add origin https://work.invalid/app",
            other,
        ),
        (include("include").replace("--global ", ""), other),
        ("git config user.email b@example.invalid".into(), other),
        (
            "mkdir -p ~/xdg/git; mv ~/.gitconfig ~/xdg/git/config; export XDG_CONFIG_HOME=~/xdg"
                .into(),
            usual,
        ),
        (
            "git config --global --unset user.email; export EMAIL=b@example.invalid".into(),
            other,
        ),
        (
            r#"git config --global author.name 'Zoë "Z" #1 $(x)'; export GIT_COMMITTER_NAME=C"#
                .into(),
            r#"Zoë "Z" #1 $(x) a@example.invalid C a@example.invalid"#,
        ),
    ] {
        let script = format!(
            r#"{setting}; work 'git switch -qc topic/x; git commit -q --allow-empty -m inside'
            refusals; git commit -q --allow-empty -m outside; git log -2 --format='%an %ae %cn %ce'"#
        );
        assert_every_git_prints(&script, &[expected, expected]);
    }
}

#[test(needs = [EVERY_BACKEND])]
fn each_repository_has_its_own_address_and_a_command_can_set_another() {
    assert_every_git_prints(
        r#"git init -q job; git config -f ~/more user.email b@example.invalid
        git config --global includeIf.gitdir:~/project/job/.path ~/more
        work 'git config user.email; git -C job config user.email
            git config user.email c@example.invalid; git config user.email'"#,
        &[
            "a@example.invalid",
            "b@example.invalid",
            "c@example.invalid",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_worktree_in_memory_gets_the_users_name_and_ignore_rules() {
    let script = r#"echo '*.bak' > ~/ignore; git config --global core.excludesFile ~/ignore
        sandbox run --workspace . -c 'git worktree add -q /tmp/try; cd /tmp/try; touch new new.bak
            git add .; git commit -qm inside; git show --name-only --format=%an | grep .'"#;
    assert_prints_on(&["virtual"], &format!("{START} {script}"), &["A", "new"]);
}

#[test(needs = [EVERY_BACKEND])]
fn a_sandbox_without_a_project_or_for_the_public_learns_no_name() {
    let ask = r#"ask() { sandbox run --backend "$BACKEND" "$@" -c 'git config user.name || echo nobody'; }"#;
    assert_prints_on(
        &["virtual", "bwrap"],
        &format!("{START} {ask}; ask --mount .:/mnt:ro; ask --workspace .:overlay"),
        &["nobody", "A"],
    );
    assert_prints_on(
        &["bwrap"],
        &format!(
            "{START} {ask}; ask --workspace .; ask --workspace . --preset trusted-maintenance 2> /dev/null"
        ),
        &["nobody", "A"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_users_signing_and_editor_hold_no_commit_up() {
    for scope in ["--global", "--local"] {
        let script = format!(
            r#"for key in commit.gpgSign tag.gpgSign; do git config {scope} $key true; done
            git config {scope} gpg.program false; git config {scope} core.editor false
            git config {scope} core.hooksPath ~/hooks; export EDITOR=false
            git commit -q --allow-empty -m signed 2> /dev/null || echo the host cannot
            work 'git commit -q --allow-empty -m two; git tag light; git tag -a v1 -m v1; echo b > a
                git commit -qam three; git revert HEAD > /dev/null
                git -c commit.gpgSign=true commit -q --allow-empty -m signed 2> /dev/null || echo nor if asked to'
            refusals; git log --format=%s"#
        );
        let expected = [
            "the host cannot",
            "nor if asked to",
            "Revert \"three\"",
            "three",
            "two",
            "one",
        ];
        assert_every_git_prints(&script, &expected);
    }
}

#[test(needs = [EVERY_BACKEND])]
fn an_editor_that_a_command_chooses_still_runs() {
    assert_prints_on(
        &["bwrap", "landlock"],
        &format!(
            r#"{START} work 'git -c core.editor="sed -i 1s/one/two/" commit -q --amend; git log --format=%s
                TERM=xterm EDITOR="sed -i 1s/two/three/" git commit -q --amend; git log --format=%s'"#
        ),
        &["two", "three"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn masked_files_are_neither_stored_nor_lost() {
    assert_every_git_prints(
        r#"echo old > .env; git add .env; git commit -qm env; echo edited > .env; echo fake > src/.env.local
        work 'git status -s; cat .env' > /dev/null 2>&1; changes diff --stat
        work 'echo b > a; git stash -q; git stash pop -q; git add -A; git commit -qm two; git reset -q --hard' 2> /dev/null
        refusals; state; git show --format= --name-only; git show HEAD:.env; cat .env src/.env.local"#,
        &[" M .env", "?? src/.env.local", "a", "old", "edited", "fake"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn hooks_and_config_are_still_held_back() {
    assert_every_git_prints(
        r#"work 'git commit -q --allow-empty -m two; echo exit > .git/hooks/pre-push; git config core.pager evil'
        refusals | cut -d: -f1; git log --format=%s; git config core.pager || test -e .git/hooks/pre-push || echo neither"#,
        &[
            ".git/config",
            ".git/hooks/pre-push",
            "two",
            "one",
            "neither",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_repository_outside_the_overlay_stays_as_it_is_until_that_is_granted() {
    let submodule = "git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m one
        git -c protocol.file.allow=always submodule -q add ~/lib src/lib; cd src/lib";
    for (enter, repository) in [
        ("git worktree add -q ../linked; cd ../linked", ".git"),
        (submodule, ".git/modules/src/lib"),
    ] {
        let script = format!(
            r#"{enter}; commit='echo n > n; git add n; git commit -qm two'
            work "git log --format=%s; $commit" 2> ~/errors; grep ^sandbox ~/errors; git log --format=%s
            work "$commit; git status -s; ! git config core.pager evil 2> /dev/null" --allow-git-write 2> /dev/null
            git log -1 --format='%an %s'; git config core.pager"#
        );
        let denial = format!(
            "sandbox: blocked a change to ~/project/{repository}: it is a repository outside the overlay, \
             where a commit would change the real history at once; allow it with --allow-git-write"
        );
        assert_every_git_prints(&script, &["one", &denial, "one", "A two"]);
    }
}

#[test(needs = [EVERY_BACKEND])]
fn git_in_an_overlaid_subfolder_says_where_the_repository_is() {
    assert_every_git_prints(
        "cd src; work 'git commit -am two' 2> ~/errors; grep ^sandbox ~/errors",
        &[
            "sandbox: blocked a change to ~/project/.git: it is a repository outside the overlay, \
             so git can neither see it nor commit to it; pass --workspace ~/project:overlay",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn the_option_lets_any_command_change_the_history_and_no_more() {
    assert_prints(
        &format!(
            r#"{START} try() {{ sandbox run --backend "$BACKEND" --workspace . "${{@:2}}" -c "$1" 2> /dev/null && echo done || echo refused; }}
            touch .git/index.lock; try 'rm .git/index.lock'; try 'rm .git/index.lock' --allow-git-write
            for script in 'touch .git/hooks/pre-push' 'echo >> .git/config' 'mv .git old' 'echo .. > .git/commondir'; do
                try "$script" --allow-git-write
            done | uniq -c | xargs; state"#
        ),
        &["refused", "done", "4 refused"],
    );
}
