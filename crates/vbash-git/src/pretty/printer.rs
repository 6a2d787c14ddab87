//! Writes one commit in a layout.

use std::cell::OnceCell;

use vbash_toolkit::regex::Regex;

use super::color::{Color, Palette};
use super::decorations::Decorations;
use super::{Layout, Mailmap, Style, date, width};
use crate::object::{Signature, Time, first_paragraph, header, split_message};
use crate::prelude::*;
use crate::refs::LogEntry;
use crate::revision::{Filter, Step};

/// A commit in the place where it is shown.
pub struct Shown<'a> {
    pub step: &'a Step,
    /// The name of a log, and a position and the entry in it.
    pub logged: Option<(&'a [u8], usize, &'a LogEntry)>,
    /// The parent that a merge is compared with.
    pub against: Option<Id>,
}

impl<'a> Shown<'a> {
    pub fn of(step: &'a Step) -> Self {
        Self {
            step,
            logged: None,
            against: None,
        }
    }
}

pub struct Printer<'a> {
    pub(super) repo: &'a Repo<'a>,
    pub style: Style,
    pub layout: Layout,
    pub(super) mailmap: Mailmap,
    pub(super) palette: Palette<'a>,
    pub commit_color: Color,
    /// The columns that a graph takes in front of each line. The graph then holds the commit's mark.
    pub(super) margin: usize,
    /// What selected the commits, and the colour for what it matches.
    highlights: (Filter, Color),
    decorations: OnceCell<Decorations>,
    /// The references that hold notes, with their trees.
    pub(super) notes: Vec<(Vec<u8>, Id)>,
}

impl<'a> Printer<'a> {
    pub fn new(repo: &'a Repo<'a>, mut style: Style) -> Result<Self> {
        let mut layout = style.layout.clone().unwrap_or_default().resolve(repo)?;
        if let Some(name) = &style.date {
            date::format(repo.cx, Time::default(), name)?;
        }
        if layout == Layout::Reference {
            style.date.get_or_insert(b"short".into());
            layout = Layout::named(b"%C(auto)%h (%s, %ad)")?;
        }
        let palette = Palette::new(repo, "diff", style.color)?;
        Ok(Self {
            repo,
            layout,
            mailmap: Mailmap::load(repo)?,
            palette,
            commit_color: palette.get("diff.commit", "yellow")?,
            margin: 0,
            highlights: Default::default(),
            decorations: OnceCell::new(),
            notes: super::notes::trees(repo, &style.notes)?,
            style,
        })
    }

    /// Colours what the patterns of `--author`, `--committer` and `--grep` match.
    pub fn highlight(&mut self, mut filter: Filter, inverts_messages: bool) -> Result<()> {
        if inverts_messages {
            filter.messages.clear();
        }
        let usual = self
            .repo
            .config
            .get("color.grep.match")
            .unwrap_or(b"bold red")
            .to_str_lossy();
        self.highlights = (filter, self.palette.get("grep.matchselected", &usual)?);
        Ok(())
    }

    fn highlighted(&self, patterns: &[Regex], text: &[u8]) -> Result<Buffer> {
        let mut painted = Buffer::new();
        let mut shown = 0;
        while self.palette.is_on && !patterns.is_empty() {
            let found = patterns
                .iter()
                .map(|regex| regex.find_at(text, shown))
                .collect::<Result<Vec<_>>>()?;
            let Some(first) = found
                .into_iter()
                .flatten()
                .min_by_key(|found| found.start)
                .filter(|first| !first.is_empty())
            else {
                break;
            };
            painted.extend_from_slice(&bytes![
                text[shown..first.start],
                self.highlights.1.tint(&text[first.clone()])
            ])?;
            shown = first.end;
        }
        painted.extend_from_slice(&text[shown..])?;
        Ok(painted)
    }

    pub(super) fn short(&self, id: Id) -> Result<String> {
        self.repo.abbreviate(id, self.style.abbrev)
    }

    pub fn date(&self, time: Time) -> Result<Vec<u8>> {
        date::format(
            self.repo.cx,
            time,
            self.style.date.as_deref().unwrap_or_default(),
        )
    }

