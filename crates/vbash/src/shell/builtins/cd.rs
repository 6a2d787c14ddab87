//! `cd` and `pwd`.

use bstr::ByteSlice;
use vbash_kernel::{Errno, Error, Result, ResultExt};
use vbash_toolkit::framework::path;

use super::flags::Flags;
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    variables::{Reach, Value},
};
use crate::text::{Buffer, Name, Text, is_identifier};

/// Linux's limit on a path.
const MAX_PATH: usize = 4096;

fn is_physical(shell: &Shell, flags: &Flags) -> bool {
    if flags.has_any("LP") {
        flags.has(b'P') && flags.last != Some(b'L')
    } else {
        shell.is_on(Flag::Physical)
    }
}

pub(super) fn pwd(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, _) = Flags::parse(arguments, "LP")?;
    if is_physical(shell, &flags) {
        let real = shell.process.canonicalize(b".").context(
            || "error retrieving current directory: getcwd: cannot access parent directories",
        )?;
        shell.write_line(&[&real])?;
    } else {
        shell.write_line(&[&shell.state.records.directory])?;
    }
    Ok(0)
}

pub(super) fn cd(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, operands) = Flags::parse(arguments, "LPe")?;
    let mut required = |name| {
        shell
            .setting(name)?
            .ok_or_else(|| Flow::error(format_args!("{name} not set")))
    };
    let (target, announces) = match operands {
        [] => (required("HOME")?, false),
        [dash] if *dash == *"-" => (required("OLDPWD")?, true),
        [target] => (target.clone(), false),
        _ => return Err(Flow::error("too many arguments")),
    };
    let physical = is_physical(shell, &flags);
    if shell.change_directory(&target, physical)? || announces {
        shell.write_line(&[if announces {
            &target
        } else {
            &shell.state.records.directory
        }])?;
    }
    Ok(0)
}

impl Shell<'_> {
    /// Changes folder as `cd` does. Tells whether it found the folder by searching, and so should say where it is.
    pub(super) fn change_directory(&mut self, target: &Text, physical: bool) -> Outcome<bool> {
        if target.len() > MAX_PATH {
            return Err(Error::from(Errno::NameTooLong).context(target).into());
        }
        let is_searched = !matches!(target.split_str("/").next(), Some(b"" | b"." | b".."));
        for folder in self
            .setting("CDPATH")?
            .filter(|_| is_searched)
            .iter()
            .flat_map(|list| list.split_str(":"))
        {
            if self
                .enter(&path::join(folder, target), physical)
                .optional()?
                .is_some()
            {
                return self.publish_directory().map(|()| !folder.is_empty());
            }
        }
        let entered = self.enter(target, physical);
        if entered.is_err()
            && self.is_on(Flag::CdableVars)
            && is_identifier(target)
            && let Some(value) = self.scalar(&target.clone().into())?
            && self.enter(&value, physical).optional()?.is_some()
        {
            return self.publish_directory().map(|()| true);
        }
        entered.context(|| target)?;
        self.publish_directory().map(|()| false)
    }

    fn publish_directory(&mut self) -> Outcome<()> {
        match self.setting("PWD")? {
            Some(old) => self.set_result("OLDPWD", old)?,
            None => {
                self.state
                    .variables
                    .entry(&Name::short("OLDPWD"), Reach::Visible)?
                    .value = Value::Unset
            }
        }
        self.set_result("PWD", self.state.records.directory.clone())
    }

    fn enter(&mut self, target: &[u8], physical: bool) -> Result<()> {
        let logical = if physical {
            None
        } else {
            self.logical_path(target)?
        };
        let directory = match logical {
            Some(logical) if self.process.chdir(&logical).optional()?.is_some() => logical,
            // POSIX allows no second try with the path as it was given.
            Some(logical) if self.is_on(Flag::Posix) => {
                self.process.chdir(&logical).map(|()| logical)?
            }
            _ => self
                .process
                .chdir(if target.is_empty() { b"." } else { target })
                .and_then(|()| Text::new(&self.process.cwd()))?,
        };
        self.state.records_mut().directory = directory;
        Ok(())
    }

    /// The path with `..` applied to the names in it, rather than to where they lead. `None` if one is missing.
    fn logical_path(&self, target: &[u8]) -> Result<Option<Text>> {
        let base: &[u8] = if target.starts_with(b"/") {
            b""
        } else {
            &self.state.records.directory
        };
        let whole = if base.is_empty() { target } else { base };
        let root: &[u8] = if whole.starts_with(b"//") && !whole.starts_with(b"///") {
            b"//"
        } else {
            b"/"
        };
        let mut logical = Buffer::copy_of(root)?;
        for component in path::components(base).chain(path::components(target)) {
            match component {
                b"." => {}
                b".."
                    if *logical != *base
                        && !self
                            .process
                            .stat(&logical)
                            .optional()?
                            .is_some_and(|metadata| metadata.is_dir()) =>
                {
                    return Ok(None);
                }
                b".." => logical.truncate(logical.rfind_byte(b'/').unwrap_or(0).max(root.len())),
                name => logical.put(&[
                    if logical.len() > root.len() {
                        b"/"
                    } else {
                        b""
                    },
                    name,
                ])?,
            }
        }
        Text::from_buffer(logical).map(Some)
    }
}
