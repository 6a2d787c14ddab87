//! `git archive`

mod members;

use vbash_archives::archives::tar::export::{Entry, Tar};
use vbash_archives::archives::zip::export::Zip;
use vbash_kernel::Timestamp;
use vbash_toolkit::clock;

use self::members::{Member, members};
use crate::cli::{Args, Row, wrong_usage};
use crate::paths::Attribute;
use crate::prelude::*;
use crate::pretty::color::When;
use crate::pretty::{Printer, Shown, Style};
use crate::revision::Step;

const FORMATS: [&str; 4] = ["tar", "tgz", "tar.gz", "zip"];
const USUAL_LEVEL: u32 = 6;

#[derive(Default)]
pub struct Settings {
    format: Option<Vec<u8>>,
    output: Option<Vec<u8>>,
    prefix: Vec<u8>,
    level: Option<u32>,
    /// Each with its name in the archive.
    extras: Vec<(Vec<u8>, Extra)>,
    uses_work_tree_attributes: bool,
    lists_formats: bool,
    is_verbose: bool,
}

enum Extra {
    File(Vec<u8>),
    Text(Vec<u8>),
}

pub static ARCHIVE: Row<Settings> = Row::new(
    "git archive",
    "[OPTION]... TREE [PATH]...",
    "Pack a tree's files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "--format",
        "FORMAT",
        "tar, tar.gz, tgz or zip",
        |s, name| set(&mut s.format, name),
    ),
    Opt::flag("-l --list", "list the formats", |s| s.lists_formats = true),
    Opt::value(
        "-o --output",
        "FILE",
        "write to FILE, whose name tells the format",
        |s, file| set(&mut s.output, file),
    ),
    Opt::value(
        "--prefix",
        "PREFIX",
        "start each name with PREFIX",
        |s, prefix| {
            s.prefix = prefix.to_vec();
            Ok(())
        },
    ),
    Opt::digits("compress at level NUM", |s, level| {
        set(&mut s.level, count(level)? as u32)
    }),
    Opt::value("--add-file", "FILE", "add an untracked file", |s, file| {
        push(
            &mut s.extras,
            (
                bytes![s.prefix, path::base_name(file)],
                Extra::File(file.to_vec()),
            ),
        )
    }),
    Opt::value(
        "--add-virtual-file",
        "NAME:TEXT",
        "add a file with this text",
        |s, both| {
            let (name, text) = both
                .split_once_str(":")
                .ok_or_else(|| fatal!("missing colon: '{}'", both.as_bstr()))?;
            push(&mut s.extras, (name.to_vec(), Extra::Text(text.to_vec())))
        },
    ),
    Opt::flag(
        "--worktree-attributes",
        "take attributes from the work tree",
        |s| s.uses_work_tree_attributes = true,
    ),
    Opt::flag("-v --verbose", "list the names", |s| s.is_verbose = true),
    Opt::unsupported(
        "--remote --exec",
        "only the repository at hand can be packed",
    ),
];

struct Export<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    commit: Option<Rc<Commit>>,
    tree: Id,
    members: Buffer<Member>,
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    if settings.lists_formats {
        return FORMATS
            .iter()
            .try_for_each(|name| writeln!(repo.cx.out, "{name}"));
    }
    let words = args.all();
    let (name, typed) = words.split_first().ok_or_else(|| wrong_usage("archive"))?;
    let format = settings.format()?;
    let commit = repo
        .resolve_as(name, ObjectKind::Commit)?
        .map(|id| repo.commit(id))
        .transpose()?;
    let tree = repo.require(name, ObjectKind::Tree)?;
    if !settings.uses_work_tree_attributes {
        repo.attributes.take_from(tree);
    }
    let export = Export {
        repo,
        settings: &settings,
        members: members(repo, tree, typed)?,
        commit,
        tree,
    };
    let extras = settings.read_extras(repo)?;
    let seconds = export
        .commit
        .as_ref()
        .map_or(repo.cx.now().as_second(), |commit| commit.seconds);
    let comment = export.commit.as_ref().map(|commit| commit.id.to_string());
    let level = settings.level.unwrap_or(USUAL_LEVEL);
    let out = super::output::create(repo.cx, settings.output.as_deref())?;
    if format == "zip" {
        let time = clock::zone(&repo.cx.environment())
            .to_datetime(Timestamp::from_second(seconds).unwrap_or_default());
        let mut zip = Zip::new(time, level, comment.as_deref())?;
        export.each_entry(0o022, &extras, &mut |entry| zip.add(entry))?;
        return zip.finish(&out);
    }
    let umask = match repo.config.get("tar.umask") {
        None => 0o002,
        Some(b"user") => repo.cx.umask(),
        Some(digits) => u32::from_str_radix(&digits.to_str_lossy(), 8)
            .map_err(|_| fatal!("bad value for tar.umask: {}", digits.as_bstr()))?,
    };
    let mut tar = Tar::new(
        &out,
        seconds.max(0) as u64,
        (format != "tar").then_some(level),
        comment.as_deref(),
    )?;
    export.each_entry(umask, &extras, &mut |entry| tar.add(entry))?;
    tar.finish()
}

