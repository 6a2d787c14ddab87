//! `git ls-tree`

use crate::cli::{Args, Row, wrong_usage};
use crate::paths::{Quoting, is_within};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    recurses: bool,
    only_trees: bool,
    shows_trees: bool,
    shows_sizes: bool,
    format: Option<Vec<u8>>,
    has_full_names: bool,
    starts_at_top: bool,
    is_nul_terminated: bool,
    abbrev: Option<Option<usize>>,
}

pub static LS_TREE: Row<Settings> = Row::new(
    "git ls-tree",
    "[OPTION]... TREE [PATH]...",
    "List a tree",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-r", "enter trees", |s| s.recurses = true),
    Opt::flag("-d", "list only trees", |s| s.only_trees = true),
    Opt::flag("-t", "list the trees that are entered too", |s| {
        s.shows_trees = true
    }),
    Opt::flag("-l --long", "show sizes", |s| s.shows_sizes = true),
    Opt::flag("--name-only --name-status", "show only names", |s| {
        s.format = Some(b"%(path)".into())
    }),
    Opt::flag("--object-only", "show only ids", |s| {
        s.format = Some(b"%(objectname)".into())
    }),
    Opt::value(
        "--format",
        "TEMPLATE",
        "such as '%(objectsize) %(path)'",
        |s, text| set(&mut s.format, text),
    ),
    Opt::flag("--full-name", "show paths from the top", |s| {
        s.has_full_names = true
    }),
    Opt::flag("--full-tree", "take paths from the top too", |s| {
        (s.has_full_names, s.starts_at_top) = (true, true)
    }),
    Opt::flag("-z", "end records with NUL", |s| s.is_nul_terminated = true),
    Opt::optional("--abbrev", "DIGITS", "shorten ids", |s, digits| {
        set(&mut s.abbrev, digits.map(count).transpose()?)
    }),
];

pub fn describe(version: Version, id: String) -> String {
    format!("{} {} {id}", version.mode, version.mode.object_kind())
}

struct Lister<'a> {
    repo: &'a Repo<'a>,
    settings: Settings,
    /// Each with whether it stands for what it holds.
    wanted: Vec<(Vec<u8>, bool)>,
    quoting: Quoting,
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let (name, typed) = words.split_first().ok_or_else(|| wrong_usage("ls-tree"))?;
    let resolve = |word: &[u8]| {
        let path = if settings.starts_at_top {
            crate::paths::normalize(word).unwrap_or_default()
        } else {
            repo.resolve_path(word)?
        };
        Ok((
            path,
            word.ends_with(b"/") || matches!(path::base_name(word), b"." | b".."),
        ))
    };
    let wanted = typed
        .iter()
        .map(Vec::as_slice)
        .chain(typed.is_empty().then_some(&b"."[..]))
        .map(resolve)
        .collect::<Result<_>>()?;
    let quoting = Quoting::of(&repo.config, settings.is_nul_terminated)?;
    Lister {
        repo,
        settings,
        wanted,
        quoting,
    }
    .list(repo.require(name, ObjectKind::Tree)?, b"")
}

impl Lister<'_> {
    fn list(&self, tree: Id, folder: &[u8]) -> Result<()> {
        let (repo, settings) = (self.repo, &self.settings);
        for entry in crate::tree::entries(&repo.tree(tree)?) {
            let (name, version) = entry?;
            let (path, is_tree) = (path::join(folder, name), version.mode == Mode::Tree);
            let _path = tick().and_then(|()| Lease::new(path.len()))?;
            let leads_on = is_tree
                && self
                    .wanted
                    .iter()
                    .any(|(wanted, opens)| is_within(wanted, &path) && (*opens || *wanted != path));
            if !leads_on
                && !self
                    .wanted
                    .iter()
                    .any(|(wanted, _)| is_within(&path, wanted))
            {
                continue;
            }
            let enters = leads_on || is_tree && settings.recurses;
            if if is_tree {
                !enters || settings.shows_trees || settings.only_trees && settings.recurses
            } else {
                !settings.only_trees
            } {
                self.print(&path, version)?;
            }
            if enters {
                self.list(version.id, &path)?;
            }
        }
        Ok(())
    }

    fn print(&self, path: &[u8], version: Version) -> Result<()> {
        let (repo, settings) = (self.repo, &self.settings);
        let usual: &[u8] = if settings.shows_sizes {
            b"%(objectmode) %(objecttype) %(objectname) %(objectsize:padded)\t%(path)"
        } else {
            b"%(objectmode) %(objecttype) %(objectname)\t%(path)"
        };
        let prefix: &[u8] = if settings.has_full_names {
            b""
        } else {
            &repo.prefix
        };
        let kind = version.mode.object_kind();
        let size = || {
            Ok::<_, Error>(if kind == ObjectKind::Blob {
                repo.blob(version.id)?.len().to_string()
            } else {
                "-".into()
            })
        };
        let record =
            crate::pretty::fill_fields(settings.format.as_deref().unwrap_or(usual), |name| {
                Ok(Some(match name {
                    b"objectmode" => version.mode.to_string().into(),
                    b"objecttype" => kind.as_bytes().into(),
                    b"objectname" => repo
                        .abbreviate(version.id, settings.abbrev.unwrap_or(Some(40)))?
                        .into(),
                    b"objectsize" => size()?.into(),
                    b"objectsize:padded" => format!("{:>7}", size()?).into(),
                    b"path" => self.quoting.relative(path, prefix),
                    _ => return Ok(None),
                }))
            })?;
        repo.cx
            .out
            .write(&bytes![record, self.quoting.terminator()])
    }
}
