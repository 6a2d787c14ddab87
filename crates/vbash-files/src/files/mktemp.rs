//! `mktemp`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static MKTEMP: Tool<Settings> =
    Tool::new("mktemp", "[OPTION]... [TEMPLATE]", "Create a file or directory with a new name", OPTIONS, run)
        .notes("The last run of X in TEMPLATE, at least three, is replaced. The default is --tmpdir tmp.XXXXXXXXXX.");

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
/// As many as the shortest template has names.
const ATTEMPTS: usize = LETTERS.len().pow(3);

#[derive(Default)]
pub(super) struct Settings {
    makes_directory: bool,
    is_dry_run: bool,
    is_quiet: bool,
    is_single_name: bool,
    suffix: Option<Vec<u8>>,
    directory: Option<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-d --directory", "create a directory", |s| {
        s.makes_directory = true
    }),
    Opt::flag("-u --dry-run", "only print a name", |s| s.is_dry_run = true),
    Opt::flag("-q --quiet", "do not report a failure to create it", |s| {
        s.is_quiet = true
    }),
    Opt::value(
        "--suffix",
        "SUFFIX",
        "add this to the template",
        |s, suffix| set(&mut s.suffix, suffix),
    ),
    Opt::value(
        "-p",
        "DIR",
        "create it in this directory",
        |s, directory| set(&mut s.directory, directory),
    ),
    Opt::optional(
        "--tmpdir",
        "DIR",
        "create it here, or in $TMPDIR or /tmp",
        |s, directory| set(&mut s.directory, directory.unwrap_or_default()),
    ),
    Opt::flag(
        "-t",
        "create it in $TMPDIR, or else as -p says, or in /tmp",
        |s| s.is_single_name = true,
    ),
];

fn run(cx: &Context, mut settings: Settings, operands: Operands) -> Result<()> {
    let template = match &operands[..] {
        [] => {
            settings.directory.get_or_insert_default();
            &b"tmp.XXXXXXXXXX"[..]
        }
        [template] => template,
        _ => return Err(Error::usage("too many templates")),
    };
    let (stem, count, suffix) = split(template, settings.suffix.as_deref())?;
    let directory = directory(
        cx,
        &settings,
        &[template, settings.suffix.as_deref().unwrap_or_default()].concat(),
    )?;
    let stem = if stem.is_empty() && directory.is_empty() {
        Vec::new()
    } else {
        path::join(&directory, stem)
    };
    match create(cx, &settings, &stem, count, suffix) {
        Ok(name) => tell(cx, &settings, &name),
        Err(Error::Os(_)) if settings.is_quiet => {
            cx.set_status(1);
            Ok(())
        }
        Err(error) => {
            let kind = if settings.makes_directory {
                "directory"
            } else {
                "file"
            };
            let template = quote_value(&[&stem, &b"X".repeat(count), suffix].concat());
            Err(error.context(format_args!(
                "failed to create {kind} via template {template}"
            )))
        }
    }
}

/// A file whose name nobody learns is removed.
fn tell(cx: &Context, settings: &Settings, name: &[u8]) -> Result<()> {
    let told = cx.out.line(name).and_then(|()| cx.out.flush());
    if told.is_err() && !settings.is_dry_run {
        cx.remove_all(name).optional()?;
    }
    told
}

/// What comes before the X's, their number, and what follows.
fn split<'a>(template: &'a [u8], suffix: Option<&'a [u8]>) -> Result<(&'a [u8], usize, &'a [u8])> {
    let (body, implied) = template.split_at(
        template
            .rfind_byte(b'X')
            .map_or(template.len(), |last| last + 1),
    );
    if suffix.is_some() && !template.ends_with(b"X") {
        return Err(Error::new(format_args!(
            "with --suffix, template {} must end in X",
            quote_value(template)
        )));
    }
    let whole = || quote_value(&[template, suffix.unwrap_or_default()].concat());
    let suffix = suffix.unwrap_or(implied);
    if suffix.contains(&b'/') {
        return Err(Error::new(format_args!(
            "invalid suffix {}, contains directory separator",
            quote_value(suffix)
        )));
    }
    match body.iter().rev().take_while(|&&byte| byte == b'X').count() {
        ..3 => Err(Error::new(format_args!(
            "too few X's in template {}",
            whole()
        ))),
        count => Ok((&body[..body.len() - count], count, suffix)),
    }
}

fn directory(cx: &Context, settings: &Settings, template: &[u8]) -> Result<Vec<u8>> {
    let invalid = |problem| {
        Err(Error::new(format_args!(
            "invalid template, {}{problem}",
            quote_value(template)
        )))
    };
    let (given, inherited) = (settings.directory.clone(), cx.var("TMPDIR"));
    let choices = match given {
        _ if settings.is_single_name && template.contains(&b'/') => {
            return invalid(", contains directory separator");
        }
        _ if settings.is_single_name => [inherited, given],
        None => return Ok(Vec::new()),
        _ if template.starts_with(b"/") => {
            return invalid("; with --tmpdir, it may not be absolute");
        }
        _ => [given, inherited],
    };
    Ok(choices
        .into_iter()
        .flatten()
        .find(|name| !name.is_empty())
        .unwrap_or_else(|| b"/tmp".to_vec()))
}

fn create(
    cx: &Context,
    settings: &Settings,
    stem: &[u8],
    count: usize,
    suffix: &[u8],
) -> Result<Vec<u8>> {
    let mut letters = vec![0; count];
    for _ in 0..ATTEMPTS {
        cx.fill_random(&mut letters)?;
        letters
            .iter_mut()
            .for_each(|byte| *byte = LETTERS[usize::from(*byte) % LETTERS.len()]);
        let name = [stem, &letters, suffix].concat();
        let created = if settings.is_dry_run {
            match cx.lstat(&name) {
                Err(Error::Os(Errno::NotFound)) => Ok(()),
                found => found.and(Err(Errno::Exists.into())),
            }
        } else if settings.makes_directory {
            cx.create_dir(&name, 0o700)
        } else {
            cx.open(&name, Open::WRITE.exclusive().mode(0o600))
                .map(drop)
        };
        if created != Err(Errno::Exists.into()) {
            return created.map(|()| name);
        }
    }
    Err(Errno::Exists.into())
}
