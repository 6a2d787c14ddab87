//! Time zones, and reading and writing dates.
