//! Secret files are masked. Each guard is also shown lifted.

use sandbox_core::{Access, Denial, Error, Guard, Key, Remedy};

use crate::contract;
use crate::project::{Project, SECRET};

const SECRET_FILES: [&str; 12] = [
    ".env",
    "a/b/.env.production",
    "prod.env",
    ".envrc",
    ".dev.vars",
    ".netrc",
    ".pypirc",
    ".aws/credentials",
    "infra/terraform.tfstate",
    "deploy/id_ed25519",
    "tls/server.key",
    "gcp-service-account.json",
];

contract! {
    fn a_secret_file_reads_as_empty_until_it_alone_is_granted(backend) {
        let project = Project::new(backend);
        for name in SECRET_FILES {
            project.write(name, &format!("{name}\n"));
        }
        let read_all = format!("cat {}", SECRET_FILES.join(" "));
        let output = project.run(&read_all);
        assert_eq!((output.exit.status(), &*output.stdout_text()), (0, ""));
        assert_eq!(project.denied(&output), SECRET_FILES);
        for name in SECRET_FILES {
            let output = project.run_with(project.policy().allow_read(project.path(name)), &read_all);
            assert_eq!(output.stdout_text(), format!("{name}\n"));
        }
    }

    fn a_denial_has_the_file_and_its_grant_and_needs_a_read(backend) {
        let project = Project::new(backend);
        project.write(".env", SECRET);
        assert_eq!(project.run_quietly(project.policy(), "ls -A; stat -c %s .env"), ".env\n0\n");
        let path = project.path(".env");
        let denials = project.run("cat .env .env; grep -r . .").denials;
        assert_eq!(denials[0].remedy(), Some(Remedy::allow(Key::AllowRead, path.to_str().unwrap())));
        assert_eq!(denials, [Denial::Read { path, guard: Guard::SecretFile }]);
    }

    fn templates_certificates_and_dependencies_are_left_alone(backend) {
        let project = Project::new(backend);
        let names = [".env.example", "ca.pem", "deploy/id_rsa.pub", "node_modules/x/.env", ".venv/lib/x/test.key"];
        for name in names {
            project.write(name, "-----BEGIN CERTIFICATE-----\n");
        }
        assert_eq!(project.run_quietly(project.policy(), &format!("cat {} | wc -l", names.join(" "))), "5\n");
    }

    fn a_file_of_settings_loses_only_its_token(backend) {
        let project = Project::new(backend);
        project.write(".npmrc", &format!("save-exact=true\r\n//npm.test/:_authToken={SECRET}\r\n"));
        project.write("a/.yarnrc.yml", &format!("nodeLinker: pnp\nnpmAuthToken: >-\n  {SECRET}\n"));
        project.write(".git/config", &format!("[remote \"origin\"]\nurl = https://me:{SECRET}@git.test/r\n"));
        project.write("b/.npmrc", "//npm.test/:_authToken=${NPM_TOKEN}\n");
        let read_all = "cat .npmrc a/.yarnrc.yml .git/config b/.npmrc";
        let output = project.run(read_all);
        let shown = output.stdout_text();
        for kept in ["save-exact=true", "nodeLinker: pnp", "https://git.test/r", "${NPM_TOKEN}"] {
            assert!(shown.contains(kept) && !shown.contains(SECRET), "{shown}");
        }
        assert_eq!(project.denied(&output), [".npmrc", "a/.yarnrc.yml", ".git/config"]);
        let granted = project.run_with(project.policy().allow_read(project.path(".npmrc")), read_all);
        assert_eq!(granted.stdout_text().matches(SECRET).count(), 1);
    }

    #[needs(system("git"))]
    fn a_key_is_shown_only_if_git_tracks_its_content(backend) {
        let project = Project::new(backend);
        project.write("tests/fixture.key", "fixture\n");
        project.commit_all();
        project.write("deploy/id_rsa", SECRET);
        // Any command can get a name into an index.
        project.run("cd deploy; git init -q; git add id_rsa; git add -N id_rsa");
        assert_eq!(project.run("cat tests/fixture.key deploy/id_rsa").stdout_text(), "fixture\n");
        project.write("tests/fixture.key", SECRET);
        assert_eq!(project.run("cat tests/fixture.key").stdout_text(), "");
    }

    #[needs(system("git"), system("tar"))]
    fn no_link_copy_rename_or_archive_gets_around_a_mask(backend) {
        for route in [
            "ln -s app/.env out",
            "ln app/.env out",
            "cp app/.env out",
            "cp -al app out",
            "mv app/.env out",
            "mv app/.env app/.env.example",
            "mv app node_modules",
            "mkdir node_modules; mv app node_modules/app",
            "tar cf out app",
            "sed -i.example s/x/y/ app/.env",
            "git init -q; git add -f app/.env; git show :app/.env > out",
        ] {
            for is_granted in [false, true] {
                let project = Project::new(backend);
                project.write("app/.env", SECRET);
                let mut policy = project.policy();
                if is_granted {
                    policy = policy.allow_write(project.path("app/.env"));
                }
                assert!(project.run_with(policy, route).exit.success() || !is_granted, "{route}");
                // A later call finds whatever now has a name that no guard knows.
                let found = project.run("grep -ahs fake-secret out out/.env app/.env.example node_modules/.env node_modules/app/.env");
                let is_link = route.starts_with("ln") || route.starts_with("cp -al");
                assert_eq!(found.stdout_text().contains(SECRET), is_granted && !is_link, "{route}");
                assert!(is_granted || project.read("app/.env").unwrap() == SECRET, "{route}");
            }
        }
    }

    fn a_secret_keeps_the_folder_that_marks_it(backend) {
        let project = Project::new(backend);
        project.write(".aws/credentials", SECRET);
        project.run("mv .aws plain");
        assert!(!project.run("cat plain/credentials .aws/credentials").stdout_text().contains(SECRET));
        let granted = project.policy().allow_write(project.path(".aws/credentials"));
        assert_eq!(project.run_quietly(granted, "mv .aws other; cat other/credentials"), SECRET);
    }

    fn other_files_still_move_in_and_out_of_a_secrets_folder(backend) {
        let project = Project::new(backend);
        project.write("app/.env", SECRET);
        project.run_quietly(project.policy(), "echo x > a; ln a app/b; mv app/b c; test a -ef c");
    }

    fn a_link_with_a_secret_name_masks_its_target(backend) {
        let project = Project::new(backend);
        project.write("config/real", SECRET);
        let link = "ln -s config/real .env";
        project.run_quietly(project.policy(), link);
        project.run("rm .env; mv .env other; mv config moved");
        assert_eq!(project.run("cat config/real moved/real .env").stdout_text(), "");
        assert_eq!(project.run_quietly(project.policy().allow_read(project.path(".env")), "cat .env"), SECRET);
    }

    fn another_name_that_the_host_made_is_masked_too(backend) {
        let project = Project::new(backend);
        project.write("app/.env", SECRET);
        project.write("shared/credentials", SECRET);
        std::fs::hard_link(project.path("app/.env"), project.path("alias")).unwrap();
        let read = "cat alias .aws/credentials shared/credentials; grep -rh . .";
        assert!(project.run_quietly(project.policy(), "cat shared/credentials; ln -s shared .aws").contains(SECRET));
        project.run("rm .aws");
        assert_eq!(project.run(read).stdout_text(), "");
        assert_eq!(project.run_quietly(project.policy().allow_read(project.path("alias")), "cat alias"), SECRET);
    }

    fn another_name_in_a_repository_is_masked_too(backend) {
        let project = Project::new(backend);
        project.write(".env", SECRET);
        project.write(".git/HEAD", "ref: refs/heads/main\n");
        std::fs::hard_link(project.path(".env"), project.path(".git/alias")).unwrap();
        assert_eq!(project.run("cat .git/alias").stdout_text(), "");
        assert_eq!(project.run_quietly(project.policy().allow_read(project.path(".git/alias")), "cat .git/alias"), SECRET);
    }

    fn a_masked_file_cannot_be_changed(backend) {
        let project = Project::new(backend);
        for access in [Access::ReadWrite, Access::ReadOnly] {
            for change in ["echo new > .env", "echo new > x; mv x .env", "rm .env"] {
                project.write(".env", SECRET);
                let policy = project.policy().workspace(&project.root, access);
                for policy in [policy.clone(), policy.allow_read(project.path(".env"))] {
                    assert!(!project.run_with(policy, change).exit.success(), "{change}");
                }
                assert_eq!(project.read(".env").unwrap(), SECRET);
                project.run_quietly(project.policy().allow_write(project.path(".env")), change);
            }
        }
    }

    fn a_call_can_use_the_secret_file_that_it_makes(backend) {
        let project = Project::new(backend);
        project.write(".env.example", "PORT=1\n");
        let script = "cp .env.example .env; sed -i s/1/2/ .env; . ./.env; echo $PORT";
        assert_eq!(project.run_quietly(project.policy(), script), "2\n");
        assert_eq!(project.denied(&project.run("cat .env")), [".env"]);
    }

    fn the_file_api_refuses_a_masked_file_with_its_grant(backend) {
        let project = Project::new(backend);
        project.write(".env", SECRET);
        let mut sandbox = backend.with(project.policy());
        let read = sandbox.files().read(b".env").unwrap_err();
        assert!(matches!(read, Error::Refused { remedy: Remedy::Allow { key: Key::AllowRead, .. }, .. }), "{read}");
        for refused in [sandbox.files().write(b".env", b"x"), sandbox.files().remove(b".env", false)] {
            let error = refused.unwrap_err();
            assert!(matches!(error, Error::Refused { remedy: Remedy::Allow { key: Key::AllowWrite, .. }, .. }), "{error}");
        }
        let mut granted = backend.with(project.policy().allow_read(project.path(".env")));
        assert_eq!(granted.files().read(b".env").unwrap(), SECRET.as_bytes());
    }

    fn thousands_of_masks_hold(backend) {
        let project = Project::new(backend);
        for number in 0..3500 {
            project.write(&format!("p{number}/.env"), SECRET);
        }
        project.write("p3499/plain", "shown\n");
        let output = project.run("grep -rh . .");
        assert_eq!((&*output.stdout_text(), output.denials.len()), ("shown\n", Denial::MOST_KEPT));
    }

    fn a_mount_is_guarded_as_the_workspace_is(backend) {
        let project = Project::new(backend);
        project.write(".env", SECRET);
        let policy = || sandbox_core::Policy::new().mount(&project.root, "/data", Access::ReadOnly);
        assert_eq!(project.denied(&project.run_with(policy(), "cat /data/.env")), [".env"]);
        assert_eq!(project.run_quietly(policy().allow_read(project.path(".env")), "cat /data/.env"), SECRET);
    }
}