impl Settings {
    fn format(&self) -> Result<&'static str> {
        let format = match (&self.format, &self.output) {
            (Some(name), _) => FORMATS
                .into_iter()
                .find(|known| known.as_bytes() == name)
                .ok_or_else(|| fatal!("Unknown archive format '{}'", name.as_bstr()))?,
            (None, Some(file)) => FORMATS
                .into_iter()
                .find(|known| file.ends_with_str(format!(".{known}")))
                .unwrap_or("tar"),
            (None, None) => "tar",
        };
        match self.level {
            Some(level) if level > 9 || format == "tar" => Err(fatal!(
                "Argument not supported for format '{format}': -{level}"
            )),
            _ => Ok(format),
        }
    }

    fn read_extras(&self, repo: &Repo) -> Result<Vec<(Mode, Buffer)>> {
        let read = |file: &[u8]| {
            // It must not be packed as its mask shows it.
            if repo.cx.is_masked(&repo.cx.canonicalize(file)?)? {
                return Err(fatal!("the sandbox masks it"));
            }
            Ok((
                Mode::from_bits(0o100000 | repo.cx.stat(file)?.mode),
                repo.cx.read_file(file)?,
            ))
        };
        let extras = self.extras.iter().map(|(_, extra)| match extra {
            Extra::File(file) => read(file).context(|| format!("cannot add '{}'", file.as_bstr())),
            Extra::Text(text) => Ok((Mode::File, Buffer::adopt(text.clone())?)),
        });
        extras.collect()
    }
}

impl Export<'_> {
    fn each_entry(
        &self,
        umask: u32,
        extras: &[(Mode, Buffer)],
        add: &mut dyn FnMut(&Entry) -> Result<()>,
    ) -> Result<()> {
        let prefix = &self.settings.prefix;
        let mut add = |name: &[u8], version: Version, content: &[u8]| {
            tick()?;
            if self.settings.is_verbose {
                self.repo.note(name)?;
            }
            let (kind, mode) = match version.mode {
                Mode::File => (Kind::File, 0o666 & !umask),
                Mode::Executable => (Kind::File, 0o777 & !umask),
                Mode::Symlink => (Kind::Symlink, 0o777),
                Mode::Tree | Mode::Submodule => (Kind::Directory, 0o777 & !umask),
            };
            add(&Entry {
                name,
                kind,
                mode,
                content,
                id: &version.id.to_string(),
            })
        };
        if prefix.ends_with(b"/") {
            add(
                prefix,
                Version {
                    mode: Mode::Tree,
                    id: self.tree,
                },
                b"",
            )?;
        }
        for (path, version) in self.members.iter() {
            add(
                &bytes![prefix, path],
                *version,
                &self.content(&bytes![self.repo.prefix, path], *version)?,
            )?;
        }
        for ((name, _), (mode, content)) in self.settings.extras.iter().zip(extras) {
            add(
                name,
                Version {
                    mode: *mode,
                    id: crate::object::hash_object(ObjectKind::Blob, content)?,
                },
                content,
            )?;
        }
        Ok(())
    }

    /// What a checkout would write, with each `$Format:...$` filled in if the file asks for that.
    fn content(&self, path: &[u8], version: Version) -> Result<Rc<Buffer>> {
        let repo = self.repo;
        match version.mode {
            Mode::Tree | Mode::Submodule => return Ok(Rc::default()),
            Mode::Symlink => return repo.blob(version.id),
            Mode::File | Mode::Executable => {}
        }
        let [filter, substitutes] = repo.attributes_of(path, ["filter", "export-subst"])?;
        if let Attribute::Value(name) = filter {
            return Err(fatal!(
                "'{}' needs the filter '{}', and filters are never run",
                path.as_bstr(),
                name.as_bstr()
            ));
        }
        let content = repo
            .conversion(path)?
            .for_work_tree(repo.blob(version.id)?)?;
        let Some(commit) = self
            .commit
            .clone()
            .filter(|_| substitutes == Attribute::Set)
        else {
            return Ok(content);
        };
        let mut style = Style::default();
        style.color = Some(When::Never);
        let printer = Printer::new(repo, style)?;
        let step = Step::of(commit);
        let mut filled = Buffer::new();
        let mut rest = &content[..];
        while let Some((before, after)) = rest.split_once_str("$Format:")
            && let Some((template, after)) = after.split_once_str("$")
        {
            tick()?;
            filled.extend_from_slice(before)?;
            filled.extend_from_slice(&printer.expand(template, &Shown::of(&step))?)?;
            rest = after;
        }
        filled.extend_from_slice(rest)?;
        Ok(Rc::new(filled))
    }
}
