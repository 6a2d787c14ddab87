//! Which files or members are meant: the operands, the lists of `-T`, and the patterns that exclude.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};

use super::member::escaped;
use super::settings::{Item, Matching, Settings};
use super::stream;

pub(super) struct Selection {
    pub(super) names: Buffer<Name>,
    excludes: Buffer<Matcher>,
    /// Where the last `-C` leads.
    pub(super) folder: Rc<[u8]>,
    /// The options that come after the last name, and so mean nothing when creating.
    pub(super) idle_options: Vec<String>,
    pub(super) has_list: bool,
}

pub(super) struct Name {
    pub(super) text: Vec<u8>,
    pub(super) folder: Rc<[u8]>,
    pub(super) matching: Matching,
    /// How many patterns came before it. Only those apply to its files.
    pub(super) exclude_count: usize,
    matcher: Matcher,
    found_count: u64,
}

struct Matcher {
    text: Vec<u8>,
    pattern: Option<Pattern>,
    matching: Matching,
    is_anchored: bool,
}

impl Matcher {
    /// Patterns that exclude have wildcards and no anchor by default. Names are the other way round.
    fn new(cx: &Context, text: &[u8], matching: Matching, excludes: bool) -> Result<Self> {
        let (text, is_anchored) = (
            path::trim_slashes(text),
            matching.anchored.unwrap_or(!excludes),
        );
        let options = glob::Options {
            utf8: cx.is_utf8(),
            ignore_case: matching.ignore_case,
            ..Default::default()
        };
        let is_pattern =
            matching.wildcards.unwrap_or(excludes) && text.find_byteset("*?[\\").is_some();
        let pattern = is_pattern
            .then(|| Pattern::new(text, options))
            .transpose()?;
        Ok(Self {
            text: text.into(),
            pattern,
            matching,
            is_anchored,
        })
    }

