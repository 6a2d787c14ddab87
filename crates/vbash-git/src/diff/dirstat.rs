//! `--dirstat`: each folder's share of the changes.

use super::renames::Fingerprint;
use super::report::Report;
use super::{Change, DiffOptions};
use crate::prelude::*;

#[derive(Clone, Copy, Default)]
enum Measure {
    #[default]
    Bytes,
    Lines,
    Files,
}

#[derive(Default)]
struct Dirstat {
    measure: Measure,
    is_cumulative: bool,
    least_permille: Option<u64>,
}

impl Dirstat {
    fn set(&mut self, words: &[u8]) -> Result<()> {
        for word in words.split_str(",").filter(|word| !word.is_empty()) {
            match word {
                b"changes" => self.measure = Measure::Bytes,
                b"lines" => self.measure = Measure::Lines,
                b"files" => self.measure = Measure::Files,
                b"cumulative" => self.is_cumulative = true,
                b"noncumulative" => self.is_cumulative = false,
                _ => {
                    let percent: f64 = number(word)
                        .ok_or_else(|| fatal!("Unknown dirstat parameter '{}'", word.as_bstr()))?;
                    self.least_permille = Some((percent * 10.0) as u64);
                }
            }
        }
        Ok(())
    }
}

impl DiffOptions {
    pub(super) fn show_dirstat(&mut self, words: &[u8]) -> Result<()> {
        Dirstat::default().set(words)?;
        self.formats.dirstat = true;
        self.dirstat_words.extend(bytes![words, ","]);
        Ok(())
    }
}

impl Report<'_> {
    pub(super) fn dirstat(&self, changes: &[Change]) -> Result<()> {
        let mut settings = Dirstat::default();
        settings.set(self.repo.config.get("diff.dirstat").unwrap_or_default())?;
        settings.set(&self.options.dirstat_words)?;
        let mut files = Buffer::new();
        for change in changes
            .iter()
            .filter(|change| change.old.map(|old| old.id) != change.new.map(|new| new.id))
        {
            files.push((
                self.shown(&change.path),
                self.damage(change, settings.measure)?,
            ))?;
        }
        sort_by(&mut files, Ord::cmp)?;
        let total = files.iter().map(|(_, damage)| damage).sum();
        if total > 0 {
            self.folder_share(&settings, &files, b"", total)?;
        }
        Ok(())
    }

    fn damage(&self, change: &Change, measure: Measure) -> Result<u64> {
        Ok(match measure {
            Measure::Files => 1,
            Measure::Lines => match self.count(change)? {
                // A line of a binary file is taken to have 64 bytes.
                Some(count) if count.is_binary => (count.added + count.deleted).div_ceil(64) as u64,
                Some(count) => (count.added + count.deleted) as u64,
                None => 0,
            },
            Measure::Bytes => {
                let contents = self.contents(change)?;
                Fingerprint::of(&contents.old)?
                    .damage(&Fingerprint::of(&contents.new)?)?
                    .max(1)
            }
        })
    }

    /// Shows the folders within one, and then itself. It gives the damage that still counts for those above.
    fn folder_share(
        &self,
        settings: &Dirstat,
        mut files: &[(&[u8], u64)],
        folder: &[u8],
        total: u64,
    ) -> Result<u64> {
        let mut sum = 0;
        let mut is_only_a_way = true;
        let mut is_first = true;
        while let Some(&(path, damage)) = files.first() {
            tick()?;
            let inner = path[folder.len()..]
                .find_byte(b'/')
                .map(|slash| &path[..=folder.len() + slash]);
            let len = inner.map_or(1, |inner| {
                files
                    .iter()
                    .take_while(|(path, _)| path.starts_with(inner))
                    .count()
            });
            sum += match inner {
                Some(inner) => self.folder_share(settings, &files[..len], inner, total)?,
                None => damage,
            };
            is_only_a_way &= is_first && inner.is_some();
            is_first = false;
            files = &files[len..];
        }
        let permille = sum * 1000 / total;
        if folder.is_empty()
            || is_only_a_way
            || sum == 0
            || permille < settings.least_permille.unwrap_or(30)
        {
            return Ok(sum);
        }
        self.line(bytes![
            format!("{:4}.{}% ", permille / 10, permille % 10),
            folder
        ])?;
        Ok(if settings.is_cumulative { sum } else { 0 })
    }
}