    /// The names that point at a commit, between `around`, if there are any.
    pub(super) fn names(&self, id: Id, around: [&str; 2], is_colored: bool) -> Result<Vec<u8>> {
        let decorations = match self.decorations.get() {
            Some(loaded) => loaded,
            None => {
                let loaded = Decorations::load(self.repo, &self.style.decorating)?;
                self.decorations.get_or_init(|| loaded)
            }
        };
        let mut palette = self.palette;
        palette.is_on &= is_colored;
        decorations.of(
            id,
            self.style.decoration.as_deref() == Some(b"full"),
            around,
            palette,
        )
    }

    /// Such as `HEAD@{2}`.
    pub(super) fn selector(
        &self,
        name: &[u8],
        position: usize,
        entry: &LogEntry,
    ) -> Result<Vec<u8>> {
        let inside = if self.style.date.is_some() {
            self.date(entry.who.time)?
        } else {
            position.to_string().into()
        };
        Ok(bytes![name, "@{", inside, "}"])
    }

    /// What tells a commit's side, or that it is a boundary or has an equivalent.
    pub fn mark(&self, step: &Step) -> Option<u8> {
        step.mark(self.style.marks_sides, self.style.marks_equivalents)
    }

    /// The ids that start a commit's first line.
    pub fn ids(&self, step: &Step) -> Result<String> {
        let parents = step.parents.iter().filter(|_| self.style.shows_parents);
        let ids = [&step.commit.id]
            .into_iter()
            .chain(parents)
            .map(|&id| self.id(id))
            .collect::<Result<Vec<_>>>()?;
        Ok(ids.join(" "))
    }

    fn id(&self, id: Id) -> Result<String> {
        if self.style.abbreviates == Some(true) {
            self.short(id)
        } else {
            Ok(id.to_string())
        }
    }

    pub fn render(&self, shown: &Shown) -> Result<Buffer> {
        let commit = &shown.step.commit;
        let Some(encoding) =
            header(&commit.data, "encoding").and_then(encoding_rs::Encoding::for_label)
        else {
            return self.render_text(shown);
        };
        let _decoding = Lease::new(3 * commit.data.len())?;
        let data = Buffer::adopt(
            encoding
                .decode_without_bom_handling(&commit.data)
                .0
                .into_owned()
                .into(),
        )?;
        let step = Step {
            commit: Rc::new(Commit::parse(commit.id, Rc::new(data))?),
            ..shown.step.clone()
        };
        self.render_text(&Shown {
            step: &step,
            ..*shown
        })
    }

    fn render_text(&self, shown: &Shown) -> Result<Buffer> {
        let commit = &shown.step.commit;
        if self.style.checks_signatures {
            super::placeholders::require_unsigned(commit)?;
        }
        match &self.layout {
            Layout::Custom { template, .. } => return self.expand(template, shown),
            Layout::Email | Layout::Mboxrd => return self.mail(commit),
            _ => {}
        }
        let mut text = Buffer::adopt(self.title(shown)?)?;
        let logged = match shown.logged {
            Some((name, position, entry)) => Some((self.selector(name, position, entry)?, entry)),
            None => None,
        };
        text.extend_from_slice(&match (&self.layout, logged) {
            (Layout::OneLine, Some((selector, entry))) => {
                bytes![" ", selector, ": ", entry.message]
            }
            (Layout::OneLine, None) => bytes![" ", commit.subject()],
            (_, Some((selector, entry))) => bytes![
                "\nReflog: ",
                selector,
                " (",
                entry.who.person(),
                ")\nReflog message: ",
                entry.message,
                "\n"
            ],
            (_, None) => b"\n".to_vec(),
        })?;
        if self.layout != Layout::OneLine {
            text.extend_from_slice(&self.headers(shown.step)?)?;
            self.append_message(commit, &mut text)?;
        }
        self.append_notes(commit.id, &mut text)?;
        Ok(text)
    }

