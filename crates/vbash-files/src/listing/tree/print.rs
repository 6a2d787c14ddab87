//! Prints a tree as text, JSON or XML.

use vbash_toolkit::accounts::name_of;
use vbash_toolkit::format::json_string;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::{clock, mode};

use super::Node;
use super::options::{Form, Order, Settings, Unprintable};
use crate::listing::attributes::{LISTED_TIME, Time, is_recent, type_mark};
use crate::listing::colors::Colors;

/// Before an entry, before the last one, and below an entry that is not the last.
const UNICODE_LINES: [&str; 3] = ["├── ", "└── ", "│\u{a0}\u{a0} "];
const ASCII_LINES: [&str; 3] = ["|-- ", "`-- ", "|   "];

pub(super) struct Printer<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    out: &'a Output,
    lines: [&'static str; 3],
    colors: Option<Colors>,
    directories: u64,
    files: u64,
    size: u64,
}

/// One fact about a file: its key, its text, and the columns that it fills. Numbers stand on the right.
struct Field(&'static str, String, usize, bool);

impl<'a> Printer<'a> {
    pub(super) fn start(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        out: &'a Output,
    ) -> Result<Self> {
        let names_utf8 =
            |name: &Vec<u8>| matches!(&name.to_ascii_lowercase()[..], b"utf-8" | b"utf8");
        let lines = if settings.charset.as_ref().map_or(cx.is_utf8(), names_utf8) {
            UNICODE_LINES
        } else {
            ASCII_LINES
        };
        let has_color = cx.var("TERM").is_some() && settings.has_color.unwrap_or(out.is_terminal());
        let colors = if has_color {
            Colors::parse(&cx.var("LS_COLORS").unwrap_or_default())?.ok()
        } else {
            None
        };
        let printer = Self {
            cx,
            settings,
            out,
            lines,
            colors,
            directories: 0,
            files: 0,
            size: 0,
        };
        match settings.form {
            Form::Text => {}
            Form::Json => printer.row(0, "[")?,
            Form::Xml => printer
                .row(0, r#"<?xml version="1.0" encoding="UTF-8"?>"#)
                .and(printer.row(0, "<tree>"))?,
        }
        Ok(printer)
    }

    pub(super) fn root(&mut self, root: &Node, is_last: bool) -> Result<()> {
        self.directories +=
            u64::from(root.is_dir && (root.remark.is_some() || !root.children.is_empty()));
        self.files += u64::from(!root.is_dir && root.metadata.is_some());
        self.size = self.size.saturating_add(root.size);
        self.node(root, &root.name, &mut Vec::new(), is_last)
    }

    /// `trail` tells, for the node and each directory above it but the root, whether it is the last of its siblings.
    fn node(
        &mut self,
        node: &Node,
        path: &[u8],
        trail: &mut Vec<bool>,
        is_last: bool,
    ) -> Result<()> {
        let _path = tick().and_then(|()| Lease::new(path.len()))?;
        let (depth, name) = (
            trail.len() + 1,
            if self.settings.shows_paths {
                path
            } else {
                &node.name
            },
        );
        match self.settings.form {
            Form::Text => self.text(node, name, trail)?,
            Form::Json => self.open_json(node, name, depth)?,
            Form::Xml => self.open_xml(node, name, depth)?,
        }
        let has_children = !node.children.is_empty();
        if has_children && self.settings.form != Form::Text {
            self.row(0, "")?;
        }
        for (index, child) in node.children.iter().enumerate() {
            *(if child.is_dir {
                &mut self.directories
            } else {
                &mut self.files
            }) += 1;
            let is_last = index + 1 == node.children.len();
            trail.push(is_last);
            self.node(child, &path::join(path, &child.name), trail, is_last)?;
            trail.pop();
        }
        let depth = if has_children { depth } else { 0 };
        match self.settings.form {
            Form::Text => Ok(()),
            Form::Json => self.row(
                depth,
                &[
                    if has_children { "]}" } else { "}" },
                    if is_last { "" } else { "," },
                ]
                .concat(),
            ),
            Form::Xml => self.row(depth, &format!("</{}>", type_name(node))),
        }
    }

    fn indent(&self, depth: usize) -> Result<()> {
        self.out
            .repeat(b' ', if self.settings.is_flat { 0 } else { 2 * depth })
    }

    fn row(&self, depth: usize, text: &str) -> Result<()> {
        self.indent(depth)?;
        write!(
            self.out,
            "{text}{}",
            if self.settings.is_flat { "" } else { "\n" }
        )
    }

    fn text(&self, node: &Node, name: &[u8], trail: &[bool]) -> Result<()> {
        let mut lines = String::new();
        if let Some((&is_last, above)) = trail.split_last().filter(|_| !self.settings.is_flat) {
            lines.extend(
                above
                    .iter()
                    .map(|&was_last| if was_last { "    " } else { self.lines[2] }),
            );
            lines += self.lines[usize::from(is_last)];
        }
        let pad = |Field(_, text, width, is_number)| {
            if is_number {
                format!("{text:>width$}")
            } else {
                format!("{text:width$}")
            }
        };
        let fields: Vec<_> = self.fields(node)?.into_iter().map(pad).collect();
        let facts = if fields.is_empty() {
            String::new()
        } else {
            format!("[{}]  ", fields.join(" "))
        };
        self.out.write(
            if self.settings.metadata_first {
                facts + &lines
            } else {
                lines + &facts
            }
            .as_bytes(),
        )?;
        self.name(name, node.metadata.as_ref())?;
        if let Some((target, file)) = &node.link {
            self.out
                .write(b" -> ")
                .and_then(|()| self.name(target, file.as_ref()))?;
        }
        node.remark
            .iter()
            .try_for_each(|remark| write!(self.out, "  [{remark}]"))?;
        self.out.byte(b'\n')
    }

    fn name(&self, name: &[u8], file: Option<&Metadata>) -> Result<()> {
        let (settings, is_text) = (self.settings, self.cx.is_utf8() && name.is_utf8());
        let mut shown = Vec::new();
        for (index, &byte) in name.iter().enumerate() {
            let escape = b"\x07\x08\t\n\x0b\x0c\r\\ "
                .find_byte(byte)
                .filter(|_| !(is_text || byte == b' ' && settings.quotes));
            match (settings.unprintable, escape) {
                (Unprintable::Kept, _) => shown.push(name[index]),
                (_, Some(index)) => shown.extend([b'\\', b"abtnvfr\\ "[index]]),
                (Unprintable::Hidden, _) if byte.is_ascii_control() => shown.push(b'?'),
                (Unprintable::Escaped, _)
                    if byte.is_ascii_control() || !is_text && !byte.is_ascii() =>
                {
                    shown.extend(format!("\\{byte:03o}").bytes())
                }
                _ => shown.push(byte),
            }
        }
        if settings.quotes {
            shown = [b"\"", &shown[..], b"\""].concat();
        }
        if let (Some(colors), Some(file)) = (&self.colors, file) {
            shown = colors.paint(&shown, name, file);
        }
        let marked = file.filter(|file| {
            settings.marks_types && !settings.only_directories && !file.is_symlink()
        });
        shown.extend(marked.and_then(|file| type_mark(file.kind, file.mode)));
        self.out.write(&shown)
    }

    fn fields(&self, node: &Node) -> Result<Vec<Field>> {
        let (cx, settings, mut fields) = (self.cx, self.settings, Vec::new());
        let Some(file) = &node.metadata else {
            return Ok(fields);
        };
        let mut add =
            |is_shown: bool, field: &dyn Fn() -> Field| fields.extend(is_shown.then(field));
        add(settings.shows_inodes, &|| {
            Field("inode", file.inode.to_string(), 7, true)
        });
        add(settings.shows_devices, &|| {
            Field("dev", file.device.to_string(), 3, true)
        });
        add(settings.shows_modes && settings.form != Form::Text, &|| {
            Field("mode", format!("{:04o}", file.mode), 0, false)
        });
        add(settings.shows_modes, &|| {
            Field("prot", mode::text(file.kind, file.mode), 0, false)
        });
        add(settings.shows_users, &|| {
            Field("user", name_of(cx, file.uid).into(), 8, false)
        });
        add(settings.shows_groups, &|| {
            Field("group", name_of(cx, file.gid).into(), 8, false)
        });
        add(settings.shows_sizes, &|| self.size(node.size));
        if settings.shows_times || settings.time_format.is_some() {
            let time = if settings.order == Order::Time(Time::Changed) {
                file.changed
            } else {
                file.modified
            };
            let format = settings
                .time_format
                .as_deref()
                .unwrap_or(LISTED_TIME[usize::from(is_recent(time, cx.now()))]);
            let text = clock::strftime(format, time, &clock::zone(&cx.environment()))?;
            fields.push(Field("time", text.to_str_lossy().into(), 0, false));
        }
        Ok(fields)
    }

    fn size(&self, size: u64) -> Field {
        let Some(base) = self.settings.size_base else {
            return Field("size", size.to_string(), 11, true);
        };
        let power = size.checked_ilog(base).unwrap_or(0) as usize;
        let scaled = size as f64 / (base as f64).powi(power as i32);
        let unit = if power == 1 && base == 1000 {
            "k"
        } else {
            ["", "K", "M", "G", "T", "P", "E"][power]
        };
        let decimals = usize::from(power > 0 && scaled < 10.0);
        Field(
            "size",
            format!("{:>4}", format!("{scaled:.decimals$}{unit}")),
            4,
            false,
        )
    }

    /// The node's keys and values, and whether each is a number.
    fn attributes(&self, node: &Node, name: &[u8]) -> Result<Vec<(&'static str, Vec<u8>, bool)>> {
        let mut all = vec![("name", name.to_vec(), false)];
        all.extend(
            node.link
                .as_ref()
                .map(|(target, _)| ("target", target.clone(), false)),
        );
        all.extend(
            self.fields(node)?
                .into_iter()
                .map(|Field(key, text, _, is_number)| (key, text.trim().into(), is_number)),
        );
        all.extend(
            node.remark
                .as_deref()
                .map(|remark| ("error", remark.into(), false)),
        );
        Ok(all)
    }

    fn open_json(&self, node: &Node, name: &[u8], depth: usize) -> Result<()> {
        self.indent(depth)?;
        write!(self.out, r#"{{"type":"{}""#, type_name(node))?;
        for (key, value, is_number) in self.attributes(node, name)? {
            write!(self.out, r#","{key}":"#)?;
            if is_number {
                self.out.write(&value)?
            } else {
                self.out.write(&json_string(&value)?)?
            }
        }
        self.out.write(if node.children.is_empty() {
            b""
        } else {
            br#","contents":["#
        })
    }

    fn open_xml(&self, node: &Node, name: &[u8], depth: usize) -> Result<()> {
        self.indent(depth)?;
        write!(self.out, "<{}", type_name(node))?;
        for (key, value, _) in self.attributes(node, name)? {
            let value = value
                .replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("\"", "&quot;");
            self.out
                .write(&[b" ", key.as_bytes(), b"=\"", &value, b"\""].concat())?;
        }
        self.out.byte(b'>')
    }

    pub(super) fn finish(self) -> Result<()> {
        let settings = self.settings;
        let counts = [
            settings.sums_sizes.then_some(("size", self.size)),
            Some(("directories", self.directories)),
            (!settings.only_directories).then_some(("files", self.files)),
        ];
        let mut counts = counts.into_iter().flatten();
        match settings.form {
            Form::Text if settings.no_report => return Ok(()),
            Form::Text => return self.out.line(self.report().as_bytes()),
            Form::Json if settings.no_report => self.row(0, "")?,
            Form::Json => {
                let counts: String = counts
                    .map(|(key, count)| format!(r#","{key}":{count}"#))
                    .collect();
                self.row(0, ",")
                    .and(self.row(1, &format!(r#"{{"type":"report"{counts}}}"#)))?
            }
            Form::Xml if settings.no_report => {}
            Form::Xml => {
                self.row(1, "<report>")?;
                counts
                    .try_for_each(|(key, count)| self.row(2, &format!("<{key}>{count}</{key}>")))?;
                self.row(1, "</report>")?
            }
        }
        self.out.line(if settings.form == Form::Json {
            b"]"
        } else {
            b"</tree>"
        })
    }

    fn report(&self) -> String {
        let counted = |count: u64, one: &str, many: &str| {
            format!("{count} {}", if count == 1 { one } else { many })
        };
        let mut report = String::from("\n");
        if self.settings.sums_sizes {
            let Field(_, size, width, is_in_bytes) = self.size(self.size);
            report += &format!(
                " {size:>width$}{} used in ",
                if is_in_bytes { " bytes" } else { "" }
            );
        }
        report += &counted(self.directories, "directory", "directories");
        if !self.settings.only_directories {
            report += &format!(", {}", counted(self.files, "file", "files"));
        }
        report
    }
}

fn type_name(node: &Node) -> &'static str {
    match node.metadata.as_ref().map(|file| file.kind) {
        Some(Kind::Symlink) => "link",
        Some(Kind::Fifo) => "fifo",
        Some(Kind::Socket) => "socket",
        Some(Kind::CharDevice) => "char",
        Some(Kind::BlockDevice) => "block",
        _ if node.is_dir => "directory",
        _ => "file",
    }
}
