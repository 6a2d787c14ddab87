//! `.gitignore` and the files like it. The `ignore` crate matches their globs, and never sees the filesystem.

use std::cell::LazyCell;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use vbash_kernel::DirEntry;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::run_foreign;

/// About what one byte of a glob takes once it is compiled.
const COST_PER_BYTE: usize = 512;
const MAX_QUICK_GLOBS: usize = 512;
/// The compiler recurses into each.
const MAX_BRACES: usize = 64;

/// Runs `compile` on globs within the budget. The lease is for what it gives.
pub(super) fn compile_globs<T: Send + 'static>(
    globs: Vec<String>,
    compile: impl FnOnce(Vec<String>) -> Result<T, ignore::Error> + Send + 'static,
) -> Result<(T, Lease)> {
    if globs
        .iter()
        .any(|glob| glob.matches('{').count() > MAX_BRACES)
    {
        return Err(Error::new(format_args!(
            "a glob may have at most {MAX_BRACES} braces"
        )));
    }
    let size: usize = globs.iter().map(String::len).sum();
    let lease = Lease::new(size.saturating_mul(COST_PER_BYTE))?;
    Ok((
        run_foreign(size > MAX_QUICK_GLOBS, || compile(globs))?.map_err(Error::new)?,
        lease,
    ))
}

/// Which ignore files count.
#[derive(Default)]
pub(crate) struct Sources {
    /// Names such as `.ignore`, the strongest first. They count outside repositories too.
    pub(crate) own_names: Vec<&'static str>,
    pub(crate) gitignore: bool,
    pub(crate) git_exclude: bool,
    pub(crate) git_global: bool,
    /// Whether git's files count only inside a repository.
    pub(crate) requires_git: bool,
    /// Whether the files above the starting point count.
    pub(crate) parents: bool,
    /// Files whose globs start from the working directory, the strongest last.
    pub(crate) explicit: Vec<Vec<u8>>,
    pub(crate) ignores_case: bool,
}

struct Rules(
    Gitignore,
    #[expect(dead_code, reason = "it is held for its charge")] Lease,
);

impl Rules {
    /// Whether the path is ignored, if a glob says anything about it.
    fn verdict(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        match self.0.matched(path.to_path_lossy(), is_dir) {
            Match::None => None,
            found => Some(found.is_ignore()),
        }
    }
}

/// The rules of one directory.
struct Level {
    /// How much of an absolute path names this directory.
    prefix_len: usize,
    has_git: bool,
    /// For each own name, then `.gitignore`, then `.git/info/exclude`.
    rules: Vec<Option<Rules>>,
}

/// The rules that hold at one point of a walk.
pub(crate) struct Ignores<'a> {
    process: &'a Process,
    sources: &'a Sources,
    /// Absolute, and with a final slash.
    root: Vec<u8>,
    levels: Buffer<Level>,
    levels_above_root: usize,
    global: Option<Rules>,
    explicit: Vec<Rules>,
}

impl<'a> Ignores<'a> {
    pub(crate) fn new(process: &'a Process, sources: &'a Sources, root: &[u8]) -> Result<Self> {
        let root = path::join(
            &process.canonicalize(root).optional()?.unwrap_or_default(),
            b"",
        );
        let (levels, explicit) = Default::default();
        let mut ignores = Self {
            process,
            sources,
            root: root.clone(),
            levels,
            levels_above_root: 0,
            global: None,
            explicit,
        };
        for slash in root.find_iter("/").filter(|slash| slash + 1 < root.len()) {
            ignores.push(&root[..=slash], sources.parents, None)?;
        }
        ignores.levels_above_root = ignores.levels.len();
        if sources.git_global {
            ignores.global = ignores.read(&global_file(process)?, false)?;
        }
        for file in &sources.explicit {
            ignores.explicit.extend(ignores.read(file, false)?);
        }
        Ok(ignores)
    }

    /// Takes on the rules of a directory, given by its path and its depth below the starting point.
    /// Its `entries`, if they are known, save looking for the files that it lacks.
    pub(crate) fn enter(
        &mut self,
        relative: &[u8],
        depth: usize,
        entries: Option<&[DirEntry]>,
    ) -> Result<()> {
        self.levels.truncate(self.levels_above_root + depth);
        self.push(
            &path::join(&path::join(&self.root, relative), b""),
            true,
            entries,
        )
    }

