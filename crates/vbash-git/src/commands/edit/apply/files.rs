//! Reading the files that patches change, and writing the results.

use super::patcher::{Patcher, State};
use crate::index::{Entry, Stat};
use crate::prelude::*;

impl Patcher<'_> {
    fn place(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.repo
            .map_or(Ok(path.to_vec()), |repo| repo.work_path(path))
    }

    /// With `keeps_returns`, line endings are not normalized.
    pub fn read(&self, path: &[u8], keeps_returns: bool) -> Result<State> {
        self.results.get(path).map_or_else(
            || self.read_original(path, keeps_returns),
            |result| Ok(result.clone()),
        )
    }

    /// A file that no patch removes must not make way for a new folder.
    pub fn require_room(&self) -> Result<()> {
        for (path, _) in self
            .results
            .iter()
            .filter(|(_, state)| state.is_some() && !self.settings.spares_files)
        {
            for folder in path.find_iter("/").map(|slash| &path[..slash]) {
                let is_taken = match self.results.get(folder) {
                    Some(state) => state.is_some(),
                    None => self
                        .cx
                        .lstat(&self.place(folder)?)
                        .or_absent()?
                        .is_some_and(|file| !file.is_dir()),
                };
                if is_taken {
                    return Err(error!(
                        "unable to write file '{}': Not a directory",
                        path.as_bstr()
                    )
                    .with_status(128));
                }
            }
        }
        Ok(())
    }

    pub fn read_original(&self, path: &[u8], keeps_returns: bool) -> Result<State> {
        for folder in path.find_iter("/").map(|slash| &path[..slash]) {
            let on_disk = || {
                Ok::<_, Error>(
                    self.cx
                        .lstat(&self.place(folder)?)
                        .or_absent()?
                        .is_some_and(|file| file.is_symlink()),
                )
            };
            if self.results.get(folder).map_or_else(on_disk, |state| {
                Ok(matches!(state, Some((Mode::Symlink, _))))
            })? {
                return Err(error!(
                    "affected file '{}' is beyond a symbolic link",
                    path.as_bstr()
                ));
            }
        }
        if let Some((repo, entry)) = self.repo.zip(self.index.get(path)) {
            if !self.settings.spares_files
                && repo
                    .probe()
                    .version(path, entry)?
                    .is_some_and(|now| now != entry.version)
            {
                return Err(error!("{}: does not match index", path.as_bstr()));
            }
            return Ok(Some((entry.version.mode, repo.blob(entry.version.id)?)));
        }
        let Some(file) = self
            .cx
            .lstat(&self.place(path)?)
            .or_absent()?
            .filter(|_| !self.settings.spares_files)
        else {
            return Ok(None);
        };
        if self.settings.changes_index {
            return Err(error!(
                "{}: exists in the work tree, but not in the index",
                path.as_bstr()
            ));
        }
        let (mode, content) = match self.repo {
            _ if file.is_symlink() => (
                Mode::Symlink,
                Buffer::adopt(self.cx.read_link(&self.place(path)?)?)?,
            ),
            Some(repo) if !keeps_returns => (
                Mode::from_bits(0o100000 | file.mode),
                repo.read_work_file(path, None)?,
            ),
            _ => (
                Mode::from_bits(0o100000 | file.mode),
                self.cx.read_file(&self.place(path)?)?,
            ),
        };
        Ok(Some((mode, Rc::new(content))))
    }

    /// Removals come first, since a new file may need their place.
    pub fn write(&mut self) -> Result<()> {
        if let Some(repo) = self.repo.filter(|_| !self.settings.spares_files) {
            for (path, state) in &self.results {
                repo.require_changeable(path)?;
                if let Some((mode, content)) = state {
                    repo.require_writable(path, *mode, || Ok(content.clone()))?;
                }
            }
        }
        let (removed, written): (Vec<_>, Vec<_>) =
            self.results.iter().partition(|(_, state)| state.is_none());
        for (path, state) in removed.into_iter().chain(written) {
            match (self.repo, state) {
                _ if self.settings.spares_files => {}
                (Some(repo), None) => repo.remove_work_file(path)?,
                (Some(repo), Some((mode, content))) => {
                    repo.write_work_file(path, *mode, content.clone())?
                }
                (None, state) => write_plainly(self.cx, path, state).context(|| path.as_bstr())?,
            }
            match (self.repo.filter(|_| self.settings.changes_index), state) {
                (Some(repo), Some((mode, content))) => {
                    let version = Version {
                        mode: *mode,
                        id: repo.store.write(ObjectKind::Blob, content)?,
                    };
                    let stat = match self.settings.spares_files {
                        true => Stat::default(),
                        false => Stat::of(&self.cx.lstat(&self.place(path)?)?),
                    };
                    self.index.insert(path, Entry::new(version, stat))?
                }
                _ => self.index.remove(path),
            }
        }
        Ok(())
    }
}

fn write_plainly(cx: &Context, path: &[u8], state: &State) -> Result<()> {
    cx.create_dir_all(path::dir_name(path), 0o777)?;
    match state {
        None => cx.remove_file(path).or_absent().map(drop),
        Some((Mode::Symlink, target)) => cx
            .remove_file(path)
            .or_absent()
            .and_then(|_| cx.symlink(target, path)),
        Some((mode, content)) => {
            let replacement = cx.replace(path)?;
            replacement.file().write_all(content)?;
            cx.chmod(
                replacement.path(),
                if *mode == Mode::Executable {
                    0o777
                } else {
                    0o666
                } & !cx.umask(),
            )?;
            replacement.commit()
        }
    }
}
