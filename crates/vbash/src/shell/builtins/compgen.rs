//! `compgen`.

use bstr::ByteSlice;
use vbash_kernel::{Permission, ResultExt};

use super::{BUILTINS, complete::Specification, flags::Flags, help::Topic};
use crate::shell::{
    Flag, Flow, Outcome, Shell, Words,
    exec::Search,
    expand::{Matching, Quoting},
    state::Condition,
    variables::{Attributes, Reach, Variable},
};
use crate::syntax::parse::KEYWORDS;
use crate::text::{Name, Text};

/// What a completion function is told of the line, when there is none.
const EMPTY_LINE: [(&str, &[u8]); 3] = [
    ("COMP_LINE", b""),
    ("COMP_POINT", b"0"),
    ("COMP_CWORD", b"-1"),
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
    let (folder, start) = word.split_at(word.rfind_byte(b'/').map_or(0, |slash| slash + 1));
    let real_folder = match folder {
        [] => Text::short(b"./"),
        [b'~', rest @ ..] if rest.starts_with(b"/") => shell.in_home("")?,
        _ => Text::EMPTY,
    };
    let below = folder.strip_prefix(b"~/").unwrap_or(folder);
    let real_folder = Text::concat(&[&real_folder, below])?;
    let mut paths = Words::default();
    let Some(entries) = shell.process.read_dir(&real_folder).optional()? else {
        return Ok(paths);
    };
    let dots = [&b"."[..], b".."].into_iter().filter(|_| !start.is_empty());
    let names = dots.chain(entries.iter().map(|entry| &entry.name[..]));
    for name in names.filter(|name| name.starts_with(start)) {
        let is_folder = || -> Outcome<bool> {
            let found = shell.process.stat(&Text::concat(&[&real_folder, name])?);
            Ok(found.optional()?.is_some_and(|metadata| metadata.is_dir()))
        };
        if !only_folders || is_folder()? {
            paths.push(Text::concat(&[folder, name])?)?;
        }
    }
    Ok(paths)
}

/// The first words of the jobs that `action` asks for.
fn job_names(shell: &Shell, action: &str) -> Outcome<Words> {
    let mut names = Words::default();
    for job in shell.jobs.listed().rev() {
        let is_stopped = shell.is_stopped(job);
        let is_wanted = match action {
            "running" => job.status().is_none() && !is_stopped,
            "stopped" => is_stopped,
            _ => true,
        };
        if is_wanted {
            let command = job.command()?;
            names.push(Text::new(command.fields().next().unwrap_or_default())?)?;
        }
    }
    Ok(names)
}

fn commands(shell: &mut Shell, word: &[u8]) -> Outcome<Words> {
    let mut names = Words::default();
    if word.contains(&b'/') {
        for path in files(shell, word, false)?.iter() {
            if shell
                .process
                .access(path, Permission::Execute)
                .optional()?
                .is_some()
            {
                names.push(path.clone())?;
            }
        }
        return Ok(names);
    }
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
        "builtin" => texts(builtins),
        "helptopic" => texts(Topic::all().iter().map(|topic| topic.name)),
        "enabled" | "disabled" => texts(builtins.filter(|name| {
            shell.state.records.disabled_builtins.contains(name) == (action == "disabled")
        })),
        "keyword" => texts(KEYWORDS),
        "setopt" | "shopt" => texts(Flag::named(action == "setopt").iter().map(|(name, _)| name)),
        "signal" => texts(Condition::all().map(Condition::name)),
        "hostname" => texts([&shell.process.identity().hostname]),
        "user" | "group" => texts(["root", &shell.process.identity().user]),
        "job" | "running" | "stopped" => job_names(shell, action),
        // There is neither a line editor nor a list of services.
        "binding" | "service" => Ok(Words::default()),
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
        let call = [
            name.clone(),
            Text::short(b"compgen"),
            word.clone(),
            Text::EMPTY,
        ];
        for (variable, value) in EMPTY_LINE {
            shell.set_result(variable, Text::short(value))?;
        }
        shell.call_function(&definition, Words::copy_of(&call)?)?;
        words.extend(&shell.whole_value(&Name::short("COMPREPLY"))?.values()?)?;
        for variable in EMPTY_LINE
            .map(|(name, _)| name)
            .into_iter()
            .chain(["COMPREPLY"])
        {
            shell
                .state
                .variables
                .remove(&Name::short(variable), Reach::Visible)?;
        }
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

/// Puts the word in the place of each `&` of a filter that no backslash quotes.
fn insert_word(filter: &[u8], word: &[u8]) -> Outcome<Text> {
    let mut pieces = Words::default();
    for piece in filter.split_str("\\&") {
        pieces.push(Text::join(piece.split_str("&"), word)?)?;
    }
    Ok(Text::join(pieces.iter(), b"&")?)
}

pub(super) fn compgen(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "abcdefgjksuvo:A:C:F:G:P:S:W:X:")?;
    let specification = Specification::from_flags(&flags)?;
    for letter in ['F', 'C']
        .into_iter()
        .filter(|&letter| flags.has(letter as u8))
    {
        shell.warn(format_args!(
            "compgen: warning: -{letter} option may not work as you expect"
        ))?;
    }
    let (word, mut found) = (
        operands.first().cloned().unwrap_or_default(),
        Words::default(),
    );
    let add = |found: &mut Words, mut words: Words| {
        words.retain(|candidate| candidate.starts_with(&word));
        found.extend(&words)
    };
    for (action, _) in specification.actions() {
        add(&mut found, candidates(shell, action, &word)?)?;
    }
    if let Some(list) = flags.value(b'W') {
        add(&mut found, word_list(shell, list)?)?;
    }
    found.extend(&generated(shell, &flags, &word)?)?;
    let filter = flags.value(b'X').map(|filter| {
        let kept = filter
            .strip_prefix(b"!")
            .filter(|rest| !(rest.starts_with(b"(") && shell.is_on(Flag::Extglob)));
        let text = insert_word(kept.unwrap_or(filter), &word)?;
        shell
            .pattern_from_text(text, Matching::Case)
            .map(|pattern| (pattern, kept.is_some()))
    });
    let filter = filter.transpose()?;
    let prefix = flags.value(b'P').cloned().unwrap_or_default();
    let suffix = flags.value(b'S').cloned().unwrap_or_default();
    let mut shown = Words::default();
    for candidate in found.iter() {
        let is_kept = match &filter {
            Some((pattern, keeps)) => pattern.matches(candidate)? == *keeps,
            None => true,
        };
        if is_kept {
            shown.push(Text::concat(&[&prefix, candidate, &suffix])?)?;
        }
    }
    // What these options add is neither filtered nor decorated.
    let has_option = |name: &str| flags.values(b'o').any(|option| *option == *name);
    if has_option("plusdirs") || (shown.is_empty() && has_option("dirnames")) {
        shown.extend(&files(shell, &word, true)?)?;
    }
    if shown.is_empty() && has_option("default") {
        shown = files(shell, &word, false)?;
    }
    for candidate in shown.iter() {
        shell.write_line(&[candidate])?;
    }
    Ok(u8::from(shown.is_empty() && !flags.is_empty()))
}
