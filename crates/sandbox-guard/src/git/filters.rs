//! Which tracked files need a filter.

use std::path::Path;

use bstr::ByteSlice;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// The patterns that give a file one of some filters. A later rule that takes the filter away again
/// is not heeded, so it may match more files than git does.
pub struct FilteredPaths(GlobSet);

impl FilteredPaths {
    /// Reads files of attributes, each given with its folder from the top of the checkout.
    pub fn new(files: &[(&Path, Vec<u8>)], is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut set = GlobSetBuilder::new();
        for (folder, text) in files {
            for line in text.to_str_lossy().lines() {
                let mut words = line.split_whitespace();
                let pattern = words.next().unwrap_or_default();
                let mut filters = words.filter_map(|word| word.strip_prefix("filter="));
                if pattern.starts_with('#') || !filters.any(&is_wanted) {
                    continue;
                }
                let glob = GlobBuilder::new(&from_top(folder, pattern))
                    .literal_separator(true)
                    .build();
                if let Ok(glob) = glob {
                    set.add(glob);
                }
            }
        }
        Self(set.build().unwrap_or_default())
    }

    /// Whether no path needs such a filter.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a path from the top of the checkout needs one.
    pub fn contains(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }
}

fn from_top(folder: &Path, pattern: &str) -> String {
    let mut whole = globset::escape(&folder.to_string_lossy());
    if !whole.is_empty() {
        whole.push('/');
    }
    if !pattern.contains('/') {
        whole.push_str("**/");
    }
    whole + &pattern.trim_start_matches('/').replace("[[:space:]]", " ")
}
