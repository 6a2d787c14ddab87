//! The embedder's access to the virtual files.

use sandbox_core::{FileInfo, FileKind, Files, Result};
use vbash_commands::framework::path::dir_name;
use vbash_kernel::{Errno, Kind, Process};

use crate::Vbash;

impl Files for Vbash {
    fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        self.administer(path, |process| {
            refuse_pipe(process, path)?;
            Ok(process.read_file(path)?.into_parts().0)
        })
    }

    fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        self.administer(path, |process| {
            refuse_pipe(process, path)?;
            process.create_dir_all(dir_name(path), 0o777)?;
            process.write_file(path, content)
        })
    }

    fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.administer(path, |process| {
            if recursive { process.create_dir_all(path, 0o777) } else { process.create_dir(path, 0o777) }
        })
    }

    fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()> {
        self.administer(path, |process| match process.lstat(path)?.kind {
            Kind::Directory if recursive => process.remove_all(path),
            Kind::Directory => process.remove_dir(path),
            _ => process.remove_file(path),
        })
    }

    fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.administer(path, |process| Ok(process.read_dir(path)?.drain(..).map(|entry| entry.name).collect()))
    }

    fn info(&mut self, path: &[u8]) -> Result<FileInfo> {
        let metadata = self.administer(path, |process| process.lstat(path))?;
        let kind = match metadata.kind {
            Kind::File => FileKind::File,
            Kind::Directory => FileKind::Directory,
            Kind::Symlink => FileKind::Symlink,
            _ => FileKind::Other,
        };
        Ok(FileInfo::new(kind, metadata.size, metadata.mode))
    }
}

/// Opening a named pipe that a script left behind would wait for ever.
fn refuse_pipe(process: &Process, path: &[u8]) -> vbash_kernel::Result<()> {
    if process.stat(path).is_ok_and(|metadata| metadata.kind == Kind::Fifo) {
        Err(Errno::NoDevice.into())
    } else {
        Ok(())
    }
}
