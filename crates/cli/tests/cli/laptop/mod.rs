//! A developer's jobs with real package managers, as an ordinary user. `jobs.py` holds the jobs, and starts their registry.

mod outputs;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use harness::needs::{Need, system};

use crate::linux::machine::{Finish, Machine, NPM, Setup, VENV, search_path, text};

const TOOLS: Need = Need::Probe {
    what: "pnpm, Yarn and uv, from `scripts/setup --tests`",
    script: "test -e ../../target/tools/installed",
};
const EVERY_JOB: Need = Need::All(&[system("python3"), system("openssl"), system("git")]);

/// Shows the folder `$0` at `$1`, and runs the rest. What root has installed may be out of an ordinary user's reach.
const SHOW_FOLDER: &str = r#"
    if [ "$(id -u)" = 0 ]
    then mkdir "$1"; exec unshare --mount sh -ec 'mount --bind "$0" "$1"; shift; exec "$@"' "$0" "$@"
    else ln -s "$0" "$1"; shift; exec "$@"; fi"#;

/// Makes three tests of a job. The one with no sandbox shows that the registry and the settings are right.
macro_rules! job {
    ($job:ident, $toolchain:expr, needs = $needs:tt) => {
        mod $job {
            use super::*;

            job!(@way $job, no_sandbox, $toolchain, $needs);
            job!(@way $job, run, $toolchain, $needs);
            job!(@way $job, shim, $toolchain, $needs);
        }
    };
    (@way $job:ident, $way:ident, $toolchain:expr, $needs:tt) => {
        #[test(needs = [Setup::landlock_as_user().need(), EVERY_JOB, const { Need::All(&$needs) }])]
        fn $way() {
            do_job(stringify!($job), stringify!($way), $toolchain);
        }
    };
}

job!(npm_in_a_monorepo, None, needs = [NPM]);
job!(npx, None, needs = [NPM]);
job!(
    a_page_that_quotes_the_token,
    None,
    needs = [NPM, system("curl")]
);
job!(
    npm_from_gitlab_with_a_written_authority,
    None,
    needs = [NPM]
);
job!(
    a_project_that_names_the_users_variables,
    None,
    needs = [NPM]
);
job!(pnpm, Some(tools()), needs = [NPM, TOOLS]);
job!(
    pnpm_after_an_install_on_the_host,
    Some(tools()),
    needs = [NPM, TOOLS]
);
job!(
    an_open_registry_at_an_address,
    Some(tools()),
    needs = [NPM, TOOLS]
);
job!(yarn, Some(tools()), needs = [NPM, TOOLS]);
job!(uv, Some(tools()), needs = [TOOLS]);
job!(uvx, Some(tools()), needs = [TOOLS]);
job!(pip_in_an_activated_virtualenv, None, needs = [VENV]);
job!(
    cargo_with_a_path_dependency,
    Some(rust()),
    needs = [program("rustc"), system("cc")]
);
job!(go, Some(go_root()), needs = [program("go")]);
job!(
    maven,
    None,
    needs = [system("mvn"), system("javac"), system("keytool")]
);

/// `toolchain` is a folder whose `bin` the job needs beside the system's.
fn do_job(job: &str, way: &str, toolchain: Option<PathBuf>) {
    let machine = Machine::new(Setup::landlock_as_user());
    let bin = machine.root.join("bin");
    fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(&machine.sandbox, bin.join("sandbox")).unwrap();
    let scripts = machine.root.join("scripts");
    Command::new("cp")
        .args([
            "-r",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/laptop"),
        ])
        .arg(&scripts)
        .finish()
        .succeeded();

    let mut path = vec![bin];
    let mut outer = Vec::new();
    let shown = machine.root.join("toolchain");
    match &toolchain {
        // Debian's Go links to its other parts by relative paths, so it cannot move.
        Some(folder) if folder.starts_with("/usr") => path.push(folder.join("bin")),
        Some(folder) => {
            outer = vec!["sh", "-ec", SHOW_FOLDER, text(folder), text(&shown)];
            path.push(shown.join("bin"));
        }
        None => {}
    }
    path.extend(env::split_paths(&search_path()));

    let script = scripts.join("jobs.py");
    let ran = machine
        .command_within(&outer, &["python3", "-B", text(&script), job, way])
        .env("PATH", env::join_paths(path).unwrap())
        .finish();
    assert_eq!(ran.status, 0, "\n{}{}", ran.stdout, ran.stderr);
}

fn tools() -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.join("../../target/tools").canonicalize().unwrap()
}

fn rust() -> PathBuf {
    folder_from(Command::new("rustc").args(["--print", "sysroot"]))
}

fn go_root() -> PathBuf {
    folder_from(Command::new("go").args(["env", "GOROOT"]))
}

fn folder_from(command: &mut Command) -> PathBuf {
    command.finish().printed().trim().into()
}
