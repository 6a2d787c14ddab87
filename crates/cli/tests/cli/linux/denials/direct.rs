//! Programs that ignore the proxy. Whatever is not for the loopback happens on an island: a network
//! namespace with no way out, and with servers of its own.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::process::Command;

use harness::needs::Need;

use super::{remedies, result};
use crate::Finished;
use crate::linux::machine::{Finish, Machine, text};

const ISLAND: Need = Need::Probe {
    what: "python3, and namespaces of the network and of mounts",
    script: "PATH=/usr/bin:/bin; unshare --map-current-user --keep-caps --net --mount python3 -c ''",
};

const PRELUDE: &str = r#"
from socket import *
def echo(host, port=5432):
    with create_connection((host, port)) as server:
        server.sendall(b"echo")
        return server.recv(4).decode()
def attempt(action, *arguments):
    try:
        print(action(*arguments))
    except OSError as error:
        print("unknown" if error.errno == EAI_NONAME else "failed")
"#;

fn on_island(machine: &Machine, words: &[&str]) -> Command {
    let namespaces = ["--map-current-user", "--keep-caps", "--net", "--mount"];
    let island = ["python3", "-c", include_str!("island.py")];
    machine.command_within(&[&["unshare"], &namespaces[..], &island].concat(), words)
}

fn python_on_island(machine: &Machine, options: &[&str], code: &str) -> Command {
    let code = format!("{PRELUDE}{code}");
    let python = ["--json", "--timeout=25", "python3", "-c", &code];
    on_island(machine, &[&machine.run_words(), options, &python].concat())
}

fn python(machine: &Machine, options: &[&str], code: &str) -> Finished {
    let code = format!("{PRELUDE}{code}");
    let python = ["--json", "python3", "-c", &code];
    machine.run(&[options, &python].concat()).finish()
}

#[track_caller]
fn assert_outcome(ran: &Finished, stdout: &str, denials: &[&str]) {
    assert_eq!(result(ran)["stdout"], stdout, "{ran:?}");
    assert_eq!(remedies(ran, "denials"), denials, "{ran:?}");
}

/// The names that reached the island's name server.
fn asked(machine: &Machine) -> String {
    std::fs::read_to_string(machine.root.join("asked")).unwrap()
}

fn a_lookup_is_named_and_goes_nowhere(machine: &Machine) {
    let code = "attempt(echo, 'db.corp.test')";
    let unconfined = ["python3", "-c", &format!("{PRELUDE}{code}")];
    on_island(machine, &unconfined).finish().gave("echo\n");
    assert!(asked(machine).contains("db.corp.test"));

    // The resolver's own timeout is longer than the run's.
    for name_server in ["192.0.2.53", "127.0.0.53"] {
        let mut command = python_on_island(machine, &["--allow-net-out=other.test"], code);
        let ran = command.env("NAME_SERVER", name_server).finish();
        assert_outcome(&ran, "unknown\n", &["lookup allow-net-out db.corp.test"]);
        assert_eq!(asked(machine), "");
    }
    let ran = python_on_island(machine, &[], "attempt(echo, 'db'); getfqdn()").finish();
    assert_outcome(&ran, "unknown\n", &["lookup allow-net-out db"]);
}
on!(a_lookup_is_named_and_goes_nowhere: landlock, fallback, bwrap; needs = [ISLAND]);

fn its_own_name_and_an_invalid_one_are_no_denial(machine: &Machine) {
    let code = "
own = create_server(('0.0.0.0', 0))
attempt(lambda: create_connection((gethostname(), own.getsockname()[1])).getpeername()[0])
attempt(echo, 'nowhere.invalid')";
    let ran = python_on_island(machine, &[], code).finish();
    assert_outcome(&ran, "127.0.0.1\nunknown\n", &[]);
}
on!(its_own_name_and_an_invalid_one_are_no_denial: landlock, fallback, bwrap; needs = [ISLAND]);

fn the_remedy_lets_a_direct_connection_through(machine: &Machine) {
    for host in ["db.corp.test", "db", "192.0.2.7", "127.0.0.2", "localhost"] {
        let code = format!("attempt(echo, '{host}')");
        let ran = python_on_island(machine, &[], &code).finish();
        assert_ne!(result(&ran)["stdout"], "echo\n");
        let [denial] = &remedies(&ran, "denials")[..] else {
            panic!("{ran:?}");
        };
        let grant = format!("--allow-net-out={}", denial.rsplit(' ').next().unwrap());
        let ran = python_on_island(machine, &[&grant], &code).finish();
        assert_outcome(&ran, "echo\n", &[]);
    }
    // `/etc/hosts` has these.
    let grant = "--allow-net-out=near.test:5432,far.test:5432";
    let code = "print(echo('near.test'), echo('far.test'))";
    let ran = python_on_island(machine, &[grant], code).finish();
    assert_outcome(&ran, "echo echo\n", &[]);
}
on!(the_remedy_lets_a_direct_connection_through: landlock, fallback, bwrap; needs = [ISLAND]);

