//! awk's regular expressions.

use std::rc::Rc;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{self, Options, Regex, Syntax};

/// The error reads `cause: /pattern/`.
pub(super) fn compile(
    process: &Process,
    pattern: &[u8],
    is_utf8: bool,
    ignore_case: bool,
) -> Result<Rc<Regex>> {
    match regex::compile(
        process,
        pattern,
        Options {
            ignore_case,
            ..Options::new(Syntax::Awk, is_utf8)
        },
    ) {
        Err(Error::Failure(failure)) => Err(Error::new(format_args!(
            "{}: /{}/",
            failure.message,
            shown(pattern)
        ))),
        compiled => compiled,
    }
}
