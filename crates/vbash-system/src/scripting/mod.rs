//! `echo`, `printf` and `test`, twice: as bash's builtins, which the shell calls, and as coreutils' programs.

mod condition;
mod echo;
mod file_test;
mod printf_builtin;
mod printf_program;
mod shell;
mod test_builtin;
mod test_program;

pub use echo::echo;
pub use file_test::{compare_files, test_file};
pub use printf_builtin::printf;
pub use shell::Shell;
pub use test_builtin::{bracket, is_unary_operator, test, test_unary};
use vbash_toolkit::framework::Command;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &test_program::BRACKET,
    &echo::ECHO,
    &printf_program::PRINTF,
    &test_program::Test,
];
