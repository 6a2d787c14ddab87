//! `tar --diff`

use tar::EntryType;
use vbash_toolkit::framework::prelude::*;

use super::member::{Member, escaped};
use super::reader::Reader;
use super::settings::Settings;

pub(super) fn compare(
    cx: &Context,
    settings: &Settings,
    member: Member,
    reader: &mut Reader,
) -> Result<()> {
    let name = path::trim_slashes(&member.name);
    let differences = match if settings.dereference {
        cx.stat(name)
    } else {
        cx.lstat(name)
    } {
        Ok(file) => differences(cx, &member, &file, reader)?,
        Err(error @ Error::Os(Errno::NotFound)) => {
            cx.set_status(cx.status().max(1));
            return cx.warn(format_args!(
                "{}: Warning: Cannot stat: {error}",
                escaped(name)
            ));
        }
        Err(error) => {
            return cx.report(error.context(format_args!("{}: Cannot stat", escaped(name))));
        }
    };
    for difference in differences {
        cx.set_status(cx.status().max(1));
        writeln!(cx.out, "{}: {difference}", escaped(name))?;
    }
    Ok(())
}

fn differences(
    cx: &Context,
    member: &Member,
    file: &Metadata,
    reader: &mut Reader,
) -> Result<Vec<String>> {
    let not_linked = format!("Not linked to {}", escaped(&member.link));
    let mode = (file.mode != member.mode, "Mode differs");
    let checks = match file.kind {
        _ if member.kind == EntryType::Link => {
            vec![(
                !cx.lstat(&member.link)
                    .optional()?
                    .is_some_and(|other| other.is_same_file(file)),
                &not_linked[..],
            )]
        }
        kind if kind != member.file_kind() => vec![(true, "File type differs")],
        Kind::Symlink => vec![(
            cx.read_link(&member.name)? != member.link,
            "Symlink differs",
        )],
        Kind::File => vec![
            mode,
            (u64::from(file.uid) != member.user.id, "Uid differs"),
            (u64::from(file.gid) != member.group.id, "Gid differs"),
            (
                member.compare_time(file.modified).is_ne(),
                "Mod time differs",
            ),
            (file.size != member.size, "Size differs"),
            (
                file.size == member.size && contents_differ(cx, member, reader)?,
                "Contents differ",
            ),
        ],
        _ => vec![mode],
    };
    Ok(checks
        .into_iter()
        .filter(|(differs, _)| *differs)
        .map(|(_, text)| text.into())
        .collect())
}

fn contents_differ(cx: &Context, member: &Member, reader: &mut Reader) -> Result<bool> {
    let file = cx
        .open(&member.name, Open::READ)
        .context(|| format!("{}: Cannot open", escaped(&member.name)));
    let Some(mut input) = cx.attempt(file)?.map(Input::new) else {
        return Ok(false);
    };
    let mut differ = false;
    reader.read_data(|stored| {
        differ |= !input.peek(stored.len())?.starts_with(stored);
        input.consume(stored.len());
        Ok(())
    })?;
    Ok(differ)
}
