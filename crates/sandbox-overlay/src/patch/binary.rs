//! Git's binary patches: each side deflated, in base 85.

use std::io::{self, BufReader, Read, Write};

use flate2::{Compression, bufread::ZlibEncoder};

use super::pairs::{Blob, Pair};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE: u64 = 52;

pub(super) fn write(pair: &Pair<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "GIT binary patch")?;
    // The old side lets the patch be reversed.
    for blob in [&pair.new, &pair.old] {
        let (size, content) = Blob::open(blob.as_ref())?;
        writeln!(out, "literal {size}")?;
        let mut deflated = BufReader::new(ZlibEncoder::new(content, Compression::fast()));
        let mut bytes = Vec::new();
        while (&mut deflated)
            .take(BYTES_PER_LINE)
            .read_to_end(&mut bytes)?
            > 0
        {
            out.write_all(&line(&bytes))?;
            bytes.clear();
        }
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
