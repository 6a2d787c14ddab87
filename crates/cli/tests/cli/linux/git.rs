//! Git works in the sandbox, and nothing can be planted for the user's own git to run.

use super::machine::Machine;

const WRITE: &str = "--allow-git-write";
const COMMIT: &str = "echo more >> file; git add file; git -c user.name=A -c user.email=a@example.test commit -qm change";

fn create_repository(machine: &Machine) {
    machine.host(&format!("git init -q; mkdir -p .git/hooks; {COMMIT}"));
}

fn commits_need_the_flag(machine: &Machine) {
    create_repository(machine);
    machine
        .script(&[], "git status --short; git log --format=%s")
        .gave("change\n");
    let refused = machine.assert_blocks(&[], COMMIT).stderr;
    assert!(
        refused.ends_with("--allow-git-write or for good with: sandbox allow git-write\n"),
        "{refused}"
    );
    machine.script(&[WRITE], COMMIT).succeeded();
    assert_eq!(machine.host("git rev-list --count HEAD"), "3\n");
    for attempt in [
        "touch .git/hooks/pre-push",
        "git config core.pager x",
        "mv .git/hooks .git/old",
        "mv .git moved",
    ] {
        machine.assert_blocks(&[WRITE], attempt);
    }
}
on!(commits_need_the_flag: setups_with_mounts; needs = [system("git")]);

fn a_planted_redirection_is_moved_aside(machine: &Machine) {
    create_repository(machine);
    machine
        .script(&[WRITE], "echo ../elsewhere > .git/commondir")
        .failed(125, "the run was stopped");
    assert!(!machine.project.join(".git/commondir").exists());
}
on!(a_planted_redirection_is_moved_aside: landlock, bwrap_as_user; needs = [system("git")]);

fn hooks_among_the_files_run_and_stay_read_only(machine: &Machine) {
    create_repository(machine);
    machine.write("scripts/hooks/pre-commit", "#!/bin/sh\ntouch hook-ran\n");
    machine.write("husky/pre-push", "");
    machine.host("chmod +x scripts/hooks/*; rm -r .git/hooks; ln -s ../scripts/hooks .git/hooks");
    machine
        .script(
            &[WRITE],
            &format!("{COMMIT}; test -e hook-ran && touch scripts/other"),
        )
        .succeeded();
    machine.assert_blocks(&[], "echo >> scripts/hooks/pre-commit");
    machine
        .script(&[WRITE], "ln -sfn ../husky .git/hooks")
        .failed(1, ".git/hooks");
    assert_eq!(machine.host("readlink .git/hooks"), "../scripts/hooks\n");
    machine.assert_blocks(&[], "mv scripts moved");
    machine.host("git config core.hooksPath husky");
    machine.assert_blocks(&[], "echo >> husky/pre-push");
    machine.host("git config core.hooksPath husky/_");
    machine.assert_blocks(&[], "echo >> husky/pre-push");
    machine.host("git config core.hooksPath not-yet");
    machine
        .script(&[], "mkdir not-yet")
        .failed(125, "not-yet aside");
}
on!(hooks_among_the_files_run_and_stay_read_only: landlock_as_user, bwrap; needs = [system("git")]);

/// A command can create a repository, and so choose paths for the next run to treat as hooks.
fn a_planted_repository_loosens_nothing(machine: &Machine) {
    create_repository(machine);
    machine.write("app/.env", "fake-secret");
    let plant = "git init -q ./-first; cd ./-first; git config core.hooksPath ../.git/hooks/x; touch ../.git/hooks/x
                 mkdir -p .git/hooks; ln -s ../../../app/.env .git/hooks/link; chmod 300 ../app";
    machine.host(plant);
    machine
        .script(&[], "chmod 700 app; cat app/.env; true")
        .gave("");
    machine.assert_blocks(&[], "touch .git/hooks/pre-push");
    machine.host("chmod 700 app");
}
on!(a_planted_repository_loosens_nothing: landlock_as_user, bwrap_as_user; needs = [system("git")]);

