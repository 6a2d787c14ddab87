//! What a `bash` that a script starts takes from its surroundings: ignored signals, and its start-up files.

use vbash_kernel::{Disposition, ResultExt, Signal};

use super::{Flag, Outcome, Shell, state::Condition};
use crate::syntax::parse;
use crate::text::{Charge, Text};

const LOGIN_FILES: [&str; 3] = [".bash_profile", ".bash_login", ".profile"];

/// What the command line says of the start-up files.
#[derive(Default)]
pub(super) struct Profile {
    pub skips_login_files: bool,
    /// In place of `~/.bashrc`. It is empty for none.
    pub interactive_file: Option<Text>,
}

impl Shell<'_> {
    pub(super) fn begin_session(&mut self, profile: &Profile) -> Outcome<()> {
        for signal in
            Signal::all().filter(|&signal| self.process.disposition(signal) == Disposition::Ignore)
        {
            self.context.ignored_signals |= 1 << signal.number();
            self.state.traps.set(Condition::Signal(signal), Text::EMPTY);
        }
        self.check_locale()?;
        if self.is_on(Flag::Interactive) {
            self.set_interactive_defaults()?;
        }
        if self.is_on(Flag::LoginShell) && !profile.skips_login_files {
            self.read_login_files()?;
        }
        let file = match &profile.interactive_file {
            _ if self.is_on(Flag::Posix) => return Ok(()),
            _ if !self.is_on(Flag::Interactive) => self.environment_file()?,
            _ if self.is_on(Flag::LoginShell) => return Ok(()),
            Some(file) => file.clone(),
            None => self.in_home(".bashrc")?,
        };
        self.source_if_present(file).map(drop)
    }

    /// Any name of the form `language_COUNTRY` or `name.charset` is taken to be a locale.
    fn check_locale(&mut self) -> Outcome<()> {
        let chosen = ["LC_ALL", "LC_CTYPE"]
            .into_iter()
            .find_map(|name| Some((name, self.plain_value(name)?)));
        if let Some((name, locale)) = chosen
            && !matches!(&*locale, b"" | b"C" | b"POSIX")
            && !locale.iter().any(|byte| b"_.".contains(byte))
        {
            let shell = &self.context.name;
            self.write_error(
                format!("{shell}: warning: setlocale: {name}: cannot change locale ({locale})\n")
                    .as_bytes(),
            )?;
        }
        Ok(())
    }

    fn set_interactive_defaults(&mut self) -> Outcome<()> {
        let defaults = [
            ("PS1", Text::short(br"\s-\v\$ ")),
            ("PS2", Text::short(b"> ")),
            ("HISTFILE", self.in_home(".bash_history")?),
        ];
        for (name, value) in defaults {
            if self.plain_value(name).is_none() {
                self.set_result(name, value)?;
            }
        }
        Ok(())
    }

    fn read_login_files(&mut self) -> Outcome<()> {
        self.source_if_present(Text::short(b"/etc/profile"))?;
        for name in LOGIN_FILES {
            if self.source_if_present(self.in_home(name)?)? {
                break;
            }
        }
        Ok(())
    }

    fn environment_file(&mut self) -> Outcome<Text> {
        let Some(name) = self.plain_value("BASH_ENV") else {
            return Ok(Text::EMPTY);
        };
        let mut charge = Charge::default();
        self.expand_document(&parse::template(&name, &mut charge)?)
    }

    pub(super) fn in_home(&self, name: &str) -> Outcome<Text> {
        Ok(Text::concat(&[
            &self.plain_value("HOME").unwrap_or_default(),
            b"/",
            name.as_bytes(),
        ])?)
    }

    fn source_if_present(&mut self, path: Text) -> Outcome<bool> {
        let Some(text) = self.read_script(&path, |_| false).optional()? else {
            return Ok(false);
        };
        self.state.status = self.source(path, text)?;
        Ok(true)
    }
}
