//! A scratch home and project, and the ways to run `sandbox` on them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use harness::needs::{BWRAP, LANDLOCK, Need, program, system};

use crate::Finished;

const NOBODY: &str = "65534";

/// A bubblewrap that a machine's [`search_path`] holds.
pub const SYSTEM_BWRAP: Need = Need::All(&[BWRAP, system("bwrap")]);

/// A node, and an npm that a machine's [`search_path`] holds.
pub const NPM: Need = Need::All(&[
    program("node"),
    Need::Probe {
        what: "npm, in /usr/bin or beside node",
        script: r#"node=$(readlink -f "$(command -v node)"); PATH=/usr/bin:/bin:${node%/*}; command -v npm"#,
    },
]);

pub const VENV: Need = Need::Probe {
    what: "a python3 in /usr/bin that can make a venv",
    script: "PATH=/usr/bin:/bin; python3 -c 'import ensurepip, venv'",
};

/// Root may be allowed namespaces that others are not, or be the only user of its container.
const ORDINARY_USER: Need = Need::Probe {
    what: "an ordinary user who may create namespaces",
    script: r#"PATH=/usr/bin:/bin
        [ "$(id -u)" != 0 ] || setpriv --reuid 65534 --regid 65534 --clear-groups unshare --map-root-user true"#,
};

/// Enters a user namespace in which no other can be created, with no capabilities left.
const BLOCK_NAMESPACES: [&str; 7] = [
    "unshare",
    "--map-current-user",
    "--keep-caps",
    "sh",
    "-c",
    r#"echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@""#,
    "sh",
];

#[derive(Clone, Copy)]
pub struct Setup {
    pub backend: &'static str,
    /// Whether tests that run as root switch to an ordinary user.
    as_user: bool,
    pub has_namespaces: bool,
    caps_abi: bool,
}

impl Setup {
    pub fn landlock() -> Self {
        Self {
            backend: "landlock",
            as_user: false,
            has_namespaces: true,
            caps_abi: false,
        }
    }

    pub fn landlock_as_user() -> Self {
        Self {
            as_user: true,
            ..Self::landlock()
        }
    }

    pub fn landlock_abi_4() -> Self {
        Self {
            caps_abi: true,
            ..Self::landlock()
        }
    }

    pub fn fallback() -> Self {
        Self {
            has_namespaces: false,
            ..Self::landlock()
        }
    }

    pub fn fallback_abi_4_as_user() -> Self {
        Self {
            as_user: true,
            caps_abi: true,
            ..Self::fallback()
        }
    }

    pub fn virtual_shell() -> Self {
        Self {
            backend: "virtual",
            ..Self::landlock()
        }
    }

    pub fn bwrap() -> Self {
        Self {
            backend: "bwrap",
            ..Self::landlock()
        }
    }

    pub fn bwrap_as_user() -> Self {
        Self {
            as_user: true,
            ..Self::bwrap()
        }
    }

    pub fn need(self) -> Need {
        // The fallback setups need namespaces too, since they run in one that forbids any more.
        match (self.backend, self.as_user) {
            ("virtual", _) => Need::All(&[]),
            ("bwrap", false) => SYSTEM_BWRAP,
            ("bwrap", true) => Need::All(&[SYSTEM_BWRAP, ORDINARY_USER]),
            (_, false) => LANDLOCK,
            (_, true) => Need::All(&[LANDLOCK, ORDINARY_USER]),
        }
    }
}

pub struct Machine {
    pub setup: Setup,
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    /// The binary, where an ordinary user can reach it.
    pub sandbox: String,
    switches_user: bool,
    _folder: tempfile::TempDir,
}

