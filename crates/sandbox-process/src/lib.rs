//! What the `bwrap` and `landlock-run` backends share. Use those crates: this one's API may change at any time.
//!
//! A backend describes its file tree as a [`Layout`] and implements [`Launcher`]. [`Engine`] does the rest: streams,
//! limits, signals, shell state and the files API.
#![cfg(target_os = "linux")]

mod call;
mod closing;
mod context;
mod engine;
pub mod environment;
mod explain;
mod files;
pub mod jvm;
pub mod kernel;
mod layout;
mod links;
mod machine;
mod macros;
pub mod mount;
pub mod net;
mod notifications;
mod observe;
mod overlay;
pub mod process;
mod protect;
mod quote;
mod scratch;
pub mod seccomp;

pub use call::Tether;
pub use context::Context;
pub use engine::{Command, EffectWatch, Engine, Launched, Launcher, Options, Warn, common_gaps};
pub use layout::{Entry, Layout, Node, Reason};
pub use links::{Way, follow_links};
pub use machine::Sharing;
pub use notifications::Notifications;
pub use overlay::{MountedOverlays, Overlays};
pub use protect::{
    COPIED_RULES_HEADING, Prepared, Protection, Watch, settle_killed_calls, sockets,
};
pub use quote::quote;
pub use sandbox_guard::{ExtraMount, Places, home, paths, read_small};
pub use sandbox_overlay::{
    Applied, Change, ChangeKind, Changes, Commit, DiffStyle, Ignored, ReferenceChange, Refusal,
    Summary,
};
pub use scratch::Scratch;
