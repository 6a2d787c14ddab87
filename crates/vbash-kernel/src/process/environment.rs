//! A process's environment variables.

use std::sync::Arc;

type Variable = (Arc<[u8]>, Arc<[u8]>);

/// Names and values, in order, with each name at most once. Clones share them until one is changed.
#[derive(Clone, Debug, Default)]
pub struct Environment(Arc<Vec<Variable>>);

impl Environment {
    /// The value of a variable.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.iter()
            .find(|(known, _)| *known == name.as_ref())
            .map(|(_, value)| value)
    }

    /// Sets a variable. A new one goes last.
    pub fn set(&mut self, name: &[u8], value: &[u8]) {
        let variables = Arc::make_mut(&mut self.0);
        match variables.iter_mut().find(|(known, _)| **known == *name) {
            Some((_, old_value)) => *old_value = value.into(),
            None => variables.push((name.into(), value.into())),
        }
    }

    /// Removes a variable.
    pub fn remove(&mut self, name: &[u8]) {
        Arc::make_mut(&mut self.0).retain(|(known, _)| **known != *name);
    }

    /// Every name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Whether the locale that it selects has UTF-8 characters, rather than bytes.
    pub fn is_utf8(&self) -> bool {
        // As in POSIX, the first of these that is set and not empty decides.
        for name in ["LC_ALL", "LC_CTYPE", "LANG"] {
            if let Some(locale) = self.get(name)
                && !locale.is_empty()
            {
                return Self::is_utf8_locale(locale);
            }
        }
        false
    }

    /// Whether a locale's name, such as `en_US.utf8`, selects UTF-8.
    pub fn is_utf8_locale(locale: &[u8]) -> bool {
        // The form is `language.charset@modifier`.
        let mut parts = locale.split(|&byte| byte == b'.' || byte == b'@');
        let charset = parts.nth(1).unwrap_or_default();
        charset.eq_ignore_ascii_case(b"UTF-8") || charset.eq_ignore_ascii_case(b"UTF8")
    }
}

/// The names must differ.
impl<N: Into<Arc<[u8]>>, V: Into<Arc<[u8]>>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        Self(Arc::new(variables))
    }
}