    fn push(
        &mut self,
        directory: &[u8],
        is_heeded: bool,
        entries: Option<&[DirEntry]>,
    ) -> Result<()> {
        let sources = self.sources;
        let may_have = |path: &str| {
            let (name, _) = path.split_once('/').unwrap_or((path, ""));
            // The host may not tell the cases apart.
            let is_it = |entry: &DirEntry| entry.name.eq_ignore_ascii_case(name.as_bytes());
            entries.is_none_or(|entries| entries.iter().any(is_it))
        };
        let has_git = (sources.gitignore || sources.git_exclude || sources.git_global)
            && may_have(".git")
            && self
                .process
                .lstat(&path::join(directory, b".git"))
                .optional()?
                .is_some();
        let own = sources.own_names.iter().map(|&name| (name, true));
        let files = own.chain([
            (".gitignore", sources.gitignore),
            (".git/info/exclude", sources.git_exclude && has_git),
        ]);
        let read = |(name, counts): (&str, bool)| {
            if counts && is_heeded && may_have(name) {
                self.read(
                    &path::join(directory, name.as_bytes()),
                    sources.ignores_case,
                )
            } else {
                Ok(None)
            }
        };
        let rules = files.map(read).collect::<Result<_>>()?;
        self.levels.push(Level {
            prefix_len: directory.len(),
            has_git,
            rules,
        })
    }

    /// A line that is not a glob is skipped, as git skips it.
    fn read(&self, file: &[u8], ignores_case: bool) -> Result<Option<Rules>> {
        if !self
            .process
            .stat(file)
            .optional()?
            .is_some_and(|file| file.is_file())
        {
            return Ok(None);
        }
        let Some(text) = self.process.read_file(file).if_present(file)? else {
            return Ok(None);
        };
        let _lines = Lease::new(text.len().saturating_mul(size_of::<String>()))?;
        let lines = text
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&text)
            .lines();
        let globs = lines
            .filter(|line| !line.starts_with(b"#"))
            .map(|line| line.to_str_lossy().into())
            .collect();
        let compiled = compile_globs(globs, move |globs| {
            let mut builder = GitignoreBuilder::new(".");
            builder.case_insensitive(ignores_case)?;
            globs
                .iter()
                .for_each(|glob| _ = builder.add_line(None, glob));
            builder.build()
        });
        compiled
            .map(|(matcher, lease)| Some(Rules(matcher, lease)))
            .context(|| file.as_bstr())
    }

    /// Whether a file is ignored, if any glob says anything about it. `path` is as the user sees it.
    pub(crate) fn verdict(
        &self,
        path: &[u8],
        relative: &[u8],
        depth: usize,
        is_dir: bool,
    ) -> Option<bool> {
        let levels = &self.levels[..self.levels.len().min(self.levels_above_root + depth)];
        let absolute = LazyCell::new(|| [&self.root, relative].concat());
        // The deepest file of each kind decides.
        let among = |levels: &[Level], kind: usize| {
            levels.iter().rev().find_map(|level| {
                level.rules[kind]
                    .as_ref()?
                    .verdict(&absolute[level.prefix_len..], is_dir)
            })
        };
        let own_kinds = self.sources.own_names.len();
        let repository = levels
            .iter()
            .rposition(|level| level.has_git)
            .or((!self.sources.requires_git).then_some(0));
        let by_git = |top: usize| {
            let by_repository =
                (own_kinds..own_kinds + 2).find_map(|kind| among(&levels[top..], kind));
            by_repository.or_else(|| self.global.as_ref()?.verdict(path, is_dir))
        };
        (0..own_kinds)
            .find_map(|kind| among(levels, kind))
            .or_else(|| by_git(repository?))
            .or_else(|| {
                self.explicit
                    .iter()
                    .rev()
                    .find_map(|rules| rules.verdict(path, is_dir))
            })
    }
}

/// A file in the user's folder of settings.
pub(super) fn config_file(process: &Process, name: &str) -> Vec<u8> {
    let environment = process.environment();
    let usual = path::join(environment.get("HOME").unwrap_or_default(), b".config");
    path::join(
        environment
            .get("XDG_CONFIG_HOME")
            .filter(|folder| !folder.is_empty())
            .unwrap_or(&usual),
        name.as_bytes(),
    )
}

/// The file that git's `core.excludesFile` names.
fn global_file(process: &Process) -> Result<Vec<u8>> {
    let home = process
        .environment()
        .get("HOME")
        .unwrap_or_default()
        .to_vec();
    for config in [
        path::join(&home, b".gitconfig"),
        config_file(process, "git/config"),
    ] {
        let text = process.read_file(&config).optional()?.unwrap_or_default();
        let mut settings = text.lines().filter_map(|line| line.split_once_str("="));
        if let Some((_, file)) =
            settings.find(|(key, _)| key.trim_ascii().eq_ignore_ascii_case(b"excludesfile"))
        {
            let file = file.trim_ascii().trim_with(|character| character == '"');
            return Ok(file
                .strip_prefix(b"~/")
                .map_or(file.to_vec(), |below| path::join(&home, below)));
        }
    }
    Ok(config_file(process, "git/ignore"))
}
