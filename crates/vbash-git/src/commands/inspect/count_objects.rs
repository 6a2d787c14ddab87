//! `git count-objects`

use crate::cli::{Args, Row};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    is_verbose: bool,
    is_for_people: bool,
}

pub static COUNT_OBJECTS: Row<Settings> = Row::new(
    "git count-objects",
    "[OPTION]...",
    "Count the objects, and the room that they take",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-v --verbose", "tell of the packs too", |s| {
        s.is_verbose = true
    }),
    Opt::flag("-H --human-readable", "show sizes with units", |s| {
        s.is_for_people = true
    }),
];

/// How many files, and how many bytes.
#[derive(Default)]
struct Tally(u64, u64);

impl Tally {
    fn add(&mut self, bytes: u64) {
        self.0 += 1;
        self.1 += bytes;
    }
}

fn run(repo: &Repo, settings: Settings, _: Args) -> Result<()> {
    let cx = repo.cx;
    let objects = bytes![repo.common_dir, "/objects/"];
    let mut loose = Tally::default();
    let mut packs = Tally::default();
    let mut garbage = Tally::default();
    for folder in cx
        .read_dir(&objects)?
        .iter()
        .filter(|entry| entry.name.len() == 2 || entry.name == b"pack")
    {
        for entry in cx
            .read_dir(&bytes![objects, folder.name])
            .or_absent()?
            .unwrap_or_default()
            .iter()
        {
            let file = cx.lstat(&bytes![objects, folder.name, "/", entry.name])?;
            match entry.name.rsplit_str(".").next().unwrap_or_default() {
                _ if Id::from_hex(&bytes![folder.name, entry.name]).is_ok() => {
                    loose.add(512 * file.blocks)
                }
                b"pack" => packs.add(file.size),
                b"idx" => packs.1 += file.size,
                b"bitmap" | b"keep" | b"rev" | b"promisor" | b"mtimes" | b"multi-pack-index" => {}
                _ => garbage.add(file.size),
            }
        }
    }
    let size = |bytes: u64| {
        if settings.is_for_people {
            with_unit(bytes)
        } else {
            (bytes / 1024).to_string()
        }
    };
    if !settings.is_verbose {
        return writeln!(
            cx.out,
            "{} objects, {}{}",
            loose.0,
            size(loose.1),
            if settings.is_for_people {
                ""
            } else {
                " kilobytes"
            }
        );
    }
    writeln!(cx.out, "count: {}\nsize: {}", loose.0, size(loose.1))?;
    writeln!(
        cx.out,
        "in-pack: {}\npacks: {}\nsize-pack: {}",
        repo.store.packed_count()?,
        packs.0,
        size(packs.1)
    )?;
    writeln!(
        cx.out,
        "garbage: {}\nsize-garbage: {}",
        garbage.0,
        size(garbage.1)
    )
}

fn with_unit(bytes: u64) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes > 1 << shift)
    {
        Some((shift, unit)) => format!("{:.2} {unit}", bytes as f64 / (1u64 << shift) as f64),
        None => plural(bytes as usize, "byte"),
    }
}
