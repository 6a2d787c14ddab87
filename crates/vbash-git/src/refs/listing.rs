//! Choosing, sorting and formatting references, for `branch`, `tag` and `for-each-ref`.

use std::cmp::Ordering;

use vbash_toolkit::version::compare_versions;

use super::Reference;
use crate::object::{Signature, body, header, split_message, subject};
use crate::prelude::*;
use crate::pretty::date;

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
}

pub trait HasListing: Sized + 'static {
    fn listing(&mut self) -> &mut Listing;

    const LISTING_OPTIONS: &'static [Opt<Self>] = &[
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
            |s, text| set(&mut s.listing().format, text),
        ),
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

    /// The references in `folder` that pass the tests and whose name `is_wanted`, in order.
    pub fn list(
        &self,
        repo: &Repo,
        folder: &[u8],
        is_wanted: impl Fn(&[u8]) -> Result<bool>,
    ) -> Result<Buffer<Reference>> {
        let mut chosen = Buffer::new();
        for reference in repo.refs.list(folder)?.iter() {
            if is_wanted(&reference.name)? && self.accepts(repo, reference.id)? {
                chosen.push_owning(reference.name.len(), reference.clone())?;
            }
        }
        for key in &self.sort_keys {
            let unsigned = key.strip_prefix(b"-").unwrap_or(key);
            let name = unsigned
                .strip_prefix(b"v:")
                .or(unsigned.strip_prefix(b"version:"))
                .unwrap_or(unsigned);
            let name = if name.ends_with(b"date") {
                bytes![name, ":unix"]
            } else {
                name.to_vec()
            };
            let values = chosen
                .iter()
                .map(|found| Ok((found.name.clone(), field(repo, found, &name)?)))
                .collect::<Result<HashMap<_, _>>>()?;
            let compare: fn(&[u8], &[u8]) -> Ordering = if name == unsigned {
                Ord::cmp
            } else {
                compare_versions
            };
            sort_by(&mut chosen, |a, b| {
                let order = compare(&values[&a.name], &values[&b.name]);
                if key.starts_with(b"-") {
                    order.reverse()
                } else {
                    order
                }
            })?;
        }
        Ok(chosen)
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

/// Prints `template`, with each `%(FIELD)` and `%XX` filled in.
pub fn print(repo: &Repo, reference: &Reference, mut template: &[u8]) -> Result<()> {
    let out = &repo.cx.out;
    while let Some((before, after)) = template.split_once_str("%") {
        out.write(before)?;
        let code = after
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits.to_str().ok()?, 16).ok());
        template = match (
            after
                .strip_prefix(b"(")
                .and_then(|rest| rest.split_once_str(")")),
            code,
        ) {
            (Some((name, rest)), _) => out.write(&field(repo, reference, name)?).map(|()| rest)?,
            (_, Some(byte)) => out.byte(byte).map(|()| &after[2..])?,
            _ => out
                .byte(b'%')
                .map(|()| after.strip_prefix(b"%").unwrap_or(after))?,
        };
    }
    out.line(template)
}

fn field(repo: &Repo, reference: &Reference, name: &[u8]) -> Result<Vec<u8>> {
    let (kind, form) = name.split_once_str(":").unwrap_or((name, b""));
    let named = |full: &[u8]| {
        if form == b"short" {
            repo.refs.shorten(full)
        } else {
            Ok(full.to_vec())
        }
    };
    let object = || repo.store.read(reference.id);
    let message = || object().map(|object| split_message(&object.data).1.to_vec());
    Ok(match (kind, form) {
        (b"refname", b"" | b"short") => named(&reference.name)?,
        (b"upstream", b"" | b"short") => repo
            .upstream(&reference.name)
            .map_or(Ok(Vec::new()), |upstream| named(&upstream))?,
        (b"upstream", b"track") => {
            let summary = repo
                .standing(&reference.name)?
                .map(|standing| standing.summary())
                .filter(|text| !text.is_empty());
            summary
                .map(|text| bytes!["[", text, "]"])
                .unwrap_or_default()
        }
        (b"HEAD", b"") => if repo.refs.head()?.branch.as_ref() == Some(&reference.name) {
            "*"
        } else {
            " "
        }
        .into(),
        (b"objectname", b"") => reference.id.to_string().into(),
        (b"objectname", b"short") => repo.short(reference.id)?.into(),
        (b"objecttype", b"") => object()?.kind.as_bytes().into(),
        (b"subject", b"") | (b"contents", b"subject") => subject(&message()?),
        (b"body", b"") | (b"contents", b"body") => body(&message()?).into(),
        (b"contents", b"") => message()?,
        _ => {
            let unknown = || fatal!("unknown or unsupported field name: {}", name.as_bstr());
            let roles = ["author", "committer", "tagger", "creator"];
            let (role, part) = roles
                .iter()
                .find_map(|role| Some((*role, kind.strip_prefix(role.as_bytes())?)))
                .ok_or_else(unknown)?;
            let data = object()?.data;
            let line = if role == "creator" {
                header(&data, "committer").or(header(&data, "tagger"))
            } else {
                header(&data, role)
            };
            match (line.map(Signature::parse), part) {
                (None, _) => Vec::new(),
                (Some(who), b"name") => who.name,
                (Some(who), b"email") if form.is_empty() => bytes!["<", who.email, ">"],
                (Some(who), b"date") => date::format(repo.cx, who.time, form)?,
                _ => return Err(unknown()),
            }
        }
    })
}
