//! Projects: finding the one that a folder belongs to, and what is kept for each.

mod inventory;

pub use sandbox_project::root::{SearchOnce, find};
pub use sandbox_project::stored::{Presence, Stored};
pub use sandbox_project::upkeep::{Notice, note, restore};

pub use self::inventory::{Project, list};
