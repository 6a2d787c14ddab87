//! Strings as a snapshot stores them. The order of the variants is part of the stored format.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use vbash_kernel::{Error, Result};

use super::Text;
use super::census::Identity;

/// A string that is restored with the help of the snapshot's shared strings.
pub(crate) trait StoredText {
    fn restore(&self, shared: &[Text]) -> Result<Text>;
}

/// A string since version 2.
#[derive(Serialize, Deserialize)]
pub(crate) enum SavedText<'a> {
    Own(#[serde(borrow)] &'a Bytes),
    /// A position among the shared strings.
    Shared(u64),
}

impl StoredText for SavedText<'_> {
    fn restore(&self, shared: &[Text]) -> Result<Text> {
        match *self {
            Self::Own(bytes) => Text::new(bytes),
            Self::Shared(position) => usize::try_from(position)
                .ok()
                .and_then(|position| shared.get(position).cloned())
                .ok_or_else(|| Error::new("it names a string that it does not hold")),
        }
    }
}

/// Version 1 holds a copy for each use.
impl StoredText for &Bytes {
    fn restore(&self, _: &[Text]) -> Result<Text> {
        Text::new(self)
    }
}

/// Collects the strings that may be shared, each once. It copies none.
#[derive(Default)]
pub(crate) struct SharedTexts<'a> {
    list: Vec<&'a Bytes>,
    positions: HashMap<Identity, u64, foldhash::fast::FixedState>,
}

impl<'a> SharedTexts<'a> {
    pub fn save(&mut self, text: &'a Text) -> SavedText<'a> {
        let Some(identity) = text.identity() else {
            return SavedText::Own(Bytes::new(text));
        };
        let next = self.list.len() as u64;
        // One without clones is listed too, so that a fork does not change what is saved.
        let position = if text.has_clones() {
            *self.positions.entry(identity).or_insert(next)
        } else {
            next
        };
        if position == next {
            self.list.push(Bytes::new(text));
        }
        SavedText::Shared(position)
    }

    pub fn into_list(self) -> Vec<&'a Bytes> {
        self.list
    }
}
