//! Naming commits, and walking through history.

mod ancestry;
mod descendants;
mod describe;
mod filter;
mod likeness;
mod line_range;
mod names;
mod options;
mod order;
mod origins;
mod queue;
mod selection;
mod walk;

pub use self::descendants::{Routes, Sources};
pub use self::describe::{Describer, Naming};
pub use self::filter::Filter;
pub use self::line_range::{LineFinder, joined};
pub use self::options::{HasWalk, WalkOptions};
pub use self::order::{Order, children_first};
pub use self::origins::{Origin, Source, Tracing};
pub use self::queue::Queue;
pub use self::selection::{Selection, Tip, unknown_argument};
pub use self::walk::{Step, Walk};
