//! Formats that start with a signature.

use vbash_kernel::Timestamp;
use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::framework::prelude::*;

use super::Verdict;

/// Where a signature lies, its bytes, what it stands for and the MIME type. The function adds the details.
type Signature = (
    usize,
    &'static [u8],
    &'static str,
    &'static str,
    fn(&Header) -> Option<String>,
);

const NO_DETAILS: fn(&Header) -> Option<String> = |_| None;

const SIGNATURES: &[Signature] = &[
    (
        0,
        b"\x1f\x8b",
        "gzip compressed data",
        "application/gzip",
        gzip,
    ),
    (
        0,
        b"BZh",
        "bzip2 compressed data",
        "application/x-bzip2",
        |h| Some(format!(", block size = {}00k", h.text(3, 1)?)),
    ),
    (
        0,
        b"\xfd7zXZ\0",
        "XZ compressed data",
        "application/x-xz",
        |h| {
            Some(format!(
                ", checksum {}",
                pick(
                    h.little(7, 1)?,
                    &[(0, "NONE"), (1, "CRC32"), (4, "CRC64"), (10, "SHA-256")]
                )?
            ))
        },
    ),
    (
        0,
        b"\x28\xb5\x2f\xfd",
        "Zstandard compressed data (v0.8+), Dictionary ID: None",
        "application/zstd",
        NO_DETAILS,
    ),
    (
        0,
        b"PK\x03\x04",
        "Zip archive data",
        "application/zip",
        |h| {
            let (version, method) = (
                h.little(4, 1)?,
                pick(h.little(8, 2)?, &[(0, "store"), (8, "deflate")])?,
            );
            Some(format!(
                ", at least v{}.{} to extract, compression method={method}",
                version / 10,
                version % 10
            ))
        },
    ),
    (
        0,
        b"PK\x05\x06",
        "Zip archive data (empty)",
        "application/zip",
        NO_DETAILS,
    ),
    (
        0,
        b"7z\xbc\xaf\x27\x1c",
        "7-zip archive data",
        "application/x-7z-compressed",
        |h| Some(format!(", version {}.{}", h.little(6, 1)?, h.little(7, 1)?)),
    ),
    (
        257,
        b"ustar  \0",
        "POSIX tar archive (GNU)",
        "application/x-tar",
        NO_DETAILS,
    ),
    (
        257,
        b"ustar\0",
        "POSIX tar archive",
        "application/x-tar",
        NO_DETAILS,
    ),
    (
        0,
        b"!<arch>\n",
        "current ar archive",
        "application/x-archive",
        NO_DETAILS,
    ),
    (
        0,
        b"\x89PNG\r\n\x1a\n",
        "PNG image data",
        "image/png",
        |h| {
            let colors = [
                (0, " grayscale"),
                (2, "/color RGB"),
                (3, " colormap"),
                (4, " gray+alpha"),
                (6, "/color RGBA"),
            ];
            let (color, order) = (
                pick(h.big(25, 1)?, &colors)?,
                if h.big(28, 1)? == 0 { "non-" } else { "" },
            );
            Some(format!(
                ", {} x {}, {}-bit{color}, {order}interlaced",
                h.big(16, 4)?,
                h.big(20, 4)?,
                h.big(24, 1)?
            ))
        },
    ),
    (0, b"GIF8", "GIF image data", "image/gif", |h| {
        Some(format!(
            ", version {}, {} x {}",
            h.text(3, 3)?,
            h.little(6, 2)?,
            h.little(8, 2)?
        ))
    }),
    (
        0,
        b"\xff\xd8\xff",
        "JPEG image data",
        "image/jpeg",
        NO_DETAILS,
    ),
    (
        8,
        b"WEBPVP8",
        "RIFF (little-endian) data, Web/P image",
        "image/webp",
        NO_DETAILS,
    ),
    (
        8,
        b"WAVEfmt ",
        "RIFF (little-endian) data, WAVE audio",
        "audio/x-wav",
        NO_DETAILS,
    ),
    (0, b"%PDF-", "PDF document", "application/pdf", |h| {
        Some(format!(", version {}", h.text(5, 3)?))
    }),
    (
        0,
        b"SQLite format 3\0",
        "SQLite 3.x database",
        "application/vnd.sqlite3",
        NO_DETAILS,
    ),
    (
        0,
        b"\0asm\x01\0\0\0",
        "WebAssembly (wasm) binary module version 0x1 (MVP)",
        "application/wasm",
        NO_DETAILS,
    ),
    (
        0,
        b"\xca\xfe\xba\xbe",
        "compiled Java class data",
        "application/x-java-applet",
        |h| {
            let major = h.big(6, 2)?;
            Some(format!(
                ", version {major}.{} (Java SE {})",
                h.big(4, 2)?,
                major.checked_sub(44)?
            ))
        },
    ),
    (
        0,
        b"\xcf\xfa\xed\xfe",
        "Mach-O 64-bit",
        "application/x-mach-binary",
        NO_DETAILS,
    ),
    (
        0,
        b"MZ\x90\0",
        "MS-DOS executable",
        "application/x-dosexec",
        NO_DETAILS,
    ),
    (0, b"\x7fELF", "ELF", "application/x-executable", elf),
];

