//! The tests of a file's name, type, size, owner and permissions.

use std::cmp::Ordering;

use vbash_kernel::Permission;
use vbash_toolkit::accounts::{id_of, is_named};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};
use vbash_toolkit::mode::Mode;
use vbash_toolkit::regex::{self, Extent, Regex};
use vbash_toolkit::walk::Follow;

use super::expression::Expression;
use super::parser::Parser;
use super::visit::Visit;
use crate::listing::attributes::{filesystem_type, type_letter};

const TYPE_LETTERS: &[u8] = b"bcdpfls";

impl Parser<'_> {
    pub(super) fn predicate(&mut self) -> Result<Option<Expression>> {
        Ok(Some(match self.primary {
            "-true" | "-false" => Expression::constant(self.primary == "-true"),
            "-name" | "-iname" => {
                let pattern = self.pattern()?;
                Expression::test(move |file| pattern.matches(file.name()))
            }
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                let pattern = self.pattern()?;
                Expression::test(move |file| pattern.matches(file.path()))
            }
            "-lname" | "-ilname" => {
                let pattern = self.pattern()?;
                Expression::test(move |file| {
                    file.link_target()?
                        .map_or(Ok(false), |target| pattern.matches(&target))
                })
            }
            "-regex" | "-iregex" => self.regex()?,
            "-type" => {
                let letters = self.type_letters()?;
                Expression::test(move |file| Ok(letters.contains(&type_letter(file.kind()))))
            }
            "-xtype" => {
                let letters = self.type_letters()?;
                Expression::test(move |file| {
                    Ok(other_kind(file)?.is_some_and(|kind| letters.contains(&type_letter(kind))))
                })
            }
            "-empty" => Expression::test(is_empty),
            "-size" => self.size()?,
            "-perm" => self.permissions()?,
            "-readable" => access(Permission::Read),
            "-writable" => access(Permission::Write),
            "-executable" => access(Permission::Execute),
            "-inum" => self.number(|file| file.inode)?,
            "-links" => self.number(|file| file.links)?,
            "-uid" => self.number(|file| file.uid.into())?,
            "-gid" => self.number(|file| file.gid.into())?,
            "-user" => self.owner("a known user", |file| file.uid)?,
            "-group" => self.owner("an existing group", |file| file.gid)?,
            "-nouser" => Expression::of_metadata(|file| !is_named(file.uid)),
            "-nogroup" => Expression::of_metadata(|file| !is_named(file.gid)),
            "-samefile" => {
                let reference = self.reference()?;
                Expression::of_metadata(move |file| file.is_same_file(&reference))
            }
            "-fstype" => {
                let wanted = self.argument()?.to_vec();
                Expression::test(move |file| {
                    Ok(filesystem_type(file.cx, file.path())?.as_bytes() == wanted)
                })
            }
            "-context" => {
                return Err(Error::new(
                    "invalid predicate -context: SELinux is not enabled.",
                ));
            }
            _ => return Ok(None),
        }))
    }

    fn ignores_case(&self) -> bool {
        self.primary.starts_with("-i")
    }

    fn pattern(&mut self) -> Result<Pattern> {
        let text = self.argument()?;
        let matches_paths = matches!(
            self.primary,
            "-path" | "-ipath" | "-wholename" | "-iwholename"
        );
        if matches_paths
            && text.len() > 1
            && text.ends_with(b"/")
            && self.cx.stat(text).optional()?.is_none()
        {
            let (test, text) = (self.primary, text.as_bstr());
            self.cx.warn(format_args!(
                "warning: {test} {text} will not match anything because it ends with /."
            ))?;
        }
        self.query.lease.grow(text.len() * size_of::<usize>())?;
        Pattern::new(
            text,
            glob::Options {
                utf8: self.cx.is_utf8(),
                ignore_case: self.ignores_case(),
                ..Default::default()
            },
        )
    }

    fn regex(&mut self) -> Result<Expression> {
        let usual = regex::Options::new(self.regex_syntax, self.cx.is_utf8());
        let options = regex::Options {
            ignore_case: self.ignores_case(),
            extent: Extent::Whole,
            ..usual
        };
        let text = self.argument()?;
        let regex = Regex::new(text, options)
            .context(|| format!("failed to compile regular expression '{}'", text.as_bstr()))?;
        Ok(Expression::test(move |file| regex.is_match(file.path())))
    }

    fn type_letters(&mut self) -> Result<Vec<u8>> {
        let (test, text) = (self.primary, self.argument()?);
        let mut letters = Vec::new();
        for item in text.split_str(",") {
            let problem = match *item {
                _ if text.is_empty() => {
                    format!("Arguments to {test} should contain at least one letter")
                }
                [] => format!(
                    "Last file type in list argument to {test} is missing, i.e., list is ending on: ','"
                ),
                [letter, ..] if !TYPE_LETTERS.contains(&letter) => {
                    format!("Unknown argument to {test}: {}", char::from(letter))
                }
                [letter] if letters.contains(&letter) => {
                    format!(
                        "Duplicate file type '{}' in the argument list to {test}.",
                        char::from(letter)
                    )
                }
                [letter] => {
                    letters.push(letter);
                    continue;
                }
                _ => format!("Must separate multiple arguments to {test} using: ','"),
            };
            return Err(Error::new(problem));
        }
        Ok(letters)
    }

    fn number(&mut self, field: fn(&Metadata) -> u64) -> Result<Expression> {
        let text = self.argument()?;
        let (ordering, number) = comparison(text).ok_or_else(|| self.invalid_argument(text))?;
        Ok(Expression::of_metadata(move |file| {
            field(file).cmp(&number) == ordering
        }))
    }

    fn size(&mut self) -> Result<Expression> {
        let text = self.argument()?;
        let (count, unit) = match text {
            [] => return Err(Error::new("invalid null argument to -size")),
            [.., b'0'..=b'9'] => (text, 512),
            [count @ .., b'b'] => (count, 512),
            [count @ .., b'c'] => (count, 1),
            [count @ .., b'w'] => (count, 2),
            [count @ .., b'k'] => (count, 1 << 10),
            [count @ .., b'M'] => (count, 1 << 20),
            [count @ .., b'G'] => (count, 1 << 30),
            [.., unit] => {
                return Err(Error::new(format_args!(
                    "invalid -size type `{}'",
                    char::from(*unit)
                )));
            }
        };
        let invalid = || {
            Error::new(format_args!(
                "Invalid argument `{}' to -size",
                text.as_bstr()
            ))
        };
        let (ordering, count) = comparison(count).ok_or_else(invalid)?;
        Ok(Expression::of_metadata(move |file| {
            file.size.div_ceil(unit).cmp(&count) == ordering
        }))
    }

    fn permissions(&mut self) -> Result<Expression> {
        let text = self.argument()?;
        let (mode, test): (_, fn(u32, u32) -> bool) = match text {
            [b'-', mode @ ..] => (Mode::parse(mode), |bits, wanted| bits & wanted == wanted),
            [b'/', mode @ ..] => (Mode::parse(mode), |bits, wanted| {
                wanted == 0 || bits & wanted != 0
            }),
            // It once meant what `/` does.
            [b'+', b'0'..=b'7', ..] => (None, |_, _| false),
            _ => (Mode::parse(text), |bits, wanted| bits == wanted),
        };
        let mode =
            mode.ok_or_else(|| Error::new(format_args!("invalid mode {}", quote_value(text))))?;
        let wanted = [false, true].map(|is_dir| mode.apply(0, is_dir, 0));
        Ok(Expression::of_metadata(move |file| {
            test(file.mode, wanted[usize::from(file.is_dir())])
        }))
    }

    fn owner(&mut self, what: &str, field: fn(&Metadata) -> u32) -> Result<Expression> {
        let name = self.argument()?;
        let unknown = || {
            Error::new(format_args!(
                "{} is not the name of {what}",
                quote_value(name)
            ))
        };
        let id = id_of(self.cx, name).ok_or_else(unknown)?;
        Ok(Expression::of_metadata(move |file| field(file) == id))
    }
}

