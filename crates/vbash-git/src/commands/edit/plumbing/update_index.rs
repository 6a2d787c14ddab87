//! `git update-index`

use crate::cli::{Args, Row};
use crate::index::{Entry, Index};
use crate::paths::Pathspec;
use crate::prelude::*;

/// The options so far, which hold for the paths after them.
#[derive(Clone, Copy, Default)]
struct Manner {
    may_add: bool,
    may_remove: bool,
    must_remove: bool,
    mode: Option<Mode>,
    is_assumed_unchanged: Option<bool>,
    skips_work_tree: Option<bool>,
}

enum Task {
    Path(Vec<u8>),
    /// `MODE,ID,PATH`, or its first words.
    Entry(Vec<Vec<u8>>),
    PathsFromInput,
    EntriesFromInput,
    Refresh,
}

#[derive(Default)]
pub struct Settings {
    manner: Manner,
    tasks: Vec<(Manner, Task)>,
    ends_with_nul: bool,
    is_quiet: bool,
    ignores_missing: bool,
}

impl Settings {
    fn plan(&mut self, task: Task) {
        self.tasks.push((self.manner, task));
    }
}

pub static UPDATE_INDEX: Row<Settings> = Row::new(
    "git update-index",
    "[OPTION]... [PATH]...",
    "Change entries of the index",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::operand(|s, word| {
        match s.tasks.last_mut() {
            Some((_, Task::Entry(words))) if words.len() < 3 => words.push(word.to_vec()),
            _ => s.plan(Task::Path(word.to_vec())),
        }
        Ok(())
    }),
    Opt::flag("--add", "accept new files", |s| s.manner.may_add = true),
    Opt::flag("--remove", "drop files that are gone", |s| {
        s.manner.may_remove = true
    }),
    Opt::flag("--force-remove", "drop them even if they exist", |s| {
        s.manner.must_remove = true
    }),
    Opt::value("--chmod", "+x|-x", "set the executable bit", |s, change| {
        set(
            &mut s.manner.mode,
            choose(
                "--chmod",
                change,
                &[("+x", Mode::Executable), ("-x", Mode::File)],
            )?,
        )
    }),
    Opt::flag("--assume-unchanged", "never look at them", |s| {
        s.manner.is_assumed_unchanged = Some(true)
    }),
    Opt::flag("--no-assume-unchanged", "", |s| {
        s.manner.is_assumed_unchanged = Some(false)
    }),
    Opt::flag("--skip-worktree", "never look at them or write them", |s| {
        s.manner.skips_work_tree = Some(true)
    }),
    Opt::flag("--no-skip-worktree", "", |s| {
        s.manner.skips_work_tree = Some(false)
    }),
    Opt::value("--cacheinfo", "MODE,ID,PATH", "set an entry", |s, text| {
        s.plan(Task::Entry(
            text.splitn_str(3, ",").map(<[u8]>::to_vec).collect(),
        ));
        Ok(())
    }),
    Opt::flag("--index-info", "read entries from standard input", |s| {
        s.plan(Task::EntriesFromInput)
    }),
    Opt::flag("--stdin", "read paths from standard input", |s| {
        s.plan(Task::PathsFromInput)
    }),
    Opt::flag("-z", "those end with NUL", |s| s.ends_with_nul = true),
    Opt::flag("--refresh", "name the files that have changed", |s| {
        s.plan(Task::Refresh)
    }),
    Opt::flag("-q", "but do not, and succeed", |s| s.is_quiet = true),
    Opt::flag("--ignore-missing", "nor those that are gone", |s| {
        s.ignores_missing = true
    }),
    Opt::flag("--ignore-submodules", "", |_| {}),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    for path in args.all() {
        settings.plan(Task::Path(path));
    }
    // An entry's times only save work, so a refresh alone needs no write, and works on a read-only mount.
    if settings
        .tasks
        .iter()
        .all(|(_, task)| matches!(task, Task::Refresh))
        && !settings.tasks.is_empty()
    {
        return list_stale(repo, &settings, &repo.index()?);
    }
    let (lock, mut index) = repo.lock_index()?;
    for (manner, task) in &settings.tasks {
        match task {
            Task::Path(typed) => update_path(repo, &mut index, *manner, typed)?,
            Task::Entry(words) => {
                let [mode, id, path] = &words[..] else {
                    return Err(Error::usage(
                        "option 'cacheinfo' expects <mode>,<sha1>,<path>",
                    ));
                };
                require_addable(&index, *manner, path)?;
                index.set(path, version(mode, id)?)?;
            }
            Task::Refresh => list_stale(repo, &settings, &index)?,
            Task::PathsFromInput | Task::EntriesFromInput => {
                let input = repo.cx.input(b"-")?.read_all()?;
                let terminator = if settings.ends_with_nul { "\0" } else { "\n" };
                for line in input.split_str(terminator).filter(|line| !line.is_empty()) {
                    tick()?;
                    match task {
                        Task::PathsFromInput => {
                            update_path(repo, &mut index, *manner, &unquoted(&settings, line)?)?
                        }
                        _ => read_entry(&settings, &mut index, line)?,
                    }
                }
            }
        }
    }
    repo.save_index(lock, &mut index)
}

