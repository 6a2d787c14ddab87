//! History expansion, as in `!!`, `!ls:$:h` and `^old^new`, for `history -p`.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};

use super::History;
use crate::shell::Words;
use crate::text::{Buffer, Text, parse_integer};

/// What ends the text of an event such as `!make`.
const EVENT_ENDS: &[u8] = b" \t\n:^$*%-;&|()<>\"'";
const OPERATORS: &[u8] = b";&|()<>";

fn failure() -> Error {
    Error::new("history expansion failed")
}

struct Expansion<'a> {
    history: &'a History,
    rest: &'a [u8],
    expanded: Buffer,
    /// What the last `!?text?` looked for.
    searched: &'a [u8],
    /// The last `s/old/new/`.
    substitution: Option<(Text, Text)>,
}

impl History {
    pub fn expand(&self, line: &[u8]) -> Result<Text> {
        let prefix: &[u8] = if line.starts_with(b"^") { b"!!:s" } else { b"" };
        let line = Text::concat(&[prefix, line])?;
        let expansion = Expansion {
            history: self,
            rest: &line,
            expanded: Buffer::default(),
            searched: b"",
            substitution: None,
        };
        expansion.run()
    }
}

impl<'a> Expansion<'a> {
    fn run(mut self) -> Result<Text> {
        let mut quote = None;
        while let Some(&byte) = self.rest.split_off_first() {
            tick()?;
            match (byte, self.rest.first()) {
                (b'\\', Some(&next)) if quote != Some(b'\'') => {
                    self.rest = &self.rest[1..];
                    self.expanded.extend(&[byte, next])?;
                    continue;
                }
                (b'!', Some(next)) if quote != Some(b'\'') && !b" \t\n=(\"".contains(next) => {
                    let text = self.reference()?;
                    self.expanded.extend(&text)?;
                    continue;
                }
                (b'\'' | b'"', _) if quote.is_none() => quote = Some(byte),
                _ if quote == Some(byte) => quote = None,
                _ => {}
            }
            self.expanded.push(byte)?;
        }
        Text::from_buffer(self.expanded)
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.rest.first() == Some(&byte);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn take_while(&mut self, accept: impl Fn(&u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|byte| accept(byte)).count();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn number(&mut self) -> Option<usize> {
        usize::try_from(parse_integer(self.take_while(u8::is_ascii_digit))?).ok()
    }

    /// All that follows a `!`: an event, perhaps some of its words, and modifiers.
    fn reference(&mut self) -> Result<Text> {
        let mut text = if self.eat(b'#') {
            Text::new(&self.expanded)?
        } else {
            self.event().ok_or_else(failure)?
        };
        match self.rest {
            [b':', b'0'..=b'9' | b'^' | b'$' | b'*' | b'%' | b'-', ..] => {
                self.eat(b':');
                text = self.select_words(&text)?;
            }
            [b'^' | b'$' | b'*' | b'%' | b'-', ..] => text = self.select_words(&text)?,
            _ => {}
        }
        while self.eat(b':') {
            tick()?;
            text = self.modify(&text)?;
        }
        Ok(text)
    }

    fn event(&mut self) -> Option<Text> {
        let entries = self.history.earlier();
        let mut newest_first = entries.iter().rev();
        let entry = match self.rest {
            [b'!' | b':' | b'^' | b'$' | b'*' | b'%', ..] => {
                self.eat(b'!');
                newest_first.next()
            }
            [b'-', b'0'..=b'9', ..] => {
                self.eat(b'-');
                newest_first.nth(self.number()?.checked_sub(1)?)
            }
            [b'0'..=b'9', ..] => entries.get(self.history.index_of(self.number()? as i64)?),
            [b'?', ..] => {
                self.eat(b'?');
                self.searched = self.take_while(|&byte| byte != b'?');
                self.eat(b'?');
                newest_first.find(|entry| entry.text.contains_str(self.searched))
            }
            _ => {
                let prefix = self.take_while(|byte| !EVENT_ENDS.contains(byte));
                newest_first.find(|entry| entry.text.starts_with(prefix))
            }
        };
        Some(entry?.text.clone())
    }

    fn word_position(&mut self, words: &[Text]) -> Option<usize> {
        if self.eat(b'^') {
            Some(1)
        } else if self.eat(b'$') {
            words.len().checked_sub(1)
        } else if self.eat(b'%') {
            words
                .iter()
                .rposition(|word| word.contains_str(self.searched))
        } else {
            self.number()
        }
    }

    fn select_words(&mut self, line: &[u8]) -> Result<Text> {
        let words = split_words(line)?;
        if self.eat(b'*') {
            return Text::join(words.iter().skip(1), b" ");
        }
        let first = self.word_position(&words).unwrap_or(0);
        let end = if self.eat(b'*') {
            words.len()
        } else if self.eat(b'-') {
            // Without an end, the range stops before the last word.
            let last = self.word_position(&words);
            last.map_or(words.len().saturating_sub(1), |last| last + 1)
        } else {
            first + 1
        };
        Text::join(words.get(first..end).ok_or_else(failure)?, b" ")
    }

    fn modify(&mut self, text: &[u8]) -> Result<Text> {
        let is_global = self.eat(b'g') || self.eat(b'a');
        let is_for_each_word = self.eat(b'G');
        let slash = text.rfind_byte(b'/');
        let dot = text.rfind_byte(b'.');
        match self.rest.split_off_first().ok_or_else(failure)? {
            b'h' => Text::new(&text[..slash.unwrap_or(text.len())]),
            b't' => Text::new(&text[slash.map_or(0, |slash| slash + 1)..]),
            b'r' => Text::new(&text[..dot.unwrap_or(text.len())]),
            b'e' => Text::new(&text[dot.unwrap_or(0)..]),
            b'p' => Text::new(text),
            b'q' => quote(text),
            b'x' => map_words(text, quote),
            letter @ (b's' | b'&') => {
                if *letter == b's' {
                    self.read_substitution()?;
                }
                let (old, new) = self.substitution.as_ref().ok_or_else(failure)?;
                if old.is_empty() || !text.contains_str(old) {
                    return Err(failure());
                }
                let pieces = if is_global { usize::MAX } else { 2 };
                let replace = |text: &[u8]| Text::join(text.splitn_str(pieces, old), new);
                if is_for_each_word {
                    map_words(text, replace)
                } else {
                    replace(text)
                }
            }
            _ => Err(failure()),
        }
    }

    fn read_substitution(&mut self) -> Result<()> {
        let delimiter = *self.rest.split_off_first().ok_or_else(failure)?;
        let mut old = self.read_part(delimiter, b"&")?;
        if old.is_empty() {
            old = match self.substitution.take() {
                Some((old, _)) => old,
                None => Text::new(self.searched)?,
            };
        }
        let new = self.read_part(delimiter, &old)?;
        self.substitution = Some((old, new));
        Ok(())
    }

    /// Reads up to the delimiter, with `ampersand` in the place of each `&`.
    fn read_part(&mut self, delimiter: u8, ampersand: &[u8]) -> Result<Text> {
        let mut part = Buffer::default();
        while let Some(&byte) = self.rest.split_off_first() {
            tick()?;
            match byte {
                _ if byte == delimiter => break,
                b'\\' if self.eat(delimiter) => part.push(delimiter)?,
                b'\\' if self.eat(b'&') => part.push(b'&')?,
                b'&' => part.extend(ampersand)?,
                _ => part.push(byte)?,
            }
        }
        Text::from_buffer(part)
    }
}

fn quote(text: &[u8]) -> Result<Text> {
    let inner = Text::join(text.split_str("'"), br"'\''")?;
    Text::concat(&[b"'", &inner, b"'"])
}

fn map_words(text: &[u8], change: impl Fn(&[u8]) -> Result<Text>) -> Result<Text> {
    let mut words = Words::default();
    for word in text.split_str(" ") {
        tick()?;
        words.push(change(word)?)?;
    }
    Text::join(words.iter(), b" ")
}

/// A command's words with their quotes. An operator is a word too.
fn split_words(mut line: &[u8]) -> Result<Words> {
    let mut words = Words::default();
    loop {
        tick()?;
        line = line.trim_ascii_start();
        let length = match line {
            [] => return Ok(words),
            [first, second, ..] if first == second && b";&|<>".contains(first) => 2,
            [first, ..] if OPERATORS.contains(first) => 1,
            _ => word_length(line),
        };
        words.push(Text::new(&line[..length])?)?;
        line = &line[length..];
    }
}

fn word_length(line: &[u8]) -> usize {
    let mut closing = None;
    let mut previous = 0;
    for (index, &byte) in line.iter().enumerate() {
        let before = std::mem::replace(&mut previous, byte);
        match (closing, byte) {
            _ if before == b'\\' && closing != Some(b'\'') => previous = 0,
            (Some(awaited), _) if byte == awaited => closing = None,
            (Some(_), _) => {}
            (None, b'\'' | b'"' | b'`') => closing = Some(byte),
            (None, b'(') if before == b'$' => closing = Some(b')'),
            _ if byte.is_ascii_whitespace() || OPERATORS.contains(&byte) => return index,
            _ => {}
        }
    }
    line.len()
}
