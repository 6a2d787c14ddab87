//! Changes as git would show them.

mod binary;
mod pairs;
mod stat;

use std::io::{self, Write};
use std::path::Path;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};

use self::pairs::{Blob, Pair};
use crate::DiffStyle;
use crate::changes::Review;
use crate::protected::is_dot_git;

const CONTEXT_LINES: usize = 3;
const BOLD: &str = "1";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";

pub(crate) fn write(
    reviews: &[Review<'_>],
    style: DiffStyle,
    out: &mut dyn Write,
) -> io::Result<()> {
    if style == DiffStyle::Stat {
        return stat::write(reviews, out);
    }
    let mut printer = Printer { out, style };
    for review in reviews {
        for pair in pairs::of(review)?
            .iter()
            .filter(|pair| !pair.label().iter().any(is_dot_git))
        {
            printer.pair(pair)?;
        }
    }
    Ok(())
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    style: DiffStyle,
}

impl Printer<'_> {
    fn line(&mut self, color: &str, pieces: &[&[u8]]) -> io::Result<()> {
        if self.style != DiffStyle::Colored {
            return pieces
                .iter()
                .chain([&&b"\n"[..]])
                .try_for_each(|piece| self.out.write_all(piece));
        }
        // A file's own escapes could hide its lines from the reviewer.
        let visible = |c: char| {
            if is_deceptive(c) {
                c.escape_debug().to_string()
            } else {
                c.to_string()
            }
        };
        writeln!(
            self.out,
            "\x1b[{color}m{}\x1b[m",
            pieces.concat().chars().map(visible).collect::<String>()
        )
    }

    fn header(&mut self, text: &str) -> io::Result<()> {
        self.line(BOLD, &[text.as_bytes()])
    }

    fn pair(&mut self, pair: &Pair<'_>) -> io::Result<()> {
        let Pair { old, new } = pair;
        let (old_label, new_label) = (
            old.as_ref().map_or(pair.label(), |old| old.label),
            pair.label(),
        );
        let (old_id, new_id) = (Blob::hex_id(old.as_ref())?, Blob::hex_id(new.as_ref())?);
        let modes = [old, new].map(|blob| blob.as_ref().map(Blob::git_mode));
        if old_id == new_id && modes[0] == modes[1] && old_label == new_label {
            return Ok(());
        }
        self.header(&format!(
            "diff --git {} {}",
            quote("a/", old_label),
            quote("b/", new_label)
        ))?;
        match modes {
            [None, Some(mode)] => self.header(&format!("new file mode {mode}"))?,
            [Some(mode), None] => self.header(&format!("deleted file mode {mode}"))?,
            [Some(old), Some(new)] if old != new => {
                self.header(&format!("old mode {old}"))?;
                self.header(&format!("new mode {new}"))?;
            }
            _ => {}
        }
        if old_label != new_label {
            self.header("similarity index 100%")?;
            self.header(&format!("rename from {}", quote("", old_label)))?;
            self.header(&format!("rename to {}", quote("", new_label)))?;
        }
        if old_id == new_id {
            return Ok(());
        }
        let is_binary = pair.is_binary()?;
        let digits = if is_binary && self.style == DiffStyle::Patch {
            old_id.len()
        } else {
            7
        };
        let mode = modes[0]
            .filter(|_| modes[0] == modes[1])
            .map(|mode| format!(" {mode}"))
            .unwrap_or_default();
        self.header(&format!(
            "index {}..{}{mode}",
            &old_id[..digits],
            &new_id[..digits]
        ))?;
        let name = |prefix, blob: &Option<Blob<'_>>| {
            blob.as_ref()
                .map_or("/dev/null".into(), |blob| quote(prefix, blob.label))
        };
        let names = [name("a/", old), name("b/", new)];
        match (is_binary, self.style) {
            (true, DiffStyle::Text | DiffStyle::Colored) => self.line(
                "",
                &[format!("Binary files {} and {} differ", names[0], names[1]).as_bytes()],
            ),
            (true, _) => binary::write(&pair.contents()?, self.out),
            (false, _) => self.text(&names, &pair.contents()?),
        }
    }

    fn text(&mut self, names: &[String; 2], contents: &[Vec<u8>; 2]) -> io::Result<()> {
        let ([old, new], edits) = compare(contents);
        let hunks = similar::group_diff_ops(edits, CONTEXT_LINES);
        for (sign, name) in ["---", "+++"]
            .iter()
            .zip(names)
            .filter(|_| !hunks.is_empty())
        {
            // The tab tells `patch` where a name with spaces ends.
            self.header(&format!(
                "{sign} {name}{}",
                if name.contains(' ') { "\t" } else { "" }
            ))?;
        }
        let (mut old_end, mut shift) = (0, 0);
        for hunk in &hunks {
            let count = |range: fn(&DiffOp) -> std::ops::Range<usize>| {
                hunk.iter().map(|edit| range(edit).len()).sum::<usize>()
            };
            let (old_count, new_count) = (count(DiffOp::old_range), count(DiffOp::new_range));
            let start = hunk
                .iter()
                .map(DiffOp::old_range)
                .find(|range| !range.is_empty())
                .map_or(old_end, |range| range.start);
            let ranges = format!(
                "@@ -{} +{} @@",
                range(start, old_count),
                range(start.saturating_add_signed(shift), new_count)
            );
            self.line(CYAN, &[ranges.as_bytes()])?;
            (old_end, shift) = (
                start + old_count,
                shift + new_count as isize - old_count as isize,
            );
            for edit in hunk {
                if matches!(edit, DiffOp::Equal { .. }) {
                    self.lines("", b" ", &old[edit.old_range()])?;
                } else {
                    self.lines(RED, b"-", &old[edit.old_range()])?;
                    self.lines(GREEN, b"+", &new[edit.new_range()])?;
                }
            }
        }
        Ok(())
    }

    fn lines(&mut self, color: &str, sign: &[u8], lines: &[&[u8]]) -> io::Result<()> {
        for line in lines {
            self.line(color, &[sign, line.strip_suffix(b"\n").unwrap_or(line)])?;
            if !line.ends_with(b"\n") {
                self.line("", &[b"\\ No newline at end of file"])?;
            }
        }
        Ok(())
    }
}

/// The lines of both sides, and the edits between them.
fn compare(contents: &[Vec<u8>; 2]) -> ([Vec<&[u8]>; 2], Vec<DiffOp>) {
    let lines = contents
        .each_ref()
        .map(|content| content.lines_with_terminator().collect::<Vec<_>>());
    // Past the deadline, the edits are still right, but may not be the fewest.
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(5);
    let edits = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &lines[0],
        &lines[1],
        Some(deadline),
    );
    (lines, edits)
}

fn range(start: usize, count: usize) -> String {
    match count {
        0 => format!("{start},0"),
        1 => format!("{}", start + 1),
        _ => format!("{},{count}", start + 1),
    }
}

/// Whether a terminal would act on it, or reorder the text around it.
fn is_deceptive(c: char) -> bool {
    c.is_control() && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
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
