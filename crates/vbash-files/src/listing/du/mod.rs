//! `du`

mod options;

use hashbrown::HashSet;
use vbash_kernel::Timestamp;
use vbash_toolkit::clock;
use vbash_toolkit::framework::listed_files;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};
use vbash_toolkit::walk::{Follow, Step, Walk};

use self::options::{OPTIONS, Settings};
use super::attributes::{FULL_ISO, LONG_ISO};
use super::units::Unit;

pub(super) static DU: Tool<Settings> = Tool::new(
    "du",
    "[OPTION]... [FILE]...",
    "Sum up the space that files take",
    OPTIONS,
    run,
);

fn run(cx: &Context, mut settings: Settings, operands: Operands) -> Result<()> {
    match (settings.summarizes, settings.max_depth) {
        (true, _) if settings.shows_files => {
            return Err(Error::usage("cannot both summarize and show all entries"));
        }
        (true, Some(0)) => cx.warn("warning: summarizing is the same as using --max-depth=0")?,
        (true, Some(depth)) => {
            return Err(Error::usage(format_args!(
                "warning: summarizing conflicts with --max-depth={depth}"
            )));
        }
        (true, None) => settings.max_depth = Some(0),
        (false, _) => {}
    }
    if settings.counts_inodes && settings.is_apparent {
        cx.warn("warning: options --apparent-size and -b are ineffective with --inodes")?;
    }
    let roots = match &settings.list {
        Some(list) => listed_files(cx, list, &operands)?,
        None => Buffer::adopt(if operands.is_empty() {
            vec![b".".into()]
        } else {
            operands
        })?,
    };
    let mut counter = Counter::new(cx, &settings, roots.len() > 1)?;
    let mut total = Usage::default();
    for (root, number) in roots.iter().zip(1..) {
        match &root[..] {
            b"" => {
                let place = settings
                    .list
                    .as_ref()
                    .map(|list| format!("{}:{number}: ", quote_if_needed(list)));
                let place = place.unwrap_or_default();
                cx.report(Error::new(format_args!(
                    "{place}invalid zero-length file name"
                )))?
            }
            b"-" if settings.list.as_deref() == Some(b"-") => cx.report(Error::new(
                "when reading file names from stdin, no file name of '-' allowed",
            ))?,
            root => total.add(counter.tree(root)?),
        }
    }
    if settings.has_total {
        counter.print(total, b"total")
    } else {
        Ok(())
    }
}

/// `TIME_STYLE` is written for `ls`, which has more styles, and a second format for recent files.
fn inherited_time_style(cx: &Context) -> Option<Vec<u8>> {
    let style = cx.var("TIME_STYLE")?;
    match style.strip_prefix(b"posix-").unwrap_or(&style) {
        b"locale" => None,
        style => style.split_str("\n").next().map(<[u8]>::to_vec),
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    amount: u64,
    latest: Option<Timestamp>,
}

impl Usage {
    fn add(&mut self, other: Self) {
        *self = Self {
            amount: self.amount.saturating_add(other.amount),
            latest: self.latest.max(other.latest),
        };
    }
}

struct Counter<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    unit: Unit,
    time_format: Vec<u8>,
    excluded: Buffer<Pattern>,
    /// Whether a file with one name can be met twice.
    may_meet_again: bool,
    seen: HashSet<(u64, u64)>,
    lease: Lease,
}

impl<'a> Counter<'a> {
    fn new(cx: &'a Context<'a>, settings: &'a Settings, has_many_roots: bool) -> Result<Self> {
        let (options, mut excluded) = (
            glob::Options {
                utf8: cx.is_utf8(),
                ..Default::default()
            },
            Buffer::new(),
        );
        settings
            .excluded
            .iter()
            .try_for_each(|pattern| excluded.push(Pattern::new(pattern, options)?))?;
        for name in &settings.exclusion_files {
            let text = cx
                .input(name)
                .and_then(|mut input| input.read_all())
                .context(|| quote_if_needed(name))?;
            text.lines().try_for_each(|line| {
                excluded.push(Pattern::new(line.trim_ascii_end(), options)?)
            })?;
        }
        let unit = match settings
            .unit
            .clone()
            .unwrap_or_else(|| Unit::for_usage(cx, "DU_BLOCK_SIZE"))
        {
            Unit::Blocks(..) if settings.counts_inodes => Unit::BYTES,
            unit => unit,
        };
        let style = settings
            .time_style
            .clone()
            .or_else(|| inherited_time_style(cx))
            .filter(|_| settings.time.is_some());
        let styles: [(_, &[u8]); 3] = [
            ("full-iso", FULL_ISO),
            ("long-iso", LONG_ISO),
            ("iso", b"%Y-%m-%d"),
        ];
        let time_format = match style.as_deref() {
            Some([b'+', format @ ..]) => format.into(),
            style => choose("time style", style.unwrap_or(b"long-iso"), &styles)?.into(),
        };
        let may_meet_again = has_many_roots || settings.follow == Follow::Always;
        Ok(Self {
            cx,
            settings,
            unit,
            time_format,
            excluded,
            may_meet_again,
            seen: HashSet::new(),
            lease: Lease::default(),
        })
    }

