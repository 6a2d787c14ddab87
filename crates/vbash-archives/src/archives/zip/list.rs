//! The tables of `unzip -l` and `unzip -v`.

use vbash_toolkit::framework::prelude::*;

use super::archive::Member;
use super::saving;

fn date(member: &Member) -> String {
    member.local_time.strftime("%Y-%m-%d %H:%M").to_string()
}

fn total(members: &[Member], of: fn(&Member) -> u64) -> u64 {
    members.iter().map(of).fold(0, u64::saturating_add)
}

fn count(members: &[Member]) -> String {
    format!(
        "{} file{}",
        members.len(),
        if members.len() == 1 { "" } else { "s" }
    )
}

pub(super) fn briefly(out: &Output, members: &[Member], is_framed: bool) -> Result<()> {
    if is_framed {
        out.line(b"  Length      Date    Time    Name\n---------  ---------- -----   ----")?;
    }
    for member in members {
        write!(out, "{:9}  {}   ", member.size, date(member))
            .and_then(|()| out.line(&member.name))?;
    }
    if is_framed {
        writeln!(
            out,
            "---------{:21}-------\n{:9}{0:21}{}",
            "",
            total(members, |member| member.size),
            count(members)
        )?;
    }
    Ok(())
}

pub(super) fn fully(out: &Output, members: &[Member], is_framed: bool) -> Result<()> {
    if is_framed {
        out.line(b" Length   Method    Size  Cmpr    Date    Time   CRC-32   Name")?;
        out.line(b"--------  ------  ------- ---- ---------- ----- --------  ----")?;
    }
    for member @ &Member {
        size,
        packed_size,
        checksum,
        ..
    } in members
    {
        let method = if member.is_stored { "Stored" } else { "Defl:N" };
        write!(
            out,
            "{size:8}  {method} {packed_size:8} {:3}% {} {checksum:08x}  ",
            saving(size, packed_size),
            date(member)
        )?;
        out.line(&member.name)?;
    }
    if is_framed {
        let (size, packed) = (
            total(members, |member| member.size),
            total(members, |member| member.packed_size),
        );
        writeln!(out, "--------          -------  ---{:28}-------", "")?;
        writeln!(
            out,
            "{size:8}         {packed:8} {:3}%{:28}{}",
            saving(size, packed),
            "",
            count(members)
        )?;
    }
    Ok(())
}
