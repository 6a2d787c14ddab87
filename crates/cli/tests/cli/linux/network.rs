//! The network: nothing out unless granted, and servers inside reachable.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::{Command, Stdio};

use super::machine::{Finish, Machine, text, wait_until};
use super::server::{Server, free_port};

fn python(code: &str) -> String {
    format!("python3 -c 'from socket import *; {code}'")
}

fn nothing_goes_out_by_default(machine: &Machine) {
    let server = Server::start();
    let port = server.address.rsplit(':').next().unwrap();
    machine.assert_blocks(&[], &format!("curl -sS {}", server.url()));
    machine.assert_blocks(
        &[],
        &python(&format!(
            r#"socket().sendto(b"x", MSG_FASTOPEN, ("127.0.0.1", {port}))"#
        )),
    );
    let name = text(&machine.root);
    let _listener =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    machine.assert_blocks(
        &[],
        &python(&format!(r#"socket(AF_UNIX).connect("\0{name}")"#)),
    );

    // A name lookup is a datagram like this one.
    let receiver = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = receiver.local_addr().unwrap().port();
    let send = |word| {
        python(&format!(
            r#"socket(AF_INET, SOCK_DGRAM).sendto(b"{word}", ("127.0.0.1", {port}))"#
        ))
    };
    machine.script(&[], &send("inside"));
    machine.host(&send("host"));
    let mut first = [0; 4];
    receiver.recv(&mut first).unwrap();
    assert_eq!(&first, b"host");
}
on!(nothing_goes_out_by_default: every_setup; needs = [system("curl"), system("python3")]);

fn only_granted_servers_are_reached(machine: &Machine) {
    let (granted, other) = (Server::start(), Server::start());
    for how in ["", "--proxytunnel", "--noproxy '*'"] {
        machine
            .script(
                &[&granted.grant()],
                &format!("curl -sS {how} {}", granted.url()),
            )
            .gave("hello");
        let ran = machine.script(
            &[&granted.grant()],
            &format!("curl -sS {how} {}", other.url()),
        );
        assert!(
            ran.status != 0 && (how.contains("noproxy") || ran.stderr.contains(&other.grant())),
            "{ran:?}"
        );
    }
    assert_eq!(other.requests(), "");
    let by_name = granted.grant().replace("127.0.0.1", "LocalHost");
    let both = format!(
        "curl -sS {} {}",
        granted.url().replace("127.0.0.1", "localhost"),
        granted.url()
    );
    machine.script(&[&by_name], &both).gave("hellohello");
    machine
        .script(&["--allow-net-out"], &format!("curl -sS {}", other.url()))
        .gave("hello")
        .failed(0, "unrestricted");
}
on!(only_granted_servers_are_reached: every_setup; needs = [system("curl")]);

fn a_large_download_arrives_whole(machine: &Machine) {
    let server = Server::start();
    server.serve(
        "/big",
        (1..=1_500_000)
            .map(|number| format!("{number}\n"))
            .collect::<String>(),
    );
    let url = server.url();
    for how in ["", "--proxytunnel", "--noproxy '*'"] {
        let script = format!(
            "curl -sS {how} {url}big {url} {url}big | cmp - <(seq 1500000; printf hello; seq 1500000) && echo same"
        );
        machine.script(&[&server.grant()], &script).gave("same\n");
    }
}
on!(a_large_download_arrives_whole: every_setup; needs = [system("curl")]);

/// A command whose user has the proxy `upstream`, which answers for every name.
pub fn behind<'a>(upstream: &Server, command: &'a mut Command) -> &'a mut Command {
    let url = format!("http://user:password@{}", upstream.address);
    command.env("http_proxy", &url).env("https_proxy", &url)
}

fn the_proxy_chains_to_the_users_own(machine: &Machine) {
    let upstream = Server::start();
    let script = "curl -sS -H 'Host: other.test' http://Registry.test/; curl -sS --proxytunnel http://registry.test/
                  ! curl -s http://badregistry.test/ > /dev/null && ! env | grep password";
    let ran = behind(
        &upstream,
        &mut machine.run(&["--allow-net-out=registry.test", "-c", script]),
    )
    .finish();
    ran.gave("hellohello")
        .failed(0, "allow it with --allow-net-out=badregistry.test:80");
    let requests = upstream.requests();
    assert!(
        requests.contains("get http://registry.test/")
            && requests.contains("connect registry.test:80"),
        "{requests}"
    );
    assert_eq!(requests.matches("proxy-authorization: basic").count(), 2);
    assert!(
        !requests.contains("other.test") && !requests.contains("badregistry"),
        "{requests}"
    );
}
on!(the_proxy_chains_to_the_users_own: every_setup; needs = [system("curl")]);

