//! `-ls`

use std::cell::Cell;

use vbash_kernel::Timestamp;
use vbash_toolkit::accounts::name_of;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::mode;

use super::visit::Visit;
use crate::listing::attributes::{LISTED_TIME, is_device};

/// How far from now, in seconds, a time is shown with its hour rather than its year.
const RECENT: std::ops::RangeInclusive<i64> = -180 * 24 * 3600..=3600;

pub(super) struct LongLister {
    now: Timestamp,
    zone: TimeZone,
    /// Of the inode, the blocks, the links, the user, the group and the size. A wide value widens its column for good.
    widths: Cell<[usize; 6]>,
}

impl LongLister {
    pub(super) fn new(cx: &Context) -> Self {
        Self {
            now: cx.now(),
            zone: clock::zone(&cx.environment()),
            widths: Cell::new([9, 6, 3, 8, 8, 8]),
        }
    }

    pub(super) fn print(&self, file: &Visit, out: &Output) -> Result<()> {
        let Some(metadata) = file.metadata()? else {
            return Ok(());
        };
        let (major, minor) = metadata.device_number;
        let fields = [
            metadata.inode.to_string(),
            metadata.blocks.div_ceil(2).to_string(),
            metadata.links.to_string(),
            name_of(file.cx, metadata.uid).into(),
            name_of(file.cx, metadata.gid).into(),
            if is_device(metadata.kind) {
                format!("{major:3}, {minor:3}")
            } else {
                metadata.size.to_string()
            },
        ];
        let widths = std::array::from_fn(|at| self.widths.get()[at].max(fields[at].len()));
        self.widths.set(widths);
        let ([inode, blocks, links, user, group, size], [w0, w1, w2, w3, w4, w5]) =
            (fields, widths);
        let mode = mode::text(metadata.kind, metadata.mode);
        write!(
            out,
            "{inode:>w0$} {blocks:>w1$} {mode} {links:>w2$} {user:w3$} {group:w4$} {size:>w5$} "
        )?;
        let is_recent = RECENT.contains(&(metadata.modified.as_second() - self.now.as_second()));
        out.write(&clock::strftime(
            LISTED_TIME[usize::from(is_recent)],
            metadata.modified,
            &self.zone,
        )?)?;
        out.byte(b' ')?;
        print_escaped(file.path(), out)?;
        if let Some(target) = file.link_target()? {
            out.write(b" -> ")?;
            print_escaped(&target, out)?;
        }
        out.byte(b'\n')
    }
}

fn print_escaped(name: &[u8], out: &Output) -> Result<()> {
    name.iter()
        .try_for_each(|&byte| match b"\\\n\x08\r\t\x0c \"".find_byte(byte) {
            Some(index) => out.write(&[b'\\', b"\\nbrtf \""[index]]),
            None if byte.is_ascii_graphic() => out.byte(byte),
            None => write!(out, "\\{byte:03o}"),
        })
}
