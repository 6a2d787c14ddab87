//! Tells which masks commands have opened. Each is a file of its own in one watched folder.

use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use sandbox_core::Denial;

use crate::closing::close_in_background;

/// Enough for a full queue, of 16,384 events by default.
const MOST_BATCHES: usize = 256;

pub(super) struct Reads {
    events: Inotify,
    /// What to report for each mask, by its name in the folder. Each is taken once.
    unread: Vec<Option<Denial>>,
    /// The same, with none taken.
    all: Vec<Option<Denial>>,
    read: Vec<Denial>,
}

impl Reads {
    pub(super) fn watch(store: &OwnedFd, unread: Vec<Option<Denial>>) -> nix::Result<Self> {
        let events = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
        let folder = format!("/proc/self/fd/{}", store.as_raw_fd());
        // An empty file is never read from, only opened.
        events.add_watch(folder.as_str(), AddWatchFlags::IN_OPEN)?;
        Ok(Self {
            events,
            all: unread.clone(),
            unread,
            read: Vec::new(),
        })
    }

    /// Empties the kernel's queue, which has a limit.
    pub(super) fn collect(&mut self) {
        // A command that opens masks without end must not keep the caller here.
        for _ in 0..MOST_BATCHES {
            let Ok(events) = self.events.read_events() else {
                return;
            };
            for name in events.into_iter().filter_map(|event| event.name) {
                let index: Option<usize> = name.to_str().and_then(|name| name.parse().ok());
                let denial = index.and_then(|index| self.unread.get_mut(index)?.take());
                if self.read.len() < Denial::MOST_KEPT {
                    self.read.extend(denial);
                }
            }
        }
    }

    /// The masks that were opened since this was last asked.
    pub(super) fn take(&mut self) -> Vec<Denial> {
        self.collect();
        std::mem::take(&mut self.read)
    }

    pub(super) fn report_anew(&mut self) {
        self.unread.clone_from(&self.all);
    }

    pub(super) fn finish(mut self) -> Vec<Denial> {
        self.collect();
        // Whoever closes an inotify instance last waits some 10 ms for the kernel.
        close_in_background(vec![self.events]);
        self.read
    }
}