    fn tree(&mut self, root: &[u8]) -> Result<Usage> {
        let (cx, settings) = (self.cx, self.settings);
        let mut walk = Walk::new(cx, root, settings.follow)
            .deep()
            .listing_ahead()
            .with_one_final_slash();
        // The usage of each directory that is being walked, without and with its subdirectories.
        let mut open: Buffer<[Usage; 2]> = Buffer::new();
        let (mut total, mut device) = (Usage::default(), None);
        while let Some(step) = walk.step()? {
            let complain = |failure, error: Error| {
                cx.report(error.context(format_args!("{failure} {}", quote(walk.path()))))
            };
            let [own, whole] = match step {
                Step::Loop(_) => continue,
                Step::Inaccessible(_) if self.is_excluded(walk.path())? => continue,
                Step::Inaccessible(errno) => {
                    complain("cannot access", errno.into())?;
                    continue;
                }
                Step::Visit => {
                    let usage = match walk.metadata() {
                        _ if self.is_excluded(walk.path())? => None,
                        Ok(_) if walk.is_dangling() => {
                            cx.report(Error::new(format_args!(
                                "cannot access {}",
                                quote(walk.path())
                            )))?;
                            None
                        }
                        Ok(file)
                            if settings.stays_on_device
                                && *device.get_or_insert(file.device) != file.device =>
                        {
                            None
                        }
                        Ok(file) => self.usage(&file)?,
                        Err(error) => complain("cannot access", error).map(|()| None)?,
                    };
                    match usage {
                        Some(usage) if walk.kind() != Kind::Directory => [usage; 2],
                        Some(usage) => {
                            open.push([usage; 2])?;
                            continue;
                        }
                        None => {
                            walk.prune();
                            continue;
                        }
                    }
                }
                Step::Leave => open.pop().unwrap_or_default(),
                Step::Unreadable(errno) => {
                    complain("cannot read directory", errno.into())?;
                    open.pop().unwrap_or_default()
                }
            };
            let is_file = step == Step::Visit;
            match open.last_mut() {
                Some([parents_own, parents_whole]) => {
                    parents_own.add(if is_file { own } else { Usage::default() });
                    parents_whole.add(whole);
                }
                None => total = whole,
            }
            let shown = if settings.separates_directories {
                own
            } else {
                whole
            };
            if self.is_listed(shown, is_file, walk.depth()) {
                self.print(shown, walk.path())?;
            }
        }
        Ok(total)
    }

    fn is_excluded(&self, path: &[u8]) -> Result<bool> {
        for pattern in self.excluded.iter() {
            if pattern.matches_tail(path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `None` for a file that has been counted.
    fn usage(&mut self, file: &Metadata) -> Result<Option<Usage>> {
        if !self.settings.counts_links && (self.may_meet_again || !file.is_dir() && file.links > 1)
        {
            self.lease.grow(4 * size_of::<(u64, u64)>())?;
            if !self.seen.insert((file.device, file.inode)) {
                return Ok(None);
            }
        }
        let amount = match self.settings {
            Settings {
                counts_inodes: true,
                ..
            } => 1,
            Settings {
                is_apparent: true, ..
            } => file.size,
            _ => file.blocks.saturating_mul(512),
        };
        Ok(Some(Usage {
            amount,
            latest: self.settings.time.and_then(|time| time.of(file)),
        }))
    }

    fn is_listed(&self, usage: Usage, is_file: bool, depth: usize) -> bool {
        let (settings, amount) = (self.settings, i128::from(usage.amount));
        let passes = if settings.threshold < 0 {
            amount <= -settings.threshold
        } else {
            amount >= settings.threshold
        };
        passes
            && (depth == 0
                || (!is_file || settings.shows_files)
                    && settings.max_depth.is_none_or(|most| depth <= most))
    }

    fn print(&self, usage: Usage, name: &[u8]) -> Result<()> {
        let out = &self.cx.out;
        write!(out, "{}\t", self.unit.show(usage.amount))?;
        if let Some(time) = usage.latest {
            out.write(&clock::strftime(
                &self.time_format,
                time,
                &clock::zone(&self.cx.environment()),
            )?)?;
            out.byte(b'\t')?;
        }
        out.write(name)?;
        out.byte(if self.settings.ends_with_nul {
            0
        } else {
            b'\n'
        })
    }
}
