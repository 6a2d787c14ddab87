//! Output that is too long for a reply, kept in a file in the sandbox.

use std::collections::VecDeque;
use std::{fmt, io};

use sandbox_core::{BashTool, ByteSize, Result, Sandbox};
use serde::Serialize;

use super::{Clip, Progress};
use crate::Handle;

const LARGEST_FILE: ByteSize = ByteSize::mib(32);
const MOST_FILES: usize = 20;
/// All files together take at most this many times the largest.
const LARGEST_FILES_KEPT: usize = 2;
/// Where files are in memory, those that are kept must leave commands nearly all of it.
const SHARE_OF_MEMORY: u64 = 32;
const SHARE_OF_DISK: u64 = 4;

/// The most that one file holds.
fn largest_file(sandbox: &dyn Sandbox) -> usize {
    let limits = &sandbox.policy().limits;
    let mut bytes = LARGEST_FILE.0;
    if let Some(memory) = limits.memory.or(None) {
        bytes = bytes.min(memory.0 / SHARE_OF_MEMORY);
    }
    if let Some(disk) = limits.disk.or(None) {
        bytes = bytes.min(disk.0 / SHARE_OF_DISK);
    }
    ByteSize(bytes).as_usize()
}

/// What happens to long output, for the model.
pub(super) fn describe(sandbox: &dyn Sandbox) -> String {
    let cut = Clip::new(sandbox).describe();
    let bytes = largest_file(sandbox);
    format!(
        "{cut} Up to {bytes} bytes of it are then in a file that the result names, until newer ones replace it."
    )
}

/// One stream on its way to the model.
pub(super) struct Capture {
    stream: &'static str,
    clip: Clip,
    /// As much as a file may hold.
    start: Vec<u8>,
    capacity: usize,
    total_bytes: u64,
    progress: Progress,
}

impl Capture {
    pub(super) fn new(stream: &'static str, sandbox: &dyn Sandbox, progress: &Progress) -> Self {
        Self {
            stream,
            clip: Clip::new(sandbox),
            start: Vec::new(),
            capacity: largest_file(sandbox),
            total_bytes: 0,
            progress: progress.clone(),
        }
    }

    pub(super) fn push(&mut self, data: &[u8]) {
        self.clip.push(data);
        self.progress.note(data);
        self.total_bytes += data.len() as u64;
        let room = self.capacity - self.start.len();
        self.start.extend(&data[..data.len().min(room)]);
    }

    pub(super) fn is_cut(&self) -> bool {
        self.clip.is_cut()
    }

    /// The text to show. If that is cut, `files` is told where the rest is.
    /// This is a file operation, so it replaces the sandbox's denials.
    pub(super) fn finish(self, sandbox: &mut Handle, files: &mut Vec<OutputFile>) -> String {
        if self.is_cut() {
            let place = match keep(sandbox, self.stream, &self.start) {
                Ok(path) => Place::Kept {
                    path,
                    bytes: self.start.len() as u64,
                },
                Err(error) => Place::Lost {
                    error: error.worded(sandbox.wording()),
                },
            };
            files.push(OutputFile {
                stream: self.stream,
                total_bytes: self.total_bytes,
                place,
            });
        }
        self.clip.into_text()
    }
}

impl io::Write for Capture {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.push(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What became of a stream that was cut.
#[derive(Serialize)]
pub(super) struct OutputFile {
    stream: &'static str,
    total_bytes: u64,
    #[serde(flatten)]
    place: Place,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Place {
    Kept { path: String, bytes: u64 },
    Lost { error: String },
}

impl fmt::Display for OutputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stream = self.stream;
        let total = self.total_bytes;
        match &self.place {
            Place::Kept { path, bytes } if *bytes == total => {
                write!(f, "all {total} bytes of {stream} are in {path} ")
            }
            Place::Kept { path, bytes } => {
                write!(
                    f,
                    "the first {bytes} of {total} bytes of {stream} are in {path} "
                )
            }
            Place::Lost { error } => {
                return write!(
                    f,
                    "the {total} bytes of {stream} could not be kept: {error}"
                );
            }
        }?;
        f.write_str("for grep or read_file")
    }
}

/// The files that are kept.
#[derive(Clone, Default)]
pub(super) struct KeptFiles {
    /// Paths and sizes, oldest first.
    files: VecDeque<(String, usize)>,
    last_number: u32,
}

impl KeptFiles {
    /// The oldest file, if it must go for a new one of `size` to fit in `room`.
    fn displaced_by(&mut self, size: usize, room: usize) -> Option<String> {
        let used: usize = self.files.iter().map(|(_, size)| size).sum();
        if self.files.len() < MOST_FILES && used + size <= room {
            return None;
        }
        self.files.pop_front().map(|(path, _)| path)
    }
}

fn keep(sandbox: &mut Handle, stream: &str, content: &[u8]) -> Result<String> {
    if sandbox.tools.kept.last_number == 0 {
        remove_leftovers(sandbox);
    }
    let room = largest_file(sandbox) * LARGEST_FILES_KEPT;
    while let Some(old) = sandbox.tools.kept.displaced_by(content.len(), room) {
        remove(sandbox, &old);
    }

    sandbox.tools.kept.last_number += 1;
    let number = sandbox.tools.kept.last_number;
    let path = format!("{}/{number}.{stream}", BashTool::OUTPUT_FOLDER);
    if let Err(error) = sandbox.files().write(path.as_bytes(), content) {
        // A part would pass for the whole, and hold the memory that has just run out.
        remove(sandbox, &path);
        return Err(error);
    }
    sandbox
        .tools
        .kept
        .files
        .push_back((path.clone(), content.len()));
    Ok(path)
}

/// Where `/tmp` outlasts a handle, an earlier one's files would pile up.
fn remove_leftovers(sandbox: &mut Handle) {
    let folder = BashTool::OUTPUT_FOLDER;
    let names = sandbox.files().list(folder.as_bytes()).unwrap_or_default();
    for name in names {
        if BashTool::is_output_file(&name) {
            let name = String::from_utf8_lossy(&name);
            remove(sandbox, &format!("{folder}/{name}"));
        }
    }
}

fn remove(sandbox: &mut Handle, path: &str) {
    // A command may have removed it already.
    sandbox.files().remove(path.as_bytes(), false).ok();
}
