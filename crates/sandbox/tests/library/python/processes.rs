//! Python's children, waits and signals, where the caller or the configuration takes part.

use std::io::{self, Write};

use sandbox::{
    Access, ByteSize, CancelHandle, Config, Exit, Handle, Io, Request, Resource, Sandbox, Sink,
    Stdin,
};
use serde_json::json;

use super::with_python;
use crate::{from_json, printed};

fn open(config: Config) -> Handle {
    with_python(config).open().unwrap()
}

fn python(code: &str) -> String {
    let imports = "import asyncio, os, select, signal, subprocess as s, sys, threading, time";
    format!("cat > /tmp/main.py <<'EOF'\n{imports}\n{code}\nEOF\npython3 -u /tmp/main.py")
}

/// Calls a function whenever the sandbox prints, and keeps the text.
struct Listener<F>(F, Vec<u8>);

impl<F: FnMut()> Write for Listener<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.extend(bytes);
        (self.0)();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test(needs = [PYTHON])]
fn every_timeout_moves_a_fixed_clock() {
    let mut sandbox = open(from_json(json!({"fixed-clock": "2030-01-31T12:00:00Z"})));
    let code = "
def ring(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, ring)
for wait in [
    lambda: s.run(['sleep', '600'], timeout=0.1),
    lambda: s.run(['sleep', '600'], timeout=0.1, capture_output=True),
    lambda: asyncio.run(asyncio.sleep(0.1)),
    lambda: select.select([], [], [], 0.1),
    lambda: threading.Event().wait(0.1),
    lambda: (signal.setitimer(signal.ITIMER_REAL, 0.1), time.sleep(600)),
]:
    start = time.time()
    try:
        wait()
    except s.TimeoutExpired, TimeoutError:
        pass
    print(round(time.time() - start, 2))";
    assert_eq!(printed(&mut sandbox, &python(code)), "0.1\n".repeat(6));
}

#[test(needs = [PYTHON])]
fn select_waits_for_the_callers_reader() {
    let (reader, writer) = io::pipe().unwrap();
    let mut writer = Some(writer);
    let answer = || drop(writer.take().map(|mut once| once.write_all(b"late\n")));
    let mut listener = Listener(answer, Vec::new());
    let code = "print(select.select([0], [], [], 0.01)[0])
print(select.select([0], [], [])[0], input())";
    let stdin = Stdin::Reader(Box::new(reader));
    let io = Io::new(stdin, Sink::Writer(&mut listener), Sink::Discard);
    let exit = open(Config::new()).run(Request::script(python(code)), io);
    assert_eq!(exit.unwrap(), Exit::Code(0));
    assert_eq!(listener.1, b"[]\n[0] late\n");
}

#[test(needs = [PYTHON])]
fn a_cancellation_ends_every_wait_and_the_children() {
    let mut sandbox = open(Config::new());
    for wait in [
        "s.run('echo; sleep 600', shell=True)",
        "s.run('echo; sleep 600', shell=True, stdin=s.PIPE, stderr=s.PIPE)",
        "os.system('echo; sleep 600')",
        "s.Popen('sleep 0.01; echo; sleep 600', shell=True); signal.pause()",
        "s.Popen('sleep 0.01; echo; sleep 600', shell=True); threading.Event().wait()",
    ] {
        let cancel = CancelHandle::new();
        let mut listener = Listener(|| cancel.cancel(), Vec::new());
        let io = Io::new(Stdin::Empty, Sink::Writer(&mut listener), Sink::Discard);
        let request = Request::script(python(wait)).cancelled_by(&cancel);
        assert_eq!(sandbox.run(request, io).unwrap(), Exit::Cancelled, "{wait}");
        assert!(!printed(&mut sandbox, "ps").contains("sleep"), "{wait}");
    }
}

