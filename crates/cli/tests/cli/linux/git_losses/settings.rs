//! The user's global rules and settings.

use super::{commit_project, git};
use crate::linux::machine::Machine;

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
