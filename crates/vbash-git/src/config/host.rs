//! What the host adds to the settings of a work tree that lies there.

use sandbox_guard::git::{IdentityValue, SIGNING_KEYS, UserSettings};

use super::{Config, Place, Scope, Setting, holds};
use crate::prelude::*;

impl Config {
    /// Puts the host user's settings for the work tree at `top` below all others, and gives them.
    pub fn add_from_host(
        &mut self,
        cx: &Context,
        top: &[u8],
        place: Option<&Place>,
    ) -> Result<UserSettings> {
        let host = cx.host_git(top).optional()?.unwrap_or_default();
        if host.is_in_overlay {
            self.turn_signing_off();
        }
        let user = host.user;
        self.settings
            .hold(Lease::new(user.ignore.len() + user.attributes.len())?);
        let own_count = self.settings.len();
        for (key, value) in &user.values {
            self.push_default(key, value.as_bytes())?;
        }
        for part in &host.identity.values {
            if is_on_its_branch(cx, part, place)? {
                self.push_default(&part.key, &part.value)?;
            }
        }
        self.settings.rotate_left(own_count);
        Ok(user)
    }

    fn push_default(&mut self, key: &str, value: &[u8]) -> Result<()> {
        let setting = Setting {
            key: key.into(),
            value: Some(value.into()),
            scope: Scope::System,
            file: Rc::default(),
        };
        self.settings.push_owning(key.len() + value.len(), setting)
    }

    /// The user's key is out of reach, so only a command that asks for a signature fails.
    fn turn_signing_off(&mut self) {
        for setting in self.settings.iter_mut() {
            let is_signing = SIGNING_KEYS.iter().any(|key| key.as_bytes() == setting.key);
            if is_signing && setting.scope != Scope::Command {
                setting.value = Some(b"false".into());
            }
        }
    }
}

fn is_on_its_branch(cx: &Context, part: &IdentityValue, place: Option<&Place>) -> Result<bool> {
    for pattern in &part.branches {
        let Some(place) = place else {
            return Ok(false);
        };
        if !holds(cx, &bytes!["onbranch:", pattern], b"", place)? {
            return Ok(false);
        }
    }
    Ok(true)
}
