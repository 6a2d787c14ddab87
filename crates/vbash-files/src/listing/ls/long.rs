//! The long format, and the numbers that any format may have before a name.

use std::borrow::Cow;
use std::fmt::Write as _;

use vbash_kernel::Timestamp;
use vbash_toolkit::accounts::name_of;
use vbash_toolkit::clock::strftime;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode;

use super::entry::Entry;
use super::options::Format;
use super::printer::{Printer, has_quotes};
use crate::listing::attributes::{is_device, is_recent};

/// The widest value of each field.
#[derive(Default)]
pub(super) struct Widths {
    inode: usize,
    blocks: usize,
    links: usize,
    owner: usize,
    group: usize,
    size: usize,
    minor: usize,
    major: usize,
    /// Some name has quotes, and the others are indented to match.
    pub(super) has_quotes: bool,
}

impl Printer<'_> {
    pub(super) fn measure(&self, entries: &[Entry]) -> Result<Widths> {
        let (style, mut widths) = (self.style, Widths::default());
        let widen = |width: &mut usize, to: usize| *width = to.max(*width);
        for entry in entries {
            tick()?;
            widths.has_quotes |=
                style.aligns_quotes() && has_quotes(&entry.name, &style.quote(&entry.name));
            let Some(file) = entry
                .metadata
                .as_ref()
                .filter(|_| style.format != Format::Commas)
            else {
                continue;
            };
            widen(&mut widths.inode, digits(file.inode));
            widen(&mut widths.blocks, self.blocks(file).len());
            widen(&mut widths.links, digits(file.links));
            widen(&mut widths.owner, self.owner(file.uid).chars().count());
            widen(&mut widths.group, self.owner(file.gid).chars().count());
            if is_device(file.kind) {
                widen(&mut widths.major, digits(file.device_number.0.into()));
                widen(&mut widths.minor, digits(file.device_number.1.into()));
                widen(&mut widths.size, widths.major + 2 + widths.minor);
            } else {
                widen(&mut widths.size, style.size_unit.show(file.size).len());
            }
        }
        Ok(widths)
    }

    /// What `-i`, `-s` and `-Z` put first.
    pub(super) fn numbers(&self, entry: &Entry, widths: &Widths) -> String {
        let mut text = String::new();
        if self.settings.inode {
            push_field(
                &mut text,
                entry.metadata.as_ref().map(|file| file.inode),
                widths.inode,
            );
        }
        if self.settings.blocks {
            push_field(
                &mut text,
                entry.metadata.as_ref().map(|file| self.blocks(file)),
                widths.blocks,
            );
        }
        if self.settings.context && self.style.format != Format::Long {
            text += "? ";
        }
        text
    }

    pub(super) fn long_line(
        &mut self,
        directory: &[u8],
        entry: &Entry,
        widths: &Widths,
    ) -> Result<()> {
        tick()?;
        self.start_normal_color()?;
        self.start_line()?;
        let line_start = self.written.get();
        self.put(self.fields(entry, widths))?;
        self.time(entry)?;
        self.put(" ")?;
        self.name(directory, entry, widths, self.written.get() - line_start)?;
        let (kind, mode) = match &entry.link {
            Some(link) => {
                let color = self
                    .style
                    .colors
                    .as_ref()
                    .and_then(|colors| match &link.metadata {
                        // The target's own color is used only when some setting has it looked at.
                        _ if !colors.has("or")
                            && !colors.has("mi")
                            && self.mark(Kind::Symlink, 0).is_none() =>
                        {
                            None
                        }
                        Some(target) => colors.of(&link.target, target.kind, target.mode, 1),
                        None => colors.get(if colors.has("mi") { "mi" } else { "or" }),
                    });
                self.put(" -> ")?;
                let quoted = self.style.quote(&link.target);
                self.colored(
                    [directory, &entry.name],
                    &quoted,
                    color,
                    self.written.get() - line_start,
                )?;
                let target = link
                    .metadata
                    .as_ref()
                    .filter(|_| self.mark(Kind::Symlink, 0).is_some());
                target.map_or((Kind::File, 0), |target| (target.kind, target.mode))
            }
            None if entry.kind == Kind::Symlink => (Kind::File, 0),
            None => (entry.kind, entry.mode()),
        };
        self.put(self.mark(kind, mode).as_slice())?;
        self.end_line()
    }

    /// Everything before the time.
    fn fields(&self, entry: &Entry, widths: &Widths) -> String {
        let (settings, file) = (self.settings, entry.metadata.as_ref());
        let mut text = self.numbers(entry, widths);
        let permissions = mode::text(entry.kind, entry.mode());
        text.extend(
            permissions
                .chars()
                .enumerate()
                .map(|(at, c)| if at > 0 && file.is_none() { '?' } else { c }),
        );
        text.push(' ');
        push_field(&mut text, file.map(|file| file.links), widths.links);
        let (user, group) = (
            (file.map(|file| file.uid), widths.owner),
            (file.map(|file| file.gid), widths.group),
        );
        for (is_shown, (id, width)) in [
            (!settings.no_owner, user),
            (!settings.no_group, group),
            (settings.author, user),
        ] {
            match id {
                _ if !is_shown => {}
                Some(id) if settings.numeric_ids => push_field(&mut text, Some(id), width),
                _ => {
                    _ = write!(
                        text,
                        "{:width$} ",
                        id.map_or("?".into(), |id| self.owner(id))
                    )
                }
            }
        }
        if settings.context {
            text += "? ";
        }
        let size = file.map(|file| match file.device_number {
            (major, minor) if is_device(file.kind) => format!("{major}, {minor:0$}", widths.minor),
            _ => self.style.size_unit.show(file.size),
        });
        push_field(&mut text, size, widths.size);
        text
    }

    fn time(&self, entry: &Entry) -> Result<()> {
        let (formats, zone) = (&self.style.time_formats, &self.style.zone);
        match entry
            .metadata
            .as_ref()
            .and_then(|file| self.settings.time.of(file))
        {
            Some(time) => self.put(&*strftime(
                &formats[usize::from(is_recent(time, self.cx.now()))],
                time,
                zone,
            )?),
            None => {
                self.put(
                    " ".repeat(
                        strftime(&formats[0], Timestamp::UNIX_EPOCH, zone)?
                            .len()
                            .saturating_sub(1),
                    ),
                )?;
                self.put("?")
            }
        }
    }

    fn blocks(&self, file: &Metadata) -> String {
        self.style.block_unit.show(file.blocks.saturating_mul(512))
    }

    fn owner(&self, id: u32) -> Cow<'_, str> {
        if self.settings.numeric_ids {
            id.to_string().into()
        } else {
            name_of(self.cx, id)
        }
    }
}

fn digits(number: u64) -> usize {
    number.max(1).ilog10() as usize + 1
}

/// Adds a value on the right of its column, or `?` if it is not known.
fn push_field(text: &mut String, value: Option<impl std::fmt::Display>, width: usize) {
    _ = match value {
        Some(value) => write!(text, "{value:>width$} "),
        None => write!(text, "{:>width$} ", '?'),
    };
}
