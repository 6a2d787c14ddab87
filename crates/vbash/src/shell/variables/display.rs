//! Variables as commands that would set them again.

use vbash_kernel::Result;

use super::{Value, Variable};
use crate::shell::{Shell, expand::Quoting};
use crate::text::{Buffer, Text};

impl Shell<'_> {
    /// The variable with the value that it has at this moment.
    pub(in crate::shell) fn current(&mut self, variable: &Variable) -> Result<Variable> {
        let value = if let Value::Special(special) = variable.value {
            self.special_value(special)?
        } else {
            variable.value.clone()
        };
        Ok(Variable { value, ..*variable })
    }

    /// `declare -a name=([0]="value")`
    pub(in crate::shell) fn declaration(
        &mut self,
        name: &[u8],
        variable: &Variable,
    ) -> Result<Text> {
        let variable = self.current(variable)?;
        let letters = variable.letters();
        let mut line = Buffer::default();
        line.put(&[
            b"declare -",
            if letters.is_empty() { b"-" } else { &letters },
            b" ",
            name,
        ])?;
        if variable.is_assigned() {
            line.push(b'=')?;
            self.write_value(&variable.value, Quoting::Double, &mut line)?;
        }
        Text::from_buffer(line)
    }

    /// Writes a value as the right side of an assignment. A scalar is quoted as asked.
    pub(in crate::shell) fn write_value(
        &self,
        value: &Value,
        quoting: Quoting,
        output: &mut Buffer,
    ) -> Result<()> {
        if !value.is_array() {
            return self.quote(&value.scalar().unwrap_or_default(), quoting, output);
        }
        output.push(b'(')?;
        for (index, (key, element)) in value.entries()?.iter().enumerate() {
            output.extend(if index > 0 && !value.is_associative() {
                b" ["
            } else {
                b"["
            })?;
            self.quote(key, Quoting::Key, output)?;
            output.extend(b"]=")?;
            self.quote(element, Quoting::Double, output)?;
            output.extend(if value.is_associative() { b" " } else { b"" })?;
        }
        output.push(b')')
    }
}
