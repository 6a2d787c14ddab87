//! Moving the references after a fetch, and reporting each.

use unicode_width::UnicodeWidthStr;

use super::plan::{Item, Role};
use super::{FETCH_HEAD, Settings};
use crate::commands::exchange::REFLOG_ACTION;
use crate::commands::exchange::reachable::commit_behind;
use crate::lock::Lock;
use crate::prelude::*;
use crate::refs::without_category;

const MIN_NAME_WIDTH: usize = 10;
/// What a line of 80 columns leaves for its two names.
const ROOM_FOR_NAMES: usize = 55;

pub struct Updater<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    url: Vec<u8>,
    has_shown_url: bool,
    name_width: usize,
}

/// What happens to one reference.
struct Verdict {
    flag: char,
    summary: String,
    remark: &'static str,
    /// What its log says, if it moves.
    reason: Option<&'static str>,
}

impl Verdict {
    fn stays(flag: char, summary: &str, remark: &'static str) -> Self {
        Self {
            flag,
            summary: summary.into(),
            remark,
            reason: None,
        }
    }

    fn moves(flag: char, summary: &str, reason: &'static str) -> Self {
        Self {
            reason: Some(reason),
            ..Self::stays(flag, summary, "")
        }
    }
}

fn width(name: &[u8]) -> usize {
    without_category(name).to_str_lossy().width()
}

impl<'a> Updater<'a> {
    pub fn new(repo: &'a Repo<'a>, settings: &'a Settings, url: Vec<u8>) -> Self {
        Self {
            repo,
            settings,
            url,
            has_shown_url: false,
            name_width: MIN_NAME_WIDTH,
        }
    }

    pub fn prune(&mut self, name: &[u8]) -> Result<()> {
        if !self.settings.is_dry_run {
            self.repo.refs.delete(name)?;
        }
        self.report(&Verdict::stays('-', "[deleted]", ""), b"(none)", name)
    }

    pub fn store(&mut self, items: &mut [Item]) -> Result<()> {
        for item in items.iter_mut() {
            if item.role == Role::Merge && commit_behind(&self.repo.store, item.id)?.is_none() {
                item.role = Role::NotForMerge;
            }
            self.make_room_for(item)?;
        }
        sort_by(items, |a, b| a.role.cmp(&b.role))?;
        if self.settings.writes_fetch_head() {
            self.append_to_fetch_head(items)?;
        }
        for item in items.iter() {
            match &item.destination {
                Some(destination) => self.update(item, destination)?,
                None if self.settings.skips_fetch_head => {}
                None => {
                    let kind = category(&item.name).unwrap_or("branch");
                    let verdict = Verdict::stays('*', kind, "");
                    self.report(&verdict, &item.name, FETCH_HEAD.as_bytes())?;
                }
            }
        }
        Ok(())
    }

    fn make_room_for(&mut self, item: &Item) -> Result<()> {
        if let Some(destination) = &item.destination
            && width(&item.name) + width(destination) < ROOM_FOR_NAMES
            && (self.settings.is_verbose || self.repo.refs.get(destination)? != Some(item.id))
        {
            self.name_width = self.name_width.max(width(&item.name));
        }
        Ok(())
    }

    fn append_to_fetch_head(&self, items: &[Item]) -> Result<()> {
        let path = self.repo.git_path(FETCH_HEAD);
        let lock = Lock::take(self.repo.cx, &path)?;
        let mut text = self
            .repo
            .cx
            .read_file(&path)
            .or_absent()?
            .unwrap_or_default();
        for item in items {
            tick()?;
            let mark = match item.role {
                Role::Merge => "",
                Role::NotForMerge | Role::FollowedTag => "not-for-merge",
                Role::Unlisted => continue,
            };
            let source = match category(&item.name) {
                Some(kind) => bytes![kind, " '", without_category(&item.name), "' of "],
                None if item.name == b"HEAD" => Vec::new(),
                None => bytes!["'", item.name, "' of "],
            };
            let start = format!("{}\t{mark}\t", item.id);
            text.extend_from_slice(&bytes![start, source, self.url, "\n"])?;
        }
        lock.commit(&text)
    }

