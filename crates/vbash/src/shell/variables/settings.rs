//! The variables that the shell reacts to, some of which mirror an option.

use vbash_kernel::Result;

use super::{Attributes, Reach, Value};
use crate::shell::{Flag, Options, Outcome, Shell};
use crate::text::{Name, Text};

/// The version of bash, as `BASH_COMPAT` spells it.
const CURRENT_LEVEL: u8 = 52;
const OLDEST_LEVEL: u8 = 31;

/// The options that set a variable, with its name and value.
const MIRRORED: [(Flag, &str, &str); 2] = [
    (Flag::Posix, "POSIXLY_CORRECT", "y"),
    (Flag::Ignoreeof, "IGNOREEOF", "10"),
];

/// Whether assigning this variable calls for [`Shell::react_to_change`].
#[inline]
pub(super) fn is_watched(name: &[u8]) -> bool {
    matches!(
        name,
        b"POSIXLY_CORRECT" | b"IGNOREEOF" | b"GLOBIGNORE" | b"PATH" | b"BASH_COMPAT"
    )
}

/// Reads `4.3` or `43`.
fn parse_level(text: &[u8]) -> Option<u8> {
    let ([major @ b'0'..=b'9', minor @ b'0'..=b'9']
    | [major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9']) = text
    else {
        return None;
    };
    let level = (major - b'0') * 10 + (minor - b'0');
    (OLDEST_LEVEL..=CURRENT_LEVEL)
        .contains(&level)
        .then_some(level)
}

impl Shell<'_> {
    /// The version of bash whose behaviour the script has asked for, such as 43.
    pub(in crate::shell) fn compatibility(&self) -> u8 {
        self.plain_value("BASH_COMPAT")
            .and_then(|level| parse_level(&level))
            .unwrap_or(CURRENT_LEVEL)
    }

    /// Brings up to date what depends on a variable.
    pub(in crate::shell) fn react_to_change(&mut self, name: &Name) -> Outcome<()> {
        if !is_watched(name) {
            return Ok(());
        }
        let value = |shell: &Self| {
            shell
                .state
                .variables
                .get(name)
                .and_then(|variable| variable.value.scalar())
        };
        match &**name {
            b"POSIXLY_CORRECT" => self.state.options.set(Flag::Posix, value(self).is_some()),
            b"IGNOREEOF" => self
                .state
                .options
                .set(Flag::Ignoreeof, value(self).is_some()),
            b"GLOBIGNORE" if value(self).is_some_and(|patterns| patterns.is_empty()) => {}
            b"GLOBIGNORE" => self.state.options.set(Flag::Dotglob, value(self).is_some()),
            b"PATH" => self.state.records_mut().hashed = Default::default(),
            b"BASH_COMPAT" => {
                if let Some(level) =
                    value(self).filter(|level| !level.is_empty() && parse_level(level).is_none())
                {
                    self.warn(format_args!(
                        "{name}: {level}: compatibility value out of range"
                    ))?;
                }
                let level = self.compatibility();
                self.state.options.set_level(level);
            }
            _ => return Ok(()),
        }
        if value(self).is_some() {
            let variable = self.state.variables.entry(name, Reach::Visible)?;
            variable.attributes.set(Attributes::WATCHED, true);
            let scope = variable.scope;
            self.state.variables.expect_aftermath(scope)?;
        }
        Ok(())
    }

    /// Changes the options, and the variables that mirror them.
    pub(in crate::shell) fn set_options(&mut self, options: Options) -> Result<()> {
        let old = std::mem::replace(&mut self.state.options, options);
        // `SHELLOPTS` may be exported.
        self.state.variables.forget_exports();
        for (flag, name, _) in MIRRORED {
            if old.is_on(flag) && !options.is_on(flag) {
                self.state
                    .variables
                    .remove(&Name::short(name), Reach::Visible)?;
            }
        }
        if options.level() != old.level() {
            let level = options.level().unwrap_or(CURRENT_LEVEL);
            self.set_mirror("BASH_COMPAT", i64::from(level).into())?;
        }
        self.apply_options()
    }

    /// Does what the options that are on call for. A new shell does this once.
    pub(in crate::shell) fn apply_options(&mut self) -> Result<()> {
        for (flag, name, value) in MIRRORED {
            if self.is_on(flag) && self.plain_value(name).is_none() {
                self.set_mirror(name, Text::short(value.as_bytes()))?;
            }
        }
        if let Some(level) = self
            .state
            .options
            .level()
            .filter(|_| self.plain_value("BASH_COMPAT").is_none())
        {
            self.set_mirror("BASH_COMPAT", i64::from(level).into())?;
        }
        if self.is_on(Flag::Restricted) {
            for name in ["BASH_ENV", "ENV", "HISTFILE", "PATH", "SHELL"] {
                let variable = self
                    .state
                    .variables
                    .entry(&Name::short(name), Reach::Visible)?;
                variable.attributes.set(Attributes::READONLY, true);
            }
        }
        if self.is_on(Flag::Extdebug) {
            self.keep_script_arguments();
        }
        Ok(())
    }

    fn set_mirror(&mut self, name: &'static str, value: Text) -> Result<()> {
        let variable = self
            .state
            .variables
            .entry(&Name::short(name), Reach::Visible)?;
        if !variable.attributes.has(Attributes::READONLY) {
            variable.value = Value::Text(value);
            variable.attributes.set(Attributes::WATCHED, true);
        }
        Ok(())
    }
}
