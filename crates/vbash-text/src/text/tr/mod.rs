//! `tr`. Like GNU's, it works on bytes.

mod set;

use vbash_toolkit::framework::prelude::*;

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

const OPTIONS: &[Opt<Settings>] = &[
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
    let deleted = if settings.delete {
        first.membership()
    } else {
        [false; 256]
    };
    let squeezed = if settings.squeeze {
        second.as_ref().unwrap_or(&first).membership()
    } else {
        [false; 256]
    };

    let shift = Shift::of(&mapping);

    let (mut input, mut converted, mut last) = (
        cx.input(b"-").context(|| "read error")?,
        Buffer::new(),
        u16::MAX,
    );
    while let Some(chunk) = input.chunk().context(|| "read error")? {
        converted.resize(chunk.len(), 0)?;
        let mut len = chunk.len();
        if settings.delete {
            len = copy_if(chunk, &mut converted, |byte| {
                (byte, !deleted[usize::from(byte)])
            });
        } else if let Some(Shift { low, span, by }) = shift.filter(|_| !settings.squeeze) {
            let shifted = |byte: u8| {
                byte.wrapping_add(if byte.wrapping_sub(low) <= span {
                    by
                } else {
                    0
                })
            };
            converted
                .iter_mut()
                .zip(chunk)
                .for_each(|(slot, &byte)| *slot = shifted(byte));
        } else if !settings.squeeze {
            converted
                .iter_mut()
                .zip(chunk)
                .for_each(|(slot, &byte)| *slot = mapping[usize::from(byte)]);
        }
        if settings.squeeze {
            let kept = if settings.delete {
                &converted[..len].to_vec()
            } else {
                chunk
            };
            len = copy_if(kept, &mut converted, |byte| {
                let mapped = mapping[usize::from(byte)];
                (
                    mapped,
                    !(squeezed[usize::from(mapped)]
                        & (std::mem::replace(&mut last, mapped.into()) == u16::from(mapped))),
                )
            });
        }
        cx.out.write(&converted[..len])?;
    }
    Ok(())
}

/// A mapping that moves one range of bytes, as `a-z A-Z` does. Unlike a table, it can be vectorised.
#[derive(Clone, Copy)]
struct Shift {
    low: u8,
    span: u8,
    by: u8,
}

impl Shift {
    fn of(mapping: &[u8; 256]) -> Option<Self> {
        let moves = |byte: u8| mapping[usize::from(byte)].wrapping_sub(byte);
        let (low, high) = (
            (0..=u8::MAX).find(|&byte| moves(byte) != 0)?,
            (0..=u8::MAX).rfind(|&byte| moves(byte) != 0)?,
        );
        (low..=high)
            .all(|byte| moves(byte) == moves(low))
            .then(|| Self {
                low,
                span: high - low,
                by: moves(low),
            })
    }
}

/// Copies the bytes that `convert` keeps, without branching, and tells how many there are.
fn copy_if(source: &[u8], target: &mut [u8], mut convert: impl FnMut(u8) -> (u8, bool)) -> usize {
    source.iter().fold(0, |len, &byte| {
        let is_kept;
        (target[len], is_kept) = convert(byte);
        len + usize::from(is_kept)
    })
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
