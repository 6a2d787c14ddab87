//! Files as commands see them, or as the host has them.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::side::Side;
use crate::sides::Sides;

/// No more is read of a file of rules or references.
const MOST_BYTES: u64 = 64 << 20;

/// Its paths are within the layer. No link is followed.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Host(&'a Sides),
    Overlay(&'a Sides),
}

impl<'a> View<'a> {
    pub fn open(self, path: &Path) -> io::Result<File> {
        self.side_of(path)?.file(path)
    }

    pub fn has(self, path: &Path) -> bool {
        let found = self.side_of(path).and_then(|side| side.look_up(path));
        matches!(found, Ok(Some(_)))
    }

    pub fn read(self, path: &Path) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        let file = self.open(path).ok()?;
        file.take(MOST_BYTES).read_to_end(&mut content).ok()?;
        Some(content)
    }

    fn side_of(self, path: &Path) -> io::Result<&'a Side> {
        let sides = match self {
            Self::Host(sides) => return Ok(&sides.host),
            Self::Overlay(sides) => sides,
        };
        let mut above = PathBuf::new();
        let mut hides_host = false;
        for name in path {
            let spot = sides.folder(above, hides_host)?.spot(name)?;
            if !spot.is_own && !hides_host {
                return Ok(&sides.host);
            }
            if spot.upper.is_none() {
                return Err(ErrorKind::NotFound.into());
            }
            hides_host = spot.hides_all;
            above = spot.path;
        }
        Ok(&sides.upper)
    }
}
