//! `complete` and `compopt`. Nothing here reads a keyboard, so they only keep what scripts register, until the call ends.

use std::cmp::Reverse;

use vbash_kernel::{Error, Result};

use super::{flags::Flags, invalid_identifier};
use crate::shell::{Flow, Outcome, Shell, expand::Quoting};
use crate::text::{self, Buffer, Name, NameMap, Shared, Text};

/// The actions in the order that bash runs them, with their option letters.
pub(super) const ACTIONS: [(&str, Option<u8>); 24] = [
    ("alias", Some(b'a')),
    ("arrayvar", None),
    ("binding", None),
    ("builtin", Some(b'b')),
    ("disabled", None),
    ("enabled", None),
    ("export", Some(b'e')),
    ("function", None),
    ("helptopic", None),
    ("hostname", None),
    ("job", Some(b'j')),
    ("keyword", Some(b'k')),
    ("running", None),
    ("setopt", None),
    ("shopt", None),
    ("signal", None),
    ("stopped", None),
    ("variable", Some(b'v')),
    ("command", Some(b'c')),
    ("file", Some(b'f')),
    ("user", Some(b'u')),
    ("group", Some(b'g')),
    ("service", Some(b's')),
    ("directory", Some(b'd')),
];
const OPTIONS: [&str; 8] = [
    "bashdefault",
    "default",
    "dirnames",
    "filenames",
    "noquote",
    "nosort",
    "nospace",
    "plusdirs",
];
/// The letters that take a text, in the order that they are printed.
const TEXT_LETTERS: [u8; 7] = *b"GWPSXCF";
/// The names under which `-D`, `-E` and `-I` are kept. They show in bash's messages.
const SPECIAL_NAMES: [(u8, &str); 3] = [
    (b'D', "_DefaultCmD_"),
    (b'E', "_EmptycmD_"),
    (b'I', "_InitialWorD_"),
];
/// The order in which bash lists its table depends on this.
const BUCKETS: u32 = 512;

/// How to complete one command's words.
#[derive(Clone, Default)]
pub(super) struct Specification {
    actions: [bool; ACTIONS.len()],
    options: [bool; OPTIONS.len()],
    texts: [Option<Text>; TEXT_LETTERS.len()],
    /// How many names there were when this one was first registered.
    rank: usize,
}

#[derive(Clone, Default)]
pub(in crate::shell) struct Completions(Shared<NameMap<Specification>>);

fn option_index(name: &Text) -> Outcome<usize> {
    let index = OPTIONS.iter().position(|known| *name == **known);
    index.ok_or_else(|| Flow::failure(2, format_args!("{name}: invalid option name")))
}

impl Specification {
    pub fn from_flags(flags: &Flags) -> Outcome<Self> {
        let mut specification = Self {
            actions: ACTIONS.map(|(_, letter)| letter.is_some_and(|letter| flags.has(letter))),
            options: Default::default(),
            texts: TEXT_LETTERS.map(|letter| flags.value(letter).cloned()),
            rank: 0,
        };
        for name in flags.values(b'A') {
            let index = ACTIONS.iter().position(|(known, _)| *name == **known);
            let invalid = || Flow::failure(2, format_args!("{name}: invalid action name"));
            specification.actions[index.ok_or_else(invalid)?] = true;
        }
        for name in flags.values(b'o') {
            specification.options[option_index(name)?] = true;
        }
        Ok(specification)
    }

    /// The chosen rows of [`ACTIONS`].
    pub fn actions(&self) -> impl Iterator<Item = (&'static str, Option<u8>)> {
        let rows = ACTIONS.into_iter().zip(self.actions);
        rows.filter_map(|(action, is_on)| is_on.then_some(action))
    }

    fn print(&self, shell: &Shell, name: &Name) -> Outcome {
        let mut line = Buffer::copy_of(b"complete ")?;
        for (option, _) in OPTIONS.iter().zip(self.options).filter(|(_, is_on)| *is_on) {
            line.put(&[b"-o ", option.as_bytes(), b" "])?;
        }
        let mut letters: Vec<u8> = self.actions().filter_map(|(_, letter)| letter).collect();
        letters.sort_unstable();
        for letter in letters {
            line.extend(&[b'-', letter, b' '])?;
        }
        for (action, _) in self.actions().filter(|(_, letter)| letter.is_none()) {
            line.put(&[b"-A ", action.as_bytes(), b" "])?;
        }
        for (letter, text) in TEXT_LETTERS.into_iter().zip(&self.texts) {
            if let Some(text) = text {
                let quoting = if letter == b'F' {
                    Quoting::Trace
                } else {
                    Quoting::Single
                };
                line.put(&[&[b'-', letter, b' '], &shell.quoted(text, quoting)?, b" "])?;
            }
        }
        shell.write_line(&[&line, &shown_name(shell, name)?])?;
        Ok(0)
    }
}

