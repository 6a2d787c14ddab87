//! printf's conversions and backslash escapes.