    fn update(&mut self, item: &Item, destination: &[u8]) -> Result<()> {
        let old = self.repo.refs.get(destination)?;
        let mut verdict = self.judge(item, destination, old)?;
        if let Some(reason) = verdict.reason
            && !self.settings.is_dry_run
        {
            match self.write(item, destination, old, reason) {
                Ok(()) => {}
                Err(Error::Stopped) => return Err(Error::Stopped),
                Err(error) => {
                    self.repo.note(format!("error: {error}"))?;
                    verdict.flag = '!';
                    verdict.remark = "unable to update local ref";
                }
            }
        }
        match verdict.flag {
            '=' if !self.settings.is_verbose => return Ok(()),
            '!' => self.repo.cx.set_status(1),
            _ => {}
        }
        self.report(&verdict, &item.name, destination)
    }

    fn write(&self, item: &Item, destination: &[u8], old: Option<Id>, reason: &str) -> Result<()> {
        if destination.starts_with(b"refs/heads/") {
            self.repo.store.read_as(item.id, ObjectKind::Commit)?;
        }
        let action = self.repo.cx.var(REFLOG_ACTION).unwrap_or(b"fetch".into());
        let message = bytes![action, ": ", reason];
        self.repo.update_ref(destination, old, item.id, &message)
    }

    fn judge(&self, item: &Item, destination: &[u8], old: Option<Id>) -> Result<Verdict> {
        let repo = self.repo;
        let is_forced = item.is_forced || self.settings.is_forced;
        let Some(old) = old else {
            return Ok(new_reference(&item.name));
        };
        if old == item.id {
            return Ok(Verdict::stays('=', "[up to date]", ""));
        }
        if destination.starts_with(b"refs/tags/") {
            return Ok(match is_forced {
                true => Verdict::moves('t', "[tag update]", "updating tag"),
                false => Verdict::stays('!', "[rejected]", "would clobber existing tag"),
            });
        }
        let from = commit_behind(&repo.store, old)?;
        let Some((from, to)) = from.zip(commit_behind(&repo.store, item.id)?) else {
            return Ok(new_reference(&item.name));
        };
        let range = |dots| Ok::<_, Error>(repo.short(from)? + dots + &repo.short(to)?);
        Ok(if repo.is_ancestor(from, to)? {
            Verdict::moves(' ', &range("..")?, "fast-forward")
        } else if is_forced {
            Verdict {
                remark: "forced update",
                ..Verdict::moves('+', &range("...")?, "forced-update")
            }
        } else {
            Verdict::stays('!', "[rejected]", "non-fast-forward")
        })
    }

    fn report(&mut self, verdict: &Verdict, source: &[u8], destination: &[u8]) -> Result<()> {
        if self.settings.is_quiet && verdict.flag != '!' {
            return Ok(());
        }
        if !self.has_shown_url {
            self.has_shown_url = true;
            self.repo.note(bytes!["From ", self.url])?;
        }
        let summary_width = 2 * self.repo.default_abbrev()? + 3;
        let start = format!(" {} {:summary_width$} ", verdict.flag, verdict.summary);
        let padding = " ".repeat(self.name_width.saturating_sub(width(source)));
        let remark = match verdict.remark {
            "" => String::new(),
            remark => format!("  ({remark})"),
        };
        let names = bytes![
            without_category(source),
            padding,
            " -> ",
            without_category(destination)
        ];
        self.repo.note(bytes![start, names, remark])
    }
}

fn new_reference(name: &[u8]) -> Verdict {
    match category(name) {
        Some("tag") => Verdict::moves('*', "[new tag]", "storing tag"),
        Some("branch") => Verdict::moves('*', "[new branch]", "storing head"),
        _ => Verdict::moves('*', "[new ref]", "storing ref"),
    }
}

fn category(name: &[u8]) -> Option<&'static str> {
    let (folder, _) = name.strip_prefix(b"refs/")?.split_once_str("/")?;
    match folder {
        b"heads" => Some("branch"),
        b"tags" => Some("tag"),
        b"remotes" => Some("remote-tracking branch"),
        _ => None,
    }
}
