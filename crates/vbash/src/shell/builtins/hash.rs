//! `hash`.

use super::flags::Flags;
use crate::shell::{Flag, Flow, Outcome, Shell, exec::Search};
use crate::text::{self, Name, Text};

pub(super) fn hash(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    if !shell.is_on(Flag::Hashall) {
        return Err(Flow::error("hashing disabled"));
    }
    let (flags, names) = Flags::parse(arguments, "dlp:rt")?;
    shell.refresh_hashed()?;
    if flags.has(b'r') {
        shell.state.records_mut().hashed = Default::default();
    } else if names.is_empty() && flags.has_any("dt") {
        return Err(Flow::error(format_args!(
            "-{}: option requires an argument",
            if flags.has(b'd') { 'd' } else { 't' }
        )));
    } else if names.is_empty() {
        return list(shell, flags.has(b'l'));
    }
    shell.for_each_operand("hash", names, |shell, name| {
        let name = Name::from(name.clone());
        let not_found = || Flow::error(format_args!("{name}: not found"));
        if flags.has(b't') {
            let (file, _) = shell.hashed(&name)?.ok_or_else(not_found)?;
            match (flags.has(b'l'), names.len()) {
                (true, _) => shell.write_line(&[b"builtin hash -p ", &file, b" ", &name])?,
                (_, 1) => shell.write_line(&[&file])?,
                _ => shell.write_line(&[&name, b"\t", &file])?,
            }
        } else if let Some(file) = flags.value(b'p') {
            if shell.process.stat(file).is_ok_and(|found| found.is_dir()) {
                return Err(Flow::error(format_args!("{file}: Is a directory")));
            }
            text::check_room_to_keep()?;
            shell.remember_command(&name, file.clone(), 0)?;
        } else if flags.has(b'd') {
            text::unshare(&mut shell.state.records_mut().hashed)?
                .remove(&name)
                .ok_or_else(not_found)?;
        } else if !name.contains(&b'/')
            && shell.builtin(&name).is_none()
            && shell.state.functions.get(&name).is_none()
        {
            let file = shell
                .find_on_path(&name, Search::Path)?
                .ok_or_else(not_found)?;
            shell.remember_command(&name, file, 0)?;
        }
        Ok(0)
    })
}

fn list(shell: &Shell, as_commands: bool) -> Outcome {
    let entries = shell.state.records.hashed.sorted();
    if !as_commands {
        shell.write(if entries.is_empty() {
            b"hash: hash table empty\n"
        } else {
            b"hits\tcommand\n"
        })?;
    }
    for (name, (file, hits)) in entries {
        if as_commands {
            shell.write_line(&[b"builtin hash -p ", file, b" ", name])?;
        } else {
            shell.write_line(&[format!("{hits:4}\t").as_bytes(), file])?;
        }
    }
    Ok(0)
}
