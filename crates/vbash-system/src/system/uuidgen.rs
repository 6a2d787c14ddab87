//! `uuidgen`

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use sha1::Digest;
use vbash_toolkit::framework::expect_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static UUIDGEN: Tool<Settings> =
    Tool::new("uuidgen", "[OPTION]...", "Print a new UUID", OPTIONS, run);

/// A version 1 UUID counts tenths of a microsecond from 15 October 1582.
const GREGORIAN_TO_UNIX: i128 = 122_192_928_000_000_000;

#[derive(Default)]
pub(super) struct Settings {
    version: Version,
    namespace: Option<Vec<u8>>,
    name: Option<Vec<u8>>,
    is_hex: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Version {
    Time = 1,
    Md5 = 3,
    #[default]
    Random = 4,
    Sha1 = 5,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-r --random", "from random bits (the default)", |s| {
        s.version = Version::Random
    }),
    Opt::flag("-t --time", "from the time", |s| s.version = Version::Time),
    Opt::flag("-m --md5", "from the MD5 of a name", |s| {
        s.version = Version::Md5
    }),
    Opt::flag("-s --sha1", "from the SHA-1 of a name", |s| {
        s.version = Version::Sha1
    }),
    Opt::value(
        "-n --namespace",
        "UUID",
        "a UUID, @dns, @url, @oid or @x500",
        |s, text| set(&mut s.namespace, namespace(text)?),
    ),
    Opt::value("-N --name", "NAME", "the name to hash", |s, name| {
        set(&mut s.name, name)
    }),
    Opt::flag("-x --hex", "the name is in hexadecimal", |s| {
        s.is_hex = true
    }),
];

fn namespace(text: &[u8]) -> Result<Vec<u8>> {
    let alias = [("@dns", 0), ("@url", 1), ("@oid", 2), ("@x500", 4)]
        .into_iter()
        .find(|(name, _)| name.as_bytes() == text);
    let uuid = alias.map_or(text.to_vec(), |(_, digit)| {
        format!("6ba7b81{digit}-9dad-11d1-80b4-00c04fd430c8").into()
    });
    let bytes = HEXLOWER_PERMISSIVE
        .decode(&uuid.replace("-", ""))
        .ok()
        .filter(|bytes| bytes.len() == 16);
    bytes.ok_or_else(|| Error::usage(format_args!("invalid uuid for namespace: {}", quote(text))))
}

fn run(
    cx: &Context,
    Settings {
        version,
        namespace,
        name,
        is_hex,
    }: Settings,
    operands: Operands,
) -> Result<()> {
    expect_operands(&operands, 0, 0)?;
    let name = name
        .map(|name| {
            if is_hex {
                HEXLOWER_PERMISSIVE.decode(&name)
            } else {
                Ok(name)
            }
        })
        .transpose();
    let name = name.map_err(|_| Error::usage("not a valid hex string"))?;
    let mut bytes = match (version, namespace, name) {
        (Version::Md5, Some(namespace), Some(name)) => {
            md5::Md5::digest([namespace, name].concat()).to_vec()
        }
        (Version::Sha1, Some(namespace), Some(name)) => {
            sha1::Sha1::digest([namespace, name].concat()).to_vec()
        }
        (Version::Random | Version::Time, None, None) => fresh_bytes(cx, version)?,
        _ => {
            return Err(Error::usage(
                "--namespace, --name and one of --md5 and --sha1 require each other",
            ));
        }
    };
    bytes[6] = bytes[6] & 0x0f | (version as u8) << 4;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    writeln!(
        cx.out,
        "{}",
        [0..4, 4..6, 6..8, 8..10, 10..16]
            .map(|group| HEXLOWER.encode(&bytes[group]))
            .join("-")
    )
}

fn fresh_bytes(cx: &Context, version: Version) -> Result<Vec<u8>> {
    let mut bytes = vec![0; 16];
    cx.fill_random(&mut bytes)?;
    if version == Version::Time {
        let time = ((cx.now().as_nanosecond() / 100 + GREGORIAN_TO_UNIX) as u64).to_be_bytes();
        bytes[..8].copy_from_slice(&[&time[4..], &time[2..4], &time[..2]].concat());
        // This bit marks a node that is random, rather than a network card's address.
        bytes[10] |= 1;
    }
    Ok(bytes)
}