    /// Whether it matches `name`, or a folder above it.
    fn matches(&self, name: &[u8]) -> Result<bool> {
        let name = path::trim_slashes(name);
        let slashes = || memchr::memchr_iter(b'/', name);
        for start in slashes()
            .map(|slash| slash + 1)
            .take_while(|_| !self.is_anchored)
            .chain([0])
        {
            for end in slashes()
                .take_while(|_| !self.matching.no_recursion)
                .chain([name.len()])
                .filter(|&end| end > start)
            {
                tick()?;
                if self.matches_whole(&name[start..end])? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn matches_whole(&self, part: &[u8]) -> Result<bool> {
        let depth = |text: &[u8]| bytecount::count(text, b'/');
        match &self.pattern {
            Some(_) if self.matching.stops_at_slash && depth(part) != depth(&self.text) => {
                Ok(false)
            }
            Some(pattern) => pattern.matches(part),
            None => Ok(part == self.text
                || self.matching.ignore_case && part.eq_ignore_ascii_case(&self.text)),
        }
    }
}

impl Selection {
    pub(super) fn new(cx: &Context, settings: &Settings) -> Result<Self> {
        let (names, excludes) = (Buffer::new(), Buffer::new());
        let mut selection = Self {
            names,
            excludes,
            folder: cx.cwd(),
            idle_options: Vec::new(),
            has_list: false,
        };
        settings
            .items
            .iter()
            .try_for_each(|(item, matching)| selection.add(cx, item, *matching))?;
        Ok(selection)
    }

    fn add(&mut self, cx: &Context, item: &Item, matching: Matching) -> Result<()> {
        match item {
            Item::Name(text) => {
                self.idle_options.clear();
                self.names.hold(Lease::new(2 * text.len())?);
                let (folder, exclude_count) = (self.folder.clone(), self.excludes.len());
                let matcher = Matcher::new(cx, text, matching, false)?;
                self.names.push(Name {
                    text: text.clone(),
                    folder,
                    matching,
                    exclude_count,
                    matcher,
                    found_count: 0,
                })
            }
            Item::Folder(folder) => {
                self.idle_options
                    .push(format!("-C {}", quote_value(folder)));
                let path = if folder.starts_with(b"/") {
                    folder.clone()
                } else {
                    path::join(&self.folder, folder)
                };
                let real = cx
                    .canonicalize(&path::join(&path, b"."))
                    .context(|| format!("{}: Cannot open", escaped(folder)))?;
                self.names.hold(Lease::new(real.len())?);
                self.folder = real.into();
                Ok(())
            }
            Item::Exclude(text) => {
                self.idle_options
                    .push(format!("--exclude {}", quote_value(text)));
                self.exclude(cx, text, matching)
            }
            Item::ExcludeList(file) => {
                self.idle_options
                    .push(format!("--exclude-from {}", quote_value(file)));
                let list = cx
                    .input(file)
                    .and_then(|mut input| input.read_all())
                    .context(|| escaped(file))?;
                let mut patterns = list
                    .lines()
                    .map(<[u8]>::trim_ascii_end)
                    .filter(|line| !line.is_empty());
                patterns.try_for_each(|text| self.exclude(cx, text, matching))
            }
            Item::NameList(file) => self.add_list(cx, file, matching),
        }
    }

    fn exclude(&mut self, cx: &Context, text: &[u8], matching: Matching) -> Result<()> {
        tick()?;
        self.excludes.hold(Lease::new(text.len())?);
        self.excludes.push(Matcher::new(cx, text, matching, true)?)
    }

    fn add_list(&mut self, cx: &Context, file: &[u8], matching: Matching) -> Result<()> {
        let mut input = if file == b"-" {
            cx.input(file)?
        } else {
            Input::new(stream::open(cx, file, Open::READ)?)
        };
        let terminator = if matching.null { 0 } else { b'\n' };
        self.has_list = true;
        self.idle_options.clear();
        while let Some(line) = input.record(terminator)? {
            let item = match line.strip_suffix(&[terminator]).unwrap_or(line) {
                [] => continue,
                name if matching.null || matching.verbatim => Item::Name(name.into()),
                [b'-', b'C', folder @ ..] => Item::Folder(folder.trim_ascii().into()),
                option @ [b'-', ..] => {
                    return Err(Error::new(format_args!(
                        "{}: only -C may stand in a list of files",
                        escaped(option)
                    )));
                }
                name => Item::Name(name.into()),
            };
            self.add(cx, &item, matching)?;
        }
        Ok(())
    }

    /// Whether one of the first `count` patterns excludes `name`.
    pub(super) fn excludes(&self, name: &[u8], count: usize) -> Result<bool> {
        let mut verdicts = self
            .excludes
            .iter()
            .take(count)
            .map(|matcher| matcher.matches(name));
        verdicts
            .find(|verdict| *verdict != Ok(false))
            .unwrap_or(Ok(false))
    }

    /// The folder that the member `name` belongs in, if it is wanted. `occurrence` picks one of several with one name.
    pub(super) fn take(
        &mut self,
        name: &[u8],
        occurrence: Option<u64>,
    ) -> Result<Option<Rc<[u8]>>> {
        let mut folder = self.names.is_empty().then(|| self.folder.clone());
        for wanted in self.names.iter_mut() {
            if wanted.matcher.matches(name)? {
                let is_inside = path::trim_slashes(name).len() > wanted.matcher.text.len()
                    && wanted.matcher.pattern.is_none();
                wanted.found_count += u64::from(!is_inside || wanted.found_count == 0);
                folder = folder.or(occurrence
                    .is_none_or(|nth| nth == wanted.found_count)
                    .then(|| wanted.folder.clone()));
            }
        }
        Ok(if folder.is_some() && self.excludes(name, usize::MAX)? {
            None
        } else {
            folder
        })
    }

    pub(super) fn report_missing(&self, cx: &Context) -> Result<()> {
        let mut has_hinted = false;
        for name in self.names.iter().filter(|name| name.found_count == 0) {
            let looks_like_pattern =
                name.matching.wildcards.is_none() && name.text.find_byteset("*?[").is_some();
            if looks_like_pattern && !std::mem::replace(&mut has_hinted, true) {
                cx.warn("Pattern matching characters used in file names")?;
                cx.warn("Use --wildcards to enable pattern matching, or --no-wildcards to suppress this warning")?;
            }
            cx.report(Error::new(format_args!(
                "{}: Not found in archive",
                escaped(&name.text)
            )))?;
        }
        Ok(())
    }
}
