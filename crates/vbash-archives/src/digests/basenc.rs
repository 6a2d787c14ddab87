//! `base64`, `base32` and `basenc`.

use data_encoding::Encoding;
use vbash_toolkit::framework::prelude::*;

use super::limit_operands;

const USAGE: &str = "[OPTION]... [FILE]";

pub(super) static BASE64: Tool<Settings> = Tool::new(
    "base64",
    USAGE,
    "Encode or decode base64",
    opt_table![DECODE, IGNORE_GARBAGE, WRAP],
    |cx, settings, files| {
        run(
            cx,
            Settings {
                base: Some(Base::Base64),
                ..settings
            },
            files,
        )
    },
);
pub(super) static BASE32: Tool<Settings> = Tool::new(
    "base32",
    USAGE,
    "Encode or decode base32",
    opt_table![DECODE, IGNORE_GARBAGE, WRAP],
    |cx, settings, files| {
        run(
            cx,
            Settings {
                base: Some(Base::Base32),
                ..settings
            },
            files,
        )
    },
);
pub(super) static BASENC: Tool<Settings> = Tool::new(
    "basenc",
    USAGE,
    "Encode or decode in one of several bases",
    BASENC_OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    base: Option<Base>,
    decode: bool,
    ignore_garbage: bool,
    wrap: Option<usize>,
}

const DECODE: Opt<Settings> = Opt::flag("-d --decode", "decode", |s| s.decode = true);
const IGNORE_GARBAGE: Opt<Settings> = Opt::flag(
    "-i --ignore-garbage",
    "when decoding, skip what is not in the alphabet",
    |s| s.ignore_garbage = true,
);
const WRAP: Opt<Settings> = Opt::value(
    "-w --wrap",
    "COLS",
    "wrap lines here (76); 0 for no wrapping",
    |s, columns| {
        s.wrap = Some(parse_number(columns, "invalid wrap size")?);
        Ok(())
    },
);

const BASENC_OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--base64", "as the base64 command", |s| {
        s.base = Some(Base::Base64)
    }),
    Opt::flag(
        "--base64url",
        "base64 that is safe in URLs and file names",
        |s| s.base = Some(Base::Base64Url),
    ),
    Opt::flag("--base32", "as the base32 command", |s| {
        s.base = Some(Base::Base32)
    }),
    Opt::flag(
        "--base32hex",
        "base32 with the extended hex alphabet",
        |s| s.base = Some(Base::Base32Hex),
    ),
    Opt::flag("--base16", "hexadecimal", |s| s.base = Some(Base::Base16)),
    Opt::flag("--base2msbf", "bits, the most significant first", |s| {
        s.base = Some(Base::HighBitFirst)
    }),
    Opt::flag("--base2lsbf", "bits, the least significant first", |s| {
        s.base = Some(Base::LowBitFirst)
    }),
    Opt::flag(
        "--z85",
        "ZeroMQ's base 85, for whole groups of 4 bytes",
        |s| s.base = Some(Base::Z85),
    ),
    DECODE,
    IGNORE_GARBAGE,
    WRAP,
];

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Base64,
    Base64Url,
    Base32,
    Base32Hex,
    Base16,
    HighBitFirst,
    LowBitFirst,
    Z85,
}

/// An alphabet, in which a group of `bytes` is written as so many `symbols`.
struct Code {
    base: Base,
    alphabet: &'static [u8],
    bytes: usize,
    symbols: usize,
    /// The fast implementation, where there is one.
    library: Option<Encoding>,
}

const NOT_A_SYMBOL: u8 = u8::MAX;
const PADDING: u8 = u8::MAX - 1;

