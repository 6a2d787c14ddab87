//! What follows a command's letter: patterns, replacements, texts and file names.

use hashbrown::HashMap;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{self, Options, Syntax};

use super::Parser;
use crate::sed::IO_FAILED;
use crate::sed::escapes::{self, Backslashes};
use crate::sed::output::Destination;
use crate::sed::program::{Case, Pattern, Piece, Substitution, Transliteration};
use crate::sed::substitute::characters;

/// The `I` and `M` after a pattern.
#[derive(Default, PartialEq)]
struct Modifiers {
    ignores_case: bool,
    is_multiline: bool,
}

impl Parser<'_> {
    fn delimiter(&mut self, unterminated: &str) -> Result<u8> {
        match self.scanner.next() {
            Some(0x80..) if self.cx.is_utf8() => Err(Error::new(
                "delimiter character is not a single-byte character",
            )),
            delimiter => delimiter.ok_or_else(|| Error::new(unterminated)),
        }
    }

    /// The two parts of `s` or `y`.
    fn two_parts(
        &mut self,
        starts_with_pattern: bool,
        unterminated: &str,
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        let delimiter = self.delimiter(unterminated)?;
        let mut part = |is_pattern| {
            self.scanner
                .delimited(delimiter, is_pattern)?
                .ok_or_else(|| Error::new(unterminated))
        };
        Ok((part(starts_with_pattern)?, part(false)?))
    }

    pub(super) fn address_pattern(&mut self) -> Result<Pattern> {
        const UNTERMINATED: &str = "unterminated address regex";
        let delimiter = self.delimiter(UNTERMINATED)?;
        let text = self
            .scanner
            .delimited(delimiter, true)?
            .ok_or_else(|| Error::new(UNTERMINATED))?;
        let mut modifiers = Modifiers::default();
        while !self.settings.is_posix {
            tick()?;
            if self.scanner.eat_after_blanks(b'I') {
                modifiers.ignores_case = true;
            } else if self.scanner.eat(b'M') {
                modifiers.is_multiline = true;
            } else {
                break;
            }
        }
        self.compile(&text, modifiers)
    }

    fn compile(&self, text: &[u8], modifiers: Modifiers) -> Result<Pattern> {
        if text.is_empty() {
            let is_plain = modifiers == Modifiers::default();
            return if is_plain {
                Ok(None)
            } else {
                Err(Error::new("cannot specify modifiers on empty regexp"))
            };
        }
        let syntax = if self.settings.is_extended {
            Syntax::SedExtended
        } else {
            Syntax::Basic
        };
        let options = Options {
            ignore_case: modifiers.ignores_case,
            multiline: modifiers.is_multiline,
            dot_all: !modifiers.is_multiline,
            line_terminator: self.settings.terminator(),
            posix_only: self.settings.is_posix,
            refuses_bare_class: !self.settings.is_posixly_correct,
            forgives_parenthesis: self.settings.is_strict(),
            ..Options::new(syntax, self.cx.is_utf8())
        };
        let text = if self.settings.is_strict() {
            escapes::expand_outside_brackets(text)?
        } else {
            escapes::expand(text, Backslashes::Kept)?
        };
        match regex::compile(self.cx, &text, options) {
            // This one message names no place in the script.
            Err(error) if error.to_string() == regex::BARE_CLASS => {
                Err(error.with_status(IO_FAILED))
            }
            compiled => compiled.map(Some),
        }
    }

    pub(super) fn substitution(&mut self) -> Result<Substitution> {
        let (pattern, replacement) = self.two_parts(true, "unterminated `s' command")?;
        let mut substitution = Substitution {
            replacement: self.replacement(&replacement)?,
            ..Substitution::default()
        };
        let modifiers = self.substitution_flags(&mut substitution)?;
        substitution.pattern = self.compile(&pattern, modifiers)?;
        let group_count = substitution
            .pattern
            .as_ref()
            .map_or(usize::MAX, |regex| regex.group_count());
        let groups = substitution
            .replacement
            .iter()
            .filter_map(|piece| match piece {
                Piece::Group(group) => Some(*group),
                _ => None,
            });
        match groups
            .max()
            .filter(|&group| group > group_count && !self.settings.is_strict())
        {
            Some(group) => Err(Error::new(format_args!(
                "invalid reference \\{group} on `s' command's RHS"
            ))),
            None => Ok(substitution),
        }
    }

    fn substitution_flags(&mut self, flags: &mut Substitution) -> Result<Modifiers> {
        let multiple = |kind: &str| {
            Err(Error::new(format_args!(
                "multiple {kind} options to `s' command"
            )))
        };
        let mut modifiers = Modifiers::default();
        loop {
            tick()?;
            if let Some(number) = self.scanner.number() {
                match flags.occurrence.replace(number) {
                    Some(_) => return multiple("number"),
                    None if number == 0 => {
                        return Err(Error::new("number option to `s' command may not be zero"));
                    }
                    None => continue,
                }
            }
            if matches!(self.scanner.peek(), Some(b'}' | b'#')) {
                return Ok(modifiers);
            }
            match self.scanner.next() {
                None | Some(b'\n' | b';') => return Ok(modifiers),
                Some(b'\r') if self.scanner.eat(b'\n') => return Ok(modifiers),
                Some(b'g') if flags.is_global => return multiple("`g'"),
                Some(b'g') => flags.is_global = true,
                Some(b'p') if flags.prints || flags.prints_before_executing => {
                    return multiple("`p'");
                }
                Some(b'p') => flags.prints = true,
                Some(b'w') => {
                    return self
                        .output_file()
                        .map(|output| flags.output = Some(output))
                        .map(|()| modifiers);
                }
                Some(b'i' | b'I') if !self.settings.is_posix => modifiers.ignores_case = true,
                Some(b'm' | b'M') if !self.settings.is_posix => modifiers.is_multiline = true,
                Some(b'e') if !self.settings.is_posix => {
                    self.check_not_sandboxed()?;
                    flags.executes = true;
                    flags.prints_before_executing |= std::mem::take(&mut flags.prints);
                }
                Some(_) => return Err(Error::new("unknown option to `s'")),
            }
        }
    }

    fn replacement(&mut self, mut text: &[u8]) -> Result<Vec<Piece>> {
        let mut pieces = Buffer::new();
        while let [first, rest @ ..] = text {
            tick()?;
            let piece;
            (piece, text) = match (first, rest) {
                (b'&', _) => (Piece::Group(0), rest),
                (b'\\', [letter, after @ ..]) => match escapes::byte_escape(rest)? {
                    Some((byte, after)) => (Piece::Text(vec![byte]), after),
                    None => (self.escaped_piece(*letter), after),
                },
                _ => (Piece::Text(vec![*first]), rest),
            };
            match (pieces.last_mut(), piece) {
                (Some(Piece::Text(earlier)), Piece::Text(more)) => earlier.extend(more),
                (_, piece) => pieces.push(piece)?,
            }
        }
        let (pieces, lease) = pieces.into_parts();
        self.script.program.commands.hold(lease);
        Ok(pieces)
    }

    fn escaped_piece(&self, letter: u8) -> Piece {
        match letter {
            b'0'..=b'9' => Piece::Group(usize::from(letter - b'0')),
            _ if self.settings.is_posix => Piece::Text(vec![letter]),
            b'U' => Piece::CaseOfRest(Some(Case::Upper)),
            b'L' => Piece::CaseOfRest(Some(Case::Lower)),
            b'E' => Piece::CaseOfRest(None),
            b'u' => Piece::CaseOfNext(Case::Upper),
            b'l' => Piece::CaseOfNext(Case::Lower),
            _ => Piece::Text(vec![letter]),
        }
    }

    pub(super) fn transliteration(&mut self) -> Result<Transliteration> {
        let (from, to) = self.two_parts(false, "unterminated `y' command")?;
        let (from, to) = (
            escapes::expand(&from, Backslashes::Dropped)?,
            escapes::expand(&to, Backslashes::Dropped)?,
        );
        let is_wide = self.cx.is_utf8() && !(from.is_ascii() && to.is_ascii());
        if characters(&from, is_wide).count() != characters(&to, is_wide).count() {
            return Err(Error::new("strings for `y' command are different lengths"));
        }
        let size = if is_wide {
            from.len() * 4 * size_of::<Vec<u8>>()
        } else {
            0
        };
        self.script
            .program
            .commands
            .hold(Lease::new(size + size_of::<Transliteration>())?);
        if is_wide {
            let mut table = HashMap::new();
            for (old, new) in characters(&from, true).zip(characters(&to, true)) {
                tick()?;
                table.entry(old.to_vec()).or_insert_with(|| new.to_vec());
            }
            return Ok(Transliteration::Characters(table));
        }
        let mut table = std::array::from_fn(|byte| byte as u8);
        from.iter()
            .zip(&to)
            .rev()
            .for_each(|(&old, &new)| table[usize::from(old)] = new);
        Ok(Transliteration::Bytes(table))
    }

    /// The text of `a`, `i` or `c`. Each of its lines ends with a newline.
    pub(super) fn text(&mut self) -> Result<Vec<u8>> {
        const EXPECTED: &str = "expected \\ after `a', `c' or `i'";
        if self.scanner.eat_after_blanks(b'\\') {
            if !self.scanner.eat(b'\n') && self.scanner.rest().is_empty() {
                self.script.has_open_text = true;
                return Ok(Vec::new());
            }
        } else if self.scanner.rest().is_empty() || self.settings.is_posix {
            return Err(self.scanner.reject_next(EXPECTED));
        }
        self.text_lines()
    }

    pub(super) fn text_lines(&mut self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.script.has_open_text = false;
        while let Some(byte) = self.scanner.next().filter(|&byte| byte != b'\n') {
            tick()?;
            match (byte == b'\\').then(|| self.scanner.next()) {
                None => text.push(byte),
                Some(Some(escaped)) => text.extend([byte, escaped]),
                Some(None) => self.script.has_open_text = true,
            }
        }
        text.push(b'\n');
        escapes::expand(&text, Backslashes::Dropped)
    }

    pub(super) fn shell_command(&mut self) -> Result<Vec<u8>> {
        self.check_not_sandboxed()?;
        self.scanner.skip_blanks();
        if matches!(self.scanner.peek(), None | Some(b'\n')) {
            Ok(Vec::new())
        } else {
            self.text()
        }
    }

    fn check_not_sandboxed(&self) -> Result<()> {
        if self.settings.is_sandboxed {
            Err(Error::new("e/r/w commands disabled in sandbox mode"))
        } else {
            Ok(())
        }
    }

    pub(super) fn file_name(&mut self) -> Result<Vec<u8>> {
        self.check_not_sandboxed()?;
        match self.scanner.rest_of_line() {
            [] => Err(Error::new("missing filename in r/R/w/W commands")),
            name => Ok(name.to_vec()),
        }
    }

    pub(super) fn input_file(&mut self) -> Result<usize> {
        let name = self.file_name()?;
        let inputs = &mut self.script.program.inputs;
        tick_bytes(inputs.len())?;
        Ok(inputs
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| {
                inputs.push(name);
                inputs.len() - 1
            }))
    }

    pub(super) fn output_file(&mut self) -> Result<usize> {
        let name = self.file_name()?;
        let outputs = &mut self.script.program.outputs;
        tick_bytes(outputs.len())?;
        if let Some(index) = outputs.iter().position(|(known, _)| *known == name) {
            return Ok(index);
        }
        let output = match &name[..] {
            b"/dev/stdout" => self.cx.out.clone(),
            b"/dev/stderr" => Output::for_fd(self.cx, 2),
            _ => {
                let file = self
                    .cx
                    .open(&name, Open::TRUNCATE)
                    .context(|| format!("couldn't open file {}", name.as_bstr()));
                Output::new(file.map_err(|error| error.with_status(IO_FAILED))?)
            }
        };
        outputs.push((
            name,
            Destination::new(output, self.settings.terminator(), true),
        ));
        Ok(outputs.len() - 1)
    }
}
