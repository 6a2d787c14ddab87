//! `compgen`.

use bstr::ByteSlice;
use vbash_kernel::{ResultExt, Signal};

use super::{BUILTINS, flags::Flags};
use crate::shell::{
    Flag, Flow, Outcome, Shell, Words,
    exec::Search,
    expand::{Matching, Quoting},
    variables::{Attributes, Variable},
};
use crate::syntax::parse::KEYWORDS;
use crate::text::{Name, Text};

/// The actions in the order that bash runs them, with their option letters.
const ACTIONS: [(&str, u8); 20] = [
    ("alias", b'a'),
    ("arrayvar", 0),
    ("builtin", b'b'),
    ("disabled", 0),
    ("enabled", 0),
    ("export", b'e'),
    ("function", 0),
    ("helptopic", 0),
    ("hostname", 0),
    ("job", b'j'),
    ("keyword", b'k'),
    ("setopt", 0),
    ("shopt", 0),
    ("signal", 0),
    ("variable", b'v'),
    ("command", b'c'),
    ("file", b'f'),
    ("user", b'u'),
    ("group", b'g'),
    ("directory", b'd'),
];

fn texts<T: AsRef<[u8]>>(names: impl IntoIterator<Item = T>) -> Outcome<Words> {
    let mut words = Words::default();
    names
        .into_iter()
        .try_for_each(|name| words.push(Text::new(name.as_ref())?))?;
    Ok(words)
}

/// The entries of the folder that `word` is in.
fn files(shell: &Shell, word: &[u8], only_folders: bool) -> Outcome<Words> {
    let (folder, mut paths) = (
        &word[..word.rfind_byte(b'/').map_or(0, |slash| slash + 1)],
        Words::default(),
    );
    for entry in shell
        .process
        .read_dir(if folder.is_empty() { b"." } else { folder })
        .optional()?
        .unwrap_or_default()
        .iter()
    {
        let path = Text::concat(&[folder, &entry.name])?;
        if !only_folders
            || shell
                .process
                .stat(&path)
                .optional()?
                .is_some_and(|metadata| metadata.is_dir())
        {
            paths.push(path)?;
        }
    }
    Ok(paths)
}

fn commands(shell: &mut Shell, word: &[u8]) -> Outcome<Words> {
    let mut names = Words::default();
    for action in ["alias", "keyword", "function", "enabled"] {
        names.extend(&candidates(shell, action, word)?)?;
    }
    for folder in shell.path_candidates(b"", Search::Path)?.iter() {
        for path in files(shell, folder, false)?
            .iter()
            .filter(|path| path[folder.len()..].starts_with(word))
        {
            if shell.is_executable(path)? {
                names.push(Text::new(&path[folder.len()..])?)?;
            }
        }
    }
    Ok(names)
}

fn candidates(shell: &mut Shell, action: &str, word: &[u8]) -> Outcome<Words> {
    let variables = |keep: fn(&Variable) -> bool| {
        texts(
            shell
                .state
                .variables
                .sorted()
                .iter()
                .filter(|(_, variable)| variable.is_assigned() && keep(variable))
                .map(|(name, _)| name.text()),
        )
    };
    let builtins = BUILTINS.iter().map(|builtin| builtin.name);
    match action {
        "alias" => texts(
            shell
                .state
                .aliases
                .sorted()
                .iter()
                .map(|(name, _)| name.text()),
        ),
        "function" => texts(
            shell
                .state
                .functions
                .sorted()
                .iter()
                .map(|(name, _)| name.text()),
        ),
        "arrayvar" => variables(|variable| variable.value.is_array()),
        "export" => variables(|variable| variable.attributes.has(Attributes::EXPORTED)),
        "variable" => variables(|_| true),
        "builtin" | "helptopic" => texts(builtins),
        "enabled" | "disabled" => texts(builtins.filter(|name| {
            shell.state.records.disabled_builtins.contains(name) == (action == "disabled")
        })),
        "keyword" => texts(KEYWORDS),
        "setopt" | "shopt" => texts(Flag::named(action == "setopt").iter().map(|(name, _)| name)),
        "signal" => texts(Signal::all().map(|signal| format!("SIG{}", signal.name()))),
        "hostname" => texts([&shell.process.identity().hostname]),
        "user" | "group" => texts(["root", &shell.process.identity().user]),
        "job" => texts(shell.jobs.listed().filter_map(|job| job.command().ok())),
        "command" => commands(shell, word),
        _ => files(shell, word, action == "directory"),
    }
}

