//! The names of what the host's tools run or obey, without being asked to.

use sandbox_core::Guard;

use super::{PYTHON_RUNTIME, is_dependency_folder, is_dot_git};
use crate::git;

/// Why a path is protected by its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) guard: Guard,
    /// The index of the name where the rule starts, as `.github` does.
    pub(crate) start: usize,
    /// How many of the names a denial should give.
    pub(crate) shown: usize,
}

/// The rule for a path below a granted folder, if there is one.
pub(crate) fn rule(names: &[&str], is_link: bool) -> Option<Rule> {
    let mut is_in_dependencies = false;
    let mut start = 0;
    while let Some((name, below)) = names[start..].split_first() {
        // Even among dependencies, since git enters any folder that its index
        // calls a submodule.
        if is_dot_git(name) {
            return Some(git_rule(start, below));
        }
        is_in_dependencies |= is_dependency_folder(name);
        // Claude Code checks whole worktrees out there.
        if *name == ".claude" && below.first() == Some(&"worktrees") {
            start += 2;
            continue;
        }
        if !is_in_dependencies && is_protected(name, below, is_link) {
            return Some(Rule {
                guard: Guard::HostRun,
                start,
                shown: names.len(),
            });
        }
        start += 1;
    }
    None
}

fn git_rule(start: usize, within: &[&str]) -> Rule {
    match git::control_position(within) {
        Some(position) => Rule {
            guard: Guard::GitControl,
            start,
            shown: start + 2 + position,
        },
        None => Rule {
            guard: Guard::GitHistory,
            start,
            // One denial for all of `objects`, and not one for each file in it.
            shown: start + 1 + within.len().min(1),
        },
    }
}

fn is_protected(name: &str, below: &[&str], is_link: bool) -> bool {
    match below {
        // A link could stand in for a folder that has protected names in it.
        [] if is_link && !protected_within(name).is_empty() => true,
        [only] if name == ".vscode" && !is_link && is_inert_in_vscode(only) => false,
        [next, ..] if protected_within(name).contains(next) => true,
        [] if is_protected_file(name) => true,
        _ => is_protected_folder(name),
    }
}

/// Whether a rule starts at this name, so that granting it lifts that rule.
pub fn starts_rule(name: &str) -> bool {
    is_dot_git(name) || is_protected_folder(name) || !protected_within(name).is_empty()
}

/// Whether `name` in `folder` is worth a full verdict, if `folder` itself is not
/// protected. A search asks this for every entry.
pub fn may_be_protected(folder: &str, name: &str) -> bool {
    starts_rule(name) || is_protected_file(name) || protected_within(folder).contains(&name)
}

fn is_protected_folder(name: &str) -> bool {
    matches!(
        name,
        // Editors and dev containers.
        ".vscode" | ".idea" | ".zed" | ".fleet" | ".helix" | ".devcontainer"
        // Agents.
        | ".claude" | ".cursor" | ".codex" | ".gemini" | ".windsurf" | ".continue" | ".roo" | ".kiro" | ".amazonq"
        | ".opencode"
        // Hook managers.
        | ".husky" | ".githooks" | ".lefthook" | ".lefthook-local"
        // CI.
        | ".circleci" | ".buildkite" | ".woodpecker"
    )
}

/// Scaffolders write these, and they name no program.
fn is_inert_in_vscode(name: &str) -> bool {
    name == "extensions.json" || name.ends_with(".code-snippets")
}

/// The protected names in a folder whose other files are ordinary.
fn protected_within(folder: &str) -> &'static [&'static str] {
    match folder {
        ".github" => &["workflows", "actions", "hooks"],
        ".gitea" | ".forgejo" => &["workflows", "actions"],
        ".yarn" => &["releases", "plugins"],
        ".cargo" => &["config", "config.toml"],
        ".bundle" => &["config"],
        ".mvn" => &["extensions.xml", "jvm.config", "maven.config"],
        _ => &[],
    }
}

