//! The seccomp filter that holds each `execve` or `rename` until the caller has seen it.
#![allow(unsafe_code)]

use std::io::{IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use nix::errno::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use sandbox_core::Result;

use crate::Context;
use crate::process::Descriptors;
use crate::seccomp::{Filter, Verdict};

/// Where a new process that is to be watched has a socket to the caller. The calls to hold wait
/// there. It sends back an `errno`, with the filter's listener if that is 0.
const CHANNEL: RawFd = 245;

/// Has the process that is started with `descriptors` load a filter that holds `calls`. It gives
/// the socket for [`receive_listener`].
pub(super) fn request(calls: &[libc::c_long], descriptors: &mut Descriptors) -> Result<UnixStream> {
    let (mut channel, far_end) = UnixStream::pair().context("creating a socket")?;
    let numbers: Vec<u8> = calls.iter().flat_map(|call| call.to_ne_bytes()).collect();
    channel.write_all(&numbers).context("creating a socket")?;
    descriptors.insert(CHANNEL, far_end.into());
    Ok(channel)
}

/// The filter, ready for a new process to load.
pub(crate) struct ExecFilter {
    filter: Filter,
    /// A filter would keep such a launcher from gaining its rights.
    is_set_user_id: bool,
}

impl ExecFilter {
    /// `None` unless a [`ProgramWatch`](super::ProgramWatch) has put its socket in `descriptors`.
    pub(crate) fn plan(descriptors: &Descriptors, launcher: Option<&Path>) -> Result<Option<Self>> {
        let Some(channel) = descriptors.get(&CHANNEL) else {
            return Ok(None);
        };
        let mut numbers = [0; 128];
        let length = nix::unistd::read(channel, &mut numbers).context("planning a filter")?;
        let (numbers, _) = numbers[..length].as_chunks();
        let calls = numbers
            .iter()
            .map(|number| (libc::c_long::from_ne_bytes(*number), Vec::new()));
        let launcher = launcher.and_then(|path| path.metadata().ok());
        Ok(Some(Self {
            filter: Filter::new(calls, Verdict::Ask)?,
            is_set_user_id: launcher
                .is_some_and(|found| found.permissions().mode() & libc::S_ISUID != 0),
        }))
    }

    /// Loads it, or tells the caller why not. It makes system calls only.
    pub(crate) fn install(&self) {
        // SAFETY: `plan` saw this descriptor, and no other code in the new process uses it.
        let channel = unsafe { OwnedFd::from_raw_fd(CHANNEL) };
        let loaded = self.load();
        let errno = loaded.as_ref().err().map_or(0, |&errno| errno as i32);

        let listener = loaded.as_ref().map(|listener| [listener.as_fd()]);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if let Ok(listener) = &listener {
            control.push(SendAncillaryMessage::ScmRights(listener));
        }
        let errno = errno.to_ne_bytes();
        let message = [IoSlice::new(&errno)];
        // If it is lost, the filter has no listener, and so no program can start unseen.
        let _ = sendmsg(&channel, &message, &mut control, SendFlags::NOSIGNAL);
    }

    fn load(&self) -> nix::Result<OwnedFd> {
        if self.is_set_user_id {
            return Err(Errno::EPERM);
        }
        nix::sys::prctl::set_no_new_privs()?;
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // Without this flag of Linux 5.19, any signal can interrupt the wait.
        let steady = flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let listener = match self.filter.load(steady) {
            Err(Errno::EINVAL) => self.filter.load(flags)?,
            loaded => loaded?,
        };
        // SAFETY: the descriptor is new.
        Ok(unsafe { OwnedFd::from_raw_fd(listener) })
    }
}

/// Waits for the listener, or why there is none. `None` if the process ended first.
pub(super) fn receive_listener(channel: &UnixStream) -> Option<nix::Result<OwnedFd>> {
    let mut errno = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        let mut message = [IoSliceMut::new(&mut errno)];
        recvmsg(channel, &mut message, &mut control, RecvFlags::CMSG_CLOEXEC)
    });
    if received.ok()?.bytes == 0 {
        return None;
    }
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Some(listener.ok_or(Errno::from_raw(i32::from_ne_bytes(errno))))
}
