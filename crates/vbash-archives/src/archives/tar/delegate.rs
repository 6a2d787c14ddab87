//! `--to-command`, which gives a member's content to a command.

use vbash_kernel::{Disposition, Signal, pipe};
use vbash_toolkit::framework::prelude::*;

use super::member::{BLOCK, Member};
use super::reader::Reader;
use super::settings::Settings;
use super::stream;

pub(super) fn run(
    cx: &Context,
    settings: &Settings,
    command: &[u8],
    member: &Member,
    reader: &mut Reader,
) -> Result<()> {
    let mut environment = cx.environment();
    let blocking_factor = settings.record_size() / BLOCK as u64;
    // In variables, a member's name stays text.
    let variables: [(&str, Vec<u8>); 13] = [
        ("TAR_VERSION", "1.34".into()),
        ("TAR_BLOCKING_FACTOR", blocking_factor.to_string().into()),
        ("TAR_ARCHIVE", settings.archive().into()),
        ("TAR_FILENAME", member.name.clone()),
        ("TAR_REALNAME", member.name.clone()),
        ("TAR_FILETYPE", "f".into()),
        ("TAR_MODE", format!("{:04o}", member.mode).into()),
        ("TAR_SIZE", member.size.to_string().into()),
        ("TAR_MTIME", member.modified.as_second().to_string().into()),
        ("TAR_UNAME", member.user.name.clone()),
        ("TAR_GNAME", member.group.name.clone()),
        ("TAR_UID", member.user.id.to_string().into()),
        ("TAR_GID", member.group.id.to_string().into()),
    ];
    for (name, value) in variables {
        environment.set(name.as_bytes(), &value);
    }
    cx.set_environment(environment);
    cx.out.flush()?;
    let (content, writer) = pipe();
    let child = stream::start(cx, command, content, cx.fd(1)?)?;
    // The command need not read all of it.
    let usual = cx.disposition(Signal::PIPE);
    cx.set_disposition(Signal::PIPE, Disposition::Ignore);
    reader.read_data(|bytes| writer.write_all(bytes).optional().map(drop))?;
    cx.set_disposition(Signal::PIPE, usual);
    drop(writer);
    if settings.ignores_command_errors {
        return cx.wait(&child).map(drop);
    }
    cx.attempt(stream::finish(cx, &child)).map(drop)
}
