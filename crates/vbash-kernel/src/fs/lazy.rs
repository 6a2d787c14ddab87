//! In-memory files whose content the embedder gives when it is first needed.

use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sandbox_core::LazyContent;

use super::content::Content;
use super::inode::{Body, Ino};
use super::provided::{Warn, wait_for};
use super::resolve::{Dir, Follow, Node};
use super::tree::Tree;
use crate::budget::{self, ChargeKind};
use crate::{Machine, Open, Process, Result, worker};

/// Forks share it, and with it the one answer.
pub(super) struct Lazy {
    supply: LazyContent,
    warn: Warn,
    subject: String,
    /// Held while the embedder's function runs.
    asking: Mutex<()>,
    content: OnceLock<Content>,
}

impl Lazy {
    fn get(self: &Arc<Self>) -> Result<Content> {
        if let Some(content) = self.content.get() {
            return Ok(content.clone());
        }
        let lazy = self.clone();
        wait_for(&self.warn, self.subject.clone(), move || lazy.ask())
    }

    fn ask(&self) -> io::Result<Content> {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(content) = self.content.get() {
            return Ok(content.clone());
        }
        if worker::is_abandoned() {
            return Ok(Content::default());
        }
        // The file exists, so no kind of error may say otherwise.
        let bytes = (self.supply)().map_err(io::Error::other)?;
        let mut content = Content::default();
        let mut offset = 0;
        while offset < bytes.len() {
            offset += content.write_at(offset as u64, &bytes[offset..])?;
        }
        Ok(self.content.get_or_init(|| content).clone())
    }
}

impl Process {
    /// Creates or overwrites a file, whose content is asked of `supply` when it is needed. For a
    /// file in a mount, that is now.
    pub fn write_lazily(&self, path: &[u8], supply: LazyContent, warn: Warn) -> Result<()> {
        let name = String::from_utf8_lossy(path);
        let subject = format!("the content of {name} could not be had");
        let resolved = self.resolve(path, Follow::Always)?;
        let is_plain = matches!(
            resolved.node,
            None | Some(Node::Memory(_, crate::Kind::File))
        );
        if !is_plain || !matches!(resolved.dir, Dir::Memory(_)) {
            let content = wait_for(&warn, subject, move || supply().map_err(io::Error::other))?;
            return self.write_file(path, &content);
        }
        let file = self.open_resolved(&resolved, Open::TRUNCATE)?;
        let ino = file.0.inode().ok_or(crate::Errno::Invalid)?;
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        tree.lazy_files.insert(ino, ())?;
        tree.get_mut(ino)?.body = Body::Lazy(Arc::new(Lazy {
            supply,
            warn,
            subject,
            asking: Mutex::default(),
            content: OnceLock::new(),
        }));
        Ok(())
    }

    /// Gives an inode its content, if that is still to be asked for. Other processes run meanwhile.
    #[inline]
    pub(super) fn load_if_lazy(&self, ino: Ino) -> Result<()> {
        let tree = &self.kernel.vfs.tree;
        let lazy = match &tree.borrow().get(ino)?.body {
            Body::Lazy(lazy) => lazy.clone(),
            _ => return Ok(()),
        };
        let content = lazy.get()?;
        tree.borrow_mut().fill_if_lazy(ino, content)
    }

    /// Loads every file that is still lazy. The error names the one that failed.
    pub fn load_lazy_files(&self) -> Result<()> {
        let tree = self.kernel.vfs.tree.borrow().clone();
        for (ino, lazy) in tree.still_lazy() {
            let loaded = self.load_if_lazy(ino);
            loaded.map_err(|error| error.context(&lazy.subject))?;
        }
        Ok(())
    }
}

impl Tree {
    fn still_lazy(&self) -> impl Iterator<Item = (Ino, &Lazy)> {
        // The list is never stored, so it has no page to read.
        let inodes = self.lazy_files.iter().flatten();
        inodes.filter_map(|(&ino, ())| match &self.get(ino).ok()?.body {
            Body::Lazy(lazy) => Some((ino, &**lazy)),
            _ => None,
        })
    }

    /// Another process may have loaded or overwritten the file first.
    pub(super) fn fill_if_lazy(&mut self, ino: Ino, content: Content) -> Result<()> {
        if matches!(self.get(ino)?.body, Body::Lazy(_)) {
            budget::charge_for(content.charged(), ChargeKind::File)?;
            self.bytes += content.charged();
            self.get_mut(ino)?.body = Body::File(content);
            self.lazy_files.remove(&ino)?;
        }
        Ok(())
    }
}

impl Machine {
    /// Whether the content of any file is still to be asked for.
    pub fn has_lazy_files(&self) -> bool {
        self.tree.still_lazy().next().is_some()
    }
}
