//! A rebase that has stopped at a conflict. Its files are git's own, so either git can go on.

use crate::prelude::*;

const FOLDER: &str = "rebase-merge";
const REBASE_HEAD: &str = "REBASE_HEAD";
const DETACHED: &[u8] = b"detached HEAD";

/// Each marks something that only real git does.
const FOREIGN_FILES: [&str; 8] = [
    "amend",
    "autostash",
    "current-fixups",
    "gpg_sign_opt",
    "signoff",
    "strategy",
    "strategy_opts",
    "update-refs",
];

pub(super) struct Rebase {
    /// The branch's full name. `None` if `HEAD` was detached.
    pub branch: Option<Vec<u8>>,
    /// Where the branch is, until the rebase ends.
    pub original: Id,
    pub onto: Id,
    /// The commits to repeat, in order.
    pub picks: Buffer<Id>,
    /// How many of those have been tried.
    pub tried: usize,
}

fn file(repo: &Repo, name: &str) -> Vec<u8> {
    repo.git_path(&format!("{FOLDER}/{name}"))
}

fn only_for_real_git(what: impl std::fmt::Display) -> Error {
    fatal!("only real git can go on with this rebase, which has {what}")
}

impl Rebase {
    pub fn is_in_progress(repo: &Repo) -> Result<bool> {
        repo.has_git_file(FOLDER)
    }

    pub fn load(repo: &Repo) -> Result<Self> {
        if !Self::is_in_progress(repo)? {
            return Err(fatal!("No rebase in progress?"));
        }
        for name in FOREIGN_FILES {
            if repo.cx.lstat(&file(repo, name)).or_absent()?.is_some() {
                return Err(only_for_real_git(format_args!("the file {name}")));
            }
        }
        let read = |name: &str| {
            let text = repo.cx.read_file(&file(repo, name));
            text.context(|| format!("could not read {FOLDER}/{name}"))
        };
        let commit = |name: &str| repo.require(read(name)?.trim_ascii(), ObjectKind::Commit);
        let mut picks = Buffer::new();
        read_picks(repo, &read("done")?, &mut picks)?;
        let tried = picks.len();
        read_picks(repo, &read("git-rebase-todo")?, &mut picks)?;
        let head_name = read("head-name")?.trim_ascii().to_vec();
        Ok(Self {
            branch: (head_name != DETACHED).then_some(head_name),
            original: commit("orig-head")?,
            onto: commit("onto")?,
            picks,
            tried,
        })
    }

    /// Fails if the guards would not let the rebase stop, or end after a stop.
    pub fn require_savable(repo: &Repo) -> Result<()> {
        repo.cx.require_unguarded(&file(repo, "done"))
    }

    /// Notes that it has stopped at `commit`, the last that was tried.
    pub fn save(&self, repo: &Repo, commit: &Commit) -> Result<()> {
        let list = |picks: &[Id]| -> Result<Buffer> {
            let mut text = Buffer::new();
            for &id in picks {
                let subject = repo.commit(id)?.subject();
                text.extend_from_slice(&bytes![format!("pick {id} "), subject, "\n"])?;
            }
            Ok(text)
        };
        let (done, left) = self.picks.split_at(self.tried);
        let line = |value: &dyn std::fmt::Display| format!("{value}\n").into_bytes();
        let files: [(&str, &[u8]); 12] = [
            (
                "head-name",
                &bytes![self.branch.as_deref().unwrap_or(DETACHED), "\n"],
            ),
            ("orig-head", &line(&self.original)),
            ("onto", &line(&self.onto)),
            ("done", &list(done)?),
            ("git-rebase-todo", &list(left)?),
            ("msgnum", &line(&self.tried)),
            ("end", &line(&self.picks.len())),
            ("stopped-sha", &line(&commit.id)),
            ("message", commit.message()),
            ("author-script", &author_script(commit)),
            ("interactive", b""),
            ("drop_redundant_commits", b""),
        ];
        repo.cx.create_dir_all(&repo.git_path(FOLDER), 0o777)?;
        for (name, content) in files {
            repo.cx.write_file(&file(repo, name), content)?;
        }
        repo.refs.set(REBASE_HEAD, commit.id)
    }

    pub fn forget(repo: &Repo) -> Result<()> {
        repo.cx.remove_all(&repo.git_path(FOLDER)).or_absent()?;
        repo.cx
            .remove_file(&repo.git_path(REBASE_HEAD))
            .or_absent()?;
        repo.forget_pending()
    }
}

fn read_picks(repo: &Repo, list: &[u8], picks: &mut Buffer<Id>) -> Result<()> {
    for line in list.lines() {
        tick()?;
        match line.fields().take(2).collect::<Vec<_>>()[..] {
            [] | [[b'#', ..], ..] => {}
            [b"pick" | b"p", name] => picks.push(repo.require(name, ObjectKind::Commit)?)?,
            [step, ..] => {
                return Err(only_for_real_git(format_args!(
                    "the step '{}'",
                    step.as_bstr()
                )));
            }
        }
    }
    Ok(())
}

fn author_script(commit: &Commit) -> Vec<u8> {
    let author = commit.author();
    let date = format!("@{} {}", author.time.seconds, author.time.zone(""));
    let mut script = Vec::new();
    for (part, value) in [
        ("NAME", &author.name[..]),
        ("EMAIL", &author.email),
        ("DATE", date.as_bytes()),
    ] {
        let quoted = value.replace("'", r"'\''");
        script.extend(bytes!["GIT_AUTHOR_", part, "='", quoted, "'\n"]);
    }
    script
}
