//! The question about a blocked host, on a real terminal. `question.py` is the user.

use harness::needs::Need;

use crate::linux::machine::{Finish, Machine};

pub const PYTHON: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/python/bin/python"
);
pub const PEXPECT: Need = Need::Probe {
    what: "Python's pexpect, from `scripts/setup --tests`",
    script: "../../target/python/bin/python -c 'import pexpect'",
};

macro_rules! scenes {
    ($($name:ident),+) => {$(
        fn $name(machine: &Machine) {
            let start = [PYTHON, "-c", include_str!("question.py"), stringify!($name)];
            let words = [&start, &machine.run_words()[..]].concat();
            machine.command(&words).finish().succeeded();
        }
        on!($name: landlock, fallback, bwrap; needs = [PEXPECT, system("curl"), system("python3")]);
    )+};
}

scenes!(
    once_always_and_no,
    several_hosts_ask_in_turn,
    only_a_line_typed_after_the_question_counts,
    the_command_is_paused_and_gets_its_modes_back,
    a_command_that_wakes_gets_no_answer,
    an_interrupt_a_signal_or_a_limit_ends_the_question,
    a_shell_keeps_its_job,
    nobody_is_asked_who_could_not_answer
);
