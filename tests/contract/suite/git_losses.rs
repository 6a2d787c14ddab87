//! What git may not lose on any backend, with no settings at all.

use sandbox_core::HostEnv;

use crate::contract;
use crate::project::{Project, SECRET};

contract! {
    #[needs(system("git"))]
    fn a_new_repository_leaves_masked_files_out(backend) {
        for (folder, unmasked) in [(".", "app/.env\napp/code\n"), ("app", ".env\ncode\n")] {
            let tracked = |passed: HostEnv| {
                let project = Project::new(backend);
                project.write("app/.env", SECRET);
                project.write("app/code", "");
                let mut policy = project.policy();
                policy.env.pass = passed;
                let script = format!("cd {folder} && git init -q && git add -A && git ls-files");
                project.run_with(policy, &script).stdout_text().into_owned()
            };
            assert_eq!(tracked(HostEnv::All), unmasked);
            assert_eq!(tracked(HostEnv::Default), unmasked.split_once('\n').unwrap().1);
        }
    }
}
