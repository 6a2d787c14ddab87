//! The commands that interpret a small language: awk, sed, and the calculators bc, expr and factor.
//!
//! [`awk`], [`sed`] and [`math`] are families with a `COMMANDS` table each, and share nothing. awk and bc compile their
//! programs for a virtual machine; sed runs a list of parsed commands, and lends tar its `s` command as [`sed::Rewrite`].
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod awk;
pub mod math;
pub mod sed;
