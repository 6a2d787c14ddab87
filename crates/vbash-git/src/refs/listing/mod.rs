//! Choosing, sorting and formatting references, for `branch`, `tag` and `for-each-ref`.

mod atoms;
mod branches;
mod template;

use std::cmp::Ordering;

use vbash_toolkit::version::compare_versions;

pub use self::template::Language;
use super::Reference;
use crate::paths::matches_any;
use crate::prelude::*;
use crate::pretty::color::When;

#[derive(Clone, Copy)]
enum Test {
    Contains,
    MergedInto,
    PointsAt,
}

#[derive(Default)]
pub struct Listing {
    /// Each with the name that it is about, and whether it must hold.
    tests: Vec<(Test, Vec<u8>, bool)>,
    sort_keys: Vec<Vec<u8>>,
    pub format: Option<Vec<u8>>,
    /// What the values of a format are quoted for.
    pub language: Option<Language>,
    pub ignores_case: bool,
    color: Option<When>,
}

pub trait HasListing: Sized + 'static {
    fn listing(&mut self) -> &mut Listing;

    const LISTING_OPTIONS: OptTable<Self> = opt_table![
        Opt::value(
            "--contains",
            "COMMIT",
            "list those that lead to it",
            |s, name| s.listing().require(Test::Contains, name, true),
        ),
        Opt::value("--no-contains", "COMMIT", "list the others", |s, name| {
            s.listing().require(Test::Contains, name, false)
        }),
        Opt::value(
            "--merged",
            "COMMIT",
            "list those that it leads to",
            |s, name| s.listing().require(Test::MergedInto, name, true),
        ),
        Opt::value("--no-merged", "COMMIT", "list the others", |s, name| {
            s.listing().require(Test::MergedInto, name, false)
        }),
        Opt::value("--points-at", "OBJECT", "list those at it", |s, name| {
            s.listing().require(Test::PointsAt, name, true)
        }),
        Opt::value(
            "--sort",
            "[-]FIELD",
            "such as -committerdate or v:refname",
            |s, key| push(&mut s.listing().sort_keys, key),
        ),
        Opt::value(
            "--format",
            "TEMPLATE",
            "such as '%(refname:short) %(subject)'",
            |s, text| {
                template::parse(text)?;
                set(&mut s.listing().format, text)
            },
        ),
        Opt::flag(
            "-i --ignore-case",
            "ignore case in patterns and in sorting",
            |s| s.listing().ignores_case = true,
        ),
        Opt::optional("--color", "WHEN", "always, never or auto", |s, when| {
            set(&mut s.listing().color, When::of_option(when)?)
        }),
        Opt::flag("--no-color", "", |s| s.listing().color = Some(When::Never)),
    ];
}

/// As the last argument, these options are about `HEAD`.
pub const ABOUT_HEAD: [&str; 5] = [
    "--contains",
    "--no-contains",
    "--merged",
    "--no-merged",
    "--points-at",
];

impl Listing {
    fn require(&mut self, test: Test, name: &[u8], must_hold: bool) -> Result<()> {
        push(&mut self.tests, (test, name.to_vec(), must_hold))
    }

    /// Takes the order from this setting, unless an option gave one.
    pub fn default_to_order(&mut self, repo: &Repo, setting: &str) {
        if self.sort_keys.is_empty() {
            self.sort_keys
                .extend(repo.config.all(setting).map(<[u8]>::to_vec));
        }
    }

    pub fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// The references in `folders`, which come in order, that pass the tests and whose name `is_wanted`, in order.
    pub fn list(
        &self,
        repo: &Repo,
        folders: &[&str],
        is_wanted: impl Fn(&[u8]) -> Result<bool>,
    ) -> Result<Buffer<Reference>> {
        let mut chosen = Buffer::new();
        for folder in folders {
            for reference in repo.refs.list(folder.as_bytes())?.iter() {
                if is_wanted(&reference.name)? && self.accepts(repo, reference.id)? {
                    chosen.push_owning(reference.name.len(), reference.clone())?;
                }
            }
        }
        if self.ignores_case {
            self.sort(repo, &mut chosen, b"refname")?;
        }
        for key in &self.sort_keys {
            self.sort(repo, &mut chosen, key)?;
        }
        Ok(chosen)
    }