fn an_empty_proxy_variable_hides_no_other(machine: &Machine) {
    let upstream = Server::start();
    let script = "curl -sS http://registry.test/; curl -sS --proxytunnel http://registry.test/";
    let mut command = machine.run(&["--allow-net-out=registry.test", "-c", script]);
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
        command.env(name, "");
    }
    behind(&upstream, &mut command).finish().gave("hellohello");
}
on!(an_empty_proxy_variable_hides_no_other: every_setup; needs = [system("curl")]);

fn the_proxy_drops_what_connection_names(machine: &Machine) {
    let server = Server::start();
    let headers = "-H 'Connection: close, X-Hop' -H 'X-Hop: 1' -H 'X-Kept: 1'";
    let script = format!("curl -sS --noproxy '' {headers} {}", server.url());
    machine.script(&[&server.grant()], &script).gave("hello");
    let request = server.requests();
    assert!(
        request.contains("x-kept") && !request.contains("x-hop"),
        "{request}"
    );
}
on!(the_proxy_drops_what_connection_names: every_setup; needs = [system("curl")]);

fn the_proxy_passes_an_upgrade(machine: &Machine) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(stream.try_clone().unwrap())
            .lines()
            .map(Result::unwrap);
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let switch =
            "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket";
        write!(stream, "{switch}\r\n\r\nfirst\n").unwrap();
        writeln!(stream, "heard {}", lines.next().unwrap()).unwrap();
        head.join("\n").to_lowercase()
    });
    let script = format!(
        r#"exec 3<> "/dev/tcp/127.0.0.1/${{http_proxy##*:}}"
        printf 'GET http://{address}/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n' >&3
        while read -r line <&3 && [[ $line != $'\r' ]]; do echo "${{line%?}}"; done | sort
        echo ping >&3
        cat <&3"#
    );
    let head = "Connection: Upgrade\nHTTP/1.1 101 Switching Protocols\nUpgrade: websocket\n";
    let grant = format!("--allow-net-out={address}");
    machine
        .script(&[&grant], &script)
        .gave(&format!("{head}first\nheard ping\n"));
    let request = server.join().unwrap();
    assert!(
        request.contains("upgrade: websocket") && request.contains("connection: upgrade"),
        "{request}"
    );
}
on!(the_proxy_passes_an_upgrade: every_setup);

fn with_no_flag_a_blocked_host_is_named(machine: &Machine) {
    let upstream = Server::start();
    let ran = behind(
        &upstream,
        &mut machine.run(&["curl", "-sS", "https://registry.test/"]),
    )
    .finish();
    assert!(
        ran.status != 0 && ran.stderr.contains("--allow-net-out=registry.test:443"),
        "{ran:?}"
    );
    assert_eq!(upstream.requests(), "");
}
on!(with_no_flag_a_blocked_host_is_named: landlock_setups; needs = [system("curl")]);

/// Starts a server inside, and fetches from it inside. It runs until the test closes its input.
fn start_server(machine: &Machine, options: &[&str], port: u16) -> std::process::Child {
    machine.write("page", "served");
    let script = format!(
        "python3 -m http.server {port} --bind 0.0.0.0 > /dev/null 2>&1 &
         until curl -fs localhost:{port}/page > fetching; do sleep 0.05; done; mv fetching fetched; cat; kill $!"
    );
    let mut command = machine.run(&[options, &["--timeout", "60", "-c", &script]].concat());
    let running = command
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| machine.project.join("fetched").exists());
    assert_eq!(machine.host("cat fetched; rm fetched"), "served");
    running
}

fn a_server_inside_is_reachable_from_both_sides(machine: &Machine) {
    let (port, unrelated) = (free_port(), Server::start());
    for options in [&[][..], &[unrelated.grant().as_str()]] {
        let running = start_server(machine, options, port);
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        assert_eq!(
            machine.host(&format!("curl -sS 127.0.0.1:{port}/page")),
            "served"
        );
        let output = running.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}
on!(a_server_inside_is_reachable_from_both_sides: landlock_setups; needs = [system("curl"), system("python3")]);

fn offline_publishes_nothing(machine: &Machine) {
    let port = free_port();
    let running = start_server(machine, &["--offline"], port);
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    assert!(running.wait_with_output().unwrap().status.success());
}
on!(offline_publishes_nothing: landlock, bwrap; needs = [system("curl"), system("python3")]);

fn listening_on_a_port_does_not_open_the_hosts(machine: &Machine) {
    let server = Server::start();
    let port = server.address.rsplit(':').next().unwrap();
    let attempt = format!(
        r#"own = create_server(("127.0.0.2", {port})); create_connection(("127.0.0.1", {port}))"#
    );
    machine.assert_blocks(&[], &python(&attempt));
}
on!(listening_on_a_port_does_not_open_the_hosts: landlock, fallback; needs = [system("python3")]);
