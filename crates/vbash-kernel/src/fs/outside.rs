//! Paths that lead to programs of the host, for a sandbox that can run those.

use bstr::ByteSlice;

use super::Kind;
use super::path::split_last;
use super::resolve::{Follow, MAX_SYMLINKS, Node};
use crate::{Process, Result, ResultExt};

impl Process {
    /// The absolute path by which a program of the host reaches `path`, if that lies in a mount. Only
    /// its last name can be a link.
    pub fn shared_path(&self, path: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut path = path.to_vec();
        for _ in 0..MAX_SYMLINKS {
            let resolved = self.resolve(&path, Follow::BeforeSlash)?;
            match resolved.existing()? {
                Node::Host(..) => return Ok(Some(resolved.path)),
                link if link.kind() == Kind::Symlink => {
                    path = beside(&resolved.path, &self.link_target(link)?);
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Whether `path` is a link in a mount that leads nowhere here, but to a program for the host's
    /// programs. A virtualenv's `python` is one.
    pub fn links_to_host_program(&self, path: &[u8]) -> Result<bool> {
        if !self.programs().has_host_programs() {
            return Ok(false);
        }
        let mut path = path.to_vec();
        let mut is_from_mount = false;
        for _ in 0..MAX_SYMLINKS {
            let resolved = self.resolve(&path, Follow::BeforeSlash).optional()?;
            let Some(resolved) = resolved.filter(|resolved| resolved.node.is_some()) else {
                return Ok(is_from_mount && self.programs().is_host_program(&path));
            };
            let link = resolved.existing()?;
            if link.kind() != Kind::Symlink {
                break;
            }
            is_from_mount = matches!(link, Node::Host(..));
            path = beside(&resolved.path, &self.link_target(link)?);
        }
        Ok(false)
    }
}

/// The absolute path that `target` names, as the text of the link at the canonical path `link`.
fn beside(link: &[u8], mut target: &[u8]) -> Vec<u8> {
    if target.starts_with(b"/") {
        return target.to_vec();
    }
    let (mut folder, _) = split_last(link);
    while let Some((b"..", rest)) = target.split_once_str("/") {
        if !folder.is_empty() {
            (folder, _) = split_last(folder);
        }
        target = rest;
    }
    [folder, b"/", target].concat()
}
