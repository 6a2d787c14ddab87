//! The options of `tree`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use crate::listing::attributes::Time;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Order {
    #[default]
    Name,
    Version,
    Size,
    Time(Time),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Text,
    Json,
    Xml,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Unprintable {
    #[default]
    Escaped,
    Hidden,
    Kept,
}

#[derive(Default)]
pub(in crate::listing) struct Settings {
    pub(super) shows_hidden: bool,
    pub(super) only_directories: bool,
    pub(super) follows_links: bool,
    pub(super) stays_on_device: bool,
    pub(super) max_depth: Option<usize>,
    pub(super) max_entries: Option<usize>,
    pub(super) included: Vec<Vec<u8>>,
    pub(super) excluded: Vec<Vec<u8>>,
    pub(super) ignores_case: bool,
    pub(super) matches_directories: bool,
    pub(super) heeds_gitignore: bool,
    pub(super) ignore_files: Vec<Vec<u8>>,
    pub(super) prunes: bool,
    pub(super) reads_lists: bool,

    pub(super) order: Order,
    pub(super) is_reversed: bool,
    pub(super) directories_first: Option<bool>,

    pub(super) form: Form,
    pub(super) output: Option<Vec<u8>>,
    pub(super) charset: Option<Vec<u8>>,
    pub(super) has_color: Option<bool>,
    pub(super) is_flat: bool,
    pub(super) no_report: bool,
    pub(super) shows_paths: bool,
    pub(super) marks_types: bool,
    pub(super) quotes: bool,
    pub(super) unprintable: Unprintable,
    pub(super) metadata_first: bool,
    pub(super) shows_inodes: bool,
    pub(super) shows_devices: bool,
    pub(super) shows_modes: bool,
    pub(super) shows_users: bool,
    pub(super) shows_groups: bool,
    pub(super) shows_sizes: bool,
    pub(super) size_base: Option<u64>,
    pub(super) sums_sizes: bool,
    pub(super) shows_times: bool,
    pub(super) time_format: Option<Vec<u8>>,
}

