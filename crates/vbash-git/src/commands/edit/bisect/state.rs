//! What a bisection knows, in git's own files.

use crate::prelude::*;

pub(super) const START: &str = "BISECT_START";
pub(super) const LOG: &str = "BISECT_LOG";
pub(super) const TERMS: &str = "BISECT_TERMS";
pub(super) const NAMES: &str = "BISECT_NAMES";
pub(super) const ANCESTORS_OK: &str = "BISECT_ANCESTORS_OK";
pub(super) const EXPECTED: &str = "BISECT_EXPECTED_REV";
pub(super) const FIRST_PARENT: &str = "BISECT_FIRST_PARENT";
/// With `--no-checkout`, the commit to test.
pub(super) const HEAD: &str = "BISECT_HEAD";

const REFERENCES: &str = "refs/bisect/";

/// The words for the commits with and without the change that is looked for.
#[derive(Clone)]
pub(super) struct Terms {
    pub bad: Vec<u8>,
    pub good: Vec<u8>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            bad: b"bad".into(),
            good: b"good".into(),
        }
    }
}

impl Terms {
    pub fn load(repo: &Repo) -> Result<Option<Self>> {
        let text = read(repo, TERMS)?.unwrap_or_default();
        let mut lines = text.lines().map(<[u8]>::to_vec);
        Ok(lines
            .next()
            .zip(lines.next())
            .map(|(bad, good)| Self { bad, good }))
    }

    pub fn check(&self) -> Result<()> {
        if self.bad == self.good {
            return Err(error!("please use two different terms"));
        }
        for (term, others) in [(&self.bad, "good old"), (&self.good, "bad new")] {
            let commands = "help start skip next reset visualize view replay log run terms";
            let is_taken = commands
                .split(' ')
                .chain(others.split(' '))
                .any(|word| word.as_bytes() == term);
            if is_taken || !crate::refs::is_valid(&bytes![REFERENCES, term]) {
                return Err(error!("'{}' is not a valid term", term.as_bstr()));
            }
        }
        Ok(())
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        write(repo, TERMS, &bytes![self.bad, "\n", self.good, "\n"])
    }

    /// The terms that `word` is one of. The first use of `good`, `bad`, `old` or `new` settles them.
    pub fn using(repo: &Repo, word: &[u8]) -> Result<Self> {
        let stored = Self::load(repo)?;
        let is_new = stored.is_none() && word != b"skip";
        let terms = stored.unwrap_or_else(|| match word {
            b"old" | b"new" => Self {
                bad: b"new".into(),
                good: b"old".into(),
            },
            _ => Self::default(),
        });
        if word != terms.bad && word != terms.good && word != b"skip" {
            return Err(error!(
                "Invalid command: you're currently in a {}/{} bisect",
                terms.bad.as_bstr(),
                terms.good.as_bstr()
            ));
        }
        if is_new {
            terms.save(repo)?;
        }
        Ok(terms)
    }
}

/// The commits that have been judged.
#[derive(Default)]
pub(super) struct Marks {
    pub bad: Option<Id>,
    pub good: Vec<Id>,
    pub skipped: HashSet<Id>,
}

impl Marks {
    pub fn load(repo: &Repo, terms: &Terms) -> Result<Self> {
        let mut marks = Self::default();
        for reference in repo.refs.list(REFERENCES.as_bytes())?.iter() {
            let name = &reference.name[REFERENCES.len()..];
            if name == terms.bad {
                marks.bad = Some(reference.id);
            } else if name.starts_with(&bytes![terms.good, "-"]) {
                marks.good.push(reference.id);
            } else if name.starts_with(b"skip-") {
                marks.skipped.insert(reference.id);
            }
        }
        Ok(marks)
    }
}

pub(super) fn read(repo: &Repo, name: &str) -> Result<Option<Buffer>> {
    repo.cx.read_file(&repo.git_path(name)).or_absent()
}

pub(super) fn write(repo: &Repo, name: &str, text: &[u8]) -> Result<()> {
    let written = vbash_kernel::without_stopping(|| repo.cx.write_file(&repo.git_path(name), text));
    written.context(|| format!("could not write {name}"))
}

pub(super) fn remove(repo: &Repo, name: &str) -> Result<()> {
    repo.cx
        .remove_file(&repo.git_path(name))
        .or_absent()
        .map(drop)
}

pub(super) fn log(repo: &Repo, line: &[u8]) -> Result<()> {
    let file = repo
        .cx
        .open(&repo.git_path(LOG), Open::APPEND)
        .context(|| LOG)?;
    file.write_all(&bytes![line, "\n"])
}

/// Such as `[1a2b...] Fix the build`.
pub(super) fn described(repo: &Repo, id: Id) -> Result<Vec<u8>> {
    Ok(bytes![format!("[{id}] "), repo.commit(id)?.subject()])
}

/// Notes that the commit is what `word` says.
pub(super) fn mark(repo: &Repo, terms: &Terms, word: &[u8], id: Id) -> Result<()> {
    let suffix = if word == terms.bad {
        String::new()
    } else {
        format!("-{id}")
    };
    repo.refs.set(bytes![REFERENCES, word, suffix], id)?;
    log(repo, &bytes!["# ", word, ": ", described(repo, id)?])
}

pub(super) fn clear(repo: &Repo) -> Result<()> {
    for reference in repo.refs.list(REFERENCES.as_bytes())?.iter() {
        repo.refs.delete(&reference.name)?;
    }
    // The start goes last, since it is what tells that there is a bisection.
    [
        HEAD,
        EXPECTED,
        ANCESTORS_OK,
        LOG,
        NAMES,
        "BISECT_RUN",
        TERMS,
        FIRST_PARENT,
        START,
    ]
    .into_iter()
    .try_for_each(|name| remove(repo, name))
}
