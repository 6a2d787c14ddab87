//! `-S` and `-G`: selecting changes by their text.

use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::lines::split_lines;
use super::{Changes, DiffOptions, is_binary};
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Pickaxe {
    pub counted: Option<Vec<u8>>,
    pub searched: Option<Vec<u8>>,
    pub objects: Vec<Vec<u8>>,
    pub counts_regex: bool,
    pub ignores_case: bool,
    pub keeps_all: bool,
}

impl Pickaxe {
    pub fn is_on(&self) -> bool {
        self.counted.is_some() || self.searched.is_some() || !self.objects.is_empty()
    }

    pub(super) fn select(
        &self,
        repo: &Repo,
        options: &DiffOptions,
        changes: &mut Changes,
    ) -> Result<()> {
        if !self.objects.is_empty() {
            let resolve = |name: &Vec<u8>| {
                repo.resolve(name)?
                    .ok_or_else(|| fatal!("unable to resolve '{}'", name.as_bstr()))
            };
            let ids = self
                .objects
                .iter()
                .map(resolve)
                .collect::<Result<Vec<_>>>()?;
            changes.retain(|change| {
                change
                    .old
                    .iter()
                    .chain(&change.new)
                    .any(|version| ids.contains(&version.id))
            });
        }
        let (pattern, syntax) = match (&self.counted, &self.searched) {
            (None, None) => return Ok(()),
            (Some(text), None) if !self.counts_regex => (text, Syntax::Fixed),
            (Some(regex), None) | (None, Some(regex)) => (regex, Syntax::Extended),
            (Some(_), Some(_)) => {
                return Err(fatal!(
                    "options '-G', '-S', and '--find-object' cannot be used together"
                ));
            }
        };
        let flags = Options {
            ignore_case: self.ignores_case,
            multiline: true,
            dot_all: false,
            ..Options::new(syntax, repo.cx.is_utf8())
        };
        let regex = regex::compile(repo.cx, pattern, flags).context(|| "invalid regex")?;
        let mut verdicts = Buffer::new();
        for change in changes.iter() {
            let (old, new) = (repo.content(change.old)?, repo.content(change.new)?);
            verdicts.push(match self.counted {
                Some(_) => occurrences(&regex, &old)? != occurrences(&regex, &new)?,
                None => {
                    (options.is_text || !is_binary(&old) && !is_binary(&new))
                        && changes_a_match(&regex, options, &old, &new)?
                }
            })?;
        }
        if !(self.keeps_all && verdicts.contains(&true)) {
            let mut verdicts = verdicts.iter();
            changes.retain(|_| verdicts.next() == Some(&true));
        }
        Ok(())
    }
}

fn occurrences(regex: &Regex, text: &[u8]) -> Result<usize> {
    regex
        .matches(text)
        .try_fold(0, |count, found| found.map(|_| count + 1))
}

fn changes_a_match(regex: &Regex, options: &DiffOptions, old: &[u8], new: &[u8]) -> Result<bool> {
    let (old, new) = (split_lines(old)?, split_lines(new)?);
    for edit in options.comparison.edits(&old, &new)?.iter() {
        for line in old[edit.old.clone()].iter().chain(&new[edit.new.clone()]) {
            if regex.is_match(line.strip_suffix(b"\n").unwrap_or(line))? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