/// The comparison that `+N`, `-N` or `N` asks for, and the `N`.
pub(super) fn split_sign(text: &[u8]) -> (Ordering, &[u8]) {
    match text {
        [b'+', number @ ..] => (Ordering::Greater, number),
        [b'-', number @ ..] => (Ordering::Less, number),
        _ => (Ordering::Equal, text),
    }
}

fn comparison(text: &[u8]) -> Option<(Ordering, u64)> {
    let (ordering, number) = split_sign(text);
    Some((ordering, parse_number(number, "").ok()?))
}

fn access(permission: Permission) -> Expression {
    Expression::test(move |file| {
        Ok(file
            .cx
            .access(file.path(), permission)
            .optional()?
            .is_some())
    })
}

/// What the file is when links are treated the other way.
fn other_kind(file: &Visit) -> Result<Option<Kind>> {
    Ok(match file.kind() {
        _ if file.is_followed() => Some(Kind::Symlink),
        Kind::Symlink if file.query.follow != Follow::Always => match file.cx.stat(file.path()) {
            Ok(target) => Some(target.kind),
            Err(Error::Os(Errno::NotFound | Errno::NotDirectory)) => Some(Kind::Symlink),
            Err(error) => file.complain(error).map(|()| None)?,
        },
        kind => Some(kind),
    })
}

fn is_empty(file: &Visit) -> Result<bool> {
    match file.kind() {
        Kind::File => Ok(file.metadata()?.is_some_and(|metadata| metadata.size == 0)),
        Kind::Directory => match file.cx.read_dir(file.path()) {
            Ok(entries) => Ok(entries.is_empty()),
            Err(error) => file.complain(error).map(|()| false),
        },
        _ => Ok(false),
    }
}
