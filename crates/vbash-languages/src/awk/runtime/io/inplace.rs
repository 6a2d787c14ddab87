//! The library `inplace`: each input file is replaced with what is printed while it is read.

use vbash_kernel::Replacement;
use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use crate::awk::data::{Text, Value};
use crate::awk::runtime::Machine;

/// A file that is being edited.
pub(super) struct Edit<'a> {
    name: Text,
    /// From the root, since the program may change its folder meanwhile.
    path: Vec<u8>,
    backup_suffix: Text,
    replacement: Replacement<'a>,
}

impl Edit<'_> {
    pub(super) fn file(&self) -> &File {
        self.replacement.file()
    }
}

impl Machine<'_> {
    /// The value of one of the library's variables, if it has been set.
    fn inplace_setting(&self, name: &[u8]) -> Option<&Value> {
        let value = self.value(self.program.global_named(name)?);
        (value.is_plain() && !matches!(value, Value::Unassigned)).then_some(value)
    }

    pub(super) fn start_editing(&mut self, name: &Text) -> Result<()> {
        let switch = self.inplace_setting(b"inplace::enable");
        if switch.is_some_and(|switch| !switch.is_true(self.conversion.numerals)) {
            return Ok(());
        }
        if **name == *b"-" {
            return self
                .warn("inplace::begin: disabling in-place editing for invalid FILENAME `-'");
        }
        let suffix = self
            .inplace_setting(b"inplace::suffix")
            .or_else(|| self.inplace_setting(b"INPLACE_SUFFIX"));
        let backup_suffix = self.conversion.text(suffix.unwrap_or(&Value::Unassigned))?;
        let replacement = self
            .cx
            .replace(name)
            .context(|| format!("cannot edit `{}' in place", shown(name)))?;
        self.streams.stdout = Output::new(replacement.file().clone());
        let path = if name.starts_with(b"/") {
            name.to_vec()
        } else {
            path::join(&self.cx.cwd(), name)
        };
        self.input.edit = Some(Edit {
            name: name.clone(),
            path,
            backup_suffix,
            replacement,
        });
        Ok(())
    }

    /// Puts the output so far in the place of the file that is being edited, if there is one.
    pub(in crate::awk::runtime) fn finish_editing(&mut self) -> Result<()> {
        let Some(Edit {
            name,
            path,
            backup_suffix,
            replacement,
        }) = self.input.edit.take()
        else {
            return Ok(());
        };
        std::mem::replace(&mut self.streams.stdout, self.cx.out.clone()).flush()?;
        if !backup_suffix.is_empty() {
            let backup = [&path[..], &backup_suffix].concat();
            let link = |new: &[u8]| self.cx.hard_link(&path, new);
            let made = match self.cx.replace_with(&backup, link) {
                // The filesystem has no hard links.
                Err(Error::Os(Errno::NotPermitted)) => self.cx.rename(&path, &backup),
                linked => linked,
            };
            let (name, suffix) = (shown(&name), shown(&backup_suffix));
            made.context(|| format!("cannot make the backup `{name}{suffix}'"))?;
        }
        replacement
            .commit()
            .context(|| format!("cannot edit `{}' in place", shown(&name)))
    }
}
