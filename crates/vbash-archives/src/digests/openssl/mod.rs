//! `openssl`: digests, base64 and random bytes.

mod base64;
mod digest;

use data_encoding::HEXLOWER;
use vbash_toolkit::framework::prelude::*;

pub(super) static OPENSSL: Tool<()> = Tool::new(
    "openssl",
    "dgst [-DIGEST] [-hmac KEY] [-r] [-c] [-hex] [-binary] [-out FILE] [FILE]...\n\
     DIGEST [OPTION]... [FILE]...\n\
     base64 [-d] [-A] [-in FILE] [-out FILE]\n\
     enc -base64 [OPTION]...\n\
     rand [-hex] [-base64] [-out FILE] COUNT\n\
     version",
    "Compute digests, convert base64 and make random bytes",
    opt_table![],
    run,
)
.raw()
.notes(
    "DIGEST is md5, sha1, sha224, sha256 (the default), sha384, sha512, sha512-224, sha512-256, blake2b512 or sm3.\n\
     dgst also takes -mac HMAC with -macopt key:KEY or -macopt hexkey:HEX.\n\
     There are no ciphers, keys, certificates or connections. Text that is not base64 is an error.",
);

/// A subcommand's arguments. Its options are words with one dash, and come before its operands.
struct Arguments<'a> {
    command: &'a [u8],
    rest: &'a [Vec<u8>],
}

impl<'a> Arguments<'a> {
    /// The next option, without its dash.
    fn option(&mut self) -> Option<&'a [u8]> {
        let (word, rest) = self.rest.split_first()?;
        let name = word.strip_prefix(b"-").filter(|name| !name.is_empty())?;
        self.rest = rest;
        Some(name.strip_prefix(b"-").unwrap_or(name)).filter(|name| !name.is_empty())
    }

    fn value(&mut self, option: &[u8]) -> Result<&'a [u8]> {
        let Some((value, rest)) = self.rest.split_first() else {
            return Err(self.mistake(format!("the option -{} needs a value", option.as_bstr())));
        };
        self.rest = rest;
        Ok(value)
    }

    fn unsupported(&self, option: &[u8]) -> Error {
        self.mistake(format!("the option -{} is not supported", option.as_bstr()))
    }

    fn mistake(&self, problem: impl std::fmt::Display) -> Error {
        Error::usage(format_args!("{}: {problem}", self.command.as_bstr()))
    }
}

fn run(cx: &Context, (): (), words: Operands) -> Result<()> {
    let Some((command, rest)) = words.split_first() else {
        return Err(Error::usage("a command is missing"));
    };
    let mut arguments = Arguments { command, rest };
    match &command[..] {
        b"dgst" => digest::run(cx, arguments, None),
        b"base64" | b"enc" => base64::run(cx, arguments),
        b"rand" => rand(cx, arguments),
        b"version" => match arguments.option() {
            None | Some(b"v") => cx.out.line(b"OpenSSL 3.0.19 (compatible; this is vbash)"),
            Some(option) => Err(arguments.unsupported(option)),
        },
        name => match digest::named(name) {
            Some(digest) => digest::run(cx, arguments, Some(digest)),
            None => Err(Error::new(format_args!(
                "the command {} is not supported: there are dgst, the digests' names, base64, enc -base64, rand and version",
                quote(name)
            ))),
        },
    }
}

fn open_output<'a>(cx: &'a Context<'a>, name: Option<&[u8]>) -> Result<Destination<'a>> {
    let name = name.filter(|name| *name != b"-");
    Destination::open(cx, name).context(|| name.unwrap_or_default().as_bstr())
}

fn rand(cx: &Context, mut arguments: Arguments) -> Result<()> {
    let mut encoding = None;
    let mut output = None;
    while let Some(option) = arguments.option() {
        match option {
            b"hex" | b"base64" => encoding = Some(option),
            b"out" => output = Some(arguments.value(option)?),
            _ => return Err(arguments.unsupported(option)),
        }
    }
    let count = match arguments.rest {
        [count] => count.to_str_lossy().parse::<std::num::NonZeroU32>().ok(),
        _ => None,
    };
    let count = count.ok_or_else(|| arguments.mistake("it needs one number of bytes, above 0"))?;

    let destination = open_output(cx, output)?;
    let out = &destination.out;
    let mut left = count.get() as usize;
    while left > 0 {
        let mut block = [0; base64::LINE_BYTES * 64];
        let block = &mut block[..left.min(base64::LINE_BYTES * 64)];
        cx.fill_random(block)?;
        left -= block.len();
        match encoding {
            None => out.write(block)?,
            Some(b"hex") => out.write(HEXLOWER.encode(block).as_bytes())?,
            Some(_) => base64::encode(block, b"\n", out)?,
        }
    }
    if encoding == Some(b"hex") {
        out.line(b"")?;
    }
    destination.finish()
}
