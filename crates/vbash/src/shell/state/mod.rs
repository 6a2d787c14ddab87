//! What a shell keeps from call to call. It is plain data, and a clone shares everything until it is changed.

mod options;
mod saved;
mod startup;
mod traps;

use std::sync::Arc;

use vbash_kernel::{Environment, Pid, Process, RecordedLimits, Result, Timestamp};

pub(super) use self::options::{Flag, Options};
pub(crate) use self::saved::{SavedShell, SavedShellV1};
pub(super) use self::traps::{Condition, Trap, Traps};
use super::{Arguments, Context, Jobs, Origin, Shell, Words, variables::Variables};
use crate::syntax::{Input, tree::Function};
use crate::text::{Census, Charge, NameMap, Shared, Text};

#[derive(Clone)]
pub(crate) struct State {
    pub(super) variables: Variables,
    pub(super) functions: Shared<NameMap<Definition>>,
    pub(super) aliases: Shared<NameMap<Text>>,
    pub(super) options: Options,
    pub(super) traps: Traps,
    pub(super) records: Arc<Records>,
    /// `$?`
    pub(crate) status: u8,
    /// The state of `$RANDOM`, once it has been seeded, and its last value.
    pub(super) random: Option<(u32, u32)>,
    /// Whether the last script left by `exit` or the like.
    pub(crate) has_exited: bool,
    /// The environment to import in the first call, where its memory can be charged.
    inherited: Option<Environment>,
    /// The options that the embedder's `SHELLOPTS` gives each call.
    initial_options: Options,
    /// The jobs that earlier calls have left. A running shell takes them out.
    jobs: Jobs,
    /// `$!` of the last call that could leave one.
    last_job: Option<Pid>,
}

/// A function, as the shell knows it.
#[derive(Clone)]
pub(super) struct Definition {
    pub function: Arc<Function>,
    /// The file that defined it.
    pub source: Text,
    pub is_exported: bool,
    pub is_readonly: bool,
    pub is_traced: bool,
    /// One that was written inside another shares that one's tree. It pays again, since it is measured and saved apart.
    pub _nested_charge: Option<Arc<Charge>>,
}

/// The state that seldom changes.
#[derive(Clone, Default)]
pub(super) struct Records {
    /// The working folder, by the name that it was reached by.
    pub directory: Text,
    /// What `pushd` has saved, newest first.
    pub directory_stack: Shared<Words>,
    /// Where commands were found, and how often they were run from there.
    pub hashed: Shared<NameMap<(Text, u32)>>,
    /// The `PATH` that they were found on.
    pub hashed_path: Text,
    pub disabled_builtins: Vec<&'static str>,
    pub limits: RecordedLimits,
    /// When `SECONDS` was 0.
    pub started: Timestamp,
    /// Where `getopts` is within a group of options.
    pub option_offset: usize,
}

/// One call's script.
pub(crate) struct Script {
    pub(crate) text: Vec<u8>,
    pub(crate) name: Vec<u8>,
    pub(crate) is_file: bool,
    pub(crate) args: Vec<Vec<u8>>,
    /// Whether it shares the options of `set`, and its traps, with the scripts around it.
    pub(crate) is_interactive: bool,
}

impl State {
    pub(crate) fn new(environment: Environment) -> Self {
        Self {
            variables: Variables::default(),
            functions: Shared::default(),
            aliases: Shared::default(),
            options: Options::default(),
            traps: Traps::default(),
            records: Arc::default(),
            status: 0,
            random: None,
            has_exited: false,
            inherited: Some(environment),
            initial_options: Options::default(),
            jobs: Jobs::default(),
            last_job: None,
        }
    }

    /// A copy for another shell, which is not the parent of this one's jobs.
    pub(crate) fn without_jobs(&self) -> Self {
        Self {
            jobs: Jobs::default(),
            last_job: None,
            ..self.clone()
        }
    }

    /// The same with random numbers of its own, as a subshell has.
    pub(crate) fn for_spawned_job(&self) -> Self {
        Self {
            random: None,
            ..self.without_jobs()
        }
    }

