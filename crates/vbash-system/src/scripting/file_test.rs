//! The operators of `test` and `[[ ]]` that look at files.

use vbash_kernel::{GROUP_ID, Permission, USER_ID};
use vbash_toolkit::framework::prelude::*;

/// The letters that [`test_file`] knows.
pub(super) const FILE_OPERATORS: &[u8] = b"bcdefghkprsuwxGLNOS";

/// `test -LETTER path`. It is false for a letter that is no file operator.
pub fn test_file(process: &Process, letter: u8, path: &[u8]) -> Result<bool> {
    let may = |permission| Ok(process.access(path, permission).if_present(path)?.is_some());
    let found = match letter {
        b'r' => return may(Permission::Read),
        b'w' => return may(Permission::Write),
        b'x' => return may(Permission::Execute),
        b'h' | b'L' => process.stat_without_size(path, false),
        b's' => process.stat(path),
        _ => process.stat_without_size(path, true),
    };
    Ok(found.if_present(path)?.is_some_and(|file| match letter {
        b'a' | b'e' => true,
        b'b' => file.kind == Kind::BlockDevice,
        b'c' => file.kind == Kind::CharDevice,
        b'd' => file.is_dir(),
        b'f' => file.is_file(),
        b'h' | b'L' => file.is_symlink(),
        b'p' => file.kind == Kind::Fifo,
        b'S' => file.kind == Kind::Socket,
        b's' => file.size > 0,
        b'u' => file.mode & 0o4000 != 0,
        b'g' => file.mode & 0o2000 != 0,
        b'k' => file.mode & 0o1000 != 0,
        b'O' => file.uid == USER_ID,
        b'G' => file.gid == GROUP_ID,
        b'N' => file.modified > file.accessed,
        _ => false,
    }))
}

/// `left -nt right` or `left -ot right`, and `left -ef right` for any other `operator`.
pub fn compare_files(
    process: &Process,
    left: &[u8],
    operator: &[u8],
    right: &[u8],
) -> Result<bool> {
    let (left, right) = (
        process.stat(left).if_present(left)?,
        process.stat(right).if_present(right)?,
    );
    let modified = |file: Option<Metadata>| file.map(|file| file.modified);
    Ok(match operator {
        b"-nt" => modified(left) > modified(right),
        b"-ot" => modified(left) < modified(right),
        _ => left
            .zip(right)
            .is_some_and(|(left, right)| left.is_same_file(&right)),
    })
}

pub(super) fn is_terminal(process: &Process, fd: i64) -> bool {
    u32::try_from(fd).is_ok_and(|fd| process.fd(fd).is_ok_and(|file| file.is_terminal()))
}
