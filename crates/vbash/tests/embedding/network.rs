//! `curl` and `wget`, against servers that the tests start.

use std::time::Duration;

use vbash::{ByteSize, Denial, Exit, Network, Policy, Resource, Sandbox, Vbash};

use crate::server::Server;
use crate::{assert_mentions, complaint, printed, with};

fn allowing(servers: &[&Server]) -> Policy {
    let hosts = servers
        .iter()
        .map(|server| server.host().parse().unwrap())
        .collect();
    Policy::new()
        .network(Network::Hosts(hosts))
        .env("A", servers[0].host())
}

#[test]
fn nothing_is_sent_by_default() {
    let server = Server::start();
    for command in ["curl -sS", "wget -O-"] {
        let script = format!("{command} http://{}/", server.host());
        assert_mentions(
            complaint(&mut Vbash::new(), &script),
            "network access not configured",
        );
        assert_eq!(server.take_requests().len(), 0);
        assert_eq!(printed(&mut with(allowing(&[&server])), &script), "hello\n");
        assert_eq!(server.take_requests().len(), 1);
    }
}

#[test]
fn every_redirect_is_checked() {
    let (first, second) = (Server::start(), Server::start());
    for command in ["curl -sSL", "wget -O-"] {
        let script = format!("{command} http://$A/to/{}/", second.host());
        let mut bash = with(allowing(&[&first]));
        assert_mentions(complaint(&mut bash, &script), "is not allowed");
        assert_eq!(
            bash.denials(),
            [Denial::Network {
                host: "127.0.0.1".into(),
                port: second.port
            }]
        );
        assert_eq!(second.take_requests().len(), 0);
        assert_eq!(
            printed(&mut with(allowing(&[&first, &second])), &script),
            "hello\n"
        );
        assert_eq!(second.take_requests().len(), 1);
    }
}

#[test]
fn a_secret_header_reaches_its_host_alone_and_never_the_script() {
    let (first, second) = (Server::start(), Server::start());
    let builder = Vbash::builder().policy(allowing(&[&first, &second]));
    let mut bash = builder
        .secret_header(first.host(), "X-Token", "fake-secret")
        .build()
        .unwrap();
    let seen = printed(
        &mut bash,
        &format!(
            "curl -vL -H 'X-Token: own' $A/to/{}/ 2>&1; env; set",
            second.host()
        ),
    );
    assert!(
        seen.contains("hello") && !seen.contains("fake-secret"),
        "{seen}"
    );
    assert_mentions(&first.take_requests()[0], "x-token: fake-secret");
    assert!(!second.take_requests()[0].contains("fake-secret"));
    for leak in ["-X TRACE", "-H 'Host: other'"] {
        assert_mentions(
            complaint(&mut bash, &format!("curl -sS {leak} $A")),
            "not allowed for this host",
        );
        printed(&mut bash, &format!("curl -sS {leak} {}", second.host()));
    }
    assert_eq!(first.take_requests().len(), 0);
}

#[test]
fn a_certificate_is_checked() {
    let (server, _) = Server::start_tls();
    let mut bash = with(allowing(&[&server]));
    assert_eq!(
        printed(
            &mut bash,
            "curl -s https://$A; echo $?; wget -qO- https://$A; echo $?"
        ),
        "60\n5\n"
    );
    assert_eq!(
        printed(
            &mut bash,
            "curl -sk https://$A; wget --no-check-certificate -qO- https://$A"
        ),
        "hello\nhello\n"
    );
}

#[cfg(feature = "git")]
#[test]
fn git_checks_a_certificate_too() {
    let (server, _) = Server::start_tls();
    let mut bash = with(allowing(&[&server]));
    assert_mentions(
        complaint(&mut bash, "git ls-remote https://$A/x"),
        "certificate",
    );
    assert_eq!(server.take_requests().len(), 0);
    let unchecked = "git -c http.sslVerify=false ls-remote https://$A/x";
    assert_mentions(complaint(&mut bash, unchecked), "is no repository");
    assert_mentions(
        &server.take_requests()[0],
        "GET /x/info/refs?service=git-upload-pack",
    );
}

#[test]
fn the_embedder_can_add_a_root_for_every_host_or_for_one() {
    let (server, certificate) = Server::start_tls();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, certificate).unwrap();
    let host = format!("localhost:{}", server.port);
    let policy = Policy::new().network(Network::Hosts(vec![host.parse().unwrap()]));
    let secret = |host| {
        let header = sandbox_core::SecretHeader::new(host, "X-Token", "fake").unwrap();
        policy.clone().secret(header.trusting(file.path()))
    };
    for (policy, status) in [
        (policy.clone(), "60\n"),
        (policy.clone().trust_roots(file.path()), "0\n"),
        (secret("localhost"), "0\n"),
        (secret("other.test"), "60\n"),
    ] {
        let script = format!("curl -so /dev/null https://{host}; echo $?");
        assert_eq!(printed(&mut with(policy), &script), status);
    }
}

