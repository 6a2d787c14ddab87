//! Naming commits, and walking through history.

mod ancestry;
mod filter;
mod names;
mod order;
mod origins;
mod queue;
mod selection;
mod walk;

pub use self::filter::{Filter, HasWalk, WalkOptions};
pub use self::order::Order;
pub use self::origins::{Origin, Source};
pub use self::queue::Queue;
pub use self::selection::{Selection, Tip, unknown_argument};
pub use self::walk::{Step, Walk};
