//! Refusals, `sandbox doctor` and `sandbox explain`.

use super::machine::{Finish, Machine, SYSTEM_BWRAP, Setup, text};

#[test(needs = [Setup::fallback().need(), SYSTEM_BWRAP, system("git")])]
fn without_namespaces_each_gap_must_be_accepted() {
    let machine = Machine::new(Setup::fallback());
    machine.write(".env", "x");
    machine.host("git init -q");
    let run = |gaps: &str| {
        machine
            .sandbox(&["run", &format!("--accept-gap={gaps}"), "true"])
            .finish()
    };
    run("max-commands")
        .failed(125, "user.max_user_namespaces")
        .failed(125, "--accept-gap isolation");
    run("isolation,git-protection").failed(125, "--accept-gap secret-files");
    run("isolation,secret-files").failed(125, "--accept-gap git-protection");
    run("isolation,secret-files,git-protection").succeeded();
    machine
        .script(&["--mount", "/usr:/elsewhere"], "true")
        .failed(125, "mount it at its own path");
    machine
        .sandbox(&["run", "--backend", "bwrap", "true"])
        .finish()
        .failed(125, "user namespaces are blocked");
}

#[test(needs = [Setup::fallback().need()])]
fn without_namespaces_each_guard_is_named_in_its_gap() {
    let machine = Machine::new(Setup::fallback());
    let policy = machine.write("sandbox.toml", "deny = ['*.db']");
    machine.write(".npmrc", "//npm.test/:_authToken=fake-secret\n");
    for name in [".netrc", "a.db", ".mcp.json"] {
        machine.write(name, "x");
    }
    let options = ["--policy", text(&policy)];
    let refused = machine
        .sandbox(&["run", options[0], options[1], "true"])
        .finish();
    for (gap, names) in [
        ("secret-files", &[".netrc", ".npmrc", "a.db"][..]),
        ("git-protection", &[".mcp.json", "sandbox.toml"]),
    ] {
        let line = refused
            .stderr
            .lines()
            .find(|line| line.trim_start().starts_with(gap))
            .unwrap();
        assert!(names.iter().all(|name| line.contains(name)), "{line}");
    }
    machine.script(&options, "true").succeeded();
}

#[test(needs = [Setup::fallback().need()])]
fn a_kernel_without_landlock_is_refused() {
    let run = |machine: &Machine, words| {
        machine
            .run(words)
            .env("SANDBOX_MAX_LANDLOCK_ABI", "0")
            .finish()
    };
    let machine = Machine::new(Setup::landlock());
    run(&machine, &["true"]).failed(125, "use Linux 5.19 or later");
    run(&machine, &["--accept-gap", "landlock", "true"]).succeeded();
    run(&Machine::new(Setup::fallback()), &["true"])
        .failed(125, "neither user namespaces nor Landlock");
}

#[test(needs = [Setup::fallback().need(), SYSTEM_BWRAP])]
fn doctor_tells_the_obstacles_apart() {
    let says = |mut command: std::process::Command, parts: &[&str]| {
        let report = command.finish().succeeded().stdout;
        assert!(parts.iter().all(|part| report.contains(part)), "{report}");
    };
    let machine = Machine::new(Setup::landlock());
    says(
        machine.sandbox(&["doctor"]),
        &["full tier", "bwrap backend: available"],
    );
    says(
        machine.command(&["env", "PATH=/nowhere", &machine.sandbox, "doctor"]),
        &["install the package `bubblewrap`"],
    );
    let masked_proc = [
        "bwrap",
        "--unshare-user",
        "--dev-bind",
        "/",
        "/",
        "--tmpfs",
        "/proc/bus",
    ];
    says(
        machine.command_within(&masked_proc, &[&machine.sandbox, "doctor"]),
        &["/proc cannot be mounted", "fallback tier"],
    );

    let blocked = Machine::new(Setup::fallback());
    says(
        blocked.sandbox(&["doctor"]),
        &[
            "fallback tier",
            "userns,",
            "max_user_namespaces",
            "user namespaces are blocked",
        ],
    );
}

#[test(needs = [SYSTEM_BWRAP])]
fn a_bwrap_that_a_command_could_have_written_is_not_run() {
    let machine = Machine::new(Setup::bwrap());
    for folder in ["bin", "../bin"] {
        machine.write(&format!("{folder}/bwrap"), "#!/bin/sh\necho stand-in >&2\n");
    }
    machine.host("chmod +x bin/bwrap ../bin/bwrap");
    let run = |first: &std::path::Path| {
        machine
            .run(&["true"])
            .env("PATH", format!("{}/bin:/usr/bin", text(first)))
            .finish()
    };
    run(&machine.project).succeeded();
    run(&machine.home).failed(125, "cannot start the sandbox: stand-in");
}

fn explain_gives_the_reason(machine: &Machine) {
    machine.write(".env", "x");
    machine.write(".git/config", "");
    let key = machine.write("../.ssh/id_ed25519", "x");
    for (subject, verdict) in [
        (&[][..], "network: only *.example.test:443"),
        (&["src/new.rs"], "is writable"),
        (&[".env"], "is masked"),
        (&[".git/config"], "--allow-write .git/config"),
        (&[".git/index"], "--allow-git-write"),
        (&["/usr/bin/env"], "is read-only"),
        (
            &[text(&key)],
            if machine.setup.backend == "bwrap" {
                "is out of reach"
            } else {
                "is hidden"
            },
        ),
        (&["a.example.test"], "is allowed by *.example.test:443"),
        (
            &["a.example.test:80"],
            "allow it with --allow-net-out=a.example.test:80",
        ),
    ] {
        let options = [
            "explain",
            "--backend",
            machine.setup.backend,
            "--allow-net-out=*.example.test:443",
        ];
        let answer = machine
            .sandbox(&[&options, subject].concat())
            .finish()
            .succeeded()
            .stdout;
        assert!(answer.contains(verdict), "{answer}");
    }
}
on!(explain_gives_the_reason: landlock, bwrap);

fn trusted_maintenance_has_the_network_but_no_home(machine: &Machine) {
    let (server, notes) = (
        super::server::Server::start(),
        machine.write("../notes.txt", "x"),
    );
    let fetch = format!("curl -sS {}", server.url());
    machine
        .script(&["--preset", "trusted-maintenance"], &fetch)
        .gave("hello")
        .failed(0, "the network is unrestricted");
    machine.assert_blocks(&["--preset", "trusted-maintenance", "--offline"], &fetch);
    machine.assert_blocks(
        &["--preset", "trusted-maintenance"],
        &format!("cat {}", text(&notes)),
    );
}
on!(trusted_maintenance_has_the_network_but_no_home: bwrap, bwrap_as_user; needs = [system("curl")]);
