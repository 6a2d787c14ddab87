//! `df`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use super::attributes::filesystem_type;
use super::units::Unit;

pub(super) static DF: Tool<Settings> = Tool::new(
    "df",
    "[OPTION]... [FILE]...",
    "Show the space on filesystems",
    OPTIONS,
    run,
)
.notes("Every filesystem reports the sandbox's memory budget, never the host's disks.");

/// An inode is taken to need this much of the budget.
const BYTES_PER_INODE: u64 = 4096;

/// The name, the heading and the least width of each field. Those that hold numbers lie from the third to the tenth.
const FIELDS: [(&str, &str, usize); 12] = [
    ("source", "Filesystem", 14),
    ("fstype", "Type", 4),
    ("itotal", "Inodes", 5),
    ("iused", "IUsed", 5),
    ("iavail", "IFree", 5),
    ("ipcent", "IUse%", 4),
    ("size", "Size", 5),
    ("used", "Used", 5),
    ("avail", "Avail", 5),
    ("pcent", "Use%", 4),
    ("file", "File", 0),
    ("target", "Mounted on", 0),
];
const NUMERIC_FIELDS: std::ops::Range<usize> = 2..10;

#[derive(Default)]
pub(super) struct Settings {
    unit: Option<Unit>,
    shows_inodes: bool,
    shows_type: bool,
    is_portable: bool,
    has_total: bool,
    fields: Vec<String>,
    types: Vec<Vec<u8>>,
    excluded_types: Vec<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-a --all -l --local -v",
        "has no effect: every filesystem is listed, and is local",
        |_| {},
    ),
    Opt::value(
        "-B --block-size",
        "SIZE",
        "show sizes in this unit",
        |s, size| set(&mut s.unit, Unit::parse(size, "-B")?),
    ),
    Opt::flag(
        "-h --human-readable",
        "show sizes such as 1K and 234M",
        |s| s.unit = Some(Unit::Human(1024)),
    ),
    Opt::flag("-H --si", "the same, in powers of 1000", |s| {
        s.unit = Some(Unit::Human(1000))
    }),
    Opt::flag("-i --inodes", "show inodes rather than space", |s| {
        s.shows_inodes = true
    }),
    Opt::flag("-k", "the same as -B1K", |s| s.unit = Some(Unit::KIBIBYTES)),
    Opt::flag("-m", "the same as -B1M", |s| {
        s.unit = Some(Unit::Blocks(1 << 20, String::new()))
    }),
    Opt::optional(
        "--output",
        "FIELDS",
        "show these fields, such as source,size,target, or all",
        |s, list| {
            let all = FIELDS.map(|(name, ..)| name).join(",");
            s.fields.extend(
                list.map_or(all.into(), |list| list.to_str_lossy())
                    .split(',')
                    .map(String::from),
            );
            Ok(())
        },
    ),
    Opt::flag("-P --portability", "use POSIX's headings", |s| {
        s.is_portable = true
    }),
    Opt::flag(
        "--sync --no-sync",
        "has no effect: nothing waits to be written",
        |_| {},
    ),
    Opt::flag("--total", "add a grand total", |s| s.has_total = true),
    Opt::value(
        "-t --type",
        "TYPE",
        "list only filesystems of this type",
        |s, name| push(&mut s.types, name),
    ),
    Opt::flag("-T --print-type", "show the type", |s| s.shows_type = true),
    Opt::value(
        "-x --exclude-type",
        "TYPE",
        "leave out this type",
        |s, name| push(&mut s.excluded_types, name),
    ),
];

struct Row {
    /// The source, the type, the operand and the mount point.
    names: [String; 4],
    /// Used and free.
    inodes: [u64; 2],
    bytes: [u64; 2],
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let columns = columns(&settings)?;
    if let Some(name) = settings
        .types
        .iter()
        .find(|name| settings.excluded_types.contains(name))
    {
        return Err(Error::new(format_args!(
            "file system type {} both selected and excluded",
            quote_value(name)
        )));
    }
    let unit = settings
        .unit
        .clone()
        .unwrap_or_else(|| Unit::for_usage(cx, "DF_BLOCK_SIZE"));
    let rows = rows(cx, &settings, &files)?;
    if rows.is_empty() {
        return if cx.status() == 0 {
            Err(Error::new("no file systems processed"))
        } else {
            Ok(())
        };
    }
    let mut table = vec![
        FIELDS.map(|(name, usual, _)| heading(name, &settings, &unit).unwrap_or(usual.into())),
    ];
    table.extend(rows.iter().map(|row| cells(row, &unit)));
    let width_of = |column: usize| {
        table
            .iter()
            .map(|row| row[column].chars().count())
            .fold(FIELDS[column].2, usize::max)
    };
    let widths: Vec<usize> = (0..FIELDS.len()).map(width_of).collect();
    for row in &table {
        let pad = |&column: &usize| match (&row[column], widths[column]) {
            (cell, width) if NUMERIC_FIELDS.contains(&column) => format!("{cell:>width$}"),
            (cell, width) => format!("{cell:width$}"),
        };
        writeln!(
            cx.out,
            "{}",
            columns
                .iter()
                .map(pad)
                .collect::<Vec<_>>()
                .join(" ")
                .trim_end()
        )?;
    }
    Ok(())
}

