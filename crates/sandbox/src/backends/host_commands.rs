//! The real programs of a virtual sandbox. They all run in one sandbox of the Landlock backend,
//! which has the shell's policy, overlays and `/tmp`.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use landlock_run::Landlock;
use sandbox_core::{
    Denial, Error, Io, JobTable, Network, Request, Result, Sandbox, Sink, Stdin, Wording,
};
use sandbox_process::Tether;
use sandbox_process::net::has_host_server;
use vbash::host::{HostCommands, Launch, RealInput};
use vbash::{Invocation, Vbash};

use super::host_launch::Translator;
use super::host_side::HostSide;
use super::host_tmp::TmpFolder;
use super::{HostView, Plan, landlock};
use crate::config::EVERY_PROGRAM;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Builds the virtual sandbox, with the host commands that `plan` names.
pub(super) fn build(builder: vbash::Builder, plan: Plan) -> Result<Vbash> {
    let mut named = plan.config.host_command.clone();
    named.retain(|name| name != EVERY_PROGRAM);
    let tmp = Arc::new(TmpFolder::new(&plan)?);
    let runner = Arc::new(Runner {
        sandbox: OnceLock::new(),
        supplies_every_program: named.len() < plan.config.host_command.len(),
        named,
        supplied: OnceLock::new(),
        translator: Translator::new(&plan.policy),
        wording: plan.wording,
        tmp: tmp.clone(),
    });
    let side = HostSide {
        commands: Some(runner.clone()),
        tmp: Some(tmp),
    };
    let jobs = JobTable::default();
    let bash = builder
        .host(Arc::new(side))
        .job_table(jobs.clone())
        .build()?;

    let mut for_runner = plan.for_host_command();
    for_runner.changes_dir = bash.changes_dir().map(Into::into);
    let sandbox = landlock::builder(for_runner)
        .keep_tmp_in(&runner.tmp.path)
        .one_machine(jobs)
        .build()?;
    // Each has followed the paths' links, and only the shell's are held to the permissions.
    if sandbox.policy().mounted_paths() != bash.policy().mounted_paths() {
        return Err(Error::Setup(
            "a mounted path was moved while the sandbox opened".into(),
        ));
    }
    runner.sandbox.get_or_init(|| sandbox);
    let sibling = move || Box::new(runner.sandbox().sibling()) as Box<dyn Sandbox>;
    let view = HostView::new(&bash, &plan.config.host_command, sibling);
    plan.options.host_view.get_or_init(|| Arc::new(view));
    Ok(bash)
}

struct Runner {
    /// It needs the virtual sandbox's folder of changes, which is known once that has been built.
    sandbox: OnceLock<Landlock>,
    named: Vec<String>,
    supplies_every_program: bool,
    supplied: OnceLock<Vec<String>>,
    translator: Translator,
    wording: Wording,
    /// Last, since it must outlast every program.
    tmp: Arc<TmpFolder>,
}

impl Runner {
    fn sandbox(&self) -> &Landlock {
        self.sandbox
            .get()
            .expect("no command runs before `build` has returned")
    }

    /// Whether the sandbox's loopback only leads on to the host's at this address.
    fn is_relayed(&self, address: SocketAddr) -> bool {
        let Network::Hosts(patterns) = &self.sandbox().policy().network else {
            return false;
        };
        let port = address.port();
        let with_port = patterns
            .iter()
            .filter(|pattern| pattern.port() == Some(port));
        let granted = Network::Hosts(with_port.cloned().collect());
        let names = [address.ip().to_string(), "localhost".into()];
        names.iter().any(|name| granted.grant(name, port).is_some())
    }
}

impl HostCommands for Runner {
    fn named(&self) -> &[String] {
        &self.named
    }

    fn supplies(&self, name: &[u8]) -> bool {
        let Some(sandbox) = self.sandbox.get().filter(|_| self.supplies_every_program) else {
            return false;
        };
        sandbox.programs().find(OsStr::from_bytes(name)).is_some()
    }

