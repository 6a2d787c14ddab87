//! `git ls-files`

use crate::cli::{Args, Row};
use crate::paths::{Attribute, Ignores, Pathspec, Quoting};
use crate::prelude::*;
use crate::worktree::{Extent, Scan};

#[derive(Default)]
pub struct Settings {
    cached: bool,
    others: bool,
    modified: bool,
    deleted: bool,
    only_ignored: bool,
    only_unmerged: bool,
    shows_stages: bool,
    heeds_ignore_files: bool,
    excluded: Vec<Vec<u8>>,
    collapses: bool,
    hides_empty: bool,
    has_full_names: bool,
    requires_match: bool,
    is_nul_terminated: bool,
    exclude_files: Vec<Vec<u8>>,
    shows_tags: bool,
    marks_assumed: bool,
    shows_endings: bool,
    deduplicates: bool,
    enters_submodules: bool,
    abbrev: Option<Option<usize>>,
    format: Option<Vec<u8>>,
}

pub static LS_FILES: Row<Settings> = Row::new(
    "git ls-files",
    "[OPTION]... [PATH]...",
    "List tracked and untracked files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-c --cached", "tracked files, which is the default", |s| {
        s.cached = true
    }),
    Opt::flag("-o --others", "untracked files", |s| s.others = true),
    Opt::flag("-m --modified", "modified or deleted files", |s| {
        s.modified = true
    }),
    Opt::flag("-d --deleted", "deleted files", |s| s.deleted = true),
    Opt::flag("-i --ignored", "of those, only the ignored", |s| {
        s.only_ignored = true
    }),
    Opt::flag("-s --stage", "show mode, id and stage", |s| {
        s.shows_stages = true
    }),
    Opt::flag("-u --unmerged", "show only the stages of conflicts", |s| {
        (s.shows_stages, s.only_unmerged) = (true, true)
    }),
    Opt::flag("--exclude-standard", "heed the usual ignore files", |s| {
        s.heeds_ignore_files = true
    }),
    Opt::value("-x --exclude", "PATTERN", "ignore this", |s, pattern| {
        push(&mut s.excluded, pattern)
    }),
    Opt::flag(
        "--directory",
        "show an untracked folder, not its files",
        |s| s.collapses = true,
    ),
    Opt::flag("--no-empty-directory", "but not an empty one", |s| {
        s.hides_empty = true
    }),
    Opt::flag("--full-name", "show paths from the top", |s| {
        s.has_full_names = true
    }),
    Opt::flag("--error-unmatch", "fail if a PATH matches nothing", |s| {
        s.requires_match = true
    }),
    Opt::value(
        "-X --exclude-from",
        "FILE",
        "ignore what FILE lists",
        |s, file| push(&mut s.exclude_files, file),
    ),
    Opt::flag("-t", "show a letter for the reason", |s| {
        s.shows_tags = true
    }),
    Opt::flag(
        "-v",
        "the same, in lower case for files that are assumed unchanged",
        |s| {
            s.shows_tags = true;
            s.marks_assumed = true;
        },
    ),
    Opt::flag("--eol", "show line endings", |s| s.shows_endings = true),
    Opt::flag("--deduplicate", "show each name once", |s| {
        s.deduplicates = true
    }),
    Opt::flag(
        "--recurse-submodules",
        "list the files of submodules",
        |s| s.enters_submodules = true,
    ),
    Opt::optional("--abbrev", "DIGITS", "shorten ids", |s, digits| {
        set(&mut s.abbrev, digits.map(count).transpose()?)
    }),
    Opt::value(
        "--format",
        "TEMPLATE",
        "such as '%(objectname) %(path)'",
        |s, text| set(&mut s.format, text),
    ),
    Opt::flag("-z", "end records with NUL", |s| s.is_nul_terminated = true),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let mut lease = Lease::default();
    for file in std::mem::take(&mut settings.exclude_files) {
        let text = repo
            .cx
            .read_file(&file)
            .context(|| format!("cannot use {} as an exclude file", file.as_bstr()))?;
        lease.grow(text.len())?;
        settings.excluded.insert(0, text.to_vec());
    }
    if settings.enters_submodules
        && (settings.others || settings.modified || settings.deleted || settings.requires_match)
    {
        return Err(fatal!("ls-files --recurse-submodules unsupported mode"));
    }
    if settings.only_ignored && !(settings.others || settings.cached) {
        return Err(fatal!("ls-files -i must be used with either -o or -c"));
    }
    let paths = Pathspec::parse_here(repo, &args.all())?;
    let index = if settings.enters_submodules {
        index_with_submodules(repo)?
    } else {
        repo.index()?
    };
    let (quoting, prefix) = (
        Quoting::of(&repo.config, settings.is_nul_terminated)?,
        if settings.has_full_names {
            &[][..]
        } else {
            &repo.prefix
        },
    );
    let print = |tag: char, path: &[u8], staged: Option<(usize, Version)>| {
        if settings.shows_tags {
            write!(repo.cx.out, "{tag} ")?;
        }
        if settings.format.is_none() && !settings.shows_stages && !settings.shows_endings {
            let path = crate::paths::relative(path, prefix);
            repo.cx.out.write(&quoting.apply(&path))?;
            return repo.cx.out.write(quoting.terminator());
        }
        let template: &[u8] = match (&settings.format, staged) {
            (Some(template), Some(_)) => template,
            (None, Some(_)) if settings.shows_stages => {
                b"%(objectmode) %(objectname) %(stage)\t%(eol)%(path)"
            }
            _ => b"%(eol)%(path)",
        };
        let record = crate::pretty::fill_fields(template, |name| {
            Ok(Some(match (name, staged) {
                (b"path", _) => quoting.relative(path, prefix),
                (b"eol", _) if settings.shows_endings => {
                    endings(repo, path, staged.map(|(_, version)| version))?.into()
                }
                (b"eol", _) => Vec::new(),
                (b"objectmode", Some((_, version))) => version.mode.to_string().into(),
                (b"objectname", Some((_, version))) => repo
                    .abbreviate(version.id, settings.abbrev.unwrap_or(Some(40)))?
                    .into(),
                (b"stage", Some((stage, _))) => stage.to_string().into(),
                _ => return Ok(None),
            }))
        })?;
        repo.cx.out.write(&bytes![record, quoting.terminator()])
    };
    let new_ignores = || Ignores::new(repo, settings.heeds_ignore_files, &settings.excluded);
    let mut others = Buffer::new();
    if settings.others {
        let mut scan = Scan::new(repo, &index, &paths)?;
        (scan.ignores, scan.lists_ignored) = (new_ignores()?, settings.only_ignored);
        (scan.collapses, scan.lists_empty) = (settings.collapses, !settings.hides_empty);
        others = scan.run().map(|found| {
            if settings.only_ignored {
                found.ignored
            } else {
                found.untracked
            }
        })?;
        others.iter().try_for_each(|path| print('?', path, None))?;
    }
    let lists_all = settings.cached
        || settings.shows_stages
        || !(settings.others || settings.modified || settings.deleted);
    let survey = (settings.modified || settings.deleted)
        .then(|| repo.survey(&index, &paths, Extent::Files))
        .transpose()?;
    let (mut probe, mut ignores, mut listed) = (repo.probe(), new_ignores()?, Buffer::new());
    for (path, entry) in index
        .near(&paths)
        .filter(|(_, entry)| !settings.only_unmerged || entry.conflict.is_some())
    {
        if !paths.matches(path)? || settings.only_ignored && !ignores.ignores(path, false)? {
            continue;
        }
        let now = if survey
            .as_ref()
            .is_some_and(|survey| survey.suspects_file(path))
        {
            probe.version(path, entry)?
        } else {
            Some(entry.version)
        };
        let reasons = [
            lists_all,
            settings.deleted && now.is_none(),
            settings.modified && (now != Some(entry.version) || entry.is_intended),
        ];
        if settings.requires_match && reasons.contains(&true) {
            listed.push(path)?;
        }
        let own_tag = match () {
            _ if entry.conflict.is_some() => 'M',
            _ if entry.skips_work_tree => 'S',
            _ => 'H',
        };
        let is_lower = settings.marks_assumed && entry.is_assumed_unchanged;
        let tags = || {
            [own_tag, 'R', 'C']
                .into_iter()
                .zip(reasons)
                .filter(|(_, applies)| *applies)
        };
        let records = entry
            .stages()
            .flat_map(|staged| tags().map(move |(tag, _)| (tag, staged)));
        let is_once = settings.deduplicates && !settings.shows_stages && !settings.shows_tags;
        for (tag, staged) in records.take(if is_once { 1 } else { usize::MAX }) {
            print(
                if is_lower {
                    tag.to_ascii_lowercase()
                } else {
                    tag
                },
                path,
                Some(staged),
            )?;
        }
    }
    if !settings.requires_match {
        return Ok(());
    }
    repo.require_known(
        &paths,
        listed
            .iter()
            .copied()
            .chain(others.iter().map(Vec::as_slice)),
    )
}

