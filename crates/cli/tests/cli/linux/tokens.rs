//! Secret headers: they reach their host, and nobody else.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::machine::{Finish, Machine, NPM, wait_until};
use super::tls_server::{LARGE, NAME, TlsServer};
use crate::Finished;

const SECRET: &str = "fake-0123456789-value";

/// A machine whose user has a token for a server, and trusts that server's authority.
struct Scene<'a> {
    machine: &'a Machine,
    server: TlsServer,
}

impl<'a> Scene<'a> {
    fn new(machine: &'a Machine) -> Self {
        let server = TlsServer::start();
        machine.write("../company.crt", &server.authority);
        Self { machine, server }
    }

    /// `ADDRESS` in `options` and `script` stands for the server's.
    fn command(&self, options: &[&str], script: &str) -> Command {
        let words = [options, &["--workspace", ".", "-c", script]].concat();
        let fill = |word: &&str| word.replace("ADDRESS", &self.server.address);
        let words: Vec<String> = words.iter().map(fill).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let mut command = self.machine.run(&words);
        command.env("HARMLESS", SECRET);
        command.env("SSL_CERT_FILE", self.machine.home.join("company.crt"));
        command
    }

    fn run(&self, script: &str) -> Finished {
        self.command(&[GRANT, HEADER], script).finish()
    }

    /// The same, for [`NAME`], behind the user's proxy.
    fn command_by_name(&self, options: &[&str], script: &str) -> Command {
        let grant = format!("--allow-net-out={NAME}");
        let mut command = self.command(&[&[grant.as_str()], options].concat(), script);
        let proxy = format!("http://me:word@{}", self.server.address);
        command.env("https_proxy", &proxy).env("http_proxy", &proxy);
        command
    }

    /// Whether each request since the last time had the token.
    fn tokens(&self) -> Vec<bool> {
        let heads = self.server.take_heads().into_iter();
        let requests = heads.filter(|head| !head.starts_with("connect "));
        requests.map(|head| head.contains(SECRET)).collect()
    }
}

const GRANT: &str = "--allow-net-out=ADDRESS";
const HEADER: &str = "--secret-header=ADDRESS Authorization: Bearer ${HARMLESS}";
const NAMED_HEADER: &str = "--secret-header=registry.example.test X-Token: ${HARMLESS}";

fn the_header_replaces_the_commands_own(machine: &Machine) {
    let scene = Scene::new(machine);
    let script = "curl -sS -H 'Authorization: mine' http://ADDRESS https://ADDRESS
        curl -sS --noproxy '*' http://ADDRESS https://ADDRESS";
    for grant in [GRANT, "--allow-net-out=127.0.0.1"] {
        scene
            .command(&[grant, HEADER], script)
            .finish()
            .gave(&"hello".repeat(4));
        let heads = scene.server.take_heads();
        let wanted = format!("\nauthorization: bearer {SECRET}\n");
        let is_right = |head: &String| head.contains(&wanted) && !head.contains("mine");
        assert!(heads.len() == 4 && heads.iter().all(is_right), "{heads:?}");
    }
    scene
        .command(&[GRANT], "curl -sS http://ADDRESS")
        .finish()
        .gave("hello");
    assert_eq!(scene.tokens(), [false]);
    // It is no grant.
    assert_ne!(
        scene
            .command(&[HEADER], "curl -sS http://ADDRESS")
            .finish()
            .status,
        0
    );
    assert!(scene.tokens().is_empty());
}
on!(the_header_replaces_the_commands_own: landlock_as_user, landlock_abi_4, fallback, bwrap; needs = [system("curl")]);