    fn supplied(&self) -> &[String] {
        let Some(sandbox) = self.sandbox.get().filter(|_| self.supplies_every_program) else {
            return &[];
        };
        self.supplied.get_or_init(|| {
            let names = sandbox.programs().names().into_iter();
            names.filter_map(|name| name.into_string().ok()).collect()
        })
    }

    fn is_program(&self, path: &[u8]) -> bool {
        let path = Path::new(OsStr::from_bytes(path));
        self.sandbox
            .get()
            .is_some_and(|sandbox| sandbox.programs().is_installed(path))
    }

    fn has_own_processes(&self) -> bool {
        // Only the fallback tier has gaps.
        self.sandbox().enforcement().gaps.is_empty()
    }

    fn run(&self, launch: Launch, call: &mut Invocation) -> Result<u8, Failure> {
        let mut sandbox = self.sandbox().sibling();
        let translated = self.translator.translate(&launch, call, self.sandbox());
        sandbox.set_variables(translated.variables);

        let (stdin, input) = match launch.input {
            RealInput::Empty => (Stdin::Empty, None),
            RealInput::Inherited => (Stdin::Inherit, None),
            RealInput::Pipe(pipe) => (Stdin::Empty, Some(pipe.into())),
        };
        let mut stdout = Watched::new(call.stdout());
        let mut stderr = Watched::new(call.stderr());
        let io = Io::new(stdin, Sink::Writer(&mut stdout), Sink::Writer(&mut stderr));
        let command = Request::program(launch.program.name()).args(call.args().to_vec());
        let tether = Tether {
            summary: command.summary(),
            input,
            signals: launch.signals,
            report: report_early(call, launch.denials.clone()),
        };
        let exit = sandbox.run_tethered(translated.request, io, tether);

        for denial in sandbox.denials() {
            // This fails only if the call has given up waiting.
            launch.denials.send(denial.clone()).ok();
        }
        let exit = exit.map_err(|error| error.worded(self.wording))?;
        // The call goes on, and a status of 137 alone would not name the limit.
        if exit.is_limit() {
            let name = String::from_utf8_lossy(launch.program.name());
            writeln!(stderr, "{name}: {}", exit.worded(self.wording))?;
        }
        match stdout.failure.or(stderr.failure) {
            Some(failure) => Err(format!("write error: {failure}").into()),
            None => Ok(exit.status()),
        }
    }

    fn connect(&self, address: SocketAddr) -> io::Result<Option<TcpStream>> {
        if self.is_relayed(address) {
            return Ok(None);
        }
        match self.sandbox().connect(address) {
            Ok(stream) => Ok(Some(stream)),
            Err(error) if has_no_server(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn has_host_server(&self, port: u16) -> bool {
        has_host_server(port)
    }
}

/// Notes why output was lost. The program wrote it to a pipe, and so has seen no error.
struct Watched<W> {
    stream: W,
    failure: Option<String>,
}

impl<W> Watched<W> {
    fn new(stream: W) -> Self {
        Self {
            stream,
            failure: None,
        }
    }
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.stream.write(data).inspect_err(|error| {
            // A reader that has left wants no more.
            if error.kind() != ErrorKind::BrokenPipe {
                self.failure = Some(error.to_string());
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

/// Shows denials in the list of jobs while the command runs. `at_end` gets them in any case.
fn report_early(call: &Invocation, at_end: Sender<Denial>) -> Box<dyn Fn(Vec<Denial>) + Send> {
    let call = call.clone();
    Box::new(move |denials| {
        for denial in &denials {
            at_end.send(denial.clone()).ok();
        }
        let call = call.clone();
        // The shell may be busy, and the command's monitor must not wait for it.
        let note = move || {
            denials
                .into_iter()
                .try_for_each(|it| call.report_denial(it))
        };
        std::thread::Builder::new().spawn(note).ok();
    })
}

fn has_no_server(error: &io::Error) -> bool {
    // The others are what a machine without IPv6 answers.
    matches!(
        error.kind(),
        ErrorKind::ConnectionRefused | ErrorKind::AddrNotAvailable | ErrorKind::NetworkUnreachable
    ) || error.raw_os_error() == Some(NO_SUCH_FAMILY)
}

/// Linux's `EAFNOSUPPORT`.
const NO_SUCH_FAMILY: i32 = 97;
