//! A subcommand whose first operand chooses what it does.

use super::Subcommand;
use crate::prelude::*;

pub struct Group {
    pub name: &'static str,
    pub summary: &'static str,
    /// Each is named as the group, and then its own word.
    pub actions: &'static [&'static dyn Subcommand],
}

impl Subcommand for Group {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn run(&self, cx: &Context, mut args: Vec<Vec<u8>>) -> Result<()> {
        let word = args.first().ok_or_else(|| super::wrong_usage(self.name))?;
        if word == b"--help" || word == b"-h" {
            for action in self.actions {
                writeln!(cx.out, "git {:18}{}", action.name(), action.summary())?;
            }
            return Ok(());
        }
        let wanted = bytes![self.name, " ", word];
        let action = self
            .actions
            .iter()
            .find(|action| action.name().as_bytes() == wanted);
        let action =
            action.ok_or_else(|| fatal!("'git {}' is not implemented here", wanted.as_bstr()))?;
        action.run(cx, args.split_off(1))
    }
}
