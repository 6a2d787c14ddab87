//! The options of `du`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};
use vbash_toolkit::walk::Follow;

use crate::listing::attributes::Time;
use crate::listing::units::{Unit, parse_amount};

#[derive(Default)]
pub(crate) struct Settings {
    pub(super) shows_files: bool,
    pub(super) summarizes: bool,
    pub(super) max_depth: Option<usize>,
    pub(super) has_total: bool,
    pub(super) is_apparent: bool,
    pub(super) counts_inodes: bool,
    pub(super) counts_links: bool,
    pub(super) separates_directories: bool,
    pub(super) stays_on_device: bool,
    pub(super) follow: Follow,
    pub(super) unit: Option<Unit>,
    pub(super) threshold: i128,
    pub(super) time: Option<Time>,
    pub(super) time_style: Option<Vec<u8>>,
    pub(super) excluded: Vec<Vec<u8>>,
    pub(super) exclusion_files: Vec<Vec<u8>>,
    pub(super) list: Option<Vec<u8>>,
    pub(super) ends_with_nul: bool,
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-0 --null", "end lines with NUL", |s| {
        s.ends_with_nul = true
    }),
    Opt::flag("-a --all", "list files too", |s| s.shows_files = true),
    Opt::flag("--apparent-size", "count lengths rather than blocks", |s| {
        s.is_apparent = true
    }),
    Opt::value(
        "-B --block-size",
        "SIZE",
        "show sizes in this unit",
        |s, size| set(&mut s.unit, Unit::parse(size, "-B")?),
    ),
    Opt::flag("-b --bytes", "the same as --apparent-size -B1", |s| {
        (s.is_apparent, s.unit) = (true, Some(Unit::BYTES))
    }),
    Opt::flag("-c --total", "add a grand total", |s| s.has_total = true),
    Opt::flag(
        "-D -H --dereference-args",
        "follow links that are operands",
        |s| s.follow = Follow::Root,
    ),
    Opt::value(
        "-d --max-depth",
        "N",
        "list only this many levels",
        |s, depth| {
            let invalid =
                |_| Error::usage(format_args!("invalid maximum depth {}", quote_value(depth)));
            set(
                &mut s.max_depth,
                parse_number::<usize>(depth, "").map_err(invalid)?,
            )
        },
    ),
    Opt::value(
        "--files0-from",
        "FILE",
        "read NUL-ended names from FILE",
        |s, file| set(&mut s.list, file),
    ),
    Opt::flag(
        "-h --human-readable",
        "show sizes such as 1K and 234M",
        |s| s.unit = Some(Unit::Human(1024)),
    ),
    Opt::flag("--si", "the same, in powers of 1000", |s| {
        s.unit = Some(Unit::Human(1000))
    }),
    Opt::flag("--inodes", "count files rather than space", |s| {
        s.counts_inodes = true
    }),
    Opt::flag("-k", "the same as -B1K", |s| s.unit = Some(Unit::KIBIBYTES)),
    Opt::flag("-L --dereference", "follow all links", |s| {
        s.follow = Follow::Always
    }),
    Opt::flag(
        "-l --count-links",
        "count a file once for each of its names",
        |s| s.counts_links = true,
    ),
    Opt::flag("-m", "the same as -B1M", |s| {
        s.unit = Some(Unit::Blocks(1 << 20, String::new()))
    }),
    Opt::flag("-P --no-dereference", "follow no links", |s| {
        s.follow = Follow::Never
    }),
    Opt::flag(
        "-S --separate-dirs",
        "leave subdirectories out of a size",
        |s| s.separates_directories = true,
    ),
    Opt::flag("-s --summarize", "list only the operands", |s| {
        s.summarizes = true
    }),
    Opt::value(
        "-t --threshold",
        "SIZE",
        "list only what is this large, or this small if negative",
        |s, text| {
            let (sign, size) = text.strip_prefix(b"-").map_or((1, text), |size| (-1, size));
            s.threshold = sign * i128::from(parse_amount(size, text, "-t")?);
            if sign < 0 && s.threshold == 0 {
                return Err(Error::new("invalid --threshold argument '-0'"));
            }
            Ok(())
        },
    ),
    Opt::optional(
        "--time",
        "WORD",
        "show the latest modification, atime or ctime",
        |s, word| {
            let (read, changed) = (Time::Accessed, Time::Changed);
            let words = [
                ("atime", read),
                ("access", read),
                ("use", read),
                ("ctime", changed),
                ("status", changed),
            ];
            set(
                &mut s.time,
                word.map_or(Ok(Time::Modified), |word| choose("--time", word, &words))?,
            )
        },
    ),
    Opt::value(
        "--time-style",
        "STYLE",
        "full-iso, long-iso, iso or +FORMAT",
        |s, style| set(&mut s.time_style, style),
    ),
    Opt::value(
        "-X --exclude-from",
        "FILE",
        "leave out what matches a line of FILE",
        |s, file| push(&mut s.exclusion_files, file),
    ),
    Opt::value(
        "--exclude",
        "PATTERN",
        "leave out what matches",
        |s, pattern| push(&mut s.excluded, pattern),
    ),
    Opt::flag("-x --one-file-system", "leave out other filesystems", |s| {
        s.stays_on_device = true
    }),
];
