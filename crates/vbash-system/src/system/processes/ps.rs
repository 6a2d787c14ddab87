//! `ps`

use vbash_kernel::ProcessInfo;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::push;

use super::columns::{Cell, Column};
use super::{Selector, list_items};

pub(crate) static PS: Tool<Settings> =
    Tool::new("ps", "[OPTION]... [PID]...", "List the call's processes", OPTIONS, run).rewrite(bsd_options).notes(
        "BSD's letters a, x, u, w, h, o and p work too, as in ps aux. CPU and memory are not measured, and are 0.",
    );

const USUAL: &str = "pid tname time ucmd";
const FULL: &str = "user=UID pid ppid c stime tname time cmd";
const BSD: &str = "pid tname stat bsdtime args";
const BSD_USER: &str = "user pid %cpu %mem vsz rss tname stat start_time bsdtime args";

#[derive(Default)]
pub(crate) struct Settings {
    selects_all: bool,
    selectors: Vec<Selector>,
    columns: Vec<Column>,
    layout: Option<&'static str>,
    order: Vec<(Column, bool)>,
    hides_headings: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-e -A -a -x", "select all processes (the default)", |s| {
        s.selects_all = true
    }),
    Opt::value("-p -q --pid", "PID,...", "select these", |s, list| {
        push(&mut s.selectors, Selector::ids(list, |it| it.pid)?)
    }),
    Opt::value("--ppid", "PID,...", "select their children", |s, list| {
        push(&mut s.selectors, Selector::ids(list, |it| it.parent)?)
    }),
    Opt::value("-C", "NAME,...", "select by name", |s, list| {
        push(&mut s.selectors, Selector::Names(list.to_vec()))
    }),
    Opt::value("-u -U --user", "USER,...", "select by user", |s, list| {
        push(&mut s.selectors, Selector::Users(list.to_vec()))
    }),
    Opt::flag("-f", "show more columns", |s| s.layout = Some(FULL)),
    Opt::value(
        "-o --format",
        "COLUMN,...",
        "show these, such as pid,ppid,stat,etime,comm,args",
        |s, list| list_items(list).try_for_each(|text| push(&mut s.columns, Column::parse(text)?)),
    ),
    Opt::value("--sort", "[-]COLUMN,...", "sort by these", |s, list| {
        list_items(list).try_for_each(|key| {
            push(
                &mut s.order,
                (
                    Column::parse(key.trim_start_with(|c| c == '-' || c == '+'))?,
                    key.starts_with(b"-"),
                ),
            )
        })
    }),
    Opt::flag("--no-headers --no-headings", "print no headings", |s| {
        s.hides_headings = true
    }),
    Opt::flag("-w", "do not cut lines, as always", |_| {}),
    Opt::flag("--bsd", "", |s| s.layout = s.layout.or(Some(BSD))),
    Opt::flag("--bsd-user", "", |s| s.layout = Some(BSD_USER)),
];

fn bsd_options(args: &mut Operands) -> Result<()> {
    let letters = match args.first().map(Vec::as_slice) {
        Some([b'-', letters @ ..]) if letters.starts_with(b"aux") => letters,
        Some(letters @ [b'a'..=b'z', ..]) => letters,
        _ => return Ok(()),
    };
    let translate = |letter: &u8| match letter {
        b'a' | b'x' | b'w' => Ok(b"--bsd".to_vec()),
        b'u' => Ok(b"--bsd-user".to_vec()),
        b'h' => Ok(b"--no-headers".to_vec()),
        b'o' | b'p' => Ok(vec![b'-', *letter]),
        _ => Err(Error::usage(format_args!(
            "unsupported option (BSD syntax) -- '{}'",
            char::from(*letter)
        ))),
    };
    let options = letters
        .iter()
        .map(translate)
        .collect::<Result<Operands>>()?;
    args.splice(..1, options);
    Ok(())
}

fn run(cx: &Context, mut settings: Settings, pids: Operands) -> Result<()> {
    for list in &pids {
        settings
            .selectors
            .push(Selector::ids(list, |process| process.pid)?);
        settings.layout.get_or_insert(BSD);
    }
    if settings.columns.is_empty() {
        let layout = settings.layout.unwrap_or(USUAL);
        settings.columns = list_items(layout.as_bytes())
            .map(Column::parse)
            .collect::<Result<_>>()?;
    }
    let (all, columns) = (cx.processes(), &settings.columns);
    if !settings.hides_headings && columns.iter().any(|column| !column.heading.is_empty()) {
        print_row(cx, columns, |column| Ok(Cell::Text(column.heading.clone())))?;
    }
    let selected = select(cx, &settings, &all)?;
    cx.set_status(selected.is_empty().into());
    selected
        .into_iter()
        .try_for_each(|process| print_row(cx, columns, |column| column.field.of(cx, process, &all)))
}

fn select<'a>(
    cx: &Context,
    settings: &Settings,
    all: &'a [ProcessInfo],
) -> Result<Vec<&'a ProcessInfo>> {
    let mut selected = Vec::new();
    for process in all {
        let mut matches = settings.selects_all || settings.selectors.is_empty();
        for selector in &settings.selectors {
            matches |= selector.matches(cx, process)?;
        }
        selected.extend(matches.then_some(process));
    }
    for (key, is_descending) in settings.order.iter().rev() {
        let keyed = selected
            .iter()
            .map(|&process| tick().and_then(|()| Ok((key.field.of(cx, process, all)?, process))));
        let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
        keyed.sort_by(|(a, _), (b, _)| if *is_descending { b.cmp(a) } else { a.cmp(b) });
        selected = keyed.into_iter().map(|(_, process)| process).collect();
    }
    Ok(selected)
}

fn print_row(
    cx: &Context,
    columns: &[Column],
    cell: impl Fn(&Column) -> Result<Cell>,
) -> Result<()> {
    for (index, column) in columns.iter().enumerate() {
        let text = match cell(column)? {
            Cell::Number(number) => number.to_string(),
            Cell::Text(text) => text,
        };
        let width = column.width.min(u16::MAX.into());
        match (column.aligns_left, index + 1 == columns.len()) {
            (true, true) => writeln!(cx.out, "{text}"),
            (true, false) => write!(cx.out, "{text:width$.width$} "),
            (false, true) => writeln!(cx.out, "{text:>width$}"),
            (false, false) => write!(cx.out, "{text:>width$} "),
        }?;
    }
    Ok(())
}
