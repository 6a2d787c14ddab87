//! A sandbox, and what can be asked of it.

use std::ffi::OsStr;
use std::process;
use std::sync::Arc;

use sandbox::{BashTool, BuiltInPython, CancelHandle, Child, Handle, Mount, Sandbox};
use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::json;

use crate::changes::Review;
use crate::channel::OpenChannel;
use crate::exec::{Command, Exec};
use crate::failure::Kind;
use crate::job::Job;
use crate::options::{Opened, Options};
use crate::turns::{Open, Turns};
use crate::{Failure, Library, Reply, Result, Target, Work, files, tools};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Operation {
    /// Ends the operation that is running. It does not wait for a turn.
    Cancel,
    /// The same, and then ends the jobs and frees everything. It can be repeated.
    Close,
    Exec(Exec),
    /// Gives a job.
    Spawn(Command),
    /// Gives those that run, and the last few that have ended.
    Jobs,
    Files(files::Operation),
    Changes(Review),
    /// Gives a sandbox, whose questions have the same owner.
    Fork,
    Snapshot,
    Restore(ByteBuf),
    Mount(Mount),
    Unmount(String),
    /// Describes the policy, or why one path, host or variable is allowed or not.
    Explain {
        subject: Option<String>,
    },
    /// Gives `backend`, `layers`, `gaps`, `has_python`, `timeout` in seconds, and
    /// `max_captured_output` in bytes. A limit may be null.
    Describe,
    /// Gives `config`, with the keys of a policy file, and the names of the `passed_variables` that
    /// came from the host.
    Settings,
    /// Gives bytes, or nothing where the backend cannot tell.
    WorkingDir,
    /// Gives the exported ones, each name followed by its value.
    Variables,
    Tools,
    SystemPrompt,
    /// `arguments` is the JSON text that the model wrote.
    CallTool {
        name: String,
        arguments: String,
    },
}

pub(crate) struct Instance {
    library: Arc<Library>,
    turns: Turns,
    opened: Arc<Opened>,
    process: u32,
}

impl Instance {
    /// Malformed options fail here already.
    pub(crate) fn prepare_opening(library: Arc<Library>, options: Options) -> Result<Work> {
        let channel = Arc::new(OpenChannel::new(library.clone(), options.owner));
        let (builder, mut opened) = options.into_builder(&channel.0)?;
        Ok(Work::new(opened.is_plain, move |cancel| {
            // Opening may wait for a file's function.
            let _giving_up = channel.close_on(cancel);
            let handle = library.language.tell(builder.open())?;
            opened.note_passed_variables(handle.policy());
            let instance = Self::new(library, Open { channel, handle }, Arc::new(opened));
            Ok(Reply::Target(Target::sandbox(instance)))
        }))
    }

    fn new(library: Arc<Library>, open: Open, opened: Arc<Opened>) -> Arc<Self> {
        let instance = Arc::new(Self {
            library,
            turns: Turns::new(open),
            opened,
            process: process::id(),
        });
        instance.library.sandboxes.add(&instance);
        if instance.library.ended.is_cancelled() {
            instance.close();
        }
        instance
    }

    pub(crate) fn close(&self) {
        if !self.is_inherited() {
            self.turns.close();
        }
    }

    pub(crate) fn prepare(self: Arc<Self>, operation: Operation) -> Work {
        let is_inherited = self.is_inherited();
        let stays_in_kernel = match &operation {
            Operation::Exec(exec) => exec.is_direct(),
            Operation::Changes(_) | Operation::CallTool { .. } | Operation::Spawn(_) => false,
            _ => true,
        };
        let is_direct = is_inherited
            || matches!(operation, Operation::Cancel)
            || (self.opened.is_plain && stays_in_kernel && self.turns.is_at_rest());
        Work::new(is_direct, move |cancel| {
            match operation {
                Operation::Cancel | Operation::Close if is_inherited => {}
                _ if is_inherited => return Err(inherited()),
                Operation::Cancel => self.turns.cancel(),
                Operation::Close => self.turns.close(),
                other => {
                    return self
                        .turns
                        .take(cancel, |open| self.perform(other, open, cancel));
                }
            }
            Ok(Reply::NOTHING)
        })
    }

