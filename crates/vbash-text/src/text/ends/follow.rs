//! `tail --follow`

use std::io::SeekFrom;
use std::time::Duration;

use vbash_kernel::{Errno, Interest, Pid, Signal};
use vbash_toolkit::framework::prelude::*;

use super::Headers;

/// Looking is cheap here, and the real tail is told of changes at once.
const USUAL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Following {
    /// `None` does not follow.
    pub(super) by_name: Option<bool>,
    pub(super) retries: bool,
    pub(super) pid: Option<Pid>,
    pub(super) interval: Option<Duration>,
}

pub(super) struct Watched<'a> {
    pub(super) name: &'a [u8],
    pub(super) file: Option<File>,
}

pub(super) fn follow(
    cx: &Context,
    following: &Following,
    mut watched: Vec<Watched<'_>>,
    mut headers: Headers,
) -> Result<()> {
    let is_stream = |entry: &Watched| {
        entry
            .file
            .as_ref()
            .is_some_and(|file| !file.metadata().is_ok_and(|metadata| metadata.is_file()))
    };
    watched.retain(|entry| !is_stream(entry));
    let mut last_shown = watched.iter().rposition(|entry| entry.file.is_some());
    while !watched.is_empty() {
        let is_last_look = following
            .pid
            .map(|pid| cx.kill(pid, None).optional())
            .transpose()?
            == Some(None);
        for (index, entry) in watched.iter_mut().enumerate() {
            if entry.has_grown(cx)? && last_shown.replace(index) != Some(index) {
                headers.print(entry.name, &cx.out)?;
            }
            entry
                .file
                .iter()
                .try_for_each(|file| Input::new(file.clone()).copy_to(&cx.out).map(drop))?;
            if following.by_name == Some(true) || entry.file.is_none() && entry.name != b"-" {
                entry.reopen(cx)?;
            }
        }
        if is_last_look {
            break;
        }
        if !following.retries && watched.iter().all(|entry| entry.file.is_none()) {
            return Err(Error::new("no files remaining"));
        }
        cx.out.flush()?;
        wait_while_read(cx, following.interval.unwrap_or(USUAL_INTERVAL))?;
    }
    Ok(())
}

/// Waits, but ends as a write would once nobody reads the output, since no write may ever come.
fn wait_while_read(cx: &Context, interval: Duration) -> Result<()> {
    let output = [(cx.fd(1)?, Interest::default())];
    if cx.poll(&output, Some(interval))?[0].broken {
        cx.kill(cx.pid(), Some(Signal::PIPE))?;
        return Err(Error::from(Errno::BrokenPipe).context("write error"));
    }
    Ok(())
}

impl Watched<'_> {
    fn has_grown(&self, cx: &Context) -> Result<bool> {
        let Some(file) = &self.file else {
            return Ok(false);
        };
        let size = file.metadata()?.size;
        if size < file.position()? {
            cx.warn(format_args!(
                "{}: file truncated",
                quote_if_needed(self.name)
            ))?;
            file.seek(SeekFrom::Start(0))?;
        }
        Ok(size > file.position()?)
    }

    /// Moves on to whatever file has the name now.
    fn reopen(&mut self, cx: &Context) -> Result<()> {
        let named = cx.stat(self.name).optional()?.filter(Metadata::is_file);
        let news = match (&named, self.file.as_ref().map(File::metadata).transpose()?) {
            (None, None) => return Ok(()),
            (Some(named), Some(open)) if named.is_same_file(&open) => return Ok(()),
            (Some(_), Some(_)) => "has been replaced;  following new file",
            (Some(_), None) => "has appeared;  following new file",
            (None, Some(_)) => "has become inaccessible: No such file or directory",
        };
        self.file = if named.is_some() {
            cx.open(self.name, Open::READ).optional()?
        } else {
            None
        };
        cx.warn(format_args!("{} {news}", quote(self.name)))
    }
}
