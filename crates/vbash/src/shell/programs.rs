//! The programs that the shell provides: `bash` and `sh`, and the builtins that are programs too.

use vbash_kernel::{Errno, Error, Process, ReadOptions, Result, ResultExt};
use vbash_toolkit::framework::{Output, path, write_version};

use super::{
    Arguments, Context, Flag, Flow, Origin, Shell, State, Words,
    exec::{Reading, Search},
    profile::Profile,
};
use crate::loader::Program;
use crate::syntax::Input;
use crate::text::{Name, Text};

pub(crate) const PROGRAMS: &[Program] = &[
    Program {
        name: "bash",
        run: |process, argv| run_shell(process, &argv),
    },
    Program {
        name: "false",
        run: |process, argv| answer_version(process, "false", &argv).map(|_| 1),
    },
    Program {
        name: "kill",
        run: |process, argv| run_builtin(process, "kill", &argv),
    },
    Program {
        name: "pwd",
        run: run_pwd,
    },
    Program {
        name: "sh",
        run: |process, argv| run_shell(process, &argv),
    },
    Program {
        name: "true",
        run: |process, argv| answer_version(process, "true", &argv).map(Option::unwrap_or_default),
    },
];

const VERSION: &str = "GNU bash, version 5.2.15(1)-release (x86_64-pc-linux-gnu)\nThis is vbash, a re-implementation.\n";
const USAGE: &str = "Usage: bash [option ...] [-c command [name] | -s | file] [argument ...]\n\
    Options: those of `set', -O shopt_option, -i, -l, --login, --noprofile, --norc, --posix, --verbose, --version\n";

/// A shell whose `$0` is the program's name. Also returns the program's arguments.
fn new_shell<'p>(process: &'p Process, argv: &[Vec<u8>]) -> Result<(Shell<'p>, Words)> {
    let mut words = Words::default();
    argv.iter()
        .try_for_each(|argument| words.push(Text::new(argument)?))?;
    let name = words.drain(..argv.len().min(1)).next().unwrap_or_default();
    let context = Context {
        name,
        shell_pid: process.pid(),
        parent_pid: process.parent_pid(),
        ..Context::default()
    };
    let mut state = State::new(process.environment());
    state.records_mut().limits = process.recorded_limits();
    Ok((Shell::new(process, state, context), words))
}

/// Answers `--version` if that is the only argument, and then gives a status.
fn answer_version(process: &Process, name: &str, argv: &[Vec<u8>]) -> Result<Option<u8>> {
    if !matches!(argv, [_, only] if only == b"--version") {
        return Ok(None);
    }
    let out = Output::for_fd(process, 1);
    match write_version(name, &out).and_then(|()| out.flush()) {
        Ok(()) => Ok(Some(0)),
        Err(Error::Stopped) => Err(Error::Stopped),
        Err(error) => {
            let err = Output::for_fd(process, 2);
            // There is nowhere left to report that this fails too.
            drop(writeln!(err, "{name}: {error}").and_then(|()| err.flush()));
            Ok(Some(1))
        }
    }
}

/// Unlike the builtin, the program has long options, and resolves links by default.
fn run_pwd(process: &Process, mut argv: Vec<Vec<u8>>) -> Result<u8> {
    if let Some(status) = answer_version(process, "pwd", &argv)? {
        return Ok(status);
    }
    for argument in &mut argv {
        match &**argument {
            b"--logical" => *argument = b"-L".into(),
            b"--physical" => *argument = b"-P".into(),
            _ => {}
        }
    }
    let is_posix = process.environment().get("POSIXLY_CORRECT").is_some();
    if !is_posix && !argv.is_empty() {
        argv.insert(1, b"-P".into());
    }
    run_builtin(process, "pwd", &argv)
}

fn run_builtin(process: &Process, name: &'static str, argv: &[Vec<u8>]) -> Result<u8> {
    if let Some(status) = answer_version(process, name, argv)? {
        return Ok(status);
    }
    let (mut shell, words) = new_shell(process, argv)?;
    shell.start()?;
    let builtin = shell.builtin(&Name::short(name)).ok_or(Errno::NotFound)?;
    let outcome = shell.run_builtin(builtin, &words);
    shell.finish(outcome)
}

fn run_shell(process: &Process, argv: &[Vec<u8>]) -> Result<u8> {
    let (mut shell, words) = new_shell(process, argv)?;
    let program = shell.context.name.clone();
    shell
        .state
        .options
        .set(Flag::Posix, path::base_name(&program) == b"sh");
    shell
        .state
        .options
        .set(Flag::LoginShell, program.starts_with(b"-"));
    let mut profile = Profile::default();
    match shell.read_invocation(&words, &mut profile) {
        Ok(Some(input)) => {
            shell.start()?;
            let outcome = shell
                .begin_session(&profile)
                .and_then(|()| shell.run_input(input, Reading::Script));
            shell.finish(outcome)
        }
        Ok(None) => Ok(0),
        Err(Error::Failure(failure)) => {
            shell.write_error(
                format!(
                    "{}: {}\n{}",
                    shell.context.name,
                    failure.message,
                    if failure.is_usage { USAGE } else { "" }
                )
                .as_bytes(),
            )?;
            Ok(failure.status.unwrap_or(2))
        }
        Err(error) => Err(error),
    }
}