    fn sort(&self, repo: &Repo, references: &mut [Reference], key: &[u8]) -> Result<()> {
        let unsigned = key.strip_prefix(b"-").unwrap_or(key);
        let as_version = unsigned
            .strip_prefix(b"v:")
            .or(unsigned.strip_prefix(b"version:"));
        let mut name = as_version.unwrap_or(unsigned).to_vec();
        let kind = name.split_str(":").next().unwrap_or_default();
        atoms::require_known(kind)?;
        let is_number =
            kind.ends_with(b"date") || name.ends_with(b"size") || kind.ends_with(b"numparent");
        if kind.ends_with(b"date") {
            name = bytes![kind, ":unix"];
        }
        let mut lease = Lease::default();
        let mut values = HashMap::default();
        for reference in references.iter() {
            let mut value = atoms::value(repo, reference, &name)?;
            lease.grow(reference.name.len() + value.len() + 100)?;
            if self.ignores_case {
                value.make_ascii_lowercase();
            }
            values.insert(reference.name.clone(), value);
        }
        let suffixes: Vec<_> = repo.config.all("versionsort.suffix").collect();
        sort_by(references, |a, b| {
            let [a, b] = [a, b].map(|reference| &values[&reference.name]);
            let order = match as_version {
                Some(_) => compare_releases(a, b, &suffixes),
                None if is_number => (a.len(), a).cmp(&(b.len(), b)),
                None => a.cmp(b),
            };
            if key.starts_with(b"-") {
                order.reverse()
            } else {
                order
            }
        })
    }

    /// Whether a branch's or a tag's name matches one of `patterns`, or there is none.
    pub fn matches(&self, patterns: &[Vec<u8>], name: &[u8]) -> Result<bool> {
        if !self.ignores_case {
            return matches_any(patterns, name);
        }
        let patterns: Vec<_> = patterns
            .iter()
            .map(|pattern| pattern.to_ascii_lowercase())
            .collect();
        matches_any(&patterns, &name.to_ascii_lowercase())
    }

    pub fn accepts(&self, repo: &Repo, id: Id) -> Result<bool> {
        // Of the tests of one kind that must hold, one is enough.
        let mut is_met = [None; 3];
        for (test, name, must_hold) in &self.tests {
            let named = repo.resolve(name)?.ok_or_else(|| {
                error!("malformed object name {}", name.as_bstr()).with_status(129)
            })?;
            let holds = match (test, repo.peel_to(id, ObjectKind::Commit)?) {
                (Test::PointsAt, _) => id == named || repo.peel(id)?.0 == named,
                (Test::Contains, Some(tip)) => repo.is_ancestor(repo.peel(named)?.0, tip)?,
                (Test::MergedInto, Some(tip)) => repo.is_ancestor(tip, repo.peel(named)?.0)?,
                (_, None) => return Ok(false),
            };
            if *must_hold {
                *is_met[*test as usize].get_or_insert(false) |= holds;
            } else if holds {
                return Ok(false);
            }
        }
        Ok(!is_met.contains(&Some(false)))
    }
}

/// Orders versions, where one with a suffix of `versionsort.suffix`, such as `-rc`, comes before its release.
fn compare_releases(a: &[u8], b: &[u8], suffixes: &[&[u8]]) -> Ordering {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    // Of the suffixes at the first difference, the one that starts first counts, and then the longest.
    let rank = |name: &[u8]| {
        let found = suffixes.iter().enumerate().filter_map(|(rank, suffix)| {
            let start = (shared.saturating_sub(suffix.len())..=shared)
                .find(|&start| name[start..].starts_with(suffix))?;
            Some((start, std::cmp::Reverse(suffix.len()), rank))
        });
        found.min().map_or(usize::MAX, |(.., rank)| rank)
    };
    rank(a).cmp(&rank(b)).then_with(|| compare_versions(a, b))
}