fn a_grant_opens_no_other_port_and_no_private_address(machine: &Machine) {
    let code = "
for host in ['db.corp.test', 'inner.wild.test', 'outer.wild.test', '192.0.2.7']:
    attempt(echo, host)
attempt(echo, 'db.corp.test', 1)";
    let grant = "--allow-net-out=db.corp.test:1,*.wild.test";
    assert_outcome(
        &python_on_island(machine, &[grant], code).finish(),
        "failed\nfailed\necho\nfailed\nfailed\n",
        &[
            "network allow-net-out db.corp.test:5432",
            "network allow-net-out inner.wild.test:5432",
            "network allow-net-out 192.0.2.7:5432",
        ],
    );
}
on!(a_grant_opens_no_other_port_and_no_private_address: landlock, fallback, bwrap; needs = [ISLAND]);

fn a_server_inside_does_not_answer_for_another_machine(machine: &Machine) {
    let code = "
from concurrent.futures import ThreadPoolExecutor
own = create_server(('0.0.0.0', 5432))
attempt(create_connection, ('192.0.2.8', 5432))
print(set(ThreadPoolExecutor(16).map(echo, ['db.corp.test'] * 64)))";
    assert_outcome(
        &python_on_island(machine, &["--allow-net-out=db.corp.test"], code).finish(),
        "failed\n{'echo'}\n",
        &["network allow-net-out 192.0.2.8:5432"],
    );
}
on!(a_server_inside_does_not_answer_for_another_machine: landlock, bwrap; needs = [ISLAND]);

fn udp_fails_at_once_and_is_named(machine: &Machine) {
    let code = "
client = socket(AF_INET, SOCK_DGRAM)
client.connect(('192.0.2.7', 123))
client.send(b'time?')
attempt(client.recv, 1)";
    let ran = python_on_island(machine, &["--allow-net-out=192.0.2.7"], code).finish();
    assert_outcome(&ran, "failed\n", &["datagram allow-net-out"]);
}
on!(udp_fails_at_once_and_is_named: landlock, bwrap; needs = [ISLAND]);

fn a_server_on_the_hosts_loopback_is_named_once(machine: &Machine) {
    let server = TcpListener::bind("127.0.0.2:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let code = format!("for _ in range(3): attempt(create_connection, ('127.0.0.2', {port}))");
    let denial = format!("network allow-net-out 127.0.0.2:{port}");
    assert_outcome(
        &python(machine, &[], &code),
        &"failed\n".repeat(3),
        &[&denial],
    );
}
on!(a_server_on_the_hosts_loopback_is_named_once: every_setup; needs = [system("python3")]);

fn waiting_for_its_own_server_is_no_denial(machine: &Machine) {
    // Without a network of its own, the sandbox could not have the host's port too.
    let ports = if machine.setup.has_namespaces {
        "[8000, 5432]"
    } else {
        "[8000]"
    };
    let code = format!(
        "
for port in {ports}:
    assert socket().connect_ex(('127.0.0.1', port))
    own = create_server(('127.0.0.1', port))
    create_connection(('localhost', port))
print('up')"
    );
    assert_outcome(&python_on_island(machine, &[], &code).finish(), "up\n", &[]);
}
on!(waiting_for_its_own_server_is_no_denial: landlock, fallback, bwrap; needs = [ISLAND]);

fn a_hosts_socket_is_named_with_the_grant_that_opens_it(machine: &Machine) {
    let folder = machine.home.join("server");
    std::fs::create_dir(&folder).unwrap();
    let socket = folder.join(".s.PGSQL.5432");
    let _server = UnixListener::bind(&socket).unwrap();
    let socket = text(&socket);
    // As psql words it.
    let code = format!(
        "
if socket(AF_UNIX).connect_ex('{socket}'):
    exit('connection to server on socket \"{socket}\" failed: No such file or directory')
print('connected')"
    );
    let denial = format!("socket allow-write {socket}");
    assert_outcome(&python(machine, &[], &code), "", &[&denial]);
    let ran = python(machine, &["--allow-write", socket], &code);
    assert_outcome(&ran, "connected\n", &[]);
}
on!(a_hosts_socket_is_named_with_the_grant_that_opens_it: landlock, fallback, bwrap; needs = [system("python3")]);

fn many_hosts_share_one_line(machine: &Machine) {
    let code = format!("{PRELUDE}for n in range(30): attempt(echo, f'h{{n}}.test')");
    let words = [&machine.run_words()[..], &["python3", "-c", &code]].concat();
    let ran = on_island(machine, &words).finish();
    assert_eq!(ran.stderr.lines().count(), 2, "{ran:?}");
    ran.failed(0, "sandbox allow net h0.test h1.test ")
        .failed(0, "and 18 more");
}
on!(many_hosts_share_one_line: landlock; needs = [ISLAND]);
