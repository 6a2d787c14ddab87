//! `git blame`

mod print;

use crate::cli::{Args, Row, wrong_usage};
use crate::diff::lines::{Blanks, split_lines};
use crate::index::{Entry, Stat};
use crate::object::{NULL_ID, Signature};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{Mailmap, date};
use crate::revision::{LineFinder, Origin, Selection, Source, Tip, Tracing, Walk, WalkOptions};

const LEAST_MOVED: usize = 20;
const LEAST_COPIED: usize = 40;

#[derive(Default)]
pub struct Settings {
    ranges: Vec<Vec<u8>>,
    tracing: Tracing,
    since: Option<Vec<u8>>,
    ignored: Vec<Vec<u8>>,
    ignore_files: Vec<Vec<u8>>,
    contents: Option<Vec<u8>>,
    abbrev: Option<usize>,
    blanks_boundaries: bool,
    uses_tabs: bool,
    hides_authors: bool,
    shows_emails: bool,
    shows_names: bool,
    shows_old_numbers: bool,
    has_full_ids: bool,
    includes_roots: bool,
    date: Option<Vec<u8>>,
    /// With whether each line repeats its commit's details.
    porcelain: Option<bool>,
}

pub static BLAME: Row<Settings> = Row::new(
    "git blame",
    "[OPTION]... [COMMIT|RANGE] [--] FILE",
    "Show which commit each line comes from",
    &[OPTIONS],
    run,
);

pub static ANNOTATE: Row<Settings> = Row::new(
    "git annotate",
    "[OPTION]... [COMMIT|RANGE] [--] FILE",
    "The same as git blame -c",
    &[OPTIONS],
    |repo, settings, args| {
        run(
            repo,
            Settings {
                uses_tabs: true,
                ..settings
            },
            args,
        )
    },
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-L",
        "FIRST,LAST",
        "only these lines; also /REGEX/, +COUNT and :FUNCTION",
        |s, range| push(&mut s.ranges, range),
    ),
    Opt::flag("-w", "ignore white space", |s| {
        s.tracing.comparison.blanks = Blanks::IgnoreAll
    }),
    Opt::flag("-s", "show no author or date", |s| s.hides_authors = true),
    Opt::flag("-e --show-email", "show addresses", |s| {
        s.shows_emails = true
    }),
    Opt::flag("-f --show-name", "always show the file's name", |s| {
        s.shows_names = true
    }),
    Opt::flag("-n --show-number", "show each line's first number", |s| {
        s.shows_old_numbers = true
    }),
    Opt::flag("-l", "show full ids", |s| s.has_full_ids = true),
    Opt::flag("--root", "do not mark first commits with ^", |s| {
        s.includes_roots = true
    }),
    Opt::value("--date", "STYLE", "as for git log", |s, style| {
        set(&mut s.date, style)
    }),
    Opt::flag("-t", "show raw times", |s| s.date = Some(b"raw".into())),
    Opt::flag("-b", "leave out the ids of first commits", |s| {
        s.blanks_boundaries = true
    }),
    Opt::value("--abbrev", "N", "shorten ids to N digits", |s, digits| {
        set(&mut s.abbrev, count(digits)?)
    }),
    Opt::flag("--first-parent", "follow only first parents", |s| {
        s.tracing.first_parent = true
    }),
    Opt::value(
        "--since --after",
        "DATE",
        "look no further back",
        |s, date| set(&mut s.since, date),
    ),
    Opt::value(
        "--ignore-rev",
        "COMMIT",
        "look past this commit's changes",
        |s, name| push(&mut s.ignored, name),
    ),
    Opt::value(
        "--ignore-revs-file",
        "FILE",
        "and past those that FILE lists",
        |s, file| push(&mut s.ignore_files, file),
    ),
    Opt::value(
        "--contents",
        "FILE",
        "take FILE for the file in the work tree",
        |s, file| set(&mut s.contents, file),
    ),
    Opt::flag("--minimal", "", |s| s.tracing.comparison.is_minimal = true),
    Opt::flag("--progress --no-progress", "", |_| {}),
    Opt::optional(
        "-M",
        "N",
        "follow lines that moved within the file",
        |s, least| {
            set(
                &mut s.tracing.least_moved,
                least.map_or(Ok(LEAST_MOVED), count)?,
            )
        },
    ),
    Opt::optional(
        "-C",
        "N",
        "and those from other files; repeat it to look further",
        |s, least| {
            s.tracing.least_moved.get_or_insert(LEAST_MOVED);
            s.tracing.copy_effort += 1;
            set(
                &mut s.tracing.least_copied,
                least.map_or(Ok(LEAST_COPIED), count)?,
            )
        },
    ),
    Opt::flag("-c", "part the columns with tabs", |s| s.uses_tabs = true),
    Opt::flag("-p --porcelain", "a form for programs", |s| {
        s.porcelain = Some(false)
    }),
    Opt::flag("--line-porcelain", "the same, in full for each line", |s| {
        s.porcelain = Some(true)
    }),
];

