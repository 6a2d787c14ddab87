//! A zero-configuration kernel sandbox for development commands.
