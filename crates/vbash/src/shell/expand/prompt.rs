//! Prompt strings, for `PS4` and `${name@P}`.

use bstr::ByteSlice;
use vbash_toolkit::framework::path;

use crate::shell::{Flag, Outcome, Shell};
use crate::syntax::parse;
use crate::text::{Buffer, Charge, Text};

impl Shell<'_> {
    pub(in crate::shell) fn expand_prompt(&mut self, prompt: &Text) -> Outcome<Text> {
        let expands = self.is_on(Flag::Promptvars);
        let (mut decoded, mut rest) = (Buffer::default(), &**prompt);
        while let Some((before, after)) = rest.split_once_str("\\") {
            vbash_kernel::tick()?;
            decoded.extend(before)?;
            let (value, length) = self.prompt_escape(after)?;
            for &byte in value.iter() {
                // What an escape gives, such as a folder's name, must not be expanded in its turn.
                if expands
                    && length > 0
                    && after[0].is_ascii_alphabetic()
                    && b"$`\\".contains(&byte)
                {
                    decoded.push(b'\\')?;
                }
                decoded.push(byte)?;
            }
            rest = &after[length..];
        }
        decoded.extend(rest)?;
        if !expands || decoded.find_byteset("$`\\").is_none() {
            return Ok(Text::from_buffer(decoded)?);
        }
        let (status, mut charge) = (self.state.status, Charge::default());
        let parts = parse::template(&decoded, &mut charge).map_err(Into::into);
        let expanded = parts.and_then(|parts| self.expand_document(&parts));
        self.state.status = status;
        expanded.or_else(|flow| {
            self.report("", flow)
                .and_then(|_| Ok(Text::from_buffer(decoded)?))
        })
    }

    /// What the escape that follows a backslash gives, and how long it is.
    fn prompt_escape(&mut self, escape: &[u8]) -> Outcome<(Text, usize)> {
        let identity = self.process.identity();
        let value = match escape {
            [a @ b'0'..=b'7', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                let byte = [a, b, c]
                    .iter()
                    .fold(0_u8, |total, digit| total << 3 | (*digit - b'0'));
                return Ok((Text::new(&[byte][..usize::from(byte != 0)])?, 3));
            }
            [b'D', b'{', rest @ ..] => {
                let format = rest.split_str("}").next().unwrap_or_default();
                return Ok((
                    self.format_now(if format.is_empty() { b"%X" } else { format })?,
                    escape.len().min(format.len() + 3),
                ));
            }
            [b'd', ..] => self.format_now(b"%a %b %d")?,
            [b't', ..] => self.format_now(b"%H:%M:%S")?,
            [b'T', ..] => self.format_now(b"%I:%M:%S")?,
            [b'@', ..] => self.format_now(b"%I:%M %p")?,
            [b'A', ..] => self.format_now(b"%H:%M")?,
            [b'a', ..] => Text::short(b"\x07"),
            [b'e', ..] => Text::short(b"\x1b"),
            [b'n', ..] => Text::short(b"\n"),
            [b'r', ..] => Text::short(b"\r"),
            [b'h', ..] => Text::new(
                identity
                    .hostname
                    .split('.')
                    .next()
                    .unwrap_or_default()
                    .as_bytes(),
            )?,
            [b'H', ..] => Text::new(identity.hostname.as_bytes())?,
            [b'u', ..] => Text::new(identity.user.as_bytes())?,
            [b'j', ..] => Text::from(self.jobs.listed().count() as i64),
            [b'l', ..] => Text::short(b"tty"),
            [b's', ..] => Text::new(path::base_name(&self.context.name))?,
            [b'v', ..] => Text::short(b"5.2"),
            [b'V', ..] => Text::short(b"5.2.15"),
            [letter @ (b'w' | b'W'), ..] => {
                let folder = self.setting("PWD")?.unwrap_or_default();
                let folder = self.abbreviate_home(&folder)?;
                if *letter == b'w' {
                    folder
                } else {
                    Text::new(path::base_name(&folder))?
                }
            }
            [b'!' | b'#', ..] => Text::short(b"1"),
            [b'$', ..] => Text::short(if self.is_on(Flag::Promptvars) {
                b"\\$"
            } else {
                b"$"
            }),
            [b'\\', ..] => Text::short(b"\\"),
            [b'[' | b']', ..] => Text::EMPTY,
            _ => return Ok((Text::short(b"\\"), 0)),
        };
        Ok((value, 1))
    }

    /// The path, with `~` in place of the home folder.
    pub(in crate::shell) fn abbreviate_home(&mut self, path: &Text) -> Outcome<Text> {
        let home = self.setting("HOME")?.filter(|home| home.len() > 1);
        Ok(match home.and_then(|home| path.strip_prefix(&*home)) {
            Some(rest @ ([] | [b'/', ..])) => Text::concat(&[b"~", rest])?,
            _ => path.clone(),
        })
    }
}