fn is_protected_file(name: &str) -> bool {
    let is_listed = matches!(
        name,
        // Editors, dev containers and shells.
        ".devcontainer.json" | ".exrc" | ".nvim.lua" | ".nvimrc" | ".lazy.lua" | ".dir-locals.el" | ".envrc"
        | "mise.toml" | ".mise.toml" | "mise.local.toml" | ".mise.local.toml"
        // Agents.
        | ".mcp.json" | ".claude.json" | ".aider.conf.yml" | "opencode.json" | "opencode.jsonc"
        // Git.
        | ".gitmodules" | ".gitconfig" | ".lfsconfig"
        // Package managers.
        | ".npmrc" | ".yarnrc" | ".yarnrc.yml" | ".pnpmfile.cjs" | ".pnpmfile.mjs" | "bunfig.toml" | ".bunfig.toml"
        | "pip.conf" | "uv.toml" | ".gemrc"
        // CI.
        | ".gitlab-ci.yml" | ".travis.yml" | ".drone.yml" | ".woodpecker.yml" | "azure-pipelines.yml"
        | "bitbucket-pipelines.yml" | "appveyor.yml" | "jenkinsfile"
    );
    is_listed
        || name == PYTHON_RUNTIME
        || is_hook_manager_file(name)
        || name.ends_with(".code-workspace")
        || name.ends_with(".sublime-project")
}

/// Each of these reads its settings in several formats.
fn is_hook_manager_file(name: &str) -> bool {
    let stem = match name.rsplit_once('.') {
        Some((stem, "yml" | "yaml" | "toml" | "json" | "jsonc" | "js" | "cjs" | "mjs" | "ts")) => {
            stem
        }
        _ if name.starts_with('.') => name,
        _ => return false,
    };
    match stem {
        // Without its dot, each is also what a program's own source may be called.
        "lefthook" | "lefthook-local" | "prek" => !name.ends_with("js") && !name.ends_with("ts"),
        ".lefthook" | ".lefthook-local" | ".pre-commit-config" | ".overcommit" | ".huskyrc"
        | "husky.config" | ".lintstagedrc" | "lint-staged.config" | ".simple-git-hooks" => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(path: &str) -> Option<Guard> {
        let names: Vec<&str> = path.split('/').collect();
        rule(&names, false).map(|rule| rule.guard)
    }

    #[test]
    fn what_the_host_runs_is_protected_at_any_depth() {
        let paths = ".vscode/tasks.json a/b/.vscode/settings.json x.code-workspace .devcontainer/devcontainer.json \
                     .mcp.json .claude/settings.json .claude/worktrees/fix/.mcp.json .cursor/mcp.json .codex/config.toml \
                     .envrc .husky/pre-commit .pre-commit-config.yaml lefthook.yml .lintstagedrc .gitmodules \
                     packages/a/.npmrc .cargo/config.toml .yarn/releases/yarn.cjs .github/workflows/ci.yml .gitlab-ci.yml";
        for path in paths.split_whitespace() {
            assert_eq!(guard(path), Some(Guard::HostRun), "{path}");
        }
    }

    #[test]
    fn ordinary_work_is_not() {
        let paths = "package.json .github .github/codeowners .vscode/extensions.json .yarn/cache/a.zip src/lefthook.ts \
                     .claude/worktrees/fix/src/a.rs node_modules/x/.github/workflows/ci.yml .venv/x/.npmrc .gitignore \
                     .vscode.untrusted-1/tasks.json .mcp.json.untrusted-1 .lintstagedrc.untrusted-1";
        for path in paths.split_whitespace() {
            assert_eq!(guard(path), None, "{path}");
        }
    }

    #[test]
    fn git_has_controls_and_history() {
        for path in [
            ".git/config",
            "a/.git/hooks/pre-commit",
            ".git/modules/libs/x/config",
            ".git/worktrees/w/config.worktree",
            ".git/rebase-merge/git-rebase-todo",
            ".git/objects/info/alternates",
        ] {
            assert_eq!(guard(path), Some(Guard::GitControl), "{path}");
        }
        for path in [
            ".git",
            ".git/refs/heads/config",
            ".git/modules/x/refs/heads/hooks",
        ] {
            assert_eq!(guard(path), Some(Guard::GitHistory), "{path}");
        }
    }
}
