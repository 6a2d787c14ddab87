//! How names change on their way into or out of an archive: `--transform`, `--strip-components` and unsafe prefixes.

use tar::EntryType;
use vbash_languages::sed::Rewrite;
use vbash_toolkit::framework::prelude::*;

use super::member::Member;
use super::settings::Settings;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Name,
    SymlinkTarget,
    HardLinkTarget,
}

/// The flag that turns a transform on for each role. In upper case it turns it off.
const ROLE_FLAGS: &[u8] = b"rsh";

pub(super) struct Renamer<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    transforms: Vec<(Rewrite, [bool; 3])>,
    /// The latest prefix that was told of, for names and for hard links.
    told: [Vec<u8>; 2],
}

impl<'a> Renamer<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings) -> Result<Self> {
        let (mut transforms, mut default_roles) = (Vec::new(), [true; 3]);
        for mut rest in settings.transforms.iter().map(Vec::as_slice) {
            while !rest.is_empty() {
                let (command, tail) = rest.split_at(
                    command_len(rest)
                        .ok_or_else(|| Error::usage("Invalid transform expression"))?,
                );
                let flags;
                (flags, rest) = tail.split_once_str(";").unwrap_or((tail, b""));
                let (mut roles, mut script) = (
                    if command == b"flags=" {
                        [false; 3]
                    } else {
                        default_roles
                    },
                    command.to_vec(),
                );
                for &flag in flags.iter().filter(|&&flag| flag != b'x') {
                    match ROLE_FLAGS.find_byte(flag.to_ascii_lowercase()) {
                        Some(role) => roles[role] = flag.is_ascii_lowercase(),
                        None if matches!(flag, b'g' | b'i' | b'0'..=b'9') => script.push(flag),
                        None => {
                            return Err(Error::usage(format!(
                                "Unknown flag in transform expression: {}",
                                flag as char
                            )));
                        }
                    }
                }
                if command == b"flags=" {
                    default_roles = roles;
                } else {
                    let rewrite = Rewrite::new(cx, script, flags.contains(&b'x'))
                        .context(|| "Invalid transform expression")?;
                    transforms.push((rewrite, roles));
                }
            }
        }
        Ok(Self {
            cx,
            settings,
            transforms,
            told: Default::default(),
        })
    }

    /// Gives `member` its new names. The name is left empty if `strip` takes all its parts.
    pub(super) fn apply(&mut self, member: &mut Member, strip: usize) -> Result<()> {
        member.name = self.rename(&member.name, Role::Name, strip)?;
        match member.kind {
            EntryType::Symlink => {
                member.link = self.transform(&member.link, Role::SymlinkTarget)?
            }
            EntryType::Link => {
                member.link = self.rename(&member.link, Role::HardLinkTarget, strip)?
            }
            _ => {}
        }
        Ok(())
    }

    fn rename(&mut self, name: &[u8], role: Role, strip: usize) -> Result<Vec<u8>> {
        let name = self.without_unsafe_prefix(name, role)?;
        let name = self.transform(name, role)?;
        let mut name = self.without_unsafe_prefix(&name, role)?;
        for _ in 0..strip.min(name.len()) {
            name = name
                .split_once_str("/")
                .map_or(b"", |(_, rest)| rest.trim_start_with(|c| c == '/'));
        }
        Ok(name.into())
    }

    fn transform(&self, name: &[u8], role: Role) -> Result<Vec<u8>> {
        let mut transforms = self
            .transforms
            .iter()
            .filter(|(_, roles)| roles[role as usize]);
        transforms.try_fold(name.to_vec(), |name, (rewrite, _)| {
            match rewrite.apply(&name)? {
                name if name.len() > 1 << 20 => Err(Error::new("A transformed name is over 1 MiB")),
                name => Ok(name.to_vec()),
            }
        })
    }

    /// Drops leading slashes, and all up to the last `..`.
    fn without_unsafe_prefix<'n>(&mut self, name: &'n [u8], role: Role) -> Result<&'n [u8]> {
        if self.settings.absolute_names || name.is_empty() {
            return Ok(name);
        }
        let is_part = |&at: &usize| {
            (at == 0 || name[at - 1] == b'/') && matches!(name.get(at + 2), None | Some(b'/'))
        };
        let rest = name[name.rfind_iter("..").find(is_part).map_or(0, |at| at + 2)..]
            .trim_start_with(|c| c == '/');
        let (prefix, told) = (
            &name[..name.len() - rest.len()],
            &mut self.told[usize::from(role != Role::Name)],
        );
        if !prefix.is_empty() && prefix != *told {
            let what = if role == Role::Name {
                "member names"
            } else {
                "hard link targets"
            };
            self.cx.warn(format_args!(
                "Removing leading `{}' from {what}",
                prefix.as_bstr()
            ))?;
            *told = prefix.into();
        }
        Ok(if rest.is_empty() { b"." } else { rest })
    }
}

/// The length of `s/PATTERN/REPLACEMENT/` or `flags=` at the start of `text`.
fn command_len(text: &[u8]) -> Option<usize> {
    let &[b's', delimiter, ..] = text else {
        return text.starts_with(b"flags=").then_some("flags=".len());
    };
    let mut at = 2;
    for _ in 0..2 {
        while *text.get(at)? != delimiter {
            at += if text[at] == b'\\' { 2 } else { 1 };
        }
        at += 1;
    }
    Some(at)
}
