//! Changes as git would show them. Files are streamed, so their size does not matter.

mod binary;
mod edits;
mod hunks;
mod pairs;
mod printer;
mod stat;

use std::io::{self, Write};
use std::path::Path;

use bstr::ByteSlice;

use self::pairs::{Blob, Pair};
pub(crate) use self::printer::visible;
use self::printer::{BOLD, PLAIN, Printer, is_deceptive};
use crate::DiffStyle;
use crate::git::is_dot_git;
use crate::review::Review;

pub(crate) fn write(reviews: &[Review], style: DiffStyle, out: &mut dyn Write) -> io::Result<()> {
    if style == DiffStyle::Stat {
        return stat::write(reviews, out);
    }
    let mut printer = Printer::new(out, style == DiffStyle::Colored);
    for review in reviews {
        for pair in pairs::of(review)? {
            if !pair.label().iter().any(is_dot_git) {
                write_pair(&mut printer, &pair, style)?;
            }
        }
    }
    Ok(())
}

fn write_pair(printer: &mut Printer<'_>, pair: &Pair<'_>, style: DiffStyle) -> io::Result<()> {
    let Pair { old, new } = pair;
    let old_label = old.as_ref().map_or(pair.label(), |old| old.label);
    let is_renamed = old_label != pair.label();
    let modes = [old, new].map(|blob| blob.as_ref().map(Blob::git_mode));
    let ids = if pair.is_left_out() {
        None
    } else {
        Some([Blob::hex_id(old.as_ref())?, Blob::hex_id(new.as_ref())?])
    };
    let has_same_content = ids.as_ref().is_some_and(|[old, new]| old == new);
    if has_same_content && modes[0] == modes[1] && !is_renamed {
        return Ok(());
    }

    let labels = [quote("a/", old_label), quote("b/", pair.label())];
    printer.line(BOLD, &format!("diff --git {} {}", labels[0], labels[1]))?;
    write_modes(printer, modes)?;
    if is_renamed {
        printer.line(BOLD, "similarity index 100%")?;
        printer.line(BOLD, &format!("rename from {}", quote("", old_label)))?;
        printer.line(BOLD, &format!("rename to {}", quote("", pair.label())))?;
    }
    if has_same_content {
        return Ok(());
    }

    let is_binary = pair.is_binary()?;
    let has_bytes = is_binary && style == DiffStyle::Patch && !pair.is_left_out();
    let mode = modes[0].filter(|_| modes[0] == modes[1]);
    write_index(printer, ids, mode, has_bytes)?;
    let names = [0, 1].map(|side| match modes[side] {
        Some(_) => &*labels[side],
        None => "/dev/null",
    });
    if has_bytes {
        binary::write(pair, printer.out)
    } else if is_binary {
        printer.line(
            PLAIN,
            &format!("Binary files {} and {} differ", names[0], names[1]),
        )
    } else {
        write_text(printer, pair, names)
    }
}

fn write_modes(printer: &mut Printer<'_>, modes: [Option<&str>; 2]) -> io::Result<()> {
    match modes {
        [None, Some(mode)] => printer.line(BOLD, &format!("new file mode {mode}")),
        [Some(mode), None] => printer.line(BOLD, &format!("deleted file mode {mode}")),
        [Some(old), Some(new)] if old != new => {
            printer.line(BOLD, &format!("old mode {old}"))?;
            printer.line(BOLD, &format!("new mode {new}"))
        }
        _ => Ok(()),
    }
}

/// A file that is left out has zeros for its ids.
fn write_index(
    printer: &mut Printer<'_>,
    ids: Option<[String; 2]>,
    mode: Option<&str>,
    is_full: bool,
) -> io::Result<()> {
    let [old, new] = ids.unwrap_or_else(|| ["0".repeat(7), "0".repeat(7)]);
    let digits = if is_full { old.len() } else { 7 };
    let mode = mode.map(|mode| format!(" {mode}")).unwrap_or_default();
    printer.line(
        BOLD,
        &format!("index {}..{}{mode}", &old[..digits], &new[..digits]),
    )
}

fn write_text(printer: &mut Printer<'_>, pair: &Pair<'_>, names: [&str; 2]) -> io::Result<()> {
    let comparison = pair.compare()?;
    if comparison.edits.is_empty() {
        return Ok(());
    }
    for (sign, name) in ["---", "+++"].iter().zip(names) {
        // The tab tells `patch` where a name with spaces ends.
        let end = if name.contains(' ') { "\t" } else { "" };
        printer.line(BOLD, &format!("{sign} {name}{end}"))?;
    }
    let old = Blob::open(pair.old.as_ref())?.1;
    let new = Blob::open(pair.new.as_ref())?.1;
    hunks::write(printer, &comparison, old, new)
}

/// A path as git writes it: in quotes, with escapes, if it is not plain text.
pub(crate) fn quote(prefix: &str, path: &Path) -> String {
    let names: Vec<&[u8]> = path.iter().map(|name| name.as_encoded_bytes()).collect();
    let names = if path.has_root() {
        &names[1..]
    } else {
        &names[..]
    };
    let root = if path.has_root() && prefix.is_empty() {
        "/"
    } else {
        prefix
    };
    let text = [root.as_bytes(), &names.join(&b'/')].concat();
    match text.to_str() {
        Ok(plain) if !plain.contains(|c| is_deceptive(c) || matches!(c, '"' | '\\' | '\t')) => {
            plain.into()
        }
        _ => {
            let escape = |&byte: &u8| match byte {
                b'"' | b'\\' | b'\t' | b'\n' => byte.escape_ascii().to_string(),
                b' '..=b'~' => char::from(byte).into(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{}\"", text.iter().map(escape).collect::<String>())
        }
    }
}
