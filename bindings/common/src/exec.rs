//! Running a script or a program, with its streams collected or led to the package.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sandbox::{CancelHandle, Denial, Exit, Handle, Io, Limit, Output, Request, Sandbox};
use sandbox::{Sink, Stdin};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::channel::{Channel, OpenChannel, Window};
use crate::failure::Kind;
use crate::message::Question;
use crate::reply::Shape;
use crate::{Failure, Language, Library, Reply, Result};

/// How many pieces of output may wait for the user before the script does.
const PIECES_AHEAD: usize = 8;

/// What a call or a job runs: a `script` or a `program`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Command {
    script: Option<ByteBuf>,
    program: Option<ByteBuf>,
    args: Vec<ByteBuf>,
    /// Seconds, or text such as `500ms`. It cannot lengthen a call's time.
    timeout: Option<Limit<Duration>>,
    /// A call then ends with its script, and a job lasts until its daemons end too.
    leave_jobs: bool,
}

impl Command {
    pub(crate) fn into_request(self) -> Result<Request> {
        let request = match (self.script, self.program) {
            (Some(script), None) => Request::script(script.into_vec()),
            (None, Some(program)) => Request::program(program.into_vec()),
            _ => {
                let message = "give either a script or a program";
                return Err(Failure::new(Kind::InvalidRequest, message));
            }
        };
        let mut request = request.args(self.args.into_iter().map(ByteBuf::into_vec));
        request.timeout = self.timeout.and_then(|timeout| timeout.or(None));
        request.leaves_jobs = self.leave_jobs;
        Ok(request)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Exec {
    command: Command,
    stdin: Option<ByteBuf>,
    /// The owner of the questions `input` and `output`.
    owner: u32,
    streams_input: bool,
    /// The result then holds no output.
    streams_output: bool,
}

impl Exec {
    pub(crate) fn is_direct(&self) -> bool {
        !self.command.leave_jobs && !self.streams_input && !self.streams_output
    }

    pub(crate) fn perform(
        self,
        sandbox: &mut Handle,
        library: &Arc<Library>,
        cancel: &CancelHandle,
    ) -> Result<Reply> {
        let mut request = self.command.into_request()?;
        request.cancel = cancel.clone();

        let streams = OpenChannel::new(library.clone(), self.owner);
        let stdin = match self.stdin {
            Some(bytes) => Stdin::Bytes(bytes.into_vec()),
            None if self.streams_input => Stdin::Reader(Box::new(UsersInput {
                channel: streams.0.clone(),
                unread: Cursor::default(),
            })),
            None => Stdin::Empty,
        };
        let output = if self.streams_output {
            stream(sandbox, request, stdin, &streams.0)
        } else {
            sandbox.capture(request, stdin)
        };
        let language = library.language;
        let result = CallResult::new(language.tell(output)?, language);
        Ok(Shape::CallResult(result).into())
    }
}

fn stream(
    sandbox: &mut Handle,
    request: Request,
    stdin: Stdin,
    channel: &Channel,
) -> sandbox::Result<Output> {
    let started = Instant::now();
    let time_limit = request.time_limit(&sandbox.policy().limits);
    let window = Window::new(channel.clone(), PIECES_AHEAD);
    let cancel = request.cancel.clone();
    let [mut stdout, mut stderr] = [1, 2].map(|fd| UsersOutput {
        fd,
        window: &window,
        deadline: time_limit.and_then(|time| started.checked_add(time)),
        cancel: &cancel,
    });
    let io = Io::new(stdin, Sink::Writer(&mut stdout), Sink::Writer(&mut stderr));
    let exit = sandbox.run(request, io)?;
    Ok(Output::new(exit, started.elapsed(), sandbox.denials()))
}

struct UsersInput {
    channel: Channel,
    unread: Cursor<Vec<u8>>,
}

impl Read for UsersInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread = Cursor::new(self.channel.ask_for_bytes(Question::Input)?);
        }
        self.unread.read(buffer)
    }
}

struct UsersOutput<'a> {
    fd: u8,
    window: &'a Window,
    deadline: Option<Instant>,
    cancel: &'a CancelHandle,
}

impl Write for UsersOutput<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        // Without room the call is ending, so only a little more can come, and none is lost.
        self.window.wait_for_room(self.deadline, self.cancel);
        self.window.send(Question::Output {
            fd: self.fd,
            bytes: data.to_vec().into(),
        });
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Serialize)]
pub(crate) struct CallResult {
    #[serde(flatten)]
    ending: Ending,
    stdout: ByteBuf,
    stderr: ByteBuf,
    stdout_truncated: bool,
    stderr_truncated: bool,
    /// Seconds.
    duration: f64,
    denials: Vec<WordedDenial>,
}

impl CallResult {
    fn new(output: Output, language: Language) -> Self {
        Self {
            ending: Ending::new(output.exit, language),
            stdout: output.stdout.into(),
            stderr: output.stderr.into(),
            stdout_truncated: output.stdout_truncated,
            stderr_truncated: output.stderr_truncated,
            duration: output.duration.as_secs_f64(),
            denials: WordedDenial::each(&output.denials, language),
        }
    }
}

/// How a call or a job ended. The last three are there only after a limit.
#[derive(Serialize)]
pub(crate) struct Ending {
    exit_code: u8,
    termination: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    option: Option<String>,
}

impl Ending {
    pub(crate) fn new(exit: Exit, language: Language) -> Self {
        Self {
            exit_code: exit.status(),
            termination: exit.termination(),
            limit: exit.limit(),
            message: exit.is_limit().then(|| exit.worded(language.wording())),
            option: language.option_for(exit.remedy()),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct WordedDenial {
    kind: &'static str,
    subject: String,
    message: String,
    /// The option that would allow it.
    option: Option<String>,
}

impl WordedDenial {
    pub(crate) fn each(denials: &[Denial], language: Language) -> Vec<Self> {
        let word = |denial: &Denial| Self {
            kind: denial.kind(),
            subject: denial.subject(),
            message: denial.worded(language.wording()),
            option: language.option_for(denial.remedy()),
        };
        denials.iter().map(word).collect()
    }
}
