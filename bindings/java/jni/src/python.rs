//! Installing and checking the Python runtime.

use sandbox::Remedy;
use sandbox::python::{Installer, Progress, PythonRuntime, RuntimeError, Stage};

use crate::bridge::Peer;
use crate::failure::{Failure, Result, Status};
use crate::fields::{Fields, Reply, field};
use crate::wording::in_builder_calls;

/// The reply is the runtime's folder.
pub(crate) fn perform(operation: &str, mut fields: Fields, peer: Option<Peer>) -> Result<Reply> {
    let runtime = match operation {
        "install" => install(fields, peer)?,
        "open" => PythonRuntime::open(fields.text()?).map_err(unusable)?,
        other => return Err(Failure::unknown(other)),
    };
    Ok(vec![field(runtime.folder().display())])
}

fn install(mut fields: Fields, listener: Option<Peer>) -> Result<PythonRuntime> {
    let mut installer = Installer::new();
    while !fields.is_empty() {
        installer = match &*fields.text()? {
            "file" => installer.archive_file(fields.text()?),
            "url" => installer.archive_url(fields.text()?),
            "folder" => installer.folder(fields.text()?),
            other => return Err(Failure::unknown(other)),
        };
    }
    let tell = |progress| {
        if let Some(listener) = &listener {
            // Java keeps what the listener throws, for when this returns.
            let _ = listener.call(describe(progress));
        }
    };
    Ok(installer.install_with_progress(tell)?)
}

/// A `PythonRuntime.Stage`, and the bytes that have come and are to come.
fn describe(progress: Progress) -> Reply {
    let (stage, received, total) = match progress {
        Progress::Downloading { received, total } => ("DOWNLOADING", received, total),
        Progress::Preparing(Stage::Unpacking) => ("UNPACKING", 0, 0),
        Progress::Preparing(Stage::Compiling) => ("COMPILING", 0, 0),
        Progress::Preparing(Stage::Library) => ("LIBRARY", 0, 0),
        Progress::Preparing(Stage::Starting) => ("STARTING", 0, 0),
    };
    vec![field(stage), field(received), field(total)]
}

fn unusable(error: RuntimeError) -> Failure {
    if let RuntimeError::Io(_) = error {
        return Failure::new(Status::Io, error);
    }
    let fix = in_builder_calls(&Remedy::InstallPython);
    Failure::new(Status::InvalidConfiguration, format!("{error}; {fix}"))
}