fn unquoted(settings: &Settings, path: &[u8]) -> Result<Vec<u8>> {
    if settings.ends_with_nul {
        return Ok(path.to_vec());
    }
    let undone =
        gix_quote::ansi_c::undo(path.as_bstr()).map_err(|_| fatal!("line is badly quoted"))?;
    Ok(undone.0.to_vec())
}

/// The mode 0 removes an entry.
fn version(mode: &[u8], id: &[u8]) -> Result<Option<Version>> {
    let bits = u32::from_str_radix(&mode.to_str_lossy(), 8).ok();
    match (bits, Id::from_hex(id)) {
        (Some(0), _) => Ok(None),
        (Some(bits), Ok(id)) if Mode::from_bits(bits) != Mode::Tree && !id.is_null() => {
            let mode = Mode::from_bits(bits | if bits <= 0o777 { 0o100000 } else { 0 });
            Ok(Some(Version { mode, id }))
        }
        _ => Err(fatal!(
            "malformed index info {} {}",
            mode.as_bstr(),
            id.as_bstr()
        )),
    }
}

/// A line as `git ls-tree` or `git ls-files --stage` prints it.
fn read_entry(settings: &Settings, index: &mut Index, line: &[u8]) -> Result<()> {
    let malformed = || fatal!("malformed index info {}", line.as_bstr());
    let (columns, path) = line.split_once_str("\t").ok_or_else(malformed)?;
    let path = unquoted(settings, path)?;
    match columns.fields().collect::<Vec<_>>()[..] {
        [mode, id, &[stage @ b'1'..=b'3']] => {
            let known = index.get(&path).and_then(|entry| entry.conflict.as_deref());
            let mut stages = known.copied().unwrap_or_default();
            stages[usize::from(stage - b'1')] = version(mode, id)?;
            index.insert(&path, Entry::conflicted(stages).ok_or_else(malformed)?)
        }
        [mode, id, b"0"] | [mode, _, id] | [mode, id] => index.set(&path, version(mode, id)?),
        _ => Err(malformed()),
    }
}

fn require_addable(index: &Index, manner: Manner, path: &[u8]) -> Result<()> {
    let shown = path.as_bstr();
    if index.get(path).is_none() && !manner.may_add {
        return Err(fatal!(
            "{shown}: cannot add to the index - missing --add option?"
        ));
    }
    if index.has_folder(path)
        || path
            .find_iter("/")
            .any(|slash| index.get(&path[..slash]).is_some())
    {
        return Err(fatal!(
            "'{shown}' appears as both a file and as a directory"
        ));
    }
    Ok(())
}

fn update_path(repo: &Repo, index: &mut Index, manner: Manner, typed: &[u8]) -> Result<()> {
    let path = repo.resolve_path(typed)?;
    let shown = path.as_bstr();
    let known = index.get(&path).cloned();
    if manner.is_assumed_unchanged.is_some() || manner.skips_work_tree.is_some() {
        let mut entry = known.ok_or_else(|| fatal!("Unable to mark file {shown}"))?;
        entry.is_assumed_unchanged = manner
            .is_assumed_unchanged
            .unwrap_or(entry.is_assumed_unchanged);
        entry.skips_work_tree = manner.skips_work_tree.unwrap_or(entry.skips_work_tree);
        return index.insert(&path, entry);
    }
    if manner.must_remove {
        index.remove(&path);
        return Ok(());
    }
    let mut probe = repo.probe();
    let Some(mut entry) = probe.store(&path, known.as_ref())? else {
        if known.is_none() && probe.stat(&path)?.is_some() {
            return Err(fatal!(
                "{shown}: is a directory or a masked file, and cannot be added"
            ));
        } else if !manner.may_remove {
            return Err(fatal!("{shown}: does not exist and --remove not passed"));
        }
        index.remove(&path);
        return Ok(());
    };
    require_addable(index, manner, &path)?;
    if let Some(mode) = manner.mode.filter(|&mode| mode != entry.version.mode) {
        if !entry.version.mode.is_regular() {
            return Err(fatal!("git update-index: cannot chmod '{shown}'"));
        }
        entry = Entry::new(
            Version {
                mode,
                ..entry.version
            },
            Default::default(),
        );
    }
    index.insert(&path, entry)
}

fn list_stale(repo: &Repo, settings: &Settings, index: &Index) -> Result<()> {
    for change in repo.unstaged_changes(index, &Pathspec::default())?.iter() {
        let need = match index.get(&change.path) {
            Some(entry) if entry.conflict.is_some() => "merge",
            _ if settings.is_quiet || settings.ignores_missing && change.new.is_none() => continue,
            _ => "update",
        };
        repo.cx.set_status(1);
        repo.cx.out.line(&bytes![change.path, ": needs ", need])?;
    }
    Ok(())
}