#[test]
fn options_shape_the_request() {
    let server = Server::start();
    let mut bash = with(allowing(&[&server]));
    printed(&mut bash, "printf 'a\\nb' > file");
    for (command, parts) in [
        (
            "curl -s -d x=1 -d @file $A/p",
            &["POST /p ", "x-www-form-urlencoded", "\n\nx=1&ab"][..],
        ),
        (
            "curl -s --data-binary @- -X PUT $A < file",
            &["PUT / ", "\n\na\nb"],
        ),
        (
            "curl -s --json '{}' $A",
            &["content-type: application/json", "\n\n{}"],
        ),
        (
            "curl -sG --data-urlencode 'q=a b&c' $A",
            &["GET /?q=a+b%26c "],
        ),
        (
            "curl -s -u ada:pw -A agent -e from -b k=v $A",
            &[
                "basic ywrhonb3",
                "user-agent: agent",
                "referer: from",
                "cookie: k=v",
            ],
        ),
        (
            "curl -s -F name=value -F up=@file $A",
            &[
                "multipart/form-data",
                "name=\"up\"; filename=\"file\"",
                "a\nb\r\n",
            ],
        ),
        ("curl -s -T file $A/dir/", &["PUT /dir/file ", "\n\na\nb"]),
        ("curl -sI $A", &["HEAD / "]),
        (
            "wget -qO- --header 'X-A: b' --post-data x=1 -U agent $A",
            &["POST / ", "x-a: b", "user-agent: agent", "\n\nx=1"],
        ),
    ] {
        printed(&mut bash, command);
        let request = server.take_requests().concat();
        parts
            .iter()
            .for_each(|part| assert_mentions(&request, part));
    }
}

#[test]
fn options_shape_the_result() {
    let server = Server::start();
    let mut bash = with(allowing(&[&server]));
    for (script, expected) in [
        (
            "curl -so out -w '%{http_code} %{size_download}\\n' $A/missing; cat out",
            "404 6\nhello\n",
        ),
        (
            "curl -sf $A/missing; echo $?; wget -q $A/missing; echo $?",
            "22\n8\n",
        ),
        ("curl -si $A | head -n 1", "HTTP/1.1 200 OK\r\n"),
        (
            "mkdir d; cd d; curl -sO $A/a.txt; wget -q $A/a.txt; wget -qP sub $A; ls . sub",
            ".:\na.txt\na.txt.1\nsub\n\nsub:\nindex.html\n",
        ),
        ("curl -s --max-time 0.1 $A/silent; echo $?", "28\n"),
        ("curl -s $A/endless | head -c 3", "xxx"),
    ] {
        assert_eq!(printed(&mut bash, script), expected, "{script}");
    }
}

#[test]
fn limits_hold_during_a_transfer() {
    let server = Server::start();
    let mut bash = with(allowing(&[&server]).timeout(Duration::from_millis(200)));
    assert_eq!(bash.exec("curl $A/silent").unwrap().exit, Exit::TimedOut);
    let mut bash = with(allowing(&[&server]).max_memory(ByteSize::mib(8)));
    assert_eq!(
        bash.exec("wget $A/endless").unwrap().exit,
        Exit::Limit(Resource::Memory)
    );
}

/// The statuses are those of the real tools.
#[test]
fn a_body_that_is_cut_or_cannot_be_decoded_fails_and_a_missing_one_does_not() {
    let server = Server::start();
    let mut bash = with(allowing(&[&server]));
    for (command, expected) in [
        ("curl -s $A/cut", "part\n18\n"),
        ("curl -s $A/cut-chunks", "part\n18\n"),
        ("curl -s $A/nothing", "52\n"),
        ("wget -qO- $A/cut", "part\n4\n"),
        ("wget -qO- $A/cut-chunks", "part\n4\n"),
        ("curl -s --compressed $A/unchanged", "0\n"),
        ("curl -s --compressed -I $A/not-gzip > head", "0\n"),
        ("curl -s --compressed $A/not-gzip", "61\n"),
        ("curl -s --compressed $A/brotli", "61\n"),
    ] {
        let script = format!("{command}; echo $?");
        assert_eq!(printed(&mut bash, &script), expected, "{command}");
    }
}

/// The targets are those that the real tools send.
#[test]
fn a_url_is_sent_as_the_real_tool_spells_it() {
    let server = Server::start();
    let mut bash = with(allowing(&[&server]));
    for (command, expected) in [
        (r#"curl $A'/a"<b>`?q="x"'\'y\'"#, r#"/a"<b>`?q="x"'y'"#),
        (
            r"curl $A'/%zz%2e%2e/\..\é?é#part'",
            r"/%zz%2e%2e/\..\%c3%a9?é",
        ),
        ("curl $A/a/../b/./c/..", "/b/"),
        ("curl --path-as-is $A/a/../b/.", "/a/../b/."),
        ("curl -g $A'/{a}[b]?{c}'", "/{a}[b]?{c}"),
        (
            "curl $A'/{a,b}[09-10]?c[]'",
            "/a09?c[] /a10?c[] /b09?c[] /b10?c[]",
        ),
        ("curl $A'/[a-e:2]' -o 'x#1' && cat xa xc xe", "/a /c /e"),
        (r#"curl -G -d 'a="b"' $A/?c"#, r#"/?c&a="b""#),
        ("curl -L $A/in/relative", "/in/relative /a%20b/c?d+e"),
        ("wget -O- $A/in/relative", "/in/relative /a%20b/c?d%20e"),
        (
            r#"wget -O- $A'/a b/%zz%41é?"{'\'"#,
            "/a%20b/%25zz%41%C3%A9?%22%7B'",
        ),
        ("curl $A'/a b'; test $? = 3", ""),
        (r"curl $A$'/a\r\nHost: b'; test $? = 3", ""),
        (r"curl $A'\@'$A/; test $? = 3", ""),
        ("curl $A'/[2-1]'; test $? = 3", ""),
    ] {
        printed(&mut bash, &format!("{{ {command}; }} 2> /dev/null"));
        let requests = server.take_requests();
        let targets: Vec<_> = requests
            .iter()
            .filter_map(|text| text.split(' ').nth(1))
            .collect();
        assert_eq!(targets.join(" "), expected, "{command}");
    }
}
