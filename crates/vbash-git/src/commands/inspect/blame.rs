//! `git blame`

use crate::cli::{Args, Row, wrong_usage};
use crate::diff::lines::{Blanks, Comparison, split_lines};
use crate::index::{Entry, Stat};
use crate::object::{NULL_ID, Signature};
use crate::paths::Quoting;
use crate::prelude::*;
use crate::pretty::{Mailmap, date, padded, width};
use crate::revision::{Origin, Source};

#[derive(Default)]
pub struct Settings {
    ranges: Vec<Vec<u8>>,
    comparison: Comparison,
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
    "[OPTION]... [COMMIT] [--] FILE",
    "Show which commit each line comes from",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::value(
        "-L",
        "FIRST,LAST",
        "only these lines; LAST may be +COUNT",
        |s, range| push(&mut s.ranges, range),
    ),
    Opt::flag("-w", "ignore white space", |s| {
        s.comparison.blanks = Blanks::IgnoreAll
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
    mailmap: Mailmap,
    lines: &'a [&'a [u8]],
    origins: Vec<(usize, Origin)>,
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let start = match &args.all()[..] {
        [file] => uncommitted(repo, repo.resolve_path(file)?)?,
        [name, file] => committed(repo, name, repo.resolve_path(file)?)?,
        _ => return Err(wrong_usage("blame")),
    };
    let (text, path, mut wanted) = (
        repo.blob(start.version.id)?,
        start.path.clone(),
        Buffer::new(),
    );
    let lines = split_lines(&text)?;
    let _origins = Lease::new(lines.len() * 4 * size_of::<Origin>())?;
    let ranges = settings
        .ranges
        .iter()
        .map(|range| parse_range(range, lines.len(), &path))
        .collect::<Result<Vec<_>>>()?;
    for line in (0..lines.len())
        .filter(|line| ranges.is_empty() || ranges.iter().any(|range| range.contains(&(line + 1))))
    {
        wanted.push((line, line))?;
    }
    let origins = repo
        .origins(start, wanted, settings.comparison)?
        .into_iter()
        .collect();
    let blame = Blame {
        repo,
        settings: &settings,
        mailmap: Mailmap::load(repo)?,
        lines: &lines,
        origins,
    };
    settings.porcelain.map_or_else(
        || blame.print_table(&path),
        |repeats| blame.print_porcelain(repeats),
    )
}

fn committed(repo: &Repo, name: &[u8], path: Vec<u8>) -> Result<Source> {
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
fn uncommitted(repo: &Repo, path: Vec<u8>) -> Result<Source> {
    let (index, head) = (repo.index()?, repo.require(b"HEAD", ObjectKind::Commit)?);
    let entry = index.get(&path).cloned().map_or_else(
        || {
            committed(repo, b"HEAD", path.clone())
                .map(|source| Entry::new(source.version, Stat::default()))
        },
        Ok,
    )?;
    let version = repo.probe().version(&path, &entry)?.ok_or_else(|| {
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
    let links = format!("tree {}\nparent {head}\n", repo.draft_tree(index.files())?);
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

fn parse_range(text: &[u8], total: usize, path: &[u8]) -> Result<std::ops::RangeInclusive<usize>> {
    let (first, last) = text.split_once_str(",").unwrap_or((text, b""));
    let first = if first.is_empty() { 1 } else { count(first)? };
    let last = match last {
        [] => total,
        [b'+', lines @ ..] => (first + count(lines)?).saturating_sub(1),
        [b'-', lines @ ..] => (first + 1).saturating_sub(count(lines)?),
        _ => count(last)?,
    };
    if first.min(last) > total || first > total {
        return Err(fatal!(
            "file {} has only {}",
            path.as_bstr(),
            plural(total, "line")
        ));
    }
    Ok(first.min(last)..=first.max(last))
}

impl Blame<'_> {
    fn is_boundary(&self, commit: &Commit) -> bool {
        commit.parents.is_empty() && !self.settings.includes_roots
    }

    fn text(&self, place: usize) -> &[u8] {
        self.lines[place]
            .strip_suffix(b"\n")
            .unwrap_or(self.lines[place])
    }

    fn print_table(&self, path: &[u8]) -> Result<()> {
        let (repo, settings) = (self.repo, self.settings);
        let author = |origin: &Origin| {
            let who = self.mailmap.apply(origin.source.commit.author());
            (
                if settings.shows_emails {
                    bytes!["<", who.email, ">"]
                } else {
                    who.name
                },
                who.time,
            )
        };
        let widest =
            |of: &dyn Fn(&(usize, Origin)) -> usize| self.origins.iter().map(of).max().unwrap_or(0);
        let (name_width, author_width) = (
            widest(&|(_, origin)| origin.source.path.len()),
            widest(&|(_, origin)| width(&author(origin).0)),
        );
        let (old_width, new_width) = (
            widest(&|(_, origin)| origin.line + 1).to_string().len(),
            widest(&|(place, _)| place + 1).to_string().len(),
        );
        let shows_names = settings.shows_names
            || self
                .origins
                .iter()
                .any(|(_, origin)| origin.source.path != path);
        let digits = if settings.has_full_ids {
            40
        } else {
            repo.default_abbrev()? + 1
        }
        .min(40);
        let style = settings.date.as_deref().unwrap_or(b"iso");
        for (place, origin) in &self.origins {
            tick()?;
            let commit = &origin.source.commit;
            let mut row = bytes![
                if self.is_boundary(commit) { "^" } else { "" },
                commit.id.to_string()
            ];
            row.truncate(digits);
            if shows_names {
                row.extend(bytes![" ", padded(&origin.source.path, name_width)]);
            }
            if settings.shows_old_numbers {
                row.extend(format!(" {:old_width$}", origin.line + 1).bytes());
            }
            if !settings.hides_authors {
                let (name, time) = author(origin);
                let when = padded(
                    &date::format(repo.cx, time, style)?,
                    if style == b"relative" { 22 } else { 0 },
                );
                row.extend(bytes![" (", padded(&name, author_width), " ", when]);
            }
            repo.cx.out.line(&bytes![
                row,
                format!(" {:new_width$}) ", place + 1),
                self.text(*place)
            ])?;
        }
        Ok(())
    }

    fn print_porcelain(&self, repeats: bool) -> Result<()> {
        let (out, mut described) = (&self.repo.cx.out, HashSet::default());
        let is_run = |(a, first): &(usize, Origin), (b, next): &(usize, Origin)| {
            a + 1 == *b
                && first.line + 1 == next.line
                && first.source.commit.id == next.source.commit.id
        };
        for run in self.origins.chunk_by(is_run) {
            for (index, (place, origin)) in run.iter().enumerate() {
                let length = if index == 0 {
                    format!(" {}", run.len())
                } else {
                    String::new()
                };
                writeln!(
                    out,
                    "{} {} {}{length}",
                    origin.source.commit.id,
                    origin.line + 1,
                    place + 1
                )?;
                if described.insert(origin.source.commit.id) || repeats {
                    self.describe(origin)?;
                }
                out.line(&bytes!["\t", self.text(*place)])?;
            }
        }
        Ok(())
    }

    fn describe(&self, origin: &Origin) -> Result<()> {
        let (out, commit, quoting) = (
            &self.repo.cx.out,
            &origin.source.commit,
            Quoting::of(&self.repo.config, false)?,
        );
        for (role, who) in [
            ("author", commit.author()),
            ("committer", commit.committer()),
        ] {
            let Signature { name, email, time } = self.mailmap.apply(who);
            out.line(&bytes![role, " ", name, "\n", role, "-mail <", email, ">"])?;
            writeln!(
                out,
                "{role}-time {}\n{role}-tz {}",
                time.seconds,
                time.zone("")
            )?;
        }
        out.line(&bytes![
            "summary ",
            commit.subject(),
            if self.is_boundary(commit) {
                "\nboundary"
            } else {
                ""
            }
        ])?;
        if let Some(previous) = &origin.previous {
            out.line(&bytes![
                format!("previous {} ", previous.commit.id),
                quoting.apply(&previous.path)
            ])?;
        }
        out.line(&bytes!["filename ", quoting.apply(&origin.source.path)])
    }
}
