//! Character sets, converted a character at a time so that an error has an exact position.

use encoding_rs::{EncoderResult, Encoding};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::text) enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// UTF-16 or UTF-32. With no byte order, a mark tells it.
    Wide {
        size: usize,
        is_big_endian: Option<bool>,
    },
    Legacy(&'static Encoding),
}

pub(in crate::text) enum Decoded {
    Character(char, usize),
    Invalid(usize),
    Incomplete,
}

/// The longest that a character gets.
pub(in crate::text) const MAX_LEN: usize = 4;

/// The names for `iconv -l`. Case, dashes and underscores do not matter.
pub(super) const NAMES: &str = "ASCII US-ASCII UTF-8 UTF-16 UTF-16LE UTF-16BE UTF-32 UTF-32LE UTF-32BE \
    ISO-8859-1 LATIN1 ISO-8859-2 LATIN2 ISO-8859-3 ISO-8859-4 ISO-8859-5 ISO-8859-6 ISO-8859-7 ISO-8859-8 ISO-8859-10 \
    ISO-8859-13 ISO-8859-14 ISO-8859-15 LATIN-9 ISO-8859-16 WINDOWS-1250 WINDOWS-1251 WINDOWS-1252 WINDOWS-1253 \
    WINDOWS-1254 WINDOWS-1256 WINDOWS-1257 CP1250 CP1251 CP1252 CP1253 CP1254 CP1256 CP1257 CP866 KOI8-R MACINTOSH \
    CP932 SHIFT_JIS SJIS EUC-JP CP949 EUC-KR GBK GB2312 GB18030 BIG5";

impl Charset {
    pub(super) fn named(name: &str) -> Option<Self> {
        let bare = |name: &str| name.replace(['-', '_'], "").to_ascii_uppercase();
        let name = NAMES.split(' ').find(|known| bare(known) == bare(name))?;
        let is_big_endian = name.ends_with('E').then(|| name.ends_with("BE"));
        let label = match name {
            "ASCII" | "US-ASCII" => return Some(Self::Ascii),
            "ISO-8859-1" | "LATIN1" => return Some(Self::Latin1),
            "UTF-8" => return Some(Self::Utf8),
            _ if name.starts_with("UTF-16") => {
                return Some(Self::Wide {
                    size: 2,
                    is_big_endian,
                });
            }
            _ if name.starts_with("UTF-32") => {
                return Some(Self::Wide {
                    size: 4,
                    is_big_endian,
                });
            }
            "LATIN-9" => "ISO-8859-15",
            "CP932" => "SHIFT_JIS",
            "CP949" => "EUC-KR",
            _ => name,
        };
        Encoding::for_label(label.as_bytes()).map(Self::Legacy)
    }

    /// The character that starts `bytes`, which are not empty.
    pub(in crate::text) fn decode(self, bytes: &[u8]) -> Decoded {
        match self {
            Self::Wide {
                size,
                is_big_endian,
            } => decode_wide(bytes, size, is_big_endian == Some(true)),
            _ if self == Self::Latin1 || bytes[0].is_ascii() => {
                Decoded::Character(bytes[0].into(), 1)
            }
            Self::Utf8 => match bstr::decode_utf8(bytes) {
                (Some(c), len) => Decoded::Character(c, len),
                (None, len) if len == bytes.len() && (0xc2..=0xf4).contains(&bytes[0]) => {
                    Decoded::Incomplete
                }
                (None, len) => Decoded::Invalid(len),
            },
            Self::Legacy(encoding) => (1..=bytes.len().min(if encoding.is_single_byte() {
                1
            } else {
                MAX_LEN
            }))
                .find_map(|len| {
                    let text = encoding
                        .decode_without_bom_handling_and_without_replacement(&bytes[..len])?;
                    text.chars()
                        .next()
                        .filter(|&c| !is_hole(encoding, c))
                        .map(|c| Decoded::Character(c, len))
                })
                .unwrap_or(Decoded::Invalid(1)),
            Self::Ascii | Self::Latin1 => Decoded::Invalid(1),
        }
    }

    /// Writes `c` at the start of `target` and gives its length, if the set has it.
    pub(in crate::text) fn encode(self, c: char, target: &mut [u8; 2 * MAX_LEN]) -> Option<usize> {
        match self {
            Self::Utf8 => Some(c.encode_utf8(target).len()),
            Self::Ascii | Self::Latin1 => {
                target[0] = u8::try_from(c)
                    .ok()
                    .filter(|byte| byte.is_ascii() || self == Self::Latin1)?;
                Some(1)
            }
            Self::Wide {
                size,
                is_big_endian,
            } => {
                let mut pair = [0; 2];
                let len = if size == 2 {
                    2 * c.encode_utf16(&mut pair).len()
                } else {
                    4
                };
                let code = if size == 2 {
                    u32::from(pair[0]) | u32::from(pair[1]) << 16
                } else {
                    c.into()
                };
                target[..4].copy_from_slice(&code.to_le_bytes());
                if is_big_endian == Some(true) {
                    target.chunks_mut(size).for_each(<[u8]>::reverse);
                }
                Some(len)
            }
            Self::Legacy(encoding) => {
                let (result, _, len) = encoding.new_encoder().encode_from_utf8_without_replacement(
                    c.encode_utf8(&mut [0; 4]),
                    target,
                    true,
                );
                (result == EncoderResult::InputEmpty && !is_hole(encoding, c)).then_some(len)
            }
        }
    }
}

/// The web's tables fill the unused places of Windows' code pages with control characters.
fn is_hole(encoding: &'static Encoding, c: char) -> bool {
    matches!(c, '\u{80}'..='\u{9f}') && encoding.name().starts_with("windows")
}

fn decode_wide(bytes: &[u8], size: usize, is_big_endian: bool) -> Decoded {
    let mut units = bytes.chunks_exact(size).map(|unit| {
        let append = |code: u32, &byte: &u8| code << 8 | u32::from(byte);
        if is_big_endian {
            unit.iter().fold(0, append)
        } else {
            unit.iter().rfold(0, append)
        }
    });
    match (units.next(), units.next()) {
        (None, _) => Decoded::Incomplete,
        (Some(0xd800..0xdc00), None) if size == 2 => Decoded::Incomplete,
        (Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) if size == 2 => {
            let code = 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
            char::from_u32(code).map_or(Decoded::Invalid(size), |c| Decoded::Character(c, 4))
        }
        (Some(code), _) => {
            char::from_u32(code).map_or(Decoded::Invalid(size), |c| Decoded::Character(c, size))
        }
    }
}
