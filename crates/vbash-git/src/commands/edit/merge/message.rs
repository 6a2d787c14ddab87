//! The messages that a merge prepares.

use crate::prelude::*;
use crate::pretty::date;
use crate::refs::without_category;

pub(super) fn title(repo: &Repo, name: &[u8]) -> Result<Vec<u8>> {
    let head = repo.refs.head()?;
    let target = match head.branch_name().unwrap_or(b"HEAD") {
        b"master" | b"main" => Vec::new(),
        branch => bytes![" into ", branch],
    };
    Ok(bytes!["Merge ", source(repo, name)?, target])
}

fn source(repo: &Repo, name: &[u8]) -> Result<Vec<u8>> {
    if name == b"FETCH_HEAD" {
        let fetched = repo.cx.read_file(&repo.git_path("FETCH_HEAD"))?;
        let mut wanted = fetched
            .lines()
            .filter_map(|line| line.split_once_str("\t\t"));
        return match (wanted.next(), wanted.next()) {
            (Some((_, text)), None) => Ok(text.strip_suffix(b" of .").unwrap_or(text).to_vec()),
            _ => Err(fatal!("FETCH_HEAD must hold exactly one commit to merge")),
        };
    }
    let full = repo.full_name(name)?.unwrap_or_default();
    let kinds = [
        ("refs/heads/", "branch"),
        ("refs/remotes/", "remote-tracking branch"),
        ("refs/tags/", "tag"),
    ];
    if let Some((_, kind)) = kinds
        .iter()
        .find(|(folder, _)| full.starts_with_str(folder))
    {
        return Ok(bytes![kind, " '", without_category(&full), "'"]);
    }
    let before_digits = name.trim_end_with(|letter| letter.is_ascii_digit());
    let branch = match before_digits.strip_suffix(b"~") {
        Some(branch) => branch,
        None => name.trim_end_with(|letter| letter == '^'),
    };
    if branch != name && repo.refs.get(bytes!["refs/heads/", branch])?.is_some() {
        return Ok(bytes!["branch '", branch, "' (early part)"]);
    }
    Ok(bytes!["commit '", name, "'"])
}

/// The commits that `--squash` takes in, as `git log` shows them.
pub(super) fn squashed(repo: &Repo, ours: Id, theirs: Id) -> Result<Buffer> {
    let mut text = Buffer::adopt(b"Squashed commit of the following:\n".into())?;
    for commit in repo.commits_between(&[ours], theirs)?.iter() {
        text.extend_from_slice(format!("\ncommit {}\n", commit.id).as_bytes())?;
        if commit.parents.len() > 1 {
            let parents: Result<Vec<_>> = commit.parents.iter().map(|&id| repo.short(id)).collect();
            text.extend_from_slice(&bytes!["Merge: ", parents?.join(" "), "\n"])?;
        }
        let author = commit.author();
        let date = date::format(repo.cx, author.time, b"")?;
        text.extend_from_slice(&bytes![
            "Author: ",
            author.person(),
            "\nDate:   ",
            date,
            "\n\n"
        ])?;
        for line in commit.message().trim_ascii_end().lines() {
            tick()?;
            text.extend_from_slice(&bytes!["    ", line, "\n"])?;
        }
    }
    Ok(text)
}