    /// The start of the first line: the commit's id, and the names that point at it.
    fn title(&self, shown: &Shown) -> Result<Vec<u8>> {
        let step = shown.step;
        let mut ids = Vec::new();
        if self.layout != Layout::OneLine {
            ids.extend(b"commit ");
        }
        if let Some(mark) = self.mark(step).filter(|_| self.margin == 0) {
            ids.extend([mark, b' ']);
        }
        ids.extend(self.ids(step)?.bytes());
        if let Some(parent) = shown.against {
            ids.extend(format!(" (from {})", self.id(parent)?).bytes());
        }
        let mut title = self.commit_color.paint(ids);
        if self.style.shows_source {
            title.extend(bytes!["\t", step.source]);
        }
        let is_decorated = match self.style.decoration.as_deref() {
            None | Some(b"auto") => self.repo.prints_to_terminal(),
            Some(form) => !matches!(form, b"no" | b"false" | b"off" | b"0"),
        };
        if is_decorated {
            title.extend(self.names(step.commit.id, [" (", ")"], true)?);
        }
        Ok(title)
    }

    /// A person under the proper name, if the mailmap is in use.
    pub(super) fn proper(&self, who: Signature) -> Signature {
        if self.style.uses_mailmap == Some(true) {
            self.mailmap.apply(who)
        } else {
            who
        }
    }

    fn headers(
        &self,
        Step {
            commit, parents, ..
        }: &Step,
    ) -> Result<Vec<u8>> {
        let author = self.proper(commit.author());
        let people = match self.layout {
            Layout::Raw => return Ok(split_message(&commit.data).0.to_vec()),
            Layout::Full | Layout::Fuller => {
                bytes![
                    self.person("Author", &author)?,
                    self.person("Commit", &self.proper(commit.committer()))?
                ]
            }
            _ => self.person("Author", &author)?,
        };
        if parents.len() < 2 {
            return Ok(people);
        }
        Ok(bytes![
            "Merge: ",
            parents
                .iter()
                .map(|&id| self.short(id))
                .collect::<Result<Vec<_>>>()?
                .join(" "),
            "\n",
            people
        ])
    }

    /// A person's lines, with the date if the layout has dates.
    pub fn person(&self, role: &str, who: &Signature) -> Result<Vec<u8>> {
        let patterns = match role {
            "Author" => &self.highlights.0.authors[..],
            "Commit" => &self.highlights.0.committers,
            _ => &[],
        };
        let person = self.highlighted(patterns, &who.person())?;
        Ok(match self.layout {
            Layout::OneLine => Vec::new(),
            Layout::Medium => bytes![role, ": ", person, "\nDate:   ", self.date(who.time)?, "\n"],
            Layout::Fuller => bytes![
                role,
                ":     ",
                person,
                "\n",
                role,
                "Date: ",
                self.date(who.time)?,
                "\n"
            ],
            _ => bytes![role, ": ", person, "\n"],
        })
    }

    fn append_message(&self, commit: &Commit, text: &mut Buffer) -> Result<()> {
        let (whole, paragraph) = (commit.message(), first_paragraph(commit.message()));
        let message = if self.layout == Layout::Short {
            &whole[paragraph]
        } else {
            &whole[paragraph.start..]
        }
        .trim_ascii_end();
        if message.is_empty() {
            return Ok(());
        }
        let usual = if matches!(self.layout, Layout::Short | Layout::Raw) {
            0
        } else {
            8
        };
        text.push(b'\n')?;
        append_indented(
            &self.highlighted(&self.highlights.0.messages, message)?,
            self.style.tab_width.unwrap_or(usual),
            text,
        )
    }
}

/// With a `tab_width` of 0, tabs stay.
pub(super) fn append_indented(lines: &[u8], tab_width: usize, text: &mut Buffer) -> Result<()> {
    for line in lines.lines().map(<[u8]>::trim_ascii_end) {
        text.extend_from_slice(b"    ")?;
        for piece in line.split_inclusive(|&byte| byte == b'\t') {
            tick()?;
            match piece.strip_suffix(b"\t").filter(|_| tab_width > 0) {
                Some(before) => {
                    text.extend_from_slice(before)?;
                    text.resize(text.len() + tab_width - width(before) % tab_width, b' ')?;
                }
                None => text.extend_from_slice(piece)?,
            }
        }
        text.push(b'\n')?;
    }
    Ok(())
}
