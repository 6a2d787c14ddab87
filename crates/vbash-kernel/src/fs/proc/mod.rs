//! `/proc`, which describes the virtual machine and its processes.
//!
//! Its entries are generated at each look-up, so nothing of it is stored, and `/` does not list it.
//! A mount or a stored directory of that name takes its place. `content` has the text of its files.

mod content;

use std::hash::BuildHasher;
use std::rc::Rc;

use bstr::ByteSlice;

use self::content::ProcFile;
use super::inode::{Body, Ino};
use super::open::OpenDirectory;
use super::path::is_within;
use super::resolve::{Follow, Node, ResolvedPath};
use super::tree::ROOT;
use super::{DirEntry, Kind, Metadata, Open};
use crate::io::Device;
use crate::process::Entry;
use crate::{Errno, File, Pid, Process, Result, USER_ID, tick};

/// Its device number, which no other filesystem has.
const PROC_DEVICE: u64 = u64::MAX >> 1;

#[derive(Clone, Copy)]
pub(super) enum ProcDir {
    Top,
    Sys,
    Kernel,
    Random,
    Process(Pid),
    Descriptors(Pid),
}

pub(super) enum ProcNode {
    Directory(ProcDir),
    File(ProcFile),
    Link(Vec<u8>),
    /// An entry of `PID/fd` that is not being followed.
    Descriptor(File),
}

impl ProcNode {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Directory(_) => Kind::Directory,
            Self::File(_) => Kind::File,
            Self::Link(_) | Self::Descriptor(_) => Kind::Symlink,
        }
    }
}

impl Process {
    /// Puts an ordinary directory in the place of `/proc`, if the absolute `path` is in there. It is
    /// for the embedder, whose files and mounts may be anywhere.
    pub fn give_up_proc_for(&self, path: &[u8]) -> Result<()> {
        if !is_within(path, b"/proc") {
            return Ok(());
        }
        if let Some(Node::Proc(_)) = self.resolve(b"/proc", Follow::Never)?.node {
            self.create_inode(ROOT, b"proc", Body::Directory(Default::default()), 0o755)?;
        }
        Ok(())
    }

    pub(super) fn look_up_in_proc(&self, dir: ProcDir, name: &[u8]) -> Option<ProcNode> {
        let name = name.to_str().ok()?;
        match (dir, name.parse().ok()) {
            (ProcDir::Top, Some(pid)) => {
                self.kernel.processes.find(pid)?;
                Some(ProcNode::Directory(ProcDir::Process(pid)))
            }
            (ProcDir::Descriptors(pid), Some(fd)) => {
                Some(ProcNode::Descriptor(self.of_same_call(pid)?.file(fd)?))
            }
            _ => {
                let mut entries = self.named_entries(dir).into_iter();
                let (_, node) = entries.find(|(known, _)| *known == name)?;
                Some(node)
            }
        }
    }

    pub(super) fn list_in_proc(&self, dir: ProcDir) -> Vec<DirEntry> {
        let (numbers, kind) = match dir {
            ProcDir::Top => {
                let pids = self.processes().iter().map(|process| process.pid).collect();
                (pids, Kind::Directory)
            }
            ProcDir::Descriptors(pid) => {
                let fds = self.of_same_call(pid).map(|entry| entry.open_fds());
                (fds.unwrap_or_default(), Kind::Symlink)
            }
            _ => (Vec::new(), Kind::File),
        };
        let numbered = numbers.into_iter().map(|number| DirEntry {
            name: number.to_string().into(),
            kind,
        });
        let named = self.named_entries(dir).into_iter();
        let named = named.map(|(name, node)| DirEntry {
            name: name.into(),
            kind: node.kind(),
        });
        numbered.chain(named).collect()
    }

    /// The streams of another call or job belong to whoever started that one.
    fn of_same_call(&self, pid: Pid) -> Option<Rc<Entry>> {
        let entry = self.kernel.processes.find(pid)?;
        Rc::ptr_eq(&entry.call, &self.entry.call).then_some(entry)
    }

