//! The commands of `fd -x` and `fd -X`.

use vbash_toolkit::framework::prelude::*;

use super::options::Settings;
use super::say;

/// No argument can hold it, so it keeps the words of a command apart inside one.
const WORD_SEPARATOR: u8 = 0;
const PLACEHOLDERS: [&str; 5] = ["{}", "{/}", "{//}", "{.}", "{/.}"];

/// Makes one argument of the words from each `-x` or `-X` to the next `;`.
pub(super) fn gather_commands(arguments: &mut Vec<Vec<u8>>) -> Result<()> {
    let mut rest = std::mem::take(arguments).into_iter();
    while let Some(argument) = rest.next() {
        let is_plain_flag = |flag: &u8| b"HIusigFpaL01".contains(flag);
        let starts_command = match &argument[..] {
            [b'-', flags @ .., b'x' | b'X'] if flags.iter().all(is_plain_flag) => true,
            long => long == b"--exec" || long == b"--exec-batch",
        };
        let ends_options = argument == b"--";
        arguments.push(argument);
        if ends_options {
            arguments.extend(rest.by_ref());
        } else if starts_command {
            let words: Vec<_> = rest.by_ref().take_while(|word| word != b";").collect();
            arguments.extend((!words.is_empty()).then(|| words.join(&WORD_SEPARATOR)));
        }
    }
    Ok(())
}

#[derive(Clone)]
pub(super) struct Template {
    words: Vec<Vec<u8>>,
    is_batch: bool,
}

impl Template {
    pub(super) fn new(joined: &[u8], is_batch: bool) -> Self {
        let mut words: Vec<_> = joined
            .split(|&byte| byte == WORD_SEPARATOR)
            .map(<[u8]>::to_vec)
            .collect();
        if !words.iter().any(|word| has_placeholder(word)) {
            words.push(b"{}".to_vec());
        }
        Self { words, is_batch }
    }

    fn run(&self, cx: &Context, paths: &[Vec<u8>]) -> Result<()> {
        let mut argv = Buffer::new();
        for word in &self.words {
            for path in &paths[..if has_placeholder(word) {
                paths.len()
            } else {
                1
            }] {
                let (filled, lease) = fill(word, path)?.into_parts();
                argv.hold(lease);
                argv.push(filled)?;
            }
        }
        let (argv, _lease) = argv.into_parts();
        match cx.run(argv) {
            Ok(status) if status.code() == 0 => return Ok(()),
            Ok(_) => {}
            Err(Error::Os(Errno::NotFound)) => say(
                cx,
                Error::new(self.words[0].as_bstr()).context("Command not found"),
            )?,
            Err(error) => say(cx, error.context("Problem while executing command"))?,
        }
        cx.set_status(1);
        Ok(())
    }
}

fn has_placeholder(word: &[u8]) -> bool {
    PLACEHOLDERS
        .iter()
        .any(|placeholder| word.contains_str(placeholder))
}

fn fill(mut word: &[u8], file: &[u8]) -> Result<Buffer> {
    let (name, mut filled) = (path::base_name(file), Buffer::new());
    let extension_len = name
        .rfind_byte(b'.')
        .filter(|&dot| dot > 0)
        .map_or(0, |dot| name.len() - dot);
    let bare = &file[..file.len() - extension_len];
    let values = [
        file,
        name,
        path::dir_name(file),
        bare.strip_prefix(b"./").unwrap_or(bare),
        path::base_name(bare),
    ];
    while !word.is_empty() {
        let found = PLACEHOLDERS
            .iter()
            .zip(values)
            .find(|(placeholder, _)| word.starts_with_str(placeholder));
        let (len, value) = found.map_or((1, &word[..1]), |(placeholder, value)| {
            (placeholder.len(), value)
        });
        filled.extend_from_slice(value)?;
        word = &word[len..];
    }
    Ok(filled)
}

/// Runs the commands as the results come.
pub(super) struct Runner<'a> {
    cx: &'a Context<'a>,
    commands: Vec<Template>,
    batch_size: usize,
    waiting: Buffer<Vec<u8>>,
}

impl<'a> Runner<'a> {
    /// `None` if the results are only to be printed.
    pub(super) fn new(cx: &'a Context<'a>, settings: &Settings) -> Result<Option<Self>> {
        let mut commands = settings.commands.clone();
        commands.extend(
            settings
                .lists_details
                .then(|| Template::new(b"ls\0-l\0-h\0-d", true)),
        );
        let Some(is_batch) = commands.first().map(|first| first.is_batch) else {
            return Ok(None);
        };
        if commands.iter().any(|command| command.is_batch != is_batch) {
            return Err(Error::new(
                "--exec cannot be used with --exec-batch or --list-details",
            ));
        }
        let batch_size = if is_batch {
            settings.batch_size.unwrap_or(0)
        } else {
            1
        };
        Ok(Some(Self {
            cx,
            commands,
            batch_size,
            waiting: Buffer::new(),
        }))
    }

    pub(super) fn take(&mut self, path: &[u8]) -> Result<()> {
        self.waiting.hold(Lease::new(path.len())?);
        self.waiting.push(path.to_vec())?;
        if self.waiting.len() == self.batch_size {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let paths = std::mem::take(&mut self.waiting);
        self.commands
            .iter()
            .filter(|_| !paths.is_empty())
            .try_for_each(|command| command.run(self.cx, &paths))
    }
}
