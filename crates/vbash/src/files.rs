//! The embedder's access to the virtual files: between calls, and from a custom command.

use std::sync::Arc;

use sandbox_core::{FileInfo, FileKind, Files, LazyContent, Observer, PieceReceiver, Result};
use vbash_kernel::{Errno, Kind, Open, Process};
use vbash_toolkit::framework::path::dir_name;

use crate::call::result_of;
use crate::{Invocation, Vbash};

const PIECE_BYTES: usize = 64 << 10;

/// Both types have a `with_file` that runs a closure in a process. It may do so on another thread.
macro_rules! impl_files {
    ($($holder:ty { $($own:item)* }),*) => {$(
        impl Files for $holder {
            $($own)*

            fn read(&mut self, path: &[u8]) -> Result<Vec<u8>> {
                self.with_file(path, read)
            }

            fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
                let content = content.to_vec();
                self.with_file(path, move |process, path| write(process, path, &content))
            }

            fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()> {
                let create = if recursive { Process::create_dir_all } else { Process::create_dir };
                self.with_file(path, move |process, path| {
                    process.give_up_proc_for(path)?;
                    create(process, path, 0o777)
                })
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

            fn read_in_pieces(&mut self, path: &[u8], receive: PieceReceiver) -> Result<()> {
                self.with_file(path, move |process, path| read_in_pieces(process, path, receive))
            }

            fn rewrite(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
                let content = content.to_vec();
                self.with_file(path, move |process, path| rewrite(process, path, &content))
            }
        }
    )*};
}

impl_files!(
    Vbash {
        fn observe_next(&mut self, observer: Observer) {
            self.file_observer = observer;
        }

        fn write_lazily(&mut self, path: &[u8], content: &LazyContent) -> Result<bool> {
            let (content, warn) = (content.clone(), self.setup.provided.warn());
            // The function must outlive every file that has it, or a coroutine would drop it.
            Arc::make_mut(&mut self.setup).provided.keep_alive(&content);
            self.with_file(path, move |process, path| {
                refuse_named_pipe(process, path)?;
                create_parents(process, path)?;
                process.write_lazily(path, content, warn)
            })?;
            Ok(true)
        }
    },
    Invocation {}
);

impl Vbash {
    fn with_file<T: Send + 'static>(
        &mut self,
        path: &[u8],
        action: impl FnOnce(&Process, &[u8]) -> vbash_kernel::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.denials.clear();
        let owned = path.to_vec();
        let observer = std::mem::take(&mut self.file_observer);
        let report = self.tracking_changes(|bash| {
            let mounted = bash.mounted_overlays()?;
            bash.run_step(move |process| {
                process.set_observer(&observer);
                if let Some(mounted) = mounted {
                    process.use_mounted_overlays(mounted)?;
                }
                action(process, &owned)
            })
        })?;
        self.denials = report.denials;
        // An empty result must not pass for the file's content.
        match self.denials.iter().find(|denial| denial.is_failure()) {
            Some(denial) => Err(denial.to_error()),
            None => result_of(path, report.outcome),
        }
    }
}

fn read(process: &Process, path: &[u8]) -> vbash_kernel::Result<Vec<u8>> {
    refuse_named_pipe(process, path)?;
    Ok(process.read_file(path)?.into_parts().0)
}

fn write(process: &Process, path: &[u8], content: &[u8]) -> vbash_kernel::Result<()> {
    refuse_named_pipe(process, path)?;
    create_parents(process, path)?;
    process.write_file(path, content)
}

fn read_in_pieces(
    process: &Process,
    path: &[u8],
    mut receive: PieceReceiver,
) -> vbash_kernel::Result<()> {
    // A pipe or a device could block, or never end.
    if !matches!(process.stat(path)?.kind, Kind::File | Kind::Directory) {
        return Err(vbash_kernel::Error::new("not a regular file"));
    }
    let file = process.open(path, Open::READ)?;
    let mut piece = vec![0; PIECE_BYTES];
    loop {
        let length = file.read(&mut piece)?;
        if length == 0 || receive(&piece[..length]).is_break() {
            return Ok(());
        }
    }
}

fn rewrite(process: &Process, path: &[u8], content: &[u8]) -> vbash_kernel::Result<()> {
    refuse_named_pipe(process, path)?;
    create_parents(process, path)?;
    let draft = process.rewrite(path)?;
    draft.file().write_all(content)?;
    draft.commit()
}

fn create_parents(process: &Process, path: &[u8]) -> vbash_kernel::Result<()> {
    process.give_up_proc_for(path)?;
    match process.create_dir_all(dir_name(path), 0o777) {
        // What exists is a file in a folder's place, and not the file that is to be written.
        Err(vbash_kernel::Error::Os(Errno::Exists)) => Err(Errno::NotDirectory.into()),
        other => other,
    }
}

fn remove(process: &Process, path: &[u8], recursive: bool) -> vbash_kernel::Result<()> {
    match process.stat_without_size(path, false)?.kind {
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
        .stat_without_size(path, true)
        .is_ok_and(|metadata| metadata.kind == Kind::Fifo && metadata.device != 0);
    if is_named_pipe {
        Err(Errno::NoDevice.into())
    } else {
        Ok(())
    }
}
