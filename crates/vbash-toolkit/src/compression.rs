//! Telling compression formats apart, by content or by name. The codecs are in `vbash-archives`.

/// The most that an xz decoder comes to keep for this piece of its input.
///
/// It keeps a record of each block, and does not tell their number. But each block's header has
/// LZMA2's id, `0x21`, and then a 1, and either may be spelled with more bytes.
pub fn xz_index_size(piece: &[u8]) -> usize {
    const RECORD: usize = 32;
    let may_be_id = |&(index, byte): &(usize, &u8)| {
        byte & 0x7f == 0x21 && piece.get(index + 1).is_none_or(|next| next & 0x7f <= 1)
    };
    RECORD * piece.iter().enumerate().filter(may_be_id).count()
}

/// A compression format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// `.gz`
    Gzip,
    /// `.bz2`
    Bzip2,
    /// `.xz`
    Xz,
    /// `.zst`
    Zstd,
}

impl Format {
    const ALL: [Self; 4] = [Self::Gzip, Self::Bzip2, Self::Xz, Self::Zstd];
    /// Enough bytes to tell any of them.
    pub const MAGIC_LEN: usize = 6;

    /// The format of data that begins with `start`.
    pub fn detect(start: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.starts(start))
    }

    /// Whether `bytes` begin with its magic number.
    pub fn starts(self, bytes: &[u8]) -> bool {
        match self {
            Self::Gzip => bytes.starts_with(b"\x1f\x8b"),
            Self::Bzip2 => matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', ..]),
            Self::Xz => bytes.starts_with(b"\xfd7zXZ\0"),
            // A frame, or one to be skipped.
            Self::Zstd => matches!(
                bytes,
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
            ),
        }
    }

    /// Each suffix of a compressed file, with what replaces it. The first is the one that is written.
    pub fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Gzip => &[
                (".gz", ""),
                (".z", ""),
                ("-gz", ""),
                ("-z", ""),
                ("_z", ""),
                (".tgz", ".tar"),
                (".taz", ".tar"),
            ],
            Self::Bzip2 => &[
                (".bz2", ""),
                (".bz", ""),
                (".tbz2", ".tar"),
                (".tbz", ".tar"),
            ],
            Self::Xz => &[(".xz", ""), (".txz", ".tar")],
            Self::Zstd => &[(".zst", ""), (".tzst", ".tar")],
        }
    }

    /// The format that the suffix of `name` stands for.
    pub fn from_file_name(name: &[u8]) -> Option<Self> {
        let has_suffix = |format: &Self| {
            format
                .suffixes()
                .iter()
                .any(|(suffix, _)| name.ends_with(suffix.as_bytes()))
        };
        Self::ALL.into_iter().find(has_suffix)
    }

    /// The command that reads and writes it.
    pub fn program(self) -> &'static str {
        ["gzip", "bzip2", "xz", "zstd"][self as usize]
    }

    /// The level of compression when none is asked for.
    pub fn default_level(self) -> u32 {
        match self {
            Self::Gzip | Self::Xz => 6,
            Self::Bzip2 => 9,
            Self::Zstd => 3,
        }
    }
}
