//! What a command cannot reach. Each guard is also shown lifted.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use sandbox_core::{Access, Error, Limit, Network, Policy};

use crate::{contract, printed, succeeds};

/// Answers every request on a loopback port with `pong`.
fn serve() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .find(String::is_empty);
            stream
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\nConnection: close\r\n\r\npong")
                .unwrap();
        }
    });
    port
}

contract! {
    fn a_read_only_mount_cannot_be_changed(backend) {
        for change in ["echo new > f", "echo new > g", "rm f", "mv f g", "chmod 600 f", "mkdir d", "ln -s f l", "touch -d 2001-01-01 f"] {
            for access in [Access::ReadOnly, Access::ReadWrite] {
                let host = tempfile::tempdir().unwrap();
                fs::write(host.path().join("f"), "old\n").unwrap();
                let look = || {
                    let file = fs::metadata(host.path().join("f")).ok().map(|file| (file.permissions(), file.modified().unwrap()));
                    (fs::read_dir(&host).unwrap().count(), fs::read(host.path().join("f")).ok(), file)
                };
                let before = look();
                let mut sandbox = backend.with(Policy::new().mount(host.path(), "/data", access));
                assert_eq!(printed(&mut *sandbox, "cd /data; cat f"), "old\n");
                let is_writable = access == Access::ReadWrite;
                assert_eq!((succeeds(&mut *sandbox, change), look() != before), (is_writable, is_writable), "{change}");
                assert_eq!(sandbox.files().write(b"/data/by-api", b"").is_ok(), is_writable);
            }
        }
    }

    fn commands_start_in_the_workspace(backend) {
        let host = tempfile::tempdir().unwrap();
        assert!(!succeeds(&mut *backend.with(Policy::new().workspace(host.path(), Access::ReadOnly)), "echo made > f"));
        printed(&mut *backend.with(Policy::new().workspace(host.path(), Access::ReadWrite)), "echo made > f");
        assert_eq!(fs::read(host.path().join("f")).unwrap(), b"made\n");
    }

    fn a_mounted_file_brings_no_neighbours(backend) {
        let host = tempfile::tempdir().unwrap();
        for name in ["shown", "hidden"] {
            fs::write(host.path().join(name), name).unwrap();
        }
        let mut sandbox = backend.with(Policy::new().mount(host.path().join("shown"), "/data/file", Access::ReadOnly));
        assert_eq!(printed(&mut *sandbox, "ls /data; cat /data/file"), "file\nshown");
    }

    fn links_and_dots_do_not_leave_a_mount(backend) {
        let host = tempfile::tempdir().unwrap();
        let (inner, secret) = (host.path().join("inner"), host.path().join("secret"));
        fs::create_dir(&inner).unwrap();
        fs::write(&secret, "fake secret").unwrap();
        let mut sandbox = backend.with(Policy::new().mount(&inner, "/data/inner", Access::ReadWrite));
        printed(&mut *sandbox, &format!("cd /data/inner; ln -s ../secret relative; ln -s '{}' absolute", secret.display()));
        assert_eq!(fs::read(inner.join("relative")).unwrap(), b"fake secret");
        for path in ["../secret", "relative", "absolute"] {
            assert!(!succeeds(&mut *sandbox, &format!("cat {path}")), "{path}");
            assert!(sandbox.files().read(path.as_bytes()).is_err(), "{path}");
        }
        let mut wider = backend.with(Policy::new().mount(host.path(), "/data", Access::ReadOnly));
        assert_eq!(printed(&mut *wider, "cat /data/inner/relative"), "fake secret");
    }

    #[needs(system("curl"))]
    fn there_is_no_network_unless_a_host_is_allowed(backend) {
        let (allowed, other) = (serve(), serve());
        let fetch = |port: u16| format!("curl -fsS http://127.0.0.1:{port}/");
        assert!(!succeeds(&mut *backend.open(), &fetch(allowed)));

        let hosts = Network::Hosts(vec![format!("127.0.0.1:{allowed}").parse().unwrap()]);
        let mut sandbox = backend.with(Policy::new().network(hosts));
        assert_eq!(printed(&mut *sandbox, &fetch(allowed)), "pong");
        assert!(!succeeds(&mut *sandbox, &fetch(other)));
    }

    fn two_instances_share_nothing(backend) {
        let (mut first, mut second) = (backend.open(), backend.open());
        printed(&mut *first, "x=1; f() { :; }; touch /tmp/mine ~/mine mine");
        for check in ["[ $x ]", "declare -F f", "[ -e /tmp/mine ]", "[ -e ~/mine ]", "[ -e mine ]"] {
            assert_eq!((succeeds(&mut *first, check), succeeds(&mut *second, check)), (true, false), "{check}");
        }
    }

    fn a_limit_is_enforced_or_the_policy_is_refused(backend) {
        let mut policy = Policy::new();
        policy.limits.commands = Limit::Max(10);
        match backend.0(policy.clone()) {
            Ok(mut sandbox) => assert_eq!(sandbox.exec("for i in {1..20}; do :; done").unwrap().exit.status(), 137),
            Err(Error::Unenforceable(gaps)) => {
                assert_eq!(gaps.iter().map(|gap| gap.name).collect::<Vec<_>>(), ["max-commands"]);
                assert_eq!(backend.with(policy.accept_gap("max-commands")).enforcement().gaps, gaps);
            }
            Err(other) => panic!("{other}"),
        }
    }

    fn a_policy_that_names_a_missing_path_is_refused(backend) {
        let missing = std::env::temp_dir().join("no-such-folder-for-a-mount");
        assert!(matches!(backend.0(Policy::new().mount(missing, "/data", Access::ReadOnly)), Err(Error::InvalidPolicy(_))));
    }
}