pub(super) fn recognize(sample: &[u8]) -> Result<Option<Verdict>> {
    let found = SIGNATURES.iter().find(|(at, bytes, ..)| {
        sample
            .get(*at..)
            .is_some_and(|rest| rest.starts_with(bytes))
    });
    tick()?;
    Ok(found.map(|(_, _, name, mime, details)| {
        Verdict::binary(
            format!("{name}{}", details(&Header(sample)).unwrap_or_default()),
            mime,
        )
    }))
}

struct Header<'a>(&'a [u8]);

impl Header<'_> {
    fn big(&self, at: usize, len: usize) -> Option<u32> {
        Some(
            self.0
                .get(at..at + len)?
                .iter()
                .fold(0, |number, &byte| number << 8 | u32::from(byte)),
        )
    }

    fn little(&self, at: usize, len: usize) -> Option<u32> {
        self.big(at, len)
            .map(|number| number.swap_bytes() >> (32 - 8 * len))
    }

    fn text(&self, at: usize, len: usize) -> Option<&str> {
        self.0.get(at..at + len)?.to_str().ok()
    }
}

fn pick(number: u32, names: &[(u32, &'static str)]) -> Option<&'static str> {
    names
        .iter()
        .find(|(known, _)| *known == number)
        .map(|(_, name)| *name)
}

fn gzip(header: &Header) -> Option<String> {
    const ONLY_A_NAME: u32 = 0b1000;
    let mut details = String::new();
    if header.little(3, 1)? & 0b1100 == ONLY_A_NAME {
        details += &format!(
            ", was \"{}\"",
            header.0.get(10..)?.split_str("\0").next()?.as_bstr()
        );
    }
    if let seconds @ 1.. = header.little(4, 4)? {
        let time = clock::strftime(
            b"%c",
            Timestamp::from_second(seconds.into()).ok()?,
            &TimeZone::UTC,
        )
        .ok()?;
        details += &format!(", last modified: {}", time.as_bstr());
    }
    details += pick(
        header.little(8, 1)?,
        &[(2, ", max compression"), (4, ", max speed")],
    )
    .unwrap_or_default();
    Some(details + pick(header.little(9, 1)?, &[(3, ", from Unix")]).unwrap_or_default())
}

fn elf(header: &Header) -> Option<String> {
    let is_little = header.little(5, 1)? == 1;
    let half = |at| {
        if is_little {
            header.little(at, 2)
        } else {
            header.big(at, 2)
        }
    };
    let has_interpreter = header.0[..header.0.len().min(4096)].contains_str("/ld-");
    let shared = if has_interpreter {
        "pie executable"
    } else {
        "shared object"
    };
    let kind = pick(
        half(16)?,
        &[
            (1, "relocatable"),
            (2, "executable"),
            (3, shared),
            (4, "core file"),
        ],
    )?;
    let machine = pick(
        half(18)?,
        &[
            (3, "Intel 80386"),
            (40, "ARM"),
            (62, "x86-64"),
            (183, "ARM aarch64"),
            (243, "UCB RISC-V"),
        ],
    );
    let (bits, order) = (
        32 * header.little(4, 1)?,
        if is_little { "LSB" } else { "MSB" },
    );
    Some(format!(
        " {bits}-bit {order} {kind}, {}",
        machine.unwrap_or("unknown arch")
    ))
}
