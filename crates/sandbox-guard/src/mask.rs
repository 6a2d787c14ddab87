//! What a command is shown in place of a secret.

use std::path::Path;

use bstr::ByteSlice;
use sandbox_core::Guard;
use sandbox_settings::{Format, without_tokens};

use crate::names::KeyTest;
use crate::{Anchors, LARGEST_INSPECTED};

/// What a path says about a secret there. For some, the content decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// A file or a folder that is hidden, with all that it holds.
    Hidden(Guard),
    /// A file that is secret as a whole.
    Whole,
    /// A file that is secret if it is a private key that git does not track.
    Key(KeyTest),
    /// A file of settings, which may hold a token.
    Settings(Format),
}

/// What commands see at a masked path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    /// Why it is masked.
    pub guard: Guard,
    /// A file's content. Only a file of settings has any.
    pub content: Vec<u8>,
}

impl Mask {
    fn empty(guard: Guard) -> Self {
        let content = Vec::new();
        Self { guard, content }
    }
}

impl Secrecy {
    /// Whether a folder at the path is masked, and not only a file.
    pub fn covers_folders(self) -> bool {
        matches!(self, Self::Hidden(_))
    }

    /// The mask for the file at `path`, if it needs one. `read` gives the content
    /// as [`read_small`](crate::read_small) does.
    pub fn mask(
        self,
        path: &Path,
        anchors: &mut Anchors,
        read: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Option<Mask> {
        self.judge(read, |content| anchors.is_tracked(path, content))
    }

    /// Whether [`mask`](Self::mask) reads the file.
    pub fn depends_on_content(self) -> bool {
        matches!(self, Self::Key(_) | Self::Settings(_))
    }

    /// The mask for a file that starts with `content`, and that no repository on the host can track.
    pub fn mask_untracked(self, content: Vec<u8>) -> Option<Mask> {
        self.judge(|| Some(content), |_| false)
    }

    fn judge(
        self,
        read: impl FnOnce() -> Option<Vec<u8>>,
        is_tracked: impl FnOnce(&[u8]) -> bool,
    ) -> Option<Mask> {
        let whole = Mask::empty(Guard::SecretFile);
        match self {
            Self::Hidden(guard) => Some(Mask::empty(guard)),
            Self::Whole => Some(whole),
            Self::Key(test) => {
                // Its owner could make it readable later on.
                let Some(content) = read() else {
                    return Some(whole);
                };
                // A key that git tracks is a test's, and is in the history anyway.
                let is_secret = is_private_key(test, &content) && !is_tracked(&content);
                is_secret.then_some(whole)
            }
            Self::Settings(format) => {
                let Some(content) = read().filter(|content| !is_cut(content)) else {
                    return Some(whole);
                };
                match without_tokens(format, &content) {
                    Ok(None) => None,
                    Ok(Some(content)) => Some(Mask {
                        guard: Guard::Token,
                        content,
                    }),
                    Err(_) => Some(whole),
                }
            }
        }
    }
}

fn is_cut(content: &[u8]) -> bool {
    content.len() as u64 > LARGEST_INSPECTED
}

fn is_private_key(test: KeyTest, content: &[u8]) -> bool {
    let says_private = content.contains_str("PRIVATE KEY");
    match test {
        KeyTest::Always => true,
        KeyTest::UnlessPublic => {
            let is_public = content.contains_str("-----BEGIN") || content.starts_with(b"ssh-");
            // Keynote's presentations are called `.key` too.
            let is_document = is_cut(content) || content.starts_with(b"PK\x03\x04");
            says_private || !is_public && !is_document
        }
        KeyTest::IfPrivate => {
            // A program that handles keys has those words too, but not at its start.
            let text = content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(content);
            let text = text.trim_ascii_start();
            says_private && (text.starts_with(b"-----BEGIN") || text.starts_with(b"{"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_is_told_from_a_certificate_and_a_program() {
        let certificate = "-----BEGIN CERTIFICATE-----\nfake\n";
        let key = "-----BEGIN PRIVATE KEY-----\nfake\n";
        let both = format!("{certificate}{key}");
        for (test, content, is_private) in [
            (KeyTest::UnlessPublic, certificate, false),
            (KeyTest::UnlessPublic, &both, true),
            (KeyTest::UnlessPublic, "0123abcd", true),
            (KeyTest::IfPrivate, key, true),
            (KeyTest::IfPrivate, "#!/bin/sh\ngrep 'PRIVATE KEY' x", false),
        ] {
            assert_eq!(
                is_private_key(test, content.as_bytes()),
                is_private,
                "{content}"
            );
        }
    }
}
