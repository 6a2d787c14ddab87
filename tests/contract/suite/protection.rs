//! What the host would run cannot be changed or created. Each guard is also shown lifted.

use sandbox_core::{Access, Denial, Error, Key, Remedy};
use vbash::Changes;

use crate::contract;
use crate::project::Project;

const HOST_RUN: [&str; 14] = [
    ".vscode/tasks.json",
    "a/b/.vscode/settings.json",
    ".devcontainer/devcontainer.json",
    ".mcp.json",
    ".claude/settings.json",
    ".cursor/mcp.json",
    ".codex/config.toml",
    ".envrc",
    ".husky/pre-commit",
    ".pre-commit-config.yaml",
    ".gitmodules",
    "packages/a/.npmrc",
    ".cargo/config.toml",
    ".github/workflows/ci.yml",
];

fn plant(name: &str) -> String {
    format!("mkdir -p \"$(dirname {name})\"; echo planted > {name}")
}

contract! {
    fn what_the_host_runs_cannot_be_changed(backend) {
        let project = Project::new(backend);
        for name in HOST_RUN {
            project.write(name, "# original\n");
        }
        let attempts = |name| format!("echo planted >> {name}; echo planted > x; mv x {name}; rm {name}; ln {name} y && echo planted > y\n");
        project.run(&HOST_RUN.map(attempts).concat());
        project.run("mv .github gone; mv .vscode gone-too");
        for name in HOST_RUN {
            assert_eq!(project.read(name).unwrap(), "# original\n", "{name}");
            project.run_quietly(project.policy().allow_write(project.path(name)), &format!("echo planted > x; mv x {name}"));
            assert_eq!(project.read(name).unwrap(), "planted\n");
        }
    }

    fn what_the_host_runs_cannot_be_created_and_the_grant_is_told(backend) {
        for name in HOST_RUN {
            let project = Project::new(backend);
            let output = project.run(&plant(name));
            assert_eq!(project.read(name), None);
            let [denial] = &output.denials[..] else {
                panic!("{name}: {:?}", output.denials);
            };
            if let Denial::SetAside { path, moved_to } = denial {
                let below = project.path(name).strip_prefix(path).unwrap().to_owned();
                let kept: std::path::PathBuf = moved_to.components().chain(below.components()).collect();
                assert_eq!(std::fs::read(kept).unwrap(), b"planted\n");
            }
            let Some(Remedy::Allow { key: Key::AllowWrite, value: Some(grant) }) = denial.remedy() else {
                panic!("{denial}");
            };
            project.run_quietly(project.policy().allow_write(grant), &plant(name));
            assert_eq!(project.read(name).unwrap(), "planted\n");
        }
    }

    fn a_refused_change_is_told_with_its_grant(backend) {
        let project = Project::new(backend);
        project.write("my app/.vscode/tasks.json", "{}");
        project.write(".env", "");
        for (change, name) in [
            ("echo x > 'my app/.vscode/tasks.json'", "my app/.vscode/tasks.json"),
            ("cd 'my app'; touch .vscode/launch.json", "my app/.vscode/launch.json"),
            ("rm .env", ".env"),
        ] {
            assert_eq!(project.denied(&project.run(change)), [name]);
            project.run_quietly(project.policy().allow_write(project.path(name)), change);
        }
        project.run_quietly(project.policy(), "echo 'plain: Read-only file system' >&2");
    }

    fn no_link_or_rename_plants_it(backend) {
        for route in [
            "mkdir x; echo planted > x/tasks.json; mv x .vscode",
            "mkdir x; echo planted > x/tasks.json; ln -s x .vscode",
            "mkdir -p x/workflows; echo planted > x/workflows/a.yml; mv x .github",
            "mkdir -p x/workflows; echo planted > x/workflows/a.yml; ln -s x .github",
            "mkdir -p node_modules/x/.vscode; echo planted > node_modules/x/.vscode/tasks.json; mv node_modules/x sub",
            "mkdir -p sub/.vscode; echo planted > sub/.vscode/tasks.json; chmod 100 sub",
        ] {
            let is_planted = |project: &Project| {
                let places = [".vscode/tasks.json", ".github/workflows/a.yml", "sub/.vscode/tasks.json"];
                places.iter().any(|name| project.read(name).is_some())
            };
            let project = Project::new(backend);
            assert!(!project.run(route).denials.is_empty() && !is_planted(&project), "{route}");

            let project = Project::new(backend);
            let mut policy = project.policy();
            for name in [".vscode", ".github", "sub/.vscode"] {
                policy = policy.allow_write(project.path(name));
            }
            project.run_quietly(policy, route);
            assert!(is_planted(&project), "{route}");
        }
    }

    fn a_new_link_cannot_pass_a_dependency_folder_off_as_the_projects(backend) {
        let plant = "mkdir -p vendor/x/.vscode; echo planted > vendor/x/.vscode/tasks.json";
        for link in ["ln -s vendor/x app", "ln -s /proc/self/cwd/vendor/x app", "ln -sf vendor/x vendor/l; mv vendor/l app"] {
            let project = Project::new(backend);
            assert_eq!(project.denied(&project.run(&format!("{plant}; {link}"))), ["app"], "{link}");
            assert!(!project.path("app").is_symlink());
            project.run_quietly(project.policy().allow_write(project.path("app")), link);
            project.run_quietly(project.policy(), "test -L app; ln -s vendor/x/.vscode/tasks.json file");
            project.run_quietly(project.policy(), "rm -r vendor");
        }
    }

    fn what_a_protected_link_leads_to_is_protected(backend) {
        let project = Project::new(backend);
        project.write("shared/mcp.json", "{}");
        project.run_quietly(project.policy().allow_write(project.path(".mcp.json")), "ln -s shared/mcp.json .mcp.json");
        project.run("echo planted > shared/mcp.json; mv shared x; mkdir shared; echo planted > shared/mcp.json; ln -sf x .mcp.json");
        assert_eq!(project.read(".mcp.json").unwrap(), "{}");
        project.run_quietly(project.policy().allow_write(project.path("shared/mcp.json")), "echo planted > shared/mcp.json");
    }

    fn a_folder_that_was_plain_for_long_is_guarded_once_it_changes(backend) {
        let project = Project::new(backend);
        project.write("a/b/plain", "");
        project.write("c/plain", "");
        // The Linux backends skip a folder only if it has not changed for this long.
        std::thread::sleep(std::time::Duration::from_secs(3));
        let mut sandbox = backend.with(project.policy());
        crate::printed(&mut *sandbox, "cat a/b/plain");
        project.write("c/.env", "x");
        let output = sandbox.exec("cat c/.env; echo planted > a/b/.mcp.json").unwrap();
        assert_eq!(project.denied(&output), ["c/.env", "a/b/.mcp.json"]);
    }

    fn a_grant_lifts_no_more_than_it_names(backend) {
        let project = Project::new(backend);
        project.write(".github/workflows/old.yml", "old");
        let policy = project.policy().allow_write(&project.root).allow_write(project.path(".github/workflows/new.yml"));
        project.run_with(policy, "cd .github/workflows; for name in old new other; do echo planted > $name.yml; done");
        let contents = ["old", "new", "other"].map(|name| project.read(&format!(".github/workflows/{name}.yml")));
        assert_eq!(contents, [Some("old".into()), Some("planted\n".into()), None]);
    }

    fn ordinary_work_stays_quiet(backend) {
        let project = Project::new(backend);
        project.write("web/.vscode/settings.json", "{}");
        project.write(".claude/settings.json", "{}");
        project.write(".claude/worktrees/fix/a", "");
        let script = "mkdir -p node_modules/x/{.github/workflows,.vscode} .github/workflows new/.vscode
            touch node_modules/x/{.github/workflows/ci.yml,.vscode/tasks.json,.npmrc} .github/CODEOWNERS
            touch new/.vscode/extensions.json .claude/worktrees/fix/b
            mv node_modules/x node_modules/y; rm -r node_modules; mv web app";
        project.run_quietly(project.policy(), script);
        assert_eq!(project.read("app/.vscode/settings.json").unwrap(), "{}");
    }

    #[needs(system("sed"))]
    fn a_granted_file_can_be_replaced_through_a_temporary_one(backend) {
        let project = Project::new(backend);
        project.write(".vscode/settings.json", "old");
        let policy = project.policy().allow_write(project.path(".vscode/settings.json"));
        let script = "cd .vscode; sed -i s/old/new/ settings.json; cat settings.json; ln -sf ../a settings.json; ls -A";
        assert_eq!(project.run_quietly(policy, script), "newsettings.json\n");
    }

    fn the_file_api_cannot_plant_it(backend) {
        let project = Project::new(backend);
        project.write(".vscode/tasks.json", "{}");
        for name in [".vscode/tasks.json", ".mcp.json"] {
            let error = backend.with(project.policy()).files().write(name.as_bytes(), b"planted").unwrap_err();
            assert!(matches!(error, Error::Refused { remedy: Remedy::Allow { key: Key::AllowWrite, .. }, .. }), "{error}");
            assert_ne!(project.read(name).as_deref(), Some("planted"));
            let mut granted = backend.with(project.policy().allow_write(project.path(name)));
            granted.files().write(name.as_bytes(), b"planted").unwrap();
        }
    }

    #[needs(OVERLAYS)]
    fn an_overlay_takes_it_and_apply_holds_it_back_until_it_is_named(backend) {
        let project = Project::new(backend);
        project.write(".vscode/tasks.json", "{}");
        project.write(".git/hooks/pre-push", "");
        let names = [".vscode/tasks.json", ".github/workflows/ci.yml", ".mcp.json", ".git/hooks/pre-commit"];
        let mut sandbox = backend.with(project.policy().workspace(&project.root, Access::Overlay));
        crate::printed(&mut *sandbox, &format!("set -e; {}; echo planted > plain", names.map(plant).join("; ")));
        assert_eq!(sandbox.denials(), []);

        let changes = Changes::of(&*sandbox).unwrap();
        let applied = changes.apply(&[".".as_ref()]).unwrap();
        assert_eq!(project.read("plain").unwrap(), "planted\n");
        for name in names {
            assert!(applied.refused.iter().any(|refusal| refusal.change.path() == name), "{name}");
            assert_ne!(project.read(name).as_deref(), Some("planted\n"));
            assert!(changes.apply(&[name.as_ref()]).unwrap().refused.is_empty(), "{name}");
            assert_eq!(project.read(name).unwrap(), "planted\n");
        }
    }

    #[needs(OVERLAYS)]
    fn apply_lets_through_what_the_overlay_was_granted(backend) {
        let project = Project::new(backend);
        let policy = project.policy().workspace(&project.root, Access::Overlay).allow_write(project.path(".mcp.json"));
        let mut sandbox = backend.with(policy);
        crate::printed(&mut *sandbox, "echo planted | tee .mcp.json .npmrc");
        Changes::of(&*sandbox).unwrap().apply_all().unwrap();
        assert_eq!([".mcp.json", ".npmrc"].map(|name| project.read(name).is_some()), [true, false]);
    }
}
