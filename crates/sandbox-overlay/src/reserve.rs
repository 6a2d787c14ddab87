//! Room on the disk that a layer keeps for itself. A command can fill the disk, and the next one,
//! or an apply, must still be able to free it.

use std::io::{self, ErrorKind};

use crate::Layer;
use crate::side::remove_tree;

const FOLDER: &str = "reserve";
const FILES: usize = 8;
const FILE_BYTES: usize = 8 << 10;

impl Layer {
    /// Runs `write`, and if the disk is full, gives up the reserve and runs it again.
    pub(crate) fn with_room<T>(&self, mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        match write() {
            Err(error) if is_full(&error) => {
                self.release_reserve();
                let written = write();
                self.hold_reserve();
                written
            }
            written => written,
        }
    }

    pub(crate) fn release_reserve(&self) {
        remove_tree(self.dir(), FOLDER.as_ref()).ok();
    }

    /// Takes as much of its reserve as there is room for. Call it once overlayfs is mounted, which
    /// may have needed the room, and before a command can take that.
    pub fn hold_reserve(&self) {
        let file = |number: usize| format!("{FOLDER}/{number}");
        let last = self.dir().metadata(file(FILES - 1));
        if last.is_ok_and(|last| last.len() == FILE_BYTES as u64) {
            return;
        }
        self.dir().create_dir(FOLDER).ok();
        for number in 0..FILES {
            self.dir().write(file(number), [1; FILE_BYTES]).ok();
        }
    }
}

pub(crate) fn is_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}
