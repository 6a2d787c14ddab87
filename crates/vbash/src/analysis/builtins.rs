//! The builtins that run something, or change what a name means.

use super::{Analyzer, Visited, Word};
use crate::text::leading_identifier;

fn is_option(word: &Word) -> bool {
    word.known()
        .is_some_and(|text| text.starts_with(b"-") && text.len() > 1)
}

fn has_option(arguments: &[Word], letters: &[u8]) -> bool {
    let mut options = arguments
        .iter()
        .filter(|word| is_option(word))
        .filter_map(Word::known);
    options.any(|option| option.iter().any(|letter| letters.contains(letter)))
}

impl Analyzer<'_> {
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Word]) -> Visited {
        let (options, operands) =
            arguments.split_at(arguments.iter().take_while(|word| is_option(word)).count());
        let is_dynamic = |word: &Word| word.known().is_none();
        match name {
            "command" if has_option(options, b"vV") => Ok(()),
            "exec" if has_option(options, b"a") => {
                self.unknown("the command that exec renames".into())
            }
            "builtin" | "command" | "exec" => self.command(operands),
            "eval" => {
                let words = arguments
                    .iter()
                    .skip_while(|word| word.known() == Some(b"--"));
                let text = words
                    .map(Word::known)
                    .collect::<Option<Vec<_>>>()
                    .map(|words| words.join(&b' '));
                self.nested_script(name, text.as_deref())
            }
            "trap" => match operands {
                [action, _, ..] if action.known() != Some(b"-") => {
                    self.nested_script(name, action.known())
                }
                [only] if is_dynamic(only) => self.nested_script(name, None),
                _ => Ok(()),
            },
            "." | "source" => self.nested_script(name, None),
            "alias" | "hash" | "enable" if !operands.is_empty() => {
                self.unknown(format!("what the names mean that {name} changes"))
            }
            "history" if has_option(options, b"aw") || arguments.iter().any(is_dynamic) => {
                self.unknown("the file that history writes".into())
            }
            "fc" => self.nested_script(name, None),
            "compgen" | "let" => self.value_as_code(),
            "jobs" | "mapfile" | "readarray" if has_option(arguments, b"xC") => {
                self.nested_script(name, None)
            }
            "declare" | "typeset" | "local" if has_option(options, b"in") => self.value_as_code(),
            "declare" | "typeset" | "local" | "export" | "readonly" | "read" | "mapfile"
            | "readarray" | "unset" => operands
                .iter()
                .try_for_each(|operand| self.assigned(operand)),
            "getopts" => operands
                .iter()
                .take(2)
                .skip(1)
                .try_for_each(|operand| self.assigned(operand)),
            "printf" if has_option(options, b"v") || arguments.first().is_some_and(is_dynamic) => {
                match options {
                    [option] if option.known() == Some(b"-v") => operands
                        .iter()
                        .take(1)
                        .try_for_each(|name| self.assigned(name)),
                    _ => self.value_as_code(),
                }
            }
            "wait" if has_option(options, b"p") => self.value_as_code(),
            "test" | "[" => {
                let mut pairs = arguments
                    .windows(2)
                    .filter(|pair| pair[0].known() == Some(b"-v"));
                pairs.try_for_each(|pair| self.variable_operand(&pair[1]).map(drop))
            }
            _ => Ok(()),
        }
    }

    fn assigned(&mut self, operand: &Word) -> Visited {
        let name = self.variable_operand(operand)?;
        self.variable(name)
    }

    /// The variable that an operand names. Bash evaluates a subscript there.
    pub(super) fn variable_operand<'a>(
        &mut self,
        operand: &'a Word,
    ) -> vbash_kernel::Result<&'a [u8]> {
        let (Word::Known(text) | Word::Unknown(text)) = operand;
        let name = leading_identifier(text);
        let is_plain = match (operand, &text[name.len()..]) {
            // A quoted list is parsed again where the variable is an array.
            (Word::Known(_), rest) => !rest.contains(&b'[') && !rest.starts_with(b"=("),
            (Word::Unknown(_), rest) => {
                !name.is_empty() && (rest.starts_with(b"=") || rest.starts_with(b"+="))
            }
        };
        if !is_plain {
            self.value_as_code()?;
        }
        Ok(name)
    }
}
