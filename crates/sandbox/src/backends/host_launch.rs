//! Translating a command of the virtual shell into a call of the Landlock backend.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use landlock_run::Landlock;
use sandbox_core::{Policy, Request};
use vbash::Invocation;
use vbash::host::{Launch, Program};

/// These describe the virtual machine. The runner has its own.
const OWN_VARIABLES: [&str; 8] = [
    "_", "HOME", "LOGNAME", "OLDPWD", "PATH", "PWD", "SHLVL", "USER",
];
/// In a virtual `PATH`, these stand for the runner's.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

pub(super) struct Translator {
    /// What the policy gives both the shell and the runner.
    given: BTreeMap<Vec<u8>, Vec<u8>>,
    /// The folders that both have.
    shared: Vec<PathBuf>,
}

pub(super) struct Translated {
    pub(super) request: Request,
    /// On top of the runner's own.
    pub(super) variables: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Translator {
    pub(super) fn new(policy: &Policy) -> Self {
        let mut shared = vec![PathBuf::from("/tmp")];
        shared.extend(
            policy
                .workspace
                .iter()
                .map(|workspace| workspace.path.clone()),
        );
        shared.extend(
            policy
                .mounts
                .iter()
                .map(|mount| PathBuf::from(&mount.guest)),
        );
        Self {
            given: policy.env.variables().into_iter().collect(),
            shared,
        }
    }

    pub(super) fn translate(
        &self,
        launch: &Launch,
        call: &Invocation,
        runner: &Landlock,
    ) -> Translated {
        let programs = runner.programs();
        let file = match &launch.program {
            Program::Shared(file) => file.clone(),
            // By its path, since the shell has searched `PATH` already and chosen the host's.
            Program::Named(name) => match programs.find(OsStr::from_bytes(name)) {
                Some(path) => path.into_os_string().into_vec(),
                None => name.clone(),
            },
        };
        let name = launch.name.as_ref().unwrap_or(&file);
        let mut request = Request::script(self.script(launch, call))
            .args([call.working_dir(), name, &file])
            .args(waiting_option(&launch.program, &file, call.args()))
            .args(call.args().to_vec())
            .cancelled_by(call.cancel_handle());
        request.leaves_jobs = call.may_leave_jobs();
        request.observer = launch.observer.clone();
        Translated {
            request,
            variables: self.variables(call, programs.search_path()),
        }
    }

    /// The folder and the command are arguments, so neither is read as syntax.
    fn script(&self, launch: &Launch, call: &Invocation) -> String {
        let mut steps = vec![
            r#"builtin cd -- "$1""#.to_owned(),
            format!("builtin umask {:o}", launch.umask),
        ];
        for signal in &launch.ignored_signals {
            steps.push(format!("builtin trap '' {signal}"));
        }
        for name in self.given.keys().filter_map(|name| identifier(name)) {
            if call.var(name).is_none() && !OWN_VARIABLES.contains(&name) {
                steps.push(format!("builtin export -n {name}"));
            }
        }
        let mut start = r#"builtin exec -a "$2" -- "${@:3}""#.to_owned();
        // One pipe keeps their order. It is standard error, where refusals are looked for.
        if launch.has_one_output {
            start.push_str(" >&2");
        }
        steps.push(start);
        steps.join(" && ")
    }

    fn variables(&self, call: &Invocation, runners_path: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut variables = Vec::new();
        for (name, value) in call.vars() {
            // The runner has it too, and may have had to adapt it.
            if self.given.get(name).is_some_and(|given| given == value) {
                continue;
            }
            let value = match name {
                b"PATH" => search_path(value, runners_path),
                b"HOME" if self.is_shared(value) => value.to_vec(),
                _ if OWN_VARIABLES.iter().any(|own| own.as_bytes() == name) => continue,
                _ => value.to_vec(),
            };
            variables.push((name.to_vec(), value));
        }
        variables
    }

    fn is_shared(&self, path: &[u8]) -> bool {
        let path = Path::new(OsStr::from_bytes(path));
        self.shared.iter().any(|folder| path.starts_with(folder))
    }
}

/// `setsid` forks if it leads a process group, as each host command does and no command of a script.
/// Its program would then get away from `$!`, and from the shell's redirections.
fn waiting_option(program: &Program, file: &[u8], args: &[Vec<u8>]) -> Option<&'static str> {
    // BusyBox's is a link, and lacks the option.
    let is_setsid = matches!(program, Program::Named(name) if name == b"setsid")
        && Path::new(OsStr::from_bytes(file))
            .canonicalize()
            .is_ok_and(|real| real.ends_with("setsid"));
    let has_options = args.first().is_none_or(|first| first.starts_with(b"-"));
    (is_setsid && !has_options).then_some("--wait")
}

/// The virtual `PATH`, with the runner's in the place of its first system folder.
fn search_path(virtual_path: &[u8], runners_path: &[u8]) -> Vec<u8> {
    let mut entries = Vec::new();
    let mut unplaced = Some(runners_path);
    for entry in virtual_path.split(|&byte| byte == b':') {
        let folder = Path::new(OsStr::from_bytes(entry));
        if SYSTEM_FOLDERS.iter().any(|system| folder == *system) {
            entries.extend(unplaced.take());
        } else {
            entries.push(entry);
        }
    }
    entries.join(&b':')
}

/// `name`, if it is safe to write into a script.
fn identifier(name: &[u8]) -> Option<&str> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if !name.iter().all(is_plain) || name.first()?.is_ascii_digit() {
        return None;
    }
    str::from_utf8(name).ok()
}
