//! Tells when a change that was meant for the user, such as a global install, did not reach them.
//!
//! Most show in the private home, whatever made them. `purpose` covers those that leave no trace there.

pub(crate) mod hooks;
mod private_home;
pub(crate) mod purpose;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox_core::{Denial, Exit, Intent, Job, Request};
use sandbox_process::home;

use self::hooks::Hooks;
use self::private_home::Stamps;
use self::purpose::{Place, Purpose};
use crate::view::View;
use crate::view::programs::Programs;

/// How things stood before a call.
pub(crate) struct Before<'a> {
    view: &'a View,
    stamps: Stamps,
    hooks: Option<Hooks>,
    purposes: Vec<Purpose>,
    is_pip_without_virtualenv: bool,
}

impl<'a> Before<'a> {
    pub(crate) fn note(view: &'a View, project: Option<&Path>, request: &Request) -> Self {
        let commands = purpose::commands(request);
        Self {
            view,
            stamps: Stamps::take(view),
            hooks: project.and_then(|project| Hooks::missing_in(project, &commands)),
            purposes: commands
                .iter()
                .filter_map(|words| Purpose::of(words))
                .collect(),
            is_pip_without_virtualenv: is_pip_without_virtualenv(view, request),
        }
    }

    pub(crate) fn report(self, exit: Exit, denials: &mut Vec<Denial>) {
        denials.extend(self.stamps.changes(self.view));
        for purpose in &self.purposes {
            let is_told = denials.iter().any(|denial| purpose.is_missed_by(denial));
            if !is_told
                && let Some(denial) = self.without_trace(purpose, exit)
                && !denials.contains(&denial)
            {
                denials.push(denial);
            }
        }
        if let Some(denial) = self.hooks.and_then(|hooks| hooks.denial(exit)) {
            // The grant for that file would not be enough, and would let any command run code on the host.
            denials.retain(|other| !matches!(other, Denial::Write { path, .. } if path.ends_with(".git/config")));
            denials.push(denial);
        }
    }

    fn without_trace(&self, purpose: &Purpose, exit: Exit) -> Option<Denial> {
        let view = self.view;
        let mut intent = purpose.intent;
        let place = match purpose.place {
            Place::Environment if self.is_pip_without_virtualenv && exit.success() => {
                Place::Home(".local/lib")
            }
            place => place,
        };
        let path = match place {
            // The tool says that it is installed already, and means the private home.
            Place::Home(name) if exit.success() && private_home::holds_files(view, name) => {
                home::folder()?.join(name)
            }
            Place::BesideProgram(name) if !exit.success() => {
                Programs(view).find(name.as_ref())?.parent()?.to_owned()
            }
            Place::Variable(name) if !exit.success() => path_in(view, name)?,
            Place::Environment if !exit.success() => {
                intent = Intent::Environment;
                view.outside_environment.clone()?
            }
            _ => return None,
        };
        // With a grant or in the project, the change was possible, and any failure has another cause.
        let is_granted =
            view.layout.is_writable(&path) && view.layout.host_path(&path).as_ref() == Some(&path);
        (!is_granted).then_some(Denial::NoEffect { path, intent })
    }
}

/// Such a pip falls back on `--user` by itself.
fn is_pip_without_virtualenv(view: &View, request: &Request) -> bool {
    let Job::Program(program) = &request.job else {
        return false;
    };
    let is_given = |word: &[u8]| request.args.iter().any(|argument| argument == word);
    let program = Path::new(OsStr::from_bytes(program));
    let name = program.file_name().unwrap_or_default().as_bytes();
    let is_pip = name.starts_with(b"pip") || name.starts_with(b"python") && is_given(b"pip");
    if !is_pip || name == b"pipenv" || !is_given(b"install") || is_given(b"-t") {
        return false;
    }
    let found = Programs(view).find(program.as_os_str());
    let path = found.unwrap_or_else(|| view.start.folder.join(program));
    let is_in_virtualenv = path.with_file_name("../pyvenv.cfg").exists();
    !is_in_virtualenv && view.variable("VIRTUAL_ENV").is_none()
}

fn path_in(view: &View, variable: &str) -> Option<PathBuf> {
    Some(OsStr::from_bytes(view.variable(variable)?).into())
}