fn shown_name(shell: &Shell, name: &Name) -> Outcome<Text> {
    match SPECIAL_NAMES
        .iter()
        .find(|(_, special)| special.as_bytes() == &**name)
    {
        Some(&(letter, _)) => Ok(Text::new(&[b'-', letter])?),
        None => Ok(shell.quoted(name, Quoting::Trace)?),
    }
}

/// The name that `-D`, `-E` or `-I` puts in the place of all operands.
fn special_name(flags: &Flags) -> Option<[Text; 1]> {
    let (_, name) = SPECIAL_NAMES
        .iter()
        .find(|(letter, _)| flags.has(*letter))?;
    Some([Text::short(name.as_bytes())])
}

fn missing(name: &Name) -> Flow {
    Flow::error(format_args!("{name}: no completion specification"))
}

fn table<'a>(shell: &'a mut Shell) -> Result<&'a mut NameMap<Specification>> {
    text::unshare(&mut shell.context.completions.0)
}

pub(super) fn complete(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "abcdefgjkprsuvo:A:C:DEF:G:IP:S:W:X:")?;
    let specification = Specification::from_flags(&flags)?;
    if let Some(function) = flags.value(b'F')
        && function.iter().any(|byte| b" \t\n;&|()<>".contains(byte))
    {
        return shell
            .report("complete", invalid_identifier(function))
            .map(|_| 2);
    }
    let special = special_name(&flags);
    let names = special.as_ref().map_or(operands, |name| name.as_slice());
    if names.is_empty() {
        if flags.has(b'p') || flags.is_empty() {
            return print_all(shell);
        } else if !flags.has(b'r') {
            return Err(Error::usage("").into());
        }
        shell.context.completions = Completions::default();
    }
    shell.for_each_operand("complete", names, |shell, name| {
        let name = Name::from(name.clone());
        if flags.has(b'p') {
            let known = shell.context.completions.0.get(&name);
            known.ok_or_else(|| missing(&name))?.print(shell, &name)?;
        } else if flags.has(b'r') {
            table(shell)?.remove(&name).ok_or_else(|| missing(&name))?;
        } else {
            let table = table(shell)?;
            let rank = table.get(&name).map_or(table.len(), |old| old.rank);
            table.insert(
                &name,
                Specification {
                    rank,
                    ..specification.clone()
                },
            )?;
        }
        Ok(0)
    })
}

fn print_all(shell: &Shell) -> Outcome {
    // Bash's order is that of the names' FNV-1 hashes, and then the newest first.
    let hash = |name: &[u8]| {
        let step = |hash: u32, byte: &u8| hash.wrapping_mul(16_777_619) ^ u32::from(*byte);
        name.iter().fold(2_166_136_261, step)
    };
    let mut entries = shell.context.completions.0.sorted();
    entries.sort_by_key(|(name, known)| (hash(name) % BUCKETS, Reverse(known.rank)));
    for (name, specification) in entries {
        specification.print(shell, name)?;
    }
    Ok(0)
}

pub(super) fn compopt(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "+o:DEI")?;
    let mut changes = [None; OPTIONS.len()];
    for (name, is_on) in flags.signed_values(b'o') {
        changes[option_index(name)?] = Some(is_on);
    }
    let special = special_name(&flags);
    let names = special.as_ref().map_or(operands, |name| name.as_slice());
    if names.is_empty() {
        return Err(Flow::error("not currently executing completion function"));
    }
    shell.for_each_operand("compopt", names, |shell, name| {
        let name = Name::from(name.clone());
        let known = table(shell)?.get_mut(&name).ok_or_else(|| missing(&name))?;
        let mut line = String::from("compopt ");
        for ((is_on, change), option) in known.options.iter_mut().zip(changes).zip(OPTIONS) {
            *is_on = change.unwrap_or(*is_on);
            line += &format!("{}o {option} ", if *is_on { '-' } else { '+' });
        }
        if changes.iter().all(Option::is_none) {
            shell.write_line(&[line.as_bytes(), &shown_name(shell, &name)?])?;
        }
        Ok(0)
    })
}
