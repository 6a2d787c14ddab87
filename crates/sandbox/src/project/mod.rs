//! Projects: finding the one that a folder belongs to, and what is stored for each.

pub use sandbox_project::root::find;