struct Blame<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    tracing: Tracing,
    mailmap: Mailmap,
    lines: &'a [&'a [u8]],
    origins: Vec<(usize, Origin)>,
}

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    settings.shows_emails |= repo.config.is_on("blame.showemail");
    settings.includes_roots |= repo.config.is_on("blame.showroot");
    settings.blanks_boundaries |= repo.config.is_on("blame.blankboundary");
    let has_dashes = args.paths.is_some();
    let mut words = args.all();
    // The file may also come before its revision.
    if let [_, last] = &words[..]
        && !has_dashes
        && !repo.is_existing_path(last)?
        && repo.tips(last)?.is_some()
    {
        words.reverse();
    }
    let path = repo.resolve_path(&words.pop().ok_or_else(|| wrong_usage("blame"))?)?;
    let mut tips = Selection::parse(
        repo,
        Args {
            words,
            paths: Some(Vec::new()),
        },
    )?
    .tips;
    let start = match tips.iter().filter(|tip| !tip.is_hidden).collect::<Vec<_>>()[..] {
        [] => uncommitted(repo, path.clone(), settings.contents.as_deref())?,
        [tip] if settings.contents.is_none() => committed(repo, &tip.name, path.clone())?,
        _ => return Err(wrong_usage("blame")),
    };
    let mut tracing = std::mem::take(&mut settings.tracing);
    tracing.ignored = ignored_commits(repo, &settings)?;
    let mut lease = Lease::default();
    if settings.since.is_some() || tips.iter().any(|tip| tip.is_hidden) {
        if start.commit.id.is_null() {
            tips.push(Tip::shown(start.commit.parents[0], b""));
        }
        let mut options = WalkOptions::default();
        options.since = settings.since.clone();
        let inside = tracing.inside.insert(HashSet::default());
        Walk::new(repo, &tips, options, Pathspec::default())?
            .each(|_, step| lease.grow(48).map(|()| inside.insert(step.commit.id)))?;
    }
    let text = repo.blob(start.version.id)?;
    let lines = split_lines(&text)?;
    lease.grow(lines.len() * 4 * size_of::<Origin>())?;
    let ranges = LineFinder {
        repo,
        path: &path,
        lines: &lines,
    }
    .ranges(&settings.ranges)?;
    let mut wanted = Buffer::new();
    for line in (0..lines.len())
        .filter(|line| ranges.is_empty() || ranges.iter().any(|range| range.contains(line)))
    {
        wanted.push((line, line))?;
    }
    let origins = repo.origins(start, wanted, &tracing)?.into_iter().collect();
    let blame = Blame {
        repo,
        settings: &settings,
        tracing,
        mailmap: Mailmap::load(repo)?,
        lines: &lines,
        origins,
    };
    settings.porcelain.map_or_else(
        || blame.print_table(&path),
        |repeats| blame.print_porcelain(repeats),
    )
}

pub(super) fn committed(repo: &Repo, name: &[u8], path: Vec<u8>) -> Result<Source> {
    let commit = repo.commit(repo.require(name, ObjectKind::Commit)?)?;
    let version = repo
        .find_path(commit.tree, &path)?
        .filter(|version| version.mode.object_kind() == ObjectKind::Blob);
    Ok(Source {
        version: version
            .ok_or_else(|| fatal!("no such path '{}' in {}", path.as_bstr(), name.as_bstr()))?,
        commit,
        path,
    })
}

/// The file as it is now, in a commit that is never stored.
fn uncommitted(repo: &Repo, path: Vec<u8>, contents: Option<&[u8]>) -> Result<Source> {
    let (index, head) = (repo.index()?, repo.require(b"HEAD", ObjectKind::Commit)?);
    let entry = index.get(&path).cloned().map_or_else(
        || {
            committed(repo, b"HEAD", path.clone())
                .map(|source| Entry::new(source.version, Stat::default()))
        },
        Ok,
    )?;
    let version = match contents {
        Some(file) => {
            let content = repo
                .cx
                .input(file)
                .and_then(|mut input| input.read_all())
                .context(|| format!("cannot open '{}'", file.as_bstr()))?;
            Some(Version {
                id: repo.store.draft(ObjectKind::Blob, content)?,
                ..entry.version
            })
        }
        None => repo.probe().version(&path, &entry)?,
    };
    let version = version.ok_or_else(|| {
        fatal!(
            "Cannot lstat '{}': No such file or directory",
            path.as_bstr()
        )
    })?;
    let who = Signature {
        name: "Not Committed Yet".into(),
        email: "not.committed.yet".into(),
        time: date::now(repo.cx),
    }
    .encode();
    let links = format!("tree {}\nparent {head}\n", repo.draft_index(&index)?);
    let data = bytes![
        links,
        "author ",
        who,
        "\ncommitter ",
        who,
        "\n\nVersion of ",
        path,
        " from ",
        path,
        "\n"
    ];
    Ok(Source {
        commit: Rc::new(Commit::parse(NULL_ID, Rc::new(Buffer::adopt(data)?))?),
        path,
        version,
    })
}

/// The commits of `--ignore-rev`, and those that files list.
fn ignored_commits(repo: &Repo, settings: &Settings) -> Result<HashSet<Id>> {
    let mut ignored = HashSet::default();
    for file in repo
        .config
        .all("blame.ignorerevsfile")
        .chain(settings.ignore_files.iter().map(Vec::as_slice))
    {
        if file.is_empty() {
            ignored.clear();
            continue;
        }
        let place =
            crate::paths::absolute(repo.work_tree.as_deref().unwrap_or(&repo.git_dir), file);
        let text = repo
            .cx
            .read_file(&place)
            .context(|| format!("could not open object name list: {}", file.as_bstr()))?;
        for line in text
            .lines()
            .map(|line| line.split_str("#").next().unwrap_or_default().trim_ascii())
            .filter(|line| !line.is_empty())
        {
            tick()?;
            let id = Id::from_hex(line)
                .map_err(|_| fatal!("invalid object name: {}", line.as_bstr()))?;
            if repo.store.contains(id)? {
                ignored.insert(id);
            }
        }
    }
    for name in &settings.ignored {
        ignored.insert(repo.require(name, ObjectKind::Commit)?);
    }
    Ok(ignored)
}
