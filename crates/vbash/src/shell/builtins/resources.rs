//! `umask`, `ulimit` and `times`.

use bstr::ByteSlice;
use vbash_kernel::{Errno, Error};

use super::flags::Flags;
use crate::shell::{Flow, Outcome, Shell, Words, exec::format_seconds};
use crate::text::Text;

pub(super) fn times(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    Flags::parse(arguments, "")?;
    shell.write(format!("{0} {0}\n{0} {0}\n", format_seconds(0, 3, true)).as_bytes())?;
    Ok(0)
}

pub(super) fn umask(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "pS")?;
    if let Some(mode) = operands.first() {
        shell
            .process
            .set_umask(if mode.first().is_some_and(u8::is_ascii_digit) {
                let mask = mode
                    .to_str()
                    .ok()
                    .and_then(|mode| u32::from_str_radix(mode, 8).ok())
                    .filter(|&mask| mask <= 0o7777);
                mask.ok_or_else(|| Flow::error(format_args!("{mode}: octal number out of range")))?
            } else {
                !mode
                    .split_str(",")
                    .try_fold(!shell.process.umask(), apply_clause)?
            });
        if !flags.has(b'S') {
            return Ok(0);
        }
    }
    let mask = shell.process.umask();
    let allowed = |shift: u32| {
        "rwx"
            .chars()
            .zip([4, 2, 1])
            .filter(|(_, bit)| mask >> shift & bit == 0)
            .map(|(letter, _)| letter)
            .collect::<String>()
    };
    let (command, shown) = if flags.has(b'S') {
        (
            "umask -S ",
            format!("u={},g={},o={}", allowed(6), allowed(3), allowed(0)),
        )
    } else {
        ("umask ", format!("{mask:04o}"))
    };
    shell.write_line(&[
        if flags.has(b'p') && operands.is_empty() {
            command.as_bytes()
        } else {
            b""
        },
        shown.as_bytes(),
    ])?;
    Ok(0)
}

/// Applies one clause such as `go-w`. Bash 5.2 allows less here than `chmod` does.
fn apply_clause(allowed: u32, clause: &[u8]) -> Outcome<u32> {
    let invalid = |byte: u8, what| {
        Flow::error(format_args!(
            "`{}': invalid symbolic mode {what}",
            char::from(byte)
        ))
    };
    let bits = |letters: &[u8], known: &[u8], values: &[u32]| {
        letters.iter().try_fold(0, |all, &letter| {
            known
                .find_byte(letter)
                .map(|index| all | values[index])
                .ok_or_else(|| invalid(letter, "character"))
        })
    };
    let (who, rest) = clause.split_at(clause.find_not_byteset("ugoa").unwrap_or(clause.len()));
    let who = bits(
        if who.is_empty() { b"a" } else { who },
        b"ugoa",
        &[0o700, 0o070, 0o007, 0o777],
    )?;
    let [operator @ (b'+' | b'-' | b'='), letters @ ..] = rest else {
        return Err(invalid(rest.first().copied().unwrap_or(b' '), "operator"));
    };
    let permissions = who & bits(letters, b"rwx", &[0o444, 0o222, 0o111])?;
    Ok(match operator {
        b'+' => allowed | permissions,
        b'-' => allowed & !permissions,
        _ => allowed & !who | permissions,
    })
}

const UNLIMITED: u64 = u64::MAX;

/// Each resource's letter, name, unit and first soft and hard limits.
const RESOURCES: [(u8, &str, &str, [u64; 2]); 17] = [
    (
        b'R',
        "real-time non-blocking time",
        "microseconds, ",
        [UNLIMITED; 2],
    ),
    (b'c', "core file size", "blocks, ", [0, UNLIMITED]),
    (b'd', "data seg size", "kbytes, ", [UNLIMITED; 2]),
    (b'e', "scheduling priority", "", [0; 2]),
    (b'f', "file size", "blocks, ", [UNLIMITED; 2]),
    (b'i', "pending signals", "", [64; 2]),
    (b'l', "max locked memory", "kbytes, ", [8192; 2]),
    (b'm', "max memory size", "kbytes, ", [UNLIMITED; 2]),
    (b'n', "open files", "", [1024; 2]),
    (b'p', "pipe size", "512 bytes, ", [8; 2]),
    (b'q', "POSIX message queues", "bytes, ", [819_200; 2]),
    (b'r', "real-time priority", "", [0; 2]),
    (b's', "stack size", "kbytes, ", [8192, UNLIMITED]),
    (b't', "cpu time", "seconds, ", [UNLIMITED; 2]),
    (b'u', "max user processes", "", [UNLIMITED; 2]),
    (b'v', "virtual memory", "kbytes, ", [UNLIMITED; 2]),
    (b'x', "file locks", "", [UNLIMITED; 2]),
];

