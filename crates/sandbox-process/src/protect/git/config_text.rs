//! Writing git's configuration and patterns.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::quote;

/// A file of git's settings.
#[derive(Default)]
pub(super) struct ConfigText(pub(super) Vec<u8>);

impl ConfigText {
    /// Sets a `section.name`.
    pub(super) fn set(&mut self, key: &str, value: impl AsRef<[u8]>) {
        let (section, name) = key.split_once('.').unwrap_or_default();
        self.start_plain(section);
        self.add(name, value.as_ref());
    }

    /// Starts a `[section]`.
    pub(super) fn start_plain(&mut self, section: &str) {
        self.0.extend(format!("[{section}]\n").bytes());
    }

    /// Starts a `[section "subsection"]`.
    pub(super) fn start(&mut self, section: &str, subsection: &[u8]) {
        self.0.extend(format!("[{section} ").bytes());
        self.quote(subsection);
        self.0.extend(b"]\n");
    }

    /// Adds a setting to the last section.
    pub(super) fn add(&mut self, name: &str, value: &[u8]) {
        self.0.extend(format!("\t{name} = ").bytes());
        self.quote(value);
        self.0.push(b'\n');
    }

    fn quote(&mut self, text: &[u8]) {
        self.0.push(b'"');
        for &byte in text {
            match byte {
                b'\n' => self.0.extend(b"\\n"),
                b'"' | b'\\' => self.0.extend([b'\\', byte]),
                _ => self.0.push(byte),
            }
        }
        self.0.push(b'"');
    }
}

pub(super) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// The pattern for just this path, as one word.
pub(super) fn pattern(path: &Path) -> Vec<u8> {
    let mut pattern = Vec::new();
    for &byte in bytes(path) {
        match byte {
            b' ' | b'\t' | b'\n' | b'\r' => pattern.extend(b"[[:space:]]"),
            b'\\' | b'*' | b'?' | b'[' => pattern.extend([b'\\', byte]),
            _ => pattern.push(byte),
        }
    }
    pattern
}

/// A filter's command that runs `script` with `arguments`, and then the file's path.
pub(super) fn script_command(script: &Path, arguments: &str) -> Vec<u8> {
    let mut command = b"sh ".to_vec();
    for byte in quote(script.as_os_str()) {
        match byte {
            b'%' => command.extend(b"%%"),
            _ => command.push(byte),
        }
    }
    command.extend(format!(" {arguments} %f").bytes());
    command
}
