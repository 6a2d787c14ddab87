//! Finding the files that the index does not know.

use super::{Extent, Survey};
use crate::index::Index;
use crate::paths::{Ignores, Pathspec};
use crate::prelude::*;

/// Paths in order. Those of folders end in a slash.
#[derive(Default)]
pub struct Strays {
    pub untracked: Buffer<Vec<u8>>,
    pub ignored: Buffer<Vec<u8>>,
}

pub struct Scan<'a> {
    repo: &'a Repo<'a>,
    index: &'a Index,
    paths: &'a Pathspec,
    ignores_case: bool,
    /// The tracked paths in lower case, once they are needed.
    folded: Buffer<Vec<u8>>,
    /// Where the listings of tracked folders come from. The scan makes one if it is given none.
    pub survey: Option<Survey<'a>>,
    pub ignores: Ignores<'a>,
    /// A folder with no tracked file stands for what is in it.
    pub collapses: bool,
    /// Such a folder counts even if it holds nothing.
    pub lists_empty: bool,
    pub lists_ignored: bool,
}

impl<'a> Scan<'a> {
    /// A scan for each file that is neither tracked nor ignored.
    pub fn new(repo: &'a Repo<'a>, index: &'a Index, paths: &'a Pathspec) -> Result<Self> {
        Ok(Self {
            repo,
            index,
            paths,
            ignores_case: repo.config.is_on("core.ignorecase"),
            folded: Buffer::new(),
            survey: None,
            ignores: Ignores::standard(repo)?,
            collapses: false,
            lists_empty: false,
            lists_ignored: false,
        })
    }

    pub fn run(mut self) -> Result<Strays> {
        if self.survey.is_none() {
            self.survey = Some(self.repo.survey(self.index, self.paths, Extent::Folders)?);
        }
        let mut found = Strays::default();
        self.visit(b"", false, false, &mut found)?;
        sort_by(&mut found.untracked, Vec::cmp)?;
        sort_by(&mut found.ignored, Vec::cmp)?;
        Ok(found)
    }

    /// With `needs_one`, the first path that is found settles the matter.
    fn visit(
        &mut self,
        folder: &[u8],
        is_ignored: bool,
        needs_one: bool,
        found: &mut Strays,
    ) -> Result<()> {
        let mut path = path::join(folder, b"");
        let entries = match self.list(&path) {
            Err(Error::Os(cause)) if cause != Errno::Io => {
                return self.repo.note(format!(
                    "warning: could not open directory '{}/': {cause}",
                    folder.as_bstr()
                ));
            }
            entries => entries?,
        };
        let folder_len = path.len();
        for entry in entries.iter().filter(|entry| entry.name != b".git") {
            tick()?;
            path.truncate(folder_len);
            path.extend_from_slice(&entry.name);
            match entry.kind {
                Kind::Directory => self.visit_folder(&path, is_ignored, found)?,
                Kind::File | Kind::Symlink
                    if !self.is_tracked(&path)? && self.paths.matches(&path)? =>
                {
                    let is_ignored = is_ignored || self.ignores.ignores_itself(&path, false)?;
                    self.record(path.clone(), is_ignored, found)?;
                }
                _ => {}
            }
            if needs_one && found.untracked.len() + found.ignored.len() > 0 {
                break;
            }
        }
        Ok(())
    }

    /// The entries of a folder, which ends in a slash. Tracked files may be left out.
    fn list(&mut self, folder: &[u8]) -> Result<Buffer<vbash_kernel::DirEntry>> {
        let cx = self.repo.cx;
        if let Some(survey) = &mut self.survey
            && let Some(entries) = survey.take_listing(cx, folder)?
        {
            return Ok(entries);
        }
        cx.read_dir(
            &self
                .repo
                .work_path(folder.strip_suffix(b"/").unwrap_or(folder))?,
        )
    }

    fn is_tracked(&mut self, path: &[u8]) -> Result<bool> {
        let is_tracked = self.index.get(path).is_some();
        if is_tracked || !self.ignores_case {
            return Ok(is_tracked);
        }
        if self.folded.is_empty() {
            for (path, _) in self.index.iter() {
                self.folded
                    .push_owning(path.len(), path.to_ascii_lowercase())?;
            }
            sort_by(&mut self.folded, Vec::cmp)?;
        }
        Ok(self
            .folded
            .binary_search(&path.to_ascii_lowercase())
            .is_ok())
    }

    fn visit_folder(&mut self, folder: &[u8], is_ignored: bool, found: &mut Strays) -> Result<()> {
        let tracked = self.index.get(folder).map(|entry| entry.version.mode);
        if tracked == Some(Mode::Submodule) || !self.paths.reaches_into(folder) {
            return Ok(());
        }
        let is_ignored = is_ignored || self.ignores.ignores_itself(folder, true)?;
        if is_ignored && !self.lists_ignored {
            return Ok(());
        }
        if self.index.has_folder(folder) {
            return self.visit(folder, is_ignored, false, found);
        }
        let whole = path::join(folder, b"");
        let is_selected = self.paths.matches(&whole)?;
        if self.repo.holds_repository(folder)? {
            return if is_selected {
                self.record(whole, is_ignored, found)
            } else {
                Ok(())
            };
        }
        if !self.collapses || !is_selected {
            return self.visit(folder, is_ignored, false, found);
        }
        let mut inside = Strays::default();
        self.visit(
            folder,
            is_ignored,
            is_ignored || !self.lists_ignored,
            &mut inside,
        )?;
        if inside.untracked.is_empty() && !inside.ignored.is_empty() {
            return self.record(whole, true, found);
        }
        inside
            .ignored
            .iter()
            .try_for_each(|path| self.record(path.clone(), true, found))?;
        // git does not list a folder that has taken the place of a tracked file.
        if tracked.is_none() && (self.lists_empty || !inside.untracked.is_empty()) {
            self.record(whole, is_ignored, found)
        } else {
            Ok(())
        }
    }

    fn record(&self, path: Vec<u8>, is_ignored: bool, found: &mut Strays) -> Result<()> {
        match is_ignored {
            true if self.lists_ignored => found.ignored.push_owning(path.len(), path),
            true => Ok(()),
            false => found.untracked.push_owning(path.len(), path),
        }
    }
}
