//! The virtual `git` works on a guarded mount, and is no way around the guards.

use std::fs;

use vbash::{Access, Policy, Sandbox, Vbash};

use crate::printed;

const TOKEN_URL: &str = "https://me:fake-secret@git.test/r";

struct Repository(tempfile::TempDir);

impl Repository {
    /// One commit on `main`, and `other` with a change to a workflow and to `a`.
    fn new() -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        let script = format!(
            "git init -qb main; git config user.name A; git config user.email a@example.test
             git remote add origin {TOKEN_URL}; mkdir -p .github/workflows
             echo 1 | tee a .env.development .github/workflows/ci.yml; git add -A; git commit -qm one
             git checkout -qb other; echo 2 | tee a .github/workflows/ci.yml; git commit -qam two; git checkout -q main"
        );
        let mut policy = repository.policy();
        for name in [".git/config", ".github"] {
            policy = policy.allow_write(repository.0.path().join(name));
        }
        printed(&mut repository.open_with(policy), &script);
        repository
    }

    fn policy(&self) -> Policy {
        Policy::new().workspace(self.0.path(), Access::ReadWrite)
    }

    fn open_with(&self, policy: Policy) -> Vbash {
        Vbash::builder()
            .allow_all_mounts()
            .policy(policy)
            .build()
            .unwrap()
    }

    fn open(&self) -> Vbash {
        self.open_with(self.policy())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn it_commits_and_sets_harmless_keys_and_the_token_stays() {
    let repository = Repository::new();
    let script = "git checkout -qb fix; echo 3 > a; git commit -qam three; git config pull.rebase true
        git remote add up https://git.test/up; git branch -m better; git log -1 --format=%s; git config remote.origin.url";
    assert_eq!(
        printed(&mut repository.open(), script),
        "three\nhttps://git.test/r\n"
    );
    let config = repository.read(".git/config");
    assert!(
        config.contains(TOKEN_URL) && config.contains("rebase = true"),
        "{config}"
    );
}

#[test]
fn it_writes_nothing_else_that_is_guarded() {
    let repository = Repository::new();
    let look = || [".git/config", ".git/refs/heads/other"].map(|name| repository.read(name));
    let before = look();
    for attempt in [
        "git config alias.st '!id'",
        "git config -f .git/config core.pager x",
        "git config --rename-section remote.origin x",
        "git config -f .gitmodules submodule.a.url x",
        "GIT_DIR=.git/hooks/x git init",
        "GIT_INDEX_FILE=.git/hooks/pre-commit git add a",
        "GIT_INDEX_FILE=.git/config git add a",
        "git mv a .mcp.json",
        "cd .git; git --git-dir=. --work-tree=. clean -qfdx",
    ] {
        let output = repository.open().exec(attempt).unwrap();
        assert!(!output.exit.success() && look() == before, "{attempt}");
        assert_eq!(
            fs::read_dir(repository.0.path().join(".git/hooks"))
                .unwrap()
                .count(),
            0,
            "{attempt}"
        );
    }
}

#[test]
fn a_masked_file_is_never_committed_as_empty() {
    let repository = Repository::new();
    for name in [".env.development", ".env"] {
        fs::write(repository.0.path().join(name), "fake-secret\n").unwrap();
    }
    let script = "echo 3 > a; git stash -qu; git stash pop -q; git add -A; git commit -qam three
        git show --format= --name-only; git show HEAD:.env.development; git ls-files .env";
    let mut bash = repository.open();
    assert_eq!(printed(&mut bash, script), "a\n1\n");
    assert!(
        bash.denials()
            .iter()
            .any(|denial| denial.subject().ends_with(".env.development"))
    );
    assert_eq!(
        repository.read(".env") + &repository.read(".env.development"),
        "fake-secret\nfake-secret\n"
    );
}

#[test]
fn a_checkout_that_would_change_a_protected_file_changes_nothing() {
    let repository = Repository::new();
    let refused = repository.open().exec("git checkout -q other").unwrap();
    assert!(
        !refused.exit.success()
            && refused
                .denials
                .iter()
                .any(|denial| denial.subject().ends_with("ci.yml"))
    );
    assert_eq!(
        printed(
            &mut repository.open(),
            "git branch --show-current; git status -s; cat a"
        ),
        "main\n1\n"
    );

    let granted = repository
        .policy()
        .allow_write(repository.0.path().join(".github"));
    assert_eq!(
        printed(
            &mut repository.open_with(granted),
            "git checkout -q other; cat a"
        ),
        "2\n"
    );
}

#[test]
fn apply_patch_and_ed_leave_a_protected_file_alone() {
    let repository = Repository::new();
    let patch = "printf '%s\\n' '*** Begin Patch' '*** Update File: a' +patched \
        '*** Add File: .github/workflows/new.yml' +new '*** End Patch' | apply_patch > /dev/null";
    let edit = "printf '%s\\n' a edited . 'w .github/workflows/ci.yml' Q | ed -s";
    for script in [patch, edit] {
        let refused = repository.open().exec(script).unwrap();
        assert!(!refused.exit.success(), "{script}");
        assert!(!refused.denials.is_empty(), "{script}");
        assert_eq!(printed(&mut repository.open(), "git status -s"), "");
    }

    let folder = repository.0.path().join(".github");
    let mut granted = repository.open_with(repository.policy().allow_write(folder));
    let script = format!("{patch}; {edit}; cat a .github/workflows/*");
    assert_eq!(printed(&mut granted, &script), "1\npatched\nedited\nnew\n");
}