impl Code {
    fn of(base: Base) -> Self {
        use data_encoding::{BASE32, BASE32HEX, BASE64, BASE64URL, HEXUPPER};
        let (alphabet, bytes, symbols, library) = match base {
            Base::Base64 => (
                "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
                3,
                4,
                Some(BASE64),
            ),
            Base::Base64Url => (
                "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
                3,
                4,
                Some(BASE64URL),
            ),
            Base::Base32 => ("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 5, 8, Some(BASE32)),
            Base::Base32Hex => ("0123456789ABCDEFGHIJKLMNOPQRSTUV", 5, 8, Some(BASE32HEX)),
            Base::Base16 => ("0123456789ABCDEF", 1, 2, Some(HEXUPPER)),
            Base::HighBitFirst | Base::LowBitFirst => ("01", 1, 8, None),
            Base::Z85 => (
                "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
                4,
                5,
                None,
            ),
        };
        Self {
            base,
            alphabet: alphabet.as_bytes(),
            bytes,
            symbols,
            library,
        }
    }

    fn is_padded(&self) -> bool {
        matches!(
            self.base,
            Base::Base64 | Base::Base64Url | Base::Base32 | Base::Base32Hex
        )
    }

    fn in_bit_order(&self, byte: u8) -> u8 {
        if self.base == Base::LowBitFirst {
            byte.reverse_bits()
        } else {
            byte
        }
    }

    fn encode(&self, data: &[u8], text: &mut Buffer) -> Result<()> {
        text.resize(data.len().div_ceil(self.bytes) * self.symbols, 0)?;
        if let Some(library) = &self.library {
            library.encode_mut(data, text);
            return Ok(());
        }
        if !data.len().is_multiple_of(self.bytes) {
            return Err(Error::new(
                "invalid input (length must be multiple of 4 characters)",
            ));
        }
        for (group, symbols) in data.chunks(self.bytes).zip(text.chunks_mut(self.symbols)) {
            let mut number = group.iter().fold(0, |number, &byte| {
                number << 8 | usize::from(self.in_bit_order(byte))
            });
            for symbol in symbols.iter_mut().rev() {
                *symbol = self.alphabet[number % self.alphabet.len()];
                number /= self.alphabet.len();
            }
        }
        Ok(())
    }

    /// Appends what can be made of one group of digits, as GNU does even for a bad one, and tells if it was good.
    fn decode_group(&self, group: &[u8], data: &mut Buffer) -> Result<bool> {
        let count = group.iter().take_while(|&&digit| digit < PADDING).count();
        let digits = group[..count]
            .iter()
            .copied()
            .chain(std::iter::repeat(0))
            .take(self.symbols);
        let number = digits.fold(0, |number, digit| {
            number * self.alphabet.len() as u64 + u64::from(digit)
        });
        let is_whole = group.len() == self.symbols;
        let is_readable = number >> (self.bytes * 8) == 0
            && (count == self.symbols || (self.is_padded() && (is_whole || self.bytes == 3)));
        let bytes = if is_readable {
            count * self.bytes / self.symbols
        } else {
            0
        };
        number.to_be_bytes()[8 - self.bytes..][..bytes]
            .iter()
            .try_for_each(|&byte| data.push(self.in_bit_order(byte)))?;
        let has_no_spare_digit = (bytes * self.symbols).div_ceil(self.bytes) == count;
        Ok(is_whole
            && bytes > 0
            && has_no_spare_digit
            && group[count..].iter().all(|&digit| digit == PADDING))
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let code = Code::of(
        settings
            .base
            .ok_or_else(|| Error::usage("missing encoding type"))?,
    );
    limit_operands(&files, 1)?;
    let name = files.first().map_or(&b"-"[..], Vec::as_slice);
    let mut input = cx.input(name).context(|| quote_if_needed(name))?;
    input.peek(1).context(|| "read error")?;
    if settings.decode {
        decode(&code, settings.ignore_garbage, &mut input, &cx.out)
    } else {
        encode(&code, settings.wrap.unwrap_or(76), &mut input, &cx.out)
    }
}

fn encode(code: &Code, wrap: usize, input: &mut Input, out: &Output) -> Result<()> {
    let (mut text, mut column) = (Buffer::new(), 0);
    while let data @ [_, ..] = input.peek(code.bytes)? {
        let len = if data.len() < code.bytes {
            data.len()
        } else {
            data.len() - data.len() % code.bytes
        };
        code.encode(&data[..len], &mut text)?;
        input.consume(len);
        let mut rest = &text[..];
        while let Some((line, tail)) = rest.split_at_checked(wrap - column).filter(|_| wrap > 0) {
            out.line(line)?;
            (rest, column) = (tail, 0);
        }
        out.write(rest)?;
        column += if wrap > 0 { rest.len() } else { 0 };
    }
    if column > 0 { out.byte(b'\n') } else { Ok(()) }
}

fn decode(code: &Code, ignore_garbage: bool, input: &mut Input, out: &Output) -> Result<()> {
    let mut digits = [NOT_A_SYMBOL; 256];
    digits[usize::from(b'=')] = if code.is_padded() {
        PADDING
    } else {
        NOT_A_SYMBOL
    };
    code.alphabet
        .iter()
        .zip(0..)
        .for_each(|(&symbol, digit)| digits[usize::from(symbol)] = digit);
    let digit_of = |symbol: &u8| digits[usize::from(*symbol)];
    let (mut text, mut data, mut group) = (Buffer::new(), Buffer::new(), Vec::new());
    let mut is_at_end = false;
    while !is_at_end {
        let chunk = input.chunk()?;
        is_at_end = chunk.is_none();
        chunk
            .unwrap_or_default()
            .split_str("\n")
            .try_for_each(|line| text.extend_from_slice(line))?;
        if ignore_garbage {
            text.retain(|symbol| digit_of(symbol) != NOT_A_SYMBOL);
        }
        let len = if is_at_end {
            text.len()
        } else {
            text.len() - text.len() % code.symbols
        };
        data.resize(len / code.symbols * code.bytes, 0)?;
        let library = code.library.as_ref().filter(|_| !is_at_end);
        let decoded = library.and_then(|library| library.decode_mut(&text[..len], &mut data).ok());
        data.truncate(decoded.unwrap_or(0));
        for symbols in text[..if decoded.is_some() { 0 } else { len }].chunks(code.symbols) {
            group.clear();
            group.extend(symbols.iter().map(digit_of));
            if !code.decode_group(&group, &mut data)? {
                out.write(&data)?;
                return Err(Error::new("invalid input"));
            }
        }
        out.write(&data)?;
        text.drain(..len);
    }
    Ok(())
}
