//! The bash interpreter: its state, expansions, execution and builtins.

mod arithmetic;
mod builtins;
mod exec;
mod expand;
mod flow;
mod history;
mod profile;
mod programs;
mod report;
mod state;
mod unknown;
mod variables;

use std::cell::Cell;
use std::rc::Rc;

use smallvec::SmallVec;
use vbash_kernel::{Fd, Pid, Process, Result, Signal};

pub(crate) use self::builtins::{builtin_names, gives_way};
pub(crate) use self::expand::{CompiledPattern, decode_ansi_c};
pub(crate) use self::programs::PROGRAMS;
pub(crate) use self::state::{SavedShell, SavedShellV1, Script, State};
pub(crate) use self::unknown::UnknownCommands;
use self::{
    builtins::{Bindings, Completions},
    exec::{ArrayArgument, Coprocess, ExitDelay, HeldPipelines, Jobs, Stage},
    flow::{Flow, Outcome},
    history::History,
    state::{Flag, Options, Traps},
};
use crate::syntax::arithmetic::Program;
use crate::text::{Buffer, ChargedVec, NameMap, Text};

type Words = ChargedVec<Text>;

/// A running shell.
struct Shell<'p> {
    process: &'p Process,
    state: State,
    context: Context,
    jobs: Jobs,
    /// The descriptors of process substitutions, which close when their command ends.
    substitution_fds: Vec<Fd>,
    /// Caught signals that arrived while a command ran.
    deferred_signals: Vec<Signal>,
    /// The status of the last command substitution in the current command.
    substitution_status: Option<u8>,
    /// The `name=( ... )` arguments of the running `declare` or its kin.
    array_arguments: Vec<ArrayArgument>,
    /// Its arguments that the script has as `name[subscript]`, expanded.
    written_elements: Vec<Text>,
    /// The error that the builtin which has just ended met.
    special_error: Option<SpecialError>,
    /// Set by `exec`, so that its redirections are not undone.
    keeps_redirections: bool,
    /// Whether the `DEBUG` trap comes from an earlier interactive call, and has not yet run in this one.
    has_untried_debug_trap: bool,
    has_run_exit_trap: bool,
    exit_delay: Cell<ExitDelay>,
    held: HeldPipelines,
    scratch: Scratch,
}

/// Where the shell is in its script. A subshell inherits this, and it does not outlast a call.
#[derive(Clone, Default)]
struct Context {
    /// `$0`
    name: Text,
    arguments: Arguments,
    /// The script's arguments, once `BASH_ARGV` has needed them.
    script_arguments: Option<Arguments>,
    /// `$BASH_EXECUTION_STRING`
    command_string: Option<Text>,
    origin: Origin,
    /// The file that the running code came from.
    source: Text,
    line: u32,
    call: Option<Rc<Call>>,
    /// The command that is running, unless [`HeldPipelines`] has it.
    command: Option<Stage>,
    loop_depth: u32,
    subshell_depth: u32,
    /// `$BASH_SUBSHELL`, which does not count a simple command in a pipeline.
    subshell_level: u32,
    /// Set by `command`: even in POSIX mode, a special builtin's error does not end the shell.
    survives_special_errors: bool,
    /// The signals that were ignored when the shell started, by number. They cannot be trapped.
    ignored_signals: u128,
    /// What `BASH_COMMAND` shows in the head of `for (( ))`.
    loop_clause: Option<Text>,
    /// How many `eval`s, sourced files and substitutions enclose the running code.
    trace_depth: u32,
    arithmetic_depth: u32,
    /// Whether the running command's status is being tested, so that `set -e` does not apply.
    is_tested: bool,
    /// Whether this is a substitution in such a command, which exempts its traps too.
    is_tested_substitution: bool,
    /// Whether standard input is a pipe or file that the script chose, which background jobs then share.
    has_own_input: bool,
    /// The options to restore when the running function returns, after `local -`.
    saved_options: Option<Options>,
    is_in_trap: bool,
    /// Whether the script is a line that a person typed.
    is_interactive_call: bool,
    /// In the `EXIT` trap, the status that the shell was exiting with.
    status_before_exit: Option<u8>,
    /// In any trap but `DEBUG`, the status that came before it.
    status_before_trap: Option<u8>,
    /// Whether a simple command with redirections, such as a function's call, encloses the running code.
    is_in_redirected_command: bool,
    coprocess: Option<Rc<Coprocess>>,
    history: History,
    completions: Completions,
    bindings: Bindings,
    /// The traps that a subshell no longer has, but lists until it sets one.
    parent_traps: Option<Traps>,
    pipe_status: SmallVec<[u8; 8]>,
    /// `$_`
    last_argument: Text,
    /// `$!`
    last_job: Option<Pid>,
    /// `$$`
    shell_pid: Pid,
    parent_pid: Pid,
}