    fn named_entries(&self, dir: ProcDir) -> Vec<(&'static str, ProcNode)> {
        use ProcNode::{Directory, File, Link};
        match dir {
            ProcDir::Top => vec![
                ("cpuinfo", File(ProcFile::Processors)),
                ("meminfo", File(ProcFile::Memory)),
                ("self", Link(self.pid().to_string().into())),
                ("sys", Directory(ProcDir::Sys)),
                ("uptime", File(ProcFile::Uptime)),
                ("version", File(ProcFile::Version)),
            ],
            ProcDir::Sys => vec![("kernel", Directory(ProcDir::Kernel))],
            ProcDir::Kernel => vec![
                ("hostname", File(ProcFile::Hostname)),
                ("osrelease", File(ProcFile::Release)),
                ("ostype", File(ProcFile::System)),
                ("pid_max", File(ProcFile::HighestPid)),
                ("random", Directory(ProcDir::Random)),
            ],
            ProcDir::Random => vec![("uuid", File(ProcFile::Uuid))],
            ProcDir::Process(pid) => match self.kernel.processes.find(pid) {
                Some(entry) => vec![
                    ("cmdline", File(ProcFile::CommandLine(pid))),
                    ("comm", File(ProcFile::Name(pid))),
                    ("cwd", Link(entry.cwd.borrow().to_vec())),
                    ("exe", Link([b"/usr/bin/", entry.info().name()].concat())),
                    ("fd", Directory(ProcDir::Descriptors(pid))),
                    ("root", Link(b"/".into())),
                    ("stat", File(ProcFile::Statistics(pid))),
                    ("status", File(ProcFile::Status(pid))),
                ],
                None => Vec::new(),
            },
            ProcDir::Descriptors(_) => Vec::new(),
        }
    }

    /// As on Linux, every size is 0, and a process's entries are the user's.
    pub(super) fn describe_in_proc(&self, node: &ProcNode, path: &[u8]) -> Result<Metadata> {
        let created = self.kernel.vfs.tree.borrow().get(ROOT)?.created;
        let is_of_process = path.get("/proc/".len()).is_some_and(u8::is_ascii_digit);
        let owner = if is_of_process { USER_ID } else { 0 };
        let mode = match node {
            ProcNode::Directory(_) => 0o555,
            ProcNode::File(_) => 0o444,
            ProcNode::Link(_) | ProcNode::Descriptor(_) => 0o777,
        };
        Ok(Metadata {
            mode,
            uid: owner,
            gid: owner,
            device: PROC_DEVICE,
            inode: foldhash::quality::FixedState::default().hash_one(path) >> 32,
            accessed: created,
            modified: created,
            changed: created,
            ..Metadata::of_stream(node.kind())
        })
    }

    pub(super) fn open_in_proc(
        &self,
        node: &ProcNode,
        resolved: &ResolvedPath,
        mode: Open,
    ) -> Result<File> {
        if mode.writes {
            return Err(Errno::PermissionDenied.into());
        }
        let metadata = self.describe_in_proc(node, &resolved.path)?;
        let ProcNode::File(file) = node else {
            return Ok(File::new(OpenDirectory(metadata)));
        };
        // Tools trust a size that they get from an open file.
        let content = self.proc_content(*file)?;
        let size = content.as_ref().len() as u64;
        Ok(File::constant(content, Metadata { size, ..metadata }))
    }

    /// What an entry of `PID/fd` shows. An open file does not keep its name, so one is looked for.
    pub(super) fn descriptor_target(&self, file: &File) -> Result<Vec<u8>> {
        let metadata = file.metadata()?;
        if let Some(ino) = file.0.inode()
            && let Some(path) = self.path_of_inode(ino)?
        {
            return Ok(path);
        }
        let is_it = |(_, device): &(&str, Device)| device.number() == metadata.device_number;
        let target = match (metadata.kind, Device::NAMED.into_iter().find(is_it)) {
            (_, Some((name, _))) => format!("/dev/{name}"),
            _ if file.is_terminal() => "/dev/tty".into(),
            (Kind::CharDevice, None) => "/dev/null".into(),
            (Kind::Fifo, None) => format!("pipe:[{}]", metadata.inode),
            _ => format!("file:[{}]", metadata.inode),
        };
        Ok(target.into())
    }

    fn path_of_inode(&self, wanted: Ino) -> Result<Option<Vec<u8>>> {
        // A clone, because other processes may change the tree at any tick.
        let tree = self.kernel.vfs.tree.borrow().clone();
        let mut path: Vec<&[u8]> = vec![b""];
        let mut levels = vec![tree.get(ROOT)?.directory()?.list()];
        while let Some(level) = levels.last_mut() {
            tick()?;
            let Some((name, entry)) = level.next().transpose()? else {
                levels.pop();
                path.pop();
                continue;
            };
            if entry.ino == wanted {
                path.push(name);
                return Ok(Some(path.join(&b'/')));
            }
            if let Body::Directory(directory) = &tree.get(entry.ino)?.body {
                path.push(name);
                levels.push(directory.list());
            }
        }
        Ok(None)
    }
}
