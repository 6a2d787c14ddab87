//! Leaves the closing of descriptors to the kernel, where that is slow.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

/// Whoever closes a file last waits until it is freed, even as it exits. So `files` are sent to a
/// socket together with that socket itself, which the kernel's collector then frees.
pub(crate) fn close_in_background(files: Vec<impl AsFd>) {
    // If that fails, they are simply closed here.
    let _ = hand_to_collector(files);
}

fn hand_to_collector(files: Vec<impl AsFd>) -> io::Result<()> {
    let (sender, receiver) = UnixStream::pair()?;
    let mut descriptors = vec![receiver.as_raw_fd()];
    descriptors.extend(files.iter().map(|file| file.as_fd().as_raw_fd()));
    let rights = [ControlMessage::ScmRights(&descriptors)];
    sendmsg::<()>(
        sender.as_raw_fd(),
        &[IoSlice::new(b"x")],
        &rights,
        MsgFlags::empty(),
        None,
    )?;
    // The collector starts when a socket closes, so the sender goes last.
    drop(files);
    drop(receiver);
    Ok(())
}
