//! `git apply`

use std::collections::BTreeMap;

use vbash_toolkit::diff::patchfile::{Extent, Format, Header, Hunk, Parser, Relation, Role};

use crate::cli::{Args, Row};
use crate::diff::lines::split_lines;
use crate::index::{Entry, Index, Stat, require_safe};
use crate::paths::is_within;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    only_checks: bool,
    is_reversed: bool,
    changes_index: bool,
    spares_files: bool,
    ignores_context: bool,
    allows_empty: bool,
    is_verbose: bool,
    strip: Option<usize>,
    folder: Option<Vec<u8>>,
}

pub static APPLY: Row<Settings> = Row::anywhere(
    "git apply",
    "[OPTION]... [PATCH]...",
    "Apply patches, wholly or not at all",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("--check", "only tell whether they apply", |s| {
        s.only_checks = true
    }),
    Opt::flag("-R --reverse", "undo them", |s| s.is_reversed = true),
    Opt::flag("--index", "apply them to the index too", |s| {
        s.changes_index = true
    }),
    Opt::flag("--cached", "apply them to the index alone", |s| {
        (s.changes_index, s.spares_files) = (true, true)
    }),
    Opt::value(
        "-p",
        "NUM",
        "drop NUM leading folders, not 1",
        |s, levels| set(&mut s.strip, count(levels)?),
    ),
    Opt::value(
        "--directory",
        "DIR",
        "put DIR before each path",
        |s, folder| set(&mut s.folder, folder),
    ),
    Opt::flag("--unidiff-zero", "accept hunks without context", |s| {
        s.ignores_context = true
    }),
    Opt::flag("--allow-empty", "accept input that holds no patch", |s| {
        s.allows_empty = true
    }),
    Opt::flag("-v --verbose", "name each file", |s| s.is_verbose = true),
    Opt::value(
        "--whitespace",
        "nowarn",
        "white space is never checked",
        |_, action| choose("--whitespace", action, &[("nowarn", ())]),
    ),
    Opt::unsupported(
        "-3 --3way --reject --recount --stat --numstat --summary",
        "it is not implemented; try patch",
    ),
];

/// A file's mode and content, if it exists.
type State = Option<(Mode, Rc<Buffer>)>;

struct Patcher<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    repo: Option<&'a Repo<'a>>,
    index: Index,
    results: BTreeMap<Vec<u8>, State>,
}

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let repo = if settings.changes_index {
        Some(Repo::discover(cx)?)
    } else {
        Repo::find(cx)?
    };
    let (lock, index) = repo
        .as_ref()
        .filter(|_| settings.changes_index)
        .map(Repo::lock_index)
        .transpose()?
        .unzip();
    let mut patcher = Patcher {
        cx,
        settings: &settings,
        repo: repo.as_ref(),
        index: index.unwrap_or_default(),
        results: BTreeMap::new(),
    };
    for name in vbash_toolkit::framework::or_stdin(&args.all()) {
        let text = cx.input(name).and_then(|mut input| input.read_all());
        patcher.read_patches(
            &text
                .context(|| format!("can't open patch '{}'", name.as_bstr()))
                .map_err(|error| error.with_status(128))?,
        )?;
    }
    patcher.require_room()?;
    if settings.only_checks {
        return Ok(());
    }
    patcher.write()?;
    repo.as_ref().zip(lock).map_or(Ok(()), |(repo, lock)| {
        repo.save_index(lock, &mut patcher.index)
    })
}

