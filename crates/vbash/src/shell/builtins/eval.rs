//! `eval`, `source` and `let`.

use bstr::ByteSlice;
use vbash_kernel::{Errno, Error, Open, ResultExt};

use super::{flags::Flags, skip_separator};
use crate::shell::{
    Arguments, Flag, Flow, Outcome, Shell, Words,
    exec::{Reading, Search},
    state::Condition,
};
use crate::syntax::Input;
use crate::text::{Buffer, Text};

pub(super) fn eval(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let text = match Flags::parse(arguments, "")?.1 {
        [only] => only.clone(),
        words => Text::join(words, b" ")?,
    };
    shell.evaluate_source(text, shell.context.line, "eval")
}

pub(super) fn evaluate_arithmetic(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let mut value = Err(Flow::error("expression expected"));
    for expression in skip_separator(arguments) {
        value = Ok(shell.evaluate_argument(expression)?);
    }
    Ok(u8::from(value? == 0))
}

pub(super) fn dot(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let [name, arguments @ ..] = Flags::parse(arguments, "")?.1 else {
        return Err(Error::usage("filename argument required").into());
    };
    let Some(path) = find_file(shell, name)? else {
        return missing_file(shell, format_args!(".: {name}: file not found"));
    };
    let text = match shell.read_script(&path, |text| {
        text.len() <= 1024 && text.find_iter("\0").count() > 256
    }) {
        Err(Error::Os(Errno::IsDirectory)) => {
            return Err(Flow::error(format_args!("{path}: is a directory")));
        }
        Err(Error::Os(Errno::ExecFormat)) => {
            return Err(Flow::failure(
                126,
                format_args!("{path}: cannot execute binary file"),
            ));
        }
        Err(Error::Os(errno)) => return missing_file(shell, format_args!("{path}: {errno}")),
        text => text?,
    };
    shell.keep_script_arguments();
    let has_arguments = !arguments.is_empty();
    let new_arguments = (!arguments.is_empty())
        .then(|| Words::copy_of(arguments))
        .transpose()?;
    let old_arguments = new_arguments
        .map(|words| std::mem::replace(&mut shell.context.arguments, Arguments::new(words, 0)));
    let outcome = shell.source_with(path, text, has_arguments);
    // Outside a function, parameters that the file has set itself are kept.
    if let Some(old) = old_arguments.filter(|_| {
        !shell.context.arguments.were_set || shell.state.variables.function_scope().is_some()
    }) {
        shell.context.arguments = old;
    }
    outcome
}

/// In POSIX mode this error ends the shell even where the status is tested.
fn missing_file(shell: &Shell, message: impl std::fmt::Display) -> Outcome {
    shell.warn(message)?;
    let is_fatal = shell.is_on(Flag::Posix)
        && !shell.is_on(Flag::Interactive)
        && !shell.context.survives_special_errors;
    if is_fatal { Err(Flow::Exit(1)) } else { Ok(1) }
}

fn find_file(shell: &mut Shell, name: &Text) -> Outcome<Option<Text>> {
    if !name.contains(&b'/') && shell.is_on(Flag::Sourcepath) {
        for candidate in shell.path_candidates(name, Search::Path)?.iter() {
            if shell
                .process
                .stat(candidate)
                .optional()?
                .is_some_and(|metadata| !metadata.is_dir())
            {
                return Ok(Some(candidate.clone()));
            }
        }
        if shell.is_on(Flag::Posix) {
            return Ok(None);
        }
    }
    Ok(Some(name.clone()))
}

impl Shell<'_> {
    /// A script's text. It is refused as [`Errno::ExecFormat`] as soon as `is_binary` holds for what has been read.
    pub(in crate::shell) fn read_script(
        &self,
        path: &[u8],
        is_binary: fn(&[u8]) -> bool,
    ) -> vbash_kernel::Result<Text> {
        let (file, mut text) = (self.process.open(path, Open::READ)?, Buffer::default());
        while text.read_from(&file, &Default::default())? > 0 {
            if is_binary(&text) {
                return Err(Errno::ExecFormat.into());
            }
        }
        Text::from_buffer(text)
    }

    pub(in crate::shell) fn source(&mut self, path: Text, text: Text) -> Outcome {
        self.source_with(path, text, false)
    }

    /// `has_arguments` says that the positional parameters are the file's own.
    fn source_with(&mut self, path: Text, text: Text, has_arguments: bool) -> Outcome {
        // A file with no arguments has its name in `BASH_ARGV`, whatever the options.
        let arguments = if has_arguments {
            self.traced_arguments()
        } else {
            Some(Arguments::new(
                Words::copy_of(std::slice::from_ref(&path))?,
                0,
            ))
        };
        let debug_trap = if self.is_on(Flag::Functrace) {
            None
        } else {
            self.state.traps.take(Condition::Debug)
        };
        let outcome = self.within_call(Text::short(b"source"), false, path, arguments, |shell| {
            shell.run_input(Input::from_text(text, 1), Reading::SourcedFile)
        });
        debug_trap
            .into_iter()
            .for_each(|trap| self.state.traps.insert(trap));
        outcome
    }
}
