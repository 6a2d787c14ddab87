//! Bubblewrap profiles, as a library and as a sandbox backend.