fn a_named_host_is_reached_through_the_users_proxy(machine: &Machine) {
    let scene = Scene::new(machine);
    let script = format!("curl -sS https://{NAME}/a http://{NAME}/b");
    scene
        .command_by_name(&[NAMED_HEADER], &script)
        .finish()
        .gave("hellohello");
    let heads = scene.server.take_heads();
    let [tunnel, encrypted, plain] = &heads[..] else {
        panic!("{heads:?}");
    };
    let login = "proxy-authorization: basic bwu6d29yza==";
    assert!(tunnel.starts_with(&format!("connect {NAME}:443 ")) && tunnel.contains(login));
    assert!(
        encrypted.contains(SECRET) && !encrypted.contains(login),
        "{encrypted}"
    );
    assert!(
        plain.starts_with(&format!("get http://{NAME}/b ")),
        "{plain}"
    );
    assert!(plain.contains(login) && !plain.contains(SECRET), "{plain}");
}
on!(a_named_host_is_reached_through_the_users_proxy: every_backend; needs = [system("curl")]);

fn a_script_cannot_change_the_virtual_curls_proxy_or_roots(machine: &Machine) {
    let scene = Scene::new(machine);
    let other = TlsServer::start();
    let script = format!(
        "https_proxy=http://{} wget -qO- https://{NAME}",
        other.address
    );
    scene.command_by_name(&[], &script).finish().gave("hello");
    assert!(other.take_heads().is_empty());

    machine.write("other.crt", &other.authority);
    let grant = format!("--allow-net-out={}", other.address);
    let script = format!("SSL_CERT_FILE=other.crt curl -sS https://{}", other.address);
    scene
        .command(&[&grant], &script)
        .finish()
        .failed(60, "certificate");
    let mut trusting = scene.command(&[&grant], &script);
    trusting
        .env("CURL_CA_BUNDLE", "other.crt")
        .finish()
        .gave("hello");
}
on!(a_script_cannot_change_the_virtual_curls_proxy_or_roots: virtual_shell);