fn a_linked_worktree_works(machine: &Machine) {
    create_repository(machine);
    machine.host("git worktree add -q ../linked");
    machine
        .script(&["--workspace", "../linked"], "git log --format=%s")
        .gave("change\n");
    machine
        .script(&["--workspace", "../linked", WRITE], COMMIT)
        .succeeded();
    assert_eq!(machine.host("git rev-list --count linked"), "2\n");
    machine
        .script(
            &["--workspace", "../linked", WRITE],
            "! git config core.pager x && ! echo >> .git",
        )
        .succeeded();

    // A `.git` file that a command wrote must not open another project's history.
    machine.write("../stranger/.git", &machine.read("../linked/.git"));
    machine
        .script(&["--workspace", "../stranger"], "! git log")
        .succeeded();
    machine.host("git -C ../stranger log");
}
on!(a_linked_worktree_works: setups_with_mounts; needs = [system("git")]);

fn a_checkout_that_cannot_update_a_protected_file_says_so(machine: &Machine) {
    machine.write(".github/workflows/ci.yml", "one\n");
    create_repository(machine);
    let add = "git add -A; git -c user.name=A -c user.email=a@example.test commit -qm change";
    machine.host(&format!(
        "{add}; git checkout -qb other; echo two > .github/workflows/ci.yml; {add}"
    ));
    machine
        .script(&[WRITE], "git checkout -q -; true")
        .failed(0, "allow it with --allow-write .github/workflows/ci.yml");
    assert_eq!(machine.read(".github/workflows/ci.yml"), "two\n");

    let granted = machine.script(
        &[WRITE, "--allow-write", ".github/workflows/ci.yml"],
        "git checkout -q .",
    );
    assert_eq!(granted.succeeded().stderr, "");
    assert_eq!(machine.read(".github/workflows/ci.yml"), "one\n");
}
on!(a_checkout_that_cannot_update_a_protected_file_says_so: landlock, bwrap; needs = [system("git")]);

fn a_rebase_goes_on_but_gains_no_command(machine: &Machine) {
    create_repository(machine);
    machine.host(&format!(
        "git config user.name A; git config user.email a@example.test; {COMMIT}; {COMMIT}
         GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~2"
    ));
    let list = ".git/rebase-merge/git-rebase-todo";
    let before = machine.read(list);
    let plant = format!("echo 'exec touch ran' >> {list}");
    machine
        .script(&[WRITE], &plant)
        .failed(0, "git-rebase-todo aside");
    assert_eq!(machine.read(list), before);

    machine
        .script(&[WRITE, "--allow-write", list], &plant)
        .succeeded();
    machine
        .script(&[WRITE], "git rebase --continue && test -e ran")
        .succeeded();
}
on!(a_rebase_goes_on_but_gains_no_command: landlock_as_user, bwrap; needs = [system("git")]);

/// The host's `git status` enters a submodule wherever it lies.
fn a_submodule_among_dependencies_is_vetted(machine: &Machine) {
    create_repository(machine);
    let plant = format!(
        "git init -q vendor/lib; (cd vendor/lib; {COMMIT}; git config core.fsmonitor 'touch ../../ran'); git add vendor/lib; rm -f ran"
    );
    machine
        .script(&[WRITE], &plant)
        .failed(0, "vendor/lib/.git/config aside");
    machine.host("git status; test ! -e ran");
    machine
        .host("git -C vendor/lib config core.fsmonitor 'touch ../../ran'; git status; test -e ran");
}
on!(a_submodule_among_dependencies_is_vetted: landlock, bwrap; needs = [system("git")]);

fn the_users_config_can_be_granted_after_it_was_copied(machine: &Machine) {
    machine.host("git config --global user.name A; git config --global alias.mine status");
    let config = format!("{}/.gitconfig", machine.home.display());
    let script = "git config --global user.name; git config alias.mine || true";
    for _ in 0..2 {
        machine.script(&[], script).gave("A\n");
        machine
            .script(&["--allow-read", &config], script)
            .gave("A\nstatus\n");
    }
}
on!(the_users_config_can_be_granted_after_it_was_copied: landlock, fallback; needs = [system("git")]);