    /// Whether this process is a fork of the one that opened it, whose threads, jobs and temporary
    /// folders the sandbox still has.
    fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    fn perform(
        &self,
        operation: Operation,
        open: &mut Open,
        cancel: &CancelHandle,
    ) -> Result<Reply> {
        let language = self.library.language;
        let sandbox = &mut open.handle;
        let job = |child: Child| Target::job(Job::new(child, language));
        let nothing = |()| Reply::NOTHING;
        let result = match operation {
            Operation::Cancel | Operation::Close => unreachable!("they take no turn"),
            Operation::Exec(exec) => return exec.perform(sandbox, &self.library, cancel),
            Operation::CallTool { name, arguments } => {
                return tools::call(sandbox, &name, &arguments, cancel, language);
            }
            Operation::Spawn(command) => {
                let spawned = sandbox.spawn(command.into_request()?);
                spawned.map(|child| Reply::Target(job(child)))
            }
            Operation::Jobs => Ok(Reply::Targets(
                sandbox.jobs().into_iter().map(job).collect(),
            )),
            Operation::Files(operation) => operation.perform(sandbox.files()),
            Operation::Changes(review) => sandbox.changes().and_then(|all| review.perform(all)),
            Operation::Fork => self.fork(open),
            Operation::Snapshot => sandbox.snapshot().map(Reply::bytes),
            Operation::Restore(snapshot) => sandbox.restore(&snapshot).map(nothing),
            Operation::Mount(mount) => sandbox.add_mount(mount).map(nothing),
            Operation::Unmount(guest) => sandbox.remove_mount(&guest).map(nothing),
            Operation::Explain { subject } => {
                let subject = subject.as_deref().map(OsStr::new);
                sandbox.explain(subject).map(Reply::json)
            }
            Operation::Describe => Ok(describe(sandbox)),
            Operation::Settings => Ok(Reply::json(self.opened.settings(sandbox.policy()))),
            Operation::WorkingDir => match sandbox.working_dir() {
                Some(folder) => Ok(Reply::bytes(folder.to_vec())),
                None => Ok(Reply::NOTHING),
            },
            Operation::Variables => sandbox.exported_variables().map(Reply::variables),
            Operation::Tools => Ok(tools::list(sandbox)),
            Operation::SystemPrompt => Ok(Reply::json(BashTool::system_prompt(sandbox))),
        };
        language.tell(result)
    }

    fn fork(&self, open: &Open) -> sandbox::Result<Reply> {
        let fork = Open {
            channel: open.channel.clone(),
            handle: open.handle.fork()?,
        };
        let instance = Self::new(self.library.clone(), fork, self.opened.clone());
        Ok(Reply::Target(Target::sandbox(instance)))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if self.is_inherited() {
            return self.turns.forget();
        }
        self.library.sandboxes.remove(self);
    }
}

fn inherited() -> Failure {
    let message = "the sandbox belongs to the process that this one was forked from; \
                   open one here, from a snapshot if you need its state";
    Failure::new(Kind::Closed, message)
}

fn describe(sandbox: &Handle) -> Reply {
    let enforcement = sandbox.enforcement();
    let gaps: Vec<&str> = enforcement.gaps.iter().map(|gap| gap.name).collect();
    let limits = sandbox.policy().limits;
    let timeout = limits.time.or(None);
    let captured = limits.captured_bytes();
    Reply::json(json!({
        "backend": enforcement.backend,
        "layers": enforcement.layers,
        "gaps": gaps,
        "has_python": sandbox.built_in_python() == BuiltInPython::Installed,
        "timeout": timeout.map(|time| time.as_secs_f64()),
        "max_captured_output": (captured != usize::MAX).then_some(captured),
    }))
}