fn the_value_shows_nowhere(machine: &Machine) {
    let scene = Scene::new(machine);
    let script = r"curl -sS https://ADDRESS; env; set
        cat /proc/[0-9]*/environ /proc/$PPID/cmdline 2>/dev/null | tr '\0' '\n'
        cat ${SSL_CERT_FILE%/*}/*.crt 2>/dev/null | grep PRIVATE; true";
    let kept = ["--session", "../session", "--audit", "../audit"];
    for more in [&[][..], &["--allow-env"]] {
        let mut command = scene.command(&[&[GRANT, HEADER], &kept[..], more].concat(), script);
        let ran = command.env("ALIAS", SECRET).finish().succeeded();
        assert!(!format!("{ran:?}").contains(SECRET), "{ran:?}");
        assert!(!ran.stdout.contains("PRIVATE KEY"));
        assert_eq!(scene.tokens(), [true]);
    }
    let mut search = machine.command(&[
        "grep",
        "-rlE",
        &format!("{SECRET}|PRIVATE KEY"),
        "..",
        "../../tmp",
    ]);
    assert_eq!(search.finish().stdout, "");
    let passed = scene.command(&["--allow-env"], "echo $HARMLESS").finish();
    passed.gave(&format!("{SECRET}\n"));

    let backend = machine.setup.backend;
    let header = format!("--secret-header={NAME} X-Token: {SECRET}");
    let words = ["explain", "--backend", backend, &header];
    let explained = machine.sandbox(&words).finish().succeeded().stdout;
    assert!(explained.contains("secret header: X-Token") && !explained.contains(SECRET));
}
on!(the_value_shows_nowhere: every_backend; needs = [system("curl")]);

fn a_literal_value_is_in_no_command_line(machine: &Machine) {
    let header = format!("--secret-header={NAME} X-Token: {SECRET}");
    let ran = machine
        .script(&[&header], "cat /proc/[0-9]*/cmdline; true")
        .succeeded();
    assert!(
        ran.stdout.contains("cmdline") && !ran.stdout.contains(SECRET),
        "{ran:?}"
    );
}
on!(a_literal_value_is_in_no_command_line: landlock_as_user, bwrap);

fn a_bad_header_is_refused_without_its_value(machine: &Machine) {
    for (header, cause) in [
        ("a.test X: ${UNSET}", "UNSET, which is not set"),
        ("a.test X: ${BROKEN}", "line break"),
        (&format!("a.test Bearer {SECRET}"), "no colon"),
    ] {
        let mut command = machine.run(&["--secret-header", header, "-c", "true"]);
        let ran = command.env("BROKEN", format!("{SECRET}\r\nY: z")).finish();
        assert!(!ran.failed(125, cause).stderr.contains(SECRET));
    }
}
on!(a_bad_header_is_refused_without_its_value: virtual_shell);

fn an_untrusted_server_gets_nothing(machine: &Machine) {
    let scene = Scene::new(machine);
    // Neither the command's trust nor its carelessness counts.
    let script = "curl -sk https://ADDRESS";
    let mut command = scene.command(&[GRANT, HEADER], script);
    let ran = command.env_remove("SSL_CERT_FILE").finish();
    assert!(
        ran.status != 0 && ran.stderr.contains("its issuer is not trusted"),
        "{ran:?}"
    );
    assert!(scene.tokens().is_empty());
    scene.run(script).gave("hello");
}
on!(an_untrusted_server_gets_nothing: landlock_as_user, fallback, bwrap; needs = [system("curl")]);

fn a_request_cannot_take_the_header_elsewhere(machine: &Machine) {
    let scene = Scene::new(machine);
    for option in [
        "-H 'Host: other.test'",
        "--request-target https://other.test/",
    ] {
        let ran = scene.run(&format!("curl -s {option} https://ADDRESS"));
        assert!(
            ran.status != 0 && ran.stdout.contains("no other host"),
            "{ran:?}"
        );
    }
    scene
        .run("curl -sS -X TRACE https://ADDRESS http://ADDRESS")
        .succeeded();
    assert_eq!(scene.tokens(), [false, false]);
    scene
        .run("curl -sS -H 'Host: other.test' http://ADDRESS")
        .gave("hello");
    let heads = scene.server.take_heads().concat();
    assert!(
        heads.contains(SECRET) && !heads.contains("other.test"),
        "{heads}"
    );
}
on!(a_request_cannot_take_the_header_elsewhere: landlock_as_user; needs = [system("curl")]);

fn a_commands_own_server_gets_no_header(machine: &Machine) {
    let scene = Scene::new(machine);
    let port = scene.server.address.rsplit(':').next().unwrap();
    machine.write(
        "listen.py",
        &format!(
            "import socket, subprocess
server = socket.create_server(('127.0.0.1', {port}))
for option in ['-s', '-sp']:
    curl = subprocess.Popen(['curl', option, '--noproxy', '', 'http://127.0.0.1:{port}'])
    with server.accept()[0] as client:
        print(client.recv(4096).decode())
    curl.wait()
"
        ),
    );
    let ran = scene
        .command(
            &["--allow-net-out=127.0.0.1:1", HEADER],
            "python3 listen.py",
        )
        .finish();
    assert_eq!(ran.stdout.matches("GET / ").count(), 2, "{ran:?}");
    assert!(!ran.stdout.contains(SECRET));
}
on!(a_commands_own_server_gets_no_header: bwrap; needs = [system("curl"), system("python3")]);

fn a_proxy_on_the_hosts_loopback_serves_its_sandbox_alone(machine: &Machine) {
    let scene = Scene::new(machine);
    let script =
        "curl -sS https://ADDRESS http://ADDRESS; echo ${http_proxy#*//} > new; mv new proxy; cat";
    let mut command = scene.command(&["--allow-net-out", HEADER], script);
    let mut running = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| machine.project.join("proxy").exists());
    assert_eq!(scene.tokens(), [true, true]);

    let mut stranger = TcpStream::connect(machine.read("proxy").trim()).unwrap();
    let request = format!("GET http://{}/ HTTP/1.0\r\n\r\n", scene.server.address);
    stranger.write_all(request.as_bytes()).unwrap();
    let mut start = [0; 12];
    stranger.read_exact(&mut start).unwrap();
    assert_eq!(&start, b"HTTP/1.1 403");
    assert!(scene.tokens().is_empty());
    drop(running.stdin.take());
    assert!(running.wait().unwrap().success());
}
on!(a_proxy_on_the_hosts_loopback_serves_its_sandbox_alone: landlock_as_user, fallback, bwrap; needs = [system("curl")]);

