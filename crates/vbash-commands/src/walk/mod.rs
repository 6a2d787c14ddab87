//! Walking a tree of files.