fn columns(settings: &Settings) -> Result<Vec<usize>> {
    let mut names: Vec<&str> = settings.fields.iter().map(String::as_str).collect();
    let clashes = [
        ("-i", settings.shows_inodes),
        ("-P", settings.is_portable),
        ("-T", settings.shows_type),
    ];
    if names.is_empty() {
        names.extend(&["source", "fstype"][..=usize::from(settings.shows_type)]);
        names.extend(
            FIELDS[if settings.shows_inodes { 2..6 } else { 6..10 }]
                .iter()
                .map(|(name, ..)| name),
        );
        names.push("target");
    } else if let Some((option, _)) = clashes.iter().find(|(_, is_given)| *is_given) {
        return Err(Error::usage(format_args!(
            "options {option} and --output are mutually exclusive"
        )));
    }
    let mut columns = Vec::new();
    for name in names {
        let complain =
            |problem| Error::usage(format_args!("option --output: field ‘{name}’ {problem}"));
        let column = FIELDS
            .iter()
            .position(|(known, ..)| *known == name)
            .ok_or_else(|| complain("unknown"))?;
        if columns.contains(&column) {
            return Err(complain("used more than once"));
        }
        columns.push(column);
    }
    Ok(columns)
}

fn rows(cx: &Context, settings: &Settings, files: &[Vec<u8>]) -> Result<Buffer<Row>> {
    let everything = [vec![b"/".to_vec()], cx.mount_points()].concat();
    let mut rows: Buffer<Row> = Buffer::new();
    for path in if files.is_empty() { &everything } else { files } {
        let Some(space) = cx.attempt(cx.statfs(path).context(|| quote_if_needed(path)))? else {
            continue;
        };
        let kind = filesystem_type(cx, path)?;
        let is_in = |types: &[Vec<u8>]| types.iter().any(|name| name == kind.as_bytes());
        if (settings.types.is_empty() || is_in(&settings.types)) && !is_in(&settings.excluded_types)
        {
            let operand = if files.is_empty() {
                "-".into()
            } else {
                path.to_str_lossy()
            };
            let names = [
                kind.into(),
                kind.into(),
                operand.into(),
                space.mount_point.to_str_lossy().into(),
            ];
            let inodes = [space.inodes, space.available / BYTES_PER_INODE];
            rows.push(Row {
                names,
                inodes,
                bytes: [space.used, space.available],
            })?;
        }
    }
    if settings.has_total && !rows.is_empty() {
        let sum =
            |of: fn(&Row) -> [u64; 2]| [0, 1].map(|at| rows.iter().map(|row| of(row)[at]).sum());
        let (inodes, bytes) = (sum(|row| row.inodes), sum(|row| row.bytes));
        rows.push(Row {
            names: ["total", "-", "-", "-"].map(String::from),
            inodes,
            bytes,
        })?;
    }
    Ok(rows)
}

/// The heading of a field, where the options change it.
fn heading(field: &str, settings: &Settings, unit: &Unit) -> Option<String> {
    let &Unit::Blocks(size, _) = unit else {
        return None;
    };
    match field {
        "size" if settings.is_portable => Some(format!("{size}-blocks")),
        "size" => {
            let is_binary = size % 1024 == 0 && size % 1000 != 0;
            let name = Unit::Human(if is_binary { 1024 } else { 1000 })
                .show(size)
                .replace(".0", "");
            Some(format!("{name}{}-blocks", if is_binary { "" } else { "B" }))
        }
        "avail" if settings.fields.is_empty() => Some("Available".into()),
        "pcent" if settings.is_portable => Some("Capacity".into()),
        _ => None,
    }
}

fn cells(row: &Row, unit: &Unit) -> [String; 12] {
    let numbers = |[used, free]: [u64; 2], unit: &Unit| {
        let percent = (u128::from(used) * 100).div_ceil(u128::from(used + free).max(1));
        [
            unit.show(used + free),
            unit.show(used),
            unit.show(free),
            format!("{percent}%"),
        ]
    };
    let inodes = numbers(
        row.inodes,
        &if let Unit::Human(_) = unit {
            unit.clone()
        } else {
            Unit::BYTES
        },
    );
    let [source, kind, file, target] = row.names.clone();
    let mut cells = [source, kind]
        .into_iter()
        .chain(inodes)
        .chain(numbers(row.bytes, unit))
        .chain([file, target]);
    std::array::from_fn(|_| cells.next().unwrap_or_default())
}