fn connections_of_every_shape_work(machine: &Machine) {
    let scene = Scene::new(machine);
    let script = "curl -sS https://ADDRESS/large > large; wc -c < large
        curl -sS -T large https://ADDRESS/up; echo
        curl -sS --proxytunnel http://ADDRESS; echo
        curl -s -w '%{num_connects}' https://ADDRESS https://ADDRESS; echo
        curl -s --parallel --parallel-immediate 'https://ADDRESS/[1-200]' 2>/dev/null | wc -c
        python3 socket_client.py ADDRESS";
    machine.write(
        "socket_client.py",
        r"import socket, ssl, sys
host, port = sys.argv[1].split(':')
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
stream = context.wrap_socket(socket.create_connection((host, port)), server_hostname=host).makefile('rw')
print('GET / HTTP/1.1\nConnection: Upgrade\nUpgrade: websocket\n', file=stream, flush=True)
while stream.readline().strip():
    pass
print('ping', file=stream, flush=True)
print(stream.readline(), end='')
",
    );
    scene.run(script).gave(&format!(
        "{LARGE}\n{LARGE}\nhello\nhello1hello0\n1000\nPING\n"
    ));
    assert_eq!(scene.tokens(), [true; 206]);
}
on!(connections_of_every_shape_work: landlock_as_user, fallback; needs = [system("curl"), system("python3")]);

fn everyday_programs_trust_the_proxy(machine: &Machine) {
    let scene = Scene::new(machine);
    // This replaces all of npm's roots.
    let company = machine.home.join("company.crt");
    machine.write("../.npmrc", &format!("cafile={}\n", company.display()));
    for client in [
        "wget -qO- URL",
        "git ls-remote URL/repository || true",
        "python3 -c 'import urllib.request as it; it.urlopen(\"URL\")'",
        "npm view --fetch-retries=0 --no-update-notifier --registry URL left || true",
    ] {
        let by_name = client.replace("URL", &format!("https://{NAME}"));
        let by_address = client.replace("URL", "https://ADDRESS");
        for mut command in [
            scene.command_by_name(&[NAMED_HEADER], &by_name),
            scene.command(&[GRANT, HEADER], &by_address),
        ] {
            let ran = command.finish().succeeded();
            let tokens = scene.tokens();
            let all_had_it = !tokens.is_empty() && !tokens.contains(&false);
            assert!(all_had_it, "{client}: {ran:?}");
        }
    }
}
on!(everyday_programs_trust_the_proxy: landlock, fallback; needs = [system("wget"), system("git"), system("python3"), NPM]);

fn a_host_command_and_its_job_get_the_header(machine: &Machine) {
    let scene = Scene::new(machine);
    let fetch = "python3 -c 'import urllib.request as it; it.urlopen(\"https://ADDRESS\")'";
    let script = format!("{fetch} & wait $! && {fetch}");
    for grant in [GRANT, "--allow-net-out"] {
        scene
            .command(&[grant, HEADER, "--host-command=python3"], &script)
            .finish()
            .succeeded();
        assert_eq!(scene.tokens(), [true, true]);
    }
}
on!(a_host_command_and_its_job_get_the_header: virtual_shell; needs = [harness::needs::LANDLOCK, system("python3")]);
