//! `openssl dgst`

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use vbash_toolkit::framework::prelude::*;

use super::{Arguments, open_output};
use crate::digests::checksum::algorithm::{Algorithm, BLAKE2B_BYTES, Checksum};

pub(super) struct Digest {
    option: &'static str,
    /// What the output calls it.
    name: &'static str,
    algorithm: Algorithm,
    block_bytes: usize,
}

const fn digest(
    option: &'static str,
    name: &'static str,
    algorithm: Algorithm,
    block_bytes: usize,
) -> Digest {
    Digest {
        option,
        name,
        algorithm,
        block_bytes,
    }
}

const DEFAULT: Digest = digest("", "SHA256", Algorithm::Sha256, 64);
#[rustfmt::skip]
const DIGESTS: &[Digest] = &[
    digest("md5", "MD5", Algorithm::Md5, 64),
    digest("sha1", "SHA1", Algorithm::Sha1, 64),
    digest("sha224", "SHA2-224", Algorithm::Sha224, 64),
    digest("sha256", "SHA2-256", Algorithm::Sha256, 64),
    digest("sha384", "SHA2-384", Algorithm::Sha384, 128),
    digest("sha512", "SHA2-512", Algorithm::Sha512, 128),
    digest("sha512-224", "SHA2-512/224", Algorithm::Sha512To224, 128),
    digest("sha512-256", "SHA2-512/256", Algorithm::Sha512To256, 128),
    digest("blake2b512", "BLAKE2B-512", Algorithm::Blake2b(BLAKE2B_BYTES), 128),
    digest("sm3", "SM3", Algorithm::Sm3, 64),
];

pub(super) fn named(name: &[u8]) -> Option<&'static Digest> {
    DIGESTS.iter().find(|digest| {
        let names = [digest.option, digest.name];
        names
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it.as_bytes()))
    })
}

#[derive(Default)]
struct Settings<'a> {
    digest: Option<&'static Digest>,
    key: Option<Vec<u8>>,
    has_mac_option: bool,
    is_binary: bool,
    is_like_coreutils: bool,
    has_colons: bool,
    output: Option<&'a [u8]>,
}

impl<'a> Settings<'a> {
    fn read(&mut self, arguments: &mut Arguments<'a>) -> Result<()> {
        let mut mac_key = None;
        while let Some(option) = arguments.option() {
            match option {
                b"r" => self.is_like_coreutils = true,
                b"c" => self.has_colons = true,
                b"hex" | b"binary" => self.is_binary = option == b"binary",
                b"out" => self.output = Some(arguments.value(option)?),
                b"hmac" => self.key = Some(arguments.value(option)?.into()),
                b"mac" if arguments.value(option)?.eq_ignore_ascii_case(b"hmac") => {
                    self.has_mac_option = true
                }
                b"macopt" => {
                    mac_key = match arguments.value(option)?.split_once_str(":") {
                        Some((b"key", key)) => Some(key.into()),
                        Some((b"hexkey", key)) => HEXLOWER_PERMISSIVE.decode(key).ok(),
                        _ => None,
                    }
                }
                _ => {
                    self.digest = Some(named(option).ok_or_else(|| arguments.unsupported(option))?)
                }
            }
        }
        if self.has_mac_option {
            let advice = "-mac HMAC needs -macopt key:KEY or -macopt hexkey:HEX";
            self.key = Some(mac_key.ok_or_else(|| arguments.mistake(advice))?);
        }
        Ok(())
    }
}

pub(super) fn run(
    cx: &Context,
    mut arguments: Arguments,
    digest: Option<&'static Digest>,
) -> Result<()> {
    let mut settings = Settings {
        digest,
        ..Settings::default()
    };
    settings.read(&mut arguments)?;
    let digest = settings.digest.unwrap_or(&DEFAULT);
    let destination = open_output(cx, settings.output)?;
    let out = &destination.out;
    let files = arguments
        .rest
        .iter()
        .map(|name| Some(&name[..]).filter(|name| *name != b"-"));
    for file in files.chain(arguments.rest.is_empty().then_some(None)) {
        let name = file.unwrap_or(b"stdin");
        let opened = file.map_or_else(|| cx.fd(0), |name| cx.open(name, Open::READ));
        let sum = match opened.and_then(|file| digest.of_file(file, settings.key.as_deref())) {
            Err(Error::Os(errno)) => {
                cx.write_stderr(&[name, format!(": {errno}\n").as_bytes()].concat())?;
                cx.set_status(1);
                continue;
            }
            sum => sum?,
        };
        let hex = HEXLOWER.encode(&sum);
        if settings.is_binary {
            out.write(&sum)?;
        } else if settings.is_like_coreutils {
            let escape = if name.contains(&b'\n') { "\\" } else { "" };
            write!(out, "{escape}{hex} *")?;
            out.line(&name.replace("\n", "\\n"))?;
        } else {
            let is_keyed = settings.key.is_some() && file.is_some();
            write!(
                out,
                "{}{}(",
                if is_keyed { "HMAC-" } else { "" },
                digest.name
            )?;
            out.write(name)?;
            out.write(b")= ")?;
            let separator = if settings.has_colons { ":" } else { "" };
            out.line(&bstr::join(separator, hex.as_bytes().chunks(2)))?;
        }
    }
    destination.finish()
}

impl Digest {
    /// With a key, this is the HMAC of RFC 2104.
    fn of_file(&self, file: File, key: Option<&[u8]>) -> Result<Vec<u8>> {
        let Some(key) = key else {
            return self.of(file);
        };
        let mut key = key.to_vec();
        if key.len() > self.block_bytes {
            key = self.of(File::from_bytes(key)?)?;
        }
        key.resize(self.block_bytes, 0);
        let keyed = |pad: u8, message: &[u8]| {
            let padded = key.iter().map(|byte| byte ^ pad);
            self.of(File::from_bytes(
                padded.chain(message.iter().copied()).collect(),
            )?)
        };
        let inner = keyed(0x36, &file.read_to_end()?)?;
        keyed(0x5c, &inner)
    }

    fn of(&self, file: File) -> Result<Vec<u8>> {
        Ok(match self.algorithm.checksum(&mut Input::new(file))? {
            Checksum::Digest(bytes) => bytes,
            Checksum::Sum { value, .. } => value.to_be_bytes().into(),
        })
    }
}
