//! Starting CPython, from one of the two saved memories.
//!
//! In the warm one it has already started, which saves nearly all of the time. But some settings act
//! only while it starts. With one of those, it starts from the cold one.

use vbash_kernel::Process;

use crate::engine::{Halt, Interpreter};
use crate::runtime::Loaded;
use crate::system::System;

/// What CPython takes itself for while it starts. It learns its real name afterwards.
pub(crate) const PROGRAM: &str = "/usr/bin/python3";
/// The warm memory was saved with it. So the order of a set is the same on every machine.
pub(crate) const SAVED_ENVIRONMENT: [(&[u8], &[u8]); 2] =
    [(b"LANG", b"C.UTF-8"), (b"PYTHONHASHSEED", b"0")];

/// The options that act only while it starts. The `-` stands for `--check-hash-based-pycs`.
const COLD_OPTIONS: &[u8] = b"ORSWXbdv-";
/// The variables that take effect in the warm memory too.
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
    let environment = process.environment();
    let ignores_variables = options.contains(&b'E') || options.contains(&b'I');
    let is_warm = !options.iter().any(|option| COLD_OPTIONS.contains(option))
        && environment.is_utf8()
        && (ignores_variables || environment.iter().all(suits_warm_memory));
    let mut system = System::new(process, loaded.symbols, &loaded.library);
    system.shows_linux_errors = is_warm;
    let (image, boot_function) = if !is_warm {
        argv[0] = PROGRAM.into();
        (loaded.cold(), "start_cold")
    } else if options.contains(&b'u') {
        (loaded.warm(), "start_unbuffered")
    } else {
        (loaded.warm(), "start_warm")
    };
    let mut interpreter = Interpreter::new(&loaded.program, &image, system)?;
    interpreter.initialize(&argv)?;
    interpreter.start(boot_function)?;
    interpreter.run_main()
}

/// The letters of the options before the program. A value counts as letters too, but its option
/// then already rules the warm memory out.
fn leading_options(argv: &[Vec<u8>]) -> Vec<u8> {
    let mut options = Vec::new();
    for argument in &argv[1..] {
        let letters = match argument.strip_prefix(b"-") {
            None | Some(b"" | b"-") => break,
            // Any other long option ends the program at once, with help or a complaint.
            Some(long) if long.starts_with(b"-") && !long.starts_with(b"-check") => break,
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

fn suits_warm_memory(variable: (&[u8], &[u8])) -> bool {
    let (name, value) = variable;
    !name.starts_with(b"PYTHON")
        || value.is_empty()
        || WARM_VARIABLES.contains(&name)
        || SAVED_ENVIRONMENT.contains(&variable)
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
