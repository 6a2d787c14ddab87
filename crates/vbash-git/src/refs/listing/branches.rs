//! The usual listing of `git branch`.

use super::Listing;
use crate::prelude::*;
use crate::pretty::color::Palette;
use crate::pretty::{padded, width};
use crate::refs::{Reference, Target};

impl Listing {
    /// Each row has a label and its branch. `verbosity` is the number of `-v`.
    pub fn print_branches(
        &self,
        repo: &Repo,
        rows: &[(Vec<u8>, Reference)],
        verbosity: u8,
    ) -> Result<()> {
        if let Some(template) = &self.format {
            // A detached `HEAD` goes by its label.
            let name = |label: &Vec<u8>, branch: &Reference| {
                if branch.name == b"HEAD" {
                    label.clone()
                } else {
                    branch.name.clone()
                }
            };
            return rows.iter().try_for_each(|(label, branch)| {
                self.print(
                    repo,
                    &Reference {
                        name: name(label, branch),
                        id: branch.id,
                    },
                    template,
                )
            });
        }
        let palette = Palette::new(repo, "branch", self.color)?;
        let current = repo.refs.follow(b"HEAD")?.0;
        let trees = repo.work_trees()?;
        let widest = rows.iter().map(|(label, _)| width(label)).max();
        let columns = widest.filter(|_| verbosity > 0).unwrap_or(0);
        for (label, branch) in rows {
            let is_local = branch.name.starts_with(b"refs/heads/");
            let holder = trees
                .iter()
                .find(|tree| !tree.is_bare && tree.head.branch.as_ref() == Some(&branch.name));
            let elsewhere = holder
                .filter(|_| branch.name != current)
                .map(|tree| &tree.path);
            let (mark, color) = match () {
                _ if branch.name == current => ("* ", palette.get("branch.current", "green")?),
                _ if elsewhere.is_some() => ("+ ", palette.get("branch.worktree", "cyan")?),
                _ if is_local => ("  ", palette.get("branch.local", "normal")?),
                _ => ("  ", palette.get("branch.remote", "red")?),
            };
            let mut line = bytes![mark, color.paint(padded(label, columns))];
            if let Some(Target::Symbolic(target)) = repo.refs.read(&branch.name)? {
                line.extend(bytes![" -> ", repo.refs.shorten(&target)?]);
            } else if verbosity > 0 {
                line.extend(bytes![" ", repo.short(branch.id)?, " "]);
                if let Some(folder) = elsewhere.filter(|_| verbosity > 1) {
                    line.extend(bytes![
                        "(",
                        palette.get("branch.worktree", "cyan")?.paint(folder),
                        ") "
                    ]);
                }
                if is_local {
                    line.extend(standing(repo, &branch.name, verbosity > 1, palette)?);
                }
                line.extend(repo.commit(branch.id)?.subject());
            }
            repo.cx.out.line(&line)?;
        }
        Ok(())
    }
}

/// Such as `[origin/main: ahead 1] `.
fn standing(repo: &Repo, branch: &[u8], names_upstream: bool, palette: Palette) -> Result<Vec<u8>> {
    let Some(standing) = repo.standing(branch)? else {
        return Ok(Vec::new());
    };
    let mut parts = vec![standing.summary().into_bytes()];
    if names_upstream {
        parts.insert(
            0,
            palette
                .get("branch.upstream", "blue")?
                .paint(&standing.upstream),
        );
    }
    parts.retain(|part| !part.is_empty());
    Ok(if parts.is_empty() {
        Vec::new()
    } else {
        bytes!["[", bstr::join(": ", parts), "] "]
    })
}