impl Shell<'_> {
    /// Applies the command line, and gives the script to run unless there is nothing more to do.
    fn read_invocation(
        &mut self,
        mut words: &[Text],
        profile: &mut Profile,
    ) -> Result<Option<Input>> {
        let (mut has_command, mut reads_input) = (false, false);
        while let [word, rest @ ..] = words
            && let [sign @ (b'-' | b'+'), letters @ ..] = &**word
        {
            words = rest;
            // Long options may be given with one dash.
            match letters.strip_prefix(b"-").unwrap_or(letters) {
                b"" => break,
                b"version" => return self.write(VERSION.as_bytes()).map(|()| None),
                b"help" => return self.write(USAGE.as_bytes()).map(|()| None),
                b"noediting" => {}
                b"noprofile" => profile.skips_login_files = true,
                b"norc" => profile.interactive_file = Some(Text::EMPTY),
                b"rcfile" | b"init-file" => {
                    profile.interactive_file = words.split_off_first().cloned()
                }
                b"login" => self.state.options.set(Flag::LoginShell, true),
                b"posix" => self.state.options.set(Flag::Posix, true),
                b"verbose" => self.state.options.set(Flag::Verbose, true),
                _ if letters.starts_with(b"-") => {
                    return Err(Error::usage(format_args!("{word}: invalid option")));
                }
                _ => {
                    has_command |= letters.contains(&b'c');
                    reads_input |= letters.contains(&b's');
                    letters
                        .iter()
                        .filter(|letter| !b"cs".contains(letter))
                        .try_for_each(|&letter| self.apply_option(*sign, letter, &mut words))?;
                }
            }
        }
        let input = if has_command {
            let command = words
                .split_off_first()
                .ok_or_else(|| Error::new("-c: option requires an argument"))?;
            self.context.name = words
                .split_off_first()
                .unwrap_or(&self.context.name)
                .clone();
            self.context.command_string = Some(command.clone());
            Input::from_text(command.clone(), 1)
        } else if let Some(file) = if reads_input {
            None
        } else {
            words.split_off_first()
        } {
            self.open_script(file)?
        } else {
            self.standard_input()
        };
        self.context.arguments = Arguments::new(Words::copy_of(words)?, 0);
        Ok(Some(input))
    }

    fn apply_option(&mut self, sign: u8, letter: u8, words: &mut &[Text]) -> Result<()> {
        let flag = match letter {
            b'l' => Flag::LoginShell,
            b'i' => {
                [
                    Flag::ExpandAliases,
                    Flag::Emacs,
                    Flag::Histexpand,
                    Flag::History,
                ]
                .into_iter()
                .for_each(|flag| self.state.options.set(flag, true));
                Flag::Interactive
            }
            b'o' | b'O' => {
                let name = words.split_off_first().ok_or_else(|| {
                    Error::new(format_args!(
                        "-{}: option requires an argument",
                        char::from(letter)
                    ))
                })?;
                let flag = if letter == b'o' {
                    Flag::from_set_name(name)
                } else {
                    Flag::from_shopt_name(name)
                };
                flag.ok_or_else(|| Error::new(format_args!("{name}: invalid option name")))?
            }
            _ => Flag::from_letter(letter).ok_or_else(|| {
                Error::usage(format_args!(
                    "{}{}: invalid option",
                    char::from(sign),
                    char::from(letter)
                ))
            })?,
        };
        self.state.options.set(flag, sign == b'-');
        Ok(())
    }

    fn open_script(&mut self, name: &Text) -> Result<Input> {
        let mut file = name.clone();
        if !name.contains(&b'/') && self.process.stat(name).optional()?.is_none() {
            self.start()?;
            file = self
                .find_on_path(name, Search::Path)
                .map_err(|_: Flow| Error::Stopped)?
                .unwrap_or(file);
        }
        let has_nul_in_first_line = |text: &[u8]| {
            text.iter()
                .take(80)
                .take_while(|&&byte| byte != b'\n')
                .any(|&byte| byte == 0)
        };
        if self.process.stat(&file).optional()?.is_some() {
            self.context.name = name.clone();
        }
        let text = self
            .read_script(&file, has_nul_in_first_line)
            .map_err(|error| match error {
                Error::Os(Errno::NotFound) => error.context(name).with_status(127),
                Error::Os(Errno::ExecFormat) => {
                    Error::new(format_args!("{name}: cannot execute binary file")).with_status(126)
                }
                _ => error.context(name).with_status(126),
            })?;
        (self.context.origin, self.context.name, self.context.source) =
            (Origin::File, name.clone(), file);
        Ok(Input::from_text(text, 1))
    }

    /// Reads no further than the end of each line, so that the script's commands can read what follows it.
    fn standard_input(&mut self) -> Input {
        self.context.origin = Origin::StandardInput;
        let options = ReadOptions {
            until: Some(b'\n'),
            ..ReadOptions::default()
        };
        let standard_input = self.process.follow_fd(0);
        Input::from_stream(Box::new(move |text| {
            // After `exec <file`, the script goes on in that file.
            let file = standard_input();
            while let Some(file) = &file
                && text.read_from(file, &options)? > 0
                && text.last() != Some(&b'\n')
            {}
            Ok(())
        }))
    }
}
