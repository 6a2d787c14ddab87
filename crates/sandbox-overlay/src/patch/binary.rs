//! Git's binary patches: each side deflated, in base 85.

use std::io::{self, Write};

use flate2::{Compression, write::ZlibEncoder};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE: usize = 52;

pub(super) fn write([old, new]: &[Vec<u8>; 2], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "GIT binary patch")?;
    // The old side lets the patch be reversed.
    for content in [new, old] {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(content)?;
        writeln!(out, "literal {}", content.len())?;
        encoder
            .finish()?
            .chunks(BYTES_PER_LINE)
            .try_for_each(|bytes| out.write_all(&line(bytes)))?;
        writeln!(out)?;
    }
    Ok(())
}

fn line(bytes: &[u8]) -> Vec<u8> {
    // `A` to `z` count the bytes.
    let mut line = vec![DIGITS[9 + bytes.len()]];
    for group in bytes.chunks(4) {
        let value = u32::from_be_bytes(std::array::from_fn(|index| {
            group.get(index).copied().unwrap_or(0)
        }));
        line.extend(
            (0..5)
                .rev()
                .map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize]),
        );
    }
    line.push(b'\n');
    line
}
