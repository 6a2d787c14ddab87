//! Replacing a piece of text, without disturbing a file's line endings or byte order mark.

use super::text;

/// It is held in memory, several times over.
pub(super) const LARGEST_FILE: usize = 16 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";
const MOST_LINES_NAMED: usize = 10;

pub(super) struct Edit<'a> {
    pub old: &'a str,
    pub new: &'a str,
    pub replaces_all: bool,
}

pub(super) struct Edited {
    pub text: String,
    /// Such as `2 matches, at lines 3, 7`.
    pub places: String,
}

impl Edit<'_> {
    /// The error tells the model what to change.
    pub(super) fn apply(mut self, file: &str) -> Result<Edited, String> {
        let body = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
        let mark = &file[..file.len() - body.len()];
        // The model may have copied the mark along with the first line.
        if let Some(old) = self.old.strip_prefix(mark) {
            self.old = old;
            self.new = self.new.strip_prefix(mark).unwrap_or(self.new);
        }
        if self.old.is_empty() {
            return Err("old_text is empty; to write a whole file, use write_file".into());
        }
        if self.old == self.new {
            return Err("old_text and new_text are the same".into());
        }

        // A model that spells out a carriage return means exactly what it wrote.
        let view = if self.old.contains('\r') {
            View::exact(body)
        } else {
            View::with_line_feeds(body)
        };
        let starts = self.find(&view.text)?;
        Ok(Edited {
            text: self.replace(mark, body, &view, &starts)?,
            places: places(&view.text, &starts),
        })
    }

    /// Where each match starts.
    fn find(&self, text: &str) -> Result<Vec<usize>, String> {
        let mut starts: Vec<usize> = text.match_indices(self.old).map(|(at, _)| at).collect();
        let Some(&first) = starts.first() else {
            return Err(format!("old_text was not found; {}", self.hint(text)));
        };
        if self.replaces_all {
            return Ok(starts);
        }
        // A second match may overlap the first.
        if starts.len() == 1 {
            let next = first + self.old.chars().next().map_or(1, char::len_utf8);
            starts.extend(text[next..].find(self.old).map(|at| next + at));
        }
        if starts.len() > 1 {
            return Err(format!(
                "old_text has {}; add the text around the one that you mean, or set replace_all",
                places(text, &starts)
            ));
        }
        Ok(starts)
    }

    fn hint(&self, text: &str) -> String {
        let squeezed = without_spacing(text);
        let wanted = without_spacing(self.old.trim());
        if !wanted.is_empty()
            && let Some(at) = squeezed.find(&wanted)
        {
            let line = line_at(&squeezed, at);
            return format!("the text at line {line} differs from it only in white space");
        }
        if !self.new.trim().is_empty()
            && let Some(at) = text.find(self.new)
        {
            let line = line_at(text, at);
            return format!("new_text is at line {line} already, so read the file again");
        }
        if let Some((first_line, _)) = wanted.split_once('\n')
            && let Some(at) = squeezed.find(first_line)
        {
            let line = line_at(&squeezed, at);
            return format!("its first line is at line {line}, but what follows differs");
        }
        "read the file again, and copy the text exactly".into()
    }

    fn replace(
        &self,
        mark: &str,
        body: &str,
        view: &View,
        starts: &[usize],
    ) -> Result<String, String> {
        let with_crlf = self.new.replace("\r\n", "\n").replace('\n', "\r\n");
        let mut text = String::from(mark);
        let mut copied = 0;
        let mut line_end = view.line_end_near(starts[0]);
        for &start in starts {
            // Looking once for each line keeps a file of one long line fast.
            if line_end.searched_to < start {
                line_end = view.line_end_near(start);
            }
            text += &body[copied..view.position_in_file(start)];
            text += if line_end.is_crlf {
                &with_crlf
            } else {
                self.new
            };
            copied = view.position_in_file(start + self.old.len());

            if text.len() + (body.len() - copied) > LARGEST_FILE {
                return Err(format!("it would have more than {LARGEST_FILE} bytes"));
            }
        }
        text += &body[copied..];
        Ok(text)
    }
}

/// A file's text, as it is searched.
struct View {
    text: String,
    /// The positions in `text` of the line feeds that lost a carriage return, in order.
    shortened: Vec<usize>,
}

struct LineEnd {
    is_crlf: bool,
    searched_to: usize,
}

impl View {
    fn exact(file: &str) -> Self {
        Self {
            text: file.into(),
            shortened: Vec::new(),
        }
    }

    fn with_line_feeds(file: &str) -> Self {
        let ends = file.match_indices("\r\n").enumerate();
        Self {
            text: file.replace("\r\n", "\n"),
            shortened: ends.map(|(earlier, (at, _))| at - earlier).collect(),
        }
    }

    fn position_in_file(&self, position: usize) -> usize {
        position + self.shortened.partition_point(|&end| end < position)
    }

    /// How the line at `position` ends. A last line with no end goes by the one before.
    fn line_end_near(&self, position: usize) -> LineEnd {
        let next = self.text[position..].find('\n').map(|at| position + at);
        let nearest = next.or_else(|| self.text.rfind('\n'));
        LineEnd {
            is_crlf: nearest.is_some_and(|end| self.shortened.binary_search(&end).is_ok()),
            searched_to: next.unwrap_or(usize::MAX),
        }
    }
}

fn without_spacing(text: &str) -> String {
    text.replace([' ', '\t', '\r', '\u{a0}'], "")
}

fn line_at(text: &str, position: usize) -> usize {
    bytecount::count(&text.as_bytes()[..position], b'\n') + 1
}

fn places(text: &str, starts: &[usize]) -> String {
    let named = starts.iter().take(MOST_LINES_NAMED);
    let lines = text::list(named.map(|&start| line_at(text, start)));
    match starts.len() {
        1 => format!("1 match, at line {lines}"),
        count if count <= MOST_LINES_NAMED => format!("{count} matches, at lines {lines}"),
        count => format!("{count} matches, the first at lines {lines}"),
    }
}
