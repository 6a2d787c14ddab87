//! Masked files are neither stored as they look, nor overwritten.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{CHANGED, COMMIT_ALL, TOKEN, commit_project, git};
use crate::linux::machine::Machine;

/// One of each kind of mask. The user has edited two of them, and one is untracked.
fn commit_masked_files(machine: &Machine) {
    machine.write(".env.development", "PORT=3000\n");
    machine.write("odd [name]/.envrc", "export A=1\n");
    machine.write(".npmrc", &format!("fund=false\n{TOKEN}"));
    machine.write("web/.npmrc", "fund=false\n");
    machine.write("private/deep/plan", "the plan\n");
    machine.host("chmod +x */.envrc private/deep/plan; ln -s deep/plan private/link");
    commit_project(machine);
    machine.write(".env.development", "PORT=3000\nKEY=fake-secret\n");
    machine.write("web/.npmrc", &format!("fund=false\naudit=false\n{TOKEN}"));
    machine.write("odd [name]/.env", "fake-secret");
}

const DENY: [&str; 2] = ["--deny", "private"];
const USERS_EDITS: &str = " M .env.development\n M web/.npmrc\n?? \"odd [name]/.env\"\n";

fn masked_files_stay_as_they_were_committed(machine: &Machine) {
    commit_masked_files(machine);
    for script in [
        "echo 2 > a; git commit -qam two",
        "echo 3 > a; git add -A; git commit -qm three",
        "echo 4 > a; git stash -qu; grep -q 3 a; git stash pop -q; git commit -qam four",
        "echo x > a; git reset -q --hard; echo y > a; git checkout -q .; git restore .; echo 5 > a; git commit -qam five",
        "git rm -rq --cached .; echo 55 > a; git add .; git commit -qm again",
        "git checkout -qb side HEAD~; git checkout -qf main; echo 6 > a; git commit -qm six .",
    ] {
        git(machine, &DENY, script).succeeded();
        assert_eq!(machine.host(CHANGED), "a\n", "{script}");
        assert_eq!(machine.host("git status -s"), USERS_EDITS, "{script}");
    }
    let shown = git(
        machine,
        &DENY,
        "git diff; git status -suno; cat .env.development; cat private/link || true",
    );
    assert_eq!(shown.succeeded().stdout.trim(), "");
    machine.host("git fsck --strict; test ! -e .git/info/attributes");
}
on!(masked_files_stay_as_they_were_committed: every_backend; needs = [system("git")]);

fn a_masked_file_that_git_reads_is_not_stored(machine: &Machine) {
    // The project's own filter must not get the mask either.
    machine.write(".gitattributes", ".env.development filter=own\n");
    commit_masked_files(machine);
    machine.host("git config filter.own.clean cat; git config index.version 4; git update-index --index-version 4");
    for forget in [
        "git read-tree HEAD",
        "git add --renormalize .",
        "git rm -rq --cached .",
    ] {
        let script = format!("{forget}; echo more >> a; {COMMIT_ALL}");
        git(machine, &DENY, &script).succeeded();
        assert_eq!(machine.host(CHANGED), "a\n", "{forget}");
        assert_eq!(machine.host("git status -s"), USERS_EDITS, "{forget}");
    }
    git(machine, &DENY, "git add -f */.env").failed(128, "which is masked");
}
on!(a_masked_file_that_git_reads_is_not_stored: landlock, bwrap_as_user; needs = [system("git")]);

fn masks_hold_in_an_overlay(machine: &Machine) {
    commit_masked_files(machine);
    let options = [
        "--workspace",
        ".:overlay",
        "--session",
        "../session",
        "--deny",
        "private",
    ];
    let index = machine.host("cksum .git/index");
    git(
        machine,
        &options,
        "echo 2 > a; git stash -q; git stash pop -q",
    )
    .succeeded();
    git(machine, &options, &format!("{COMMIT_ALL}; {CHANGED}")).gave("a\n");
    assert_eq!(machine.host("cksum .git/index"), index);
    machine.host(&format!(
        "{} changes apply --session ../session",
        machine.sandbox
    ));
    assert_eq!(machine.host(CHANGED), "a\n");
    assert_eq!(machine.host("git status -s"), USERS_EDITS);
}
on!(masks_hold_in_an_overlay: every_backend; needs = [system("git")]);

fn masks_hold_in_worktrees_and_submodules(machine: &Machine) {
    machine.write(".env.development", "PORT=3000\n");
    commit_project(machine);
    machine.host(&format!(
        "git worktree add -q ../linked; git -c protocol.file.allow=always submodule add -q \"$PWD\" sub; {COMMIT_ALL}
         git -C sub config user.name A; git -C sub config user.email a@example.test"
    ));
    let script = format!("echo x >> a; git stash -q; git stash pop -q; {COMMIT_ALL}; {CHANGED}");
    git(machine, &["--workspace", "../linked"], &script).gave("a\n");
    // At `/workspace`, a submodule's relative path to its repository leads nowhere.
    if machine.setup.backend != "bwrap" {
        git(machine, &["--workspace", "sub"], &script).gave("a\n");
    }
    git(machine, &[], &format!("cd sub; {script}")).gave("a\n");
}
on!(masks_hold_in_worktrees_and_submodules: landlock_as_user, bwrap; needs = [system("git")]);

