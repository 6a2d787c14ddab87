//! One listed file, and the order of many.

use std::cmp::Ordering;

use vbash_kernel::or_unwind;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::version::compare_versions;

use super::options::{Format, Settings, Sort};
use super::style::Style;
use crate::listing::attributes::Time;

pub(super) struct Entry {
    pub(super) name: Vec<u8>,
    pub(super) kind: Kind,
    /// `None` if it is not needed, or could not be read.
    pub(super) metadata: Option<Metadata>,
    pub(super) link: Option<Box<Link>>,
}

pub(super) struct Link {
    pub(super) target: Vec<u8>,
    /// `None` if the link leads nowhere.
    pub(super) metadata: Option<Metadata>,
}

impl Entry {
    pub(super) fn described(
        cx: &Context,
        name: Vec<u8>,
        path: &[u8],
        metadata: Metadata,
    ) -> Result<Self> {
        let target = if metadata.is_symlink() {
            cx.read_link(path).optional()?
        } else {
            None
        };
        let link = match target {
            Some(target) => Some(Box::new(Link {
                target,
                metadata: cx.stat(path).optional()?,
            })),
            None => None,
        };
        Ok(Self {
            name,
            kind: metadata.kind,
            metadata: Some(metadata),
            link,
        })
    }

    pub(super) fn add_to(self, entries: &mut Buffer<Self>) -> Result<()> {
        let link_bytes = self
            .link
            .as_ref()
            .map_or(0, |link| size_of::<Link>() + link.target.len());
        entries.hold(Lease::new(self.name.len() + link_bytes)?);
        entries.push(self)
    }

    pub(super) fn mode(&self) -> u32 {
        self.metadata.as_ref().map_or(0, |metadata| metadata.mode)
    }

    pub(super) fn target(&self) -> Option<&Metadata> {
        self.link.as_ref()?.metadata.as_ref()
    }

    fn leads_to_directory(&self) -> bool {
        self.kind == Kind::Directory || self.target().is_some_and(Metadata::is_dir)
    }

    fn extension(&self) -> &[u8] {
        self.name
            .rfind_byte(b'.')
            .map_or(b"", |dot| &self.name[dot..])
    }
}

/// Choosing a time sorts by it, unless the long format shows it.
pub(super) fn sort_key(settings: &Settings, style: &Style) -> Sort {
    let is_by_time = settings.time != Time::Modified && style.format != Format::Long;
    settings
        .sort
        .unwrap_or(if is_by_time { Sort::Time } else { Sort::Name })
}

pub(super) fn sort(entries: &mut [Entry], settings: &Settings, style: &Style) {
    let key = sort_key(settings, style);
    if key == Sort::None {
        return;
    }
    let size = |entry: &Entry| entry.metadata.as_ref().map_or(0, |metadata| metadata.size);
    let time = |entry: &Entry| {
        entry
            .metadata
            .as_ref()
            .and_then(|metadata| settings.time.of(metadata))
    };
    let width = |entry: &Entry| style.quoter.width(&style.quote(&entry.name));
    let group = |entry: &Entry| settings.directories_first && !entry.leads_to_directory();
    entries.sort_unstable_by(|a, b| {
        or_unwind(tick());
        let by_key = match key {
            Sort::Name | Sort::None => Ordering::Equal,
            Sort::Time => time(b).cmp(&time(a)),
            Sort::Size => size(b).cmp(&size(a)),
            Sort::Extension => a.extension().cmp(b.extension()),
            Sort::Version => compare_versions(&a.name, &b.name),
            Sort::Width => width(a).cmp(&width(b)),
        };
        let order = by_key.then_with(|| a.name.cmp(&b.name));
        group(a).cmp(&group(b)).then(if settings.reverse {
            order.reverse()
        } else {
            order
        })
    });
}
