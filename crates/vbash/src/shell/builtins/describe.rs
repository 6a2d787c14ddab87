//! `type`, and `command -v` and `-V`.

use super::flags::Flags;
use crate::shell::{Flag, Outcome, Shell, exec::Search, expand::Quoting};
use crate::syntax::{parse::KEYWORDS, print};
use crate::text::{Name, Text};

/// One thing that a name can mean.
enum Meaning {
    Alias(Text),
    Keyword,
    /// With its definition.
    Function(Text),
    Builtin {
        is_special: bool,
    },
    Hashed(Text),
    File(Text),
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Sentence,
    Kind,
    Path,
    /// As `command -v` prints it.
    Reusable,
}

/// What a name means to the shell itself, in the order in which the meanings apply.
fn own_meanings(shell: &Shell, name: &Name, with_functions: bool) -> Outcome<Vec<Meaning>> {
    let alias = shell
        .state
        .aliases
        .get(name)
        .filter(|_| shell.is_on(Flag::ExpandAliases));
    let function = shell.state.functions.get(name).filter(|_| with_functions);
    let meanings = [
        alias.cloned().map(Meaning::Alias),
        KEYWORDS
            .iter()
            .any(|keyword| keyword.as_bytes() == &**name)
            .then_some(Meaning::Keyword),
        function
            .map(|definition| print::function(&definition.function, shell.is_on(Flag::Posix)))
            .transpose()?
            .map(Meaning::Function),
        shell.builtin(name).map(|builtin| Meaning::Builtin {
            is_special: builtin.is_special && shell.is_on(Flag::Posix),
        }),
    ];
    Ok(meanings.into_iter().flatten().collect())
}

fn files(shell: &mut Shell, name: &Name, all: bool, search: Search) -> Outcome<Vec<Meaning>> {
    if name.contains(&b'/') {
        return Ok(shell
            .is_executable(name)?
            .then(|| Meaning::File(name.text().clone()))
            .into_iter()
            .collect());
    } else if all {
        let mut files = Vec::new();
        for candidate in shell.path_candidates(name, search)?.iter() {
            files.extend(
                shell
                    .is_executable(candidate)?
                    .then(|| Meaning::File(candidate.clone())),
            );
        }
        return Ok(files);
    }
    Ok(
        match shell.hashed(name)?.filter(|_| search == Search::Path) {
            Some((file, _)) => vec![Meaning::Hashed(file)],
            None => shell
                .find_on_path(name, search)?
                .filter(|file| shell.may_show_program(file))
                .map(Meaning::File)
                .into_iter()
                .collect(),
        },
    )
}

fn print_meaning(
    shell: &Shell,
    name: &[u8],
    meaning: &Meaning,
    style: Style,
) -> vbash_kernel::Result<()> {
    use Meaning::*;
    match (style, meaning) {
        (Style::Kind, Alias(_)) => shell.write(b"alias\n"),
        (Style::Kind, Keyword) => shell.write(b"keyword\n"),
        (Style::Kind, Function(_)) => shell.write(b"function\n"),
        (Style::Kind, Builtin { .. }) => shell.write(b"builtin\n"),
        (Style::Kind, Hashed(_) | File(_)) => shell.write(b"file\n"),
        (Style::Sentence, Alias(value)) => {
            shell.write_line(&[name, b" is aliased to `", value, b"'"])
        }
        (Style::Sentence, Keyword) => shell.write_line(&[name, b" is a shell keyword"]),
        (Style::Sentence, Function(text)) => shell.write_line(&[name, b" is a function\n", text]),
        (Style::Sentence, Builtin { is_special: true }) => {
            shell.write_line(&[name, b" is a special shell builtin"])
        }
        (Style::Sentence, Builtin { .. }) => shell.write_line(&[name, b" is a shell builtin"]),
        (Style::Sentence, Hashed(file)) => shell.write_line(&[name, b" is hashed (", file, b")"]),
        (Style::Sentence, File(file)) => shell.write_line(&[name, b" is ", file]),
        (_, Hashed(file) | File(file)) => shell.write_line(&[file]),
        (Style::Path, _) => Ok(()),
        (Style::Reusable, Alias(value)) => shell.write_line(&[
            b"alias ",
            name,
            b"=",
            &shell.quoted(value, Quoting::Single)?,
        ]),
        (Style::Reusable, _) => shell.write_line(&[name]),
    }
}

/// Describes one name, and tells whether it means anything.
fn describe(
    shell: &mut Shell,
    builtin: &str,
    name: &Text,
    flags: &Flags,
    style: Style,
    search: Search,
) -> Outcome<bool> {
    let (name, all) = (Name::from(name.clone()), flags.has(b'a'));
    let mut meanings = if flags.has(b'P') {
        Vec::new()
    } else {
        own_meanings(shell, &name, !flags.has(b'f'))?
    };
    if all || meanings.is_empty() {
        meanings.extend(files(shell, &name, all, search)?);
    }
    meanings
        .iter()
        .take(if all { usize::MAX } else { 1 })
        .try_for_each(|meaning| print_meaning(shell, &name, meaning, style))?;
    if meanings.is_empty() && style == Style::Sentence {
        shell.warn(format_args!("{builtin}: {name}: not found"))?;
    }
    Ok(!meanings.is_empty())
}

pub(super) fn type_of(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, names) = Flags::parse(arguments, "afptP")?;
    let style = match (flags.has(b't'), flags.has_any("pP")) {
        (true, wants_path) if !wants_path || flags.last == Some(b't') => Style::Kind,
        (_, true) => Style::Path,
        _ => Style::Sentence,
    };
    shell.for_each_operand("type", names, |shell, name| {
        Ok(u8::from(!describe(
            shell,
            "type",
            name,
            &flags,
            style,
            Search::Path,
        )?))
    })
}

pub(super) fn for_command(
    shell: &mut Shell,
    names: &[Text],
    is_verbose: bool,
    search: Search,
) -> Outcome {
    let style = if is_verbose {
        Style::Sentence
    } else {
        Style::Reusable
    };
    let mut any_found = names.is_empty();
    for name in names {
        any_found |= describe(shell, "command", name, &Flags::default(), style, search)?;
    }
    Ok(u8::from(!any_found))
}
