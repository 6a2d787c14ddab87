//! `getopts`.

use vbash_kernel::Error;

use super::{flags::Flags, invalid_identifier};
use crate::shell::{
    Outcome, Shell,
    variables::{Attributes, Reach},
};
use crate::text::{Name, Text, is_identifier, parse_integer};

/// Which argument is being read, counted from 1, and which of its letters; offset 0 is before the argument.
struct Cursor {
    index: usize,
    offset: usize,
}

enum Next {
    Option(u8, Option<Text>),
    Unknown(u8),
    MissingValue(u8),
    End,
}

impl Cursor {
    fn next(&mut self, letters: &[u8], arguments: &[Text]) -> vbash_kernel::Result<Next> {
        self.index = self.index.min(arguments.len() + 1);
        let Some(argument) = arguments.get(self.index - 1) else {
            return Ok(Next::End);
        };
        if self.offset == 0 || self.offset >= argument.len() {
            self.offset = 0;
            match &**argument {
                b"--" => {
                    self.index += 1;
                    return Ok(Next::End);
                }
                [b'-', _, ..] => self.offset = 1,
                _ => return Ok(Next::End),
            }
        }
        let (letter, attached) = (argument[self.offset], &argument[self.offset + 1..]);
        let known = letters
            .iter()
            .position(|&known| known == letter && letter != b':');
        let takes_value = known.is_some_and(|known| letters.get(known + 1) == Some(&b':'));
        (self.index, self.offset) = if takes_value || attached.is_empty() {
            (self.index + 1, 0)
        } else {
            (self.index, self.offset + 1)
        };
        Ok(match (known, takes_value, arguments.get(self.index - 1)) {
            (None, ..) => Next::Unknown(letter),
            (_, false, _) => Next::Option(letter, None),
            _ if !attached.is_empty() => Next::Option(letter, Some(Text::new(attached)?)),
            (_, _, None) => Next::MissingValue(letter),
            (_, _, value) => {
                self.index += 1;
                Next::Option(letter, value.cloned())
            }
        })
    }
}

pub(super) fn getopts(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let [letters, name, own @ ..] = Flags::parse(arguments, "")?.1 else {
        return Err(Error::usage("").into());
    };
    let (optind, optarg, parameters) = (
        Name::short("OPTIND"),
        Name::short("OPTARG"),
        shell.context.arguments.clone(),
    );
    let is_undisturbed = shell
        .state
        .variables
        .get(&optind)
        .is_some_and(|variable| variable.attributes.has(Attributes::SET_BY_GETOPTS));
    let index = shell
        .scalar(&optind)?
        .and_then(|index| usize::try_from(parse_integer(&index)?).ok())
        .unwrap_or(1)
        .max(1);
    let mut cursor = Cursor {
        index,
        offset: if is_undisturbed {
            shell.state.records.option_offset
        } else {
            0
        },
    };
    let next = cursor.next(letters, if own.is_empty() { &parameters } else { own })?;
    shell.assign_integer(&optind, cursor.index as i64)?;
    shell
        .state
        .variables
        .entry(&optind, Reach::Visible)?
        .attributes
        .set(Attributes::SET_BY_GETOPTS, true);
    shell.state.records_mut().option_offset = cursor.offset;

    let (is_silent, status) = (
        letters.starts_with(b":"),
        u8::from(matches!(next, Next::End)),
    );
    let (result, value) = match next {
        Next::Option(letter, value) => (letter, value),
        Next::End => (b'?', None),
        Next::Unknown(letter) if is_silent => (b'?', Some(Text::new(&[letter])?)),
        Next::MissingValue(letter) if is_silent => (b':', Some(Text::new(&[letter])?)),
        Next::Unknown(letter) | Next::MissingValue(letter) => {
            if shell.setting("OPTERR")?.is_none_or(|shows| shows != *"0") {
                let problem = if matches!(next, Next::Unknown(_)) {
                    "illegal option"
                } else {
                    "option requires an argument"
                };
                shell.write_error(
                    format!(
                        "{}: {problem} -- {}\n",
                        shell.context.name,
                        char::from(letter)
                    )
                    .as_bytes(),
                )?;
            }
            (b'?', None)
        }
    };
    match value {
        Some(value) => {
            if let Err(flow) = shell.assign_named(&optarg, value, false) {
                shell.report("", flow)?;
            }
        }
        None => shell.state.variables.remove(&optarg, Reach::Visible)?,
    }
    if !is_identifier(name) {
        return Err(invalid_identifier(name));
    }
    let name = Name::from(name.clone());
    let place = shell.locate(&name, None)?;
    if let Err(flow) = shell.check_writable(&place) {
        return shell.report("", flow).map(|_| 2);
    }
    shell.assign_named(&name, Text::new(&[result])?, false)?;
    Ok(status)
}
