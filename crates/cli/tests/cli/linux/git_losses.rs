//! Git loses nothing that it cannot see: masked files, filters, and the user's own settings.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::machine::Machine;
use crate::Finished;

const TOKEN: &str = "//registry.example.test/:_authToken=fake-token-0123456789abcdef\n";
const COMMIT_ALL: &str = "git add -A; git commit -qm all";
const CHANGED: &str = "git show --name-only --format=";

/// The options with which this machine's git may commit.
fn writing<'a>(machine: &Machine, options: &[&'a str]) -> Vec<&'a str> {
    let mut options = options.to_vec();
    if machine.setup.backend != "virtual" {
        options.push("--allow-git-write");
    }
    options
}

fn git(machine: &Machine, options: &[&str], script: &str) -> Finished {
    machine.script(&writing(machine, options), &format!("set -e; {script}"))
}

fn commit_project(machine: &Machine) {
    machine.write("a", "1\n");
    let identity = "git config user.name A; git config user.email a@example.test";
    machine.host(&format!("git init -qb main; {identity}; {COMMIT_ALL}"));
}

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

/// The user's git has the filter in its global config. The branch `other` has a second version.
fn commit_large_file(machine: &Machine) {
    machine.host("git lfs install --skip-repo");
    machine.write(
        ".gitattributes",
        "*.bin filter=lfs diff=lfs merge=lfs -text\n",
    );
    machine.write("big.bin", "first data");
    commit_project(machine);
    // Its hooks would only repeat the filter's work.
    machine.host(&format!(
        "git checkout -qb other; printf 'other data' > big.bin; {COMMIT_ALL}; git checkout -q main
         rm -f .git/hooks/*; touch big.bin"
    ));
}

fn an_unchanged_large_file_is_in_nobodys_way(machine: &Machine) {
    commit_large_file(machine);
    let script = format!(
        "git status -s; git diff; echo 2 > a; git stash -q; git stash pop -q; {COMMIT_ALL}; {CHANGED}"
    );
    git(machine, &[], &script).gave("a\n");
    git(machine, &[], "git switch -q other; cat big.bin").gave("other data");
    git(
        machine,
        &[],
        "rm big.bin; git restore .; git switch -q main; cat big.bin",
    )
    .gave("first data");
    assert_eq!(machine.host("git status -s"), "");
}
on!(an_unchanged_large_file_is_in_nobodys_way: every_backend; needs = [system("git"), system("git-lfs")]);

fn real_git_uses_lfs(machine: &Machine) {
    commit_large_file(machine);
    git(machine, &[], "printf new > big.bin; git commit -qam new").succeeded();
    assert!(
        machine
            .host("git show HEAD:big.bin")
            .ends_with("\nsize 3\n")
    );
    assert_eq!(
        machine.host("rm big.bin; git restore .; cat big.bin"),
        "new"
    );
}
on!(real_git_uses_lfs: landlock_as_user, fallback, bwrap; needs = [system("git"), system("git-lfs")]);

fn real_git_does_without_an_lfs_that_it_cannot_see(machine: &Machine) {
    commit_large_file(machine);
    machine.host(
        "mkdir .git/bin
         for name in cat cmp cut git grep head mktemp rm sed sh sha256sum wc; do ln -s /bin/$name .git/bin; done",
    );
    let search_path = format!("PATH={}/.git/bin", machine.project.display());
    let options = ["--env", &search_path, "--env", "GIT_CONFIG_NOSYSTEM=1"];
    let script = format!("echo 2 > a; {COMMIT_ALL}; {CHANGED}; git switch -q other; cat big.bin");
    git(machine, &options, &script).gave("a\nother data");
    git(
        machine,
        &options,
        "printf new > big.bin; git commit -qam new",
    )
    .failed(128, "cannot run here");
    git(machine, &options, "git restore .").failed(255, "big.bin");
    assert_eq!(machine.read("big.bin"), "new");
}
on!(real_git_does_without_an_lfs_that_it_cannot_see: landlock; needs = [system("git"), system("git-lfs")]);

fn the_virtual_git_refuses_what_needs_lfs(machine: &Machine) {
    commit_large_file(machine);
    machine.host("git diff main other > ../patch; mv ../patch .; rm -r .git/lfs/objects");
    let state = "git rev-parse HEAD; git ls-files -s; git stash list; cat a big.bin";
    let refuses = |scripts: &[&str]| {
        let before = machine.host(state);
        for script in scripts {
            git(machine, &[], script).failed(128, "needs the filter 'lfs'");
            assert_eq!(machine.host(state), before, "{script}");
        }
    };
    refuses(&[
        "git switch other",
        "git merge other",
        "git cherry-pick other",
        "git apply patch",
        "git restore -s other .",
    ]);
    machine.write("big.bin", "only  copy");
    machine.write("a", "2\n");
    refuses(&[
        "git add -A",
        "git commit -am x",
        "git stash",
        "git restore .",
        "git checkout .",
        "git reset --hard",
        "git hash-object -w big.bin",
    ]);
    let shown = git(machine, &[], "git status -suno; git diff")
        .succeeded()
        .stdout;
    assert_eq!(shown, machine.host("git status -suno; git diff"));
}
on!(the_virtual_git_refuses_what_needs_lfs: virtual_shell; needs = [system("git"), system("git-lfs")]);

fn a_branch_that_brings_a_filter_is_not_half_checked_out(machine: &Machine) {
    commit_project(machine);
    machine.host(&format!(
        "git checkout -qb other; echo 2 > a; echo x > z.enc; echo '*.enc filter=crypt' > .gitattributes; {COMMIT_ALL}
         git checkout -q main"
    ));
    git(machine, &[], "git switch other").failed(128, "needs the filter 'crypt'");
    assert_eq!(machine.host("git status -s; cat a"), "1\n");
}
on!(a_branch_that_brings_a_filter_is_not_half_checked_out: virtual_shell; needs = [system("git")]);

fn a_pointer_does_not_replace_what_no_filter_can_store(machine: &Machine) {
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n",
        0
    );
    machine.write(".gitattributes", "*.bin filter=lfs -text\n");
    machine.write("big.bin", &pointer);
    // No config defines the filter, whatever this machine's has.
    let without_filter = ["--env", "GIT_CONFIG_NOSYSTEM=1"];
    commit_project(machine);
    git(
        machine,
        &without_filter,
        &format!("touch big.bin; echo 2 > a; {COMMIT_ALL}; {CHANGED}"),
    )
    .gave("a\n");

    machine.write("big.bin", "real data");
    for script in [
        "git commit -qam raw",
        "git restore .",
        "git reset --hard",
        "git stash",
    ] {
        let mut words = writing(machine, &["--workspace", ".", "-c", script]);
        words.extend(without_filter);
        let ran = Finished::of(machine.run(&words).env("GIT_CONFIG_NOSYSTEM", "1"));
        assert_ne!(ran.status, 0, "{script}: {ran:?}");
        assert_eq!(machine.read("big.bin"), "real data", "{script}");
        assert_eq!(machine.host("git show :big.bin"), pointer, "{script}");
    }
}
on!(a_pointer_does_not_replace_what_no_filter_can_store: every_backend; needs = [system("git")]);

fn a_file_with_a_global_filter_is_not_stored_raw(machine: &Machine) {
    machine.host(
        "echo '*.enc filter=rot' > ~/attributes; git config --global core.attributesFile '~/attributes'
         for step in clean smudge; do git config --global filter.rot.$step 'tr a-z n-za-m'; done
         echo plain > x.enc; touch -d yesterday x.enc",
    );
    commit_project(machine);
    // Handing the files to an ordinary user changes this time before each command.
    machine.host("git config core.trustctime false");
    git(
        machine,
        &[],
        &format!("echo 2 > a; {COMMIT_ALL}; {CHANGED}"),
    )
    .gave("a\n");
    git(machine, &[], "echo edited > x.enc; git commit -qam raw").failed(128, "filter");
    git(machine, &[], "git status -s").gave(" M x.enc\n");
    assert_ne!(git(machine, &[], "git restore .").status, 0);
    assert_eq!(
        machine.host("git show HEAD:x.enc; cat x.enc"),
        "cynva\nedited\n"
    );
}
on!(a_file_with_a_global_filter_is_not_stored_raw: every_backend; needs = [system("git")]);

fn the_users_ignore_file_counts(machine: &Machine) {
    commit_project(machine);
    machine.host("touch junk first second third fourth; for name in second third fourth; do echo $name > ~/$name; done");
    let mut seen = Vec::new();
    for step in [
        "true",
        "mkdir -p ~/.config/git; echo first > ~/.config/git/ignore",
        "git config -f ~/.config/git/config core.excludesFile '~/second'",
        "touch ~/.gitconfig; git config --global include.path more; git config -f ~/more core.excludesFile ~/third",
        "git config --global 'includeIf.gitdir:~/project/.path' work; git config -f ~/work core.excludesFile ~/fourth
         git config --global 'includeIf.gitdir:~/elsewhere/.path' more",
    ] {
        let expected = machine.host(&format!("{step}; git clean -n"));
        machine.script(&[], "git clean -n").gave(&expected);
        assert!(!seen.contains(&expected), "{step}");
        seen.push(expected);
    }
}
on!(the_users_ignore_file_counts: virtual_shell, landlock_as_user, fallback, bwrap; needs = [system("git")]);

fn the_users_line_endings_count(machine: &Machine) {
    commit_project(machine);
    let script = r"printf 'x\r\n' > a; git add a; git show :a; git reset -q";
    git(machine, &[], script).gave("x\r\n");
    machine.host("git config --global core.autocrlf input");
    git(machine, &[], script).gave("x\n");
    machine.host("git config core.autocrlf false");
    git(machine, &[], script).gave("x\r\n");
}
on!(the_users_line_endings_count: every_backend; needs = [system("git")]);

fn an_ignore_file_that_is_a_secret_is_not_shown(machine: &Machine) {
    commit_project(machine);
    machine.host("mkdir ~/.ssh; for file in ~/.ssh/notes ~/.env ~/diary ~/rules ~/private denied; do echo fake-secret > $file; done; ln -s ~/diary planted");
    for (file, is_shown) in [
        ("~/rules", true),
        ("~/.ssh/notes", false),
        ("~/.env", false),
        ("planted", false),
        ("denied", false),
        ("~/private", false),
    ] {
        machine.host(&format!("git config --global core.excludesFile {file}"));
        let ran = machine.script(
            &["--deny", "denied,~/private"],
            "git check-ignore fake-secret",
        );
        assert_eq!(ran.status == 0, is_shown, "{file}: {ran:?}");
    }
}
on!(an_ignore_file_that_is_a_secret_is_not_shown: every_backend; needs = [system("git")]);

fn the_users_rules_count_whichever_config_names_them(machine: &Machine) {
    commit_project(machine);
    machine.host("touch junk; echo kept > ~/rules; echo 'kept -text' > ~/attributes");
    machine.write("kept", "x\r\n");
    let config = format!("{}/.gitconfig", machine.home.display());
    let script = "git clean -n; git -c core.autocrlf=input hash-object kept";
    // The first is expanded by git, and the second by the shell.
    for home in ["'~'", "~"] {
        for (scope, options) in [
            ("--global", &["--allow-read", &config][..]),
            ("--local", &[]),
        ] {
            let expected = machine.host(&format!(
                "git config {scope} core.excludesFile {home}/rules
                 git config {scope} core.attributesFile {home}/attributes; {script}"
            ));
            assert!(expected.contains("junk") && !expected.contains("kept"));
            machine.script(options, script).gave(&expected);
        }
        machine
            .host("git config --unset core.excludesFile; git config --unset core.attributesFile");
    }
    machine.host("git config core.excludesFile /dev/null");
    machine
        .script(&[], "git clean -n")
        .gave("Would remove junk\nWould remove kept\n");
}
on!(the_users_rules_count_whichever_config_names_them: every_backend; needs = [system("git")]);

fn a_rule_that_looks_like_a_secret_counts_and_is_not_shown(machine: &Machine) {
    commit_project(machine);
    machine.host(
        "mkdir -p ~/.config/git
         printf '%s\n' sk-notes-for-my-own-use-2024.md 'token=*' '!token=a' password=old.txt 'secret=[ab]/old' > ~/.config/git/ignore
         mkdir secret=a; touch sk-notes-for-my-own-use-2024.md sk-other token=b password=old.txt secret=a/old",
    );
    machine
        .script(&[], "git clean -nd")
        .gave("Would remove sk-other\n");
    let script = "git check-ignore -v sk-notes* password=* secret=a/old | cut -f 1 | cut -d : -f 3";
    let rules = format!("sk-{}\npassword=???????\nsecret=*/???\n", "?".repeat(28));
    machine.script(&[], script).gave(&rules);
}
on!(a_rule_that_looks_like_a_secret_counts_and_is_not_shown: every_backend; needs = [system("git")]);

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

fn lfs_downloads_nothing_if_the_users_does_not(machine: &Machine) {
    commit_large_file(machine);
    machine.host("git lfs install --skip-repo --skip-smudge; rm -r .git/lfs/objects");
    let pointer = machine.host("git show other:big.bin");
    git(machine, &[], "git switch -q other; cat big.bin").gave(&pointer);
    machine.host("git lfs install --skip-repo --force; rm -rf .git/lfs/objects");
    assert_ne!(git(machine, &[], "git switch -q main").status, 0);
}
on!(lfs_downloads_nothing_if_the_users_does_not: landlock, bwrap; needs = [system("git"), system("git-lfs")]);

fn a_git_that_may_not_write_compares_filtered_files(machine: &Machine) {
    machine.host(
        "mkdir -p ~/.config/git; echo '*.enc filter=rot' > ~/.config/git/attributes; echo plain > x.enc
         for step in clean smudge; do git config --global filter.rot.$step 'tr a-z n-za-m'; done",
    );
    commit_large_file(machine);
    machine.write("big.bin", "other text");
    machine.write("x.enc", "draft\n");
    let script = "set -e; git status -s; git diff big.bin; git diff --stat > /dev/null";
    machine.script(&[], script).gave(&machine.host(script));

    let patch = r"printf -- '--- a/x.enc\n+++ b/x.enc\n@@ -1 +1,2 @@\n draft\n+more\n' | git apply";
    machine.script(&[], patch).succeeded();
    assert_eq!(machine.read("x.enc"), "draft\nmore\n");
    machine
        .script(&[], "git cat-file --filters HEAD:x.enc")
        .failed(128, "cannot run here");
}
on!(a_git_that_may_not_write_compares_filtered_files: landlock, bwrap_as_user; needs = [system("git"), system("git-lfs")]);
