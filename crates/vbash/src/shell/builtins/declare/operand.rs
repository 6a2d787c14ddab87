//! Reads the operands of `declare` and its kin.

use bstr::ByteSlice;

use crate::shell::{
    Flag, Outcome, Shell, builtins::invalid_identifier, exec::ArrayArgument,
    variables::split_reference,
};
use crate::syntax::parse;
use crate::text::{self, Name, Text};

/// One operand: `name`, `name[subscript]=value`, `name+=( ... )` and so on.
pub(in crate::shell::builtins) struct Operand<'a> {
    pub name: Name,
    pub subscript: Option<&'a [u8]>,
    /// Whether the subscript is a key that must not be expanded again.
    pub has_literal_key: bool,
    pub append: bool,
    pub value: Option<Text>,
    pub array: Option<ArrayArgument>,
}

impl<'a> Operand<'a> {
    fn parse(shell: &Shell, text: &'a Text, array: Option<ArrayArgument>) -> Outcome<Self> {
        if let Some(operand) = Self::with_literal_key(shell, text)? {
            return Ok(operand);
        }
        let operator = parse::assignment_operator(text);
        let target = &text[..operator
            .as_ref()
            .map_or(text.len(), |operator| operator.start)];
        let (name, subscript) = split_reference(target).ok_or_else(|| invalid_identifier(text))?;
        Ok(Self {
            name: Name::new(name)?,
            subscript,
            has_literal_key: false,
            append: operator.as_ref().is_some_and(|operator| operator.len() > 1)
                || array.as_ref().is_some_and(|array| array.append),
            value: operator
                .map(|operator| Text::new(&text[operator.end..]))
                .transpose()?,
            array,
        })
    }

    /// `name[key]=value` under `assoc_expand_once`, where the key ends at the first bracket.
    fn with_literal_key(shell: &Shell, text: &'a Text) -> Outcome<Option<Self>> {
        let name = text::leading_identifier(text);
        if !shell.is_on(Flag::AssocExpandOnce)
            || !shell.is_written_element(text)
            || !shell.is_associative(name)
        {
            return Ok(None);
        }
        let invalid = || invalid_identifier(text);
        let (key, rest) = text[name.len() + 1..]
            .split_once_str("]")
            .ok_or_else(invalid)?;
        let value = rest
            .strip_prefix(b"=")
            .or(rest.strip_prefix(b"+="))
            .ok_or_else(invalid)?;
        Ok(Some(Self {
            name: Name::new(name)?,
            subscript: Some(key),
            has_literal_key: true,
            append: rest.starts_with(b"+"),
            value: Some(Text::new(value)?),
            array: None,
        }))
    }

    pub fn assigns(&self) -> bool {
        self.value.is_some() || self.array.is_some()
    }
}

/// Applies `action` to each operand of `declare` or its kin.
pub(in crate::shell::builtins) fn for_each(
    shell: &mut Shell,
    builtin: &str,
    operands: &[Text],
    mut action: impl FnMut(&mut Shell, Operand) -> Outcome<()>,
) -> Outcome {
    let (mut arrays, mut left) = (
        std::mem::take(&mut shell.array_arguments)
            .into_iter()
            .peekable(),
        operands.len(),
    );
    shell.for_each_operand(builtin, operands, |shell, text| {
        left -= 1;
        let operand = Operand::parse(shell, text, arrays.next_if(|array| array.from_end == left))?;
        action(shell, operand).map(|()| 0)
    })
}
