//! A secret header as a flag or a policy file spells it.

use std::env::{self, VarError};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::SecretHeader;
use crate::{Error, HostPattern, Result};

/// `HOST[:PORT] NAME: TEXT`, where `${VAR}` in the text stands for the host's variable.
///
/// Neither `Debug` nor an error shows the text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SecretTemplate {
    host: HostPattern,
    name: String,
    text: String,
}

impl SecretTemplate {
    /// The host that it is for.
    pub fn host(&self) -> &HostPattern {
        &self.host
    }

    /// The header, with the values that this process's variables have now.
    pub fn resolve(&self) -> Result<SecretHeader> {
        let mut value = String::new();
        let mut variables = Vec::new();
        let mut rest = self.text.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            let reference = after.split_once('}').filter(|(name, _)| is_variable(name));
            let Some((variable, after)) = reference else {
                return Err(self.invalid("has a `${` that is not of the form ${NAME}"));
            };
            value += before;
            value += &self.value_of(variable)?;
            variables.push(variable);
            rest = after;
        }
        value += rest;

        let mut header = SecretHeader::new(&self.host.to_string(), &self.name, &value)?;
        for variable in variables {
            header = header.withholding(variable);
        }
        Ok(header)
    }

    fn value_of(&self, variable: &str) -> Result<String> {
        let problem = match env::var(variable) {
            Ok(value) if value.is_empty() => "is empty",
            Ok(value) if value.contains(['\r', '\n']) => "holds a line break",
            Ok(value) => return Ok(value),
            Err(VarError::NotPresent) => "is not set",
            Err(VarError::NotUnicode(_)) => "is not UTF-8",
        };
        Err(self.invalid(&format!("needs the variable {variable}, which {problem}")))
    }

    fn invalid(&self, problem: &str) -> Error {
        let Self { host, name, .. } = self;
        Error::InvalidPolicy(format!("the secret header {name} for {host} {problem}"))
    }
}

fn is_variable(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    !name.is_empty() && name.bytes().all(is_allowed)
}

impl FromStr for SecretTemplate {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let malformed = |problem: &str| {
            let form = "write it as `HOST[:PORT] NAME: TEXT`";
            Error::InvalidPolicy(format!("a secret header {problem}: {form}"))
        };
        let Some((host, header)) = written.trim_start().split_once([' ', '\t']) else {
            return Err(malformed("lacks a part"));
        };
        // The pattern's own error would quote it, and it may be a misplaced token.
        let Ok(pattern) = host.parse::<HostPattern>() else {
            return Err(malformed("must start with a host, with no scheme or path"));
        };
        let Some((name, text)) = header.split_once(':') else {
            return Err(malformed("has no colon after its name"));
        };
        let name = name.trim_start();
        let text = text.trim_matches([' ', '\t']);
        if text.is_empty() {
            return Err(malformed("has no text"));
        }
        SecretHeader::new(host, name, text)?;
        Ok(Self {
            host: pattern,
            name: name.into(),
            text: text.into(),
        })
    }
}

impl TryFrom<String> for SecretTemplate {
    type Error = Error;

    fn try_from(written: String) -> Result<Self> {
        written.parse()
    }
}

impl From<SecretTemplate> for String {
    fn from(template: SecretTemplate) -> Self {
        format!("{} {}: {}", template.host, template.name, template.text)
    }
}

impl fmt::Debug for SecretTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretTemplate({} for {})", self.name, self.host)
    }
}
