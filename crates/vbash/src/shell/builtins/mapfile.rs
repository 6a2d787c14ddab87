//! `mapfile`, also called `readarray`.

use vbash_kernel::ReadOptions;

use super::{flags::Flags, invalid_identifier};
use crate::shell::{Flow, Outcome, Shell, expand::Quoting, variables::Key};
use crate::text::{Buffer, Text, is_identifier};

pub(super) fn mapfile(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "td:n:O:s:u:C:c:")?;
    let limit = flags
        .count(b'n', "line count")?
        .filter(|&limit| limit > 0)
        .unwrap_or(usize::MAX);
    let (skipped, origin) = (
        flags.count(b's', "line count")?.unwrap_or(0),
        flags.count(b'O', "array origin")?,
    );
    let quantum = flags.count(b'c', "callback quantum")?.unwrap_or(5000);
    if quantum == 0 {
        return Err(Flow::error("0: invalid callback quantum"));
    }
    let name = operands.first().cloned().unwrap_or(Text::short(b"MAPFILE"));
    if !is_identifier(&name) {
        return Err(invalid_identifier(&name));
    }
    let ((file, _), delimiter) = (flags.input(shell)?, flags.delimiter());
    let mut place = shell.locate_array(&name.clone().into())?;
    if shell
        .variable_at(&place)
        .is_some_and(|variable| variable.value.is_associative())
    {
        return Err(Flow::error(format_args!("{name}: not an indexed array")));
    }
    shell.prepare_array(&place, origin.is_some())?;

    let (options, mut line) = (
        ReadOptions {
            until: Some(delimiter),
            ..ReadOptions::default()
        },
        Buffer::default(),
    );
    for number in 0..skipped.saturating_add(limit) {
        line.clear();
        while line.last() != Some(&delimiter) && line.read_from(&file, &options)? > 0 {}
        if line.is_empty() {
            break;
        }
        let Some(count) = number.checked_sub(skipped) else {
            continue;
        };
        let kept = line
            .strip_suffix(&[delimiter])
            .filter(|_| flags.has(b't'))
            .unwrap_or(&line);
        let value = Text::new(&kept[..memchr::memchr(0, kept).unwrap_or(kept.len())])?;
        let index = (origin.unwrap_or(0) as i64).wrapping_add(count as i64);
        if let Some(callback) = flags.value(b'C').filter(|_| (count + 1) % quantum == 0) {
            let command = Text::concat(&[
                callback,
                b" ",
                &Text::from(index),
                b" ",
                &shell.quoted(&value, Quoting::Single)?,
            ])?;
            shell.evaluate_source(command, shell.context.line, "mapfile")?;
        }
        place.key = Some(Key::Index(index));
        shell.assign(&place, value, false)?;
    }
    Ok(0)
}
