//! `${name@operator}`.

use vbash_kernel::Result;

use super::{Quoting, decode_ansi_c, parameter::Found};
use crate::shell::{
    Outcome, Shell, Words,
    variables::{Place, Reach, Value},
};
use crate::syntax::tree::Transform;
use crate::text::Text;

impl Shell<'_> {
    pub(super) fn transform(
        &mut self,
        transform: Transform,
        found: Found,
        place: Option<Place>,
        label: &Text,
    ) -> Outcome<Found> {
        let place = place
            .map(|place| self.follow_leniently(&place.name, Reach::Visible))
            .transpose()?
            .filter(|(place, subscript)| subscript.is_none() && !self.is_reference_at(place))
            .map(|(place, _)| place);
        let variable = place
            .as_ref()
            .and_then(|place| Some((&place.name, self.variable_at(place)?.clone())));
        let whole_array = variable
            .as_ref()
            .filter(|(_, variable)| variable.value.is_array());
        // A scalar that has been declared still has its attributes, although `[@]` finds no element in it.
        let is_declared = variable.as_ref().is_some_and(|(_, variable)| {
            matches!(variable.value, Value::Unset) && !variable.letters().is_empty()
        });
        let found =
            if is_declared && matches!(transform, Transform::Attributes | Transform::Declaration) {
                Found::Nothing
            } else {
                found
            };
        match (transform, found, whole_array) {
            (Transform::Unknown(_), Found::Nothing, _) => Ok(Found::Nothing),
            (Transform::Unknown(letter), ..) => Err(self.fatal(format_args!(
                "${{{label}@{}}}: bad substitution",
                letter.map(char::from).map(String::from).unwrap_or_default()
            ))),
            (Transform::Unescape, found, _) => {
                found.map(|text| Ok(decode_ansi_c(text, self.is_utf8())?))
            }
            (Transform::Prompt, found, _) => found.map(|text| self.expand_prompt(text)),
            (Transform::Attributes, Found::List(list, spread), None) if list.is_empty() => {
                Ok(Found::List(list, spread))
            }
            (Transform::Attributes, found, _) => {
                let letters = Text::new(
                    &variable
                        .as_ref()
                        .map(|(_, variable)| variable.letters())
                        .unwrap_or_default(),
                )?;
                let is_absent = matches!(&found, Found::Nothing)
                    || variable.is_some_and(|(_, variable)| !variable.is_assigned());
                if is_absent {
                    Ok(Found::One(letters))
                } else {
                    found.map(|_| Ok(letters.clone()))
                }
            }
            (Transform::Declaration, Found::List(_, spread), Some((name, variable))) => {
                let declaration = self.declaration(name, variable)?;
                let words: Result<Vec<_>> = declaration
                    .splitn(3, |&byte| byte == b' ')
                    .map(Text::new)
                    .collect();
                Ok(Found::List(Words::collect(words?)?, spread))
            }
            (Transform::Declaration, Found::List(list, spread), None)
                if place.is_none() && !list.is_empty() =>
            {
                let mut words = Words::copy_of(&[Text::short(b"set"), Text::short(b"--")])?;
                list.iter().try_for_each(|argument| {
                    words.push(self.quoted(argument, Quoting::Reusable)?)
                })?;
                Ok(Found::List(words, spread))
            }
            (Transform::Declaration, found, _) => {
                let Some((name, variable)) = variable else {
                    return Ok(Found::Nothing);
                };
                let letters = variable.letters();
                let head = if letters.is_empty() {
                    name.text().clone()
                } else {
                    Text::concat(&[b"declare -", &letters, b" ", name])?
                };
                match found {
                    Found::Nothing if !letters.is_empty() => Ok(Found::One(head)),
                    found => found.map(|text| {
                        Ok(Text::concat(&[
                            &head,
                            b"=",
                            &self.quoted(text, Quoting::Reusable)?,
                        ])?)
                    }),
                }
            }
            (
                Transform::Pairs | Transform::QuotedPairs,
                Found::List(_, spread),
                Some((name, _)),
            ) => {
                let (array, mut words) = (self.whole_value(name)?, Words::default());
                for (key, value) in array.entries()?.drain(..) {
                    let pair = if transform == Transform::Pairs {
                        [key, value]
                    } else {
                        [
                            self.quoted(&key, Quoting::Key)?,
                            self.quoted(&value, Quoting::Double)?,
                        ]
                    };
                    words.extend(&pair)?;
                }
                if transform == Transform::Pairs || words.is_empty() {
                    return Ok(Found::List(words, spread));
                }
                Ok(Found::One(Text::join(
                    words
                        .iter()
                        .chain(array.is_associative().then_some(&Text::EMPTY)),
                    b" ",
                )?))
            }
            (_, found, _) => found.map(|text| Ok(self.quoted(text, Quoting::Reusable)?)),
        }
    }
}