pub(super) fn ulimit(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (mut flags, operands) = Flags::parse(arguments, "SHaRcdefilmnpqrstuvx")?;
    if !RESOURCES.iter().any(|(letter, ..)| flags.has(*letter)) {
        flags.set(b'f', true);
    }
    let chosen: Vec<_> = RESOURCES
        .into_iter()
        .filter(|(letter, ..)| flags.has(*letter) || flags.has(b'a'))
        .collect();
    for &(letter, name, unit, first) in &chosen {
        let limits = shell
            .state
            .records
            .limits
            .iter()
            .find(|(known, _)| *known == letter)
            .map_or(first, |(_, limits)| *limits);
        if let Some(value) = operands.first().filter(|_| !flags.has(b'a')) {
            if letter == b'p' {
                let context = format_args!("{name}: cannot modify limit");
                return Err(Error::from(Errno::Invalid).context(context).into());
            }
            let limits = changed_limits(limits, value, &flags, name)?;
            let recorded = &mut shell.state.records_mut().limits;
            recorded.retain(|(known, _)| *known != letter);
            recorded.push((letter, limits));
            if limits[0] < first[0] {
                shell.warn(format_args!(
                    "ulimit: warning: {name}: recorded, but only the sandbox's own limits are enforced"
                ))?;
            }
            continue;
        }
        let label = if chosen.len() > 1 {
            format!(
                "{name:20} {:>20}",
                format!("({unit}-{}) ", char::from(letter))
            )
        } else {
            String::new()
        };
        let limit = limits[usize::from(flags.has(b'H') && !flags.has(b'S'))];
        shell.write(
            format!(
                "{label}{}\n",
                if limit == UNLIMITED {
                    "unlimited".into()
                } else {
                    limit.to_string()
                }
            )
            .as_bytes(),
        )?;
    }
    match operands {
        // As in `ulimit -c 0 -n 64`.
        [_, rest @ ..] if rest.first().is_some_and(|next| next.starts_with(b"-")) => {
            let kinds = [(b'S', Text::short(b"-S")), (b'H', Text::short(b"-H"))];
            let kinds = kinds.into_iter().filter(|(letter, _)| flags.has(*letter));
            let words = kinds.map(|(_, word)| word).chain(rest.iter().cloned());
            vbash_kernel::tick()?;
            ulimit(shell, &Words::collect(words)?)
        }
        _ => Ok(0),
    }
}

fn changed_limits(
    [soft, hard]: [u64; 2],
    value: &Text,
    flags: &Flags,
    name: &str,
) -> Outcome<[u64; 2]> {
    let value = match &**value {
        b"unlimited" => UNLIMITED,
        b"soft" => soft,
        b"hard" => hard,
        digits => digits
            .to_str()
            .ok()
            .and_then(|digits| digits.parse().ok())
            .ok_or_else(|| Flow::error(format_args!("{value}: invalid number")))?,
    };
    let sets = |letter| flags.has(letter) || !flags.has_any("SH");
    let errno = match [
        if sets(b'S') { value } else { soft },
        if sets(b'H') { value } else { hard },
    ] {
        [new_soft, new_hard] if new_soft > new_hard => Errno::Invalid,
        [_, new_hard] if new_hard > hard => Errno::NotPermitted,
        limits => return Ok(limits),
    };
    Err(Error::from(errno)
        .context(format_args!("{name}: cannot modify limit"))
        .into())
}