impl Patcher<'_> {
    fn read_patches(&mut self, text: &[u8]) -> Result<()> {
        let lines = split_lines(text)?;
        let (mut parser, mut is_empty) = (Parser::new(&lines, true), true);
        while let Some(mut header) = parser.next_header(None)? {
            if header.format != Format::Unified {
                return Err(error!("only unified patches of text are supported"));
            }
            let mut hunks = Buffer::new();
            while let Some(hunk) = parser.next_hunk()? {
                hunks.push(hunk)?;
                if parser.has_run_out() {
                    return Err(error!("corrupt patch at line {}", parser.lines_read() + 1)
                        .with_status(128));
                }
            }
            if hunks.is_empty()
                && header
                    .text
                    .iter()
                    .any(|line| line.starts_with(b"Binary files "))
            {
                return Err(error!(
                    "cannot apply a binary patch, which holds no content"
                ));
            }
            if [header.old.mode, header.new.mode].contains(&Some(Mode::Submodule as u32)) {
                return Err(error!("patches of submodules are not supported"));
            }
            if self.settings.is_reversed {
                header.reverse();
                hunks.iter_mut().for_each(Hunk::reverse);
            }
            self.patch(&header, &hunks)?;
            is_empty = false;
        }
        if is_empty && !self.settings.allows_empty {
            Err(error!("No valid patches in input (allow with \"--allow-empty\")").with_status(128))
        } else {
            Ok(())
        }
    }

    /// git's own patches name paths from the top, and others from the working folder.
    fn path(&self, name: &[u8], is_git: bool) -> Result<Vec<u8>> {
        let stripped = name
            .splitn_str(self.settings.strip.unwrap_or(1) + 1, "/")
            .last()
            .unwrap_or(name);
        let prefix = self
            .repo
            .filter(|_| !is_git)
            .map_or(&[][..], |repo| &repo.prefix);
        let path = bytes![
            prefix,
            path::join(
                self.settings.folder.as_deref().unwrap_or_default(),
                stripped
            )
        ];
        require_safe(&path, Mode::File).map(|()| path)
    }

    fn patch(&mut self, header: &Header, hunks: &[Hunk]) -> Result<()> {
        let [old, new] = [&header.old, &header.new]
            .map(|side| side.name.as_ref().filter(|_| side.extent != Extent::Absent));
        let [old, new] =
            [old, new].map(|name| name.map(|name| self.path(name, header.is_git)).transpose());
        let (old, new) = (old?, new?);
        let old = if header.relation.is_some() {
            old
        } else {
            old.map(|old| new.clone().unwrap_or(old))
        };
        let shown = old
            .as_ref()
            .or(new.as_ref())
            .ok_or_else(|| error!("the patch names no file"))?
            .as_bstr();
        if self.repo.is_some_and(|repo| {
            !repo.prefix.is_empty() && !is_within(shown, path::trim_slashes(&repo.prefix))
        }) {
            return self
                .cx
                .write_stderr(format!("Skipped patch '{shown}'.\n").as_bytes());
        }
        if self.settings.is_verbose {
            self.cx
                .write_stderr(format!("Checking patch {shown}...\n").as_bytes())?;
        }
        let has_returns = hunks
            .iter()
            .flat_map(Hunk::old_lines)
            .any(|line| line.text.ends_with(b"\r"));
        let state = match &old {
            // The source of a copy or a rename is the file as it was before any patch.
            Some(path) if header.relation.is_some() => self.read_original(path, has_returns)?,
            Some(path) => self.read(path, has_returns)?,
            None => Some((Mode::File, Rc::default())),
        };
        let (mode, content) = state.ok_or_else(|| error!("{shown}: No such file or directory"))?;
        if let Some(path) = new.as_ref().filter(|_| new != old)
            && self.read(path, false)?.is_some()
        {
            return Err(error!(
                "{}: already exists in working directory",
                path.as_bstr()
            ));
        }
        let patched = self.apply_hunks(&content, hunks, shown)?;
        if new.is_none() && !patched.is_empty() {
            return Err(error!(
                "removal patch leaves file contents\nerror: {shown}: patch does not apply"
            ));
        }
        self.results.extend(
            old.filter(|_| header.relation != Some(Relation::Copied))
                .map(|path| (path, None)),
        );
        self.results.extend(new.map(|path| {
            (
                path,
                Some((
                    header.new.mode.map_or(mode, Mode::from_bits),
                    Rc::new(patched),
                )),
            )
        }));
        Ok(())
    }

    /// There is no fuzz. A hunk with no context after it belongs at the end, and one for line 1 at the start.
    fn apply_hunks(&self, content: &[u8], hunks: &[Hunk], shown: &bstr::BStr) -> Result<Buffer> {
        let (lines, mut patched, mut copied) = (split_lines(content)?, Buffer::new(), 0);
        for hunk in hunks {
            let expected: Vec<_> = hunk
                .old_lines()
                .map(|line| bytes![line.text, if line.has_newline { "\n" } else { "" }])
                .collect();
            let is_anchored = |anchored: bool| anchored && !self.settings.ignores_context;
            let mut starts: Vec<usize> =
                (copied..(lines.len() + 1).saturating_sub(expected.len())).collect();
            starts.retain(|&start| {
                !(is_anchored(hunk.old.start == 0) && start > 0
                    || is_anchored(hunk.context().1 == 0) && start + expected.len() < lines.len())
            });
            sort_by(&mut starts, |a, b| {
                a.abs_diff(hunk.old.start).cmp(&b.abs_diff(hunk.old.start))
            })?;
            let fits = |&start: &usize| {
                tick_bytes(expected.len()).is_ok()
                    && expected.iter().eq(&lines[start..start + expected.len()])
            };
            let failure = || {
                error!(
                    "patch failed: {shown}:{}\nerror: {shown}: patch does not apply",
                    hunk.old.start + 1
                )
            };
            let start = starts.into_iter().find(fits);
            let start = tick().and_then(|()| start.ok_or_else(failure))?;
            lines[copied..start]
                .iter()
                .try_for_each(|line| patched.extend_from_slice(line))?;
            for line in hunk.lines.iter().filter(|line| line.role != Role::Deleted) {
                patched.extend_from_slice(&bytes![
                    line.text,
                    if line.has_newline { "\n" } else { "" }
                ])?;
            }
            copied = start + expected.len();
        }
        lines[copied..]
            .iter()
            .try_for_each(|line| patched.extend_from_slice(line))
            .map(|()| patched)
    }

    fn place(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.repo
            .map_or(Ok(path.to_vec()), |repo| repo.work_path(path))
    }

    /// With `keeps_returns`, line endings are not normalized.
    fn read(&self, path: &[u8], keeps_returns: bool) -> Result<State> {
        self.results.get(path).map_or_else(
            || self.read_original(path, keeps_returns),
            |result| Ok(result.clone()),
        )
    }

    /// A file that no patch removes must not make way for a new folder.
    fn require_room(&self) -> Result<()> {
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

    fn read_original(&self, path: &[u8], keeps_returns: bool) -> Result<State> {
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
    fn write(&mut self) -> Result<()> {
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
                    self.index
                        .insert(path, Entry::new(version, Stat::default()))?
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