#[test(needs = [PYTHON])]
fn children_count_against_the_limits() {
    let few = python("for child in [s.Popen(['sleep', '600']) for _ in range(9)]: child.kill()");
    assert_eq!(printed(&mut open(Config::new()), &few), "");
    let mut sandbox = open(from_json(json!({"max-processes": 8})));
    let exit = sandbox.exec(&few).unwrap().exit;
    assert_eq!(exit, Exit::Limit(Resource::Processes));

    let mut sandbox = open(Config::new().max_memory(ByteSize(200 << 20)));
    let nested = python("s.run([sys.executable, __file__])");
    let exit = sandbox.exec(&nested).unwrap().exit;
    assert_eq!(exit, Exit::Limit(Resource::Memory));
    // A program that takes the interpreter's place does not pay for it.
    let replaced = "left = int(sys.argv[1]) if sys.argv[1:] else 20
left and os.execv(sys.executable, ['python3', __file__, str(left - 1)])";
    assert_eq!(printed(&mut sandbox, &python(replaced)), "");
}

#[test(needs = [PYTHON])]
fn a_job_takes_signals_from_later_calls() {
    let mut sandbox = open(Config::new());
    let code = "async def main():
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    child = await asyncio.create_subprocess_shell('echo $PPID > /tmp/pid')
    await stop.wait()
    sys.exit(5 + await child.wait())
asyncio.run(main())";
    printed(&mut sandbox, "mkfifo /tmp/pid");
    let job = sandbox.spawn(Request::script(python(code))).unwrap();
    printed(&mut sandbox, "kill $(cat /tmp/pid)");
    assert_eq!(job.wait().unwrap(), Exit::Code(5));
}

#[test(needs = [PYTHON])]
fn a_job_ends_with_its_sandbox() {
    for work in [
        "while True: pass",
        "time.sleep(999)",
        "s.run(['sleep', '999'])",
    ] {
        let mut sandbox = open(Config::new());
        printed(&mut sandbox, "mkfifo /tmp/ready");
        let code = format!("open('/tmp/ready', 'w').close()\n{work}");
        let job = sandbox.spawn(Request::script(python(&code))).unwrap();
        printed(&mut sandbox, "cat /tmp/ready");
        drop(sandbox);
        assert_eq!(job.wait().unwrap(), Exit::Cancelled, "{work}");
    }
}

#[test(needs = [PYTHON])]
fn python_in_the_shells_place_leaves_the_next_call_alone() {
    let mut sandbox = open(Config::new());
    let code = "import os, signal; os.chdir('/tmp'); os.umask(0); os.close(1); signal.alarm(1)";
    let look = "pwd; umask; echo $PATH";
    let before = printed(&mut sandbox, look);
    for end in ["pass", "os.execve('/bin/true', ['true'], {})"] {
        for start in ["python3", "exec python3"] {
            printed(&mut sandbox, &format!("{start} -c \"{code}; {end}\""));
            assert_eq!(printed(&mut sandbox, look), before, "{start}, {end}");
        }
    }
}

#[test(needs = [PYTHON, LANDLOCK, system("perl")])]
fn host_commands_are_children_too() {
    let project = tempfile::tempdir().unwrap();
    let config = Config::new().workspace(project.path(), Access::ReadWrite);
    let mut sandbox = open(config.host_command("perl"));
    let code = r#"data = 'line\n' * 100_000
done = s.run(['perl', '-pe', '$_ = uc; END { $? = 3 }'], input=data, capture_output=True, text=True)
print(done.stdout == data.upper(), done.returncode)

child = s.Popen(['perl', '-e', '$| = 1; $SIG{TERM} = sub { exit 7 }; print "\n"; sleep 600'], stdout=s.PIPE)
child.stdout.readline()
child.terminate()
print(child.wait())
try:
    s.run(['perl', '-e', 'sleep 600'], capture_output=True, timeout=0.1)
except s.TimeoutExpired:
    print('killed')

os.system('mkfifo real')
fifo = os.open('real', os.O_RDWR)
print(select.select([fifo], [], [], 0)[0])
child = s.Popen(['perl', '-e', 'open my $f, ">", "real"; print $f "x"'])
print(select.select([fifo], [], [])[0] == [fifo], os.read(fifo, 9), child.wait())"#;
    assert_eq!(
        printed(&mut sandbox, &python(code)),
        "True 3\n7\nkilled\n[]\nTrue b'x' 0\n"
    );
}
