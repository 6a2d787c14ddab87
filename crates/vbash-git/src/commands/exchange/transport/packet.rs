//! The packet lines of git's protocols: four hexadecimal digits for the length, and then the data.

use vbash_http::Reply;

use crate::prelude::*;

pub const FLUSH: &[u8] = b"0000";
pub const DELIMITER: &[u8] = b"0001";
const MAX_PACKET: usize = 65520;

pub fn push_line(message: &mut Buffer, line: impl AsRef<[u8]>) -> Result<()> {
    tick()?;
    let length = line.as_ref().len() + 5;
    if length > MAX_PACKET {
        return Err(fatal!("protocol error: impossibly long line"));
    }
    message.extend_from_slice(&bytes![format!("{length:04x}"), line, "\n"])
}

pub struct Reader {
    reply: Reply,
    packet: Buffer,
}

impl Reader {
    pub fn new(reply: Reply) -> Self {
        Self {
            reply,
            packet: Buffer::new(),
        }
    }

    fn fill(&mut self, length: usize) -> Result<()> {
        self.packet.resize(length, 0)?;
        let mut filled = 0;
        while filled < length {
            match self.reply.read(&mut self.packet[filled..])? {
                0 => return Err(fatal!("the remote end hung up unexpectedly")),
                count => filled += count,
            }
        }
        Ok(())
    }

    /// The next packet, or `None` at the end of a section.
    pub fn packet(&mut self) -> Result<Option<&[u8]>> {
        tick()?;
        self.fill(4)?;
        let digits = self.packet.to_str().ok();
        match digits.and_then(|digits| usize::from_str_radix(digits, 16).ok()) {
            Some(0 | 1) => return Ok(None),
            Some(length @ 4..=MAX_PACKET) => self.fill(length - 4)?,
            _ => {
                let shown = self.packet.as_bstr();
                return Err(fatal!("protocol error: bad line length {shown:?}"));
            }
        }
        match self.packet.strip_prefix(b"ERR ") {
            Some(message) => Err(fatal!("remote error: {}", printable(message))),
            None => Ok(Some(&self.packet)),
        }
    }

    /// The same without the line feed.
    pub fn line(&mut self) -> Result<Option<Vec<u8>>> {
        let line = |packet: &[u8]| packet.strip_suffix(b"\n").unwrap_or(packet).to_vec();
        Ok(self.packet()?.map(line))
    }
}

/// A server's text, without the control characters that would command a terminal.
pub fn printable(text: &[u8]) -> String {
    let is_unsafe = |character: char| character.is_control() && character != '\t';
    text.trim_ascii_end().to_str_lossy().replace(is_unsafe, "?")
}
