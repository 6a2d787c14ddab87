//! Binary files in a patch: deflated, and written in base 85.

use vbash_toolkit::deflate::{DEFLATER_SIZE, Deflater, Framing};

use super::report::{Contents, Report};
use crate::prelude::*;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE: usize = 52;
const STEP: usize = 16 << 10;

impl Report<'_> {
    /// The new content, and then the old one, by which the patch can be reversed.
    pub(super) fn binary_patch(&self, contents: &Contents) -> Result<()> {
        self.line("GIT binary patch")?;
        for content in [&contents.new, &contents.old] {
            self.line(format!("literal {}", content.len()))?;
            for chunk in deflate(content)?.chunks(BYTES_PER_LINE) {
                self.line(encode(chunk))?;
            }
            self.line("")?;
        }
        Ok(())
    }
}

fn deflate(content: &[u8]) -> Result<Buffer> {
    let _state = Lease::new(DEFLATER_SIZE + 8 * STEP)?;
    let mut deflater = Deflater::new(Framing::Zlib, 1);
    let mut packed = Buffer::new();
    let mut ready = Vec::new();
    for chunk in content.chunks(STEP) {
        tick_bytes(16 * chunk.len())?;
        deflater.write(chunk, &mut ready)?;
        packed.extend_from_slice(&ready)?;
        ready.clear();
    }
    deflater.finish(&mut ready)?;
    packed.extend_from_slice(&ready)?;
    Ok(packed)
}

/// A letter for the length, and five digits for every four bytes.
fn encode(chunk: &[u8]) -> Vec<u8> {
    let mut line = vec![DIGITS[9 + chunk.len()]];
    for group in chunk.chunks(4) {
        let mut word = [0; 4];
        word[..group.len()].copy_from_slice(group);
        let value = u32::from_be_bytes(word);
        line.extend(
            (0..5)
                .rev()
                .map(|place| DIGITS[(value / 85u32.pow(place) % 85) as usize]),
        );
    }
    line
}
