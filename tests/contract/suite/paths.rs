//! Granting and hiding single paths, and the limit on disk.

use sandbox_core::{Access, ByteSize, Error, Exit, Resource};

use crate::contract;
use crate::project::{Project, SECRET};

fn explained(
    backend: crate::Backend,
    policy: sandbox_core::Policy,
    subject: impl AsRef<std::ffi::OsStr>,
) -> String {
    backend
        .with(policy)
        .explain(Some(subject.as_ref()))
        .unwrap()
}

contract! {
    fn a_granted_path_shows_at_its_own_place(backend) {
        let project = Project::new(backend);
        project.write("../near by/a", "near\n");
        project.write("../near by/.env", SECRET);
        let sibling = project.path("../near by").canonicalize().unwrap();
        let script = format!("cd '{}' && cat a .env && echo more >> a", sibling.display());
        let run = |policy| {
            let output = project.run_with(policy, &script);
            (output.stdout_text().into_owned(), output.exit.success())
        };
        assert_eq!(run(project.policy()), ("".into(), false));
        assert_eq!(run(project.policy().allow_read(&sibling)), ("near\n".into(), false));
        assert_eq!(run(project.policy().allow_write(&sibling)), ("near\n".into(), true));
    }

    fn a_part_of_a_read_only_workspace_can_be_writable(backend) {
        let project = Project::new(backend);
        project.write("out/a", "");
        let policy = project.policy().workspace(&project.root, Access::ReadOnly).allow_write(project.path("out"));
        project.run_with(policy, "touch out/b c; echo planted > out/.mcp.json");
        assert_eq!(["out/b", "c", "out/.mcp.json"].map(|name| project.read(name).is_some()), [true, false, false]);
    }

    fn a_grant_is_refused_if_it_is_missing_or_leads_through_a_planted_link(backend) {
        let project = Project::new(backend);
        project.write("../outside/a", "");
        project.run_quietly(project.policy(), "ln -s ../outside out");
        for (policy, cause) in [
            (project.policy().allow_read(project.path("../missing")), "missing"),
            (project.policy().allow_read(project.path("out")), "leads through a link"),
            (project.policy().allow_write(project.path("out/a")), "leads through a link"),
        ] {
            let error = backend.0(policy).err().unwrap();
            assert!(matches!(&error, Error::InvalidPolicy(message) if message.contains(cause)), "{error}");
        }
        backend.with(project.policy().allow_write(project.path("../outside")));
    }

    fn deny_hides_files_and_folders(backend) {
        let project = Project::new(backend);
        for name in ["a/data.db", "node_modules/x/more.db", "private/one", "private/deep/two"] {
            project.write(name, "hidden\n");
        }
        let denying = || project.policy().deny("*.db").deny("/private/");
        let search = "grep -rh . . | wc -l";
        assert_eq!(project.run_quietly(project.policy(), search), "4\n");
        project.run_with(denying(), "mv private public; mv a/data.db a/data; ln a/data.db b; rm -r private; echo x > private/new");
        let output = project.run_with(denying(), &format!("{search}; cat private/one"));
        assert_eq!(output.stdout_text(), "0\n");
        assert!(project.denied(&output).contains(&"private".to_owned()));
        assert_eq!((project.read("private/one").is_some(), project.read("private/new")), (true, None));
        assert_eq!(project.run_with(denying().allow_read(project.path("private/one")), search).stdout_text(), "1\n");
    }

    fn the_disk_limit_ends_a_call_that_grows_the_host(backend) {
        let project = Project::new(backend);
        let limited = || project.policy().max_disk(ByteSize::mib(4));
        for script in ["head -c 16M /dev/zero > big", "mkdir many; cd many; touch {1..3000}"] {
            assert_eq!(project.run_with(limited(), script).exit, Exit::Limit(Resource::Disk), "{script}");
            project.run_quietly(project.policy(), &format!("rm -rf big many; {script}"));
        }
    }

    fn the_disk_limit_counts_net_growth_alone(backend) {
        let project = Project::new(backend);
        project.write("old", &"x".repeat(8 << 20));
        let script = "for i in {1..8}; do head -c 1M /dev/zero > a; cp a b; mv b c; rm a; done
            truncate -s 1G holes; rm old; head -c 9M /dev/zero > new";
        project.run_quietly(project.policy().max_disk(ByteSize::mib(4)), script);
    }

    #[needs(OVERLAYS)]
    fn the_disk_limit_counts_an_overlay(backend) {
        let project = Project::new(backend);
        project.write("old", &"x".repeat(8 << 20));
        let overlay = || project.policy().workspace(&project.root, Access::Overlay);
        // The host's file stays, so to remove it frees nothing.
        for script in ["echo >> old", "rm old; head -c 8M /dev/zero > new"] {
            assert_eq!(project.run_with(overlay().max_disk(ByteSize::mib(4)), script).exit.status(), 137, "{script}");
            project.run_quietly(overlay(), script);
        }
    }

    fn explain_knows_each_guard_and_variables(backend) {
        let project = Project::new(backend);
        project.write(".env", SECRET);
        for (name, verdict) in [(".env", "`allow-read`"), (".mcp.json", "`allow-write`"), ("plain", "is writable")] {
            let answer = explained(backend, project.policy(), project.path(name));
            assert!(answer.contains(verdict), "{answer}");
        }
        let granted = project.policy().allow_write(project.path(".env"));
        assert!(explained(backend, granted, project.path(".env")).contains("is writable"));
        assert_eq!(explained(backend, project.policy().env("TOKEN", SECRET), "TOKEN"), "TOKEN is set by the policy");
        assert!(explained(backend, project.policy(), "$no_such_name").contains("is not set"));
    }
}
