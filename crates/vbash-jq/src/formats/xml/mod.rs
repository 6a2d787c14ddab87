//! XML. An element is a key, and one that repeats is an array. All values are strings.

mod read;
mod write;

pub(super) use self::read::read;
pub(super) use self::write::write;

/// What the key of an attribute starts with.
const ATTRIBUTE: &str = "+@";
/// What the key of a processing instruction starts with.
const INSTRUCTION: &str = "+p_";
/// The key of the text in an element that also has attributes or children.
const CONTENT: &str = "+content";
/// The key of `<!DOCTYPE>`.
const DIRECTIVE: &str = "+directive";
