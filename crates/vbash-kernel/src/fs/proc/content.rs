//! The text of the files in `/proc`, in Linux's formats. Nothing in it comes from the host.

use bstr::ByteSlice;

use crate::fs::inspect::MAX_AVAILABLE;
use crate::process::MAX_PID;
use crate::{
    Buffer, Errno, GROUP_ID, KERNEL_RELEASE, KERNEL_VERSION, Pid, Process, ProcessInfo, Result,
    USER_ID, memory_left,
};

/// Linux keeps this much of a program's name.
const MAX_NAME: usize = 15;
/// How many fields of `PID/stat` follow the session. None of them is measured.
const UNMEASURED_FIELDS: usize = 46;

const PROCESSOR: &str = "processor\t: 0\nvendor_id\t: vbash\nmodel name\t: vbash virtual processor\n\
    physical id\t: 0\nsiblings\t: 1\ncore id\t\t: 0\ncpu cores\t: 1\nflags\t\t:\n\n";

#[derive(Clone, Copy)]
pub(in crate::fs) enum ProcFile {
    Processors,
    Memory,
    Uptime,
    Version,
    Hostname,
    Release,
    System,
    HighestPid,
    Uuid,
    CommandLine(Pid),
    Name(Pid),
    Statistics(Pid),
    Status(Pid),
}

/// A file's text, which is charged for as long as the file is open.
pub(super) struct Content(Buffer);

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Process {
    pub(super) fn proc_content(&self, file: ProcFile) -> Result<Content> {
        let info = |pid| match self.kernel.processes.find(pid) {
            Some(entry) => Ok(entry.info()),
            None => Err(Errno::NoProcess),
        };
        let text = match file {
            ProcFile::Processors => PROCESSOR.into(),
            ProcFile::Memory => self.memory_text().into(),
            ProcFile::Uptime => format!("{:.2} 0.00\n", self.monotonic().as_secs_f64()).into(),
            ProcFile::Version => {
                format!("Linux version {KERNEL_RELEASE} {KERNEL_VERSION}\n").into()
            }
            ProcFile::Hostname => format!("{}\n", self.identity().hostname).into(),
            ProcFile::Release => format!("{KERNEL_RELEASE}\n").into(),
            ProcFile::System => "Linux\n".into(),
            ProcFile::HighestPid => format!("{MAX_PID}\n").into(),
            ProcFile::Uuid => self.uuid_text()?.into(),
            ProcFile::CommandLine(pid) => [info(pid)?.argv.join(&0), vec![0]].concat(),
            ProcFile::Name(pid) => [short_name(&info(pid)?), b"\n"].concat(),
            ProcFile::Statistics(pid) => self.statistics_text(&info(pid)?).into(),
            ProcFile::Status(pid) => self.status_text(&info(pid)?).into(),
        };
        Ok(Content(Buffer::adopt(text)?))
    }

    /// The sandbox's budget, as `free` shows it.
    fn memory_text(&self) -> String {
        let total = self
            .memory_limit()
            .map_or(MAX_AVAILABLE, |limit| limit as u64);
        let free = total.min(memory_left() as u64);
        let rows = [
            ("MemTotal:", total),
            ("MemFree:", free),
            ("MemAvailable:", free),
            ("Buffers:", 0),
            ("Cached:", 0),
            ("SwapTotal:", 0),
            ("SwapFree:", 0),
        ];
        let lines = rows.map(|(name, bytes)| format!("{name:16}{:8} kB\n", bytes / 1024));
        lines.concat()
    }

    /// A random UUID: version 4, of the usual variant.
    fn uuid_text(&self) -> Result<String> {
        let mut bytes = [0; 16];
        self.fill_random(&mut bytes)?;
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let mut text = format!("{:032x}\n", u128::from_be_bytes(bytes));
        for position in [8, 13, 18, 23] {
            text.insert(position, '-');
        }
        Ok(text)
    }

    /// Only one process runs at a time, and that is the one that asks.
    fn state_of(&self, process: &ProcessInfo) -> (char, &'static str) {
        if process.pid == self.pid() {
            ('R', "running")
        } else if process.is_suspended {
            ('T', "stopped")
        } else {
            ('S', "sleeping")
        }
    }

    fn statistics_text(&self, process: &ProcessInfo) -> String {
        let name = short_name(process).as_bstr();
        let (state, _) = self.state_of(process);
        let ProcessInfo {
            pid,
            parent,
            group,
            session,
            ..
        } = process;
        let rest = " 0".repeat(UNMEASURED_FIELDS);
        format!("{pid} ({name}) {state} {parent} {group} {session}{rest}\n")
    }

    fn status_text(&self, process: &ProcessInfo) -> String {
        let (letter, word) = self.state_of(process);
        let four_times = |id: u32| format!("{id}\t{id}\t{id}\t{id}");
        let rows = [
            ("Name", short_name(process).as_bstr().to_string()),
            ("State", format!("{letter} ({word})")),
            ("Tgid", process.pid.to_string()),
            ("Pid", process.pid.to_string()),
            ("PPid", process.parent.to_string()),
            ("TracerPid", "0".into()),
            ("Uid", four_times(USER_ID)),
            ("Gid", four_times(GROUP_ID)),
            ("Threads", "1".into()),
        ];
        let lines = rows.map(|(name, value)| format!("{name}:\t{value}\n"));
        lines.concat()
    }
}

fn short_name(process: &ProcessInfo) -> &[u8] {
    let name = process.name();
    &name[..name.len().min(MAX_NAME)]
}
