//! The calls of sockets, which all fail. The guest's Python code explains why before it gets here.

use vbash_kernel::{Errno, Result};

use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("socket", refuse),
    SystemCall::new("accept", refuse),
    SystemCall::new("accept4", refuse),
    SystemCall::new("bind", refuse),
    SystemCall::new("connect", refuse),
    SystemCall::new("getpeername", refuse),
    SystemCall::new("getsockname", refuse),
    SystemCall::new("getsockopt", refuse),
    SystemCall::new("listen", refuse),
    SystemCall::new("recv", refuse),
    SystemCall::new("recvfrom", refuse),
    SystemCall::new("send", refuse),
    SystemCall::new("sendto", refuse),
    SystemCall::new("setsockopt", refuse),
    SystemCall::new("shutdown", refuse),
    SystemCall::new("getaddrinfo", |_, _, _| Ok(LOOKUP_FAILED)),
];

/// `EAI_FAIL`.
const LOOKUP_FAILED: i64 = -4;

fn refuse(_: &mut System, _: &mut Memory, _: Arguments) -> Result<i64> {
    Err(Errno::Unsupported.into())
}