impl Machine {
    pub fn new(setup: Setup) -> Self {
        let folder = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o755))
            .tempdir()
            .unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, project) = (root.join("home"), root.join("home/project"));
        for folder in [&project, &root.join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        let switches_user = setup.as_user && root.metadata().unwrap().uid() == 0;
        let mut sandbox = PathBuf::from(env!("CARGO_BIN_EXE_sandbox"));
        if switches_user {
            // Another process copies it: a thread that wrote it would make the others' children hold it open.
            let copy = r#"ln -L "$0" "$1" 2>/dev/null || cp "$0" "$1""#;
            Command::new("sh")
                .args(["-c", copy])
                .arg(&sandbox)
                .arg(root.join("sandbox"))
                .finish()
                .succeeded();
            sandbox = root.join("sandbox");
        }
        Self {
            setup,
            home,
            project,
            sandbox: sandbox.display().to_string(),
            root,
            switches_user,
            _folder: folder,
        }
    }

    /// Writes a file, by its path from the project.
    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.canonicalize().unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// A command in the project, as this machine's user, with no sandbox.
    pub fn command(&self, words: &[&str]) -> Command {
        self.command_within(&[], words)
    }

    /// The same, started by `outer`, which runs before the user is switched.
    pub fn command_within(&self, outer: &[&str], words: &[&str]) -> Command {
        let mut line = outer.to_vec();
        if self.switches_user {
            let owner = format!("{NOBODY}:{NOBODY}");
            Command::new("chown")
                .args(["-Rh", &owner])
                .arg(&self.home)
                .arg(self.root.join("tmp"))
                .finish();
            line.extend([
                "setpriv",
                "--reuid",
                NOBODY,
                "--regid",
                NOBODY,
                "--clear-groups",
            ]);
        }
        if !self.setup.has_namespaces {
            line.extend(BLOCK_NAMESPACES);
        }
        line.extend(words);
        let mut command = Command::new(line[0]);
        command
            .args(&line[1..])
            .current_dir(&self.project)
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("HOME", &self.home)
            .env("TMPDIR", self.root.join("tmp"))
            .env("PATH", search_path());
        command.envs(
            self.setup
                .caps_abi
                .then_some(("SANDBOX_MAX_LANDLOCK_ABI", "4")),
        );
        command
    }

    /// Runs a script with no sandbox, and gives its output.
    pub fn host(&self, script: &str) -> String {
        self.command(&["bash", "-ec", script])
            .finish()
            .succeeded()
            .stdout
    }

    pub fn sandbox(&self, words: &[&str]) -> Command {
        self.command(&[&[self.sandbox.as_str()], words].concat())
    }

    /// `sandbox run` on this machine's backend, up to the options that a test adds.
    pub fn run_words(&self) -> Vec<&str> {
        let gaps = (!self.setup.has_namespaces)
            .then_some("--accept-gap=isolation,secret-files,git-protection");
        [
            self.sandbox.as_str(),
            "run",
            "--backend",
            self.setup.backend,
        ]
        .into_iter()
        .chain(gaps)
        .collect()
    }

    pub fn run(&self, words: &[&str]) -> Command {
        self.command(&[&self.run_words()[..], words].concat())
    }

    pub fn script(&self, options: &[&str], script: &str) -> Finished {
        // The Linux backends start in the project by themselves.
        if self.setup.backend == "virtual" && !options.contains(&"--workspace") {
            return self.script(&[options, &["--workspace", "."]].concat(), script);
        }
        self.run(&[options, &["-c", script]].concat()).finish()
    }

    /// Shows that `script` works with no sandbox, and fails in one.
    #[track_caller]
    pub fn assert_blocks(&self, options: &[&str], script: &str) -> Finished {
        let ran = self.script(options, script);
        assert!(![0, 125].contains(&ran.status), "{script}: {ran:?}");
        self.host(script);
        ran
    }
}

/// The system's folders, then the one that has node, if any has.
pub fn search_path() -> String {
    match node_folder() {
        Some(folder) => format!("/usr/bin:/bin:{}", folder.display()),
        None => "/usr/bin:/bin".to_owned(),
    }
}

pub fn node_folder() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let node = std::env::split_paths(&path)
        .map(|folder| folder.join("node"))
        .find(|node| node.exists())?;
    Some(node.canonicalize().unwrap().parent()?.to_owned())
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn gave(self, stdout: &str) -> Self {
        assert_eq!((self.status, self.stdout.as_str()), (0, stdout), "{self:?}");
        self
    }

    #[track_caller]
    pub fn failed(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == status && self.stderr.contains(message),
            "wanted {status} and {message:?}: {self:?}"
        );
        self
    }
}

pub(crate) trait Finish {
    fn finish(&mut self) -> Finished;
}

impl Finish for Command {
    fn finish(&mut self) -> Finished {
        Finished::of(self)
    }
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}