/// The words of `-W`: split at unquoted separators, and then expanded.
fn word_list(shell: &mut Shell, list: &Text) -> Outcome<Words> {
    let (separators, mut words) = (shell.separators()?, Words::default());
    let (mut quote, mut is_escaped, mut depth) = (None, false, 0_usize);
    let pieces = list.split(|&byte| {
        match (std::mem::take(&mut is_escaped), quote, byte) {
            (true, ..) => {}
            (_, None | Some(b'"'), b'\\') => is_escaped = true,
            (_, Some(open), _) => quote = Some(open).filter(|&open| open != byte),
            (_, None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (_, None, b'(' | b'{') => depth += 1,
            (_, None, b')' | b'}') => depth = depth.saturating_sub(1),
            _ => return depth == 0 && separators.at(&[byte]).is_some(),
        }
        false
    });
    let options = shell.state.options;
    shell.state.options.set(Flag::Noglob, true);
    let expanded = pieces
        .filter(|piece| !piece.is_empty())
        .try_for_each(|piece| shell.expand_source(piece, &mut words));
    shell.state.options = options;
    expanded.map(|()| words)
}

/// What `-G`, `-F` and `-C` give, which need not start with the word.
fn generated(shell: &mut Shell, flags: &Flags, word: &Text) -> Outcome<Words> {
    let mut words = flags
        .value(b'G')
        .map(|pattern| shell.glob(pattern))
        .transpose()?
        .unwrap_or_default();
    if let Some(name) = flags.value(b'F') {
        let definition = shell.state.functions.get(&name.clone().into()).cloned();
        let definition =
            definition.ok_or_else(|| Flow::error(format_args!("function `{name}' not found")))?;
        shell.call_function(
            &definition,
            Words::copy_of(&[
                name.clone(),
                Text::short(b"compgen"),
                word.clone(),
                Text::EMPTY,
            ])?,
        )?;
        words.extend(&shell.whole_value(&Name::short("COMPREPLY"))?.values()?)?;
    }
    if let Some(command) = flags.value(b'C') {
        let command = Text::concat(&[
            command,
            b" compgen ",
            &shell.quoted(word, Quoting::Single)?,
            b" ''",
        ])?;
        words.extend(&texts(
            shell
                .capture(|shell| shell.evaluate_source(command, 1, "compgen"))?
                .lines(),
        )?)?;
    }
    Ok(words)
}

pub(super) fn compgen(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "abcdefgjkuvo:A:C:F:G:P:S:W:X:")?;
    if let Some(action) = flags
        .values(b'A')
        .find(|action| !ACTIONS.iter().any(|(name, _)| **action == **name))
    {
        return Err(Flow::failure(
            2,
            format_args!("{action}: invalid action name"),
        ));
    }
    let (word, mut found) = (
        operands.first().cloned().unwrap_or_default(),
        Words::default(),
    );
    let add = |found: &mut Words, mut words: Words| {
        words.retain(|candidate| candidate.starts_with(&word));
        found.extend(&words)
    };
    for (action, _) in ACTIONS.into_iter().filter(|(name, letter)| {
        flags.has(*letter) || flags.values(b'A').any(|action| *action == **name)
    }) {
        add(&mut found, candidates(shell, action, &word)?)?;
    }
    if let Some(list) = flags.value(b'W') {
        add(&mut found, word_list(shell, list)?)?;
    }
    found.extend(&generated(shell, &flags, &word)?)?;
    let has_option = |name: &str| flags.values(b'o').any(|option| *option == *name);
    if has_option("plusdirs")
        || (found.is_empty() && (has_option("dirnames") || has_option("default")))
    {
        add(&mut found, files(shell, &word, !has_option("default"))?)?;
    }
    let filter = flags.value(b'X').map(|filter| {
        let kept = filter
            .strip_prefix(b"!")
            .filter(|rest| !(rest.starts_with(b"(") && shell.is_on(Flag::Extglob)));
        let text = Text::join(kept.unwrap_or(filter).split_str("&"), &word)?;
        shell
            .pattern_from_text(text, Matching::Case)
            .map(|pattern| (pattern, kept.is_some()))
    });
    let (filter, mut status) = (filter.transpose()?, u8::from(!flags.is_empty()));
    for candidate in found.iter() {
        if filter.as_ref().map_or(Ok(true), |(pattern, keeps)| {
            pattern.matches(candidate).map(|matches| matches == *keeps)
        })? {
            shell.write_line(&[
                flags.value(b'P').map_or(b"", |prefix| prefix),
                candidate,
                flags.value(b'S').map_or(b"", |suffix| suffix),
            ])?;
            status = 0;
        }
    }
    Ok(status)
}
