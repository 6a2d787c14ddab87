//! The columns that `ps` can show.

use vbash_kernel::{ProcessInfo, USER_ID};
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;

use super::program_name;
use crate::system::wrappers::niceness;

#[derive(Clone, Copy)]
pub(super) enum Field {
    Pid,
    Parent,
    Group,
    User,
    UserId,
    Name,
    Command,
    State,
    Niceness,
    Elapsed,
    ElapsedSeconds,
    Started(&'static str),
    /// What is not measured, or is the same for all.
    Fixed(&'static str),
}

/// Names, heading, width and content. A negative width aligns to the left.
const KNOWN: &[(&str, &str, i8, Field)] = &[
    ("pid", "PID", 7, Field::Pid),
    ("ppid", "PPID", 7, Field::Parent),
    ("pgid pgrp", "PGID", 7, Field::Group),
    ("user euser uname", "USER", -8, Field::User),
    ("ruser", "RUSER", -8, Field::User),
    ("group", "GROUP", -8, Field::User),
    ("uid euid", "UID", 5, Field::UserId),
    ("gid", "GID", 5, Field::UserId),
    ("comm ucomm", "COMMAND", -15, Field::Name),
    ("ucmd", "CMD", -15, Field::Name),
    ("args command", "COMMAND", -27, Field::Command),
    ("cmd", "CMD", -27, Field::Command),
    ("stat", "STAT", -4, Field::State),
    ("s state", "S", -1, Field::State),
    ("ni nice", "NI", 3, Field::Niceness),
    ("etime", "ELAPSED", 11, Field::Elapsed),
    ("etimes", "ELAPSED", 7, Field::ElapsedSeconds),
    ("lstart", "STARTED", 24, Field::Started("%c")),
    ("start", "STARTED", 8, Field::Started("%T")),
    ("stime", "STIME", 5, Field::Started("%R")),
    ("start_time", "START", 5, Field::Started("%R")),
    ("tty tt", "TT", -8, Field::Fixed("?")),
    ("tname", "TTY", -8, Field::Fixed("?")),
    ("time cputime", "TIME", 8, Field::Fixed("00:00:00")),
    ("bsdtime", "TIME", 6, Field::Fixed("0:00")),
    ("c", "C", 2, Field::Fixed("0")),
    ("%cpu pcpu", "%CPU", 4, Field::Fixed("0.0")),
    ("%mem pmem", "%MEM", 4, Field::Fixed("0.0")),
    ("vsz vsize", "VSZ", 6, Field::Fixed("0")),
    ("rss", "RSS", 5, Field::Fixed("0")),
    ("nlwp", "NLWP", 4, Field::Fixed("1")),
];

pub(super) struct Column {
    pub(super) heading: String,
    pub(super) width: usize,
    pub(super) aligns_left: bool,
    pub(super) field: Field,
}

impl Column {
    /// `name`, `name=HEADING` or `name:WIDTH`.
    pub(super) fn parse(text: &[u8]) -> Result<Self> {
        let (name, heading) = text
            .split_once_str("=")
            .map_or((text, None), |(name, heading)| (name, Some(heading)));
        let (name, width) = name
            .split_once_str(":")
            .map_or((name, None), |(name, width)| (name, Some(width)));
        let known = KNOWN
            .iter()
            .find(|(names, ..)| names.split(' ').any(|known| known.as_bytes() == name));
        let &(_, usual_heading, usual_width, field) = known.ok_or_else(|| {
            Error::usage(format_args!(
                "unknown format specifier {}",
                quote_value(name)
            ))
        })?;
        let heading = heading.map_or(usual_heading.into(), |heading| {
            heading.to_str_lossy().into_owned()
        });
        let width = width.map_or(Ok(usual_width.unsigned_abs()), |width| {
            parse_number(width, "invalid width")
        })?;
        Ok(Self {
            width: heading.len().max(width.into()),
            heading,
            aligns_left: usual_width < 0,
            field,
        })
    }
}

/// A cell, in a form that sorts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cell {
    Number(i64),
    Text(String),
}

impl Field {
    pub(super) fn of(
        self,
        cx: &Context,
        process: &ProcessInfo,
        all: &[ProcessInfo],
    ) -> Result<Cell> {
        let text = |bytes: &[u8]| {
            Cell::Text(
                bytes
                    .to_str_lossy()
                    .replace('\n', " ")
                    .replace(char::is_control, "?"),
            )
        };
        let seconds = cx.now().duration_since(process.started).as_secs();
        Ok(match self {
            Self::Pid => Cell::Number(process.pid.into()),
            Self::Parent => Cell::Number(process.parent.into()),
            Self::Group => Cell::Number(process.group.into()),
            Self::UserId => Cell::Number(USER_ID.into()),
            Self::Niceness => Cell::Number(niceness(cx, all, process.pid)),
            Self::ElapsedSeconds => Cell::Number(seconds),
            Self::User => text(cx.identity().user.as_bytes()),
            Self::Name => text(program_name(process)),
            Self::Command => text(&process.argv.join(&b' ')),
            Self::State if process.is_suspended => text(b"T"),
            Self::State => text(if process.pid == cx.pid() { b"R" } else { b"S" }),
            Self::Elapsed => Cell::Text(elapsed(seconds)),
            Self::Started(form) => text(&clock::strftime(
                form.as_bytes(),
                process.started,
                &clock::zone(&cx.environment()),
            )?),
            Self::Fixed(value) => text(value.as_bytes()),
        })
    }
}

/// `[[days-]hh:]mm:ss`
fn elapsed(seconds: i64) -> String {
    let (days, hours, rest) = (
        seconds / 86400,
        seconds / 3600 % 24,
        format!("{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    );
    match (days, hours) {
        (0, 0) => rest,
        (0, _) => format!("{hours:02}:{rest}"),
        _ => format!("{days}-{hours:02}:{rest}"),
    }
}
