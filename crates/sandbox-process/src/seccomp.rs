//! The system calls that no sandboxed command gets.

use std::collections::BTreeMap;
use std::os::fd::RawFd;

use nix::errno::Errno;
use sandbox_core::{Error, Result};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

/// A test of the low 32 bits of an argument, which are all that the kernel reads of an `int`.
#[derive(Clone, Copy)]
pub enum Argument {
    /// The argument at this index has this value.
    Is(u8, i32),
    /// It has another value.
    IsNot(u8, i32),
    /// Its bits under the mask, which comes first, have this value.
    Masked(u8, i32, i32),
}

/// A system call, with tests that must all hold. Without tests, every use of the call matches.
pub type Rule = (libc::c_long, Vec<Argument>);

/// What happens to a call that matches.
#[derive(Clone, Copy)]
pub enum Verdict {
    /// It fails with this `errno`.
    Fail(i32),
    /// It waits for a supervisor's answer.
    Ask,
}

/// Whether this process runs under [`Filter::shared`], and so inside a sandbox.
#[allow(unsafe_code)]
pub fn is_in_force() -> bool {
    // SAFETY: there is no such descriptor, so the kernel fails the call before it reads anything.
    let outcome = unsafe { libc::ioctl(-1, libc::TIOCSTI, 0) };
    Errno::result(outcome) == Err(Errno::ENOSYS)
}

/// A compiled filter.
#[derive(Clone, Debug)]
pub struct Filter(BpfProgram);

impl Filter {
    /// The filter of both backends. Its calls fail as on a kernel that lacks them, which programs cope with.
    pub fn shared() -> Result<Self> {
        use Argument::{Is, IsNot, Masked};
        let whole = [
            // Its operations bypass seccomp.
            libc::SYS_io_uring_setup,
            // Keyrings hold the user's secrets, and have no namespace.
            libc::SYS_add_key,
            libc::SYS_keyctl,
            libc::SYS_request_key,
            // Much kernel code, and little use in a build.
            libc::SYS_bpf,
            libc::SYS_perf_event_open,
            libc::SYS_userfaultfd,
            libc::SYS_syslog,
            // Its flags are out of a filter's sight. The C library falls back on `clone`.
            libc::SYS_clone3,
        ];
        let families = [
            libc::AF_UNIX,
            libc::AF_INET,
            libc::AF_INET6,
            libc::AF_NETLINK,
        ];
        let new_user_namespace = Masked(0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER);
        let partial = [
            // Both type into the user's terminal.
            (libc::SYS_ioctl, vec![Is(1, libc::TIOCSTI as i32)]),
            (libc::SYS_ioctl, vec![Is(1, libc::TIOCLINUX as i32)]),
            (
                libc::SYS_socket,
                families.map(|family| IsNot(0, family)).to_vec(),
            ),
            (libc::SYS_clone, vec![new_user_namespace]),
            (libc::SYS_unshare, vec![new_user_namespace]),
        ];
        Self::new(
            whole
                .map(|call| (call, Vec::new()))
                .into_iter()
                .chain(partial),
            Verdict::Fail(libc::ENOSYS),
        )
    }

    /// A filter that gives `verdict` on the calls that match a rule, and allows the others.
    pub fn new(rules: impl IntoIterator<Item = Rule>, verdict: Verdict) -> Result<Self> {
        let mut program =
            compile(rules).map_err(|error| Error::Unsupported(format!("seccomp: {error}")))?;
        let action = match verdict {
            Verdict::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
            Verdict::Ask => libc::SECCOMP_RET_USER_NOTIF,
        };
        // seccompiler has no action that asks a supervisor, so it compiles a stand-in.
        let is_verdict =
            |step: &&mut sock_filter| step.code == RETURN && step.k == libc::SECCOMP_RET_TRAP;
        program
            .iter_mut()
            .filter(is_verdict)
            .for_each(|step| step.k = action);
        Ok(Self(refuse_x32().into_iter().chain(program).collect()))
    }

    /// Applies it to the calling thread, without allocating. Some `flags` make it give a listener.
    #[allow(unsafe_code)]
    pub fn load(&self, flags: libc::c_ulong) -> nix::Result<RawFd> {
        let program = libc::sock_fprog {
            len: self.0.len() as u16,
            filter: self.0.as_ptr().cast_mut().cast(),
        };
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the kernel only reads the instructions, which are laid out as `sock_filter`.
        let outcome = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) };
        Errno::result(outcome).map(|descriptor| descriptor as RawFd)
    }

    /// The instructions as bubblewrap reads them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let encode = |step: &sock_filter| {
            [
                &step.code.to_ne_bytes()[..],
                &[step.jt, step.jf],
                &step.k.to_ne_bytes(),
            ]
            .concat()
        };
        self.0.iter().flat_map(encode).collect()
    }
}

const RETURN: u16 = (libc::BPF_RET | libc::BPF_K) as u16;

fn compile(rules: impl IntoIterator<Item = Rule>) -> Result<BpfProgram, BackendError> {
    let mut by_call: BTreeMap<_, Vec<SeccompRule>> = BTreeMap::new();
    for (call, tests) in rules {
        let alternatives = by_call.entry(call).or_default();
        if !tests.is_empty() {
            alternatives.push(SeccompRule::new(
                tests.into_iter().map(condition).collect::<Result<_, _>>()?,
            )?);
        }
    }
    SeccompFilter::new(
        by_call,
        SeccompAction::Allow,
        SeccompAction::Trap,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}

fn condition(test: Argument) -> Result<SeccompCondition, BackendError> {
    let (index, operator, value) = match test {
        Argument::Is(index, value) => (index, SeccompCmpOp::Eq, value),
        Argument::IsNot(index, value) => (index, SeccompCmpOp::Ne, value),
        Argument::Masked(index, mask, value) => {
            (index, SeccompCmpOp::MaskedEq((mask as u32).into()), value)
        }
    };
    SeccompCondition::new(
        index,
        SeccompCmpArgLen::Dword,
        operator,
        (value as u32).into(),
    )
}

/// On x86-64, each call has a second number with this bit set, which the rules would miss.
fn refuse_x32() -> [sock_filter; 3] {
    const X32_BIT: u32 = 0x4000_0000;
    [
        sock_filter {
            code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16,
            jt: 0,
            jf: 0,
            k: 0,
        },
        sock_filter {
            code: (libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K) as u16,
            jt: 0,
            jf: 1,
            k: X32_BIT,
        },
        sock_filter {
            code: RETURN,
            jt: 0,
            jf: 0,
            k: libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
        },
    ]
}
