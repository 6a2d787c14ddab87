//! `tr`. Like GNU's, it works on bytes.

mod filter;
mod set;

use vbash_toolkit::framework::prelude::*;

use self::filter::{Mapping, Remover};
use self::set::Set;

pub(super) static TR: Tool<Settings> = Tool::new(
    "tr",
    "[OPTION]... SET1 [SET2]",
    "Translate, squeeze or delete bytes",
    OPTIONS,
    run,
)
.options_first();

#[derive(Default)]
pub(super) struct Settings {
    complement: bool,
    delete: bool,
    squeeze: bool,
    truncate: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-c -C --complement",
        "use all bytes that are not in SET1",
        |s| s.complement = true,
    ),
    Opt::flag("-d --delete", "delete the bytes of SET1", |s| {
        s.delete = true
    }),
    Opt::flag(
        "-s --squeeze-repeats",
        "keep one of each run of a byte of the last set",
        |s| s.squeeze = true,
    ),
    Opt::flag(
        "-t --truncate-set1",
        "cut SET1 to the length of SET2",
        |s| s.truncate = true,
    ),
];

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    check_count(&settings, &operands)?;
    let mut first = Set::parse(cx, &operands[0])?;
    let second = operands
        .get(1)
        .map(|text| Set::parse(cx, text))
        .transpose()?;
    if first.filler.is_some() {
        return Err(Error::new(
            "the [c*] repeat construct may not appear in string1",
        ));
    }
    if settings.delete
        && second
            .as_ref()
            .is_some_and(|second| second.filler.is_some())
    {
        return Err(Error::new(
            "the [c*] construct may appear in string2 only when translating",
        ));
    }
    if settings.complement {
        let members = first.membership();
        first.bytes = Buffer::adopt(
            (0..=u8::MAX)
                .filter(|&byte| !members[usize::from(byte)])
                .collect(),
        )?;
    }
    let mut mapping: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    if let Some(second) = second.as_ref().filter(|_| !settings.delete) {
        first
            .bytes
            .iter()
            .zip(replacements(&settings, &first, second)?)
            .for_each(|(&from, to)| mapping[usize::from(from)] = to);
    }
    let mapping = Mapping::new(mapping);
    let mut deleter = settings
        .delete
        .then(|| Remover::deleting(first.membership()));
    let squeezed = second.as_ref().unwrap_or(&first);
    let mut squeezer = settings
        .squeeze
        .then(|| Remover::squeezing(squeezed.membership()));

    let mut input = cx.input(b"-").context(|| "read error")?;
    let mut converted = Buffer::new();
    let mut shortened = Buffer::new();
    while let Some(mut bytes) = input.chunk().context(|| "read error")? {
        if let Some(deleter) = &mut deleter {
            let target = room(&mut converted, Remover::target_len(bytes.len()))?;
            let len = deleter.copy(bytes, target);
            bytes = &converted[..len];
        } else if let Some(mapping) = &mapping {
            mapping.copy(bytes, room(&mut converted, bytes.len())?);
            bytes = &converted[..bytes.len()];
        }
        if let Some(squeezer) = &mut squeezer {
            let target = room(&mut shortened, Remover::target_len(bytes.len()))?;
            let len = squeezer.copy(bytes, target);
            bytes = &shortened[..len];
        }
        cx.out.write(bytes)?;
    }
    Ok(())
}

fn room(buffer: &mut Buffer, len: usize) -> Result<&mut [u8]> {
    buffer.resize(len.max(buffer.len()), 0)?;
    Ok(&mut buffer[..len])
}

fn check_count(settings: &Settings, operands: &[Vec<u8>]) -> Result<()> {
    let (fewest, most) = (
        if settings.delete == settings.squeeze {
            2
        } else {
            1
        },
        if settings.delete && !settings.squeeze {
            1
        } else {
            2
        },
    );
    let message = match operands {
        [] => "missing operand".into(),
        [only] if fewest == 2 => {
            let purpose = if settings.squeeze {
                "both deleting and squeezing repeats"
            } else {
                "translating"
            };
            format!(
                "missing operand after {}\nTwo strings must be given when {purpose}.",
                quote_value(only)
            )
        }
        [_, extra] if most == 1 => format!(
            "extra operand {}\nOnly one string may be given when deleting without squeezing repeats.",
            quote_value(extra)
        ),
        _ if operands.len() > most => format!("extra operand {}", quote_value(&operands[most])),
        _ => return Ok(()),
    };
    Err(Error::usage(message))
}

/// The second set, stretched to the first one's length.
fn replacements(settings: &Settings, first: &Set, second: &Set) -> Result<Vec<u8>> {
    if second.has_equivalence {
        return Err(Error::new(
            "[=c=] expressions may not appear in string2 when translating",
        ));
    }
    if second.has_other_class {
        return Err(Error::new(
            "when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'",
        ));
    }
    if !settings.complement
        && second.filler.is_none()
        && second
            .case_classes
            .iter()
            .any(|at| *at <= first.bytes.len() && !first.case_classes.contains(at))
    {
        return Err(Error::new(
            "misaligned [:upper:] and/or [:lower:] construct",
        ));
    }
    let (mut bytes, missing) = (
        second.bytes.to_vec(),
        first.bytes.len().saturating_sub(second.bytes.len()),
    );
    match (second.filler, bytes.last().copied()) {
        (Some((at, byte)), _) => drop(bytes.splice(at..at, std::iter::repeat_n(byte, missing))),
        _ if missing == 0 || settings.truncate => {}
        (None, None) => {
            return Err(Error::new(
                "when not truncating set1, string2 must be non-empty",
            ));
        }
        _ if second.ends_with_class => {
            return Err(Error::new(
                "when translating with string1 longer than string2,\nthe latter string must not end with a character class",
            ));
        }
        (None, Some(last)) => bytes.resize(first.bytes.len(), last),
    }
    let first_has_class = first.has_other_class || !first.case_classes.is_empty();
    if settings.complement
        && first_has_class
        && (bytes.len() != first.bytes.len() || bytes.iter().any(|&byte| byte != bytes[0]))
    {
        return Err(Error::new(
            "when translating with complemented character classes,\nstring2 must map all characters in the domain to one",
        ));
    }
    Ok(bytes)
}
