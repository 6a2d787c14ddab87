//! `set -x`.

use vbash_kernel::{Fd, ResultExt};

use crate::shell::{
    Flag, Outcome, Shell,
    expand::{Quoting, characters},
    variables::ArrayValue,
};
use crate::syntax::{
    print,
    tree::{Assignment, Iteration},
};
use crate::text::{Buffer, Text, parse_integer};

impl Shell<'_> {
    /// Prints `PS4` and what `write` adds to it.
    #[inline]
    pub(super) fn trace(
        &mut self,
        write: impl FnOnce(&Self, &mut Buffer) -> vbash_kernel::Result<()>,
    ) -> Outcome<()> {
        if !self.is_on(Flag::Xtrace) {
            return Ok(());
        }
        let mut line = self.trace_prefix()?;
        write(self, &mut line)?;
        line.push(b'\n')?;
        let fd = self
            .setting("BASH_XTRACEFD")?
            .and_then(|fd| Fd::try_from(parse_integer(&fd)?).ok())
            .unwrap_or(2);
        self.process
            .fd(fd)
            .or_else(|_| self.process.fd(2))
            .and_then(|file| file.write_all(&line))
            .optional()?;
        Ok(())
    }

    fn trace_prefix(&mut self) -> Outcome<Buffer> {
        let (prompt, substitution_status) = (
            self.setting("PS4")?.unwrap_or_default(),
            self.substitution_status,
        );
        self.state.options.set(Flag::Xtrace, false);
        let prompt = self.expand_prompt(&prompt);
        self.state.options.set(Flag::Xtrace, true);
        self.substitution_status = substitution_status;
        let (prompt, mut prefix) = (prompt?, Buffer::default());
        let first = characters(&prompt, self.is_utf8())
            .next()
            .unwrap_or_default();
        (0..self.context.trace_depth.min(99)).try_for_each(|_| prefix.extend(first))?;
        prefix.extend(&prompt)?;
        Ok(prefix)
    }

    #[inline]
    pub(in crate::shell) fn trace_text(&mut self, text: &[u8]) -> Outcome<()> {
        self.trace(|_, line| line.extend(text))
    }

    #[inline]
    pub(super) fn trace_words(&mut self, words: &[Text]) -> Outcome<()> {
        self.trace(|shell, line| {
            words.iter().enumerate().try_for_each(|(index, word)| {
                line.extend(if index > 0 { b" " } else { b"" })?;
                shell.quote(word, Quoting::Trace, line)
            })
        })
    }

    #[inline]
    pub(in crate::shell) fn trace_assignment(
        &mut self,
        assignment: &Assignment,
        value: &[u8],
    ) -> Outcome<()> {
        if self.is_on(Flag::Xtrace) {
            self.trace_binding(assignment.target(), assignment.append, value)
        } else {
            Ok(())
        }
    }

    pub(in crate::shell) fn trace_binding(
        &mut self,
        target: &[u8],
        append: bool,
        value: &[u8],
    ) -> Outcome<()> {
        self.trace(|shell, line| {
            line.put(&[target, if append { b"+=" } else { b"=" }])?;
            if value.is_empty() {
                Ok(())
            } else {
                shell.quote(value, Quoting::Trace, line)
            }
        })
    }

    pub(super) fn trace_array(
        &mut self,
        assignment: &Assignment,
        items: &ArrayValue,
    ) -> Outcome<()> {
        self.trace(|shell, line| {
            line.put(&[
                &assignment.name,
                if assignment.append { b"+=(" } else { b"=(" },
            ])?;
            for (index, item) in items.iter().enumerate() {
                line.extend(if index > 0 { b" " } else { b"" })?;
                if let Some(key) = &item.key {
                    line.put(&[b"[", &shell.quoted(key, Quoting::Single)?, b"]="])?;
                }
                shell.quote(&item.value, Quoting::Single, line)?;
            }
            line.push(b')')
        })
    }

    pub(super) fn trace_iteration(&mut self, keyword: &str, head: &Iteration) -> Outcome<()> {
        self.trace(|_, line| line.extend(&print::iteration(keyword, head)?))
    }
}
