//! What a word names, given the namespace and the parameters around it.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::parser::Parser;
use super::token::Keyword;
use super::{Name, is_name};
use crate::awk::builtin::{Builtin, Signature};
use crate::awk::mode::Mode;

/// Names in the namespace `awk` are kept without it.
pub(in crate::awk) fn without_default_namespace(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"awk::").unwrap_or(name)
}

/// Whether it is a keyword or a built-in function's name.
pub(in crate::awk) fn is_reserved(word: &[u8], mode: Mode) -> bool {
    Keyword::find(word, mode).is_some() || Builtin::find(word, mode).is_some()
}

impl Parser<'_> {
    pub(super) fn enter_namespace(&mut self, name: Vec<u8>) -> Result<()> {
        if !is_name(&name) || name.contains(&b':') {
            return Err(self.error(format_args!(
                "namespace name `{}' must meet identifier naming rules",
                shown(&name)
            )));
        }
        self.check_namespace(&name)?;
        self.namespace = (name != b"awk").then_some(name);
        Ok(())
    }

    fn check_namespace(&self, name: &[u8]) -> Result<()> {
        if is_reserved(name, self.mode) {
            return Err(self.error(format_args!(
                "using reserved identifier `{}' as a namespace is not allowed",
                shown(name)
            )));
        }
        Ok(())
    }

    /// The name of a variable or a function, with its namespace.
    pub(super) fn resolve(&mut self, word: &[u8]) -> Result<Name> {
        if let Some((namespace, rest)) = word.split_once_str("::") {
            self.check_namespace(namespace)?;
            let is_standard =
                Builtin::find(rest, self.mode).is_some_and(|found| !found.is_extension);
            if is_standard || Keyword::find(rest, self.mode).is_some() {
                return Err(self.error(format_args!(
                    "using reserved identifier `{}' as second component of a qualified name is not allowed",
                    shown(rest)
                )));
            }
            return self.tree.intern(without_default_namespace(word));
        }
        match &self.namespace {
            // Names in capitals are the same in every namespace.
            Some(namespace)
                if !self.is_parameter(word) && !word.iter().all(u8::is_ascii_uppercase) =>
            {
                self.tree.intern(&[namespace, &b"::"[..], word].concat())
            }
            _ => self.tree.intern(word),
        }
    }

    fn is_parameter(&self, word: &[u8]) -> bool {
        let index = self.tree.names.get_index_of(word);
        index.is_some_and(|index| self.parameters.contains(&Name(index as u32)))
    }

    pub(super) fn builtin_named(&self, word: &[u8]) -> Option<&'static Signature> {
        let plain = without_default_namespace(word);
        let signature = Builtin::find(plain, self.mode)?;
        let is_meant = if plain.len() < word.len() {
            signature.is_extension
        } else {
            !signature.is_extension || (self.namespace.is_none() && !self.is_parameter(word))
        };
        is_meant.then_some(signature)
    }
}
