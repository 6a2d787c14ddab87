//! `cp --parents`

use vbash_toolkit::framework::prelude::*;

use super::Copier;
use crate::files::placement::require_directory;

/// A directory on the way to a source.
struct Parent {
    found: Metadata,
    copy: Vec<u8>,
    is_new: bool,
}

impl Copier<'_> {
    /// Copies `source` to the same path below `directory`.
    pub(crate) fn copy_with_parents(&mut self, source: &[u8], directory: &[u8]) -> Result<()> {
        let (cx, rules) = (self.cx, self.rules);
        let below = |name: &[u8]| path::join(directory, name.trim_start_with(|c| c == '/'));
        let name = path::trim_slashes(source);
        let target = below(name);
        let mut parents = Buffer::new();
        // If the whole way is there, its directories keep their own attributes.
        if cx
            .stat(path::dir_name(&target))
            .optional()?
            .is_none_or(|found| !found.is_dir())
        {
            let names = name.find_iter("/").map(|end| &name[..end]);
            for parent in names.filter(|parent| !matches!(parent, [] | [.., b'/'])) {
                parents.hold(Lease::new(target.len())?);
                parents.push(self.make_parent(parent, below(parent))?)?;
            }
        }
        self.copy(source, &target)?;
        for parent in parents.iter().rev() {
            rules.finish_directory(cx, &parent.found, &parent.copy, parent.is_new)?;
        }
        Ok(())
    }

    fn make_parent(&self, name: &[u8], copy: Vec<u8>) -> Result<Parent> {
        let (cx, rules) = (self.cx, self.rules);
        let found = require_directory(cx.stat(name))
            .context(|| format!("failed to get attributes of {}", quote(name)))?;
        let existing = cx.stat(&copy).optional()?;
        let is_new = existing.is_none();
        if existing.is_some_and(|existing| !existing.is_dir()) {
            return Err(Error::new(format_args!(
                "{} exists but is not a directory",
                quote(&copy)
            )));
        }
        if is_new {
            rules
                .start_directory(cx, &found, &copy)
                .context(|| format!("cannot make directory {}", quote(&copy)))?;
            if rules.is_verbose {
                cx.out.line(&[name, b" -> ", &copy].concat())?;
            }
        }
        Ok(Parent {
            found,
            copy,
            is_new,
        })
    }
}
