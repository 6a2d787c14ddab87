//! `git log -g`: where references have been.

use vbash_toolkit::regex::{Options, Regex, Syntax};

use super::Settings;
use crate::prelude::*;
use crate::pretty::History;
use crate::revision::{Filter, Selection, Step, unknown_argument};

/// The entries of the tips' logs, newest first.
pub fn show(
    repo: &Repo,
    history: &mut History,
    selection: &Selection,
    settings: &Settings,
) -> Result<()> {
    let options = &settings.walk;
    let mut logs = Vec::new();
    for tip in &selection.tips {
        // `main@{2}` starts the log at that entry.
        let numbered = tip
            .name
            .strip_suffix(b"}")
            .and_then(|rest| rest.rsplit_once_str("@{"));
        let (name, start) = numbered
            .and_then(|(name, start)| Some((name, number::<usize>(start)?)))
            .unwrap_or((&tip.name, 0));
        let full = repo
            .full_name(name)?
            .ok_or_else(|| unknown_argument(name))?;
        logs.push((name, start, repo.refs.log(&full)?));
    }
    let filter = Filter::new(repo, options)?;
    let flags = Options {
        ignore_case: options.ignores_case,
        ..Options::new(Syntax::Basic, repo.cx.is_utf8())
    };
    let messages = Regex::any_of(settings.log_patterns.iter().map(Vec::as_slice), flags)?;
    let mut skipped = 0;
    let mut left = options.max_count.unwrap_or(usize::MAX);
    while left > 0 {
        tick_bytes(16 * logs.len())?;
        let open = logs
            .iter_mut()
            .filter(|(_, position, entries)| *position < entries.len());
        let Some((name, next, entries)) = open.min_by_key(|(_, position, entries)| {
            std::cmp::Reverse(entries[*position].who.time.seconds)
        }) else {
            break;
        };
        let position = *next;
        *next += 1;
        let entry = &entries[position];
        if entry.new.is_null()
            || !settings.log_patterns.is_empty() && !messages.is_match(&entry.message)?
        {
            continue;
        }
        let commit = repo.commit(entry.new)?;
        let is_recent = filter
            .since
            .is_none_or(|since| entry.who.time.seconds >= since);
        if !is_recent || !filter.accepts(options, &commit, commit.parents.len())? {
            continue;
        }
        if skipped < options.skip {
            skipped += 1;
        } else {
            left -= usize::from(history.show(&Step::of(commit), Some((name, position, entry)))?);
        }
    }
    Ok(())
}
