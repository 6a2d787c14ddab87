//! Tells which masks commands have opened. Each is a file of its own in one watched folder.

use std::io::IoSlice;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use sandbox_core::Denial;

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
        // If that fails, it is simply closed here.
        let _ = close_in_background(self.events);
        self.read
    }
}

/// Whoever closes an inotify instance last waits some 10 ms for the kernel, even as it exits. So
/// it is sent to a socket together with that socket itself, which the kernel's collector then frees.
fn close_in_background(events: Inotify) -> std::io::Result<()> {
    let (sender, receiver) = UnixStream::pair()?;
    let descriptors = [events.as_fd().as_raw_fd(), receiver.as_raw_fd()];
    let rights = [ControlMessage::ScmRights(&descriptors)];
    sendmsg::<()>(
        sender.as_raw_fd(),
        &[IoSlice::new(b"x")],
        &rights,
        MsgFlags::empty(),
        None,
    )?;
    // The collector starts when a socket closes, so the sender goes last.
    drop(events);
    drop(receiver);
    Ok(())
}