    /// The exported variables.
    pub(crate) fn environment(&self) -> Environment {
        self.inherited
            .clone()
            .unwrap_or_else(|| self.exported().unwrap_or_default())
    }

    /// The memory that it holds.
    pub(crate) fn bytes(&self) -> usize {
        let records = &*self.records;
        let mut census = Census::default();
        self.variables.count_memory(&mut census);
        self.functions
            .count_memory(&mut census, |census, definition| {
                census.add(definition.function.bytes);
                census.add_text(&definition.source);
            });
        self.aliases.count_memory(&mut census, Census::add_text);
        for trap in self.traps.iter() {
            census.add_text(&trap.action);
        }
        census.add_text(&records.directory);
        census.add(records.directory_stack.charged());
        for folder in records.directory_stack.iter() {
            census.add_text(folder);
        }
        census.add_text(&records.hashed_path);
        let hashed = &records.hashed;
        hashed.count_memory(&mut census, |census, (path, _)| census.add_text(path));
        census.total()
    }

    /// Runs one call's script, and then its `EXIT` trap.
    pub(crate) fn run(&mut self, process: &Process, script: Script) -> Result<u8> {
        // An interactive call may have left some, or an old snapshot.
        if !script.is_interactive {
            self.end_options_and_traps();
        }
        let name = Text::new(&script.name)?;
        let mut arguments = Words::default();
        script
            .args
            .iter()
            .try_for_each(|argument| arguments.push(Text::new(argument)?))?;
        let text = Text::new(&script.text)?;
        let context = Context {
            command_string: (!script.is_file).then(|| text.clone()),
            arguments: Arguments::new(arguments, 0),
            origin: if script.is_file {
                Origin::File
            } else {
                Origin::CommandString
            },
            source: if script.is_file {
                name.clone()
            } else {
                Text::EMPTY
            },
            name,
            is_interactive_call: script.is_interactive,
            last_job: self.last_job,
            shell_pid: process.pid(),
            parent_pid: process.parent_pid(),
            ..Context::default()
        };
        let input = Input::from_text(text, 1);
        self.has_exited = false;
        // The shell must be the only owner, or its first change would copy every table and array.
        let mut shell = Shell::new(process, self.take(), context);
        shell.jobs = std::mem::take(&mut shell.state.jobs);
        shell.has_untried_debug_trap = shell.state.traps.get(Condition::Debug).is_some();
        let mut lent = Lent { shell, owner: self };
        let status = lent.shell.run_to_end(input)?;
        if process.may_leave_jobs() {
            lent.shell.jobs.keep_for_later()?;
            lent.shell.state.last_job = lent.shell.context.last_job;
        }
        Ok(status)
    }

    /// Moves it out, and leaves a state that holds nothing.
    pub(crate) fn take(&mut self) -> Self {
        static EMPTY: std::sync::LazyLock<State> =
            std::sync::LazyLock::new(|| State::new(Environment::default()));
        std::mem::replace(self, EMPTY.clone())
    }

    fn end_options_and_traps(&mut self) {
        self.options.reset_set_options(self.initial_options);
        self.traps = Traps::default();
    }

    pub(super) fn records_mut(&mut self) -> &mut Records {
        Arc::make_mut(&mut self.records)
    }
}

/// Gives the state back to its owner however the call ends, even by a panic.
struct Lent<'a> {
    shell: Shell<'a>,
    owner: &'a mut State,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let state = &mut self.shell.state;
        state.jobs = std::mem::take(&mut self.shell.jobs);
        state.jobs.end_call();
        state.variables.pop_scopes_to(0);
        // Nothing pays for this copy of the exported values between calls.
        state.variables.forget_exports();
        if !self.shell.context.is_interactive_call {
            state.end_options_and_traps();
        }
        state.traps.retain(|trap| trap.condition != Condition::Exit);
        state.traps.set_all_idle();
        // Left on, these would keep every later call from running.
        state.options.set(Flag::Noexec, false);
        state.options.set(Flag::Onecmd, false);
        std::mem::swap(self.owner, state);
    }
}
