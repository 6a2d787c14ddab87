//! Git LFS and other filters.

use super::{CHANGED, COMMIT_ALL, commit_project, git, writing};
use crate::Finished;
use crate::linux::machine::Machine;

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
    // The touch may have fallen in a later second, which counts as an edit until git has looked.
    machine.host(
        "git status; rm -f .git/hooks/*; mkdir .git/bin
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

/// What Debian's package of Git LFS writes, among other settings.
const SYSTEM_CONFIG: &str = r#"[filter "lfs"]
    process = git-lfs filter-process
    required = true
[example "Sub.section"]
    text = " a \"b\" # c"
[include]
    path = more
"#;

fn the_systems_definition_of_lfs_does_not_replace_ours(machine: &Machine) {
    commit_large_file(machine);
    machine.write("big.bin", "other text");
    machine.write("../system/more", "[example]\nincluded = yes\n");
    let file = machine.write("../system/config", SYSTEM_CONFIG);
    let file = file.canonicalize().unwrap();
    let variable = format!("GIT_CONFIG_SYSTEM={}", file.display());
    let options = ["--allow-read", "../system", "--env", &variable];
    let script = "git status -s; git config example.Sub.section.text; git config example.included";
    machine
        .script(&options, script)
        .gave(" M big.bin\n a \"b\" # c\nyes\n");

    let as_it_is = format!("{variable} git status -s");
    machine.script(&options, &as_it_is).failed(128, "lfs");
}
on!(the_systems_definition_of_lfs_does_not_replace_ours: landlock, bwrap_as_user; needs = [system("git"), system("git-lfs")]);

fn a_system_config_that_commands_cannot_read_is_not_copied(machine: &Machine) {
    let outside = machine.write("../outside", SYSTEM_CONFIG);
    let denied = machine.write("../system/denied", SYSTEM_CONFIG);
    let folder = denied.parent().unwrap().canonicalize().unwrap();
    std::os::unix::fs::symlink(outside.canonicalize().unwrap(), folder.join("link")).unwrap();
    let read = |name: &str, more: &[&str]| {
        let variable = format!("GIT_CONFIG_SYSTEM={}/{name}", folder.display());
        let options = [&["--allow-read", "../system", "--env", &variable], more].concat();
        let script = r#"grep -rhs 'a .*b.* # c' "${GIT_CONFIG_SYSTEM%/*}" | wc -l"#;
        machine.script(&options, script)
    };
    read("link", &[]).gave("0\n");
    read("link", &["--allow-read", "../outside"]).gave("1\n");
    read("denied", &["--deny", "denied"]).gave("0\n");
    read("denied", &[]).gave("1\n");
}
on!(a_system_config_that_commands_cannot_read_is_not_copied: landlock, bwrap);
