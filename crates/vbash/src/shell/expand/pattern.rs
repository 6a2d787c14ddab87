//! Compiles patterns once: into the tree if they hold no expansion, and into a small cache if they do.

use std::ops::Deref;
use std::rc::Rc;

use vbash_kernel::Result;
use vbash_toolkit::glob::{Options, Pattern};

use super::{Purpose, Within};
use crate::shell::{Flag, Outcome, Shell};
use crate::syntax::tree::PatternWord;
use crate::text::{Charge, Name, NameMap, Text};

/// A longer pattern is compiled each time, so that its memory is given back.
const MAX_KEPT_LENGTH: usize = 128;
const MAX_CACHED: usize = 64;
/// What one byte of a pattern can compile to.
const NODE_BYTES: usize = 64;

/// What a pattern is for, which decides the options that bear on it.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum Matching {
    /// `${name#pattern}` and the like, where letter case always matters.
    Strip,
    /// `case` and `${name/pattern}`.
    Case,
    /// `[[ ]]`, where extended patterns are always on.
    Test,
    FileName,
    /// `GLOBIGNORE`
    Path,
}

pub(crate) struct CompiledPattern {
    pattern: Pattern,
    options: Options,
    text: Text,
    _charge: Charge,
}

impl CompiledPattern {
    fn new(text: Text, options: Options) -> Result<Self> {
        let charge = Charge::new(
            text.len()
                .saturating_sub(MAX_KEPT_LENGTH)
                .saturating_mul(NODE_BYTES),
        )?;
        Ok(Self {
            pattern: Pattern::new(&text, options)?,
            options,
            text,
            _charge: charge,
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_utf8(&self) -> bool {
        self.options.utf8
    }
}

impl Deref for CompiledPattern {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        &self.pattern
    }
}

pub(in crate::shell) enum HeldPattern<'a> {
    InTree(&'a CompiledPattern),
    Cached(Rc<CompiledPattern>),
}

impl Deref for HeldPattern<'_> {
    type Target = CompiledPattern;

    fn deref(&self) -> &CompiledPattern {
        match self {
            Self::InTree(pattern) => pattern,
            Self::Cached(pattern) => pattern,
        }
    }
}

impl Shell<'_> {
    fn pattern_options(&self, matching: Matching) -> Options {
        Options {
            utf8: self.is_utf8(),
            extglob: matching == Matching::Test || self.is_on(Flag::Extglob),
            ignore_case: match matching {
                Matching::Strip => false,
                Matching::Case | Matching::Test => self.is_on(Flag::Nocasematch),
                Matching::FileName | Matching::Path => self.is_on(Flag::Nocaseglob),
            },
            literal_leading_dot: matching == Matching::FileName && !self.is_on(Flag::Dotglob),
        }
    }

    pub(in crate::shell) fn pattern<'a>(
        &mut self,
        word: &'a PatternWord,
        matching: Matching,
    ) -> Outcome<HeldPattern<'a>> {
        let known = word.compiled.as_ref().and_then(|slot| slot.get());
        if let Some(known) = known.filter(|known| known.options == self.pattern_options(matching)) {
            return Ok(HeldPattern::InTree(known));
        }
        let text = self.expand_for(Purpose::Pattern, &word.parts, Within::Word)?;
        match word
            .compiled
            .as_ref()
            .filter(|_| known.is_none() && text.len() <= MAX_KEPT_LENGTH)
        {
            Some(slot) => {
                let options = self.pattern_options(matching);
                let compiled = CompiledPattern::new(text, options)?;
                // Another process, or a forked sandbox, may have filled the slot meanwhile under other options.
                let kept = slot.get_or_init(|| compiled);
                if kept.options == options {
                    Ok(HeldPattern::InTree(kept))
                } else {
                    self.pattern_from_text(kept.text.clone(), matching)
                }
            }
            None => self.pattern_from_text(text, matching),
        }
    }

    /// Whether a pattern of `case` or `[[ ]]` matches the whole of `text`.
    #[inline]
    pub(in crate::shell) fn matches(
        &mut self,
        word: &PatternWord,
        matching: Matching,
        text: &[u8],
    ) -> Outcome<bool> {
        if !self.is_on(Flag::Nocasematch)
            && let Some(affix) = self.peek_affix(word)
        {
            vbash_kernel::tick_bytes(text.len())?;
            return Ok(affix.matches(text));
        }
        Ok(self.pattern(word, matching)?.matches(text)?)
    }

    pub(in crate::shell) fn pattern_from_text(
        &mut self,
        text: Text,
        matching: Matching,
    ) -> Outcome<HeldPattern<'static>> {
        let (key, options) = (Name::from(text), self.pattern_options(matching));
        if let Some(known) = self
            .scratch
            .patterns
            .get(&key)
            .filter(|known| known.options == options)
        {
            return Ok(HeldPattern::Cached(known.clone()));
        }
        let compiled = Rc::new(CompiledPattern::new(key.text().clone(), options)?);
        if self.scratch.patterns.len() >= MAX_CACHED {
            self.scratch.patterns = NameMap::default();
        }
        if key.len() <= MAX_KEPT_LENGTH {
            self.scratch.patterns.insert(&key, compiled.clone())?;
        }
        Ok(HeldPattern::Cached(compiled))
    }
}