/// An error that ends a shell in POSIX mode, if a special builtin meets it.
#[derive(Clone, Copy)]
enum SpecialError {
    Assignment,
    /// This kind does not if the builtin's status is being tested.
    Other,
}

/// How the shell was given its script.
#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    #[default]
    CommandString,
    File,
    StandardInput,
}

/// A running function or sourced file.
struct Call {
    /// The function's name, or `source`.
    name: Text,
    is_function: bool,
    /// What it adds to `BASH_ARGV`.
    arguments: Option<Arguments>,
    caller_source: Text,
    caller_line: u32,
    depth: usize,
    caller: Option<Rc<Call>>,
}

/// The positional parameters.
#[derive(Clone, Default)]
struct Arguments {
    words: Option<Rc<Words>>,
    shifted: usize,
    /// Whether `set` replaced them.
    were_set: bool,
}

impl Arguments {
    fn new(words: Words, shifted: usize) -> Self {
        Self {
            words: Some(Rc::new(words)),
            shifted,
            were_set: false,
        }
    }
}

impl std::ops::Deref for Arguments {
    type Target = [Text];

    #[inline]
    fn deref(&self) -> &[Text] {
        self.words
            .as_ref()
            .and_then(|words| words.get(self.shifted..))
            .unwrap_or_default()
    }
}

/// Allocations and compiled expressions that are kept for reuse.
#[derive(Default)]
struct Scratch {
    buffers: Pool<u8>,
    words: Pool<Text>,
    expressions: NameMap<Rc<Program>>,
    patterns: NameMap<Rc<CompiledPattern>>,
}

#[derive(Default)]
struct Pool<T>(Vec<ChargedVec<T>>);

impl<T> Pool<T> {
    #[inline]
    fn take(&mut self) -> ChargedVec<T> {
        self.0.pop().unwrap_or_default()
    }

    #[inline]
    fn give(&mut self, mut spare: ChargedVec<T>) {
        if (1..=4096).contains(&spare.charged()) && self.0.len() < 32 {
            spare.clear();
            self.0.push(spare);
        }
    }
}

impl<'p> Shell<'p> {
    fn new(process: &'p Process, state: State, context: Context) -> Self {
        Self {
            process,
            state,
            context,
            jobs: Jobs::default(),
            substitution_fds: Vec::new(),
            deferred_signals: Vec::new(),
            substitution_status: None,
            array_arguments: Vec::new(),
            written_elements: Vec::new(),
            special_error: None,
            keeps_redirections: false,
            has_untried_debug_trap: false,
            has_run_exit_trap: false,
            exit_delay: Cell::default(),
            held: HeldPipelines::default(),
            scratch: Scratch::default(),
        }
    }

    #[inline]
    fn is_on(&self, flag: Flag) -> bool {
        self.state.options.is_on(flag)
    }

    fn calls(&self) -> impl Iterator<Item = &Call> {
        std::iter::successors(self.context.call.as_deref(), |call| call.caller.as_deref())
    }

    /// The text that `write` leaves in a buffer.
    #[inline]
    fn build_text(
        &mut self,
        write: impl FnOnce(&mut Self, &mut Buffer) -> Outcome<()>,
    ) -> Outcome<Text> {
        let mut buffer = self.scratch.buffers.take();
        write(self, &mut buffer)?;
        Ok(self.finish_text(buffer)?)
    }

    #[inline]
    fn finish_text(&mut self, buffer: Buffer) -> Result<Text> {
        if buffer.len() > 1024 {
            return Text::from_buffer(buffer);
        }
        let text = Text::new(&buffer);
        self.scratch.buffers.give(buffer);
        text
    }
}
