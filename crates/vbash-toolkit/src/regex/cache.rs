//! The patterns that a call has compiled lately.

use std::cell::RefCell;
use std::rc::Rc;

use vbash_kernel::{Process, Result};

use super::program::Program;
use super::{Matcher, Options, Regex};

const CAPACITY: usize = 32;
const MAX_PATTERN: usize = 1 << 10;

/// The most recently used comes first.
#[derive(Default)]
struct Cache(RefCell<Vec<Entry>>);

struct Entry {
    pattern: Box<[u8]>,
    regex: Rc<Regex>,
}

/// [`Regex::new`], remembered for the rest of the call.
pub fn compile(process: &Process, pattern: &[u8], options: Options) -> Result<Rc<Regex>> {
    let cache = process.shared::<Cache>();
    if let Some(regex) = cache.find(pattern, &options) {
        return Ok(regex);
    }
    let regex = Rc::new(Regex::new(pattern, options)?);
    // A large pattern would hold on to its share of the budget for the rest of the call.
    let has_large_program = regex.matcher.program().is_some_and(Program::is_large);
    let has_many = matches!(regex.matcher, Matcher::Many(_));
    if pattern.len() <= MAX_PATTERN && !has_large_program && !has_many {
        cache.insert(pattern, regex.clone());
    }
    Ok(regex)
}

impl Cache {
    fn insert(&self, pattern: &[u8], regex: Rc<Regex>) {
        let pattern = pattern.into();
        let mut entries = self.0.borrow_mut();
        entries.truncate(CAPACITY - 1);
        entries.insert(0, Entry { pattern, regex });
    }

    fn find(&self, pattern: &[u8], options: &Options) -> Option<Rc<Regex>> {
        let mut entries = self.0.borrow_mut();
        let index = entries
            .iter()
            .position(|entry| *entry.pattern == *pattern && entry.regex.options == *options)?;
        entries[..=index].rotate_right(1);
        Some(entries[0].regex.clone())
    }
}
