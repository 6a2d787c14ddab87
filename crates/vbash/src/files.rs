//! The embedder's access to the virtual files: between calls, and from a custom command.

use sandbox_core::{FileInfo, FileKind, Files, Result};
use vbash_kernel::{Denials, Errno, Kind, Process};
use vbash_toolkit::framework::path::dir_name;

use crate::{Invocation, Vbash};

/// Both types have a `with_file` that runs a closure in a process. It may do so on another thread.
macro_rules! impl_files {
    ($($holder:ty),*) => {$(
        impl Files for $holder {
            fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
                self.with_file(path, read)
            }

            fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
                let content = content.to_vec();
                self.with_file(path, move |process, path| write(process, path, &content))
            }

            fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
                let create = if recursive { Process::create_dir_all } else { Process::create_dir };
                self.with_file(path, move |process, path| create(process, path, 0o777))
            }

            fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()> {
                self.with_file(path, move |process, path| remove(process, path, recursive))
            }

            fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
                self.with_file(path, |process, path| Ok(process.read_dir(path)?.drain(..).map(|entry| entry.name).collect()))
            }

            fn info(&mut self, path: &[u8]) -> Result<FileInfo> {
                self.with_file(path, info)
            }
        }
    )*};
}

impl_files!(Vbash, Invocation);

impl Vbash {
    fn with_file<T>(
        &mut self,
        path: &[u8],
        action: impl FnOnce(&Process, &[u8]) -> vbash_kernel::Result<T>,
    ) -> Result<T> {
        let mut noted = None;
        let outcome = self.tracking_changes(|bash| {
            bash.with_process(path, |process| {
                noted = Some(process.shared::<Denials>());
                action(process, path)
            })
        });
        self.denials = noted.map(|denials| denials.take()).unwrap_or_default();
        // An empty result must not pass for the file's content.
        match self.denials.iter().find(|denial| denial.is_failure()) {
            Some(denial) => Err(denial.to_error()),
            None => outcome,
        }
    }
}

fn read(process: &Process, path: &[u8]) -> vbash_kernel::Result<Vec<u8>> {
    refuse_named_pipe(process, path)?;
    Ok(process.read_file(path)?.into_parts().0)
}

fn write(process: &Process, path: &[u8], content: &[u8]) -> vbash_kernel::Result<()> {
    refuse_named_pipe(process, path)?;
    process.create_dir_all(dir_name(path), 0o777)?;
    process.write_file(path, content)
}

fn remove(process: &Process, path: &[u8], recursive: bool) -> vbash_kernel::Result<()> {
    match process.lstat(path)?.kind {
        Kind::Directory if recursive => process.remove_all(path),
        Kind::Directory => process.remove_dir(path),
        _ => process.remove_file(path),
    }
}

fn info(process: &Process, path: &[u8]) -> vbash_kernel::Result<FileInfo> {
    let metadata = process.lstat(path)?;
    let kind = match metadata.kind {
        Kind::File => FileKind::File,
        Kind::Directory => FileKind::Directory,
        Kind::Symlink => FileKind::Symlink,
        _ => FileKind::Other,
    };
    Ok(FileInfo::new(kind, metadata.size, metadata.mode))
}

/// Opening one that a script left behind would wait for ever. An open pipe, such as `<(...)` gives, is fine.
fn refuse_named_pipe(process: &Process, path: &[u8]) -> vbash_kernel::Result<()> {
    let is_named_pipe = process
        .stat(path)
        .is_ok_and(|metadata| metadata.kind == Kind::Fifo && metadata.device != 0);
    if is_named_pipe {
        Err(Errno::NoDevice.into())
    } else {
        Ok(())
    }
}
