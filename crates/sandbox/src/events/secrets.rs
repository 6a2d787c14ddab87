//! Keeps the values of the policy's variables out of events.
//!
//! The only free text in an event is a path or a host name, and a command can build either from a
//! variable, as in `curl "https://$TOKEN.example.com"`.

use std::cmp::Reverse;
use std::path::PathBuf;

use sandbox_core::{Action, Denial, Env, HostEnv};
use sandbox_settings::is_secret_variable;

/// Shorter values, such as `1` or `true`, would match all over.
const SHORTEST: usize = 6;

/// Each value in lower case, since host names get folded, and what stands in its place.
pub(super) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(super) fn of(env: &Env) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in env.variables() {
            let name = String::from_utf8_lossy(&name);
            let value = String::from_utf8_lossy(&value);
            let is_named = env.pass != HostEnv::All || env.set.contains_key(&*name);
            // A variable such as `HOME` would hide where every file is.
            let may_be_secret = is_named && !value.starts_with('/');
            if value.len() >= SHORTEST && (may_be_secret || is_secret_variable(&name, &value)) {
                secrets.push((value.to_ascii_lowercase(), format!("${{{name}}}")));
            }
        }
        // One value may hold another.
        secrets.sort_by_key(|(value, _)| Reverse(value.len()));
        Self(secrets)
    }

    pub(super) fn remove_from(&self, action: &mut Action) {
        match action {
            Action::Connection { host, .. }
            | Action::ApprovalAsked { host, .. }
            | Action::Denial(
                Denial::ReadOnlyToken { host, .. }
                | Denial::TokenPath { host, .. }
                | Denial::TokenEcho { host, .. }
                | Denial::Certificate { host, .. },
            )
            | Action::Denial(
                Denial::Network { host, .. }
                | Denial::Lookup { host, .. }
                | Denial::Datagram { host, .. },
            ) => {
                if let Some(cleaned) = self.cleaned(host) {
                    *host = cleaned;
                }
            }
            Action::CommandStarted { program: path, .. }
            | Action::FileChanged { path, .. }
            | Action::FileOperation { path, .. }
            | Action::Denial(Denial::Socket { path })
            | Action::Denial(Denial::Read { path, .. } | Denial::Write { path, .. }) => {
                self.clean_path(path);
            }
            Action::Denial(Denial::SetAside { path, moved_to }) => {
                self.clean_path(path);
                self.clean_path(moved_to);
            }
            _ => {}
        }
    }

    fn clean_path(&self, path: &mut PathBuf) {
        if let Some(cleaned) = self.cleaned(&path.to_string_lossy()) {
            *path = cleaned.into();
        }
    }

    /// `None` if `text` holds no value.
    fn cleaned(&self, text: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        // Folding ASCII keeps every offset.
        let folded = text.to_ascii_lowercase();
        if !self.0.iter().any(|(value, _)| folded.contains(value)) {
            return None;
        }
        let mut cleaned = String::new();
        let mut offset = 0;
        while let Some(letter) = text[offset..].chars().next() {
            let rest = &folded[offset..];
            match self.0.iter().find(|(value, _)| rest.starts_with(value)) {
                Some((value, stand_in)) => {
                    cleaned += stand_in;
                    offset += value.len();
                }
                None => {
                    cleaned.push(letter);
                    offset += letter.len_utf8();
                }
            }
        }
        Some(cleaned)
    }
}