const ORDERS: &[(&str, Order)] = &[
    ("name", Order::Name),
    ("version", Order::Version),
    ("size", Order::Size),
    ("mtime", Order::Time(Time::Modified)),
    ("ctime", Order::Time(Time::Changed)),
];

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a", "list hidden files too", |s| s.shows_hidden = true),
    Opt::flag("-d", "list only directories", |s| s.only_directories = true),
    Opt::flag("-l", "follow links to directories", |s| {
        s.follows_links = true
    }),
    Opt::flag("-x", "do not enter other filesystems", |s| {
        s.stays_on_device = true
    }),
    Opt::value("-L", "LEVELS", "descend at most this deep", |s, levels| {
        let levels = parse_number(levels, "")
            .ok()
            .filter(|&levels: &usize| levels > 0);
        set(
            &mut s.max_depth,
            levels.ok_or_else(|| Error::new("Invalid level, must be greater than 0."))?,
        )
    }),
    Opt::value(
        "--filelimit",
        "NUM",
        "do not enter directories with more entries",
        |s, most| {
            parse_number(most, "invalid limit")
                .map(|most| s.max_entries = Some(most).filter(|&most| most > 0))
        },
    ),
    Opt::value(
        "-P",
        "PATTERN",
        "list only the files that match",
        |s, pattern| push(&mut s.included, pattern),
    ),
    Opt::value("-I", "PATTERN", "leave out what matches", |s, pattern| {
        push(&mut s.excluded, pattern)
    }),
    Opt::flag("--ignore-case", "let patterns ignore case", |s| {
        s.ignores_case = true
    }),
    Opt::flag(
        "--matchdirs",
        "list all of a directory that matches -P",
        |s| s.matches_directories = true,
    ),
    Opt::flag("--gitignore", "heed .gitignore files", |s| {
        s.heeds_gitignore = true
    }),
    Opt::value(
        "--gitfile",
        "FILE",
        "heed this ignore file too",
        |s, file| push(&mut s.ignore_files, file),
    ),
    Opt::flag("--prune", "leave out empty directories", |s| {
        s.prunes = true
    }),
    Opt::flag(
        "--fromfile",
        "read paths from the operands; . is standard input",
        |s| s.reads_lists = true,
    ),
    Opt::flag("-v", "sort by version", |s| s.order = Order::Version),
    Opt::flag("-t", "sort by the time of modification", |s| {
        s.order = Order::Time(Time::Modified)
    }),
    Opt::flag("-c", "sort by, and show, the time of change", |s| {
        s.order = Order::Time(Time::Changed)
    }),
    Opt::flag("-U", "keep the directory's own order", |s| {
        (s.order, s.directories_first) = (Order::Name, None)
    }),
    Opt::value(
        "--sort",
        "KEY",
        "name, version, size, mtime or ctime",
        |s, key| choose("--sort", key, ORDERS).map(|order| s.order = order),
    ),
    Opt::flag("-r", "reverse the order", |s| s.is_reversed = true),
    Opt::flag("--dirsfirst", "list directories first", |s| {
        s.directories_first = Some(true)
    }),
    Opt::flag("--filesfirst", "list them last", |s| {
        s.directories_first = Some(false)
    }),
    Opt::flag("-f", "show paths", |s| s.shows_paths = true),
    Opt::flag("-F", "add / * = or | to tell the type", |s| {
        s.marks_types = true
    }),
    Opt::flag("-Q", "put names in double quotes", |s| s.quotes = true),
    Opt::flag("-q", "show ? for what is not printable", |s| {
        s.unprintable = Unprintable::Hidden
    }),
    Opt::flag("-N", "show it as it is", |s| {
        s.unprintable = Unprintable::Kept
    }),
    Opt::flag("-p", "show permissions", |s| s.shows_modes = true),
    Opt::flag("-u", "show owners", |s| s.shows_users = true),
    Opt::flag("-g", "show groups", |s| s.shows_groups = true),
    Opt::flag("-s", "show sizes", |s| s.shows_sizes = true),
    Opt::flag("-h", "show them in powers of 1024", |s| {
        (s.shows_sizes, s.size_base) = (true, Some(1024))
    }),
    Opt::flag("--si", "show them in powers of 1000", |s| {
        (s.shows_sizes, s.size_base) = (true, Some(1000))
    }),
    Opt::flag(
        "--du",
        "add what is listed below a directory to its size",
        |s| (s.shows_sizes, s.sums_sizes) = (true, true),
    ),
    Opt::flag("-D", "show times", |s| s.shows_times = true),
    Opt::value(
        "--timefmt",
        "FORMAT",
        "show them as date +FORMAT does",
        |s, format| set(&mut s.time_format, format),
    ),
    Opt::flag("--inodes", "show inode numbers", |s| s.shows_inodes = true),
    Opt::flag("--device", "show device numbers", |s| {
        s.shows_devices = true
    }),
    Opt::flag(
        "--metafirst",
        "show all that before the lines of the tree",
        |s| s.metadata_first = true,
    ),
    Opt::flag("-i", "do not indent", |s| s.is_flat = true),
    Opt::value(
        "--charset",
        "NAME",
        "draw the lines in UTF-8, or else in ASCII",
        |s, name| set(&mut s.charset, name),
    ),
    Opt::flag("-C", "use the colors of LS_COLORS", |s| {
        s.has_color = Some(true)
    }),
    Opt::flag("-n", "use none, unless -C is given", |s| {
        _ = s.has_color.get_or_insert(false)
    }),
    Opt::flag("--noreport", "leave out the counts", |s| s.no_report = true),
    Opt::flag("-J", "print JSON", |s| s.form = Form::Json),
    Opt::flag("-X", "print XML", |s| s.form = Form::Xml),
    Opt::value("-o", "FILE", "write to FILE", |s, file| {
        set(&mut s.output, file)
    }),
    Opt::unsupported(
        "-H -T -R --nolinks --hintro --houtro",
        "there is no HTML output",
    ),
    Opt::unsupported("-A -S", "lines are drawn in UTF-8 or ASCII"),
    Opt::unsupported(
        "--info --infofile --fflinks",
        "comments and links are not read from files",
    ),
];
