//! A pack on its way into the store. It has a temporary name until it has been checked.

use std::io::SeekFrom;

use vbash_kernel::Replacement;

use super::Store;
use super::indexer::{Indexer, checksum_of, crc_of};
use super::pack::{self, Pack};
use super::pack_index::{self, PackIndex, Row};
use super::paged::Pages;
use crate::prelude::*;

/// Dropping it leaves nothing behind, even after a limit has stopped the command.
pub struct Incoming<'a> {
    process: &'a Process,
    folder: Vec<u8>,
    pack: Replacement<'a>,
    /// The index and the pack's checksum, once it has been checked and if it holds anything.
    index: Option<(Replacement<'a>, Id)>,
}

impl<'a> Incoming<'a> {
    pub fn new(store: &Store<'a>) -> Result<Self> {
        let process = store.process;
        let folder = bytes![store.dirs[0], "/pack"];
        let cannot_write = || format!("unable to write in {}", folder.as_bstr());
        process
            .create_dir_all(&folder, 0o777)
            .context(cannot_write)?;
        // A pack's name is its checksum, which is not known yet.
        let pack = process.replace_anew(&bytes![folder, "/incoming.pack"], 0o666);
        Ok(Self {
            process,
            pack: pack.context(cannot_write)?,
            folder,
            index: None,
        })
    }

    /// Adds the next bytes of the pack.
    pub fn write(&self, piece: &[u8]) -> Result<()> {
        self.pack.file().write_all(piece)
    }

    /// Makes the whole pack, of these objects of another store.
    pub fn fill_from(&self, source: &Store, ids: &[Id]) -> Result<()> {
        self.write(&pack::header(ids.len())?)?;
        for &id in ids {
            pack::write_whole(&source.read(id)?, self.pack.file())?;
        }
        self.write_checksum().map(drop)
    }

    fn write_checksum(&self) -> Result<Id> {
        let end = self.pack.file().seek(SeekFrom::End(0))?;
        let checksum = checksum_of(&Pages::incoming(self.process, self.pack.path()), end)?;
        self.write(checksum.as_slice())?;
        Ok(checksum)
    }

    /// Checks and indexes the pack, and lets this one view of the store read it.
    pub fn check(&mut self, store: &mut Store<'a>) -> Result<()> {
        let length = self.pack.file().position()?;
        let data = Pages::incoming(self.process, self.pack.path());
        let mut found = Indexer::run(&data, length, store)?;
        if found.rows.is_empty() {
            return Ok(());
        }
        if !found.outside_bases.is_empty() {
            self.pack.file().set_len(found.end)?;
            found.checksum = self.append_bases(store, &found.outside_bases, &mut found.rows)?;
        }
        sort_by(&mut found.rows, |a, b| a.id.cmp(&b.id))?;
        let index_path = self.final_path(found.checksum, "idx");
        let index = self.process.replace_anew(&index_path, 0o666)?;
        let content = pack_index::encode(&found.rows, found.checksum)?;
        index.file().write_all(&content)?;

        let pages = Pages::new(self.process);
        store.packs.push(Pack {
            index: PackIndex::open(pages.file(0, index.path().to_vec()))?,
            data: pages.file(1, self.pack.path().to_vec()),
        })?;
        self.index = Some((index, found.checksum));
        Ok(())
    }

    /// A stored pack must hold the bases of all its deltas. It gives the new checksum.
    fn append_bases(&self, store: &Store, bases: &[Id], rows: &mut Buffer<Row>) -> Result<Id> {
        let file = self.pack.file();
        for &id in bases {
            let offset = file.seek(SeekFrom::End(0))?;
            pack::write_whole(&store.read(id)?, file)?;
            let written = Pages::incoming(self.process, self.pack.path());
            let crc = crc_of(&written, offset..file.position()?)?;
            rows.push(Row { id, offset, crc })?;
        }
        file.seek(SeekFrom::Start(0))?;
        file.write_all(&pack::header(rows.len())?)?;
        self.write_checksum()
    }

    fn final_path(&self, checksum: Id, extension: &str) -> Vec<u8> {
        bytes![self.folder, format!("/pack-{checksum}.{extension}")]
    }

    /// Makes the checked pack a part of the repository.
    pub fn install(mut self) -> Result<()> {
        let Some((index, checksum)) = self.index.take() else {
            return Ok(());
        };
        let read_only = 0o444 & !self.process.umask();
        self.process.chmod(self.pack.path(), read_only)?;
        self.process.chmod(index.path(), read_only)?;
        let pack_path = self.final_path(checksum, "pack");
        // The index goes last, since it is what readers look for.
        vbash_kernel::without_stopping(|| {
            self.process.rename(self.pack.path(), &pack_path)?;
            index.commit()
        })
    }
}
