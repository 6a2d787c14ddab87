//! Starting CPython, from one of the two saved memories.
//!
//! In the warm one it has already started, which saves nearly all of the time. But some settings act
//! only while it starts. With any that is not known to be harmless, it starts from the cold one.

use vbash_kernel::{Environment, Process};

use crate::engine::{Halt, Interpreter};
use crate::runtime::Loaded;
use crate::system::System;

/// What CPython takes itself for while it starts. It learns its real name afterwards.
pub(crate) const PROGRAM: &str = "/usr/bin/python3";
/// The warm memory was saved with it. So the order of a set is the same on every machine.
pub(crate) const SAVED_ENVIRONMENT: [(&[u8], &[u8]); 2] =
    [(b"LANG", b"C.UTF-8"), (b"PYTHONHASHSEED", b"0")];

/// The options and the variables that take effect in the warm memory too.
const WARM_OPTIONS: &[u8] = b"BEIPiqsu";
const WARM_VARIABLES: [&[u8]; 7] = [
    b"PYTHONDONTWRITEBYTECODE",
    b"PYTHONNOUSERSITE",
    b"PYTHONPATH",
    b"PYTHONSAFEPATH",
    b"PYTHONUNBUFFERED",
    b"PYTHON_COLORS",
    b"PYTHON_VERSION",
];

/// Runs CPython with a whole command line. It never returns `Ok`, since CPython ends by `exit`.
pub(crate) fn run(process: &Process, loaded: &Loaded, mut argv: Vec<Vec<u8>>) -> Result<(), Halt> {
    let options = leading_options(&argv);
    let is_warm = options.iter().all(|option| WARM_OPTIONS.contains(option))
        && suits_warm_memory(&process.environment());
    let mut system = System::new(process, loaded.symbols, &loaded.library);
    system.shows_linux_errors = is_warm;
    let (image, boot_function) = if !is_warm {
        argv[0] = PROGRAM.into();
        (loaded.cold(), "start_cold")
    } else if options.contains(&b'u') {
        (loaded.warm(), "start_unbuffered")
    } else {
        (loaded.warm(), "start")
    };
    let mut interpreter = Interpreter::new(&loaded.program, &image, system)?;
    interpreter.initialize(&argv)?;
    interpreter.boot(boot_function)?;
    interpreter.run_main()
}

/// The letters of the options before the program. A value counts as letters too, but its option
/// then already rules the warm memory out.
fn leading_options(argv: &[Vec<u8>]) -> Vec<u8> {
    let mut options = Vec::new();
    for argument in &argv[1..] {
        let letters = match argument.strip_prefix(b"-") {
            None | Some(b"" | b"-") => break,
            Some(letters) => letters,
        };
        for &letter in letters {
            if matches!(letter, b'c' | b'm') {
                return options;
            }
            options.push(letter);
        }
    }
    options
}

fn suits_warm_memory(environment: &Environment) -> bool {
    let is_harmless = |variable: (&[u8], &[u8])| {
        let (name, value) = variable;
        !name.starts_with(b"PYTHON")
            || value.is_empty()
            || WARM_VARIABLES.contains(&name)
            || SAVED_ENVIRONMENT.contains(&variable)
    };
    environment.is_utf8() && environment.iter().all(is_harmless)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options_of(line: &str) -> String {
        let argv: Vec<Vec<u8>> = line.split(' ').map(Into::into).collect();
        String::from_utf8(leading_options(&argv)).unwrap()
    }

    #[test]
    fn options_end_at_the_program() {
        assert_eq!(options_of("python -uB -I script.py -O"), "uBI");
        assert_eq!(options_of("python -ucpass -O"), "u");
        assert_eq!(options_of("python -m pytest -x"), "");
        assert_eq!(options_of("python - -O"), "");
        assert_eq!(options_of("python -W error -c pass"), "W");
    }
}