/// The index, with the files of each submodule that is checked out in its place.
fn index_with_submodules(repo: &Repo) -> Result<crate::index::Index> {
    let mut index = repo.index()?;
    for (folder, entry) in index.select(&Pathspec::default())?.iter() {
        if entry.version.mode == Mode::Submodule
            && let Some(nested) = repo.nested(folder)?
        {
            index.remove(folder);
            for (path, entry) in index_with_submodules(&nested)?.iter() {
                index.insert(&path::join(folder, path), entry.clone())?;
            }
        }
    }
    Ok(index)
}

/// The columns of `--eol`.
fn endings(repo: &Repo, path: &[u8], staged: Option<Version>) -> Result<String> {
    let kind = |text: &[u8]| {
        let pairs = text.find_iter("\r\n").count();
        let [returns, feeds] = ["\r", "\n"].map(|end| text.find_iter(end).count());
        match (pairs, feeds - pairs) {
            _ if returns > pairs || text.contains(&0) => "-text",
            (0, 0) => "none",
            (0, _) => "lf",
            (_, 0) => "crlf",
            _ => "mixed",
        }
    };
    let in_index = match staged.filter(|version| version.mode.is_regular()) {
        Some(version) => kind(&repo.blob(version.id)?),
        None => "",
    };
    let is_file = repo.probe().stat(path)?.is_some_and(|file| file.is_file());
    let on_disk = if is_file {
        kind(&repo.cx.read_file(&repo.work_path(path)?)?)
    } else {
        ""
    };
    let attributes = match repo.attributes_of(path, ["text", "eol"])? {
        [Attribute::Unset, _] => "-text".into(),
        [Attribute::Value(_), Attribute::Value(end)] => format!("text=auto eol={}", end.as_bstr()),
        [Attribute::Value(_), _] => "text=auto".into(),
        [_, Attribute::Value(end)] => format!("text eol={}", end.as_bstr()),
        [Attribute::Set, _] => "text".into(),
        _ => String::new(),
    };
    Ok(format!(
        "i/{in_index:5} w/{on_disk:5} attr/{attributes:17}\t"
    ))
}
