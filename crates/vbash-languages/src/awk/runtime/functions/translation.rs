//! The translation functions. The locales have no translations, so each message stays as it is.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use crate::awk::builtin::Builtin;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Key, Table, Text, Value};
use crate::awk::runtime::Machine;
use crate::awk::special::TEXTDOMAIN;

const CATEGORIES: [&str; 7] = [
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
];
const DEFAULT_FOLDER: &[u8] = b"/usr/share/locale";

/// The folder of each domain that has been bound to one.
pub(in crate::awk::runtime) type TextDomains = Table;

impl Machine<'_> {
    /// `dcgettext` and `dcngettext`.
    pub(super) fn translate(&self, builtin: Builtin, arguments: &[Slot]) -> Result<Text> {
        let (message, category) = match builtin {
            Builtin::Dcgettext => (arguments[0], arguments.get(2)),
            _ if self.number(arguments[2])?.trunc() == 1.0 => (arguments[0], arguments.get(4)),
            _ => (arguments[1], arguments.get(4)),
        };
        if let Some(&category) = category {
            let category = self.text(category)?;
            if !CATEGORIES
                .iter()
                .any(|known| *known.as_bytes() == *category)
            {
                let name = builtin.name();
                return Err(Error::new(format_args!(
                    "{name}: `{}' is not a valid locale category",
                    shown(&category)
                )));
            }
        }
        self.text(message)
    }

    /// Gives the domain's folder, after setting it unless `folder` is empty.
    pub(super) fn bind_text_domain(&mut self, folder: Slot, domain: Option<Slot>) -> Result<Text> {
        let folder = self.text(folder)?;
        let domain = Key::from(self.text(domain.unwrap_or(TEXTDOMAIN))?);
        if !folder.is_empty() {
            self.text_domains
                .set(domain.clone(), Value::String(folder))?;
        }
        match self.text_domains.get(&domain) {
            Some(folder) => self.conversion.text(folder),
            None => Text::new(DEFAULT_FOLDER),
        }
    }
}