fn masks_hold_for_a_host_command(machine: &Machine) {
    commit_masked_files(machine);
    let options = ["--host-command", "git", "--allow-git-write"];
    let script = format!("echo 2 > a; git stash -q; git stash pop -q; {COMMIT_ALL}; {CHANGED}");
    git(machine, &options, &script).gave("a\n");
}
on!(masks_hold_for_a_host_command: virtual_shell; needs = [LANDLOCK, system("git")]);

fn no_later_edit_is_hidden_from_the_user(machine: &Machine) {
    machine.write(".env.development", "PORT=3000\n");
    commit_project(machine);
    let index = machine.host("cksum .git/index");
    git(machine, &[], "true").succeeded();
    assert_eq!(machine.host("cksum .git/index"), index);

    let script = "echo 2 > a; git commit -qam two; echo done; sleep 60";
    let mut command = machine.run(&["--allow-git-write", "-c", script]);
    let mut call = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(call.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "done");
    call.kill().unwrap();
    call.wait().unwrap();
    assert_eq!(machine.host("git --no-optional-locks status -s"), "");
    machine.write(".env.development", "PORT=4000\n");
    assert_eq!(machine.host("git status -s"), " M .env.development\n");
}
on!(no_later_edit_is_hidden_from_the_user: landlock_as_user, bwrap; needs = [system("git")]);

fn a_guarded_file_stops_a_command_before_it_changes_any(machine: &Machine) {
    machine.write("z/.env", "A=1\n");
    machine.write("z/.npmrc", "fund=false\n");
    commit_project(machine);
    machine.host(&format!(
        "git checkout -qb other; echo 2 > a; echo fund=true > z/.npmrc; {COMMIT_ALL}; git diff main > ../patch
         git checkout -qb flat main; git rm -rq z; echo 2 > a; touch z; {COMMIT_ALL}; git checkout -q main
         mv ../patch .; mkdir z/.vscode; touch z/.vscode/tasks.json"
    ));
    let state = "git status -s; git stash list; git rev-parse HEAD";
    let before = machine.host(state);
    for script in [
        "git checkout other",
        "git reset --hard flat",
        "git merge other",
        "git apply patch",
        "git rm a z/.env",
        "git stash -u",
    ] {
        git(machine, &[], script).failed(128, "cannot update");
        assert_eq!(machine.host(state), before, "{script}");
    }
    git(machine, &[], "mkdir d; git mv a z/.env d").failed(128, "renaming");
    assert_eq!(machine.host("git status -suno"), "R  a -> d/a\n");
}
on!(a_guarded_file_stops_a_command_before_it_changes_any: virtual_shell; needs = [system("git")]);

fn an_untracked_mask_does_not_reach_the_projects_filter(machine: &Machine) {
    machine.write(".gitattributes", ".env.* filter=crypt\n");
    machine.write(".gitignore", ".env*\n!.env.production\n");
    commit_project(machine);
    machine.host("git config filter.crypt.clean cat");
    machine.write(".env.production", "KEY=fake-secret\n");
    for script in [COMMIT_ALL, "git add -f .env.production"] {
        git(machine, &[], script).failed(128, "which is masked");
        assert_eq!(machine.host("git status -s"), "?? .env.production\n");
    }
    git(machine, &["--allow-read", ".env.production"], COMMIT_ALL).succeeded();
    assert_eq!(
        machine.host("git show :.env.production"),
        "KEY=fake-secret\n"
    );
}
on!(an_untracked_mask_does_not_reach_the_projects_filter: landlock, bwrap_as_user; needs = [system("git")]);

/// The branch `other` changes `.env` and `a`.
fn commit_masked_file_twice(machine: &Machine) {
    machine.write(".env", "A=1\n");
    commit_project(machine);
    machine.host(&format!(
        "git checkout -qb other; echo A=2 > .env; echo 2 > a; {COMMIT_ALL}; git checkout -q main"
    ));
}

fn a_conflict_in_a_masked_file_stays_open(machine: &Machine) {
    commit_masked_file_twice(machine);
    machine.host(&format!(
        "echo A=3 > .env; {COMMIT_ALL}; git merge other || echo A=4 > .env"
    ));
    git(machine, &[], "git status; git diff").succeeded();
    for script in [
        COMMIT_ALL,
        "git commit -qam all",
        "git add .env; git commit -qm all",
    ] {
        assert_ne!(git(machine, &[], script).status, 0, "{script}");
        assert_eq!(machine.host("git status -s"), "UU .env\nM  a\n", "{script}");
    }
    machine.host("git add .env");
    git(machine, &[], COMMIT_ALL).succeeded();
    assert_eq!(machine.host("git show HEAD:.env"), "A=4\n");
}
on!(a_conflict_in_a_masked_file_stays_open: every_backend; needs = [system("git")]);

fn a_merge_that_cannot_write_a_masked_file_gets_a_denial(machine: &Machine) {
    commit_masked_file_twice(machine);
    git(machine, &[], "git merge other").failed(1, "--allow-write .env");
    assert_eq!(machine.host("git status -s; cat .env"), " M a\nA=1\n");
}
on!(a_merge_that_cannot_write_a_masked_file_gets_a_denial: landlock, bwrap; needs = [system("git")]);
