//! Names members, or describes them as `ls -l` would.

use tar::EntryType;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode;

use super::member::{Account, Member, escaped};
use super::settings::{Operation, Settings};

pub(super) struct Lister<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    verbosity: u8,
    /// Standard output may be taken by the archive, or by the members.
    uses_stderr: bool,
    zone: TimeZone,
    /// The columns for owner and size, and for the time. They only grow.
    widths: (usize, usize),
}

impl<'a> Lister<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, operation: Operation) -> Self {
        Self {
            cx,
            settings,
            verbosity: settings
                .verbosity
                .saturating_add((operation == Operation::List).into()),
            uses_stderr: settings.to_stdout
                || operation == Operation::Create && settings.archive() == b"-",
            zone: if settings.utc {
                TimeZone::UTC
            } else {
                clock::zone(&cx.environment())
            },
            widths: (19, 0),
        }
    }

    pub(super) fn show(&mut self, member: &Member, name: &[u8]) -> Result<()> {
        let line = match (self.verbosity, member.kind) {
            (0, _) => return Ok(()),
            (1, _) => escaped(name),
            (_, EntryType::Symlink) => {
                format!(
                    "{} {} -> {}",
                    self.columns(member)?,
                    escaped(name),
                    escaped(&member.link)
                )
            }
            (_, EntryType::Link) => {
                format!(
                    "{} {} link to {}",
                    self.columns(member)?,
                    escaped(name),
                    escaped(&member.link)
                )
            }
            _ => format!("{} {}", self.columns(member)?, escaped(name)),
        };
        if self.uses_stderr {
            self.cx.write_stderr((line + "\n").as_bytes())
        } else {
            self.cx.out.line(line.as_bytes())
        }
    }

    fn columns(&mut self, member: &Member) -> Result<String> {
        let letter = if member.kind == EntryType::Link {
            'h'
        } else {
            mode::kind_letter(member.file_kind())
        };
        let account = |Account { name, id }: &Account| {
            if name.is_empty() || self.settings.numeric_owner {
                id.to_string()
            } else {
                name[..name.len().min(256)].to_str_lossy().into()
            }
        };
        let owner = format!("{}/{}", account(&member.user), account(&member.group));
        let size = match member.kind {
            EntryType::Char | EntryType::Block => {
                format!("{},{}", member.device.0, member.device.1)
            }
            _ => member.size.to_string(),
        };
        let time = self.time(member)?;
        self.widths = (
            self.widths.0.max(owner.len() + 1 + size.len()),
            self.widths.1.max(time.len()),
        );
        let (size_width, time_width) = (self.widths.0 - owner.len() - 1, self.widths.1);
        Ok(format!(
            "{letter}{} {owner} {size:>size_width$} {time:time_width$}",
            mode::permissions_text(member.mode)
        ))
    }

    fn time(&self, member: &Member) -> Result<String> {
        let format: &[u8] = if self.settings.full_time {
            b"%F %T.%N"
        } else {
            b"%F %R"
        };
        let text = clock::strftime(format, member.modified, &self.zone)?;
        let text = text.to_str_lossy();
        Ok(if self.settings.full_time {
            text.trim_end_matches('0').trim_end_matches('.')
        } else {
            &text
        }
        .into())
    }
}
