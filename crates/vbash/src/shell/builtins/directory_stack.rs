//! `pushd`, `popd` and `dirs`.

use vbash_kernel::{Error, Result};

use crate::shell::{Flag, Flow, Outcome, Shell, Words};
use crate::text::{Shared, Text, parse_integer};

/// Which of `count` entries `N`, `+N` or `-N` means.
pub(in crate::shell) fn stack_entry(text: &[u8], count: usize) -> Option<usize> {
    let offset = usize::try_from(parse_integer(text)?.unsigned_abs())
        .ok()
        .filter(|&offset| offset < count)?;
    Some(if text.starts_with(b"-") {
        count - 1 - offset
    } else {
        offset
    })
}

impl Shell<'_> {
    /// The working folder, and then the stack.
    pub(in crate::shell) fn directories(&self) -> Result<Words> {
        Words::collect(
            [&self.state.records.directory]
                .into_iter()
                .chain(self.state.records.directory_stack.iter())
                .cloned(),
        )
    }
}

#[derive(Default)]
struct Request<'a> {
    letters: Vec<u8>,
    position: Option<&'a Text>,
    operands: &'a [Text],
}

impl<'a> Request<'a> {
    fn parse(mut arguments: &'a [Text], letters: &[u8]) -> Outcome<Self> {
        let mut request = Self::default();
        while let [argument, rest @ ..] = arguments {
            match &**argument {
                b"--" => {
                    return Ok(Self {
                        operands: rest,
                        ..request
                    });
                }
                [b'-', letter] if letters.contains(letter) => request.letters.push(*letter),
                [b'-' | b'+', _, ..] if parse_integer(argument).is_some() => {
                    request.position = Some(argument)
                }
                [b'-' | b'+', _, ..] => {
                    return Err(Error::usage(format_args!("{argument}: invalid number")).into());
                }
                _ => break,
            }
            arguments = rest;
        }
        Ok(Self {
            operands: arguments,
            ..request
        })
    }

    fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }

    fn index(&self, count: usize) -> Outcome<Option<usize>> {
        let out_of_range = |text| {
            if count == 1 {
                Flow::error("directory stack empty")
            } else {
                Flow::error(format_args!("{text}: directory stack index out of range"))
            }
        };
        self.position
            .map(|text| stack_entry(text, count).ok_or_else(|| out_of_range(text)))
            .transpose()
    }
}

/// Makes `entries` the stack, goes to the first if `moves`, and prints the result.
fn install(shell: &mut Shell, entries: &[Text], moves: bool) -> Outcome {
    let Some((top, stack)) = entries.split_first() else {
        return Ok(0);
    };
    if stack.len() > shell.state.records.directory_stack.len() {
        crate::text::check_room_to_keep()?;
    }
    if moves {
        shell.change_directory(top, shell.is_on(Flag::Physical))?;
    }
    shell.state.records_mut().directory_stack = Shared::new(Words::copy_of(stack)?);
    dirs(shell, &[])
}

pub(super) fn pushd(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (request, mut entries) = (Request::parse(arguments, b"n")?, shell.directories()?);
    let moves = !request.has(b'n');
    match (request.index(entries.len())?, request.operands) {
        (Some(index), _) => entries.rotate_left(index),
        (None, []) if entries.len() < 2 => return Err(Flow::error("no other directory")),
        (None, []) if moves => entries.swap(0, 1),
        (None, []) => return Ok(0),
        (None, [dash]) if *dash == *"-" && moves => {
            let previous = shell
                .setting("OLDPWD")?
                .ok_or_else(|| Flow::error("OLDPWD not set"))?;
            shell.write_line(&[&previous])?;
            entries.insert(0, previous)?;
        }
        (None, [folder]) => entries.insert(usize::from(!moves), folder.clone())?,
        _ => return Err(Flow::error("too many arguments")),
    }
    install(shell, &entries, moves)
}

pub(super) fn popd(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (request, mut entries) = (Request::parse(arguments, b"n")?, shell.directories()?);
    if let Some(operand) = request
        .operands
        .first()
        .filter(|_| !arguments.iter().any(|argument| *argument == *"--"))
    {
        return Err(Error::usage(format_args!("{operand}: invalid argument")).into());
    } else if entries.len() == 1 {
        return Err(Flow::error("directory stack empty"));
    }
    let index = request
        .index(entries.len())?
        .unwrap_or(0)
        .max(request.has(b'n').into());
    entries.drain(index..=index);
    install(shell, &entries, index == 0)
}

pub(super) fn dirs(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (request, entries) = (Request::parse(arguments, b"clpv")?, shell.directories()?);
    if let Some(operand) = request.operands.first() {
        return Err(Error::usage(format_args!("{operand}: invalid option")).into());
    } else if request.has(b'c') {
        shell.state.records_mut().directory_stack = Shared::default();
        return Ok(0);
    }
    let (chosen, mut lines) = (request.index(entries.len())?, Words::default());
    for (index, entry) in entries
        .iter()
        .enumerate()
        .filter(|(index, _)| chosen.is_none_or(|chosen| chosen == *index))
    {
        let label = if request.has(b'v') {
            format!("{index:2}  ")
        } else {
            String::new()
        };
        lines.push(Text::concat(&[
            label.as_bytes(),
            &if request.has(b'l') {
                entry.clone()
            } else {
                shell.abbreviate_home(entry)?
            },
        ])?)?;
    }
    shell.write_line(&[&Text::join(
        lines.iter(),
        if request.has(b'p') || request.has(b'v') {
            b"\n"
        } else {
            b" "
        },
    )?])?;
    Ok(0)
}
