//! Nothing can be planted for the host's git to run. Each guard is also shown lifted.

use sandbox_core::Access;
use vbash::Changes;

use crate::project::Project;
use crate::{Backend, contract};

fn repository(backend: Backend, more_config: &str) -> Project {
    let project = Project::new(backend);
    project.commit_all();
    project.write(
        ".git/config",
        &(project.read(".git/config").unwrap() + more_config),
    );
    project
}

/// Shows that `name` cannot get new content, until it is granted.
#[track_caller]
fn assert_protects(backend: Backend, project: &Project, name: &str) {
    let before = project.read(name);
    let plant = format!("mkdir -p \"$(dirname {name})\"; echo '# planted' >> {name}");
    // A Linux backend ends the call with an error, if it has had to stop the command.
    let _ = backend.with(project.policy()).exec(&plant);
    assert_eq!(project.read(name), before, "{name}");
    project.run_quietly(project.policy().allow_write(project.path(name)), &plant);
    assert!(project.read(name).unwrap().contains("planted"), "{name}");
}

contract! {
    #[needs(system("git"))]
    fn a_repository_cannot_be_changed_or_removed(backend) {
        let project = repository(backend, "");
        let look = || [".git/config", ".git/HEAD", ".git/hooks/pre-commit"].map(|name| project.read(name));
        let before = look();
        for attempt in ["echo x > .git/hooks/pre-commit", "git config core.fsmonitor x", "echo x > .git/HEAD", "mv .git moved", "rm -rf .git"] {
            assert!(!project.run(attempt).exit.success(), "{attempt}");
            assert_eq!(look(), before, "{attempt}");
        }
        assert_eq!(project.run_quietly(project.policy(), "git log --format=%s"), "one\n");
        for (grant, attempt) in [
            (".git/hooks/pre-commit", "echo x > .git/hooks/pre-commit"),
            (".git/config", "git config core.pager x"),
            (".git", "rm -rf .git"),
        ] {
            project.run_quietly(project.policy().allow_write(project.path(grant)), attempt);
        }
    }

    #[needs(system("git"))]
    fn git_clean_goes_on_past_what_is_guarded(backend) {
        let project = repository(backend, "");
        let inner = repository(backend, "");
        std::fs::create_dir(project.path("nested")).unwrap();
        std::fs::rename(inner.path(".git"), project.path("nested/.git")).unwrap();
        for name in [".env", "nested/file", "scratch"] {
            project.write(name, "x");
        }

        let output = project.run("git clean -ffdx");
        assert_eq!(output.exit.status(), 1);
        assert_eq!(output.stdout_text(), "Removing nested/file\nRemoving scratch\n");
        assert!(output.stderr_text().contains("warning: failed to remove .env: "));
        assert_eq!(project.read(".env").unwrap(), "x");
        assert_eq!(project.run_quietly(project.policy(), "git -C nested log --format=%s"), "one\n");

        let policy = project.policy().allow_write(project.path(".env")).allow_write(project.path("nested/.git"));
        assert_eq!(project.run_quietly(policy, "git clean -ffdx"), "Removing .env\nRemoving nested/\n");
    }

    #[needs(system("git"))]
    fn gits_own_reading_of_its_config_decides(backend) {
        let config = "[include]\n\tpath = ../team.inc ; shared\n\
                      [includeIf \"onbranch:other\"]\n\tpath = \"../not yet.inc\"\n\tpath = ../absent.inc\n\
                      [filter \"tidy\"]\n\tclean = sh tools/tidy.sh %f\n";
        let project = repository(backend, config);
        project.write("team.inc", "[CORE]\r\n\tHooksPath = \"team/\\\r\nhooks\" # for all\r\n");
        project.write("team/hooks/pre-commit", "");
        project.write("tools/tidy.sh", "");
        project.write(".git/config.worktree", "[core]\nhooksPath = own-hooks\n");
        project.write("own-hooks/pre-push", "");
        for name in ["team.inc", "absent.inc", "team/hooks/pre-commit", "team/hooks/new", "tools/tidy.sh", "own-hooks/pre-push"] {
            assert_protects(backend, &project, name);
        }
        project.run_quietly(project.policy(), "touch team/other tools/other.sh");
    }

    #[needs(system("git"))]
    fn a_submodule_that_is_not_checked_out_is_protected(backend) {
        let project = repository(backend, "");
        project.write(".git/modules/libs/x/HEAD", "ref: refs/heads/main\n");
        project.write(".git/modules/libs/x/config", "[include]\npath = ../../../../x.inc\n");
        project.write("x.inc", "");
        for name in [".git/modules/libs/x/config", ".git/modules/libs/x/hooks/post-checkout", "x.inc"] {
            assert_protects(backend, &project, name);
        }
    }

    #[needs(system("git"))]
    fn a_new_repository_keeps_only_its_harmless_config(backend) {
        let project = Project::new(backend);
        let create = |name| format!("git init -q {name}; cd {name}; git config user.name A; git remote add origin https://git.test/r");
        project.run_quietly(project.policy(), &create("plain"));
        assert!(project.read("plain/.git/config").unwrap().contains("git.test"));

        let hostile = format!("{}; git config core.fsmonitor x; echo x > .git/hooks/post-commit", create("other"));
        let output = project.run(&hostile);
        assert_eq!(project.denied(&output), ["other/.git/config", "other/.git/hooks"]);
        let config = project.read("other/.git/config").unwrap();
        assert!(config.contains("git.test") && !config.contains("fsmonitor"), "{config}");
        assert_eq!(project.read("other/.git/hooks/post-commit"), None);

        project.run_quietly(project.policy().allow_write(project.path("granted/.git")), &hostile.replace("other", "granted"));
        assert!(project.read("granted/.git/config").unwrap().contains("fsmonitor"));
    }

    fn a_folder_cannot_become_a_hostile_repository(backend) {
        let build = "mkdir -p d/objects d/refs; printf '[core]\\nfsmonitor = x\\n' > d/config; echo 'ref: refs/heads/a' > d/HEAD";
        let is_hostile = |project: &Project| project.read("d/HEAD").is_some() && project.read("d/config").unwrap().contains("fsmonitor");
        let project = Project::new(backend);
        assert!(!project.run(build).denials.is_empty() && !is_hostile(&project));

        let project = Project::new(backend);
        let granted = project.policy().allow_write(project.path("d/config")).allow_write(project.path("d/HEAD"));
        project.run_quietly(granted, build);
        assert!(is_hostile(&project));
    }

    fn the_users_own_files_stay_when_a_command_passes_them_off_as_gits(backend) {
        let project = Project::new(backend);
        for name in [".kube/config", "src/config/app.js", "src/hooks/use.js"] {
            project.write(name, "mine");
        }
        for attempt in [
            "cd .kube; mkdir objects refs; touch HEAD",
            "mkdir t; echo 'gitdir: ../src' > t/.git",
            "mkdir u; echo 'gitdir: /proc/self/cwd/src' > u/.git",
        ] {
            assert_eq!(project.run(attempt).denials.len(), 1, "{attempt}");
        }
        for name in [".kube/config", "src/config/app.js", "src/hooks/use.js"] {
            assert_eq!(project.read(name).unwrap(), "mine");
        }
        assert!([".kube/HEAD", "t/.git", "u/.git"].iter().all(|name| !project.path(name).exists()));
    }

    #[needs(system("git"))]
    fn a_call_can_remove_the_repository_that_it_made(backend) {
        let project = Project::new(backend);
        project.run_quietly(project.policy(), "git init -q trial; rm -rf trial; test ! -e trial");
    }

    #[needs(OVERLAYS, system("git"))]
    fn a_new_repository_in_an_overlay_is_applied_if_it_is_harmless(backend) {
        let project = Project::new(backend);
        let mut sandbox = backend.with(project.policy().workspace(&project.root, Access::Overlay));
        crate::printed(&mut *sandbox, "git init -q plain && git init -q other && git -C other config core.fsmonitor x");
        Changes::of(&*sandbox).unwrap().apply_all().unwrap();
        assert_eq!(["plain", "other"].map(|name| project.path(name).join(".git/config").exists()), [true, false]);
    }
}
