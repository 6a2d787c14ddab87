//! One line for each change, and a total.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::pairs::{self, Blob, Pair};
use super::quote;
use crate::ChangeKind;
use crate::review::Review;

const MAX_BAR: usize = 40;

enum Amount {
    Lines { added: usize, removed: usize },
    Described(String),
}

pub(super) fn write(reviews: &[Review], out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for review in reviews {
        for pair in pairs::of(review)? {
            let old_name = pair
                .old
                .as_ref()
                .filter(|old| old.label != pair.label())
                .map(|old| quote("", old.label) + " => ");
            rows.push((
                old_name.unwrap_or_default() + &quote("", pair.label()),
                amount(&pair)?,
            ));
        }
        rows.extend(rows_without_content(review));
    }
    let lines = || {
        rows.iter().filter_map(|(_, amount)| match *amount {
            Amount::Lines { added, removed } => Some((added, removed)),
            Amount::Described(_) => None,
        })
    };
    let most = lines()
        .map(|(added, removed)| added + removed)
        .max()
        .unwrap_or(0);
    let (width, digits) = (
        rows.iter()
            .map(|(name, _)| name.chars().count())
            .max()
            .unwrap_or(0),
        most.to_string().len(),
    );
    let bar = |sign: &str, count: usize| sign.repeat((count * MAX_BAR).div_ceil(most.max(MAX_BAR)));
    for (name, amount) in &rows {
        let text = match *amount {
            Amount::Lines { added, removed } => {
                format!(
                    "{:digits$} {}{}",
                    added + removed,
                    bar("+", added),
                    bar("-", removed)
                )
            }
            Amount::Described(ref text) => text.clone(),
        };
        writeln!(out, " {name:width$} | {}", text.trim_end())?;
    }
    let (added, removed) = lines().fold((0, 0), |total, row| (total.0 + row.0, total.1 + row.1));
    let totals = [
        (rows.len(), "file", " changed"),
        (added, "insertion", "(+)"),
        (removed, "deletion", "(-)"),
    ];
    let totals = totals.iter().filter(|(count, ..)| *count > 0);
    let totals: Vec<_> = totals
        .map(|&(count, noun, end)| {
            format!("{count} {noun}{}{end}", if count == 1 { "" } else { "s" })
        })
        .collect();
    if rows.is_empty() {
        Ok(())
    } else {
        writeln!(out, " {}", totals.join(", "))
    }
}

fn amount(pair: &Pair<'_>) -> io::Result<Amount> {
    if pair.is_binary()? {
        let size = |blob: &Option<Blob<'_>>| blob.as_ref().map_or(0, |blob| blob.shape.size);
        return Ok(Amount::Described(format!(
            "Bin {} -> {} bytes",
            size(&pair.old),
            size(&pair.new)
        )));
    }
    let edits = pair.compare()?.edits;
    Ok(match (&pair.old, &pair.new) {
        (Some(old), Some(new)) if edits.is_empty() && old.shape.mode != new.shape.mode => {
            Amount::Described(format!("mode {:o} -> {:o}", old.shape.mode, new.shape.mode))
        }
        _ => Amount::Lines {
            added: edits.iter().map(|edit| edit.new.len()).sum(),
            removed: edits.iter().map(|edit| edit.old.len()).sum(),
        },
    })
}

/// Special files, folders' modes, and the added or deleted folders that no other row implies.
fn rows_without_content(review: &Review) -> impl Iterator<Item = (String, Amount)> {
    let parents: BTreeSet<_> = review
        .chosen()
        .filter_map(|change| change.path.parent())
        .collect();
    review.chosen().filter_map(move |change| {
        let text = match (change.kind(), change.old, change.new) {
            _ if [change.old, change.new]
                .iter()
                .flatten()
                .any(|shape| shape.has_content()) =>
            {
                return None;
            }
            _ if !change.is_folder() => "special file".into(),
            (ChangeKind::Modified, Some(old), Some(new)) => {
                format!("mode {:o} -> {:o}", old.mode, new.mode)
            }
            _ if parents.contains(&*change.path) => return None,
            (ChangeKind::Added, ..) => "new folder".into(),
            _ => "deleted folder".into(),
        };
        Some((quote("", &change.label), Amount::Described(text)))
    })
}
